//! The same functions compiled in several ways, each read back from its assembly and priced under every model.

mod contestant;
mod contrast;
mod llc;
mod page;
mod table;

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

pub use contestant::{Contest, Contestant};
pub use contrast::{Contrast, Regression};
pub use llc::{Llc, Selector};

/// What `wavesat compare` finds. It displays as a table, and serializes as the file that `--json` writes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    /// The names of the cost models.
    pub models: Vec<String>,
    /// Each way of compiling.
    pub columns: Vec<Column>,
    /// Columns held against others.
    #[serde(skip_deserializing)]
    pub contrasts: Vec<Contrast>,
    /// Each function, with a cell for each column.
    pub functions: Vec<Row>,
    /// The functions of the baseline that the input no longer has, each as its file and its name.
    #[serde(skip_deserializing)]
    pub gone: Vec<(String, String)>,
}

/// Who made a column's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Maker {
    /// This run of wavesat.
    Wavesat,
    /// `llc`.
    Llc,
    /// An earlier run of wavesat.
    Baseline,
}

/// One way of compiling.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Column {
    /// What tells it from the others, and finds it in a baseline.
    pub label: String,
    /// Who made its code.
    pub maker: Maker,
    /// The processor, with its modes.
    pub target: String,
    /// The model that it minimizes. That of `llc` is taken to be `cycles`.
    pub model: String,
    /// The time to compile all functions, summed over threads.
    pub micros: u64,
    /// Its price under each model, over the functions that every column with any code has.
    #[serde(skip_deserializing)]
    pub totals: BTreeMap<String, u64>,
}

/// One function.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Row {
    /// The name of its file, with folders only where two inputs share it.
    pub module: String,
    /// Its own.
    pub name: String,
    /// By column.
    pub cells: Vec<Cell>,
}

/// What one way of compiling made of one function.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cell {
    /// Its code.
    Code(Figures),
    /// Why there is none, or why it could not be read.
    Error(String),
}

/// The figures of a function's code. All but the time are modelled.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Figures {
    /// Under each model. That under `size` is its bytes.
    pub prices: BTreeMap<String, u64>,
    /// See [`Measured::critical_path`](crate::verify::Measured::critical_path).
    pub critical_path: u64,
    /// With AGPRs.
    pub vgprs: u16,
    /// Those with a number.
    pub sgprs: u16,
    /// The waves that a SIMD holds with these registers.
    pub occupancy: u32,
    /// The time to compile it. `llc` tells none.
    pub micros: Option<u64>,
    /// What the verifier said, if it ran.
    pub verdict: Option<Judged>,
    /// The instructions.
    pub assembly: String,
    /// The rules behind them, if those were traced.
    pub rules: Vec<String>,
}

/// A [`Verdict`](crate::Verdict), with its words.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Judged {
    Agree(String),
    Differ(String),
    Unjudged(String),
}

impl Cell {
    /// The figures, if there is code.
    pub fn code(&self) -> Option<&Figures> {
        if let Self::Code(figures) = self { Some(figures) } else { None }
    }

    fn price(&self, model: &str) -> Option<u64> {
        self.code()?.prices.get(model).copied()
    }

    fn differs(&self) -> bool {
        matches!(self.code().and_then(|figures| figures.verdict.as_ref()), Some(Judged::Differ(_)))
    }
}

impl Comparison {
    /// Adds the columns of an earlier comparison that have the labels of ours. The error says why none can be used.
    pub fn add_baseline(&mut self, old: &Self) -> Result<(), String> {
        if let Some(row) = old.functions.iter().find(|row| row.cells.len() != old.columns.len()) {
            return Err(format!("`@{}` does not have a cell for each column", row.name.escape_debug()));
        }
        let is_ours = |label: &str| self.columns.iter().any(|it| it.maker == Maker::Wavesat && it.label == label);
        let shared = old.columns.iter().enumerate().filter(|(_, it)| it.maker == Maker::Wavesat && is_ours(&it.label));
        let shared: Vec<_> = shared.collect();
        let rows: HashMap<_, _> = old.functions.iter().map(|row| ((&row.module, &row.name), row)).collect();
        if shared.is_empty() {
            let labels: Vec<_> = old.columns.iter().map(|column| column.label.as_str()).collect();
            return Err(format!("it has none of these configurations, but: {}", labels.join(", ")));
        }
        if !self.functions.iter().any(|row| rows.contains_key(&(&row.module, &row.name))) {
            return Err("it has none of these functions; a function is found by its name and its file's".to_owned());
        }
        let present: HashSet<_> = self.functions.iter().map(|row| (&row.module, &row.name)).collect();
        let gone = old.functions.iter().filter(|row| !present.contains(&(&row.module, &row.name)));
        self.gone = gone.map(|row| (row.module.clone(), row.name.clone())).collect();
        drop(present);
        for (at, column) in shared {
            self.columns.push(Column { maker: Maker::Baseline, ..column.clone() });
            for row in &mut self.functions {
                let cell = rows.get(&(&row.module, &row.name)).map(|old| old.cells[at].clone());
                row.cells.push(cell.unwrap_or_else(|| Cell::Error("the baseline does not have it".to_owned())));
            }
        }
        self.summarize();
        Ok(())
    }
}

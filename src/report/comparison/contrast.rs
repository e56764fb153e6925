//! Holding one column against others.

use std::fmt;

use serde::Serialize;

use super::{Cell, Comparison, Maker, Row};

/// A column against the cheapest of some others, function by function, under the column's own model.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Contrast {
    /// The position of the column.
    pub column: usize,
    /// Those of the others.
    pub references: Vec<usize>,
    /// What to call the others.
    pub against: String,
    /// The functions that both sides have. The figures below are over these.
    pub compared: usize,
    /// The functions that only the others have.
    pub missing: usize,
    /// The geometric mean of the others' price over the column's: above 1 is better.
    pub gain: f64,
    /// The column's total price, and the others'.
    pub totals: [u64; 2],
    /// The functions for which the column is cheaper.
    pub helped: usize,
    /// Those for which it is dearer.
    pub hurt: usize,
    /// The geometric mean of the column's VGPRs over the others'.
    pub vgprs: f64,
}

/// A way in which a function is worse than in the baseline.
#[derive(Clone, Debug, PartialEq)]
pub struct Regression {
    /// The label of the column.
    pub label: String,
    /// The function.
    pub name: String,
    /// What has changed.
    pub change: String,
}

impl fmt::Display for Regression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: @{} {}", self.label, self.name.escape_debug(), self.change)
    }
}

impl Contrast {
    /// The cheapest of the others' cells.
    pub(super) fn reference<'r>(&self, row: &'r Row, model: &str) -> Option<&'r Cell> {
        let cells = self.references.iter().map(|&at| &row.cells[at]);
        cells.filter(|cell| cell.price(model).is_some()).min_by_key(|cell| cell.price(model))
    }
}

impl Comparison {
    /// Each of our columns is held against its baseline, against `llc` on its target, and against our first.
    pub(super) fn summarize(&mut self) {
        let all = |is: &dyn Fn(&super::Column) -> bool| -> Vec<usize> {
            (0..self.columns.len()).filter(|&at| is(&self.columns[at])).collect()
        };
        let (ours, mut contrasts) = (all(&|it| it.maker == Maker::Wavesat), Vec::new());
        for &column in &ours {
            let own = &self.columns[column];
            let others = [
                ("the baseline", all(&|it| it.maker == Maker::Baseline && it.label == own.label)),
                ("the better of llc", all(&|it| it.maker == Maker::Llc && it.target == own.target)),
                (&self.columns[ours[0]].label, ours[..1].iter().copied().filter(|&first| first != column).collect()),
            ];
            for (against, references) in others.into_iter().filter(|(_, references)| !references.is_empty()) {
                contrasts.push(self.filled(Contrast {
                    column,
                    references,
                    against: against.to_owned(),
                    ..Contrast::default()
                }));
            }
        }
        self.contrasts = contrasts;
        // A column with no code at all would leave the others nothing to add up.
        let has_code = |row: &Row, at: usize| row.cells[at].code().is_some();
        let counted: Vec<usize> =
            (0..self.columns.len()).filter(|&at| self.functions.iter().any(|row| has_code(row, at))).collect();
        let common: Vec<&Row> =
            self.functions.iter().filter(|row| counted.iter().all(|&at| has_code(row, at))).collect();
        for (at, column) in self.columns.iter_mut().enumerate() {
            let total = |model: &String| {
                common
                    .iter()
                    .map(|row| row.cells[at].price(model))
                    .try_fold(0, |sum: u64, it| Some(sum.saturating_add(it?)))
            };
            column.totals = self
                .models
                .iter()
                .filter(|_| !common.is_empty())
                .filter_map(|model| Some((model.clone(), total(model)?)))
                .collect();
        }
    }

    fn filled(&self, mut contrast: Contrast) -> Contrast {
        let (model, mut logarithms) = (&self.columns[contrast.column].model, [0.0; 2]);
        let logarithm = |above: u64, below: u64| (above.max(1) as f64 / below.max(1) as f64).ln();
        for row in &self.functions {
            let Some(theirs) = contrast.reference(row, model) else { continue };
            let figures = |cell: &Cell| Some((cell.price(model)?, u64::from(cell.code()?.vgprs)));
            let (Some((own, own_vgprs)), Some((other, other_vgprs))) =
                (figures(&row.cells[contrast.column]), figures(theirs))
            else {
                contrast.missing += 1;
                continue;
            };
            contrast.compared += 1;
            contrast.helped += usize::from(own < other);
            contrast.hurt += usize::from(own > other);
            contrast.totals = [contrast.totals[0].saturating_add(own), contrast.totals[1].saturating_add(other)];
            logarithms = [logarithms[0] + logarithm(other, own), logarithms[1] + logarithm(own_vgprs, other_vgprs)];
        }
        [contrast.gain, contrast.vgprs] = logarithms.map(|sum| (sum / contrast.compared.max(1) as f64).exp());
        contrast
    }

    /// The functions that, since the baseline, have lost their code, have come to differ from their IR, or have become
    /// dearer by more than so many percent.
    pub fn regressions(&self, percent: f64) -> Vec<Regression> {
        let mut regressions = Vec::new();
        for contrast in self.contrasts.iter().filter(|it| self.columns[it.references[0]].maker == Maker::Baseline) {
            let (label, model) = (&self.columns[contrast.column].label, &self.columns[contrast.column].model);
            for row in &self.functions {
                let (new, old) = (&row.cells[contrast.column], &row.cells[contrast.references[0]]);
                let change = match (old.price(model), new.price(model)) {
                    _ if new.differs() && !old.differs() => "differs from its IR in the emulator".to_owned(),
                    (Some(_), None) => "has no code any more".to_owned(),
                    (Some(old), Some(new)) if new as f64 * 100.0 > old as f64 * (100.0 + percent) => {
                        format!("rose from {old} to {new} ({model})")
                    }
                    _ => continue,
                };
                regressions.push(Regression { label: label.clone(), name: row.name.clone(), change });
            }
        }
        regressions
    }
}

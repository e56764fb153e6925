//! A comparison in the terminal.

use std::fmt::{self, Formatter};

use super::{Cell, Comparison, Contrast, Judged, Maker};

/// How many of the functions that are helped most, hurt most or missing are named.
const NAMED: usize = 3;

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let heads = ["configuration", "compiled", "agree", "differ", "time/ms"].map(str::to_owned);
        let mut rows = vec![heads.into_iter().chain(self.models.iter().cloned()).collect::<Vec<_>>()];
        for (at, column) in self.columns.iter().enumerate() {
            let count = |is: fn(&Cell) -> bool| self.functions.iter().filter(|row| is(&row.cells[at])).count();
            let agree = count(|cell| matches!(cell.code().and_then(|it| it.verdict.as_ref()), Some(Judged::Agree(_))));
            let is_verified = count(|cell| cell.code().is_some_and(|it| it.verdict.is_some())) > 0;
            let verdicts =
                [agree, count(Cell::differs)].map(|count| if is_verified { count.to_string() } else { "-".to_owned() });
            let mut row = vec![
                format!("{}{}", column.label, if column.maker == Maker::Baseline { " (baseline)" } else { "" }),
                format!("{}/{}", count(|cell| cell.code().is_some()), self.functions.len()),
            ];
            row.extend(verdicts.into_iter().chain([(column.micros / 1000).to_string()]));
            row.extend(self.models.iter().map(|model| column.totals.get(model).map_or("-".to_owned(), u64::to_string)));
            rows.push(row);
        }
        write_table(f, &rows, 1)?;

        if !self.contrasts.is_empty() {
            let heads =
                ["configuration", "against", "functions", "gain", "total", "helped", "hurt", "missing", "VGPRs"];
            let rows = self.contrasts.iter().map(|contrast| {
                let Contrast { compared, gain, totals: [own, other], helped, hurt, missing, vgprs, .. } = *contrast;
                let ratio = |ratio: f64| if compared > 0 { format!("{ratio:.3}x") } else { "-".to_owned() };
                let mut row =
                    vec![self.columns[contrast.column].label.clone(), contrast.against.clone(), compared.to_string()];
                row.extend([gain, other.max(1) as f64 / own.max(1) as f64].map(ratio));
                row.extend([helped, hurt, missing].map(|count| count.to_string()).into_iter().chain([ratio(vgprs)]));
                row
            });
            writeln!(f)?;
            write_table(f, &[heads.map(str::to_owned).into()].into_iter().chain(rows).collect::<Vec<_>>(), 2)?;
        }
        self.contrasts.iter().try_for_each(|contrast| self.write_extremes(f, contrast))?;
        self.write_absences(f)?;
        writeln!(
            f,
            "\nCosts are modelled and verdicts emulated. Totals are over the functions that every configuration with code has."
        )
    }
}

impl Comparison {
    /// Why a column lacks code, and what only the baseline has.
    fn write_absences(&self, f: &mut Formatter) -> fmt::Result {
        for (at, column) in self.columns.iter().enumerate().filter(|(_, column)| column.maker != Maker::Baseline) {
            let causes = self.functions.iter().filter_map(|row| match &row.cells[at] {
                Cell::Error(cause) => Some(format!("@{}: {cause}", row.name.escape_debug())),
                Cell::Code(_) => None,
            });
            write_first(f, &format!("{} has no code for", column.label), causes.collect())?;
        }
        let gone = self.gone.iter().map(|(module, name)| format!("@{} of {module}", name.escape_debug()));
        write_first(f, "Only the baseline has", gone.collect())
    }

    fn write_extremes(&self, f: &mut Formatter, contrast: &Contrast) -> fmt::Result {
        let column = &self.columns[contrast.column];
        let pairs = self.functions.iter().filter_map(|row| {
            let other = contrast.reference(row, &column.model)?.price(&column.model)?;
            Some((&row.name, row.cells[contrast.column].price(&column.model)?, other))
        });
        let mut changed: Vec<_> = pairs.filter(|(_, own, other)| own != other).collect();
        let ratio = |&(_, own, other): &(_, u64, u64)| other.max(1) as f64 / own.max(1) as f64;
        changed.sort_by(|one, next| ratio(one).total_cmp(&ratio(next)));
        if !changed.is_empty() {
            writeln!(f, "\n{} against {}, in {}:", column.label, contrast.against, column.model)?;
        }
        let hurt = changed.iter().filter(|(_, own, other)| own > other).take(NAMED).map(|row| ("hurt  ", row));
        let helped = changed.iter().rev().filter(|(_, own, other)| own < other).take(NAMED).map(|row| ("helped", row));
        hurt.chain(helped).try_for_each(|(word, (name, own, other))| {
            writeln!(f, "  {word} @{}: {own}, not {other}", name.escape_debug())
        })
    }
}

/// A heading and the first of some lines, if there are any.
fn write_first(f: &mut Formatter, heading: &str, lines: Vec<String>) -> fmt::Result {
    if !lines.is_empty() {
        writeln!(f, "\n{heading}:")?;
    }
    lines.iter().take(NAMED).try_for_each(|line| writeln!(f, "  {line}"))?;
    if lines.len() > NAMED { writeln!(f, "  and {} more", lines.len() - NAMED) } else { Ok(()) }
}

/// The first `words` columns are set to the left, and the others to the right.
fn write_table(f: &mut Formatter, rows: &[Vec<String>], words: usize) -> fmt::Result {
    let width = |at: usize| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows[0].len()).map(width).collect();
    rows.iter().try_for_each(|row| {
        let pad = |(at, (text, &width)): (usize, (&String, &usize))| {
            if at < words { format!("{text:<width$}") } else { format!("{text:>width$}") }
        };
        writeln!(f, "{}", row.iter().zip(&widths).enumerate().map(pad).collect::<Vec<_>>().join("  "))
    })
}

//! Claims in SMT-LIB, and the solvers that decide them.
//!
//! To give an operation an encoding, add an arm to `integer.rs` or `float.rs`; the test in `tests.rs` then holds it
//! against the evaluator. Without one it is an uninterpreted function, which is sound and proves less.

mod float;
mod integer;
mod query;
mod solver;
#[cfg(test)]
mod tests;

use std::fmt;

pub use query::{Precision, Query, is_costly};
pub use solver::{Answer, Session, Solver, SolverError};

use crate::ops::Bits;

/// A bit-vector term.
#[derive(Clone, Debug)]
struct Vector {
    text: String,
    width: u32,
}

impl Vector {
    fn slice(&self, at: u32, width: u32) -> Self {
        Self { text: format!("((_ extract {} {at}) {self})", at + width - 1), width }
    }

    fn extended(&self, width: u32, signed: bool) -> Self {
        let kind = if signed { "sign" } else { "zero" };
        Self { text: format!("((_ {kind}_extend {}) {self})", width - self.width), width }
    }

    /// A constant of the same width.
    fn like(&self, value: i128) -> Self {
        Self::from(&Bits::signed(self.width, value))
    }

    /// A formula that says whether a bit is set.
    fn has_bit(&self, at: u32) -> String {
        format!("(= {} #b1)", self.slice(at, 1))
    }
}

impl From<&Bits> for Vector {
    fn from(bits: &Bits) -> Self {
        let digits: String = (0..bits.width()).rev().map(|at| if bits.bit(at) { '1' } else { '0' }).collect();
        Self { text: format!("#b{digits}"), width: bits.width() }
    }
}

impl fmt::Display for Vector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// A formula as one bit.
fn bit(formula: &str) -> String {
    format!("(ite {formula} #b1 #b0)")
}

fn all(formulas: impl IntoIterator<Item = String>) -> String {
    connect("and", "true", formulas)
}

fn any(formulas: impl IntoIterator<Item = String>) -> String {
    connect("or", "false", formulas)
}

fn connect(connective: &str, neutral: &str, terms: impl IntoIterator<Item = String>) -> String {
    match &Vec::from_iter(terms)[..] {
        [] => neutral.to_owned(),
        [only] => only.clone(),
        terms => format!("({connective} {})", terms.join(" ")),
    }
}

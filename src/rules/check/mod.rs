//! Whether rules are true. `docs/proofs.md` says what that means.

mod claim;
mod graph;
mod numbers;
mod sampler;
mod tester;
mod trial;
mod unknowns;

use super::Rule;
use crate::source::Diagnostic;
use unknowns::Unknowns;

const QUICK_TRIALS: usize = 3000;

/// Tests a rule on edge and random values that satisfy its guards, in milliseconds and with no solver.
///
/// It fails with a counterexample, or if nothing satisfies the guards.
pub fn test(rule: &Rule) -> Result<(), Diagnostic> {
    tester::test(&Unknowns::of(rule), QUICK_TRIALS).map(drop)
}

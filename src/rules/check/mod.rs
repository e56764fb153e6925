//! Whether rules are true. `docs/proofs.md` says what that means.
//!
//! Choosing a rule's types and parameters (`unknowns`) gives a *claim* about one program of core operations. Claims are
//! evaluated on likely inputs (`tester`) or on all (`exhaustive`), or handed to a solver (`smt`).
//!
//! ```
//! use wavesat::Source;
//! use wavesat::rules::Rule;
//! use wavesat::rules::check::{self, Prover, Verdict};
//!
//! let text = "(rule true (and ?a (or ?a ?b)) ?a) (rule false (fadd ?a 0.0) ?a)";
//! let rules = Rule::read_all(Source::new("mine.rules", text))?;
//! assert!(matches!(Prover::installed().check(&rules[0]), Verdict::Proved(_)));
//! assert!(check::test(&rules[1]).is_err());
//! # Ok::<(), wavesat::Diagnostic>(())
//! ```

mod claim;
mod decide;
mod exhaustive;
mod graph;
mod numbers;
mod prover;
mod sampler;
mod smt;
mod tester;
mod trial;
mod unknowns;
mod verdict;
mod waves;

pub use prover::Prover;
pub use smt::{Solver, SolverError};
pub use verdict::{Method, Obstacle, Proof, Verdict};

use super::{Rule, RuleSet};
use crate::source::Diagnostic;
use crate::target::{Instruction, Isa};
use crate::term::{Kind, Term};
use unknowns::Unknowns;

const QUICK_TRIALS: usize = 3000;

/// Tests a rule on edge and random values that satisfy its guards, in milliseconds and with no solver.
///
/// It fails with a counterexample, or if nothing satisfies the guards. For a rule that is wrong on inputs too rare to
/// come upon, it takes a solver: `Prover::installed().check(rule).into_result()`.
pub fn test(rule: &Rule) -> Result<(), Diagnostic> {
    if waves::crosses_lanes(rule) {
        return waves::test(rule);
    }
    tester::test(&Unknowns::of(rule), QUICK_TRIALS).map(drop)
}

/// All that wavesat takes to be true: the built-in rules, and as rules the `:commutes` and `:swapped` of `isa/`.
pub fn built_in() -> Vec<Rule> {
    RuleSet::built_in().iter().cloned().chain(Isa::get().instructions().iter().filter_map(swap)).collect()
}

/// Says that an instruction's twin gives the same results from swapped operands. It is only for checking, not matching.
fn swap(instruction: &Instruction) -> Option<Rule> {
    let (twin, mut terms, mut operands) =
        (instruction.swapped?, instruction.terms.clone(), instruction.operand_terms.clone());
    operands.swap(0, 1);
    let mut equalities = instruction.result_terms.iter().zip(0..).map(|(&meaning, result)| {
        let Term { shape, span, .. } = terms[meaning];
        (meaning, terms.push(Term { kind: Kind::Inst { id: twin, result }, operands: operands.clone(), shape, span }))
    });
    let (sides, also) = (equalities.next()?, equalities.next());
    let name = format!("{}-swapped", instruction.name);
    Some(Rule { also, ..Rule::new(&name, &instruction.source, instruction.span, terms, sides) })
}

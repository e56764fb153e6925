//! The cheapest selection, or within a limit of work the best that was found and a bound on the rest.
//!
//! [`shrink`] removes what cannot matter and [`parts`] splits what is left. Each part becomes a [`formula`], whose
//! least cost [`cores`] finds. Where that takes too long, [`windows`] solves pieces of the best selection instead.

mod cores;
mod formula;
mod parts;
mod shrink;
mod totalizer;
mod windows;

use crate::{Cost, Infeasible, NodeId, Problem, Selection, heuristic};

/// A selection, and how much cheaper another could be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bounded {
    /// The cheapest that was found.
    pub selection: Selection,
    /// No selection costs less.
    pub lower_bound: Cost,
}

impl Bounded {
    /// Whether no selection is cheaper.
    pub fn is_optimal(&self) -> bool {
        self.selection.cost() == self.lower_bound
    }
}

/// A limit of work for [`exact`] that takes some seconds to reach.
pub const DEFAULT_WORK: u64 = 100_000_000;

/// Finds the cheapest selection, unless that takes more than `work` steps. The answer is never dearer than that of
/// [`heuristic()`].
///
/// A step is about one propagation of the SAT solver, so the same problem and limit always get the same answer.
///
/// # Errors
///
/// Fails only if no selection exists.
pub fn exact(problem: &Problem, work: u64) -> Result<Bounded, Infeasible> {
    let mut for_proof = work / 2;
    let mut best = prove(problem, heuristic(problem)?, &mut for_proof);
    if !best.is_optimal() {
        best.selection = windows::improve(problem, best.selection, work - work / 2);
    }
    Ok(best)
}

/// Looks for something cheaper than `known`, and takes what that needs from `work`.
fn prove(problem: &Problem, known: Selection, work: &mut u64) -> Bounded {
    let shrunk = shrink::shrink(problem);
    let (mut nodes, mut lower_bound): (Vec<Option<NodeId>>, Cost) = (shrunk.settled, shrunk.settled_cost);
    // The small parts come first, so that a hard one starves no other.
    for part in parts::split(&shrunk.rest) {
        let start = heuristic(&part.problem).expect("shrinking keeps a problem feasible");
        let solved = cores::minimize(&part.problem, start, work);
        lower_bound = lower_bound.saturating_add(solved.lower_bound);
        for node in part.origins_of(&solved.selection) {
            nodes[problem.class(node).index()] = Some(node);
        }
    }
    let found = Selection::needed(problem, &nodes);
    Bounded { selection: if found.cost() < known.cost() { found } else { known }, lower_bound }
}

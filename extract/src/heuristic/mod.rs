//! A good selection in near-linear time, found as technology mappers find theirs.
//!
//! [`trees`] makes a first choice. [`search`] then improves it by [`moves`], whose exact effect a [`cover`] measures.

mod cover;
mod moves;
mod search;
mod trees;

use crate::components::components;
use crate::graph::Graph;
use crate::{ClassId, Infeasible, Problem, Selection};
use cover::Cover;

/// Finds a cheap selection, though not always the cheapest.
///
/// The time is near-linear in the size of the problem, the stack depth is bounded, and the same problem always gets
/// the same answer.
///
/// # Errors
///
/// Fails only if no selection exists.
pub fn heuristic(problem: &Problem) -> Result<Selection, Infeasible> {
    let graph = Graph::new(problem);
    let components = components(&graph, problem.roots());
    let start = |nodes: Vec<_>| match Cover::new(&graph, &nodes, problem.roots()) {
        Ok(cover) => Ok((cover, nodes)),
        Err(root) => Err(diagnose(problem, &graph, root)),
    };

    // Trees pay for a shared class at every use. The first choice shows what is shared, and the second takes that as
    // free. It also spreads the cost of a leaf over all who might use it, since none would bring it in alone.
    let first = start(trees::choose(&graph, &components, |_| 1.0))?;
    let share = |class| match first.0.uses(class) {
        2.. => 0.0,
        _ if graph.successors(class).is_empty() => {
            1.0 / graph.users(class).chunk_by(|&one, &next| graph.class(one) == graph.class(next)).count().max(1) as f64
        }
        _ => 1.0,
    };
    let second = start(trees::choose(&graph, &components, share))?;
    let (cover, nodes) = if second.0.cost() < first.0.cost() { second } else { first };

    let bottom_up: Vec<ClassId> = nodes.into_iter().map(|node| graph.class(node)).collect();
    let cover = search::improve(&graph, cover, &bottom_up);
    let nodes = problem.classes().map(|class| cover.is_live(class).then(|| graph.id(cover.node(class))));
    Ok(Selection::new(problem, nodes.collect()))
}

/// Finds out which classes are feasible, including those that the roots do not reach.
fn diagnose(problem: &Problem, graph: &Graph, root: ClassId) -> Infeasible {
    let classes: Vec<ClassId> = problem.classes().collect();
    let mut feasible = vec![false; classes.len()];
    for node in trees::choose(graph, &components(graph, &classes), |_| 1.0) {
        feasible[graph.class(node).index()] = true;
    }
    Infeasible { root, feasible }
}

//! A good selection in near-linear time, found as technology mappers find theirs.
//!
//! [`flow`] makes a first choice from estimates. [`search`] then improves it by moves whose exact effect [`cover`]
//! measures.

mod cover;
mod flow;
mod search;

use crate::components::components;
use crate::graph::Graph;
use crate::{ClassId, Infeasible, Problem, Selection};
use cover::Cover;

/// Finds a cheap selection, though not always the cheapest.
///
/// The time is near-linear in the size of the problem, the stack depth is constant, and the same problem always gets
/// the same answer.
///
/// # Errors
///
/// Fails only if no selection exists.
pub fn heuristic(problem: &Problem) -> Result<Selection, Infeasible> {
    let graph = Graph::new(problem);
    let first_choice = flow::choose(&graph, &components(&graph, problem.roots()));
    let mut cover = Cover::new(&graph, &first_choice);
    if let Some(&root) = problem.roots().iter().find(|&&root| !cover.is_feasible(root)) {
        return Err(diagnose(problem, &graph, root));
    }
    cover.require(problem.roots());
    let order: Vec<ClassId> = first_choice.iter().map(|&node| graph.class(node)).collect();
    search::improve(&graph, &mut cover, &order);
    let nodes = problem.classes().map(|class| cover.is_live(class).then(|| graph.id(cover.node(class))));
    Ok(Selection::new(problem, nodes.collect()))
}

/// Finds out which classes are feasible, including those that the roots do not reach.
fn diagnose(problem: &Problem, graph: &Graph, root: ClassId) -> Infeasible {
    let classes: Vec<ClassId> = problem.classes().collect();
    let mut feasible = vec![false; classes.len()];
    for node in flow::choose(graph, &components(graph, &classes)) {
        feasible[graph.class(node).index()] = true;
    }
    Infeasible { root, feasible }
}

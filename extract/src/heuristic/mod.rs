//! A good selection in near-linear time, found as technology mappers find theirs.
//!
//! [`trees`] makes a first choice. [`search`] then improves it by [`moves`], whose exact effect a [`cover`] measures.

mod cover;
mod moves;
mod search;
mod trees;

use crate::components::components;
use crate::graph::{Graph, Node};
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
    let choose = |pairs: &[bool]| Start::new(problem, &graph, trees::choose(&graph, &components, pairs, |_| 1.0));

    // Trees pay for a shared class at every use. The first choice shows what is shared, and the second takes that as
    // free. It also spreads the cost of a leaf over all who might use it, since none would bring it in alone.
    let refine = |first: &Start| {
        let share = |class| match first.cover.uses(class) {
            2.. => 0.0,
            _ if graph.successors(class).is_empty() => {
                let users = graph.users(class).chunk_by(|&one, &next| graph.class(one) == graph.class(next));
                1.0 / users.count().max(1) as f64
            }
            _ => 1.0,
        };
        Start::new(problem, &graph, trees::choose(&graph, &components, &[], share))
    };
    let mut first = choose(&[])?;
    if !problem.pairs().is_empty() {
        let mut pairs = vec![false; problem.class_count()];
        problem.pairs().iter().for_each(|class| pairs[class.index()] = true);
        first = first.or_cheaper(choose(&pairs)?);
    }
    let second = refine(&first)?;
    let Start { cover, nodes } = first.or_cheaper(second);
    let bottom_up: Vec<ClassId> = nodes.into_iter().map(|node| graph.class(node)).collect();
    let cover = search::improve(&graph, cover, &bottom_up);
    let nodes = problem.classes().map(|class| cover.is_live(class).then(|| graph.id(cover.node(class))));
    Ok(Selection::new(problem, nodes.collect()))
}

/// A first choice.
struct Start<'a> {
    cover: Cover<'a>,
    /// Of all feasible classes, children first.
    nodes: Vec<Node>,
}

impl<'a> Start<'a> {
    fn new(problem: &Problem, graph: &'a Graph, nodes: Vec<Node>) -> Result<Self, Infeasible> {
        let cover = Cover::new(graph, &nodes, problem.roots()).map_err(|root| diagnose(problem, graph, root))?;
        Ok(Self { cover, nodes })
    }

    fn or_cheaper(self, other: Self) -> Self {
        if other.cover.cost() < self.cover.cost() { other } else { self }
    }
}

/// Finds out which classes are feasible, including those that the roots do not reach.
fn diagnose(problem: &Problem, graph: &Graph, root: ClassId) -> Infeasible {
    let classes: Vec<ClassId> = problem.classes().collect();
    let mut feasible = vec![false; classes.len()];
    for node in trees::choose(graph, &components(graph, &classes), &[], |_| 1.0) {
        feasible[graph.class(node).index()] = true;
    }
    Infeasible { root, feasible }
}

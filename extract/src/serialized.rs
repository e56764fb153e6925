//! E-graphs in the format of the `egraph-serialize` crate, whose costs are floats.

use std::collections::{BTreeMap, HashMap};

use egraph_serialize::EGraph;

use crate::{Bounded, ClassId, Cost, Infeasible, NodeId, Problem, exact, heuristic};

/// Costs are rounded to so many digits below the leading one of the least.
const DIGITS: i32 = 9;
/// Dearer nodes all get this cost, so that sums of many do not overflow.
const CEILING: Cost = 1 << 50;

/// What was chosen from a serialized e-graph.
#[derive(Clone, Debug, PartialEq)]
pub struct Extracted {
    /// The sum of the chosen nodes' costs.
    pub cost: f64,
    /// No choice costs less, to nine digits. The heuristic gives no bound.
    pub lower_bound: Option<f64>,
    /// Whether the choice is known to be the cheapest.
    pub optimal: bool,
    /// The id of the node for each class that the roots need.
    pub choices: BTreeMap<String, String>,
}

/// Why nothing can be chosen.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum Malformed {
    #[error("the graph has no `root_eclasses`")]
    NoRoots,
    #[error("the root {0:?} is not the class of any node")]
    UnknownRoot(String),
    #[error("node {node:?} has the child {child:?}, which is not a node")]
    UnknownChild { node: String, child: String },
    #[error("node {node:?} has the cost {cost}; a cost must be finite and not negative")]
    Cost { node: String, cost: f64 },
    #[error("every choice for the root {0:?} leads to a cycle")]
    Cyclic(String),
}

/// Chooses nodes for the graph's roots: by [`exact`] if a limit of work is given, and else by [`heuristic()`].
/// Nodes that are marked `subsumed` are not chosen.
pub fn extract(graph: &EGraph, work: Option<u64>) -> Result<Extracted, Malformed> {
    let costs = || graph.nodes.values().map(|node| node.cost.into_inner());
    if let Some((id, cost)) = graph.nodes.keys().zip(costs()).find(|(_, cost)| !(0.0..f64::INFINITY).contains(cost)) {
        return Err(Malformed::Cost { node: id.to_string(), cost });
    }
    let mut least = costs().filter(|&cost| cost > 0.0).reduce(f64::min).unwrap_or(1.0);
    loop {
        let scale = 10f64.powi((DIGITS - least.log10().floor() as i32).min(f64::MAX_10_EXP));
        let (problem, positions) = problem(graph, scale)?;
        let solved = match work {
            Some(work) => exact(&problem, work),
            None => heuristic(&problem).map(|selection| Bounded { selection, lower_bound: 0 }),
        };
        let solved = solved.map_err(|Infeasible { root, .. }| {
            let at = problem.roots().iter().position(|&other| other == root).expect("it is a root");
            Malformed::Cyclic(graph.root_eclasses[at].to_string())
        })?;
        let chosen: Vec<NodeId> = problem.classes().filter_map(|class| solved.selection.node(class)).collect();
        let nodes = chosen.iter().filter_map(|node| graph.nodes.get_index(positions[node.index()]));
        let cost = nodes.clone().fold(0.0, |sum, (_, node)| sum + node.cost.into_inner());
        if chosen.iter().any(|&node| problem.cost(node) == CEILING) {
            // The answer depends on costs that were cut off, so the small ones must give up digits.
            least = (least * 1e3).max(cost.min(f64::MAX) / 1e5);
            continue;
        }
        let optimal = solved.is_optimal();
        let lower_bound = work.map(|_| if optimal { cost } else { solved.lower_bound as f64 / scale });
        let choices = nodes.map(|(id, node)| (node.eclass.to_string(), id.to_string())).collect();
        return Ok(Extracted { cost, lower_bound, optimal, choices });
    }
}

/// Also gives the position in the graph of each node.
fn problem(graph: &EGraph, scale: f64) -> Result<(Problem, Vec<usize>), Malformed> {
    let (mut problem, mut classes, mut positions) = (Problem::new(), HashMap::new(), Vec::new());
    let owners = graph.nodes.values().map(|node| *classes.entry(&node.eclass).or_insert_with(|| problem.add_class()));
    let owners: Vec<ClassId> = owners.collect();
    for (at, (id, node)) in graph.nodes.iter().enumerate().filter(|(_, (_, node))| !node.subsumed) {
        let class_of = |child| match graph.nodes.get_index_of(child) {
            Some(at) => Ok(owners[at]),
            None => Err(Malformed::UnknownChild { node: id.to_string(), child: format!("{child}") }),
        };
        let children = node.children.iter().map(class_of).collect::<Result<Vec<_>, _>>()?;
        problem.add_node(owners[at], ((node.cost.into_inner() * scale).round() as Cost).min(CEILING), &children);
        positions.push(at);
    }
    for root in &graph.root_eclasses {
        problem.add_root(*classes.get(root).ok_or_else(|| Malformed::UnknownRoot(root.to_string()))?);
    }
    if problem.roots().is_empty() { Err(Malformed::NoRoots) } else { Ok((problem, positions)) }
}

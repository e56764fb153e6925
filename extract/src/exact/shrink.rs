//! Makes a problem smaller without changing its least cost.
//!
//! - A class that every selection needs is *forced*, and becomes a root. An edge to it matters only if it can be part of
//!   a cycle.
//! - A node is *dominated* by another of its class that costs no more and has no other children.
//! - A class whose only node has no children is *settled*. If one class alone uses it, the users pay for it.

use super::parts::Derived;
use crate::components::components;
use crate::graph::{ClassMap, Graph};
use crate::{ClassId, Cost, NodeId, Problem};

const MAX_ROUNDS: usize = 12;
/// A node is compared with so many of the cheapest of its class, which keeps the time linear.
const MAX_RIVALS: usize = 64;

pub(super) struct Shrunk {
    /// What is left to decide. It has the classes of the original, some now without nodes.
    pub rest: Derived,
    /// By class: its node, if that is settled.
    pub settled: Vec<Option<NodeId>>,
    /// The cost of the settled classes that are forced.
    pub settled_cost: Cost,
}

struct Candidate {
    origin: NodeId,
    cost: Cost,
    /// Sorted.
    children: Vec<ClassId>,
}

pub(super) fn shrink(problem: &Problem) -> Shrunk {
    let rest = Derived { problem: problem.clone(), origins: problem.nodes().collect() };
    let mut shrunk = Shrunk { rest, settled: vec![None; problem.class_count()], settled_cost: 0 };
    let size = |shrunk: &Shrunk| shrunk.rest.problem.node_count() + shrunk.rest.problem.edge_count();
    for _ in 0..MAX_ROUNDS {
        let before = size(&shrunk);
        shrunk.run_round();
        if size(&shrunk) == before {
            break;
        }
    }
    shrunk
}

impl Shrunk {
    fn run_round(&mut self) {
        let Derived { problem, origins } = std::mem::take(&mut self.rest);
        let (graph, count) = (Graph::new(&problem), problem.class_count());
        let (components, forced) = (components(&graph, problem.roots()), forced(&graph, problem.roots()));
        let grounded = graph.ground(|_| true);
        let mut component_of = ClassMap::new(count, 0);
        for (at, component) in components.iter().enumerate() {
            component.iter().for_each(|&class| component_of[class] = at);
        }
        problem.classes().for_each(|_| _ = self.rest.problem.add_class());
        // What the users of a class pay in place of an edge, once it has left the problem.
        let mut charges = ClassMap::new(count, None);
        for &class in components.items() {
            let mut candidates = Vec::new();
            for node in graph.nodes(class) {
                let children = graph.children(node);
                if children.iter().any(|&child| child == class || grounded[child].is_none()) {
                    continue;
                }
                let paid = children.iter().filter_map(|&child| charges[child]);
                let matters = |&child: &ClassId| {
                    charges[child].is_none() && (!forced[child] || component_of[child] == component_of[class])
                };
                let mut children: Vec<_> = children.iter().copied().filter(matters).collect();
                children.sort_unstable();
                let cost = paid.fold(graph.cost(node), Cost::saturating_add);
                candidates.push(Candidate { origin: origins[graph.id(node).index()], cost, children });
            }
            let candidates = undominated(candidates);
            // A user in the same component may have been passed already, and have kept its edge.
            let users = graph.users(class);
            let is_ahead = users.iter().all(|&user| component_of[graph.class(user)] != component_of[class]);
            let has_one_user = users.first().map(|&it| graph.class(it)) == users.last().map(|&it| graph.class(it));
            match &candidates[..] {
                [only] if only.children.is_empty() && is_ahead && (forced[class] || has_one_user || only.cost == 0) => {
                    self.settled[class.index()] = Some(only.origin);
                    charges[class] = Some(if forced[class] { 0 } else { only.cost });
                    self.settled_cost = self.settled_cost.saturating_add(if forced[class] { only.cost } else { 0 });
                }
                _ => {
                    candidates.iter().for_each(|it| self.rest.add_node(it.origin, class, it.cost, &it.children));
                    if forced[class] {
                        self.rest.problem.add_root(class);
                    }
                }
            }
        }
    }
}

fn undominated(mut candidates: Vec<Candidate>) -> Vec<Candidate> {
    candidates.sort_by_key(|candidate| (candidate.cost, candidate.children.len()));
    let mut kept: Vec<Candidate> = Vec::new();
    for candidate in candidates {
        let covers = |rival: &Candidate| rival.children.iter().all(|it| candidate.children.binary_search(it).is_ok());
        if !kept.iter().take(MAX_RIVALS).any(covers) {
            kept.push(candidate);
        }
    }
    kept
}

fn forced(graph: &Graph, roots: &[ClassId]) -> ClassMap<bool> {
    let (mut forced, mut pending) = (ClassMap::new(graph.class_count(), false), roots.to_vec());
    while let Some(class) = pending.pop() {
        if !std::mem::replace(&mut forced[class], true) {
            pending.extend(graph.common_children(class));
        }
    }
    forced
}

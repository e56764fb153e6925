//! Problems made from pieces of another, and the pieces that can be solved apart.

use crate::graph::ClassMap;
use crate::{ClassId, Cost, NodeId, Problem, Selection};

/// A problem whose nodes stand for nodes of the original one.
#[derive(Default)]
pub(super) struct Derived {
    pub problem: Problem,
    /// By node.
    pub origins: Vec<NodeId>,
}

impl Derived {
    pub fn add_node(&mut self, origin: NodeId, class: ClassId, cost: Cost, children: &[ClassId]) {
        self.problem.add_node(class, cost, children);
        self.origins.push(origin);
    }

    /// The original nodes for those that are selected.
    pub fn origins_of(&self, selection: &Selection) -> impl Iterator<Item = NodeId> {
        self.problem.classes().filter_map(|class| selection.node(class)).map(|node| self.origins[node.index()])
    }
}

/// The connected parts that have a root, smallest first.
pub(super) fn split(whole: &Derived) -> Vec<Derived> {
    let problem = &whole.problem;
    let mut leaders: Vec<usize> = (0..problem.class_count()).collect();
    for node in problem.nodes() {
        for child in problem.children(node) {
            let (one, other) = (leader(&mut leaders, problem.class(node).index()), leader(&mut leaders, child.index()));
            leaders[one.max(other)] = one.min(other);
        }
    }
    let (mut parts, mut part_of) = (Vec::<Derived>::new(), vec![None; problem.class_count()]);
    for root in problem.roots() {
        part_of[leader(&mut leaders, root.index())].get_or_insert_with(|| {
            parts.push(Derived::default());
            parts.len() - 1
        });
    }
    let mut places = ClassMap::new(problem.class_count(), None);
    for class in problem.classes() {
        places[class] = part_of[leader(&mut leaders, class.index())].map(|at| (at, parts[at].problem.add_class()));
    }
    for node in problem.nodes() {
        let Some((at, class)) = places[problem.class(node)] else { continue };
        let children: Vec<_> = problem.children(node).iter().filter_map(|&child| Some(places[child]?.1)).collect();
        parts[at].add_node(whole.origins[node.index()], class, problem.cost(node), &children);
    }
    for (at, root) in problem.roots().iter().filter_map(|&root| places[root]) {
        parts[at].problem.add_root(root);
    }
    parts.sort_by_key(|part| part.problem.node_count());
    parts
}

fn leader(leaders: &mut [usize], mut member: usize) -> usize {
    while leaders[member] != member {
        leaders[member] = leaders[leaders[member]];
        member = leaders[member];
    }
    member
}

//! A first choice, bottom-up, that prices each node as a tree.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::ClassId;
use crate::graph::{ClassMap, Graph, Node};
use crate::lists::Lists;

/// Chooses the root of the cheapest tree for every feasible class of `components`. Each user pays a `share`
/// of a class, from 0 to 1, and half of that if either is one of the `pairs`. Each node comes after those of its
/// children.
pub(super) fn choose(
    graph: &Graph,
    components: &Lists<ClassId>,
    pairs: &[bool],
    share: impl Fn(ClassId) -> TreeCost,
) -> Vec<Node> {
    let mut trees = Trees {
        graph,
        pairs,
        share,
        charge: ClassMap::new(graph.class_count(), None),
        best: ClassMap::new(graph.class_count(), None),
        waiting: vec![0; graph.node_count()],
        queue: BinaryHeap::new(),
        chosen: Vec::with_capacity(components.items().len()),
    };
    for component in components.iter() {
        trees.settle_component(component);
    }
    trees.chosen
}

/// Tree costs double at each level of sharing. Floats still rank them where integers would overflow, and at infinity
/// the choice is merely arbitrary.
type TreeCost = f64;

struct Trees<'a, F> {
    graph: &'a Graph,
    pairs: &'a [bool],
    share: F,
    /// What each user pays for a class, once its choice is settled.
    charge: ClassMap<Option<TreeCost>>,
    /// For an unsettled class, its cheapest node with settled children.
    best: ClassMap<Option<(TreeCost, Node)>>,
    /// For each node, the number of unsettled children. It is 0 until the node's component is reached.
    waiting: Vec<u32>,
    /// Classes, cheapest first. Costs are not negative, so their bits sort as they do.
    queue: BinaryHeap<Reverse<(u64, ClassId)>>,
    chosen: Vec<Node>,
}

impl<F: Fn(ClassId) -> TreeCost> Trees<'_, F> {
    /// Knuth's generalization of Dijkstra's algorithm. A class is settled only on settled children, so no cycle is
    /// chosen, and whatever remains unsettled is infeasible.
    fn settle_component(&mut self, component: &[ClassId]) {
        let graph = self.graph;
        for &class in component {
            for node in graph.nodes(class) {
                self.offer(class, node);
            }
        }
        if let &[class] = component {
            self.settle(class);
            return;
        }
        for &class in component {
            self.enqueue(class);
        }
        while let Some(Reverse((_, class))) = self.queue.pop() {
            if !self.settle(class) {
                continue;
            }
            for &user in graph.users(class) {
                match &mut self.waiting[user.index()] {
                    0 => {}
                    1 => {
                        let owner = graph.class(user);
                        if self.charge[owner].is_none() && self.offer(owner, user) {
                            self.enqueue(owner);
                        }
                    }
                    waiting => *waiting -= 1,
                }
            }
        }
    }

    /// Makes `node` the best of `class` if its children are settled and it is the cheapest so far.
    fn offer(&mut self, class: ClassId, node: Node) -> bool {
        let is_pair = |class: ClassId| self.pairs.get(class.index()) == Some(&true);
        let mut cost = self.graph.cost(node) as TreeCost;
        let mut waiting = 0;
        for &child in self.graph.children(node) {
            cost += self.charge[child].unwrap_or(0.0) * if is_pair(child) || is_pair(class) { 0.5 } else { 1.0 };
            waiting += u32::from(self.charge[child].is_none());
        }
        self.waiting[node.index()] = waiting;
        let is_best = waiting == 0 && self.best[class].is_none_or(|(least, _)| cost < least);
        if is_best {
            self.best[class] = Some((cost, node));
        }
        is_best
    }

    fn enqueue(&mut self, class: ClassId) {
        if let Some((cost, _)) = self.best[class] {
            self.queue.push(Reverse((cost.to_bits(), class)));
        }
    }

    /// Fixes the choice of `class`, unless it has been fixed or there is none.
    fn settle(&mut self, class: ClassId) -> bool {
        let Some((cost, node)) = self.best[class].take() else { return false };
        self.charge[class] = Some(cost.min(TreeCost::MAX) * (self.share)(class));
        self.chosen.push(node);
        true
    }
}

//! The first choice, by area flow.
//!
//! A node's flow is its cost plus a share of each child's flow, which is divided among the child's expected users.
//! Unlike the cost of a tree, this does not double at every level of sharing.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::ClassId;
use crate::graph::{ClassMap, Graph, Node};
use crate::lists::Lists;

/// Chooses a node for every feasible class of `components`. Each node comes after those of its children.
pub(super) fn choose(graph: &Graph, components: &Lists<ClassId>) -> Vec<Node> {
    let mut flow = Flow {
        graph,
        fan_out: estimate_fan_out(graph, components.items()),
        share: ClassMap::new(graph.class_count(), None),
        best: ClassMap::new(graph.class_count(), None),
        waiting: vec![0; graph.node_count()],
        queue: BinaryHeap::new(),
        chosen: Vec::with_capacity(components.items().len()),
    };
    for component in components.iter() {
        flow.settle_component(component);
    }
    flow.chosen
}

/// The number of users that each class would have if every class picked a node at random.
fn estimate_fan_out(graph: &Graph, classes: &[ClassId]) -> ClassMap<f64> {
    let mut fan_out = ClassMap::new(graph.class_count(), 0.0);
    for &class in classes {
        let chance = 1.0 / graph.nodes(class).len() as f64;
        for &child in graph.successors(class) {
            fan_out[child] += chance;
        }
    }
    fan_out
}

struct Flow<'a> {
    graph: &'a Graph,
    fan_out: ClassMap<f64>,
    /// What each user pays for a class, once its choice is settled.
    share: ClassMap<Option<f64>>,
    /// The node of least flow among those whose children are settled.
    best: ClassMap<Option<(f64, Node)>>,
    /// For each node, the number of unsettled children. It is 0 until the node's component is reached.
    waiting: Vec<u32>,
    /// Classes by least flow. Flows are not negative, so their bits sort as they do.
    queue: BinaryHeap<Reverse<(u64, ClassId)>>,
    chosen: Vec<Node>,
}

impl Flow<'_> {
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
                let owner = graph.class(user);
                match &mut self.waiting[user.index()] {
                    0 => {}
                    1 if self.share[owner].is_none() => {
                        if self.offer(owner, user) {
                            self.enqueue(owner);
                        }
                    }
                    waiting => *waiting -= 1,
                }
            }
        }
    }

    /// Makes `node` the best of `class` if its children are settled and its flow is the least so far.
    fn offer(&mut self, class: ClassId, node: Node) -> bool {
        let mut flow = self.graph.cost(node) as f64;
        let mut waiting = 0;
        for &child in self.graph.children(node) {
            flow += self.share[child].unwrap_or(0.0);
            waiting += u32::from(self.share[child].is_none());
        }
        self.waiting[node.index()] = waiting;
        let is_best = waiting == 0 && self.best[class].is_none_or(|(least, _)| flow < least);
        if is_best {
            self.best[class] = Some((flow, node));
        }
        is_best
    }

    fn enqueue(&mut self, class: ClassId) {
        if let Some((flow, _)) = self.best[class] {
            self.queue.push(Reverse((flow.to_bits(), class)));
        }
    }

    /// Fixes the choice of `class`, unless it has been fixed or there is none.
    fn settle(&mut self, class: ClassId) -> bool {
        let Some((flow, node)) = self.best[class].take() else { return false };
        self.share[class] = Some(flow / self.fan_out[class].max(1.0));
        self.chosen.push(node);
        true
    }
}

//! The output: a selection, or the reason that there is none.

use std::fmt;

use crate::{ClassId, Cost, NodeId, Problem};

/// One node for each class that the roots need, with no cycle among them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection {
    nodes: Vec<Option<NodeId>>,
    cost: Cost,
}

impl Selection {
    /// Takes the node, if any, of every class of `problem`.
    pub(crate) fn new(problem: &Problem, nodes: Vec<Option<NodeId>>) -> Self {
        let cost = nodes.iter().flatten().map(|&node| problem.cost(node)).fold(0, Cost::saturating_add);
        Self { nodes, cost }
    }

    /// Takes those of `nodes` that the roots need. They must be there.
    pub(crate) fn needed(problem: &Problem, nodes: &[Option<NodeId>]) -> Self {
        let (mut kept, mut pending) = (vec![None; nodes.len()], problem.roots().to_vec());
        while let Some(class) = pending.pop() {
            let node = nodes[class.index()].expect("a needed class has a node");
            if kept[class.index()].replace(node).is_none() {
                pending.extend(problem.children(node));
            }
        }
        Self::new(problem, kept)
    }

    /// The selected nodes, each after those of its children.
    pub fn bottom_up(&self, problem: &Problem) -> Vec<NodeId> {
        let (mut order, mut is_seen) = (Vec::new(), vec![false; self.nodes.len()]);
        let mut pending: Vec<(ClassId, bool)> = problem.roots().iter().rev().map(|&root| (root, false)).collect();
        while let Some((class, is_ready)) = pending.pop() {
            let Some(node) = self.node(class) else { continue };
            if is_ready {
                order.push(node);
            } else if !std::mem::replace(&mut is_seen[class.index()], true) {
                pending.push((class, true));
                pending.extend(problem.children(node).iter().rev().map(|&child| (child, false)));
            }
        }
        order
    }

    /// The node that computes `class`, or `None` if the roots do not need it.
    #[inline]
    pub fn node(&self, class: ClassId) -> Option<NodeId> {
        self.nodes.get(class.index()).copied().flatten()
    }

    /// The sum of the costs of the selected nodes, each counted once. It saturates at [`Cost::MAX`].
    pub fn cost(&self) -> Cost {
        self.cost
    }
}

/// A root cannot be computed: every choice leads to a cycle or to a class with no nodes.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("class {} is a root, but every choice for it leads to a cycle or to a class with no nodes", root.index())]
pub struct Infeasible {
    /// The first such root.
    pub root: ClassId,
    pub(crate) feasible: Vec<bool>,
}

impl Infeasible {
    /// Whether `class` could be computed, be it reachable from the roots or not.
    ///
    /// Every node of an infeasible class has an infeasible child. Following these from [`root`](Self::root) leads to
    /// the cause: a class with no nodes, or a cycle.
    pub fn is_feasible(&self, class: ClassId) -> bool {
        self.feasible.get(class.index()) == Some(&true)
    }
}

impl fmt::Debug for Infeasible {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Infeasible").field("root", &self.root).finish_non_exhaustive()
    }
}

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

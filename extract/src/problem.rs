//! The input: classes, nodes and roots.

use crate::lists::{Lists, narrow};

/// The price of a node, or the sum of several.
pub type Cost = u64;

/// A class of a [`Problem`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClassId(u32);

impl ClassId {
    /// The number of classes that were added before this one.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A node of a [`Problem`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(u32);

impl NodeId {
    /// The number of nodes that were added before this one.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An e-graph with a cost on each node, and the classes that are wanted from it.
#[derive(Clone, Debug, Default)]
pub struct Problem {
    class_count: usize,
    owners: Vec<ClassId>,
    costs: Vec<Cost>,
    children: Lists<ClassId>,
    roots: Vec<ClassId>,
    pairs: Vec<ClassId>,
}

impl Problem {
    /// A problem with no classes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a class with no nodes.
    #[inline]
    pub fn add_class(&mut self) -> ClassId {
        let class = ClassId(narrow(self.class_count));
        self.class_count += 1;
        class
    }

    /// Adds a way to compute `class`. Children may repeat, form cycles, and get their own nodes later or never.
    ///
    /// # Panics
    ///
    /// If this problem has no such class or child.
    #[inline]
    pub fn add_node(&mut self, class: ClassId, cost: Cost, children: &[ClassId]) -> NodeId {
        self.assert_known(class);
        children.iter().for_each(|&child| self.assert_known(child));
        let node = NodeId(narrow(self.node_count()));
        self.owners.push(class);
        self.costs.push(cost);
        self.children.push(children.iter().copied());
        node
    }

    /// Hints that `class` holds two values side by side, which other classes use one each. No cost changes: the
    /// heuristic only makes one more first choice, which leans toward such classes.
    pub fn mark_as_pair(&mut self, class: ClassId) {
        self.pairs.push(class);
    }

    pub(crate) fn pairs(&self) -> &[ClassId] {
        &self.pairs
    }

    /// Demands that `class` be computed.
    ///
    /// # Panics
    ///
    /// If this problem has no such class.
    pub fn add_root(&mut self, class: ClassId) {
        self.assert_known(class);
        self.roots.push(class);
    }

    /// The children of `node` as they were given, with order and repeats kept.
    #[inline]
    pub fn children(&self, node: NodeId) -> &[ClassId] {
        self.children.get(node.index())
    }

    /// The cost of `node` without its children.
    #[inline]
    pub fn cost(&self, node: NodeId) -> Cost {
        self.costs[node.index()]
    }

    /// The class that `node` computes.
    #[inline]
    pub fn class(&self, node: NodeId) -> ClassId {
        self.owners[node.index()]
    }

    /// The roots, as they were given.
    pub fn roots(&self) -> &[ClassId] {
        &self.roots
    }

    /// The number of classes.
    pub fn class_count(&self) -> usize {
        self.class_count
    }

    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        self.owners.len()
    }

    /// All classes, oldest first.
    pub fn classes(&self) -> impl Iterator<Item = ClassId> + Clone + use<> {
        (0..narrow(self.class_count)).map(ClassId)
    }

    /// All nodes, oldest first.
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> + Clone + use<> {
        (0..narrow(self.node_count())).map(NodeId)
    }

    /// The number of children of all nodes together.
    pub(crate) fn edge_count(&self) -> usize {
        self.children.items().len()
    }

    #[inline]
    fn assert_known(&self, class: ClassId) {
        assert!(class.index() < self.class_count, "{class:?} belongs to another problem");
    }
}

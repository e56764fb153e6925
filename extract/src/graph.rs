//! A problem, indexed for search.

use std::ops::{Index, IndexMut};

use crate::lists::{Lists, narrow};
use crate::{ClassId, Cost, NodeId, Problem};

/// A node of a [`Graph`]. Unlike [`NodeId`]s, those of one class are consecutive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Node(u32);

impl Node {
    /// Stands where there is no node.
    pub const NONE: Self = Self(u32::MAX);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The nodes of each class, their children without repeats, and the nodes that use each class.
pub(crate) struct Graph {
    class_count: usize,
    /// By class. An item's position is its [`Node`].
    ids: Lists<NodeId>,
    owners: Vec<ClassId>,
    costs: Vec<Cost>,
    children: Lists<ClassId>,
    users: Lists<Node>,
}

impl Graph {
    pub fn new(problem: &Problem) -> Self {
        let class_count = problem.class_count();
        let ids: Vec<NodeId> = problem.nodes().collect();
        let ids = Lists::grouped(class_count, ids.iter().map(|&id| problem.class(id).index()), &ids);
        let owners = ids.items().iter().map(|&id| problem.class(id)).collect();
        let costs = ids.items().iter().map(|&id| problem.cost(id)).collect();

        let mut children = Lists::with_capacity(problem.node_count(), problem.edge_count());
        let mut parents = Vec::with_capacity(problem.edge_count());
        let mut last_user = ClassMap::new(class_count, Node::NONE);
        for (node, &id) in (0..narrow(problem.node_count())).map(Node).zip(ids.items()) {
            let distinct = problem.children(id).iter().filter(|&&c| std::mem::replace(&mut last_user[c], node) != node);
            children.push(distinct.copied().inspect(|_| parents.push(node)));
        }
        let users = Lists::grouped(class_count, children.items().iter().map(|child| child.index()), &parents);
        Self { class_count, ids, owners, costs, children, users }
    }

    pub fn class_count(&self) -> usize {
        self.class_count
    }

    pub fn node_count(&self) -> usize {
        self.owners.len()
    }

    pub fn edge_count(&self) -> usize {
        self.children.items().len()
    }

    pub fn nodes(&self, class: ClassId) -> impl ExactSizeIterator<Item = Node> + use<> {
        self.ids.span(class.index()).map(Node)
    }

    pub fn id(&self, node: Node) -> NodeId {
        self.ids.items()[node.index()]
    }

    pub fn class(&self, node: Node) -> ClassId {
        self.owners[node.index()]
    }

    pub fn cost(&self, node: Node) -> Cost {
        self.costs[node.index()]
    }

    pub fn children(&self, node: Node) -> &[ClassId] {
        self.children.get(node.index())
    }

    /// The children of all nodes of `class`.
    pub fn successors(&self, class: ClassId) -> &[ClassId] {
        let nodes = self.ids.span(class.index());
        self.children.joined(nodes.start as usize..nodes.end as usize)
    }

    /// The nodes that have `class` as a child, grouped by their own classes.
    pub fn users(&self, class: ClassId) -> &[Node] {
        self.users.get(class.index())
    }

    /// The children that every node of `class` has.
    pub fn common_children(&self, class: ClassId) -> Vec<ClassId> {
        let mut all = self.successors(class).to_vec();
        all.sort_unstable();
        all.chunk_by(|a, b| a == b).filter(|run| run.len() == self.nodes(class).len()).map(|run| run[0]).collect()
    }

    /// For each class that the allowed nodes can compute, one of them, such that these form no cycle.
    pub fn ground(&self, is_allowed: impl Fn(Node) -> bool) -> ClassMap<Option<Node>> {
        let nodes = || (0..narrow(self.node_count())).map(Node);
        let mut waiting: Vec<usize> = nodes().map(|node| self.children(node).len()).collect();
        let mut ready: Vec<Node> = nodes().filter(|node| waiting[node.index()] == 0).collect();
        let mut grounded = ClassMap::new(self.class_count, None);
        while let Some(node) = ready.pop() {
            let class = self.class(node);
            if grounded[class].is_none() && is_allowed(node) {
                grounded[class] = Some(node);
                for &user in self.users(class) {
                    waiting[user.index()] -= 1;
                    ready.extend((waiting[user.index()] == 0).then_some(user));
                }
            }
        }
        grounded
    }
}

/// A value for every class.
#[derive(Clone)]
pub(crate) struct ClassMap<T>(Vec<T>);

impl<T: Clone> ClassMap<T> {
    pub fn new(class_count: usize, value: T) -> Self {
        Self(vec![value; class_count])
    }
}

impl<T> Index<ClassId> for ClassMap<T> {
    type Output = T;

    fn index(&self, class: ClassId) -> &T {
        &self.0[class.index()]
    }
}

impl<T> IndexMut<ClassId> for ClassMap<T> {
    fn index_mut(&mut self, class: ClassId) -> &mut T {
        &mut self.0[class.index()]
    }
}

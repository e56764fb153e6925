//! A selection that can be changed, priced exactly, and changed back.
//!
//! Every feasible class has a node at all times. A class is *live* if the roots need it, which reference counts tell.
//! The node of a *dead* class says how it would be computed if it gained a user.
//!
//! Invariant: each class ranks above the children of its node, so these nodes form no cycle.

use crate::ClassId;
use crate::graph::{ClassMap, Graph, Node};

/// First ranks are this far apart, so that a class can usually move between two others without disturbing them.
const RANK_GAP: i64 = 1 << 16;
/// The steps that each change is granted. What it leaves is saved for the few that change a large cone.
const STEPS_PER_CHANGE: usize = 32;
/// The most steps that can be saved.
const MAX_STEPS: usize = 4096;
/// All changes together may do this much work for each node and edge, which keeps the time linear on any input.
const WORK_PER_ITEM: usize = 64;
/// The work that even the smallest problem is granted.
const MIN_WORK: usize = 1 << 14;

#[derive(Clone, Copy)]
struct State {
    node: Node,
    /// The number of live classes whose node has this child, plus one if it is a root and one for each hold.
    uses: u32,
    rank: i64,
}

/// A moment to which a [`Cover`] can return.
#[derive(Clone, Copy)]
pub(super) struct Checkpoint {
    trail_len: usize,
    cost: i128,
}

/// Why a change was not made.
#[derive(Clone, Copy)]
pub(super) enum Refusal {
    /// The new node depends on its own class, through the node of `reader`.
    Cycle { reader: ClassId },
    /// The new node has an infeasible child.
    Infeasible,
    /// The change takes more steps than are left.
    TooLong,
}

pub(super) struct Cover<'a> {
    graph: &'a Graph,
    states: ClassMap<State>,
    /// The cost of the live classes, in a type that no sum or difference of costs overflows.
    cost: i128,
    /// The state of the class before each edit since the last commit.
    trail: Vec<(ClassId, State)>,
    /// What the current change may still take. A step visits one node or one edge.
    steps_left: usize,
    saved_steps: usize,
    work_left: usize,
    /// Classes whose nodes' children are yet to be updated.
    pending: Vec<ClassId>,
}

impl<'a> Cover<'a> {
    /// Starts from `nodes`, each of which must come after those of its children. Fails with the first root that has no
    /// node.
    pub fn new(graph: &'a Graph, nodes: &[Node], roots: &[ClassId]) -> Result<Self, ClassId> {
        // Infeasible classes rank highest, so the check for cycles finds them too.
        let mut states = ClassMap::new(graph.class_count(), State { node: Node::NONE, uses: 0, rank: i64::MAX });
        for &root in roots {
            states[root].uses = 1;
        }
        let mut cost = 0;
        for (depth, &node) in (0..).zip(nodes.iter().rev()) {
            let state = &mut states[graph.class(node)];
            (state.node, state.rank) = (node, -depth * RANK_GAP);
            if state.uses > 0 {
                cost += i128::from(graph.cost(node));
                graph.children(node).iter().for_each(|&child| states[child].uses += 1);
            }
        }
        if let Some(&root) = roots.iter().find(|&&root| states[root].node == Node::NONE) {
            return Err(root);
        }
        let work_left = MIN_WORK + WORK_PER_ITEM * (graph.node_count() + graph.edge_count());
        Ok(Self {
            graph,
            states,
            cost,
            trail: Vec::new(),
            steps_left: 0,
            saved_steps: MAX_STEPS,
            work_left,
            pending: Vec::new(),
        })
    }

    pub fn cost(&self) -> i128 {
        self.cost
    }

    fn is_feasible(&self, class: ClassId) -> bool {
        self.node(class) != Node::NONE
    }

    pub fn is_live(&self, class: ClassId) -> bool {
        self.uses(class) > 0
    }

    pub fn uses(&self, class: ClassId) -> u32 {
        self.states[class].uses
    }

    pub fn node(&self, class: ClassId) -> Node {
        self.states[class].node
    }

    /// Whether the node of `class` has `child`. The search for it counts as work.
    pub fn reads(&mut self, class: ClassId, child: ClassId) -> bool {
        let children = if self.is_feasible(class) { self.graph.children(self.node(class)) } else { &[] };
        self.spend(children.len()) && children.contains(&child)
    }

    /// Counts `work` against the limit. Once that is reached, this returns false and every change fails.
    pub fn spend(&mut self, work: usize) -> bool {
        self.work_left = self.work_left.saturating_sub(work);
        self.work_left > 0
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { trail_len: self.trail.len(), cost: self.cost }
    }

    /// How much cheaper the cover has become.
    pub fn gain_since(&self, checkpoint: Checkpoint) -> i128 {
        checkpoint.cost - self.cost
    }

    /// The classes that were changed in any way, with repeats.
    pub fn touched_since(&self, checkpoint: Checkpoint) -> impl Iterator<Item = ClassId> {
        self.trail[checkpoint.trail_len..].iter().map(|&(class, _)| class)
    }

    /// The classes that were dead and are live, perhaps with repeats.
    pub fn revived_since(&self, checkpoint: Checkpoint) -> impl Iterator<Item = ClassId> {
        let edits = self.trail[checkpoint.trail_len..].iter();
        edits.filter(|&&(class, before)| before.uses == 0 && self.is_live(class)).map(|&(class, _)| class)
    }

    pub fn roll_back(&mut self, checkpoint: Checkpoint) {
        for (class, before) in self.trail.drain(checkpoint.trail_len..).rev() {
            self.states[class] = before;
        }
        self.cost = checkpoint.cost;
    }

    /// Keeps all changes, which ends all checkpoints.
    pub fn commit(&mut self) {
        self.trail.clear();
    }

    /// Gives `node` to its class, or changes nothing.
    pub fn switch(&mut self, node: Node) -> Result<(), Refusal> {
        let graph = self.graph;
        let class = graph.class(node);
        self.attempt(|cover| {
            let old = std::mem::replace(&mut cover.edit(class).node, node);
            cover.rank_children_below(class)?;
            if cover.is_live(class) {
                cover.cost += i128::from(graph.cost(node)) - i128::from(graph.cost(old));
                // In this order, what both nodes need stays live and is never walked.
                cover.count_uses::<1>(graph.children(node))?;
                cover.count_uses::<-1>(graph.children(old))?;
            }
            Ok(())
        })
    }

    /// Adds a use of a feasible class, or changes nothing.
    pub fn hold(&mut self, class: ClassId) -> Result<(), Refusal> {
        self.attempt(|cover| cover.count_uses::<1>(&[class]))
    }

    /// Takes back a [`hold`](Self::hold), or changes nothing.
    pub fn let_go(&mut self, class: ClassId) -> Result<(), Refusal> {
        self.attempt(|cover| cover.count_uses::<-1>(&[class]))
    }

    /// Runs `change` under the step limit, and undoes it if it fails.
    fn attempt(&mut self, change: impl FnOnce(&mut Self) -> Result<(), Refusal>) -> Result<(), Refusal> {
        let start = self.checkpoint();
        let allowed = (self.saved_steps + STEPS_PER_CHANGE).min(MAX_STEPS).min(self.work_left);
        self.steps_left = allowed;
        let outcome = change(self);
        self.saved_steps = self.steps_left;
        self.work_left -= allowed - self.steps_left;
        if outcome.is_err() {
            self.pending.clear();
            self.roll_back(start);
        }
        outcome
    }

    fn take_steps(&mut self, steps: usize) -> Result<(), Refusal> {
        self.steps_left = self.steps_left.checked_sub(steps).ok_or(Refusal::TooLong)?;
        Ok(())
    }

    fn edit(&mut self, class: ClassId) -> &mut State {
        let state = &mut self.states[class];
        self.trail.push((class, *state));
        state
    }

    /// Restores the invariant after `top` got a new node, by lowering the ranks of what it now depends on. A cycle
    /// shows as a need to lower `top` itself.
    fn rank_children_below(&mut self, top: ClassId) -> Result<(), Refusal> {
        let mut parent = top;
        loop {
            let State { node, rank, .. } = self.states[parent];
            let children = self.graph.children(node);
            self.take_steps(1 + children.len())?;
            for &child in children {
                if self.states[child].rank < rank {
                    continue;
                }
                if child == top {
                    return Err(Refusal::Cycle { reader: parent });
                }
                if !self.is_feasible(child) {
                    return Err(Refusal::Infeasible);
                }
                self.edit(child).rank = rank - 1;
                self.pending.push(child);
            }
            let Some(next) = self.pending.pop() else { return Ok(()) };
            parent = next;
        }
    }

    /// Adds `CHANGE` to the uses of `classes`, and in turn to the children of each class that this revives or kills.
    fn count_uses<const CHANGE: i32>(&mut self, classes: &[ClassId]) -> Result<(), Refusal> {
        let graph = self.graph;
        let mut classes = classes;
        loop {
            self.take_steps(classes.len())?;
            for &class in classes {
                let state = self.edit(class);
                let before = state.uses;
                state.uses = before.wrapping_add_signed(CHANGE);
                if before == 0 || state.uses == 0 {
                    self.pending.push(class);
                }
            }
            let Some(class) = self.pending.pop() else { return Ok(()) };
            let node = self.node(class);
            self.cost += i128::from(CHANGE) * i128::from(graph.cost(node));
            classes = graph.children(node);
        }
    }
}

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
/// The steps that each switch is granted. What it leaves is saved for the few that change a large cone.
const STEPS_PER_SWITCH: usize = 24;
/// The most steps that can be saved.
const MAX_STEPS: usize = 2048;

#[derive(Clone, Copy)]
struct State {
    node: Node,
    /// The number of live classes whose node has this child, plus the times that it is a root or held.
    uses: u32,
    rank: i64,
}

/// A moment to which a [`Cover`] can return.
#[derive(Clone, Copy)]
pub(super) struct Checkpoint {
    trail_len: usize,
    cost: i128,
}

pub(super) struct Cover<'a> {
    graph: &'a Graph,
    states: ClassMap<State>,
    /// The cost of the live classes, in a type that no sum or difference of costs overflows.
    cost: i128,
    /// The earlier state of the class at each step since the last commit.
    trail: Vec<(ClassId, State)>,
    /// The length that the trail may reach in the current change.
    trail_limit: usize,
    saved_steps: usize,
    /// Classes whose nodes' children are yet to be updated.
    pending: Vec<ClassId>,
}

impl<'a> Cover<'a> {
    /// Starts with no live class. Each of `nodes` must come after those of its children.
    pub fn new(graph: &'a Graph, nodes: &[Node]) -> Self {
        let mut states = ClassMap::new(graph.class_count(), State { node: Node::NONE, uses: 0, rank: i64::MAX });
        for (position, &node) in (0..).zip(nodes) {
            states[graph.class(node)] = State { node, uses: 0, rank: position * RANK_GAP };
        }
        Self { graph, states, cost: 0, trail: Vec::new(), trail_limit: 0, saved_steps: MAX_STEPS, pending: Vec::new() }
    }

    /// Makes `roots`, which must be feasible, live for good.
    pub fn require(&mut self, roots: &[ClassId]) {
        self.trail_limit = usize::MAX;
        self.acquire(roots);
        self.commit();
    }

    pub fn is_feasible(&self, class: ClassId) -> bool {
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

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { trail_len: self.trail.len(), cost: self.cost }
    }

    /// How much cheaper the cover has become.
    pub fn gain_since(&self, checkpoint: Checkpoint) -> i128 {
        checkpoint.cost - self.cost
    }

    pub fn steps_since(&self, checkpoint: Checkpoint) -> usize {
        self.trail.len() - checkpoint.trail_len
    }

    /// The classes that were changed in any way, with repeats.
    pub fn touched_since(&self, checkpoint: Checkpoint) -> impl Iterator<Item = ClassId> {
        self.trail[checkpoint.trail_len..].iter().map(|&(class, _)| class)
    }

    /// The classes that were dead and are live.
    pub fn revived_since(&self, checkpoint: Checkpoint) -> impl Iterator<Item = ClassId> {
        let steps = self.trail[checkpoint.trail_len..].iter();
        steps.filter(|&&(class, before)| before.uses == 0 && self.is_live(class)).map(|&(class, _)| class)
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

    /// Gives `node` to its class. Does nothing and returns false if that needs an infeasible class, closes a cycle or
    /// takes too many steps.
    pub fn switch(&mut self, node: Node) -> bool {
        let graph = self.graph;
        let class = graph.class(node);
        self.attempt(|cover| {
            let old = std::mem::replace(&mut cover.edit(class).node, node);
            if !cover.rank_children_below(class) {
                return false;
            }
            if !cover.is_live(class) {
                return true;
            }
            cover.cost += i128::from(graph.cost(node)) - i128::from(graph.cost(old));
            // In this order, what both nodes need stays live and is never walked.
            cover.acquire(graph.children(node)) && cover.release(graph.children(old))
        })
    }

    /// Adds a use of a feasible class. Does nothing and returns false if that takes too many steps.
    pub fn hold(&mut self, class: ClassId) -> bool {
        self.attempt(|cover| cover.acquire(&[class]))
    }

    /// Takes back a [`hold`](Self::hold). Does nothing and returns false if that takes too many steps.
    pub fn let_go(&mut self, class: ClassId) -> bool {
        self.attempt(|cover| cover.release(&[class]))
    }

    /// Runs `change` under the step limit, and undoes it if it fails.
    fn attempt(&mut self, change: impl FnOnce(&mut Self) -> bool) -> bool {
        let start = self.checkpoint();
        let allowed = (self.saved_steps + STEPS_PER_SWITCH).min(MAX_STEPS);
        self.trail_limit = self.trail.len() + allowed;
        let done = change(self);
        self.saved_steps = allowed.saturating_sub(self.steps_since(start));
        if !done {
            self.pending.clear();
            self.roll_back(start);
        }
        done
    }

    fn edit(&mut self, class: ClassId) -> &mut State {
        let state = &mut self.states[class];
        self.trail.push((class, *state));
        state
    }

    fn can_afford(&self, steps: usize) -> bool {
        self.trail.len() + steps <= self.trail_limit
    }

    /// Restores the invariant after `top` got a new node, by lowering the ranks of what it now depends on. A cycle
    /// shows as a need to lower `top` itself.
    fn rank_children_below(&mut self, top: ClassId) -> bool {
        let mut parent = top;
        loop {
            let State { node, rank, .. } = self.states[parent];
            let children = self.graph.children(node);
            if !self.can_afford(children.len()) {
                return false;
            }
            for &child in children {
                if self.states[child].rank >= rank {
                    if child == top || !self.is_feasible(child) {
                        return false;
                    }
                    self.edit(child).rank = rank - 1;
                    self.pending.push(child);
                }
            }
            let Some(next) = self.pending.pop() else { return true };
            parent = next;
        }
    }

    fn acquire(&mut self, classes: &[ClassId]) -> bool {
        self.count_uses::<1>(classes)
    }

    fn release(&mut self, classes: &[ClassId]) -> bool {
        self.count_uses::<-1>(classes)
    }

    /// Adds `CHANGE` to the uses of `classes`, and in turn to the children of each class that this revives or kills.
    fn count_uses<const CHANGE: i32>(&mut self, classes: &[ClassId]) -> bool {
        let graph = self.graph;
        let mut classes = classes;
        while self.can_afford(classes.len()) {
            for &class in classes {
                let state = self.edit(class);
                let before = state.uses;
                state.uses = before.wrapping_add_signed(CHANGE);
                if before == 0 || state.uses == 0 {
                    self.pending.push(class);
                }
            }
            let Some(class) = self.pending.pop() else { return true };
            let node = self.node(class);
            self.cost += i128::from(CHANGE) * i128::from(graph.cost(node));
            classes = graph.children(node);
        }
        false
    }
}

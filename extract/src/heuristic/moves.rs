//! Changes of several classes at once, for where each single switch would lose.
//!
//! A move leaves the cover valid, but perhaps dearer, and returns false if it gave up halfway. The caller keeps it or
//! rolls it back.

use super::cover::{Cover, Refusal};
use crate::graph::{ClassMap, Graph, Node};
use crate::{ClassId, Cost};

/// The most cycles that one reversal breaks: enough for the parts of a wide register.
const MAX_CYCLES: usize = 16;

/// A cover, with the estimates that guide changes to it.
pub(super) struct Mover<'a> {
    graph: &'a Graph,
    pub cover: Cover<'a>,
    /// Roughly what a dead class would cost to revive, or what the death of a live one would save.
    prices: ClassMap<Cost>,
    revived: Vec<ClassId>,
}

impl<'a> Mover<'a> {
    /// Starts with every class unaffordable, until it is [repriced](Self::reprice).
    pub fn new(graph: &'a Graph, cover: Cover<'a>) -> Self {
        Self { graph, cover, prices: ClassMap::new(graph.class_count(), Cost::MAX), revived: Vec::new() }
    }

    pub fn price(&self, class: ClassId) -> i128 {
        self.prices[class].into()
    }

    /// Updates the price of `class` from those of its children, and tells whether it changed.
    pub fn reprice(&mut self, class: ClassId) -> bool {
        let price = self.price_with(self.cover.node(class), self.cover.is_live(class).into());
        std::mem::replace(&mut self.prices[class], price) != price
    }

    /// The cost of `node`, plus the prices of its children that have exactly `uses` uses.
    fn price_with(&self, node: Node, uses: u32) -> Cost {
        let private = self.graph.children(node).iter().filter(|&&child| self.cover.uses(child) == uses);
        private.fold(self.graph.cost(node), |sum, &child| sum.saturating_add(self.prices[child]))
    }

    /// Gives a dead class the allowed node that seems cheapest to revive, and tells whether it has an allowed node.
    pub fn prepare(&mut self, class: ClassId, is_allowed: impl Fn(Node) -> bool) -> bool {
        let current = self.cover.node(class);
        let mut least = is_allowed(current).then(|| self.price_with(current, 0));
        for node in self.graph.nodes(class).filter(|&node| node != current && is_allowed(node)) {
            let price = self.price_with(node, 0);
            if least.is_none_or(|least| price < least) && self.cover.switch(node).is_ok() {
                least = Some(price);
            }
        }
        least.is_some()
    }

    /// Revives a class, computed by `node`, for all who gain by it, when none of them would pay for it alone.
    pub fn adopt(&mut self, node: Node) -> bool {
        let class = self.graph.class(node);
        if self.cover.is_live(class) || self.cover.switch(node).is_err() || self.cover.hold(class).is_err() {
            return false;
        }
        self.advertise(class);
        self.cover.let_go(class).is_ok()
    }

    /// Moves all users off `class`, since nothing is saved until the last one has left.
    pub fn evict(&mut self, class: ClassId) -> bool {
        let graph = self.graph;
        let start = self.cover.checkpoint();
        // The ceiling is above the price because later users can win back some of a loss.
        let ceiling = self.cover.cost() + 2 * self.price(class);
        for &user in graph.users(class) {
            let owner = graph.class(user);
            let is_in_use = self.cover.node(owner) == user && self.cover.is_live(owner);
            if is_in_use && (!self.leave(owner, class) || self.cover.cost() > ceiling) {
                return false;
            }
        }
        // Users that left early may prefer what later ones revived.
        self.revived.extend(self.cover.revived_since(start));
        while let Some(revived) = self.revived.pop() {
            self.advertise(revived);
        }
        true
    }

    /// Switches to `node` although it depends on its own class, by first moving the readers of that class off it. This
    /// turns a copy around, or builds a whole from the parts that were cut from it.
    pub fn reverse(&mut self, node: Node) -> bool {
        let graph = self.graph;
        for _ in 0..=MAX_CYCLES {
            match self.cover.switch(node) {
                Ok(()) => {
                    graph.children(node).iter().for_each(|&child| self.advertise(child));
                    return true;
                }
                Err(Refusal::Cycle { reader }) if self.leave(reader, graph.class(node)) => {}
                Err(_) => break,
            }
        }
        false
    }

    /// Gives `user` its best node that does without `class`.
    fn leave(&mut self, user: ClassId, class: ClassId) -> bool {
        let graph = self.graph;
        let avoids_class = |node| !graph.children(node).contains(&class);
        if !self.cover.spend(graph.nodes(user).len() + graph.successors(user).len()) {
            return false;
        }
        if !self.cover.is_live(user) {
            return self.prepare(user, avoids_class);
        }
        let (start, uses) = (self.cover.checkpoint(), self.cover.uses(class));
        let mut best = None;
        for node in graph.nodes(user).filter(|&node| avoids_class(node)) {
            if self.switch_avoiding(node, class) {
                let gain = self.cover.gain_since(start);
                // A revived descendant may have brought the use back.
                if self.cover.uses(class) < uses && best.is_none_or(|(most, _)| gain > most) {
                    best = Some((gain, node));
                }
            }
            self.cover.roll_back(start);
        }
        best.is_some_and(|(_, node)| self.switch_avoiding(node, class))
    }

    /// Switches to `node`, after steering its dead children away from `class`. They favour it because it is live.
    fn switch_avoiding(&mut self, node: Node, class: ClassId) -> bool {
        let children = self.graph.children(node);
        children
            .iter()
            .all(|&child| self.cover.is_live(child) || !self.cover.reads(child, class) || self.leave(child, class))
            && self.cover.switch(node).is_ok()
    }

    /// Offers the live `class` to its users, and to those that reach it through one dead class, such as a copy.
    fn advertise(&mut self, class: ClassId) {
        let graph = self.graph;
        if !self.cover.spend(graph.users(class).len()) {
            return;
        }
        for &user in graph.users(class) {
            let owner = graph.class(user);
            if self.cover.is_live(owner) {
                self.switch_unless_dearer(user);
            } else if self.prefer(user) && self.cover.spend(graph.users(owner).len()) {
                graph.users(owner).iter().for_each(|&user| self.switch_unless_dearer(user));
            }
        }
    }

    /// Gives `node` to its dead class unless that seems dearer, and tells whether the class now has it.
    fn prefer(&mut self, node: Node) -> bool {
        let current = self.cover.node(self.graph.class(node));
        if current == node || current == Node::NONE {
            return current == node;
        }
        self.cover.spend(self.graph.children(node).len() + self.graph.children(current).len())
            && self.price_with(node, 0) <= self.price_with(current, 0)
            && self.cover.switch(node).is_ok()
    }

    /// Ties are taken, since they may free a class once its other users have moved too.
    fn switch_unless_dearer(&mut self, node: Node) {
        let (class, start) = (self.graph.class(node), self.cover.checkpoint());
        let is_change = self.cover.is_live(class) && self.cover.node(class) != node;
        if is_change && self.cover.switch(node).is_ok() && self.cover.gain_since(start) < 0 {
            self.cover.roll_back(start);
        }
    }
}

//! Local search: which moves to try, and when to stop.
//!
//! A round visits the classes bottom-up and tries each alternative node, then tries the compound moves. Only a strict
//! gain is kept. Later rounds look only at the surroundings of what changed.

use super::cover::{Checkpoint, Cover, Refusal};
use super::moves::Mover;
use crate::ClassId;
use crate::graph::{ClassMap, Graph, Node};

const MAX_ROUNDS: u8 = 8;
/// Comparing lists of children takes quadratic time, so longer ones are not compared.
const MAX_COMPARED_CHILDREN: usize = 8;

/// Lowers the cost of `cover`. `bottom_up` lists its feasible classes, children first.
pub(super) fn improve<'a>(graph: &'a Graph, cover: Cover<'a>, bottom_up: &[ClassId]) -> Cover<'a> {
    let mut search = Search {
        graph,
        mover: Mover::new(graph, cover),
        round: 0,
        changed_in: ClassMap::new(graph.class_count(), 0),
        support: ClassMap::new(graph.class_count(), Some(0)),
        adoptions: Vec::new(),
        reversals: Vec::new(),
    };
    for round in 1..=MAX_ROUNDS {
        let before = search.mover.cover.cost();
        search.round = round;
        search.run_round(bottom_up);
        if search.mover.cover.cost() == before {
            break;
        }
    }
    search.mover.cover
}

struct Search<'a> {
    graph: &'a Graph,
    mover: Mover<'a>,
    round: u8,
    /// The last round in which the node, uses or price of each class changed.
    changed_in: ClassMap<u8>,
    /// For a dead class, what rejected switches would have gained together if it had been free. `None` while it
    /// awaits adoption.
    support: ClassMap<Option<i128>>,
    /// The nodes of dead classes whose support exceeds their price.
    adoptions: Vec<Node>,
    /// Nodes that were refused because they depend on their own class.
    reversals: Vec<Node>,
}

impl<'a> Search<'a> {
    fn run_round(&mut self, bottom_up: &[ClassId]) {
        for &class in bottom_up {
            if self.is_fresh(class) || self.graph.successors(class).iter().any(|&child| self.is_fresh(child)) {
                self.visit(class);
            }
        }
        while let Some(node) = self.adoptions.pop() {
            self.support[self.graph.class(node)] = Some(0);
            self.try_move(|mover| mover.adopt(node));
        }
        while let Some(node) = self.reversals.pop() {
            self.try_move(|mover| mover.reverse(node));
        }
        for &class in bottom_up {
            if self.mover.cover.uses(class) > 1 && self.is_fresh(class) {
                self.try_move(|mover| mover.evict(class));
            }
        }
    }

    /// Whether `class` changed in this round or the last.
    fn is_fresh(&self, class: ClassId) -> bool {
        self.changed_in[class] + 1 >= self.round
    }

    fn visit(&mut self, class: ClassId) {
        if self.mover.cover.is_live(class) {
            self.graph.nodes(class).for_each(|node| self.try_switch(class, node));
        } else {
            self.mover.prepare(class, |_| true);
            self.mover.cover.commit();
        }
        // The first round gives every class its first price, which is no news.
        if self.mover.reprice(class) && self.round > 1 {
            self.changed_in[class] = self.round;
        }
    }

    fn try_switch(&mut self, class: ClassId, node: Node) {
        if !self.may_gain(self.mover.cover.node(class), node) {
            return;
        }
        let start = self.mover.cover.checkpoint();
        match self.mover.cover.switch(node) {
            Ok(()) => {
                self.gather_support(start);
                self.keep_if_cheaper(start);
            }
            Err(Refusal::Cycle { reader }) if reader != class => self.reversals.push(node),
            Err(_) => {}
        }
    }

    /// A switch can gain only by a cheaper node or by dropping the last use of a child.
    fn may_gain(&self, old: Node, new: Node) -> bool {
        let graph = self.graph;
        let is_dropped = |child: &ClassId| self.mover.cover.uses(*child) == 1 && !graph.children(new).contains(child);
        old != new
            && (graph.cost(new) < graph.cost(old)
                || graph.children(old).len() > MAX_COMPARED_CHILDREN
                || graph.children(old).iter().any(is_dropped))
    }

    /// If the switch since `start` does not pay, credits the classes that it revived.
    fn gather_support(&mut self, start: Checkpoint) {
        let gain = self.mover.cover.gain_since(start);
        if gain > 0 {
            return;
        }
        for class in self.mover.cover.revived_since(start) {
            let Some(support) = &mut self.support[class] else { continue };
            let price = self.mover.price(class);
            *support += (price + gain).max(0);
            if *support > price {
                self.support[class] = None;
                self.adoptions.push(self.mover.cover.node(class));
            }
        }
    }

    fn try_move(&mut self, change: impl FnOnce(&mut Mover<'a>) -> bool) {
        let start = self.mover.cover.checkpoint();
        if change(&mut self.mover) {
            self.keep_if_cheaper(start);
        } else {
            self.mover.cover.roll_back(start);
        }
    }

    fn keep_if_cheaper(&mut self, start: Checkpoint) {
        let cover = &mut self.mover.cover;
        if cover.gain_since(start) > 0 {
            cover.touched_since(start).for_each(|class| self.changed_in[class] = self.round);
            cover.commit();
        } else {
            cover.roll_back(start);
        }
    }
}

//! Local search.

use super::cover::{Checkpoint, Cover};
use crate::graph::{ClassMap, Graph, Node};
use crate::{ClassId, Cost};

const MAX_ROUNDS: u32 = 8;
const WORK_PER_ITEM: usize = 64;
const MIN_WORK: usize = 1 << 14;

pub(super) fn improve<'a>(graph: &'a Graph, cover: &mut Cover<'a>, order: &[ClassId]) {
    let mut search = Search {
        graph,
        cover,
        price: ClassMap::new(graph.class_count(), Cost::MAX),
        support: ClassMap::new(graph.class_count(), 0),
        changed_in: ClassMap::new(graph.class_count(), 0),
        round: 0,
        improved: true,
        work_left: MIN_WORK + WORK_PER_ITEM * (graph.node_count() + graph.edge_count()),
        wanted: Vec::new(),
        offered: Vec::new(),
    };
    while search.round < MAX_ROUNDS && std::mem::take(&mut search.improved) {
        search.round += 1;
        search.sweep(order);
    }
}

struct Search<'s, 'a> {
    graph: &'a Graph,
    cover: &'s mut Cover<'a>,
    price: ClassMap<Cost>,
    support: ClassMap<i128>,
    changed_in: ClassMap<u32>,
    round: u32,
    improved: bool,
    work_left: usize,
    wanted: Vec<ClassId>,
    offered: Vec<ClassId>,
}

impl Search<'_, '_> {
    fn sweep(&mut self, order: &[ClassId]) {
        for &class in order {
            if !self.is_stale(class) {
                continue;
            }
            if self.cover.is_live(class) {
                self.reselect(class);
            } else {
                self.prepare(class);
                self.cover.commit();
            }
            let price = self.price_of(self.cover.node(class), self.cover.is_live(class));
            if std::mem::replace(&mut self.price[class], price) != price && self.round > 1 {
                self.changed_in[class] = self.round;
            }
        }
        while let Some(class) = self.wanted.pop() {
            self.support[class] = 0;
            if !self.cover.is_live(class) {
                self.transact(|search| search.adopt(class));
            }
        }
        for &class in order {
            if self.cover.uses(class) > 1 && self.changed_in[class] + 1 >= self.round {
                self.transact(|search| search.evict(class));
            }
        }
    }

    fn is_stale(&self, class: ClassId) -> bool {
        let changed = |&class: &ClassId| self.changed_in[class] + 1 >= self.round;
        changed(&class) || self.graph.successors(class).iter().any(changed)
    }

    fn price_of(&self, node: Node, live: bool) -> Cost {
        let own = self.graph.children(node).iter().filter(|&&child| self.cover.uses(child) == u32::from(live));
        own.fold(self.graph.cost(node), |sum, &child| sum.saturating_add(self.price[child]))
    }

    fn spend(&mut self, work: usize) -> bool {
        self.work_left = self.work_left.saturating_sub(work);
        self.work_left > 0
    }

    fn switch(&mut self, node: Node) -> bool {
        let start = self.cover.checkpoint();
        let done = self.spend(1) && self.cover.switch(node);
        self.spend(self.cover.steps_since(start));
        done
    }

    fn transact(&mut self, change: impl FnOnce(&mut Self) -> bool) {
        let start = self.cover.checkpoint();
        if change(self) && self.cover.gain_since(start) > 0 {
            for class in self.cover.touched_since(start) {
                self.changed_in[class] = self.round;
            }
            self.improved = true;
            self.cover.commit();
        } else {
            self.cover.roll_back(start);
        }
    }

    fn prepare(&mut self, class: ClassId) {
        let current = self.cover.node(class);
        let mut least = self.price_of(current, false);
        for node in self.graph.nodes(class) {
            if node != current && self.graph.cost(node) < least {
                let price = self.price_of(node, false);
                if price < least && self.switch(node) {
                    least = price;
                }
            }
        }
    }

    fn reselect(&mut self, class: ClassId) {
        let graph = self.graph;
        for node in graph.nodes(class) {
            if self.may_gain(node) {
                self.transact(|search| {
                    let start = search.cover.checkpoint();
                    if !search.switch(node) {
                        return false;
                    }
                    search.note_support(start);
                    true
                });
            }
        }
    }

    fn may_gain(&mut self, node: Node) -> bool {
        let graph = self.graph;
        let current = self.cover.node(graph.class(node));
        let (old, new) = (graph.children(current), graph.children(node));
        node != current
            && self.spend(old.len() * new.len())
            && (graph.cost(node) < graph.cost(current)
                || old.iter().any(|&child| self.cover.uses(child) == 1 && !new.contains(&child)))
    }

    fn note_support(&mut self, start: Checkpoint) {
        let gain = self.cover.gain_since(start);
        if gain > 0 {
            return;
        }
        for class in self.cover.revived_since(start) {
            let price = i128::from(self.price[class]);
            let before = self.support[class];
            self.support[class] += (price + gain).max(0);
            if before <= price && self.support[class] > price {
                self.wanted.push(class);
            }
        }
    }

    fn adopt(&mut self, class: ClassId) -> bool {
        if !self.cover.hold(class) {
            return false;
        }
        self.advertise(class);
        self.cover.let_go(class)
    }

    fn advertise(&mut self, class: ClassId) {
        let graph = self.graph;
        for &user in graph.users(class) {
            let owner = graph.class(user);
            if !self.spend(1) {
                return;
            }
            if self.cover.is_live(owner) {
                self.switch_if_no_dearer(user);
            } else if self.cover.node(owner) == user {
                for &user in graph.users(owner) {
                    if self.spend(1) && self.cover.is_live(graph.class(user)) {
                        self.switch_if_no_dearer(user);
                    }
                }
            }
        }
    }

    fn switch_if_no_dearer(&mut self, node: Node) {
        let start = self.cover.checkpoint();
        if self.cover.node(self.graph.class(node)) != node && self.switch(node) && self.cover.gain_since(start) < 0 {
            self.cover.roll_back(start);
        }
    }

    fn evict(&mut self, class: ClassId) -> bool {
        let graph = self.graph;
        let start = self.cover.checkpoint();
        for &user in graph.users(class) {
            let owner = graph.class(user);
            if self.cover.is_live(owner) && self.cover.node(owner) == user && !self.leave(owner, class) {
                return false;
            }
            if -self.cover.gain_since(start) > 2 * i128::from(self.price[class]) {
                return false;
            }
        }
        if self.cover.gain_since(start) <= 0 {
            self.offered.clear();
            self.offered.extend(self.cover.revived_since(start));
            while let Some(class) = self.offered.pop() {
                self.advertise(class);
            }
        }
        true
    }

    fn leave(&mut self, owner: ClassId, class: ClassId) -> bool {
        let graph = self.graph;
        let start = self.cover.checkpoint();
        let uses = self.cover.uses(class);
        let mut best = None;
        if !self.spend(graph.nodes(owner).len() + graph.successors(owner).len()) {
            return false;
        }
        for node in graph.nodes(owner) {
            if !graph.children(node).contains(&class) && self.switch(node) {
                let gain = self.cover.gain_since(start);
                if self.cover.uses(class) < uses && best.is_none_or(|(most, _)| gain > most) {
                    best = Some((gain, node));
                }
                self.cover.roll_back(start);
            }
        }
        best.is_some_and(|(_, node)| self.switch(node))
    }
}

//! A record of why each node is in the e-graph, and of the work that each rule did. It is kept only when asked for,
//! and has no effect on the code.

use std::time::{Duration, Instant};

use egg::{Id, Language};
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::analysis::Graph;
use super::node::{Head, Node};
use crate::ir::InstId;
use crate::rules::Rule;
use crate::term::{Bindings, Kind};

/// A position in [`Trace::causes`].
pub(super) type CauseId = usize;

/// The lifting of an instruction, or one application of a rule.
pub(super) struct Cause<'r> {
    pub rule: Option<&'r Rule>,
    /// The instruction that led to it; none for arguments and phis.
    pub instruction: Option<InstId>,
    /// The causes of the nodes that the rule matched, the root's first.
    pub parents: SmallVec<[CauseId; 2]>,
    /// Whether it equated its match with a constant or a part of the match, and so may have left no node.
    pub collapses: bool,
}

/// What one rule did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RuleWork {
    /// The matches that it was applied to.
    pub matches: u64,
    /// The nodes that it added.
    pub nodes: u64,
    /// The time for matching and building, without that of the rules that its nodes set off.
    pub time: Duration,
}

/// Why a rule did not fire at a node that has its root operation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Miss {
    /// The left side does not match.
    NoMatch,
    /// The left side matches, and the guard with this text is not known to hold.
    Guard(String),
    /// The rule of this name replaced the node first.
    Replaced(String),
    /// The processor lacks a feature.
    Features,
    /// The right side is a scalar instruction, and the value is not uniform.
    Divergent,
    /// The budget had run out.
    Budget,
    /// The right side's types came out impossible.
    Types,
}

pub(super) struct Trace<'r> {
    pub causes: Vec<Cause<'r>>,
    /// The cause of the nodes being added.
    pub current: CauseId,
    /// By the id that a node was inserted as.
    pub inserted: Vec<CauseId>,
    /// The machine nodes that were put straight into a class.
    pub attached: Vec<(Id, Node, CauseId)>,
    pub work: HashMap<&'r str, RuleWork>,
    /// The rule whose misses are kept.
    pub watched: Option<&'r Rule>,
    pub misses: Vec<(Option<InstId>, Miss)>,
    /// The rules being tried, outermost first, and when the clock was last read.
    running: Vec<&'r Rule>,
    clock: Instant,
}

impl<'r> Trace<'r> {
    pub fn new(watched: Option<&'r Rule>) -> Self {
        Self {
            causes: vec![Cause { rule: None, instruction: None, parents: SmallVec::new(), collapses: false }],
            current: 0,
            inserted: Vec::new(),
            attached: Vec::new(),
            work: HashMap::new(),
            watched,
            misses: Vec::new(),
            running: Vec::new(),
            clock: Instant::now(),
        }
    }

    pub fn begin_instruction(&mut self, instruction: InstId) {
        self.current = self.causes.len();
        self.causes.push(Cause {
            rule: None,
            instruction: Some(instruction),
            parents: SmallVec::new(),
            collapses: false,
        });
    }

    fn running_work(&mut self) -> Option<&mut RuleWork> {
        Some(self.work.entry(&self.running.last()?.name).or_default())
    }

    fn charge_time(&mut self) {
        let elapsed = std::mem::replace(&mut self.clock, Instant::now());
        let elapsed = self.clock - elapsed;
        if let Some(work) = self.running_work() {
            work.time += elapsed;
        }
    }

    pub fn begin_rule(&mut self, rule: &'r Rule) {
        self.charge_time();
        self.running.push(rule);
    }

    pub fn end_rule(&mut self) {
        self.charge_time();
        self.running.pop();
    }

    pub fn note_inserted(&mut self) {
        self.inserted.push(self.current);
        self.count_node();
    }

    pub fn note_attached(&mut self, class: Id, node: Node) {
        self.attached.push((class, node, self.current));
        self.count_node();
    }

    fn count_node(&mut self) {
        if let Some(work) = self.running_work() {
            work.nodes += 1;
        }
    }

    pub fn note_miss(&mut self, miss: Miss) {
        self.misses.push((self.causes[self.current].instruction, miss));
    }

    /// Makes an application the current cause, until [`Trace::end_application`].
    pub fn begin_application(&mut self, rule: &'r Rule, bindings: &Bindings<Id>, graph: &Graph) {
        let mut parents: SmallVec<_> = [self.current].into_iter().collect();
        for (id, term) in rule.terms.iter().take_while(|&(id, _)| id < rule.left) {
            let (Kind::Op { op, .. }, Some(class)) = (&term.kind, bindings.values[id.index()]) else { continue };
            let operands: SmallVec<[Id; 4]> = term.operands.iter().filter_map(|o| bindings.values[o.index()]).collect();
            let is_match = |&found: &Id| {
                let node = graph.id_to_node(found);
                let has = |operand: &Id| node.children().iter().any(|&child| graph.find(child) == graph.find(*operand));
                matches!(node.head, Head::Op(operation) if operation.op == *op)
                    && graph.find(found) == graph.find(class)
                    && operands.iter().all(has)
            };
            let rarest = operands.iter().min_by_key(|&&operand| graph[operand].parents().len());
            let found = rarest.and_then(|&operand| graph[operand].parents().filter(is_match).min());
            parents.extend(found.map(|found| self.inserted[usize::from(found)]));
        }
        self.work.entry(&rule.name).or_default().matches += 1;
        let instruction = self.causes[self.current].instruction;
        self.current = self.causes.len();
        self.causes.push(Cause { rule: Some(rule), instruction, parents, collapses: false });
    }

    pub fn end_application(&mut self, collapses: bool) {
        let cause = &mut self.causes[self.current];
        cause.collapses = collapses;
        self.current = cause.parents[0];
    }

    /// A cause and all that led to it, earliest first.
    pub fn history(&self, causes: impl IntoIterator<Item = CauseId>) -> Vec<CauseId> {
        let (mut pending, mut seen): (Vec<CauseId>, _) =
            (causes.into_iter().collect(), std::collections::BTreeSet::new());
        while let Some(cause) = pending.pop() {
            if seen.insert(cause) {
                pending.extend(&self.causes[cause].parents);
            }
        }
        seen.into_iter().collect()
    }
}

//! The e-graph and the driver that applies rules to it.
//!
//! A node is rewritten as it is inserted, and so is each node of a right side before its user is built. Operands have
//! thus settled when a pattern looks into them, and most nodes are visited once. What is left, the users of classes
//! that changed later, is visited again in a few rounds.

use egg::{Id, Language};
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::analysis::{self, Class, ClassAnalysis, Graph, Slot, class_of};
use super::node::{Head, Node};
use super::phases::Phases;
use super::trace::{CauseId, Trace};
use super::{Flow, Leaf, LeafId, Miss, Point, Settings, Statistics, Stop};
use crate::facts::Facts;
use crate::intrinsics::fold_machine;
use crate::ops::{Bits, Domain, Exactness, FloatClasses, FloatMode, Op, Operation, Type};
use crate::rules::{self, CONSTANT, Candidates, Effect, OpSet, Outline, Rule, Stage, Subject};
use crate::target::Features;
use crate::term::{Bindings, Builder, InstId};

/// How many rewrites may be in progress at once. Deeper nodes wait in a queue, so the stack stays small.
const MAX_NESTING: u32 = 16;

/// The budget starts as if there were so many nodes, so that a rule can be tried on the first operation too.
const HEAD_START: i64 = 64;

/// A rule's right side is lowered in full even if that passes the budget, but not by more nodes than this.
const OVERDRAFT: i64 = 100_000;

/// A rule that fired on a loose operation.
pub(super) struct Application<'r> {
    pub rule: &'r Rule,
    pub node: Node,
    /// The classes of the variables and of the right side's terms.
    pub bindings: Bindings<Id>,
    /// The class of the operation, unless it was replaced.
    pub class: Option<Id>,
    pub result: Id,
    /// Its place in the trace, if there is one.
    pub cause: CauseId,
}

/// An e-graph that rewrites what is put into it.
pub struct Saturator<'r> {
    pub(super) graph: Graph,
    pub(super) settings: Settings<'r>,
    pub(super) trace: Option<Box<Trace<'r>>>,
    pub(super) phases: Option<Phases>,
    pub(super) applications: Vec<Application<'r>>,
    /// Whether every leaf is an argument, so that every node can be computed anywhere.
    pub(super) straight_line: bool,
    /// Those of the rule set, which all threads share, for the outlines that this function has.
    candidates: HashMap<Outline, &'r Candidates>,
    /// The matches of the rules that are being applied, the innermost last.
    matches: Vec<Bindings<Id>>,
    /// What became of the nodes that were never inserted.
    replaced: HashMap<Node, Id>,
    constants: Vec<Bits>,
    constant_classes: HashMap<Bits, Id>,
    budget: i64,
    loaded_defaults_left: i64,
    budget_ran_out: bool,
    overdrawn: bool,
    /// How many rewrites are in progress, and how many of them are not defaults.
    nesting: u32,
    optional_nesting: u32,
    /// For each inserted node, whether the budget pays for it and for what comes of it.
    charged: Vec<bool>,
    /// Nodes that were inserted too deep to be rewritten at once.
    deferred: Vec<Id>,
}

impl<'r> Saturator<'r> {
    pub(super) fn new(settings: Settings<'r>, mode: FloatMode, flow: Flow) -> Self {
        Self {
            graph: Graph::new(ClassAnalysis::new(mode, flow)),
            settings,
            trace: settings.trace.then(|| Box::new(Trace::new(settings.watch))),
            phases: settings.phased.then(Phases::new),
            applications: Vec::new(),
            straight_line: true,
            candidates: HashMap::new(),
            matches: Vec::new(),
            replaced: HashMap::new(),
            constants: Vec::new(),
            constant_classes: HashMap::new(),
            budget: HEAD_START * i64::from(settings.effort.nodes_per_node),
            loaded_defaults_left: 0,
            budget_ran_out: false,
            overdrawn: false,
            nesting: 0,
            optional_nesting: 0,
            charged: Vec::new(),
            deferred: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn class(&self, id: Id) -> &Class {
        analysis::class(&self.graph, id)
    }

    pub(super) fn leaf(&mut self, id: LeafId, leaf: &Leaf, uniform: bool) -> Id {
        self.straight_line &= leaf.point == Point::default();
        let facts = Facts::unknown(leaf.width);
        self.insert(
            Node::new(Head::Leaf(id), &[]),
            Class { facts, constant: None, ops: 0, uniform, earliest: leaf.point },
        )
    }

    /// Adds facts that are true of a class wherever it is available.
    pub(super) fn assume(&mut self, id: Id, facts: &Facts) {
        let id = self.graph.find(id);
        let known = &mut self.graph.analysis.classes[usize::from(id)].facts;
        let facts = known.meet(facts);
        if std::mem::replace(known, facts) != facts {
            self.graph.set_analysis_data(id, Slot::Of(id));
        }
    }

    /// Finishes rewriting.
    pub(super) fn settle(&mut self) -> Stop {
        self.rewrite_deferred();
        let mut settled = false;
        for _ in 0..self.settings.effort.rounds {
            // egg times each rebuild for its log, and calibrating its clock would take longer than most modules do.
            quanta::with_clock(&quanta::Clock::mock().0, || self.graph.rebuild());
            settled = !self.revisit_changed();
            self.rewrite_deferred();
            if settled {
                break;
            }
        }
        if settled || self.graph.analysis.changed.is_empty() { Stop::Saturated } else { Stop::Rounds }
    }

    /// Finishes rewriting, and adds the machine instructions.
    pub(super) fn saturate(&mut self) -> Statistics {
        let stop = self.settle();
        self.gather_all_bytes();
        let mut next = 0;
        while next < self.graph.nodes().len() {
            self.visit(next.into(), &[Stage::Select]);
            self.rewrite_deferred();
            next += 1;
        }
        let (nodes, classes) = (self.graph.total_number_of_nodes(), self.graph.number_of_classes());
        Statistics { nodes, classes, stop: if self.budget_ran_out { Stop::Budget } else { stop } }
    }

    fn gather_all_bytes(&mut self) {
        let mut origins = Default::default();
        for id in (0..self.graph.nodes().len()).map(Id::from) {
            if self.budget > 0 && self.class(id).constant.is_none() {
                self.optional_nesting = 1;
                if let Some(trace) = &mut self.trace {
                    trace.current = trace.inserted[usize::from(id)];
                }
                self.gather_bytes(id, &self.graph.id_to_node(id).clone(), &mut origins);
            }
        }
        self.rewrite_deferred();
    }

    pub(super) fn rewrite_deferred(&mut self) {
        while let Some(id) = self.deferred.pop() {
            self.visit(id, &[Stage::Replace, Stage::Rewrite]);
        }
    }

    /// Tries the rules again on the users of changed classes. Returns whether there were any.
    fn revisit_changed(&mut self) -> bool {
        let mut changed = std::mem::take(&mut self.graph.analysis.changed);
        changed.iter_mut().for_each(|id| *id = self.graph.find(*id));
        changed.sort_unstable();
        changed.dedup();
        let mut users: Vec<Id> = changed.iter().flat_map(|&id| self.graph[id].parents()).collect();
        users.sort_unstable();
        users.dedup();
        for id in changed.into_iter().chain(users.iter().copied()) {
            if let (None, Some(bits)) = (self.class(id).constant, self.class(id).facts.value()) {
                let constant = self.constant(bits);
                self.graph.union(constant, id);
            }
        }
        users.iter().for_each(|&id| self.visit(id, &[Stage::Replace, Stage::Rewrite]));
        !users.is_empty()
    }

    /// Tries rules on the node that was inserted as `id`.
    pub(super) fn visit(&mut self, id: Id, stages: &[Stage]) {
        let mut node = *self.graph.id_to_node(id);
        let Head::Op(operation) = node.head else { return };
        if self.class(id).constant.is_some() || self.is_decided(id, &node) {
            return;
        }
        self.optional_nesting = self.charged[usize::from(id)].into();
        if let Some(trace) = &mut self.trace {
            trace.current = trace.inserted[usize::from(id)];
        }
        node.update_children(|operand| self.graph.find(operand));
        if let Some(constant) = self.fold(operation, node.children()) {
            self.graph.union(constant, id);
            return;
        }
        let candidates = self.candidates(operation, node.children());
        for &stage in stages {
            if let Some(replacement) = self.apply_rules(stage, &node, candidates, Some(id)) {
                self.graph.union(replacement, id);
                return;
            }
        }
    }

    fn fold(&mut self, operation: Operation, operands: &[Id]) -> Option<Id> {
        if operands.iter().any(|&operand| self.class(operand).constant.is_none())
            || operation.op.exactness() == Exactness::Approximate
            || operation.op.domain() == Domain::Wave
        {
            return None;
        }
        let values: SmallVec<[Bits; Op::MAX_OPERANDS]> =
            operands.iter().map(|&operand| self.as_constant(operand).cloned()).collect::<Option<_>>()?;
        Some(self.constant(operation.eval(&values, &self.graph.analysis.mode.into())))
    }

    fn fold_instruction(&self, id: InstId, result: u8, operands: &[Id]) -> Option<Bits> {
        let values: Vec<Bits> = operands.iter().map(|&it| self.as_constant(it).cloned()).collect::<Option<_>>()?;
        let env = self.graph.analysis.mode.into();
        fold_machine(id, result, &values, |operation, operands| {
            (operation.op.exactness() != Exactness::Approximate).then(|| operation.eval(operands, &env))
        })
    }

    pub(super) fn insert(&mut self, node: Node, class: Class) -> Id {
        self.budget += if self.optional_nesting == 0 { self.settings.effort.nodes_per_node.into() } else { -1 };
        self.charged.push(self.optional_nesting > 0);
        self.overdrawn |= self.budget < -OVERDRAFT;
        self.graph.analysis.classes.push(class);
        let id = self.graph.add(node);
        if let Some(trace) = &mut self.trace {
            trace.note_inserted();
        }
        id
    }

    fn candidates(&mut self, operation: Operation, operands: &[Id]) -> &'r Candidates {
        let outline = Outline::of(operation, operands, self);
        if let Some(&known) = self.candidates.get(&outline) {
            return known;
        }
        let found = self.settings.rules.candidates(&Subject::new(operation, operands, self), self);
        self.candidates.insert(outline, found);
        found
    }

    /// Applies one stage's rules to a node, whose class is `class` if it has been inserted.
    /// Returns its replacement if a rule of [`Stage::Replace`] fired.
    fn apply_rules(&mut self, stage: Stage, node: &Node, candidates: &'r Candidates, class: Option<Id>) -> Option<Id> {
        let Head::Op(operation) = node.head else { return None };
        let subject = Subject::new(operation, node.children(), self);
        let uniform = stage != Stage::Select || class.is_some_and(|class| self.class(class).uniform);
        let watched = self.trace.as_ref().and_then(|trace| trace.watched).filter(|rule| rule.op() == operation.op);
        if let Some(rule) = watched.filter(|rule| rule.stage() == stage) {
            self.note_miss(self.obstacle(rule, uniform).or_else(|| self.mismatch(rule, &subject)));
        }
        for candidate in candidates.of_stage(stage).iter().filter(|candidate| candidate.may_match(&subject)) {
            let rule = candidate.rule();
            if let Some(obstacle) = self.obstacle(rule, uniform) {
                self.budget_ran_out |= obstacle == Miss::Budget;
                continue;
            }
            self.trace.iter_mut().for_each(|trace| trace.begin_rule(rule));
            let (outer, mut matches) = (self.matches.len(), std::mem::take(&mut self.matches));
            candidate.matches(&subject, self, &mut matches);
            matches[outer..].reverse();
            self.matches = matches;
            let mut replacement = None;
            while self.matches.len() > outer && replacement.is_none() {
                let bindings = self.matches.pop().expect("there is one");
                replacement = self.apply(rule, bindings, node, class).filter(|_| stage == Stage::Replace);
            }
            self.matches.truncate(outer);
            self.trace.iter_mut().for_each(|trace| trace.end_rule());
            if replacement.is_some() {
                if let Some(other) = watched.filter(|other| other.name != rule.name) {
                    self.note_miss(self.mismatch(other, &subject).or_else(|| Some(Miss::Replaced(rule.name.clone()))));
                }
                return replacement;
            }
        }
        None
    }

    /// Whether even default rules have stopped, which leaves the e-graph of no use.
    pub(super) fn is_overdrawn(&self) -> bool {
        self.overdrawn
    }

    /// What keeps a rule from being tried at all.
    #[inline]
    fn obstacle(&self, rule: &Rule, uniform: bool) -> Option<Miss> {
        let exhausted = match rule.default {
            true => self.is_overdrawn() || !rule.built_in && self.loaded_defaults_left <= 0,
            false => self.budget <= 0,
        };
        match () {
            () if !self.settings.processor.features.contains(rule.needs) => Some(Miss::Features),
            () if self.phases.as_ref().is_some_and(|phases| !phases.admits(rule)) => Some(Miss::Features),
            () if rule.scalar && !uniform => Some(Miss::Divergent),
            () => exhausted.then_some(Miss::Budget),
        }
    }

    fn mismatch(&self, rule: &Rule, subject: &Subject<Id>) -> Option<Miss> {
        let guard = rule.mismatch(subject, self)?;
        Some(guard.map_or(Miss::NoMatch, |text| Miss::Guard(text.to_owned())))
    }

    fn note_miss(&mut self, miss: Option<Miss>) {
        if let (Some(trace), Some(miss)) = (&mut self.trace, miss) {
            trace.note_miss(miss);
        }
    }

    fn apply(&mut self, rule: &'r Rule, mut bindings: Bindings<Id>, node: &Node, class: Option<Id>) -> Option<Id> {
        let Head::Op(operation) = node.head else { return None };
        let (stage, optional) = (rule.stage(), u32::from(!rule.default || !rule.built_in));
        self.budget -= i64::from(optional);
        self.loaded_defaults_left -= i64::from(rule.default && !rule.built_in);
        let mut cause = 0;
        if let Some(trace) = &mut self.trace {
            trace.begin_application(rule, &bindings, &self.graph);
            cause = trace.current;
        }
        (self.nesting, self.optional_nesting) = (self.nesting + 1, self.optional_nesting + optional);
        let result = match (stage, class) {
            (Stage::Select, Some(class)) => self.select(rule, &mut bindings, class),
            _ => rule.terms.build(rule.right, &mut bindings, self),
        };
        (self.nesting, self.optional_nesting) = (self.nesting - 1, self.optional_nesting - optional);

        let result = result.filter(|&result| self.width(result) == operation.result_bits());
        if let Some(trace) = &mut self.trace {
            let is_constant = |result: Id| analysis::class(&self.graph, result).constant.is_some();
            trace.end_application(result.is_some_and(|result| rule.right < rule.left || is_constant(result)));
            if result.is_none() && trace.watched.is_some_and(|watched| watched.name == rule.name) {
                trace.note_miss(Miss::Types);
            }
        }
        let pins = |&result: &Id| {
            optional > 0
                && rule.effect != Effect::Refine
                && class.is_some_and(|class| self.pins_nan(operation, class, result))
        };
        let result = result.filter(|result| !pins(result))?;
        if let (Stage::Rewrite, Effect::Equate, Some(class)) = (stage, rule.effect, class) {
            self.graph.union(class, result);
        }
        if operation.op.is_loose() && stage != Stage::Select {
            self.applications.push(Application { rule, node: *node, bindings, class, result, cause });
        }
        Some(result)
    }

    /// Whether merging would make bits known in a class that may be a NaN from arithmetic. `|x * x|` is one of the
    /// values of `x * x`, but the multiplication that stays in the class does not promise its sign.
    fn pins_nan(&self, operation: Operation, class: Id, result: Id) -> bool {
        let (own, other) = (&self.class(class).facts, self.class(result));
        matches!(operation.op.domain(), Domain::Float | Domain::Sign)
            && other.constant.is_none()
            && own.classes(operation.ty.width()).meets(FloatClasses::NAN)
            && own.meet(&other.facts).known() != own.known()
    }

    /// Adds a core operation on operands that it accepts, and returns its class.
    pub(super) fn add(&mut self, operation: Operation, operands: &[Id]) -> Id {
        self.loaded_defaults_left += if self.nesting == 0 { self.settings.effort.loaded_defaults() } else { 0 };
        if let Some(constant) = self.fold(operation, operands) {
            return constant;
        }
        let mut node = Node::new(Head::Op(operation), operands);
        node.update_children(|operand| self.graph.find(operand));
        if operation.op.commutes() {
            node.children_mut()[..2].sort_unstable();
        }
        // Only parts are asked for again and again.
        let is_remembered = operation.op == Op::Slice && self.phases.is_none();
        if let Some(&known) = is_remembered.then(|| self.replaced.get(&node)).flatten() {
            return known;
        }
        if let Some(known) = self.graph.lookup(node) {
            self.revive(known, node);
            return known;
        }
        let class = class_of(&self.graph, &node);
        if let Some(bits) = class.facts.value() {
            return self.constant(bits);
        }
        if self.nesting >= MAX_NESTING {
            let id = self.insert(node, class);
            self.deferred.push(id);
            return id;
        }
        let candidates = self.candidates(operation, node.children());
        if let Some(replacement) = self.apply_rules(Stage::Replace, &node, candidates, None) {
            self.assume(replacement, &class.facts);
            self.replaced.extend(is_remembered.then_some((node, replacement)));
            return replacement;
        }
        let id = self.insert(node, class);
        self.apply_rules(Stage::Rewrite, &node, candidates, Some(id));
        id
    }

    /// Adds the parts side by side, the first lowest, halved where the rules split vectors.
    pub(super) fn join(&mut self, parts: &[Id]) -> Id {
        if let &[only] = parts {
            return only;
        }
        let (low, high) = parts.split_at(parts.len().next_power_of_two() / 2);
        let halves = [self.join(low), self.join(high)];
        let width = halves.iter().map(|&half| self.width(half)).sum();
        self.add(Operation::new(Op::Concat, Type::scalar(width)), &halves)
    }

    /// An opaque value that is whichever of these extraction finds cheapest.
    pub(super) fn any_of(&mut self, options: &[Id]) -> Id {
        self.add_opaque(Node::new(Head::AnyOf, options))
    }

    /// Adds a node that no rule looks at.
    pub(super) fn add_opaque(&mut self, node: Node) -> Id {
        self.graph.lookup(node).unwrap_or_else(|| self.insert(node, class_of(&self.graph, &node)))
    }

    /// Adds `width` bits of a value from bit `at`.
    pub(super) fn slice(&mut self, value: Id, at: u32, width: u32) -> Id {
        match width == self.width(value) {
            true => value,
            false => self.add(Operation { op: Op::Slice, ty: Type::scalar(width), parameter: at }, &[value]),
        }
    }
}

impl Builder for Saturator<'_> {
    type Value = Id;

    fn width(&self, value: Id) -> u32 {
        self.class(value).facts.width()
    }

    fn as_constant(&self, value: Id) -> Option<&Bits> {
        self.class(value).constant.map(|at| &self.constants[at as usize])
    }

    fn constant(&mut self, bits: Bits) -> Id {
        if let Some(&known) = self.constant_classes.get(&bits) {
            return known;
        }
        let (at, facts) = (self.constants.len() as u32, Facts::constant(&bits));
        let class = Class { facts, constant: Some(at), ops: CONSTANT, uniform: true, earliest: Point::default() };
        let id = self.insert(Node::new(Head::Constant(at), &[]), class);
        self.constants.push(bits.clone());
        self.constant_classes.insert(bits, id);
        id
    }

    fn operation(&mut self, operation: Operation, operands: &[Id]) -> Option<Id> {
        Some(self.add(operation, operands))
    }

    fn instruction(&mut self, id: InstId, result: u8, width: u32, operands: &[Id]) -> Option<Id> {
        // A rule may want the instruction itself, so only a call in the input is folded.
        if self.nesting == 0
            && let Some(bits) = self.fold_instruction(id, result, operands)
        {
            return Some(self.constant(bits.zext(width)));
        }
        let node = self.machine_node(id, result, width, operands)?;
        Some(self.add_opaque(node))
    }
}

impl rules::Graph for Saturator<'_> {
    fn operations(&self, class: Id) -> OpSet {
        let class = self.class(class);
        if class.constant.is_some() { CONSTANT } else { class.ops }
    }

    fn nodes(&self, class: Id) -> impl Iterator<Item = (Operation, &[Id])> {
        self.graph[class].nodes.iter().filter_map(|node| match node.head {
            Head::Op(operation) => Some((operation, node.children())),
            _ => None,
        })
    }

    fn features(&self) -> Features {
        self.settings.processor.features
    }

    fn canonical(&self, class: Id) -> Id {
        self.graph.find(class)
    }

    fn facts(&self, class: Id) -> &Facts {
        &self.class(class).facts
    }

    fn is_uniform(&self, class: Id) -> bool {
        self.class(class).uniform
    }

    fn mode(&self) -> FloatMode {
        self.graph.analysis.mode
    }
}

//! Matching a rule's left side at one node.

use super::pattern::{Expect, NodeTest, Test};
use super::{OpSet, Rule};
use crate::facts::Facts;
use crate::ops::{FloatMode, Op, Operation};
use crate::target::Features;
use crate::term::{Bindings, Builder, Slots, TermId};

/// The most matches of one rule at one node, and the most nodes looked at to find them.
const MAX_MATCHES: usize = 8;
const MAX_STEPS: u32 = 256;

/// An e-graph, as matching sees it. Its values are classes.
pub trait Graph: Builder<Value: Eq> {
    /// The kinds of node in a class. A constant has no others.
    fn operations(&self, class: Self::Value) -> OpSet;
    /// The core operations in a class that is not a constant, with their operands.
    fn nodes(&self, class: Self::Value) -> impl Iterator<Item = (Operation, &[Self::Value])>;
    /// The one name of a class.
    fn canonical(&self, class: Self::Value) -> Self::Value;
    /// What is known of a class.
    fn facts(&self, class: Self::Value) -> &Facts;
    /// Whether a class is the same in all lanes of the wave.
    fn is_uniform(&self, class: Self::Value) -> bool;
    /// The function's float mode.
    fn mode(&self) -> FloatMode;
    /// What the processor has.
    fn features(&self) -> Features;
}

/// The node that rules are tried on. It need not be in the e-graph yet.
pub struct Subject<'n, V> {
    /// Its operation.
    pub operation: Operation,
    /// Its operands, by their canonical names.
    pub operands: &'n [V],
    /// The kinds of node in each of those classes.
    pub(super) holdings: [OpSet; Op::MAX_OPERANDS],
}

impl<'n, V: Copy> Subject<'n, V> {
    /// A node of this graph.
    #[inline]
    pub fn new(operation: Operation, operands: &'n [V], graph: &impl Graph<Value = V>) -> Self {
        let holdings = std::array::from_fn(|at| operands.get(at).map_or(0, |&operand| graph.operations(operand)));
        Self { operation, operands, holdings }
    }
}

impl Rule {
    /// The numbers that the tests of the subject's outline bind, if it passes them.
    pub(super) fn match_outline<G: Graph>(&self, subject: &Subject<G::Value>, graph: &G) -> Option<Slots> {
        let (root, mut found) = (&self.pattern.root, Vec::new());
        let mut search = Search::new(self, subject, graph, Bindings::new(&self.terms), &mut found);
        for (&(term, _), &operand) in root.operands.iter().zip(subject.operands) {
            search.bindings.values[term.index()] = Some(operand);
        }
        if search.has_type(root, search.root) {
            search.run(&self.pattern.tests[..self.pattern.outline_tests]);
        }
        found.pop().map(|bindings| bindings.slots)
    }

    pub(super) fn match_within_outline<G: Graph>(
        &self,
        slots: &Slots,
        subject: &Subject<G::Value>,
        graph: &G,
        found: &mut Vec<Bindings<G::Value>>,
    ) {
        let mut search = Search::new(self, subject, graph, Bindings::with_slots(&self.terms, slots), found);
        search.operands(&self.pattern.root, subject.operands, &self.pattern.tests[self.pattern.outline_tests..]);
    }

    /// Nothing if the rule matches. Otherwise the text of the first guard that fails, if the left side itself matches.
    pub fn mismatch<G: Graph>(&self, subject: &Subject<G::Value>, graph: &G) -> Option<Option<&str>> {
        let mut found = Vec::new();
        let mut search =
            Search { guarded: false, ..Search::new(self, subject, graph, Bindings::new(&self.terms), &mut found) };
        search.node(&self.pattern.root, search.root, subject.operands, &self.pattern.tests);
        let passed =
            |bindings| self.guards.iter().take_while(|guard| guard.holds(&self.terms, bindings, graph)).count();
        let Some(furthest) = found.iter().map(passed).max() else { return Some(None) };
        self.guard_texts.get(furthest).map(|text| Some(text.as_str()))
    }
}

struct Search<'a, G: Graph> {
    rule: &'a Rule,
    graph: &'a G,
    guarded: bool,
    root: Operation,
    bindings: Bindings<G::Value>,
    found: &'a mut Vec<Bindings<G::Value>>,
    most: usize,
    steps: u32,
}

impl<'a, G: Graph> Search<'a, G> {
    #[inline]
    fn new(
        rule: &'a Rule,
        subject: &Subject<G::Value>,
        graph: &'a G,
        mut bindings: Bindings<G::Value>,
        found: &'a mut Vec<Bindings<G::Value>>,
    ) -> Self {
        let mut root = subject.operation;
        if rule.any_format {
            bindings.bfloat = root.ty.has_bfloat();
            root.ty = root.ty.with_bfloat(false);
        }
        Self { rule, graph, guarded: true, root, bindings, most: found.len() + MAX_MATCHES, found, steps: 0 }
    }

    fn expect(&mut self, expect: Expect, value: i128) -> bool {
        match expect {
            Expect::Bind(slot) => {
                self.bindings.slots[slot] = value;
                true
            }
            Expect::Equal(dim) => self.bindings.dim(dim) == value,
        }
    }

    fn bind(&mut self, (term, binds): (TermId, bool), class: G::Value) -> bool {
        let (class, bound) = (Some(self.graph.canonical(class)), &mut self.bindings.values[term.index()]);
        if binds {
            *bound = class;
        }
        *bound == class
    }

    fn class_of(&self, term: TermId) -> G::Value {
        self.bindings.values[term.index()].expect("a term is bound before it is tested")
    }

    fn has_type(&mut self, test: &NodeTest, Operation { ty, parameter, .. }: Operation) -> bool {
        ty.has_bfloat() == test.bfloat
            && test.shape.is_none_or(|(lanes, width)| {
                self.expect(lanes, ty.lanes().into()) && self.expect(width, ty.width().into())
            })
            && self.expect(test.parameter, parameter.into())
    }

    fn node(&mut self, test: &NodeTest, operation: Operation, operands: &[G::Value], rest: &[Test]) {
        self.steps += 1;
        if self.steps <= MAX_STEPS && self.has_type(test, operation) {
            self.operands(test, operands, rest);
        }
    }

    fn operands(&mut self, test: &NodeTest, operands: &[G::Value], rest: &[Test]) {
        for swap in 0..=usize::from(test.try_swapped && operands[0] != operands[1]) {
            let operand = |at: usize| operands[if at < 2 { at ^ swap } else { at }];
            if test.operands.iter().enumerate().all(|(at, &term)| self.bind(term, operand(at))) {
                self.run(rest);
            }
        }
    }

    fn run(&mut self, tests: &[Test]) {
        let (graph, terms) = (self.graph, &self.rule.terms);
        for (at, test) in tests.iter().enumerate() {
            let passed = match test {
                Test::Node(term, node) if graph.operations(self.class_of(*term)) & 1 << node.op as u32 == 0 => false,
                Test::Node(term, node) => {
                    for (operation, operands) in graph.nodes(self.class_of(*term)) {
                        if operation.op == node.op {
                            self.node(node, operation, operands, &tests[at + 1..]);
                        }
                    }
                    return;
                }
                Test::Alias { term, operand, binds } => self.bind((*operand, *binds), self.class_of(*term)),
                Test::Width { term, lanes, width } => {
                    let bits = if *term == self.rule.left {
                        self.root.result_bits()
                    } else {
                        graph.width(self.class_of(*term))
                    };
                    let lanes = u32::try_from(self.bindings.dim(*lanes)).unwrap_or(0);
                    bits.is_multiple_of(lanes) && self.expect(*width, (bits / lanes).into())
                }
                Test::Literal(term) => graph
                    .as_constant(self.class_of(*term))
                    .is_some_and(|bits| terms.literal(*term, &self.bindings, graph).as_ref() == Some(bits)),
                Test::Define(variable, number) => {
                    terms.number(number, &self.bindings, graph).is_some_and(|value| self.expect(*variable, value))
                }
                Test::Guard(guard) => !self.guarded || guard.holds(terms, &self.bindings, graph),
            };
            if !passed {
                return;
            }
        }
        if self.found.len() < self.most {
            self.found.push(self.bindings.clone());
        }
    }
}

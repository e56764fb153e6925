//! Matching a rule's left side at one node.

use super::pattern::{Expect, NodeTest, Test};
use super::{OpSet, Rule};
use crate::facts::Facts;
use crate::ops::{FloatMode, Operation};
use crate::term::{Bindings, Builder, Dim, TermId};

/// The most matches of one rule at one node, and the most nodes looked at to find them.
const MAX_MATCHES: usize = 8;
const MAX_STEPS: u32 = 256;

/// An e-graph, as matching sees it. Its values are classes.
pub trait Graph: Builder<Value: Eq> {
    /// The core operations in a class, with their operands. A constant has none.
    fn nodes(&self, class: Self::Value) -> impl Iterator<Item = (Operation, &[Self::Value])>;
    /// The one name of a class.
    fn canonical(&self, class: Self::Value) -> Self::Value;
    /// What is known of a class.
    fn facts(&self, class: Self::Value) -> &Facts;
    /// Whether a class is the same in all lanes of the wave.
    fn is_uniform(&self, class: Self::Value) -> bool;
    /// The function's float mode.
    fn mode(&self) -> FloatMode;
}

/// The node that rules are tried on. It need not be in the e-graph yet.
pub struct Subject<'n, V> {
    /// Its operation.
    pub operation: Operation,
    /// Its operands, by their canonical names.
    pub operands: &'n [V],
    /// What those classes hold between them.
    pub below: OpSet,
}

impl Rule {
    /// Whether it is worth trying the rule. This turns most rules away in a few instructions.
    #[inline]
    pub fn may_match<V>(&self, subject: &Subject<V>) -> bool {
        let (root, Operation { ty, parameter, .. }) = (&self.pattern.root, subject.operation);
        let admits = |expect, value| !matches!(expect, Expect::Equal(Dim::Fixed(fixed)) if fixed != value);
        self.pattern.below_root & !subject.below == 0
            && root.shape.is_none_or(|(lanes, width)| admits(width, ty.width()) && admits(lanes, ty.lanes()))
            && admits(root.parameter, parameter)
    }

    /// Appends the bindings of each match to `found`.
    pub fn matches<G: Graph>(&self, subject: &Subject<G::Value>, graph: &G, found: &mut Vec<Bindings<G::Value>>) {
        self.search(subject, graph, found, true);
    }

    /// Nothing if the rule matches. Otherwise the text of the first guard that fails, if the left side itself matches.
    pub fn mismatch<G: Graph>(&self, subject: &Subject<G::Value>, graph: &G) -> Option<Option<&str>> {
        let mut found = Vec::new();
        self.search(subject, graph, &mut found, false);
        let passed =
            |bindings| self.guards.iter().take_while(|guard| guard.holds(&self.terms, bindings, graph)).count();
        let Some(furthest) = found.iter().map(passed).max() else { return Some(None) };
        self.guard_texts.get(furthest).map(|text| Some(text.as_str()))
    }

    fn search<G: Graph>(
        &self,
        subject: &Subject<G::Value>,
        graph: &G,
        found: &mut Vec<Bindings<G::Value>>,
        guarded: bool,
    ) {
        let mut operation = subject.operation;
        let (mut bindings, most) = (Bindings::new(&self.terms), found.len() + MAX_MATCHES);
        if self.any_format {
            bindings.bfloat = operation.ty.has_bfloat();
            operation.ty = operation.ty.with_bfloat(false);
        }
        let root_width = operation.result_bits();
        let mut search = Search { rule: self, graph, guarded, root_width, bindings, found, most, steps: 0 };
        search.node(&self.pattern.root, operation, subject.operands, &self.pattern.tests);
    }
}

struct Search<'a, G: Graph> {
    rule: &'a Rule,
    graph: &'a G,
    guarded: bool,
    root_width: u32,
    bindings: Bindings<G::Value>,
    found: &'a mut Vec<Bindings<G::Value>>,
    most: usize,
    steps: u32,
}

impl<G: Graph> Search<'_, G> {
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

    fn node(&mut self, test: &NodeTest, operation: Operation, operands: &[G::Value], rest: &[Test]) {
        let Operation { ty, parameter, .. } = operation;
        self.steps += 1;
        let fits = self.steps <= MAX_STEPS
            && ty.has_bfloat() == test.bfloat
            && test.shape.is_none_or(|(lanes, width)| {
                self.expect(lanes, ty.lanes().into()) && self.expect(width, ty.width().into())
            })
            && self.expect(test.parameter, parameter.into());
        if !fits {
            return;
        }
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
                    let bits =
                        if *term == self.rule.left { self.root_width } else { graph.width(self.class_of(*term)) };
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

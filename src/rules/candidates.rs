//! The rules that can match a node, as far as its types and the processor tell.
//!
//! Most of a rule's tests are of widths. These are done once for each outline, not for each node.

use std::sync::Arc;

use super::pattern::Needs;
use super::{Graph, Rule, Stage, Subject};
use crate::ops::Operation;
use crate::term::{Bindings, Builder, Slots};

/// A node without its operands' classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Outline {
    operation: Operation,
    /// Of the first two operands.
    widths: [u32; 2],
}

impl Outline {
    /// The outline of a node.
    pub fn of<B: Builder>(operation: Operation, operands: &[B::Value], builder: &B) -> Self {
        Self { operation, widths: [0, 1].map(|at| operands.get(at).map_or(0, |&operand| builder.width(operand))) }
    }
}

/// A rule that has passed the tests of an outline.
pub struct Candidate {
    needs: Needs,
    rule: Arc<Rule>,
    /// The numbers that those tests have bound.
    slots: Box<Slots>,
}

impl Candidate {
    /// The rule.
    pub fn rule(&self) -> &Rule {
        &self.rule
    }

    /// Whether the operands' classes hold the right operations. This turns most rules away in a few instructions.
    #[inline]
    pub fn may_match<V>(&self, subject: &Subject<V>) -> bool {
        self.needs.are_met_by(&subject.holdings)
    }

    /// Appends the bindings of each match to `found`.
    pub fn matches<G: Graph>(&self, subject: &Subject<G::Value>, graph: &G, found: &mut Vec<Bindings<G::Value>>) {
        self.rule.match_within_outline(&self.slots, subject, graph, found);
    }
}

/// The candidates for one outline.
pub struct Candidates([Vec<Candidate>; 3]);

impl Candidates {
    pub(super) fn new<'r, G: Graph>(
        rules: impl Iterator<Item = &'r Arc<Rule>>,
        subject: &Subject<G::Value>,
        graph: &G,
    ) -> Self {
        let mut by_stage: [Vec<Candidate>; 3] = Default::default();
        for rule in rules.filter(|rule| graph.features().contains(rule.needs)) {
            let candidate = |slots| Candidate { needs: rule.pattern.needs, rule: rule.clone(), slots: Box::new(slots) };
            by_stage[rule.stage() as usize].extend(rule.match_outline(subject, graph).map(candidate));
        }
        Self(by_stage)
    }

    /// Those of one stage, in the order of their files.
    pub fn of_stage(&self, stage: Stage) -> &[Candidate] {
        &self.0[stage as usize]
    }
}

//! A checked rule.

use std::sync::Arc;

use super::guard::Guard;
use super::pattern::Pattern;
use crate::ops::Op;
use crate::source::{Diagnostic, Fault, Source, Span};
use crate::target::{Family, Features, Instruction, Isa};
use crate::term::{Kind, Number, Term, TermId, Terms};

/// What a rule does with a match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Puts the right side in the class of the left.
    Equate,
    /// The same, and the right side is never worse, so the left is not kept and no other rule sees it.
    Replace,
    /// Offers the right side as one way to compute a loose operation.
    Refine,
}

/// When a rule is tried. All stages work on one e-graph, and a later one may add nodes that earlier ones then see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Before a node is inserted.
    Replace,
    /// As it is inserted, and again when its operands' classes change.
    Rewrite,
    /// Once the classes have settled. These are the rules that yield a machine instruction, which no pattern can see.
    Select,
}

/// A `:where` clause: a number variable and its value.
#[derive(Clone, Debug)]
pub(super) struct Definition {
    pub variable: Number,
    pub value: Number,
}

/// A rule, ready to match.
#[derive(Clone, Debug)]
pub struct Rule {
    /// Its name.
    pub name: String,
    /// The file that it is written in.
    pub source: Arc<Source>,
    /// Its form there.
    pub span: Span,
    /// Whether it comes with wavesat.
    pub built_in: bool,
    /// What it does.
    pub effect: Effect,
    /// Whether it is part of an operation's default lowering, which runs outside the budget.
    pub default: bool,
    /// Whether it is a recipe of AMD's that leans on more accuracy than is documented, and so cannot be proved.
    pub trusted: bool,
    /// The features that a processor must have.
    pub needs: Features,
    /// The terms of both sides.
    pub terms: Terms,
    /// What it matches.
    pub left: TermId,
    /// What that is equal to, or refined by.
    pub right: TermId,
    /// For an instruction with two results: the meaning of the other result, and that result.
    pub also: Option<(TermId, TermId)>,
    /// Whether the right side is a scalar instruction, which is of use only for a uniform value.
    pub scalar: bool,
    pub(super) definitions: Vec<Definition>,
    pub(super) guards: Vec<Guard>,
    pub(super) guard_texts: Vec<String>,
    /// Whether it only splits an operation into others of its kind, and so serves bfloat too.
    pub(super) any_format: bool,
    pub(super) pattern: Pattern,
}

impl Rule {
    /// A rule with no conditions, which equates its sides. [`Rule::finish`] makes it ready.
    pub(super) fn new(
        name: &str,
        source: &Arc<Source>,
        span: Span,
        terms: Terms,
        (left, right): (TermId, TermId),
    ) -> Self {
        Self {
            name: name.to_owned(),
            source: source.clone(),
            span,
            built_in: true,
            effect: Effect::Equate,
            default: false,
            trusted: false,
            needs: Features::default(),
            terms,
            left,
            right,
            also: None,
            scalar: false,
            definitions: Vec::new(),
            guards: Vec::new(),
            guard_texts: Vec::new(),
            any_format: false,
            pattern: Pattern::default(),
        }
    }

    /// Works out what follows from the rule's terms and conditions.
    pub(super) fn finish(mut self) -> Result<Self, Fault> {
        let instruction = |term: &Term| match term.kind {
            Kind::Inst { id, .. } => Some(&Isa::get()[id]),
            _ => None,
        };
        for used in self.terms.iter().filter_map(|(_, term)| instruction(term)) {
            self.needs = self.needs.union(used.needs);
        }
        self.scalar = instruction(&self.terms[self.right]).is_some_and(|root| root.family == Family::Salu);
        self.pattern = Pattern::compile(&self.terms, self.left, self.definitions.clone(), self.guards.clone())?;
        if self.effect == Effect::Refine && !self.op().is_loose() {
            return Err(self.terms[self.left].span.fault(format!("`{}` is not loose: write `rule`", self.op().name())));
        }
        Ok(self)
    }

    /// The plain selection rule of an instruction: its meaning gives the instruction.
    /// One with two results is selected for the second, and then offers the first as well.
    pub(super) fn plain(instruction: &Instruction) -> Result<Self, Fault> {
        let mut terms = instruction.terms.clone();
        let mut equality = |result: usize| {
            let meaning = instruction.result_terms[result];
            let kind = Kind::Inst { id: instruction.id, result: result as u8 };
            let Term { shape, span, .. } = terms[meaning];
            (meaning, terms.push(Term { kind, operands: instruction.operand_terms.clone(), shape, span }))
        };
        let sides = equality(instruction.usable_results - 1);
        let also = (instruction.usable_results == 2).then(|| equality(0));
        Self {
            also,
            default: true,
            ..Self::new(&instruction.name, &instruction.source, instruction.span, terms, sides)
        }
        .finish()
    }

    /// The operation at the root of its left side.
    pub fn op(&self) -> Op {
        self.pattern.root.op
    }

    /// An error that points at the rule.
    pub fn diagnose(&self, message: impl Into<String>) -> Diagnostic {
        self.source.diagnose(self.span.fault(message))
    }

    /// When it is tried.
    pub fn stage(&self) -> Stage {
        match (self.effect, &self.terms[self.right].kind) {
            (Effect::Replace, _) => Stage::Replace,
            (Effect::Equate, Kind::Inst { .. }) => Stage::Select,
            _ => Stage::Rewrite,
        }
    }
}

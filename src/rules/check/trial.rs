//! Evaluating a claim on one set of inputs.

use std::fmt::Write;

use smallvec::SmallVec;

use super::claim::{Agreement, Claim, Goal};
use super::unknowns::Unknowns;
use crate::ops::{Bits, Domain, Env, Op, Operation};
use crate::source::Diagnostic;
use crate::term::{Builder, Kind, Step, StepId};

/// The values of a claim's steps.
pub struct Trial<'c> {
    pub claim: &'c Claim,
    pub env: Env,
    pub values: Vec<Bits>,
}

impl<'c> Trial<'c> {
    pub fn new(claim: &'c Claim) -> Self {
        Self { claim, env: Env::default(), values: Vec::with_capacity(claim.graph.steps().len()) }
    }

    /// Evaluates the steps, and returns how many assumptions fail. If any does, later steps are left out.
    ///
    /// Where an operation has a choice, `wish` is given the step and its reference result and may name another, which
    /// is taken if the operation allows it.
    pub fn run(&mut self, inputs: &[Bits], mut wish: impl FnMut(StepId, &Bits) -> Option<Bits>) -> usize {
        let (steps, assumptions) = (self.claim.graph.steps(), &self.claim.assumptions);
        let assumed = assumptions.iter().max().map_or(0, |&last| last as usize + 1);
        self.values.clear();
        self.extend(&steps[..assumed], inputs, &mut wish);
        let failed = assumptions.iter().filter(|&&bit| self.value(bit).is_zero()).count();
        if failed == 0 {
            self.extend(&steps[assumed..], inputs, &mut wish);
        }
        failed
    }

    fn extend(&mut self, steps: &[Step], inputs: &[Bits], wish: &mut impl FnMut(StepId, &Bits) -> Option<Bits>) {
        for step in steps {
            let value = match step {
                Step::Input { index, .. } => inputs[*index].clone(),
                Step::Constant(bits) => bits.clone(),
                Step::Apply(operation, operands) => {
                    let operands = self.operands(operands);
                    let reference = operation.eval(&operands, &self.env);
                    let has_choice = operation.op.is_loose() || is_arithmetic_nan(*operation, &reference);
                    let wished = has_choice.then(|| wish(self.values.len() as StepId, &reference)).flatten();
                    wished.filter(|value| operation.allows(&operands, value, &self.env)).unwrap_or(reference)
                }
            };
            self.values.push(value);
        }
    }

    pub fn value(&self, step: StepId) -> &Bits {
        &self.values[step as usize]
    }

    pub fn operands(&self, steps: &[StepId]) -> SmallVec<[Bits; Op::MAX_OPERANDS]> {
        steps.iter().map(|&step| self.value(step).clone()).collect()
    }

    /// The first agreement that does not hold, after a run in which the assumptions did.
    pub fn broken(&self) -> Option<&'c Agreement> {
        let holds = |goal: &Goal| match *goal {
            Goal::Holds(bit) => !self.value(bit).is_zero(),
            Goal::Allows { loose, result } => {
                self.claim.graph.application(loose).is_some_and(|(operation, operands)| {
                    operation.allows(&self.operands(&operands), self.value(result), &self.env)
                })
            }
        };
        self.claim.agreements.iter().find(|agreement| !agreement.goals.iter().all(holds))
    }

    /// Fails with the types, the inputs and both values if the run is a counterexample.
    pub fn judge(&self, unknowns: &Unknowns) -> Result<(), Diagnostic> {
        let Some(broken) = self.broken() else { return Ok(()) };
        let (rule, expected, found) = (unknowns.rule, self.value(broken.expected), self.value(broken.found));
        let outcome = match broken.instruction {
            None => format!("the left side gives {expected} and the right side {found}"),
            Some(name) => format!("`{name}` gives {found}, but {expected} with zeros in those bits"),
        };
        Err(rule.diagnose(format!("`{}` is false: {}, {outcome}", rule.name, self.circumstances(unknowns))))
    }

    fn circumstances(&self, unknowns: &Unknowns) -> String {
        let (Claim { graph, instance, .. }, terms) = (self.claim, &unknowns.rule.terms);
        let mut facts = Vec::new();
        for (id, term) in terms.iter() {
            if let (Kind::Variable(name), Some(ty), Some(step)) =
                (&term.kind, instance.bindings.ty(term.shape), instance.bindings.values[id.index()])
            {
                facts.push(format!("{name}:{} = {}", ty.spelled(false), self.value(step)));
            }
        }
        for &(slot, term) in &unknowns.parameters {
            if let Kind::Op { op, .. } = term.kind {
                facts.push(format!("the parameter of `{}` = {}", op.name(), instance.bindings.slots[slot]));
            }
        }
        for filled in &graph.filled {
            for &(operand, step) in filled.fillings.iter().filter(|&&(_, step)| !self.value(step).is_zero()) {
                let (name, value) = (&filled.instruction.name, self.value(step));
                facts.push(format!("{value} in the unspecified high bits of operand {} of `{name}`", operand + 1));
            }
        }
        let notes = [
            (self.env.mode.flush_f32, "f32 subnormals flushed"),
            (self.env.mode.flush_f16_f64, "f16 and f64 subnormals flushed"),
            (self.env.perturbation < 0, "approximations erring toward zero"),
            (self.env.perturbation > 0, "approximations erring away from zero"),
        ];
        facts.extend(notes.iter().filter(|(applies, _)| *applies).map(|(_, note)| note.to_string()));

        let root = &terms[unknowns.rule.left];
        let widths: Vec<_> = root.operands.iter().filter_map(|id| instance.bindings.values[id.index()]).collect();
        let widths: Vec<_> = widths.into_iter().map(|step| graph.width(step)).collect();
        let mut text = String::new();
        if let Some(operation) = terms.operation(unknowns.rule.left, &instance.bindings, graph, &widths) {
            let _ = write!(text, "for {operation} ");
        }
        text + "with " + &facts.join(", ")
    }
}

/// Whether a result is a NaN whose sign and payload are arbitrary.
pub fn is_arithmetic_nan(operation: Operation, result: &Bits) -> bool {
    operation.op.domain() == Domain::Float
        && operation.ty.format().is_some_and(|format| format.is_nan(result.low_u64()))
}

//! Instructions that are core operations, and the choices that loose ones leave.

use std::borrow::Cow;

use super::Stop;
use super::datum::{Datum, Operands, bits_of, determine};
use super::frame::Frame;
use super::policy::{Policy, leaves_freedom};
use super::promises::{is_undefined, makes_poison};
use crate::intrinsics::{self, Expansion};
use crate::ir::{Fusion, Input, InstId, Meaning, Refinement, Site};
use crate::ops::{Bits, Domain, Env, Op, Operation};
use crate::target::Isa;
use crate::term::{Builder, Program, Step, StepId};

impl<'a> Frame<'a> {
    pub fn compute(&mut self, id: InstId, meaning: &Meaning) -> Result<Datum, Stop> {
        let (mut site, mut operation) = ((id, 0), meaning.operation);
        let is_stated =
            |(_, site): &(_, Site)| self.body.refinements.as_ref().is_some_and(|all| all.contains_key(site));
        let root =
            (operation.op.domain() == Domain::Float).then(|| self.body.module.inverted_root(self.body.function, id));
        let inputs = match (self.fusion(id), root.flatten().filter(is_stated)) {
            (_, Some((radicand, stated))) => {
                (site, operation) = (stated, Operation::new(Op::Rsqrt, operation.ty));
                [Cow::Borrowed(self.value(radicand)?)].into_iter().collect()
            }
            (Some((fusion, op, stated)), _) => {
                (site, operation.op) = (stated, op);
                self.fused_operands(&fusion, operation)?
            }
            _ => meaning.inputs.iter().map(|input| self.input(input)).collect::<Result<_, _>>()?,
        };
        let (result, free) = self.operate(site, operation, &inputs.iter().map(|it| &**it).collect::<Operands<_>>())?;
        drop(inputs);
        self.freedom = self.freedom.or(free.then_some(self.body.function[id].span));
        Ok(result)
    }

    pub fn expand(&mut self, id: InstId, expansion: &Expansion) -> Result<Datum, Stop> {
        let mut values: Vec<Datum> = Vec::with_capacity(expansion.steps.len());
        for (at, step) in (0..).zip(&expansion.steps) {
            values.push(match step {
                intrinsics::Step::Argument(value) => self.value(*value)?.clone(),
                intrinsics::Step::Constant(bits) => bits.clone().into(),
                intrinsics::Step::Apply(operation, operands) => {
                    let (result, free) = self.operate((id, at), *operation, &pick(&values, operands))?;
                    self.freedom = self.freedom.or(free.then_some(self.body.function[id].span));
                    result
                }
                intrinsics::Step::Machine { id, result, operands } => {
                    evaluate(&Isa::get()[*id].meaning, *result, &pick(&values, operands), &self.env)
                }
            });
        }
        Ok(Datum::join(pick(&values, &expansion.results).into_iter().cloned()))
    }

    /// How a sum is fused with a product: as the compiler states, or else as the policy guesses.
    fn fusion(&self, id: InstId) -> Option<(Fusion, Op, Site)> {
        let function = self.body.function;
        match &self.body.refinements {
            Some(stated) => (0..2).find_map(|side| {
                let (fusion, site) = (Fusion::of(function, &function[id], side)?, Fusion::site(id, side));
                stated.contains_key(&site).then_some((fusion, Op::Fmuladd, site))
            }),
            None => Some((self.choices.policy.fusion(self.body, &function[id])?, Op::Fma, (id, 0))),
        }
    }

    fn policy(&self) -> Option<&'a Policy> {
        self.body.refinements.is_none().then_some(self.choices.policy)
    }

    /// The result of one operation, and whether another compiler could rightly give a different one.
    fn operate(&self, site: Site, operation: Operation, operands: &[&Datum]) -> Result<(Datum, bool), Stop> {
        let (function, env) = (self.body.function, &self.env);
        let (id, policy) = (site.0, self.policy());
        let refined = match &self.body.refinements {
            Some(refinements) if operation.op.is_loose() => {
                refinements.get(&site).map(|it| self.replay(it, operation, operands)).transpose()?
            }
            _ => None,
        };
        let is_folded = policy.is_some_and(|policy| policy.folds_reciprocal(&function[id]));
        let guessed_env = Env { perturbation: if is_folded { 0 } else { env.perturbation }, ..*env };
        let (flags, lanes, mut free) = (function[id].flags, operation.ty.lanes(), false);
        let result = Datum::lane_by_lane(operation, operands, |lane, operation, operands| {
            if is_undefined(operation, operands) {
                return Err(Stop::Undefined);
            }
            let operation = match self.choices.script {
                Some(script) if operation.op == Op::Fmuladd && policy.is_some() => {
                    let fused = Operation { op: Op::Fma, ..operation };
                    if let Some(unfused) = unfused_if_different(fused, operands, env).filter(|_| script.choose(2) == 1)
                    {
                        return Ok(unfused);
                    }
                    fused
                }
                _ => operation,
            };
            free = free || policy.is_some() && leaves_freedom(operation, flags, operands, env);
            let mut result = Datum::apply(operation, operands, env);
            if operation.op.is_loose() && !result.has_poison() {
                let bits = bits_of(operands);
                let chosen = match &refined {
                    Some(refined) => refined.split(lanes).nth(lane as usize),
                    None => policy.and_then(|it| it.way(operation)).map(|way| way.eval(&bits, &guessed_env).remove(0)),
                };
                match chosen {
                    Some(_) if !determine(operation, operands) => result = Datum::undef(result.width()),
                    Some(chosen) if chosen == result.bits || operation.allows(&bits, &chosen, env) => {
                        result = Datum::computed_by(operation, chosen);
                    }
                    Some(chosen) if refined.is_some() => return Err(self.refused(id, &bits, &chosen, &result.bits)),
                    _ => {}
                }
            }
            let poison = makes_poison(operation, flags, operands, &result.bits, env);
            Ok(if poison { result.poisoned() } else { result })
        })?;
        Ok((result, free))
    }

    fn input(&self, input: &Input) -> Result<Cow<'_, Datum>, Stop> {
        match input {
            Input::Value(value) => self.value(*value).map(Cow::Borrowed),
            Input::Constant(bits) => Ok(Cow::Owned(bits.clone().into())),
        }
    }

    fn fused_operands(&self, fusion: &Fusion, fma: Operation) -> Result<Operands<Cow<'_, Datum>>, Stop> {
        let mut operands: Operands<_> =
            fusion.operands.iter().map(|&it| self.value(it).map(Cow::Borrowed)).collect::<Result<_, _>>()?;
        if let Some(at) = fusion.negated {
            let negation = Datum::apply(Operation::new(Op::Fneg, fma.ty), &[&operands[at]], &self.env);
            operands[at] = Cow::Owned(negation);
        }
        Ok(operands)
    }

    /// The result of the compiler's program for a loose operation.
    fn replay(&self, refinement: &Refinement, operation: Operation, operands: &[&Datum]) -> Result<Bits, Stop> {
        let (Refinement { site: (instruction, _), program }, inputs) = (refinement, bits_of(operands));
        let is_supplied = |step: &Step| match *step {
            Step::Input { index, width } => inputs.get(index).is_some_and(|input| input.width() == width),
            _ => true,
        };
        let gives_result = matches!(*program.outputs(), [output] if program.width(output) == operation.result_bits());
        if !gives_result || !program.steps().iter().all(is_supplied) {
            let instruction = self.body.quote(*instruction);
            return Err(Stop::BadRefinement(format!("the refinement of {instruction} has the wrong types")));
        }
        // An integer has one right result, which the code must give however its approximations err.
        let perturbation = if operation.op.domain() == Domain::Int { 0 } else { self.env.perturbation };
        Ok(program.eval(&inputs, &Env { perturbation, ..self.env }).remove(0))
    }

    fn refused(&self, id: InstId, operands: &[Bits], chosen: &Bits, reference: &Bits) -> Stop {
        let operands: Vec<String> = operands.iter().map(Bits::to_string).collect();
        Stop::BadRefinement(format!(
            "the refinement of {} gives {chosen} for {}, which is too far from {reference}",
            self.body.quote(id),
            operands.join(", ")
        ))
    }
}

/// The rounded product plus the addend, unless that is what `fma` gives.
fn unfused_if_different(fma: Operation, operands: &[&Datum], env: &Env) -> Option<Datum> {
    let product = Datum::apply(Operation { op: Op::Fmul, ..fma }, &operands[..2], env);
    let sum = Datum::apply(Operation { op: Op::Fadd, ..fma }, &[&product, operands[2]], env);
    (sum.bits != fma.eval(&bits_of(operands), env)).then_some(sum)
}

fn pick<'v>(values: &'v [Datum], steps: &[StepId]) -> Operands<&'v Datum> {
    steps.iter().map(|&step| &values[step as usize]).collect()
}

/// One result of a machine instruction's meaning.
pub fn evaluate(meaning: &Program, result: u8, inputs: &[&Datum], env: &Env) -> Datum {
    let output = meaning.outputs()[usize::from(result)];
    if inputs.iter().any(|input| input.has_poison()) {
        return Datum::poison(meaning.width(output));
    }
    let mut values: Vec<Datum> = Vec::with_capacity(meaning.steps().len());
    for step in meaning.steps() {
        values.push(match step {
            Step::Input { index, .. } => inputs[*index].clone(),
            Step::Constant(bits) => bits.clone().into(),
            Step::Apply(operation, operands) => Datum::apply(*operation, &pick(&values, operands), env),
        });
    }
    values.swap_remove(output as usize)
}

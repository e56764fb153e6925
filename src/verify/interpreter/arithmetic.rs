//! Instructions that are core operations, and the choices that loose ones leave.

use std::borrow::Cow;

use super::datum::{Datum, Operands, bits_of, determine};
use super::frame::Frame;
use super::policy::{Fusion, leaves_freedom};
use super::promises::{is_undefined, makes_poison};
use super::{Choices, Interpreter, Stop};
use crate::ir::{Input, InstId, Meaning, Refinement};
use crate::ops::{Bits, Op, Operation};
use crate::target::Isa;
use crate::term::{Builder, Step};

impl Frame<'_> {
    pub fn compute(&mut self, id: InstId, meaning: &Meaning) -> Result<Datum, Stop> {
        let Interpreter { function, env, .. } = self.interpreter;
        let (flags, mut operation) = (function[id].flags, meaning.operation);
        let (refined, policy) = match self.choices {
            Choices::Stated(refinements) if operation.op.is_loose() => {
                (refinements.get(&id).map(|it| self.replay(it, operation)).transpose()?, None)
            }
            Choices::Stated(_) => (None, None),
            Choices::Guessed(policy) => (None, Some(policy)),
        };
        let inputs = match policy.and_then(|policy| policy.fusion(function, &function[id])) {
            Some(fusion) => {
                operation.op = Op::Fma;
                self.fused_operands(&fusion, operation)?
            }
            None => meaning.inputs.iter().map(|input| self.input(input)).collect::<Result<_, _>>()?,
        };

        let (lanes, mut free) = (operation.ty.lanes(), false);
        let operands: Operands<&Datum> = inputs.iter().map(|input| &**input).collect();
        let result = Datum::lane_by_lane(operation, &operands, |lane, operation, operands| {
            if is_undefined(operation, operands) {
                return Err(Stop::Undefined);
            }
            free = free || policy.is_some() && leaves_freedom(operation, flags, operands, env);
            let mut result = Datum::apply(operation, operands, env);
            if operation.op.is_loose() && !result.has_poison() {
                let bits = bits_of(operands);
                let chosen = match &refined {
                    Some(refined) => refined.split(lanes).nth(lane as usize),
                    None => policy.and_then(|it| it.way(operation)).map(|way| way.eval(&bits, env).remove(0)),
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
        drop(operands);
        drop(inputs);
        self.freedom = self.freedom.or(free.then_some(id));
        Ok(result)
    }

    fn input(&self, input: &Input) -> Result<Cow<'_, Datum>, Stop> {
        match input {
            Input::Value(value) => self.value(*value),
            Input::Constant(bits) => Ok(Cow::Owned(bits.clone().into())),
        }
    }

    fn fused_operands(&self, fusion: &Fusion, fma: Operation) -> Result<Operands<Cow<'_, Datum>>, Stop> {
        let mut operands: Operands<_> = fusion.operands.iter().map(|&it| self.value(it)).collect::<Result<_, _>>()?;
        if let Some(at) = fusion.negated {
            let negation = Datum::apply(Operation::new(Op::Fneg, fma.ty), &[&operands[at]], &self.interpreter.env);
            operands[at] = Cow::Owned(negation);
        }
        Ok(operands)
    }

    /// The result of the compiler's program for a loose operation.
    fn replay(&self, refinement: &Refinement, operation: Operation) -> Result<Bits, Stop> {
        let Refinement { instruction, inputs, program } = refinement;
        let inputs = inputs.iter().map(|&input| Ok(self.value(input)?.bits.clone()));
        let inputs: Operands<Bits> = inputs.collect::<Result<_, Stop>>()?;
        let is_supplied = |step: &Step| match *step {
            Step::Input { index, width } => inputs.get(index).is_some_and(|input| input.width() == width),
            _ => true,
        };
        let gives_result = matches!(*program.outputs(), [output] if program.width(output) == operation.result_bits());
        if !gives_result || !program.steps().iter().all(is_supplied) {
            let instruction = self.interpreter.quote(*instruction);
            return Err(Stop::BadRefinement(format!("the refinement of {instruction} has the wrong types")));
        }
        Ok(program.eval(&inputs, &self.interpreter.env).remove(0))
    }

    fn refused(&self, id: InstId, operands: &[Bits], chosen: &Bits, reference: &Bits) -> Stop {
        let operands: Vec<String> = operands.iter().map(Bits::to_string).collect();
        Stop::BadRefinement(format!(
            "the refinement of {} gives {chosen} for {}, which is too far from {reference}",
            self.interpreter.quote(id),
            operands.join(", ")
        ))
    }

    /// A call of an intrinsic that is a machine instruction.
    pub fn machine_intrinsic(&self, id: InstId, width: u32) -> Result<Datum, Stop> {
        let Interpreter { module, function, env, .. } = self.interpreter;
        let found = module.intrinsic(&function[id]).and_then(|name| Isa::get().for_intrinsic(name, width));
        let program = &found.ok_or_else(|| self.unsupported(id))?.meaning;
        let arguments = function[id].arguments().iter().map(|&argument| self.value(argument));
        let arguments: Operands<_> = arguments.collect::<Result<_, _>>()?;
        if arguments.iter().any(|argument| argument.has_poison()) {
            return Ok(Datum::poison(width));
        }
        let mut values: Vec<Datum> = Vec::with_capacity(program.steps().len());
        for step in program.steps() {
            values.push(match step {
                Step::Input { index, width } => {
                    arguments.get(*index).ok_or_else(|| self.unsupported(id))?.slice(0, *width)
                }
                Step::Constant(bits) => bits.clone().into(),
                Step::Apply(operation, ids) => {
                    Datum::apply(*operation, &ids.iter().map(|&id| &values[id as usize]).collect::<Operands<_>>(), env)
                }
            });
        }
        Ok(values.swap_remove(program.outputs()[0] as usize))
    }
}

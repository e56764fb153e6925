//! Instructions that pass an operand on unchanged. They need no classes, and so work on every type.

use super::walk::{Finding, Findings};
use crate::intrinsics::{Evaluator, Known};
use crate::ir::{CastOp, InstId, Instruction, Op, Value};
use crate::ops::Bits;

impl Findings<'_> {
    /// The one value that reaches a phi, apart from itself. Being the only one, it dominates the phi.
    pub fn only_incoming(&self, phi: InstId, evaluator: &Evaluator) -> Option<Finding> {
        let (mut only, mut arbitrary) = (None, None);
        for (value, _) in self.function[phi].incoming().filter(|&(_, block)| self.is_reachable(block)) {
            let found = match (self.resolve(value), self.known(value, evaluator)) {
                (Value::Instruction(id), _) if id == phi => continue,
                (_, Some(known)) if known.is_arbitrary() => {
                    arbitrary = arbitrary.filter(|it| *it == Known::Undef).or(Some(known));
                    continue;
                }
                (_, Some(known)) => Finding::Constant(known),
                (Value::Constant(_), None) => return None,
                (value, None) => Finding::Same(value),
            };
            if *only.get_or_insert_with(|| found.clone()) != found {
                return None;
            }
        }
        match (only, arbitrary) {
            (None, arbitrary) => arbitrary.map(Finding::Constant),
            (Some(Finding::Same(Value::Instruction(_))), Some(_)) => None,
            (Some(Finding::Same(value)), Some(Known::Undef)) => self.is_defined(value).then_some(Finding::Same(value)),
            (Some(Finding::Constant(known)), Some(Known::Undef)) if !known.is_numeric() => None,
            (only, _) => only,
        }
    }

    /// The operand that an instruction is sure to give, or may as well give.
    pub fn choice(&self, instruction: &Instruction, known: &[Option<Known>]) -> Option<Finding> {
        let operand = |at: usize| self.resolve(instruction.operands[at]);
        let is_all = |at: usize, test: fn(&Bits) -> bool| {
            known[at].as_ref().is_some_and(|known| known.all(&|lane| lane.number().is_some_and(test)))
        };
        let chosen = match instruction.op {
            Op::Select => {
                // Poison may become anything, and `undef` anything but poison.
                let yields_to = |arm: usize, other: usize| match &known[arm] {
                    Some(Known::Poison) => true,
                    Some(Known::Undef) => {
                        known[other].as_ref().map_or(self.is_defined(operand(other)), Known::is_numeric)
                    }
                    _ => operand(arm) == operand(other) || known[arm].is_some() && known[arm] == known[other],
                };
                let is_free = known[0].as_ref().is_some_and(Known::is_arbitrary);
                match () {
                    () if is_all(0, Bits::is_zero) || is_free || yields_to(1, 2) => 2,
                    () if is_all(0, Bits::is_negative) || yields_to(2, 1) => 1,
                    () => return None,
                }
            }
            Op::Freeze if self.is_defined(operand(0)) => 0,
            Op::Cast(CastOp::Bitcast) => 0,
            Op::GetElementPtr(_) if (1..known.len()).all(|at| is_all(at, Bits::is_zero)) => 0,
            Op::InsertElement | Op::InsertValue(_) if known[1] == Some(Known::Poison) => 0,
            Op::Call(_) if self.module.intrinsic(instruction) == Some("masked.load") => {
                let others = instruction.arguments().len();
                is_all(others - 1, Bits::is_zero).then_some(others)?
            }
            _ => return None,
        };
        match (operand(chosen), &known[chosen]) {
            (value, _) if self.type_of(value) != instruction.ty => None,
            (_, Some(known)) => Some(Finding::Constant(known.clone())),
            (Value::Constant(_), None) => None,
            (value, None) => Some(Finding::Same(value)),
        }
    }

    /// Whether a value is sure to hold neither `undef` nor poison.
    fn is_defined(&self, value: Value) -> bool {
        match value {
            Value::Argument(at) => self.function.parameters[at as usize].attributes.has("noundef"),
            Value::Instruction(id) => matches!(self.function[id].op, Op::Freeze),
            Value::Constant(_) => false,
        }
    }
}

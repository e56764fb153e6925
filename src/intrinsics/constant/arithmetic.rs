//! Core operations and expansions, one lane at a time.

use smallvec::SmallVec;

use super::known::lane_by_lane;
use super::{Evaluator, Known, Operand};
use crate::intrinsics::{Expansion, Step};
use crate::ir::{Denormals, TypeId, Value};
use crate::ops::{Bits, Domain, Exactness, Op, Operation};
use crate::target::Isa;
use crate::term::{self, InstId, StepId};

/// The operands of one lane.
pub type Lanes = SmallVec<[Bits; Op::MAX_OPERANDS]>;

/// Beyond so many turns, processors differ in what their sine and cosine give.
const MAX_TURNS: f64 = 256.0;

/// The value to take for an `undef` operand. Any would be right; these give the results that LLVM gives.
#[derive(Clone, Copy)]
pub enum Pick {
    Zero,
    Ones,
    LeastSigned,
    GreatestSigned,
    OtherOperand,
    NotOtherOperand,
}

impl Pick {
    fn for_op(op: Op) -> Self {
        match op {
            // All ones are a NaN.
            Op::Fadd | Op::Fsub | Op::Fmul | Op::Fdiv | Op::Frem | Op::Fma | Op::Fmuladd | Op::Fcmp => Self::Ones,
            Op::Or | Op::Umax | Op::Ctlz | Op::Cttz => Self::Ones,
            Op::Smin => Self::LeastSigned,
            Op::Smax => Self::GreatestSigned,
            Op::Eq | Op::Ne | Op::Ult | Op::Ule | Op::Slt | Op::Sle | Op::UsubSat | Op::SsubSat => Self::OtherOperand,
            Op::Minnum | Op::Maxnum | Op::Minimum | Op::Maximum | Op::Minimumnum | Op::Maximumnum => Self::OtherOperand,
            Op::UaddSat | Op::SaddSat => Self::NotOtherOperand,
            _ => Self::Zero,
        }
    }

    pub fn for_expansion(name: &str) -> Self {
        match name {
            "uadd.with.overflow" | "sadd.with.overflow" => Self::NotOtherOperand,
            "usub.with.overflow" | "ssub.with.overflow" | "scmp" | "ucmp" => Self::OtherOperand,
            _ => Self::Zero,
        }
    }

    fn value(self, width: u32, other: Option<&Bits>, is_second: bool) -> Bits {
        match (self, other) {
            (Self::OtherOperand, Some(other)) => other.clone(),
            (Self::NotOtherOperand, Some(other)) => other.not(),
            (Self::NotOtherOperand, None) if is_second => Bits::ones(width),
            (Self::Ones, _) => Bits::ones(width),
            (Self::LeastSigned, _) => Bits::sign_bit(width),
            (Self::GreatestSigned, _) => Bits::sign_bit(width).not(),
            _ => Bits::zero(width),
        }
    }
}

impl Evaluator<'_> {
    /// One lane of each operand, with a number in place of `undef` and `poison`.
    pub(super) fn numbers(&self, operands: &[Operand], lane: u32, pick: Pick) -> Option<Lanes> {
        let number = |(at, operand): (usize, &Operand)| match operand.known?.lane(lane) {
            Known::Number(bits) => Some(bits.clone()),
            Known::Undef | Known::Poison => {
                let other = operands.get(at ^ 1).and_then(|other| other.known?.lane(lane).number());
                Some(pick.value(self.module.lane_shape(operand.ty)?.width(), other, at == 1))
            }
            _ => None,
        };
        operands.iter().enumerate().map(number).collect()
    }

    /// An operation on each lane, which spreads poison. One operand may decide the result alone.
    pub(super) fn operation(
        &self,
        operation: Operation,
        ty: TypeId,
        operands: &[Operand],
        denormals: Denormals,
    ) -> Option<Known> {
        lane_by_lane(self.module, ty, operands.iter().filter_map(|it| it.known), |lane| {
            if has_poison(operands, lane) {
                return Some(Known::Poison);
            }
            match self.numbers(operands, lane, Pick::for_op(operation.op)) {
                Some(numbers) if operation.is_undefined(&numbers) => Some(Known::Poison),
                Some(numbers) => apply(operation, &numbers, denormals).map(Known::Number),
                None => decided_by_one(operation, operands, lane),
            }
        })
    }
}

pub fn has_poison(operands: &[Operand], lane: u32) -> bool {
    operands.iter().any(|operand| matches!(operand.known.map(|it| it.lane(lane)), Some(Known::Poison)))
}

/// The results that no rule can state, since a class holds neither poison nor a NaN with bits left open.
fn decided_by_one(operation: Operation, operands: &[Operand], lane: u32) -> Option<Known> {
    let known = |operand: &Operand| operand.known.map(|it| it.lane(lane).clone());
    match operation.op {
        Op::Shl | Op::Lshr | Op::Ashr | Op::Udiv | Op::Urem | Op::Sdiv | Op::Srem => {
            let second = known(&operands[1])?;
            let for_any_first = |bits: &Bits| operation.is_undefined(&[Bits::zero(bits.width()), bits.clone()]);
            second.number().is_some_and(for_any_first).then_some(Known::Poison)
        }
        Op::Fadd | Op::Fsub | Op::Fmul | Op::Fdiv | Op::Frem | Op::Fma | Op::Fmuladd | Op::Minimum | Op::Maximum => {
            let format = operation.ty.format()?;
            let is_nan = |it: Known| it == Known::Undef || it.number().is_some_and(|it| format.is_nan(it.low_u64()));
            let nan = Known::Number(Bits::new(format.width(), format.quiet_nan().into()));
            operands.iter().filter_map(known).any(is_nan).then_some(nan)
        }
        _ => None,
    }
}

/// One lane of an operation, unless only the hardware knows the result.
pub fn apply(operation: Operation, operands: &[Bits], denormals: Denormals) -> Option<Bits> {
    let is_known = match operation.op {
        Op::HwSin | Op::HwCos => operation.ty.format()?.to_f64(operands[0].low_u64()).abs() <= MAX_TURNS,
        op => op.exactness() != Exactness::Approximate,
    };
    is_known.then(|| denormals.eval(operation, operands))?
}

/// Whether an operation gives the same in every rounding mode, or is one that LLVM takes to round to nearest.
pub fn ignores_environment(op: Op) -> bool {
    matches!(op.domain(), Domain::Int | Domain::Sign)
        || matches!(op, Op::Fpclass | Op::Canonicalize | Op::Floor | Op::Ceil | Op::Ftrunc | Op::Rint | Op::Round)
}

/// The results of an expansion whose arguments are numbered by position.
pub fn run(
    expansion: &Expansion,
    arguments: &[Bits],
    apply: impl Fn(Operation, &[Bits]) -> Option<Bits>,
) -> Option<Lanes> {
    let mut values = SmallVec::<[Bits; 16]>::with_capacity(expansion.steps.len());
    for step in &expansion.steps {
        values.push(match step {
            Step::Argument(Value::Argument(at)) => arguments[*at as usize].clone(),
            Step::Argument(_) => return None,
            Step::Constant(bits) => bits.clone(),
            Step::Apply(operation, operands) => apply(*operation, &gather(&values, operands))?,
            Step::Machine { id, result, operands } => fold_machine(*id, *result, &gather(&values, operands), &apply)?,
        });
    }
    Some(gather(&values, &expansion.results))
}

/// One result of a machine instruction on constants, if nothing else bears on it and `apply` computes every step.
pub fn fold_machine(
    id: InstId,
    result: u8,
    operands: &[Bits],
    apply: impl Fn(Operation, &[Bits]) -> Option<Bits>,
) -> Option<Bits> {
    let meaning = &Some(&Isa::get()[id]).filter(|instruction| instruction.family.is_pure())?.meaning;
    let mut values = Vec::with_capacity(meaning.steps().len());
    for step in meaning.steps() {
        values.push(match step {
            term::Step::Input { index, width } => operands.get(*index).filter(|it| it.width() == *width)?.clone(),
            term::Step::Constant(bits) => bits.clone(),
            term::Step::Apply(operation, operands) => apply(*operation, &gather(&values, operands))?,
        });
    }
    Some(values.swap_remove(*meaning.outputs().get(usize::from(result))? as usize))
}

fn gather(values: &[Bits], steps: &[StepId]) -> Lanes {
    steps.iter().map(|&step| values[step as usize].clone()).collect()
}

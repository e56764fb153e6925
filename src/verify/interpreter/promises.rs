//! What flags, attributes and metadata promise, and the poison or undefined behaviour of a broken promise.
//!
//! A promise that only some values of the arbitrary bits would break counts as broken.

use super::Stop;
use super::datum::{Datum, any_may_be, bits_of, determine};
use crate::ir::{Attributes, Flags, Instruction, IntRange, Module, Op as IrOp, TypeId};
use crate::ops::{Bits, Domain, Env, FloatClasses, Op, Operation, Type};

/// The float classes that fast-math flags rule out.
fn excluded_classes(flags: Flags) -> FloatClasses {
    let classes = |flag, classes| if flags.contains(flag) { classes } else { FloatClasses::NONE };
    classes(Flags::NNAN, FloatClasses::NAN) | classes(Flags::NINF, FloatClasses::INFINITE)
}

/// Whether one lane of a division has undefined behaviour.
pub fn is_undefined(operation: Operation, operands: &[&Datum]) -> bool {
    let (Op::Udiv | Op::Urem | Op::Sdiv | Op::Srem, [dividend, divisor]) = (operation.op, operands) else {
        return false;
    };
    let width = divisor.width();
    let mut suspects = [Bits::zero(width), Bits::ones(width)].into_iter().filter(|value| divisor.admits(value));
    let least = Bits::sign_bit(width);
    let dividend = if dividend.admits(&least) { least } else { dividend.bits.clone() };
    suspects.any(|divisor| operation.is_unconstrained(&[dividend.clone(), divisor]))
}

/// Whether the operands of one lane make its result poison.
pub fn makes_poison(operation: Operation, flags: Flags, operands: &[&Datum], result: &Bits, env: &Env) -> bool {
    let width = Bits::new(operation.ty.width(), operation.ty.width().into());
    match operation.op {
        Op::Shl | Op::Lshr | Op::Ashr if operands[1].greatest().ucmp(&width).is_ge() => return true,
        Op::CtlzNonzero | Op::CttzNonzero => return operation.is_unconstrained(&[operands[0].least()]),
        Op::Fptosi | Op::Fptoui => {
            return !determine(operation, operands) || operation.is_unconstrained(&bits_of(operands));
        }
        _ if flags == Flags::NONE => return false,
        Op::Select => return false,
        op if !matches!(op.domain(), Domain::Int | Domain::ToFloat) => {
            let excluded = excluded_classes(flags);
            return excluded != FloatClasses::NONE && any_may_be(excluded, operation, operands);
        }
        _ => {}
    }
    if operation.op == Op::Or {
        return flags.contains(Flags::DISJOINT) && !operands[0].greatest().and(&operands[1].greatest()).is_zero();
    }
    !determine(operation, operands) || breaks_integer_flags(operation, flags, &bits_of(operands), result, env)
}

fn breaks_integer_flags(operation: Operation, flags: Flags, operands: &[Bits], result: &Bits, env: &Env) -> bool {
    let (a, b) = (&operands[0], &operands[operands.len() - 1]);
    let wraps = |extend: fn(&Bits, u32) -> Bits| {
        let wide = 2 * a.width();
        let exact = match operation.op {
            Op::Slice | Op::Narrow => extend(a, wide),
            Op::Shl => extend(a, wide).shl(b.low_u64() as u32),
            op => Operation::new(op, Type::scalar(wide)).eval(&[extend(a, wide), extend(b, wide)], env),
        };
        exact != extend(result, wide)
    };
    let loses_bits = || match operation.op {
        Op::Lshr | Op::Ashr => result.shl(b.low_u64() as u32) != *a,
        _ => result.mul(b) != *a,
    };
    flags.contains(Flags::NUW) && wraps(Bits::zext)
        || flags.contains(Flags::NSW) && wraps(Bits::sext)
        || flags.contains(Flags::EXACT) && loses_bits()
        || flags.contains(Flags::NNEG) && a.is_negative()
        || flags.contains(Flags::SAMESIGN) && a.is_negative() != b.is_negative()
}

/// What is promised of an argument or a result.
#[derive(Debug)]
pub struct Promise {
    /// The type, unless it is an aggregate.
    ty: Option<Type>,
    /// Each lane is in one range of each list.
    ranges: Vec<Vec<IntRange>>,
    excluded: FloatClasses,
    noundef: bool,
}

impl Promise {
    pub fn of_attributes(module: &Module, ty: TypeId, attributes: &Attributes) -> Self {
        Self {
            ty: module.shape(ty).ok(),
            ranges: attributes.range().map(|range| vec![range.clone()]).into_iter().collect(),
            excluded: FloatClasses(attributes.nofpclass()),
            noundef: attributes.has("noundef"),
        }
    }

    pub fn of_result(module: &Module, instruction: &Instruction) -> Self {
        let none = Attributes::default();
        let attributes = instruction.call().map_or(&none, |call| &call.return_attributes);
        let mut promise = Self::of_attributes(module, instruction.ty, attributes);
        promise.noundef |= instruction.attachments.get("noundef").is_some();
        promise.ranges.extend(Some(module.ranges(instruction).collect::<Vec<_>>()).filter(|list| !list.is_empty()));
        if !matches!(instruction.op, IrOp::FCmp(_)) {
            promise.excluded = promise.excluded | excluded_classes(instruction.flags);
        }
        // The flag of `llvm.abs` rules out the one negative result.
        let is_set = |flag| module.scalar_bits(flag).is_some_and(|bit| bit.bit(0));
        if let (Some("abs"), Some(ty)) = (module.intrinsic(instruction), promise.ty)
            && is_set(instruction.arguments()[1])
        {
            promise.ranges.push(vec![IntRange { start: Bits::zero(ty.width()), end: Bits::sign_bit(ty.width()) }]);
        }
        promise
    }

    /// The value, with poison in the lanes that break the promise.
    pub fn enforce(&self, mut value: Datum) -> Result<Datum, Stop> {
        if let Some(ty) = self.ty.filter(|_| !self.ranges.is_empty() || self.excluded != FloatClasses::NONE) {
            let lanes = (0..ty.lanes()).map(|lane| value.lane(lane, ty.lanes()));
            value = Datum::join(lanes.map(|lane| if self.is_kept(ty, &lane) { lane } else { lane.poisoned() }));
        }
        if self.noundef && value.has_poison() { Err(Stop::Undefined) } else { Ok(value) }
    }

    fn is_kept(&self, ty: Type, lane: &Datum) -> bool {
        let within = |list: &Vec<IntRange>| lane.certain().is_some_and(|bits| list.iter().any(|it| it.contains(bits)));
        self.ranges.iter().all(within) && ty.format().is_none_or(|format| !lane.classes(format).meets(self.excluded))
    }
}

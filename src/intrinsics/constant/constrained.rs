//! The `experimental.constrained` intrinsics: folded unless the rounding mode or an exception could show.

use super::arithmetic::{Pick, has_poison};
use super::known::lane_by_lane;
use super::{Evaluator, Known, Operand};
use crate::ir::{Denormals, FloatPredicate, Instruction};
use crate::ops::{Bits, Domain, Op, Operation, Rounded, Rounding};

/// What a call says of itself.
struct Constraints {
    operation: Operation,
    /// None if it is set at run time.
    rounding: Option<Rounding>,
    /// Whether the call must raise the exceptions that the operation raises.
    strict: bool,
    /// Whether nothing depends on its exceptions.
    ignores_exceptions: bool,
    /// Whether a quiet NaN is invalid too, as for `fcmps`.
    signals: bool,
    /// Whether rounding raises no exception, as for `nearbyint`.
    hides_inexact: bool,
}

impl Evaluator<'_> {
    pub(super) fn constrained(
        &self,
        name: &str,
        call: &Instruction,
        arguments: &[Operand],
        denormals: Denormals,
    ) -> Option<Known> {
        let op = match name {
            "fadd" | "fsub" | "fmul" | "fdiv" | "frem" | "fma" | "fmuladd" | "ceil" | "floor" | "round" => {
                Op::named(name)?
            }
            "trunc" => Op::Ftrunc,
            "rint" | "nearbyint" | "roundeven" => Op::Rint,
            "fcmp" | "fcmps" => Op::Fcmp,
            _ => return None,
        };
        let (module, count) = (self.module, op.operands().len());
        // The rounding mode or the predicate comes first. A call with neither has only its exceptions.
        let first = module.metadata_string(call.arguments()[count])?;
        let exceptions = module.metadata_string(*call.arguments().last()?)?;
        let parameter = FloatPredicate::from_name(first).map_or(0, |predicate| predicate as u32);
        let constraints = Constraints {
            operation: Operation { op, ty: module.lane_shape(arguments[0].ty)?, parameter },
            rounding: rounding(first),
            strict: exceptions == "fpexcept.strict",
            ignores_exceptions: exceptions == "fpexcept.ignore",
            signals: name == "fcmps",
            hides_inexact: matches!(name, "nearbyint" | "roundeven"),
        };
        let operands = &arguments[..count];
        lane_by_lane(module, call.ty, operands.iter().filter_map(|it| it.known), |lane| {
            match has_poison(operands, lane) {
                true => (!constraints.strict).then_some(Known::Poison),
                false => constraints.fold(&self.numbers(operands, lane, Pick::Ones)?, denormals).map(Known::Number),
            }
        })
    }
}

fn rounding(name: &str) -> Option<Rounding> {
    Some(match name {
        "round.dynamic" => return None,
        "round.tonearestaway" => Rounding::NEAREST_AWAY,
        "round.downward" => Rounding::DOWNWARD,
        "round.upward" => Rounding::UPWARD,
        "round.towardzero" => Rounding::TOWARD_ZERO,
        _ => Rounding::NEAREST,
    })
}

impl Constraints {
    fn fold(&self, operands: &[Bits], denormals: Denormals) -> Option<Bits> {
        let Operation { op, ty, .. } = self.operation;
        let format = ty.format()?;
        let Rounded { bits, inexact, invalid } =
            self.operation.eval_rounded(operands, self.rounding.unwrap_or(Rounding::NEAREST));
        let has_nan = operands.iter().any(|float| format.is_nan(float.low_u64()));
        let raises = invalid || inexact && !self.hides_inexact || self.signals && has_nan;
        let to_integer = operands.len() == 1;

        let exception_shows = raises && self.strict || invalid && to_integer && !self.ignores_exceptions;
        // An exact sum of zero still takes its sign from the mode. The other cases are the ones that LLVM keeps.
        let mode_shows = self.rounding.is_none()
            && (to_integer
                || raises && !has_nan
                || self.operation.eval_rounded(operands, Rounding::DOWNWARD).bits != bits);
        let float_result = Some(&bits).filter(|_| op.domain() == Domain::Float);
        let flush_shows = operands.iter().chain(float_result).any(|float| denormals.may_flush(format, float));
        (!exception_shows && !mode_shows && !flush_shows).then_some(bits)
    }
}

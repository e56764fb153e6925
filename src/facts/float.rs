//! Float classes of the result of an operation on one lane.

use super::Facts;
use crate::ops::{Domain, FloatClasses as Classes, FloatMode, Op, Operation};

pub(super) fn transfer(operation: Operation, operands: &[Facts], mode: FloatMode) -> Classes {
    let Operation { op, ty, .. } = operation;
    let makes_floats = matches!(op.domain(), Domain::Sign | Domain::Float | Domain::ToFloat) && !ty.has_bfloat();
    let Some(format) = ty.format().filter(|_| makes_floats) else { return Classes::ALL };
    let of = |at: usize| operands[at].classes(operands[at].width());
    let nan_if = |possible: bool| if possible { Classes::QUIET_NAN } else { Classes::NONE };
    // The classes of `numbers` with the first operand's signs, and a NaN for its NaN.
    let like_first = |numbers: Classes| {
        let sign = |side| if of(0).meets(side) { side } else { Classes::NONE };
        numbers & (sign(Classes::POSITIVE) | sign(Classes::NEGATIVE)) | nan_if(of(0).meets(Classes::NAN))
    };
    let finite = Classes::NORMAL | Classes::ZERO;

    let classes = match op {
        Op::Fneg => return of(0).negated(),
        Op::Fabs => return of(0).either_sign() & !Classes::NEGATIVE,
        Op::Copysign => return of(0).either_sign(),
        Op::Sitofp => !(Classes::NAN | Classes::SUBNORMAL),
        Op::Uitofp => Classes::POSITIVE & !Classes::SUBNORMAL,
        Op::Fpext | Op::Floor | Op::Ceil | Op::Ftrunc | Op::Rint | Op::Round | Op::FrexpMant => {
            like_first(finite | of(0) & Classes::INFINITE)
        }
        Op::Canonicalize => like_first(of(0) | Classes::ZERO),
        Op::Fptrunc | Op::Ldexp => like_first(Classes::ALL),
        Op::Sqrt | Op::Log2 => !Classes::SUBNORMAL,
        Op::Exp2 | Op::Exp | Op::Exp10 | Op::HwExp2 => Classes::POSITIVE | nan_if(of(0).meets(Classes::NAN)),
        Op::FminIeee | Op::FmaxIeee | Op::Minnum | Op::Maxnum => {
            let either = of(0) | of(1);
            let nan = either.meets(Classes::SIGNALING_NAN) || of(0).meets(Classes::NAN) && of(1).meets(Classes::NAN);
            either & !Classes::NAN | Classes::ZERO | nan_if(nan)
        }
        Op::Minimum | Op::Maximum => of(0) | of(1) | Classes::ZERO | nan_if((of(0) | of(1)).meets(Classes::NAN)),
        Op::Minimumnum | Op::Maximumnum => {
            let nan = of(0).meets(Classes::NAN) && of(1).meets(Classes::NAN);
            (of(0) | of(1)) & !Classes::NAN | Classes::ZERO | nan_if(nan)
        }
        Op::Sin | Op::Cos | Op::HwSin | Op::HwCos | Op::Frem => !Classes::INFINITE,
        _ => Classes::ALL,
    } & !Classes::SIGNALING_NAN;
    let flushed = mode.flushes(format) || op.always_flushes(format);
    if flushed { classes & !Classes::SUBNORMAL } else { classes }
}

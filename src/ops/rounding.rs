//! Float operations outside the default environment: in other rounding modes, and with their exceptions.

use rustc_apfloat::{Round, Status};

use super::{Bits, Domain, Env, FloatClasses, Op, Operation, float};

/// A rounding mode of IEEE 754.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rounding(Round);

impl Rounding {
    /// The default: to nearest, with ties to even.
    pub const NEAREST: Self = Self(Round::NearestTiesToEven);
    /// To nearest, with ties away from zero.
    pub const NEAREST_AWAY: Self = Self(Round::NearestTiesToAway);
    /// Toward minus infinity.
    pub const DOWNWARD: Self = Self(Round::TowardNegative);
    /// Toward plus infinity.
    pub const UPWARD: Self = Self(Round::TowardPositive);
    /// Toward zero.
    pub const TOWARD_ZERO: Self = Self(Round::TowardZero);
}

/// A result, and the exceptions that computing it raises.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rounded {
    /// The result.
    pub bits: Bits,
    /// Whether it was rounded. Overflow and underflow come only with this.
    pub inexact: bool,
    /// Whether the operation is invalid, or a division by zero.
    pub invalid: bool,
}

impl Operation {
    /// One lane of arithmetic, of rounding to an integer or of a quiet comparison, with subnormals kept.
    pub fn eval_rounded(self, operands: &[Bits], rounding: Rounding) -> Rounded {
        let format = self.ty.format().expect("the operation accepts its operands");
        let input = |at: usize| operands[at].low_u64();
        let any_is = |classes| operands.iter().any(|it| format.classify(it.low_u64()).meets(classes));
        let (bits, status) = match self.op {
            Op::Frem | Op::Fcmp => (self.eval(operands, &Env::default()), Status::OK),
            op => {
                let result = float::rounded(op, format, input, rounding.0);
                (Bits::new(format.width(), result.value.into()), result.status)
            }
        };
        let is_nan = self.op.domain() == Domain::Float && format.is_nan(bits.low_u64());
        Rounded {
            bits: if is_nan { Bits::new(format.width(), format.quiet_nan().into()) } else { bits },
            inexact: status.contains(Status::INEXACT),
            invalid: status.intersects(Status::INVALID_OP | Status::DIV_BY_ZERO)
                || any_is(FloatClasses::SIGNALING_NAN)
                || is_nan && !any_is(FloatClasses::NAN),
        }
    }
}

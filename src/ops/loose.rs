//! The results that a loose operation may give.

use super::{Bits, Env, FloatClasses, Format, Op, Operation, float};

/// How far a division or square root may stray: the parameter of `fdiv_loose` and `sqrt_loose`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Latitude {
    /// The error that `!fpmath` allows, in half ulps.
    pub half_ulps: u16,
    /// `arcp`: the product with the divisor's reciprocal will do.
    pub reciprocal: bool,
    /// `afn`: the hardware's approximation will do.
    pub approximate: bool,
}

impl Latitude {
    /// As a parameter: the half ulps, plus 2^16 for `arcp` and 2^17 for `afn`.
    pub fn pack(self) -> u32 {
        u32::from(self.half_ulps) | u32::from(self.reciprocal) << 16 | u32::from(self.approximate) << 17
    }

    /// The inverse of [`Latitude::pack`].
    pub fn unpack(parameter: u32) -> Self {
        Self {
            half_ulps: parameter as u16,
            reciprocal: parameter >> 16 & 1 == 1,
            approximate: parameter >> 17 & 1 == 1,
        }
    }
}

/// OpenCL's bound for `exp2` and `log2`, which `llc`'s expansions meet.
const LIBRARY_ULPS: f64 = 3.0;

impl Operation {
    /// Whether every result is right for these operands of one lane, because LLVM calls it undefined or poison.
    pub fn is_unconstrained(self, operands: &[Bits]) -> bool {
        let (a, width) = (&operands[0], self.ty.width());
        match self.op {
            Op::CtlzNonzero | Op::CttzNonzero => a.is_zero(),
            Op::Udiv | Op::Urem => operands[1].is_zero(),
            Op::Sdiv | Op::Srem => operands[1].is_zero() || *a == Bits::sign_bit(width) && operands[1].not().is_zero(),
            Op::Fptosi | Op::Fptoui => Format::of_width(a.width(), self.ty.has_bfloat())
                .is_some_and(|format| !float::to_integer(format.to_f64(a.low_u64()), width, self.op == Op::Fptosi).1),
            _ => false,
        }
    }

    /// Whether `result` is right for these operands. Where arithmetic makes a NaN, every quiet NaN is.
    pub fn allows(self, operands: &[Bits], result: &Bits, env: &Env) -> bool {
        if self.op.is_structural() {
            return *result == self.eval(operands, env);
        }
        let lane = self.on_one_lane();
        let results = result.split(self.ty.lanes());
        self.lanes_of(operands).zip(results).all(|(operands, result)| lane.allows_lane(&operands, &result, env))
    }

    fn allows_lane(self, operands: &[Bits], result: &Bits, env: &Env) -> bool {
        let reference = self.eval(operands, env);
        let Some(format) = self.ty.format().filter(|_| self.op.domain() == super::Domain::Float) else {
            return *result == reference || self.is_unconstrained(operands);
        };
        let apply = |op, operands: &[Bits]| Self::new(op, self.ty).eval(operands, env);
        let is = |expected: &Bits| {
            let quiet = |value: &Bits| format.classify(value.low_u64()) == FloatClasses::QUIET_NAN;
            result == expected || quiet(result) && quiet(expected)
        };
        let value = |bits: &Bits| format.to_f64(apply(Op::Canonicalize, std::slice::from_ref(bits)).low_u64());
        let near = |exact: f64, ulps: f64| within(format, result.low_u64(), exact, ulps, env);
        let latitude = Latitude::unpack(self.parameter);
        let stated_ulps = f64::from(latitude.half_ulps) / 2.0;
        let a = &operands[0];
        is(&reference)
            || match self.op {
                Op::Fmuladd => is(&apply(Op::Fadd, &[apply(Op::Fmul, &operands[..2]), operands[2].clone()])),
                Op::Minnum => is(&apply(Op::FminIeee, operands)),
                Op::Maxnum => is(&apply(Op::FmaxIeee, operands)),
                Op::Exp2 | Op::Log2 => near(float::real(self.op, value(a)), LIBRARY_ULPS),
                Op::SqrtLoose => {
                    near(float::real(self.op, value(a)), stated_ulps)
                        || latitude.approximate && is(&apply(Op::HwSqrt, operands))
                }
                Op::FdivLoose => {
                    let times = |inverse: Bits| is(&apply(Op::Fmul, &[a.clone(), inverse]));
                    let one = Bits::new(format.width(), format.from_f64(1.0).into());
                    near(value(a) / value(&operands[1]), stated_ulps)
                        || latitude.reciprocal && times(apply(Op::Fdiv, &[one, operands[1].clone()]))
                        || latitude.approximate && times(apply(Op::HwRcp, &operands[1..]))
                }
                _ => false,
            }
    }
}

/// Whether the float `result` is within `ulps` of `exact`, with the same sign.
fn within(format: Format, result: u64, exact: f64, ulps: f64, env: &Env) -> bool {
    if !exact.is_finite() || exact == 0.0 || format.is_nan(result) || (result & format.sign() != 0) != (exact < 0.0) {
        return false;
    }
    let largest = format.infinity() - 1;
    let below = format.from_f64(exact.abs()).min(largest);
    let below = below - u64::from(format.to_f64(below) > exact.abs());
    let gap_at = |bits: u64| format.to_f64(bits + 1) - format.to_f64(bits);
    let tolerance = ulps * gap_at(below.min(largest - 1));
    match result & !format.sign() {
        0 if env.mode.flushes(format) => exact.abs() - tolerance < format.to_f64(format.min_normal()),
        magnitude if magnitude > largest => exact.abs() + tolerance > format.to_f64(largest),
        magnitude => (format.to_f64(magnitude) - exact.abs()).abs() <= tolerance,
    }
}

//! The results that a loose operation may give.

use std::f64::consts::TAU;

use super::{Bits, Env, FloatClasses, Format, Op, Operation, Type, float};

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

/// OpenCL's bound for exponentials and logarithms, which `llc`'s expansions meet.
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

    /// Whether LLVM gives one lane no value for these operands: it is unconstrained, or shifted by its width or more.
    pub fn is_undefined(self, operands: &[Bits]) -> bool {
        match self.op {
            Op::Shl | Op::Lshr | Op::Ashr => operands[1].to_u128().is_none_or(|by| by >= self.ty.width().into()),
            _ => self.is_unconstrained(operands),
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
        let quiet = |value: &Bits| format.classify(value.low_u64()) == FloatClasses::QUIET_NAN;
        let is = |expected: &Bits| result == expected || quiet(result) && quiet(expected);
        let value =
            |at: usize| format.to_f64(Self::new(Op::Canonicalize, self.ty).eval(&operands[at..=at], env).low_u64());
        let near = |exact: f64, ulps: f64| within(format, result.low_u64(), exact, ulps, env);
        let stated_ulps = f64::from(Latitude::unpack(self.parameter).half_ulps) / 2.0;
        is(&reference)
            || match self.op {
                Op::Exp2 | Op::Exp | Op::Exp10 | Op::Log2 | Op::Log | Op::Log10 | Op::Rsqrt => {
                    near(float::real(self.op, value(0)), LIBRARY_ULPS)
                }
                Op::SqrtLoose => near(float::real(self.op, value(0)), stated_ulps),
                Op::FdivLoose => near(value(0) / value(1), stated_ulps),
                _ => false,
            }
            || self.formulas(format, operands, env).iter().any(is)
            || self.formulas_in_f32(format, operands, env).iter().any(is)
    }

    /// The results of the formulas that may stand for one lane, however far they stray.
    fn formulas(self, format: Format, operands: &[Bits], env: &Env) -> Vec<Bits> {
        let apply = |op, operands: &[Bits]| Self::new(op, self.ty).eval(operands, env);
        let number = |value: f64| Bits::new(format.width(), format.from_f64(value).into());
        let times_first = |factor: Bits| apply(Op::Fmul, &[operands[0].clone(), factor]);
        let Latitude { reciprocal, approximate, .. } = Latitude::unpack(self.parameter);
        match self.op {
            Op::Fmuladd => vec![apply(Op::Fadd, &[times_first(operands[1].clone()), operands[2].clone()])],
            Op::Minnum => vec![apply(Op::FminIeee, operands)],
            Op::Maxnum => vec![apply(Op::FmaxIeee, operands)],
            Op::SqrtLoose if approximate => vec![apply(Op::HwSqrt, operands)],
            Op::FdivLoose => {
                let exact = reciprocal.then(|| apply(Op::Fdiv, &[number(1.0), operands[1].clone()]));
                let rough = approximate.then(|| apply(Op::HwRcp, &operands[1..]));
                exact.into_iter().chain(rough).map(times_first).collect()
            }
            Op::Sin | Op::Cos => {
                let (op, turns) =
                    (if self.op == Op::Sin { Op::HwSin } else { Op::HwCos }, times_first(number(1.0 / TAU)));
                [apply(Op::Fract, std::slice::from_ref(&turns)), turns]
                    .into_iter()
                    .rev()
                    .map(|turns| apply(op, &[turns]))
                    .collect()
            }
            Op::Pow if format == Format::F32 => {
                let factors = [apply(Op::Canonicalize, &operands[1..]), apply(Op::HwLog2, &operands[..1])];
                let vanishes = factors.iter().any(|factor| factor.shl(1).is_zero());
                vec![apply(Op::HwExp2, &[if vanishes { number(0.0) } else { apply(Op::Fmul, &factors) }])]
            }
            _ => Vec::new(),
        }
    }

    /// The same for a 16-bit operation that is done in f32. `fmuladd` may not be, as it would round twice.
    fn formulas_in_f32(self, format: Format, operands: &[Bits], env: &Env) -> Vec<Bits> {
        if format.width() != 16 || self.op == Op::Fmuladd {
            return Vec::new();
        }
        let single = Type::scalar(32);
        let convert = |op, ty: Type, bits: &Bits| {
            Self::new(op, ty.with_bfloat(self.ty.has_bfloat())).eval(std::slice::from_ref(bits), env)
        };
        let widened: Vec<Bits> = operands.iter().map(|operand| convert(Op::Fpext, single, operand)).collect();
        let results = Self { ty: single, ..self }.formulas(Format::F32, &widened, env);
        results.iter().map(|result| convert(Op::Fptrunc, self.ty, result)).collect()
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
        magnitude if magnitude < format.min_normal() && env.mode.flushes(format) => false,
        magnitude if magnitude > largest => exact.abs() + tolerance > format.to_f64(largest),
        magnitude => (format.to_f64(magnitude) - exact.abs()).abs() <= tolerance,
    }
}

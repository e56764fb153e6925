//! The evaluator's float lanes, on `rustc_apfloat` and `libm` so that every host gives the same bits.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round, Status, StatusAnd};

use super::{Bits, Domain, Env, Exactness, FloatClasses, Format, Op, Operation};

/// Runs `$body` with `$float` naming the `rustc_apfloat` type of a format.
macro_rules! in_format {
    ($format:expr, $float:ident => $body:expr) => {
        match $format {
            Format::F16 => in_format!(@ Half, $float => $body),
            Format::BF16 => in_format!(@ BFloat, $float => $body),
            Format::F32 => in_format!(@ Single, $float => $body),
            Format::F64 => in_format!(@ Double, $float => $body),
        }
    };
    (@ $concrete:ty, $float:ident => $body:expr) => {{
        type $float = $concrete;
        $body
    }};
}

impl Format {
    /// The value of a bit pattern. Every format fits an `f64` exactly.
    pub fn to_f64(self, bits: u64) -> f64 {
        // Only a NaN's payload could differ among hosts.
        match self {
            Self::F64 if !self.is_nan(bits) => f64::from_bits(bits),
            Self::F32 if !self.is_nan(bits) => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(Self::F64.round(self.widen(bits))),
        }
    }

    /// The bit pattern nearest to `value`.
    pub fn from_f64(self, value: f64) -> u64 {
        match self {
            Self::F64 if !value.is_nan() => value.to_bits(),
            Self::F32 if !value.is_nan() => (value as f32).to_bits().into(),
            _ => self.round(Self::F64.widen(value.to_bits())),
        }
    }

    fn widen(self, bits: u64) -> Quad {
        in_format!(self, F => F::from_bits(bits.into()).convert(&mut false).value)
    }

    fn round(self, value: Quad) -> u64 {
        in_format!(self, F => FloatConvert::<F>::convert(value, &mut false).value.to_bits() as u64)
    }
}

pub(super) fn eval(operation: Operation, operands: &[Bits], env: &Env) -> Bits {
    let Operation { op, ty, .. } = operation;
    let format_of = |width| Format::of_width(width, ty.has_bfloat()).expect("the operation accepts its operands");
    let flushes = |format| env.mode.flushes(format) || op.always_flushes(format);
    let result = |bits: u64| {
        let format = format_of(ty.width());
        let bits = match bits {
            _ if format.is_nan(bits) => arithmetic_nan(format, env),
            _ if flushes(format) => format.flush(bits),
            _ => bits,
        };
        Bits::new(ty.width(), bits.into())
    };
    if op.domain() == Domain::ToFloat {
        return result(format_of(ty.width()).round(from_integer(&operands[0], op == Op::Sitofp)));
    }

    let format = format_of(operands[0].width());
    let raw = |at: usize| operands[at].low_u64();
    let input = |at: usize| if flushes(format) { format.flush(raw(at)) } else { raw(at) };
    let with_sign = |sign: u64| Bits::new(ty.width(), (raw(0) & !format.sign() | sign & format.sign()).into());
    match op {
        Op::Fneg => with_sign(!raw(0)),
        Op::Fabs => with_sign(0),
        Op::Copysign => with_sign(raw(1)),
        Op::Fpclass => format.classify(raw(0)).meets(FloatClasses(raw(1) as u16)).into(),
        Op::Fcmp => {
            let outcome = match format.to_f64(input(0)).partial_cmp(&format.to_f64(input(1))) {
                Some(Ordering::Equal) => 1,
                Some(Ordering::Greater) => 2,
                Some(Ordering::Less) => 4,
                None => 8,
            };
            (operation.parameter & outcome != 0).into()
        }
        Op::FrexpExp => Bits::signed(32, libm::frexp(format.to_f64(input(0))).1.into()),
        Op::Fptosi | Op::FptosiSat => to_integer(format.to_f64(input(0)), ty.width(), true).0,
        Op::Fptoui | Op::FptouiSat => to_integer(format.to_f64(input(0)), ty.width(), false).0,
        Op::Fpext | Op::Fptrunc => result(format_of(ty.width()).round(format.widen(input(0)))),
        Op::Ldexp => result(format.round(format.widen(input(0)).scalbn(raw(1) as i32))),
        Op::FmaScaled => {
            let [a, b, c] = [0, 1, 2].map(|at| format.widen(input(at)));
            result(format.round(to_odd(a.mul_add_r(b, c, Round::TowardZero)).scalbn(raw(3) as i32)))
        }
        Op::Sqrt
        | Op::SqrtLoose
        | Op::Rsqrt
        | Op::Exp2
        | Op::Exp
        | Op::Exp10
        | Op::Log2
        | Op::Log
        | Op::Log10
        | Op::Sin
        | Op::Cos => result(format.from_f64(real(op, format.to_f64(input(0))))),
        Op::Pow => result(format.from_f64(libm::pow(format.to_f64(input(0)), format.to_f64(input(1))))),
        Op::Frem => result(format.from_f64(libm::fmod(format.to_f64(input(0)), format.to_f64(input(1))))),
        _ if op.exactness() == Exactness::Approximate => {
            result(perturb(format, real(op, format.to_f64(input(0))), env.perturbation))
        }
        _ => result(rounded(op, format, input, Round::NearestTiesToEven).value),
    }
}

/// The bits that arithmetic gives in a rounding mode, and the exceptions of the operations that IEEE 754 has round.
pub(super) fn rounded(op: Op, format: Format, input: impl Fn(usize) -> u64, round: Round) -> StatusAnd<u64> {
    in_format!(format, F => arithmetic(op, |at| F::from_bits(input(at).into()), round).map(|it| it.to_bits() as u64))
}

fn arithmetic_nan(format: Format, env: &Env) -> u64 {
    let sign = env.nan_bits >> 63 << (format.width() - 1);
    sign | format.quiet_nan() | env.nan_bits & (format.min_normal() - 1)
}

fn arithmetic<F: Float>(op: Op, operand: impl Fn(usize) -> F, round: Round) -> StatusAnd<F> {
    let a = operand(0);
    match op {
        Op::Fadd => a.add_r(operand(1), round),
        Op::Fsub => a.sub_r(operand(1), round),
        Op::Fmul => a.mul_r(operand(1), round),
        Op::Fdiv | Op::FdivLoose => a.div_r(operand(1), round),
        Op::Fma | Op::Fmuladd => a.mul_add_r(operand(1), operand(2), round),
        Op::Rint => a.round_to_integral(round),
        _ => Status::OK.and(in_any_mode(op, operand)),
    }
}

fn in_any_mode<F: Float>(op: Op, operand: impl Fn(usize) -> F) -> F {
    let a = operand(0);
    let integral = |round| a.round_to_integral(round).value;
    match op {
        Op::Canonicalize => a,
        Op::Floor => integral(Round::TowardNegative),
        Op::Ceil => integral(Round::TowardPositive),
        Op::Ftrunc => integral(Round::TowardZero),
        Op::Round => integral(Round::NearestTiesToAway),
        Op::Fract => {
            let (fraction, one) = ((a - integral(Round::TowardNegative)).value, F::from_u128(1).value);
            if fraction == one { one.next_down().value } else { fraction }
        }
        Op::FrexpMant => a.frexp(&mut 0),
        Op::FminIeee | Op::FmaxIeee if a.is_signaling() || operand(1).is_signaling() => F::NAN,
        Op::Minimum => a.minimum(operand(1)),
        Op::Maximum => a.maximum(operand(1)),
        Op::FminIeee | Op::FmaxIeee | Op::Minnum | Op::Maxnum | Op::Minimumnum | Op::Maximumnum => {
            match (a, operand(1)) {
                (a, b) if a.is_nan() => b,
                (a, b) if b.is_nan() => a,
                (a, b) if matches!(op, Op::FminIeee | Op::Minnum | Op::Minimumnum) => a.minimum(b),
                (a, b) => a.maximum(b),
            }
        }
        _ => unreachable!("{op:?} is not float arithmetic"),
    }
}

/// Functions of one real number. Rounding a square root again to a narrower format is harmless.
pub(super) fn real(op: Op, x: f64) -> f64 {
    match op {
        Op::Sqrt | Op::SqrtLoose | Op::HwSqrt => libm::sqrt(x),
        Op::Exp2 | Op::HwExp2 => libm::exp2(x),
        Op::Log2 | Op::HwLog2 => libm::log2(x),
        Op::Exp => libm::exp(x),
        // `libm::exp10` can be off by two ulps.
        Op::Exp10 => libm::pow(10.0, x),
        Op::Log => libm::log(x),
        Op::Log10 => libm::log10(x),
        Op::Sin => libm::sin(x),
        Op::Cos => libm::cos(x),
        Op::HwSin if x == 0.0 => x,
        Op::HwSin => sine_of_turns(libm::remainder(x, 1.0)),
        Op::HwCos => sine_of_turns(0.25 - libm::remainder(x, 1.0).abs()),
        Op::HwRcp => 1.0 / x,
        Op::Rsqrt | Op::HwRsq => 1.0 / libm::sqrt(x),
        _ => unreachable!("{op:?} is not a function of one real"),
    }
}

/// For at most half a turn either way. Folding to a quarter turn first makes the zeros exact.
fn sine_of_turns(turns: f64) -> f64 {
    let folded = if turns.abs() > 0.25 { 0.5f64.copysign(turns) - turns } else { turns };
    libm::sin(folded * std::f64::consts::TAU) + 0.0
}

/// The normal result farthest from `exact` within the error that AMD documents: 1 ulp for f32 and 2^29 for f64.
/// The 0.51 ulp of f16 is taken as correct rounding, as LLVM takes it.
fn perturb(format: Format, exact: f64, direction: i8) -> u64 {
    let ulps: i64 = match format {
        Format::F32 => 1,
        Format::F64 => 1 << 29,
        Format::F16 | Format::BF16 => 0,
    };
    let bits = format.from_f64(exact);
    // Rounding may have used up part of the error already.
    let rounded_that_way = (format.to_f64(bits).abs() - exact.abs()) * f64::from(direction) > 0.0;
    let moved = bits.wrapping_add_signed((ulps - i64::from(rounded_that_way)).max(0) * i64::from(direction));
    let normal = |bits| format.classify(bits).meets(FloatClasses::NORMAL);
    if normal(bits) && normal(moved) { moved } else { bits }
}

/// A truncated result with its last bit set if anything was lost, which can be rounded again without harm.
fn to_odd(truncated: StatusAnd<Quad>) -> Quad {
    Quad::from_bits(truncated.value.to_bits() | u128::from(truncated.status.contains(Status::INEXACT)))
}

/// The integer, rounded to odd where it has more than 64 significant bits.
fn from_integer(value: &Bits, signed: bool) -> Quad {
    let negative = signed && value.is_negative();
    let magnitude = if negative { value.neg() } else { value.clone() };
    let dropped = (magnitude.width() - magnitude.leading_zeros()).saturating_sub(64);
    let kept = magnitude.slice(dropped, 64).low_u128() | u128::from(magnitude.trailing_zeros() < dropped);
    let float = Quad::from_u128(kept).value.scalbn(dropped as i32);
    if negative { -float } else { float }
}

/// The truncated and saturated integer, and whether it was in range.
pub(super) fn to_integer(value: f64, width: u32, signed: bool) -> (Bits, bool) {
    let whole = libm::trunc(value);
    let limit = libm::ldexp(1.0, width as i32 - i32::from(signed));
    let least = if signed { Bits::sign_bit(width) } else { Bits::zero(width) };
    if value.is_nan() {
        (Bits::zero(width), false)
    } else if whole >= limit {
        (least.not(), false)
    } else if whole < if signed { -limit } else { 0.0 } {
        (least, false)
    } else {
        let dropped = (libm::frexp(whole).1 - 64).max(0);
        let magnitude = Bits::new(width, libm::ldexp(whole.abs(), -dropped) as u128).shl(dropped as u32);
        (if whole < 0.0 { magnitude.neg() } else { magnitude }, true)
    }
}

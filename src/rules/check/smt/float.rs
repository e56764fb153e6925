//! The operations on one lane of floats, in the theory of floating point.
//!
//! That theory has one NaN, so values travel as bits and are read as floats only inside an operation.

use super::{Vector, any, bit};
use crate::ops::{Bits, FloatMode, Format, Op, Operation};

/// Exponent bits enough for any float times any power of two that leaves it finite and not zero.
const WIDE_EXPONENT: u32 = 15;

/// Bits that hold a float.
#[derive(Clone)]
pub struct Float {
    pub bits: Vector,
    pub format: Format,
}

/// The indices of a format's sort.
fn indices(format: Format) -> String {
    format!("{} {}", format.width() - format.fraction_bits() - 1, format.fraction_bits() + 1)
}

impl Float {
    /// The bits as a float of the operation.
    pub fn new(operation: Operation, bits: &Vector) -> Option<Self> {
        Some(Self { bits: bits.clone(), format: Format::of_width(bits.width, operation.ty.has_bfloat())? })
    }

    fn pattern(&self, bits: u64) -> Vector {
        self.bits.like(bits.into())
    }

    fn constant(&self, bits: u64) -> String {
        Self { bits: self.pattern(bits), format: self.format }.value()
    }

    fn magnitude(&self) -> String {
        format!("(bvand {} {})", self.bits, self.pattern(self.format.sign() - 1))
    }

    /// A signed integer that is ordered as the floats are, with both zeros as 0.
    fn rank(&self) -> String {
        format!(
            "(ite {} (bvneg {magnitude}) {magnitude})",
            self.bits.has_bit(self.bits.width - 1),
            magnitude = self.magnitude()
        )
    }

    fn at_least(&self, magnitude: u64) -> String {
        format!("(bvuge {} {})", self.magnitude(), self.pattern(magnitude))
    }

    /// The term in the theory of floating point.
    pub fn value(&self) -> String {
        format!("((_ to_fp {}) {})", indices(self.format), self.bits)
    }

    pub fn is_nan(&self) -> String {
        self.at_least(self.format.infinity() + 1)
    }

    pub fn is_quiet_nan(&self) -> String {
        self.at_least(self.format.quiet_nan())
    }

    /// With a subnormal made zero, if the mode asks for that.
    pub fn flushed(self, mode: FloatMode) -> Self {
        if !mode.flushes(self.format) {
            return self;
        }
        let (bits, sign) = (&self.bits, self.pattern(self.format.sign()));
        let text = format!("(ite {} {bits} (bvand {bits} {sign}))", self.at_least(self.format.min_normal()));
        Self { bits: Vector { text, width: bits.width }, ..self }
    }

    /// Whether it is in one of the classes whose bits are set in `classes`.
    pub fn is_in(&self, classes: &Vector) -> String {
        let format = self.format;
        let of_sign = |least: u64| {
            let member = |bits| classes.has_bit(format.classify(bits).0.trailing_zeros());
            format!(
                "(ite {} {} {})",
                self.bits.has_bit(format.width() - 1),
                member(least | format.sign()),
                member(least)
            )
        };
        let thresholds = [1, format.min_normal(), format.infinity(), format.infinity() + 1, format.quiet_nan()];
        thresholds
            .into_iter()
            .fold(of_sign(0), |below, least| format!("(ite {} {} {below})", self.at_least(least), of_sign(least)))
    }

    /// Whether its integer part fits an integer.
    pub fn fits(&self, width: u32, signed: bool) -> String {
        let (whole, (least, limit)) = (format!("(fp.roundToIntegral RTZ {})", self.value()), self.range(width, signed));
        format!("(and (not (fp.isInfinite {whole})) (fp.leq {least} {whole}) (fp.lt {whole} {limit}))")
    }

    /// The least integer, and one more than the greatest.
    fn range(&self, width: u32, signed: bool) -> (String, String) {
        let limit = libm::ldexp(1.0, width as i32 - i32::from(signed));
        let constant = |value| self.constant(self.format.from_f64(value));
        (constant(if signed { -limit } else { 0.0 }), constant(limit))
    }
}

/// The result as a float term, not yet flushed, if the operation makes a float and has an encoding.
pub fn to_float(operation: Operation, operands: &[Vector], mode: FloatMode) -> Option<String> {
    let (op, format) = (operation.op, operation.ty.format()?);
    let to_fp = format!("(_ to_fp {})", indices(format));
    match op {
        Op::Sitofp => return Some(format!("({to_fp} RNE {})", operands[0].extended(operands[0].width + 1, true))),
        Op::Uitofp => return Some(format!("({to_fp} RNE {})", operands[0].extended(operands[0].width + 1, false))),
        _ => {}
    }
    let float = |at: usize| Some(Float::new(operation, operands.get(at)?)?.flushed(mode));
    let (first, second) = (float(0)?, float(1).or(float(0))?);
    let (a, b) = (first.value(), second.value());
    let integral = |rounding: &str| format!("(fp.roundToIntegral {rounding} {a})");
    let nan_if = |condition: String, otherwise| format!("(ite {condition} (_ NaN {}) {otherwise})", indices(format));
    let ordered = |lesser: bool| {
        let (low, high) = if lesser { (&a, &b) } else { (&b, &a) };
        let chosen = format!("(or (fp.isNaN {b}) (fp.lt {low} {high}) (and (fp.eq {a} {b}) (fp.isNegative {low})))");
        format!("(ite {chosen} {a} {b})")
    };
    let signaling = |float: &Float| format!("(and {} (not {}))", float.is_nan(), float.is_quiet_nan());
    Some(match op {
        Op::Canonicalize => a.clone(),
        Op::Fadd => format!("(fp.add RNE {a} {b})"),
        Op::Fsub => format!("(fp.add RNE {a} (fp.neg {b}))"),
        Op::Fmul => format!("(fp.mul RNE {a} {b})"),
        Op::Fdiv => format!("(fp.div RNE {a} {b})"),
        Op::Fma => format!("(fp.fma RNE {a} {b} {})", float(2)?.value()),
        Op::Sqrt => format!("(fp.sqrt RNE {a})"),
        Op::Floor => integral("RTN"),
        Op::Ceil => integral("RTP"),
        Op::Ftrunc => integral("RTZ"),
        Op::Rint => integral("RNE"),
        Op::Round => integral("RNA"),
        Op::Fract => {
            let (fraction, one) = (format!("(fp.sub RNE {a} {})", integral("RTN")), format.from_f64(1.0));
            format!("(ite (fp.eq {fraction} {}) {} {fraction})", first.constant(one), first.constant(one - 1))
        }
        Op::Ldexp => {
            let (n, bias) = (&operands[1], (1 << (WIDE_EXPONENT - 1)) - 1);
            let (least, most) = (n.like(-bias / 4), n.like(bias / 4));
            let clamped = format!("(ite (bvslt {n} {least}) {least} (ite (bvsgt {n} {most}) {most} {n}))");
            let exponent = Vector { text: format!("(bvadd {clamped} {})", n.like(bias)), width: n.width };
            let fraction = format.fraction_bits();
            let power = format!("(fp #b0 {} (_ bv0 {fraction}))", exponent.slice(0, WIDE_EXPONENT));
            format!("({to_fp} RNE (fp.mul RNE ((_ to_fp {WIDE_EXPONENT} {}) RNE {a}) {power}))", fraction + 1)
        }
        Op::Minimumnum | Op::Maximumnum => ordered(op == Op::Minimumnum),
        Op::Minimum | Op::Maximum => nan_if(any([first.is_nan(), second.is_nan()]), ordered(op == Op::Minimum)),
        Op::FminIeee | Op::FmaxIeee => nan_if(any([&first, &second].map(signaling)), ordered(op == Op::FminIeee)),
        Op::Fpext | Op::Fptrunc => format!("({to_fp} RNE {a})"),
        _ => return None,
    })
}

/// The result, if the operation makes bits from floats and has an encoding.
pub fn from_float(operation: Operation, operands: &[Vector], mode: FloatMode) -> Option<String> {
    let float = |at: usize| Some(Float::new(operation, &operands[at])?.flushed(mode));
    Some(match operation.op {
        Op::Fpclass => bit(&Float::new(operation, &operands[0])?.is_in(&operands[1])),
        Op::Fcmp => {
            let (a, b) = (float(0)?, float(1)?);
            let unordered = any([a.is_nan(), b.is_nan()]);
            let ordered = |test| format!("(and (not {unordered}) ({test} {} {}))", a.rank(), b.rank());
            let outcomes = [ordered("="), ordered("bvsgt"), ordered("bvslt"), unordered].into_iter().enumerate();
            bit(&any(outcomes.filter(|(at, _)| operation.parameter >> at & 1 == 1).map(|(_, outcome)| outcome)))
        }
        op @ (Op::FptosiSat | Op::FptouiSat) => {
            let (float, width, signed) = (float(0)?, operation.ty.width(), op == Op::FptosiSat);
            let (a, (least, limit)) = (float.value(), float.range(width, signed));
            let zero = format!("(_ bv0 {width})");
            let lowest = if signed { Vector::from(&Bits::sign_bit(width)).text } else { zero.clone() };
            let within = Vector { text: format!("((_ fp.to_sbv {}) RTZ {a})", width + 1), width: width + 1 };
            let bounded = format!("(ite (fp.leq {a} {least}) {lowest} {})", within.slice(0, width));
            format!("(ite (fp.isNaN {a}) {zero} (ite (fp.geq {a} {limit}) (bvnot {lowest}) {bounded}))")
        }
        _ => return None,
    })
}

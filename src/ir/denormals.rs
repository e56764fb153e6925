//! What a function's attributes say becomes of subnormal floats, on any target.

use smallvec::SmallVec;

use super::Function;
use crate::ops::{Bits, Domain, Env, FloatClasses, FloatMode, Format, Op, Operation};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Treatment {
    Kept,
    SignedZero,
    PositiveZero,
    Unknown,
}

impl Treatment {
    fn named(name: &str) -> Self {
        match name {
            "" | "ieee" => Self::Kept,
            "preserve-sign" => Self::SignedZero,
            "positive-zero" => Self::PositiveZero,
            _ => Self::Unknown,
        }
    }

    fn apply(self, format: Format, bits: &Bits) -> Option<Bits> {
        match self {
            _ if !format.classify(bits.low_u64()).meets(FloatClasses::SUBNORMAL) => Some(bits.clone()),
            Self::Kept => Some(bits.clone()),
            Self::SignedZero => Some(Bits::new(format.width(), format.flush(bits.low_u64()).into())),
            Self::PositiveZero => Some(Bits::zero(format.width())),
            Self::Unknown => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Mode {
    results: Treatment,
    operands: Treatment,
}

impl Mode {
    const IEEE: Self = Self { results: Treatment::Kept, operands: Treatment::Kept };
    const UNKNOWN: Self = Self { results: Treatment::Unknown, operands: Treatment::Unknown };

    fn parse(text: &str) -> Self {
        let (results, operands) = text.split_once(',').unwrap_or((text, text));
        Self { results: Treatment::named(results), operands: Treatment::named(operands) }
    }
}

/// The `denormal-fp-math` attributes of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Denormals {
    single: Mode,
    others: Mode,
}

impl Denormals {
    /// Every subnormal is kept.
    pub const IEEE: Self = Self { single: Mode::IEEE, others: Mode::IEEE };

    /// The modes of a function.
    pub fn of(function: &Function) -> Self {
        let stated = |key| function.attributes.string(key).map(Mode::parse);
        let others = stated("denormal-fp-math").unwrap_or(Mode::IEEE);
        Self { single: stated("denormal-fp-math-f32").unwrap_or(others), others }
    }

    /// The same as a mode of the evaluator, which treats operands and results alike and keeps the sign.
    pub fn float_mode(self) -> Option<FloatMode> {
        let flushes = |mode: Mode| match (mode.results, mode.operands) {
            (Treatment::Kept, Treatment::Kept) => Some(false),
            (Treatment::SignedZero, Treatment::SignedZero) => Some(true),
            _ => None,
        };
        Some(FloatMode { flush_f32: flushes(self.single)?, flush_f16_f64: flushes(self.others)? })
    }

    fn mode(self, format: Format) -> Mode {
        match format {
            Format::F32 => self.single,
            // Most targets compute bfloat in f32.
            Format::BF16 if self.single != self.others => Mode::UNKNOWN,
            _ => self.others,
        }
    }

    /// Whether a mode other than IEEE's may bear on an operation.
    pub fn affect(self, operation: Operation) -> bool {
        let converts = matches!(operation.op, Op::Fpext | Op::Fptrunc) || operation.op.domain() == Domain::FromFloat;
        let is_ieee = match operation.ty.format() {
            Some(format) if !converts => self.mode(format) == Mode::IEEE,
            _ => self.single == Mode::IEEE && self.others == Mode::IEEE,
        };
        !is_ieee && !matches!(operation.op.domain(), Domain::Int | Domain::Sign) && operation.op != Op::Fpclass
    }

    /// Whether these bits are a subnormal that the function may not keep.
    pub fn may_flush(self, format: Format, bits: &Bits) -> bool {
        self.mode(format) != Mode::IEEE && format.classify(bits.low_u64()).meets(FloatClasses::SUBNORMAL)
    }

    /// One lane of an operation, unless the result depends on a mode that is set only at run time.
    pub fn eval(self, operation: Operation, operands: &[Bits]) -> Option<Bits> {
        let (op, env) = (operation.op, Env::default());
        if !self.affect(operation) {
            return Some(operation.eval(operands, &env));
        }
        let treated = |role, bits: &Bits, side: fn(Mode) -> Treatment| match Format::of_width(
            bits.width(),
            operation.ty.has_bfloat(),
        )
        .filter(|_| op.is_float(role))
        {
            Some(format) => side(self.mode(format)).apply(format, bits),
            None => Some(bits.clone()),
        };
        let read = op.operands().iter().zip(operands).map(|(&role, bits)| treated(role, bits, |mode| mode.operands));
        let read: SmallVec<[Bits; Op::MAX_OPERANDS]> = read.collect::<Option<_>>()?;
        treated(op.result(), &operation.eval(&read, &env), |mode| mode.results)
    }
}

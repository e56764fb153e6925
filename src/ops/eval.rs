//! The evaluator: operations on whole values, and on integer lanes.

use std::fmt;

use smallvec::SmallVec;

use super::{Bits, Combiner, Domain, Format, Op, Role, Type, float};

/// Which formats treat subnormal operands and results as zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FloatMode {
    /// For f32.
    pub flush_f32: bool,
    /// For f16 and f64, which the hardware sets together.
    pub flush_f16_f64: bool,
}

impl FloatMode {
    /// Whether subnormals of this format are flushed.
    pub fn flushes(self, format: Format) -> bool {
        match format {
            Format::F32 | Format::BF16 => self.flush_f32,
            Format::F16 | Format::F64 => self.flush_f16_f64,
        }
    }
}

/// Everything but the operands that a result depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Env {
    /// The function's float mode.
    pub mode: FloatMode,
    /// The sign (top bit) and payload (low bits) of the NaNs that arithmetic makes.
    pub nan_bits: u64,
    /// -1 or 1 moves the result of each approximate operation toward or away from zero by its documented error.
    pub perturbation: i8,
}

impl From<FloatMode> for Env {
    fn from(mode: FloatMode) -> Self {
        Self { mode, ..Self::default() }
    }
}

/// An operation at a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Operation {
    /// What it does.
    pub op: Op,
    /// Its own type: that of the operands for a comparison, and of the result for a conversion.
    pub ty: Type,
    /// See [`Op::has_parameter`]; 0 where there is none.
    pub parameter: u32,
}

impl Operation {
    /// An operation with no parameter.
    pub fn new(op: Op, ty: Type) -> Self {
        Self { op, ty, parameter: 0 }
    }

    /// The width of the result.
    pub fn result_bits(self) -> u32 {
        self.bits_of(self.op.result()).expect("a result has a fixed width")
    }

    fn bits_of(self, role: Role) -> Option<u32> {
        match role {
            Role::Own => Some(self.ty.bits()),
            Role::Bit => Some(self.ty.lanes()),
            Role::Word => Some(32 * self.ty.lanes()),
            Role::Mask => Some(64),
            Role::Source | Role::Whole => None,
        }
    }

    /// Whether the operation exists at this type and takes operands of these widths. `eval` requires it.
    pub fn accepts(self, widths: &[u32]) -> bool {
        let Self { op, ty, parameter } = self;
        let roles = op.operands();
        let fits = |(&role, &width): (&Role, &u32)| self.bits_of(role).is_none_or(|bits| bits == width);
        if roles.len() != widths.len() || !roles.iter().zip(widths).all(fits) {
            return false;
        }
        let source = widths[0] / ty.lanes();
        let shaped = match op {
            Op::Slice => u64::from(parameter) + u64::from(ty.bits()) <= widths[0].into(),
            Op::Concat => widths[0] + widths[1] == ty.bits(),
            Op::Zext | Op::Sext | Op::Fpext => source < ty.width(),
            Op::Narrow | Op::Fptrunc => source > ty.width(),
            Op::Bswap => ty.width().is_multiple_of(16),
            Op::Fcmp => parameter < 16,
            _ if op.domain() == Domain::Wave && ty.lanes() > 1 => false,
            _ if op.combines() => matches!(ty.width(), 32 | 64) && self.combiner().is_some(),
            Op::CountBelow | Op::Permute => ty.width() == 32 && parameter < 2,
            Op::RowPermute => widths[2] == 64 && parameter < 4,
            Op::LaneBit => matches!(ty.width(), 32 | 64),
            Op::FirstActive => ty.width() == 64,
            _ => true,
        };
        let converts = roles[0] == Role::Source;
        shaped
            && (!converts || widths[0].is_multiple_of(ty.lanes()))
            && (!converts || !op.is_float(Role::Source) || Format::of_width(source, false).is_some())
            && (!op.is_float(Role::Own) || ty.format().is_some())
    }

    /// What a reduction or a scan combines lanes with.
    pub fn combiner(self) -> Option<Combiner> {
        Combiner::numbered(self.parameter).filter(|_| self.op.combines())
    }

    /// Whether its operand is computed with every lane active, if that is not as for the operation itself.
    pub fn mode_of_operand(self) -> Option<bool> {
        match (self.op, self.parameter) {
            (Op::WholeWave, _) | (Op::ReadLane, 1) => Some(true),
            (Op::Active, _) => Some(false),
            _ => None,
        }
    }

    /// The result of `count_below` in a lane.
    pub fn count_below(self, operands: &[Bits], lane: u32) -> Bits {
        let below = ((1u64 << lane) - 1) >> (32 * self.parameter) & operands[0].low_u64();
        operands[1].add(&Bits::new(32, below.count_ones().into()))
    }

    /// The result. For a loose operation it is the reference result, which folding takes.
    pub fn eval(self, operands: &[Bits], env: &Env) -> Bits {
        match self.op {
            Op::Slice => operands[0].slice(self.parameter, self.ty.bits()),
            Op::Concat => operands[0].concat(&operands[1]),
            _ if self.ty.lanes() > 1 => {
                Bits::join(self.lanes_of(operands).map(|lane| self.on_one_lane().eval(&lane, env)))
            }
            op if op.domain() == Domain::Int => integer(op, self.ty.width(), operands),
            _ => float::eval(self, operands, env),
        }
    }

    /// The same operation on a single lane.
    pub fn on_one_lane(self) -> Self {
        Self { ty: Type::scalar(self.ty.width()).with_bfloat(self.ty.has_bfloat()), ..self }
    }

    /// The operands of each lane in turn.
    pub(super) fn lanes_of(self, operands: &[Bits]) -> impl Iterator<Item = SmallVec<[Bits; Op::MAX_OPERANDS]>> {
        let lanes = self.ty.lanes();
        (0..lanes).map(move |lane| {
            operands.iter().map(|whole| whole.slice(lane * (whole.width() / lanes), whole.width() / lanes)).collect()
        })
    }

    /// How many low bits of its amount a shift of this type reads.
    pub fn shift_amount_bits(width: u32) -> u32 {
        width.next_power_of_two().ilog2().max(4).min(width)
    }
}

/// As rules spell it: `fadd.v2f16`.
impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.op.name(), self.ty.spelled(self.op.is_float(Role::Own)))
    }
}

fn integer(op: Op, width: u32, operands: &[Bits]) -> Bits {
    let a = &operands[0];
    let b = operands.get(1).unwrap_or(a);
    let number = |count: u32| Bits::new(width, count.into());
    let amount = || b.zext(Operation::shift_amount_bits(width)).low_u64() as u32;
    let funnel = || unsigned_rem(&operands[2], &number(width)).low_u64() as u32;
    let wide = |at: usize| operands[at].zext(width + 1);
    let signed = |magnitude: Bits, negative: bool| if negative { magnitude.neg() } else { magnitude };
    let pick = |first: bool| if first { a.clone() } else { b.clone() };
    match op {
        Op::Select => operands[if a.bit(0) { 1 } else { 2 }].clone(),
        Op::Zext | Op::Narrow => a.zext(width),
        Op::Sext => a.sext(width),
        Op::And => a.and(b),
        Op::Or => a.or(b),
        Op::Xor => a.xor(b),
        Op::Shl => a.shl(amount()),
        Op::Lshr => a.lshr(amount()),
        Op::Ashr => a.ashr(amount()),
        Op::Fshl => b.concat(a).slice(width - funnel(), width),
        Op::Fshr => b.concat(a).slice(funnel(), width),
        Op::Ctpop => number(a.count_ones()),
        Op::Ctlz | Op::CtlzNonzero => number(a.leading_zeros()),
        Op::Cttz | Op::CttzNonzero => number(a.trailing_zeros()),
        Op::Bitreverse => a.reversed(),
        Op::Bswap => Bits::join(a.split(width / 8).rev()),
        Op::Add => a.add(b),
        Op::Sub => a.sub(b),
        Op::Addc => wide(0).add(&wide(1)).add(&wide(2)).zext(width),
        Op::Carry => wide(0).add(&wide(1)).add(&wide(2)).slice(width, 1),
        Op::Subb => wide(0).sub(&wide(1)).sub(&wide(2)).zext(width),
        Op::Borrow => wide(0).sub(&wide(1)).sub(&wide(2)).slice(width, 1),
        Op::UaddSat => a.add(&integer(Op::Umin, width, &[a.not(), b.clone()])),
        Op::UsubSat => pick(a.ucmp(b).is_ge()).sub(b),
        Op::SaddSat => saturate_signed(&a.sext(width + 1).add(&b.sext(width + 1))),
        Op::SsubSat => saturate_signed(&a.sext(width + 1).sub(&b.sext(width + 1))),
        Op::Mul => a.mul(b),
        Op::Umulh => a.zext(2 * width).mul(&b.zext(2 * width)).slice(width, width),
        Op::Smulh => a.sext(2 * width).mul(&b.sext(2 * width)).slice(width, width),
        Op::Udiv => unsigned_div(a, b),
        Op::Urem => unsigned_rem(a, b),
        Op::Sdiv => signed(unsigned_div(&a.abs(), &b.abs()), a.is_negative() != b.is_negative()),
        Op::Srem => signed(unsigned_rem(&a.abs(), &b.abs()), a.is_negative()),
        Op::Abs => a.abs(),
        Op::Umin => pick(a.ucmp(b).is_le()),
        Op::Umax => pick(a.ucmp(b).is_ge()),
        Op::Smin => pick(a.scmp(b).is_le()),
        Op::Smax => pick(a.scmp(b).is_ge()),
        Op::Eq => (a == b).into(),
        Op::Ne => (a != b).into(),
        Op::Ult => a.ucmp(b).is_lt().into(),
        Op::Ule => a.ucmp(b).is_le().into(),
        Op::Slt => a.scmp(b).is_lt().into(),
        Op::Sle => a.scmp(b).is_le().into(),
        _ => unreachable!("{op:?} does not work on integer lanes"),
    }
}

/// The nearest signed number with one bit fewer.
fn saturate_signed(exact: &Bits) -> Bits {
    let width = exact.width() - 1;
    match (exact.is_negative(), exact.bit(width - 1)) {
        (true, false) => Bits::sign_bit(width),
        (false, true) => Bits::sign_bit(width).not(),
        _ => exact.zext(width),
    }
}

fn unsigned_div(a: &Bits, b: &Bits) -> Bits {
    a.udiv(b).unwrap_or_else(|| Bits::ones(a.width()))
}

fn unsigned_rem(a: &Bits, b: &Bits) -> Bits {
    a.sub(&unsigned_div(a, b).mul(b))
}

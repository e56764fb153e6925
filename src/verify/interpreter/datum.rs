//! Values of which some bits are not determined, and the core operations on them.

use smallvec::SmallVec;

use crate::ops::{Bits, Domain, Env, FloatClasses, Format, Op, Operation, Role};

/// Up to this many arbitrary bits in the operands, an operation is tried on every filling.
const ENUMERATED_BITS: u32 = 4;

/// The operands of one operation.
pub type Operands<T> = SmallVec<[T; Op::MAX_OPERANDS]>;

/// A value of the interpreter.
#[derive(Clone, Debug)]
pub struct Datum {
    /// One value that it may have.
    pub bits: Bits,
    doubt: Option<Box<Doubt>>,
}

#[derive(Clone, Debug)]
struct Doubt {
    /// Bits that may be either: undef, frozen poison, the sign and payload of a NaN that arithmetic made.
    arbitrary: Bits,
    /// Bits of poison lanes. Each is arbitrary too.
    poison: Bits,
}

/// A byte of memory.
#[derive(Clone, Copy, Debug)]
pub struct Byte {
    bits: u8,
    arbitrary: u8,
    poison: u8,
}

impl Byte {
    pub const UNDEF: Self = Self { bits: 0, arbitrary: !0, poison: 0 };

    pub fn blurred(self) -> Self {
        Self { arbitrary: !0, ..self }
    }

    /// What covers both bytes.
    pub fn either(self, other: Self) -> Self {
        let arbitrary = self.bits ^ other.bits | self.arbitrary | other.arbitrary;
        Self { bits: self.bits, arbitrary, poison: self.poison | other.poison }
    }
}

impl From<u8> for Byte {
    fn from(bits: u8) -> Self {
        Self { bits, arbitrary: 0, poison: 0 }
    }
}

impl From<&[Byte]> for Datum {
    fn from(bytes: &[Byte]) -> Self {
        let gather = |field: fn(&Byte) -> u8| {
            let word = |bytes: &[Byte]| {
                Bits::new(
                    8 * bytes.len() as u32,
                    bytes.iter().rev().fold(0, |high, it| high << 8 | u128::from(field(it))),
                )
            };
            Bits::join(bytes.chunks(16).map(word))
        };
        Self::new(gather(|it| it.bits), gather(|it| it.arbitrary), gather(|it| it.poison))
    }
}

impl From<Bits> for Datum {
    fn from(bits: Bits) -> Self {
        Self { bits, doubt: None }
    }
}

impl Datum {
    fn new(bits: Bits, arbitrary: Bits, poison: Bits) -> Self {
        Self { bits, doubt: (!arbitrary.is_zero()).then(|| Box::new(Doubt { arbitrary, poison })) }
    }

    fn with_arbitrary(bits: Bits, arbitrary: Bits) -> Self {
        let poison = Bits::zero(bits.width());
        Self::new(bits, arbitrary, poison)
    }

    pub fn undef(width: u32) -> Self {
        Self::with_arbitrary(Bits::zero(width), Bits::ones(width))
    }

    pub fn poison(width: u32) -> Self {
        Self::from(Bits::zero(width)).poisoned()
    }

    /// Poison that keeps the bits, which a refinement may have counted on.
    pub fn poisoned(self) -> Self {
        let all = Bits::ones(self.width());
        Self::new(self.bits, all.clone(), all)
    }

    pub fn frozen(&self) -> Self {
        Self::with_arbitrary(self.bits.clone(), self.arbitrary())
    }

    /// The same bits, of which none is determined.
    pub fn blurred(&self) -> Self {
        Self::new(self.bits.clone(), Bits::ones(self.width()), self.poison_mask())
    }

    /// What a store of it leaves in a byte. Bits past its end are arbitrary.
    pub fn byte(&self, at: u32) -> Byte {
        let field = |bits: &Bits| bits.slice(8 * at, 8).low_u64() as u8;
        let padding = 0xffu32.checked_shl(self.width().saturating_sub(8 * at)).unwrap_or(0) as u8;
        let (arbitrary, poison) = self.doubt.as_ref().map_or((0, 0), |it| (field(&it.arbitrary), field(&it.poison)));
        Byte { bits: field(&self.bits), arbitrary: arbitrary | padding, poison }
    }

    /// One lane that an operation gave for determined operands.
    pub fn computed_by(operation: Operation, bits: Bits) -> Self {
        match operation.ty.format() {
            Some(format) if operation.op.domain() == Domain::Float && format.is_nan(bits.low_u64()) => {
                Self::with_arbitrary(bits, Bits::new(format.width(), (!format.quiet_nan()).into()))
            }
            _ => bits.into(),
        }
    }

    pub fn width(&self) -> u32 {
        self.bits.width()
    }

    /// The bits, if every one is determined.
    pub fn certain(&self) -> Option<&Bits> {
        self.doubt.is_none().then_some(&self.bits)
    }

    /// The mask of the bits that are not determined.
    pub fn arbitrary(&self) -> Bits {
        self.doubt.as_ref().map_or_else(|| Bits::zero(self.width()), |doubt| doubt.arbitrary.clone())
    }

    fn poison_mask(&self) -> Bits {
        self.doubt.as_ref().map_or_else(|| Bits::zero(self.width()), |doubt| doubt.poison.clone())
    }

    pub fn has_poison(&self) -> bool {
        self.doubt.as_ref().is_some_and(|doubt| !doubt.poison.is_zero())
    }

    /// Whether some value of this width would not do.
    pub fn constrains(&self) -> bool {
        !self.arbitrary().not().is_zero()
    }

    /// Whether it may have these bits.
    pub fn admits(&self, found: &Bits) -> bool {
        found.or(&self.arbitrary()) == self.greatest()
    }

    /// Whether it may be all that `other` may be, poison included.
    pub fn covers(&self, other: &Self) -> bool {
        self.admits(&other.least())
            && self.admits(&other.greatest())
            && other.poison_mask().and(&self.poison_mask().not()).is_zero()
    }

    /// The least unsigned value that it may have.
    pub fn least(&self) -> Bits {
        self.bits.and(&self.arbitrary().not())
    }

    /// The greatest unsigned value that it may have.
    pub fn greatest(&self) -> Bits {
        self.bits.or(&self.arbitrary())
    }

    /// The classes that it may be in, as a float.
    pub fn classes(&self, format: Format) -> FloatClasses {
        match self.certain() {
            Some(bits) => format.classify(bits.low_u64()),
            None if format.classify(self.least().low_u64()) == FloatClasses::QUIET_NAN => FloatClasses::QUIET_NAN,
            None => FloatClasses::ALL,
        }
    }

    /// Moves bits about, and their doubts with them.
    fn moved(&self, movement: impl Fn(&Bits) -> Bits) -> Self {
        match &self.doubt {
            None => movement(&self.bits).into(),
            Some(doubt) => Self::new(movement(&self.bits), movement(&doubt.arbitrary), movement(&doubt.poison)),
        }
    }

    pub fn slice(&self, at: u32, width: u32) -> Self {
        self.moved(|bits| bits.slice(at, width))
    }

    /// One of `lanes` equal parts.
    pub fn lane(&self, lane: u32, lanes: u32) -> Self {
        self.slice(lane * (self.width() / lanes), self.width() / lanes)
    }

    fn concat(&self, high: &Self) -> Self {
        let bits = self.bits.concat(&high.bits);
        if self.doubt.is_none() && high.doubt.is_none() {
            return bits.into();
        }
        Self::new(bits, self.arbitrary().concat(&high.arbitrary()), self.poison_mask().concat(&high.poison_mask()))
    }

    /// The parts side by side, the first lowest.
    pub fn join(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().reduce(|low, high| low.concat(&high)).unwrap_or_else(|| Bits::zero(0).into())
    }

    /// A copy with `part` from bit `at` up.
    pub fn replacing(&self, at: u32, part: &Self) -> Self {
        let end = at + part.width();
        self.slice(0, at).concat(part).concat(&self.slice(end, self.width() - end))
    }

    /// What covers both values.
    pub fn either(&self, other: &Self) -> Self {
        let arbitrary = self.bits.xor(&other.bits).or(&self.arbitrary()).or(&other.arbitrary());
        Self::new(self.bits.clone(), arbitrary, self.poison_mask().or(&other.poison_mask()))
    }

    /// Calls `compute` with the one-lane operation on each lane of the operands, and joins the results.
    pub fn lane_by_lane<E>(
        operation: Operation,
        operands: &[&Self],
        mut compute: impl FnMut(u32, Operation, &[&Self]) -> Result<Self, E>,
    ) -> Result<Self, E> {
        let lanes = operation.ty.lanes();
        if lanes == 1 || operation.op.is_structural() {
            return compute(0, operation, operands);
        }
        let one = |lane| {
            let parts: Operands<Self> = operands.iter().map(|operand| operand.lane(lane, lanes)).collect();
            compute(lane, operation.on_one_lane(), &parts.iter().collect::<Operands<_>>())
        };
        Ok(Self::join((0..lanes).map(one).collect::<Result<Vec<_>, E>>()?))
    }

    /// A core operation. The result covers what the evaluator gives for every value that the operands may have.
    pub fn apply(operation: Operation, operands: &[&Self], env: &Env) -> Self {
        let on_lane = |_, operation, operands: &[&Self]| Ok(Self::apply_to_lane(operation, operands, env));
        let Ok::<_, std::convert::Infallible>(result) = Self::lane_by_lane(operation, operands, on_lane);
        result
    }

    fn apply_to_lane(operation: Operation, operands: &[&Self], env: &Env) -> Self {
        let bits = operation.eval(&bits_of(operands), env);
        if operands.iter().all(|operand| operand.doubt.is_none()) {
            return Self::computed_by(operation, bits);
        }
        match (operation.op, operands) {
            (Op::Concat, [low, high]) => low.concat(high),
            (Op::Select, [condition, yes, no]) if !condition.has_poison() => {
                let (taken, other) = if condition.bits.bit(0) { (*yes, *no) } else { (*no, *yes) };
                if condition.doubt.is_none() { taken.clone() } else { taken.either(other) }
            }
            _ if operands.iter().any(|operand| operand.has_poison()) => Self::from(bits).poisoned(),
            _ if determine(operation, operands) || spreads_nan(operation, operands) => {
                Self::computed_by(operation, bits)
            }
            _ => every_filling(operation, operands, env).unwrap_or_else(|| {
                let arbitrary = arbitrary_result(operation, operands, env);
                Self::with_arbitrary(bits, arbitrary)
            }),
        }
    }
}

pub fn bits_of(operands: &[&Datum]) -> Operands<Bits> {
    operands.iter().map(|operand| operand.bits.clone()).collect()
}

/// The format of each operand of a one-lane operation, if it is a float.
pub fn formats(operation: Operation, operands: &[&Datum]) -> impl Iterator<Item = Option<Format>> {
    let format = move |(&role, operand): (&Role, &&Datum)| {
        Format::of_width(operand.width(), operation.ty.has_bfloat()).filter(|_| operation.op.is_float(role))
    };
    operation.op.operands().iter().zip(operands).map(format)
}

/// Whether some float operand of a one-lane operation may be in these classes.
pub fn any_may_be(classes: FloatClasses, operation: Operation, operands: &[&Datum]) -> bool {
    let mut typed = formats(operation, operands).zip(operands);
    typed.any(|(format, operand)| format.is_some_and(|format| operand.classes(format).meets(classes)))
}

fn quiet_nans(operation: Operation, operands: &[&Datum]) -> impl Iterator<Item = bool> {
    let typed = formats(operation, operands).zip(operands);
    typed.map(|(format, operand)| format.is_some_and(|format| operand.classes(format) == FloatClasses::QUIET_NAN))
}

/// Whether a one-lane operation reads none of its operands' arbitrary bits: arithmetic takes all quiet NaNs alike.
pub fn determine(operation: Operation, operands: &[&Datum]) -> bool {
    let arithmetic = operation.op.domain() != Domain::Sign;
    operands.iter().all(|operand| operand.doubt.is_none())
        || arithmetic && quiet_nans(operation, operands).zip(operands).all(|(nan, it)| nan || it.doubt.is_none())
}

/// Whether one operand is a NaN that makes the others irrelevant.
fn spreads_nan(operation: Operation, operands: &[&Datum]) -> bool {
    use Op::*;
    matches!(operation.op, Fadd | Fsub | Fmul | Fma | Fmuladd | Fdiv | FdivLoose | Ldexp | Fcmp)
        && quiet_nans(operation, operands).any(|nan| nan)
}

/// The result for every filling of the arbitrary bits, if they are few.
fn every_filling(operation: Operation, operands: &[&Datum], env: &Env) -> Option<Datum> {
    if operands.iter().map(|operand| operand.arbitrary().count_ones()).sum::<u32>() > ENUMERATED_BITS {
        return None;
    }
    let mut fillings = vec![bits_of(operands)];
    for (at, operand) in operands.iter().enumerate() {
        let arbitrary = operand.arbitrary();
        for bit in (0..operand.width()).filter(|&bit| arbitrary.bit(bit)) {
            let mut flipped = fillings.clone();
            let flip = Bits::new(operand.width(), 1).shl(bit);
            flipped.iter_mut().for_each(|filling| filling[at] = filling[at].xor(&flip));
            fillings.extend(flipped);
        }
    }
    let results = fillings.iter().map(|filling| Datum::computed_by(operation, operation.eval(filling, env)));
    results.reduce(|some, other| some.either(&other))
}

/// A mask of every bit of the result that the arbitrary bits of the operands can reach.
fn arbitrary_result(operation: Operation, operands: &[&Datum], env: &Env) -> Bits {
    let all = Bits::ones(operation.result_bits());
    let mut masks: Operands<Bits> = operands.iter().map(|operand| operand.arbitrary()).collect();
    let (a, b) = (operands[0], operands[operands.len() - 1]);
    match operation.op {
        Op::Fneg => a.arbitrary(),
        Op::Slice | Op::Zext | Op::Sext | Op::Narrow | Op::Bitreverse | Op::Bswap | Op::Fabs | Op::Copysign => {
            operation.eval(&masks, env)
        }
        Op::Shl | Op::Lshr | Op::Ashr | Op::Fshl | Op::Fshr if b.doubt.is_none() => {
            masks[operands.len() - 1] = b.bits.clone();
            operation.eval(&masks, env)
        }
        Op::And => a.greatest().and(&b.greatest()).xor(&a.least().and(&b.least())),
        Op::Or => a.greatest().or(&b.greatest()).xor(&a.least().or(&b.least())),
        Op::Xor => masks[0].or(&masks[1]),
        Op::Add | Op::Sub | Op::Mul => all.shl(masks[0].or(&masks[1]).trailing_zeros()),
        Op::Eq | Op::Ne => a.bits.xor(&b.bits).and(&masks[0].or(&masks[1]).not()).is_zero().into(),
        Op::Ult | Op::Ule | Op::Slt | Op::Sle => {
            let signed = matches!(operation.op, Op::Slt | Op::Sle);
            let extremes = |datum: &Datum| {
                let sign = datum.arbitrary().and(&Bits::new(datum.width(), signed.into()).shl(datum.width() - 1));
                (datum.least().xor(&sign), datum.greatest().xor(&sign))
            };
            let ((least_a, greatest_a), (least_b, greatest_b)) = (extremes(a), extremes(b));
            operation.eval(&[least_a, greatest_b], env).xor(&operation.eval(&[greatest_a, least_b], env))
        }
        _ => all,
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::ops::Type;
    use crate::verify::inputs::random_bits;

    #[test]
    fn a_result_covers_every_value_of_the_operands() {
        let rng = &mut Rng::with_seed(1);
        for op in Op::within_lane() {
            let operation = Operation { op, ty: Type::scalar(32), parameter: if op == Op::Fcmp { 5 } else { 0 } };
            let width = |role: &Role| match role {
                Role::Bit => 1,
                Role::Source | Role::Whole => 16,
                Role::Own | Role::Word | Role::Mask => 32,
            };
            let widths: Vec<u32> = op.operands().iter().map(width).collect();
            for _ in 0..if operation.accepts(&widths) { 400 } else { 0 } {
                let mut draw = |&width: &u32| {
                    let bits = random_bits(width, rng).or(&Bits::new(width, [0, 0x7fc0_0000][rng.usize(..2)]));
                    let mask = [0, 0, 1 << rng.u32(..32), 0x803f_ffff, rng.u128(..) & rng.u128(..)][rng.usize(..5)];
                    Datum::with_arbitrary(bits, Bits::new(width, mask))
                };
                let operands: Vec<Datum> = widths.iter().map(&mut draw).collect();
                let result = Datum::apply(operation, &operands.iter().collect::<Vec<_>>(), &Env::default());
                let mut fill = |it: &Datum| it.bits.xor(&it.arbitrary().and(&random_bits(it.width(), rng)));
                let filled: Vec<Bits> = operands.iter().map(&mut fill).collect();
                let found = operation.eval(&filled, &Env { nan_bits: rng.u64(..), ..Env::default() });
                assert!(result.admits(&found), "{operation} of {operands:?} is {result:?}, not {found:?}");
            }
        }
    }
}

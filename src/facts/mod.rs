//! What is known of a value on every input: bits, ranges and float classes.
//!
//! Facts of a loose operation hold for every result that it allows, and no fact rests on the sign or payload of a NaN
//! that arithmetic makes.

mod float;
mod integer;
mod known;

use smallvec::SmallVec;

pub use known::Known;

use crate::ops::{Bits, Domain, FloatClasses, FloatMode, Format, Op, Operation};

/// The facts of one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Facts {
    width: u32,
    /// Of the low 64 bits, where there are more.
    known: Known,
    /// The width of the floats that `classes` speaks of, or 0.
    float_width: u8,
    /// The classes that any lane may be in.
    classes: FloatClasses,
}

impl Facts {
    /// Nothing but the width.
    pub fn unknown(width: u32) -> Self {
        Self::of_known(width, Known::nothing(width.min(64)))
    }

    /// The facts of a constant.
    pub fn constant(bits: &Bits) -> Self {
        Self::of_known(bits.width(), Known::exactly(bits.width().min(64), bits.low_u64()))
    }

    /// A value of at most 64 bits that lies from `start` up to but without `end`, wrapping round.
    pub fn in_range(start: &Bits, end: &Bits) -> Self {
        match start.width() {
            width @ ..=64 => Self::of_known(width, Known::in_range(width, start.low_u64(), end.low_u64())),
            width => Self::unknown(width),
        }
    }

    /// A value whose lanes are floats of `float_width` bits in these classes.
    pub fn of_floats(width: u32, float_width: u32, classes: FloatClasses) -> Self {
        Self::unknown(width).with_classes(float_width, classes)
    }

    fn of_known(width: u32, known: Known) -> Self {
        Self { width, known, float_width: 0, classes: FloatClasses::ALL }
    }

    fn with_classes(self, float_width: u32, classes: FloatClasses) -> Self {
        let meaningful = classes != FloatClasses::ALL && self.width.is_multiple_of(float_width);
        if meaningful { Self { float_width: float_width as u8, classes, ..self } } else { self }
    }

    /// The bits in the value.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// What is known of the bits, if there are at most 64.
    pub fn known(&self) -> Option<&Known> {
        (self.width <= 64).then_some(&self.known)
    }

    /// The value, if the facts leave only one.
    pub fn value(&self) -> Option<Bits> {
        Some(Bits::new(self.width, self.known()?.value()?.into()))
    }

    /// The classes that the lanes may be in, taken as IEEE floats of this width.
    pub fn classes(&self, float_width: u32) -> FloatClasses {
        if u32::from(self.float_width) == float_width {
            return self.classes;
        }
        match (self.known().and_then(Known::value), Format::of_width(float_width, false)) {
            (Some(bits), Some(format)) if self.width.is_multiple_of(float_width) => {
                let lane = |at| format.classify(bits >> at & (u64::MAX >> (64 - float_width)));
                (0..self.width).step_by(float_width as usize).fold(FloatClasses::NONE, |all, at| all | lane(at))
            }
            _ => FloatClasses::ALL,
        }
    }

    /// The facts of `width` bits from bit `at`.
    pub fn slice(&self, at: u32, width: u32) -> Self {
        let low = width.min(64);
        let known = if at + low <= 64 { self.known.slice(at, low) } else { Known::nothing(low) };
        let sliced = Self::of_known(width, known);
        match u32::from(self.float_width) {
            lane if lane > 0 && at.is_multiple_of(lane) => sliced.with_classes(lane, self.classes),
            _ => sliced,
        }
    }

    fn concat(&self, high: &Self) -> Self {
        let known = match self.width {
            64.. => self.known,
            width => self.known.concat(&high.known.slice(0, high.width.min(64 - width))),
        };
        Self::of_known(self.width + high.width, known).with_classes_of(self, high)
    }

    /// Adds the classes of a value whose lanes all come from `a` or `b`.
    fn with_classes_of(self, a: &Self, b: &Self) -> Self {
        let lane = match a.float_width.max(b.float_width) {
            0 if Format::of_width(a.width, false).is_some() => a.width,
            0 => return self,
            lane => lane.into(),
        };
        self.with_classes(lane, a.classes(lane) | b.classes(lane))
    }

    /// Adds what `other` knows of the same value.
    pub fn meet(&self, other: &Self) -> Self {
        let facts = Self { known: self.known.meet(&other.known), ..*self };
        match self.float_width.max(other.float_width).into() {
            0 => facts,
            lane => facts.with_classes(lane, self.classes(lane) & other.classes(lane)),
        }
    }

    /// The facts of an operation's result.
    pub fn of(operation: Operation, operands: &[Self], mode: FloatMode) -> Self {
        let lanes = operation.ty.lanes();
        match operation.op {
            Op::Slice => operands[0].slice(operation.parameter, operation.ty.bits()),
            Op::Concat => operands[0].concat(&operands[1]),
            Op::Active | Op::WholeWave | Op::ReadLane => operands[0],
            Op::Dpp => {
                let (zero, either) =
                    (Self::constant(&Bits::zero(operation.ty.bits())), Operation::new(Op::Select, operation.ty));
                [operands[1], zero]
                    .into_iter()
                    .fold(operands[0], |a, b| Self::of(either, &[Self::unknown(1), a, b], mode))
            }
            Op::CountBelow => {
                let count = Self::in_range(&Bits::zero(32), &Bits::new(32, 33 - u128::from(operation.parameter)));
                Self::of(Operation::new(Op::Add, operation.ty), &[count, operands[1]], mode)
            }
            op if op.domain() == Domain::Wave => Self::unknown(operation.result_bits()),
            _ if lanes > 1 => {
                let of_lane = |lane: u32| {
                    let part = |whole: &Self| whole.slice(lane * (whole.width / lanes), whole.width / lanes);
                    let operands: SmallVec<[Self; Op::MAX_OPERANDS]> = operands.iter().map(part).collect();
                    Self::of(operation.on_one_lane(), &operands, mode)
                };
                (1..lanes).fold(of_lane(0), |low, lane| low.concat(&of_lane(lane)))
            }
            op => {
                let width = operation.result_bits();
                let narrow = width <= 64 && operands.iter().all(|operand| operand.width <= 64);
                let known = narrow.then(|| integer::transfer(operation, operands)).flatten();
                let facts = known.map_or_else(|| Self::unknown(width), |known| Self::of_known(width, known));
                match op {
                    Op::Select => facts.with_classes_of(&operands[1], &operands[2]),
                    _ => facts.with_classes(width, float::transfer(operation, operands, mode)),
                }
            }
        }
    }

    /// Whether the facts are true of these bits.
    pub fn admits(&self, bits: &Bits) -> bool {
        let in_classes = |format: Format| {
            bits.split(self.width / format.width()).all(|lane| format.classify(lane.low_u64()).meets(self.classes))
        };
        self.known.admits(bits.low_u64()) && Format::of_width(self.float_width.into(), false).is_none_or(in_classes)
    }
}

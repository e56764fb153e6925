//! What an encoding can do to an operand on its way in. Described once, for every instruction.

use super::Port;
use crate::ops::{Bits, Env, Op, Operation, Type};

/// A part of a 32-bit register, as SDWA and `op_sel` name it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Part {
    /// All of it.
    #[default]
    Whole,
    /// Byte 0 to 3.
    Byte(u8),
    /// Half 0 or 1.
    Half(u8),
}

impl Part {
    /// The part with `width` bits from bit `at`, if there is one.
    pub fn at(at: u32, width: u32) -> Option<Self> {
        match (at, width) {
            (0, 32) => Some(Self::Whole),
            (0 | 16, 16) => Some(Self::Half(at as u8 / 16)),
            (0 | 8 | 16 | 24, 8) => Some(Self::Byte(at as u8 / 8)),
            _ => None,
        }
    }

    /// Its first bit and its width.
    pub fn bits(self) -> (u32, u32) {
        match self {
            Self::Whole => (0, 32),
            Self::Byte(index) => (8 * u32::from(index), 8),
            Self::Half(index) => (16 * u32::from(index), 16),
        }
    }
}

/// The modifiers of one operand, in the order that they apply. The default changes nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Modifiers {
    /// The part that is read, zero-extended. For a packed operand, of 32 or 64 bits: the half that the lower lane reads.
    pub part: Part,
    /// The part is sign-extended instead.
    pub sext: bool,
    /// The upper lane of a packed operand reads the lower half: `op_sel_hi` is 0.
    pub upper_from_low: bool,
    /// The sign is cleared.
    pub abs: bool,
    /// The sign is flipped; in a packed operand, that of the lower lane.
    pub neg: bool,
    /// The sign of a packed operand's upper lane is flipped.
    pub neg_upper: bool,
}

impl Modifiers {
    /// Whether `neg` or `abs` is used.
    pub fn changes_sign(self) -> bool {
        self.neg || self.abs || self.neg_upper
    }

    /// The operand that an instruction sees when its registers hold `raw`.
    pub fn apply(self, raw: &Bits, port: Port) -> Bits {
        let ty = Type::scalar(port.ty.width());
        let on_sign =
            |op, wanted, lane| if wanted { Operation::new(op, ty).eval(&[lane], &Env::default()) } else { lane };
        let lane = |part: Part, neg| {
            let (at, width) = match part {
                Part::Whole => (0, raw.width()),
                Part::Half(half) if port.ty.lanes() > 1 => (u32::from(half) * ty.width(), ty.width()),
                _ => part.bits(),
            };
            let read = raw.slice(at, width);
            let read = if self.sext { read.sext(ty.width()) } else { read.zext(ty.width()) };
            on_sign(Op::Fneg, neg, on_sign(Op::Fabs, self.abs, read))
        };
        match port.ty.lanes() {
            1 => lane(self.part, self.neg),
            _ => lane(self.part, self.neg).concat(&lane(Part::Half((!self.upper_from_low).into()), self.neg_upper)),
        }
    }
}

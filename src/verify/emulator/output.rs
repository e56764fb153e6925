//! What an encoding can do to a vector instruction's result on its way out.

use crate::ops::{Bits, Type};
use crate::target::{Instruction, Part};

/// What becomes of the rest of a register when a part of it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rest {
    Zeros,
    /// The part's sign above it, and zeros below.
    Sign,
    Kept,
}

/// Where a result goes in its register.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub part: Part,
    pub rest: Rest,
}

impl Placement {
    pub const WHOLE: Self = Self { part: Part::Whole, rest: Rest::Zeros };

    /// The registers' new contents.
    pub fn place(self, result: &Bits, old: impl FnOnce() -> Bits) -> Bits {
        if self.part == Part::Whole {
            return result.clone();
        }
        let (at, width) = self.part.bits();
        let part = result.zext(width);
        match self.rest {
            Rest::Zeros => part.zext(32).shl(at),
            Rest::Sign => part.sext(32).shl(at),
            Rest::Kept => old().and(&Bits::ones(width).zext(32).shl(at).not()).or(&part.zext(32).shl(at)),
        }
    }
}

/// What `clamp` does to a float result: each lane is held within 0 and 1, and a NaN becomes 0.
#[derive(Clone, Copy, Debug)]
pub struct Clamp(Type);

impl Clamp {
    pub fn of(instruction: &Instruction) -> Option<Self> {
        instruction.results.first().filter(|result| result.float).map(|result| Self(result.ty))
    }

    pub fn apply(self, result: &Bits) -> Bits {
        let Self(ty) = self;
        let format = ty.format().expect("a float port has a format");
        let clamp = |lane: Bits| match format.to_f64(lane.low_u64()) {
            value if value > 1.0 => Bits::new(ty.width(), format.from_f64(1.0).into()),
            value if value > 0.0 => lane,
            _ => Bits::zero(ty.width()),
        };
        Bits::join(result.split(ty.lanes()).map(clamp))
    }
}

//! What an encoding can do to a vector instruction's result on its way out.

use crate::ops::{Bits, Env, Op, Operation, Type};
use crate::target::{Instruction, Part};
use crate::term::Step;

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

/// What `clamp` does to an instruction.
#[derive(Clone, Copy, Debug)]
pub enum Clamp {
    /// Each lane is held within 0 and 1, and a NaN becomes 0.
    Unit(Type),
    /// A sum or difference saturates.
    Saturate { operation: Operation, signed: bool, reversed: bool },
}

impl Clamp {
    pub fn of(instruction: &Instruction) -> Option<Self> {
        let result = instruction.results.first()?;
        if result.float {
            return Some(Self::Unit(result.ty));
        }
        let step = |id: u32| &instruction.meaning.steps()[id as usize];
        let Step::Apply(operation, operands) = step(instruction.meaning.outputs()[0]) else { return None };
        match (operation.op, step(operands[0]), step(*operands.get(1)?)) {
            (Op::Add | Op::Sub, Step::Input { index, .. }, Step::Input { .. }) => {
                let signed = instruction.mnemonic.rsplit('_').next()?.starts_with('i');
                Some(Self::Saturate { operation: *operation, signed, reversed: *index == 1 })
            }
            _ => None,
        }
    }

    pub fn apply(self, operands: &[Bits], result: &Bits, env: &Env) -> Bits {
        match self {
            Self::Unit(ty) => {
                let format = ty.format().expect("a float port has a format");
                let clamp = |lane: Bits| match format.to_f64(lane.low_u64()) {
                    value if value > 1.0 => Bits::new(ty.width(), format.from_f64(1.0).into()),
                    value if value > 0.0 => lane,
                    _ => Bits::zero(ty.width()),
                };
                Bits::join(result.split(ty.lanes()).map(clamp))
            }
            Self::Saturate { operation, signed, reversed } => {
                let (lanes, width) = (operation.ty.lanes(), operation.ty.width());
                let extend = |lane: Bits| if signed { lane.sext(64) } else { lane.zext(64) };
                let least = if signed { Bits::sign_bit(width) } else { Bits::zero(width) };
                let (least, greatest) = (extend(least.clone()), extend(least.not()));
                let wide = |op, a, b| Operation::new(op, Type::scalar(64)).eval(&[a, b], env);
                let saturate = |(a, b)| {
                    let exact = wide(operation.op, extend(a), extend(b));
                    wide(Op::Smin, wide(Op::Smax, exact, least.clone()), greatest.clone()).zext(width)
                };
                let (first, second) = (&operands[usize::from(reversed)], &operands[usize::from(!reversed)]);
                Bits::join(first.split(lanes).zip(second.split(lanes)).map(saturate))
            }
        }
    }
}

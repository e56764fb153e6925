//! The result of extraction: how each value is computed, with no positions or registers yet.

use smallvec::SmallVec;

use super::{Combining, LeafId, Point};
use crate::ops::{Bits, Op, Type};
use crate::target::{Encoded, Inline, Modifiers, Origin, Part, Port, Processor};

/// Where a value is kept. A narrow value is in the low bits of its register, and the rest is unspecified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// VGPRs.
    Vgpr,
    /// SGPRs, for a value that is the same in all lanes.
    Sgpr,
    /// One bit for each lane, in SGPRs. The bits of inactive lanes are unspecified.
    Mask,
    /// The scalar condition code.
    Scc,
}

impl Place {
    /// The place in words.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vgpr => "VGPRs",
            Self::Sgpr => "SGPRs",
            Self::Mask => "a lane mask",
            Self::Scc => "SCC",
        }
    }
}

/// A value's position in [`Plan::values`].
pub type ValueId = usize;

/// Where an operand comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Supply {
    /// The next of the value's inputs, from this register of it on.
    Input(u16),
    /// An inline constant.
    Inline(Inline),
    /// A literal.
    Literal(u32),
}

/// An operand of a selected instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    /// Where it comes from.
    pub supply: Supply,
    /// What is done to it.
    pub modifiers: Modifiers,
}

/// What happens to a result as it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finish {
    /// Nothing. If it is written to a part of a register, the rest is kept.
    AsItIs,
    /// The rest of the register is cleared.
    Zeros,
    /// The rest gets its sign.
    Sign,
    /// It is a float, and is clamped between 0 and 1.
    Clamp,
}

/// An instruction with operands that its encoding takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selected {
    /// The instruction and its encoding.
    pub encoded: Encoded,
    /// The operands, in the order of the assembly.
    pub operands: SmallVec<[Operand; Op::MAX_OPERANDS]>,
    /// The part of the register that it writes. If the rest is kept, that is the value's last input.
    pub destination: Part,
    /// What happens to the result.
    pub finish: Finish,
}

/// How a value comes from its inputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Definition {
    /// The skeleton defines it.
    Leaf(LeafId),
    /// A constant in registers.
    Constant(Bits),
    /// An instruction's first result.
    Instruction(Selected),
    /// The second result of the instruction that is its input.
    SecondResult,
    /// The registers of its input from this one on.
    View(u16),
    /// The registers of one input, then those of the other.
    Sequence,
    /// Its input, moved from another place.
    Copy,
    /// Its input of 64 bits, as a lane mask.
    LaneBits,
    /// A loop, which has to be put into the IR before there can be code.
    Region,
}

/// One value in one place.
#[derive(Clone, Debug)]
pub struct Value {
    /// How it is computed.
    pub definition: Definition,
    /// From which values. They come before it.
    pub inputs: SmallVec<[ValueId; Op::MAX_OPERANDS]>,
    /// Where it is.
    pub place: Place,
    /// How many bits.
    pub width: u32,
    /// The first point at which it can be computed.
    pub earliest: Point,
    /// Roughly its position in the source.
    pub source_order: u32,
    /// Whether it is computed with every lane active.
    pub whole_wave: bool,
}

/// What a use in the skeleton gets. Only an address has several ways, or other than one value.
#[derive(Clone, Debug)]
pub struct Served {
    /// Which of its ways was chosen.
    pub way: usize,
    /// The values of that way.
    pub values: SmallVec<[ValueId; Op::MAX_OPERANDS]>,
}

/// The instructions chosen for a function.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// The values that are needed, inputs first.
    pub values: Vec<Value>,
    /// What each use in the skeleton gets.
    pub uses: Vec<Served>,
    /// How lanes are combined.
    pub combinings: Vec<Combining>,
    /// Which rule application refines each loose operation that is needed.
    pub(super) refinements: Vec<usize>,
}

impl Definition {
    /// Whether one move of 64 bits can make a constant.
    pub fn moves_as_pair(bits: &Bits, place: Place, processor: &Processor) -> bool {
        let port = Port { ty: Type::scalar(64), float: false };
        bits.width() == 64
            && (place == Place::Sgpr || place == Place::Vgpr && processor.has_feature("move-b64"))
            && (processor.inline(bits, port).is_some() || Origin::literal(bits, port).is_some())
    }
}

//! The parts of a function that have a position: blocks, branches, phis and effects.

use egg::Id;
use smallvec::SmallVec;

use super::{Flow, Place, Point, Routes};
use crate::ir::GlobalId;
use crate::target::kernel::{Input, Limits};
use crate::target::ordering::{CacheBits, Waits};
use crate::target::{Inline, Instruction, Register};

/// A leaf's position in [`Skeleton::leaves`].
pub type LeafId = u32;

/// A use's position in [`Plan::uses`](super::Plan::uses).
pub type UseId = usize;

/// The ways to serve a use, each with the classes that it reads.
pub(super) type Use = SmallVec<[SmallVec<[(Id, Place); 2]>; 1]>;

/// Where a leaf comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// A phi or an effect.
    Skeleton,
    /// The register that a caller fills.
    Argument(Register),
    /// What the hardware gives a kernel.
    Input(Input),
    /// A register that holds the same throughout.
    Fixed(Register),
    /// The active lanes of the block at its point.
    Exec,
    /// The address of a global, and whether it is read from the global offset table.
    Symbol(GlobalId, bool),
}

/// A value that the skeleton defines and the e-graph takes as given.
#[derive(Clone, Debug)]
pub struct Leaf {
    /// Where it is.
    pub place: Place,
    /// How many bits.
    pub width: u32,
    /// From where on it exists.
    pub point: Point,
    /// What defines it.
    pub origin: Origin,
}

/// A leaf that is read at the start of a block, having been written at the end of others.
///
/// Besides the IR's phis, there is one for each value that is used after its loop: the value that a lane had when it
/// left is not the value that the loop's last round computed.
#[derive(Clone, Debug)]
pub struct Phi {
    /// The result.
    pub leaf: LeafId,
    /// Each block that writes it, and what. None leaves it undefined.
    pub incoming: Vec<(usize, Option<UseId>)>,
}

/// The part of an address that is in SGPRs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarAddress {
    /// There is none.
    None,
    /// A pair.
    Base,
    /// A pair, and one more that is added to it.
    BaseAndOffset,
    /// The stack or frame pointer.
    Fixed(Register),
}

/// How an instruction gets its address. The part in VGPRs comes first among the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Addressing {
    /// Whether a part is in VGPRs.
    pub vector: bool,
    /// The part in SGPRs.
    pub scalar: ScalarAddress,
    /// The bytes that the instruction adds, and for one that reaches two places, those for the second.
    pub offsets: [i32; 2],
}

/// A load, a store or an atomic, but for its address.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    /// The instruction.
    pub instruction: &'static Instruction,
    /// What it tells the caches.
    pub bits: CacheBits,
    /// Whether it reads memory that nothing writes.
    pub invariant: bool,
}

/// What an effect does.
#[derive(Clone, Debug)]
pub enum Work {
    /// The first operand is the address, with one way for each addressing. A cache instruction has neither.
    Memory(Access, SmallVec<[Addressing; 2]>),
    /// Waits until earlier accesses are done. With no counter it only keeps other effects in order.
    Wait(Waits),
    /// Any other single instruction.
    Single(&'static Instruction),
    /// The first operand is the address. The results come in these registers.
    Call(Option<GlobalId>, Vec<Register>),
}

/// An operand of an effect.
#[derive(Clone, Copy, Debug)]
pub enum Given {
    /// A value in any registers.
    Use(UseId),
    /// A value in this register.
    Pinned(UseId, Register),
    /// An inline constant.
    Inline(Inline),
    /// A number in the instruction.
    Literal(u32),
    /// The mask of active lanes.
    Exec,
}

/// An instruction that depends on its position: it reaches memory, reads EXEC, or calls.
#[derive(Clone, Debug)]
pub struct Effect {
    /// What it does.
    pub work: Work,
    /// What it reads.
    pub operands: SmallVec<[Given; 3]>,
    /// What it defines.
    pub results: SmallVec<[LeafId; 1]>,
    /// The effects of its block that it must stay behind, by position.
    pub follows: SmallVec<[u32; 2]>,
    /// Whether it must run even if its results are not used.
    pub essential: bool,
    /// Its position in the source, on the scale of [`Value::source_order`](super::Value::source_order).
    pub source_order: u32,
}

/// What a block holds besides pure values.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// Its phis.
    pub phis: Vec<Phi>,
    /// Its effects, in order.
    pub effects: Vec<Effect>,
    /// What chooses between two successors: a lane mask if the branch is divergent, and else SCC.
    pub condition: Option<UseId>,
    /// Whether some active lane always goes to the first of them.
    pub sends_one: bool,
}

/// A function without its pure values.
#[derive(Clone, Debug)]
pub struct Skeleton {
    /// The order of the blocks, and their loops.
    pub flow: Flow,
    /// How the wave goes through them.
    pub routes: Routes,
    /// The blocks, in that order.
    pub blocks: Vec<Block>,
    /// What the skeleton defines.
    pub leaves: Vec<Leaf>,
    /// What the last block returns, and in which registers.
    pub results: Vec<(Register, UseId)>,
    /// Whether the hardware starts it, and no caller.
    pub is_kernel: bool,
    /// The register at which its frame starts. A kernel's starts at zero.
    pub frame_base: Option<Register>,
    /// The bytes of each lane's frame that arguments and allocas take.
    pub frame_bytes: u32,
    /// The registers that it may use.
    pub limits: Limits,
    pub(super) uses: Vec<Use>,
}

impl Skeleton {
    /// The uses that a block itself makes, without those of phis.
    pub fn uses_in(&self, block: usize) -> impl Iterator<Item = UseId> {
        let operands = self.blocks[block].effects.iter().flat_map(|effect| &effect.operands);
        let effects = operands.filter_map(|&given| match given {
            Given::Use(used) | Given::Pinned(used, _) => Some(used),
            _ => None,
        });
        let results = self.results.iter().filter(move |_| block + 1 == self.blocks.len()).map(|&(_, value)| value);
        effects.chain(self.blocks[block].condition).chain(results)
    }
}

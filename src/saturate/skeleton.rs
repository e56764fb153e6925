//! The parts of a function that have a position: blocks, branches, phis and memory operations.

use egg::Id;

use super::{Flow, Place, Point};
use crate::target::Register;
use crate::term::InstId;

/// A leaf's position in [`Skeleton::leaves`].
pub type LeafId = u32;

/// A use's position in [`Plan::uses`](super::Plan::uses).
pub type UseId = usize;

/// A value that the skeleton defines and the e-graph takes as given.
#[derive(Clone, Debug)]
pub struct Leaf {
    /// Where it is.
    pub place: Place,
    /// How many bits.
    pub width: u32,
    /// From where on it exists.
    pub point: Point,
    /// The register that it arrives in, if it is an argument.
    pub argument: Option<Register>,
}

/// A class that the skeleton reads.
#[derive(Clone, Copy, Debug)]
pub(super) struct Use {
    pub class: Id,
    pub place: Place,
    /// Whether it is an address, part of which may go in the instruction's offset.
    pub address: bool,
}

/// A leaf that is read at the start of a block, having been written at the end of others.
///
/// Besides the IR's phis, there is one for each value that is used after its loop: the value that a lane had when it
/// left is not the value that the loop's last round computed.
#[derive(Clone, Debug)]
pub struct Phi {
    /// The result.
    pub leaf: LeafId,
    /// Each block that writes it, and what.
    pub incoming: Vec<(usize, UseId)>,
}

/// An access to global memory.
#[derive(Clone, Copy, Debug)]
pub enum Effect {
    /// A load.
    Load {
        /// The instruction.
        instruction: InstId,
        /// The address.
        address: UseId,
        /// The result.
        leaf: LeafId,
    },
    /// A store.
    Store {
        /// The instruction.
        instruction: InstId,
        /// The address.
        address: UseId,
        /// The value.
        data: UseId,
    },
}

/// A way out of a block.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    /// The block that it leads to.
    pub target: usize,
    /// A lane mask, and whether lanes take the edge where it is set or where it is clear. None for all lanes.
    pub condition: Option<(UseId, bool)>,
}

/// What a block holds besides pure values.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// Its phis.
    pub phis: Vec<Phi>,
    /// Its memory operations, in order.
    pub effects: Vec<Effect>,
    /// Its edges, one for each target.
    pub edges: Vec<Edge>,
}

/// A function without its pure values.
#[derive(Clone, Debug)]
pub struct Skeleton {
    /// The order of the blocks, and their loops.
    pub flow: Flow,
    /// The blocks, in that order.
    pub blocks: Vec<Block>,
    /// What the skeleton defines.
    pub leaves: Vec<Leaf>,
    /// What the last block returns, and in which registers.
    pub results: Vec<(Register, UseId)>,
    pub(super) uses: Vec<Use>,
}

impl Skeleton {
    /// The uses that a block itself makes, without those of phis.
    pub fn uses_in(&self, block: usize) -> impl Iterator<Item = UseId> {
        let effects = self.blocks[block].effects.iter().flat_map(|effect| match *effect {
            Effect::Load { address, .. } => [Some(address), None],
            Effect::Store { address, data, .. } => [Some(address), Some(data)],
        });
        let conditions = self.blocks[block].edges.iter().map(|edge| edge.condition.map(|(mask, _)| mask));
        let results = self.results.iter().filter(move |_| block + 1 == self.blocks.len()).map(|&(_, value)| value);
        effects.chain(conditions).flatten().chain(results)
    }
}

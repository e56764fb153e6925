//! The nodes of the e-graph.

use egg::{Id, Language};

use super::LeafId;
use crate::ops::{Op, Operation};
use crate::term::InstId;

/// A node without its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Head {
    /// A core operation.
    Op(Operation),
    /// A constant, by its position in the e-graph's table.
    Constant(u32),
    /// A value that the skeleton defines.
    Leaf(LeafId),
    /// The low bits of an instruction's result. An instruction with two results has a class of its own, which only
    /// [`Head::Result`] reads.
    Instruction { id: InstId, width: u32 },
    /// The low bits of one result of its operand.
    Result { index: u8, width: u32 },
    /// Any one of its operands. They differ only where the program is undefined, which is too little to merge them.
    AnyOf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node {
    pub head: Head,
    count: u8,
    operands: [Id; Op::MAX_OPERANDS],
}

impl Node {
    pub fn new(head: Head, given: &[Id]) -> Self {
        let operands = std::array::from_fn(|at| given.get(at).copied().unwrap_or_default());
        Self { head, count: given.len() as u8, operands }
    }
}

impl Language for Node {
    // egg indexes classes by this for its own matcher, which is not used.
    type Discriminant = ();

    fn discriminant(&self) {}

    fn matches(&self, _: &Self) -> bool {
        true
    }

    fn children(&self) -> &[Id] {
        &self.operands[..usize::from(self.count)]
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.operands[..usize::from(self.count)]
    }
}

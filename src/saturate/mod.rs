//! From a function's IR to a choice of instructions.
//!
//! Lifting splits the function into a [`Skeleton`] of blocks, phis and memory operations, and an e-graph of the pure
//! values that these use. Rules fire as nodes go in. The e-graph then becomes an extraction problem over values and
//! the places that they can be in, whose answer is a [`Plan`].

mod analysis;
mod divergence;
mod driver;
mod flow;
mod lift;
mod node;
mod operands;
mod plan;
mod problem;
mod skeleton;
mod witness;

pub use driver::{Effort, Saturator, Statistics};
pub use flow::{Flow, FlowBlock, Point};
pub use lift::Lifted;
pub use plan::{Definition, Operand, Place, Plan, Selected, Supply, Value, ValueId};
pub use skeleton::{Block, Edge, Effect, Leaf, LeafId, Phi, Skeleton, UseId};

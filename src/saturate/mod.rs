//! From a function's IR to a choice of instructions.
//!
//! Lifting splits the function into a [`Skeleton`] of blocks, phis and memory operations, and an e-graph of the pure
//! values that these use. Rules fire as nodes go in. The e-graph then becomes an extraction problem over values and
//! the places that they can be in, whose answer is a [`Plan`].

mod account;
mod analysis;
mod bytes;
mod crossing;
mod destinations;
mod divergence;
mod driver;
mod equalities;
mod flow;
mod forks;
mod inspect;
mod lift;
mod machine;
mod node;
mod operands;
mod phases;
mod plan;
mod pointers;
mod problem;
mod routes;
mod settings;
mod skeleton;
mod strategies;
mod trace;
mod transfers;
mod witness;

pub use account::{Account, Candidate, Decision};
use driver::Saturator;
pub(crate) use equalities::Equalities;
pub use flow::{Flow, FlowBlock, Point};
pub use inspect::NodeView;
pub use lift::{Lifted, have_uniform_addresses};
pub use plan::{Definition, Finish, Operand, Place, Plan, Selected, Served, Supply, Value, ValueId};
pub use routes::{Route, Routes, Station};
pub use settings::{Effort, Settings, Statistics, Stop};
pub use skeleton::{
    Access, Addressing, Block, Effect, Given, Leaf, LeafId, Origin, Phi, ScalarAddress, Skeleton, UseId, Work,
};
pub use strategies::Combining;
pub use trace::{Miss, RuleWork};

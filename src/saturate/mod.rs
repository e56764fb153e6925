//! From a function's IR to a choice of instructions.
//!
//! Lifting splits the function into a [`Skeleton`] of blocks, phis and memory operations, and an e-graph of the pure
//! values that these use. Rules fire as nodes go in. The e-graph then becomes an extraction problem over values and
//! the places that they can be in, whose answer is a [`Plan`].

mod account;
mod analysis;
mod divergence;
mod driver;
mod flow;
mod inspect;
mod lift;
mod machine;
mod node;
mod operands;
mod plan;
mod problem;
mod settings;
mod skeleton;
mod trace;
mod witness;

pub use account::{Account, Candidate, Decision};
use driver::Saturator;
pub use flow::{Flow, FlowBlock, Point};
pub use inspect::NodeView;
pub use lift::Lifted;
pub use plan::{Definition, Operand, Place, Plan, Selected, Supply, Value, ValueId};
pub use settings::{Effort, Settings, Statistics, Stop};
pub use skeleton::{Block, Edge, Effect, Leaf, LeafId, Phi, Skeleton, UseId};
pub use trace::{Miss, RuleWork};

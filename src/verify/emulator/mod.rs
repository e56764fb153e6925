//! Runs assembly text on a whole wave, and holds it to the rules of the machine and of the calling convention.

mod assembly;
mod caller;
mod constant;
mod decode;
mod output;
mod recipes;
mod registers;
mod routine;
mod stack;
mod syntax;
mod waits;
mod wave;

pub use assembly::Assembly;
pub(super) use caller::{Call, Returned};
pub(super) use recipes::RECIPE_SCALES;
pub(super) use registers::LANES;
pub(super) use routine::Routine;

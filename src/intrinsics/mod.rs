//! What the intrinsics mean that are more than one core operation.
//!
//! Each is written once, as terms in `generic.terms` or `amdgcn.terms`, or as the `:intrinsic` of an entry in `isa/`.
//! The compiler and the interpreter both work from the [`Expansion`] of a call.
//! The [`Evaluator`] computes any instruction on constants.

mod constant;
mod definition;
mod expansion;
mod repeated;

pub use constant::{Address, Evaluator, Known, fold_machine};
pub use expansion::{Expansion, Step};

//! The core operations and the one evaluator that says what each means.
//!
//! An [`Operation`] is an [`Op`] with a [`Type`] and a parameter. Every one is total: [`Operation::eval`] gives bits
//! for any operands. A *loose* operation has other acceptable results too, which [`Operation::allows`] tells.

mod bits;
mod combiner;
mod eval;
mod float;
mod format;
mod loose;
mod op;
mod rounding;
mod ty;

pub use bits::Bits;
pub use combiner::Combiner;
pub use eval::{Env, FloatMode, Operation};
pub use format::{FloatClasses, Format};
pub use loose::Latitude;
pub use op::{Domain, Exactness, Op, Role};
pub use rounding::{Rounded, Rounding};
pub use ty::Type;

//! The core operations and the one evaluator that says what each means.

mod bits;

pub use bits::Bits;

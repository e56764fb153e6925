//! Compiles and verifies random typed expressions and whole programs, and shrinks those that fail.
//!
//! A seed gives the same function, level and inputs on every run. `examples/fuzz.rs` is the command.
//!
//! ```
//! let case = wavesat::fuzz::Case::generate(7);
//! assert!(case.to_string().contains("define"));
//! ```

mod campaign;
mod case;
mod generator;
mod productions;
mod program;
mod shrink;
mod types;

pub use campaign::{Campaign, Finding, Generated, Report};
pub use case::Case;
pub use program::Program;

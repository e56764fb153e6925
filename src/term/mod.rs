//! The typed s-expressions that `rewrites/` and `isa/` are written in.
//!
//! Text is read into [`Sexp`]s, and a [`Checker`] turns those into [`Terms`], whose types may hold variables. Given
//! values for the variables, terms are built into anything that implements [`Builder`]: an e-graph, or a [`Program`]
//! to evaluate.

mod build;
mod check;
mod dimensions;
mod functions;
mod helpers;
mod program;
mod sexp;
mod terms;

pub use build::{Bindings, Builder, Slots};
pub use check::{Checker, Instructions, NoInstructions, Signature};
pub use functions::Function;
pub use helpers::Helpers;
pub use program::{Program, Step, StepId};
pub use sexp::{Options, Sexp};
pub use terms::{Dim, InstId, Kind, Number, Shape, Slot, Term, TermId, Terms};

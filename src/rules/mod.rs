//! Rules: read from text, checked, and matched against an e-graph.
//!
//! `docs/rules.md` describes the language.

mod candidates;
pub mod check;
mod guard;
mod matcher;
mod pattern;
mod read;
mod rule;
mod set;

pub use candidates::{Candidate, Candidates, Outline};
pub use matcher::{Graph, Subject};
pub use pattern::{CONSTANT, OpSet};
pub use rule::{Effect, Rule, Stage};
pub use set::{RuleSet, RuleSetError, rule_files};

//! Reports on what the rules did: for one function, and across many.

mod ablation;
mod explanation;
mod export;
mod stats;

pub use ablation::{Ablation, Loss, Unit};
pub use explanation::{Explanation, Line};
pub use export::{dot, egraph_json};
pub use stats::{RuleStats, Stats};

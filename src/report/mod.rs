//! Reports on what the rules did: for one function and across many, and against other ways of compiling.

mod ablation;
mod comparison;
mod explanation;
mod export;
mod stats;
mod summary;

pub use ablation::{Ablation, Loss, Unit};
pub use comparison::{
    Cell, Column, Comparison, Contest, Contestant, Contrast, Figures, Judged, Llc, Maker, Regression, Row, Selector,
};
pub use explanation::{Explanation, Line};
pub use export::{dot, egraph_json};
pub use stats::{RuleStats, Stats};
pub use summary::summary;

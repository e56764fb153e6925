//! From a plan to assembly: positions, order, registers, waits and hazards. No pass here chooses instructions.

mod allocate;
mod budget;
mod code;
mod constraints;
mod control;
mod delays;
mod embedded;
mod finish;
mod frame;
mod generate;
mod hazards;
mod hoist;
mod jumps;
mod liveness;
mod lower;
mod moves;
mod pairs;
mod place;
mod print;
mod prune;
mod schedule;
mod shuffles;
mod spill;
mod timeline;
mod traps;
mod usage;
mod waits;
mod whole_wave;

pub use embedded::{Embedded, Operand, Role};
pub use finish::Listing;
pub use generate::{Shortage, generate};
pub use print::Assembly;
pub use usage::Usage;

//! The machine: processors and instructions as `isa/` describes them, their encodings and hazards, and the ABI.

pub mod abi;
mod atomics;
mod choice;
mod cost;
mod encoding;
mod family;
mod hazard;
mod inline;
mod instruction;
mod isa;
pub mod kernel;
mod lanes;
mod lds;
mod limits;
mod modifiers;
pub mod ordering;
mod platform;
mod processor;
mod register;
pub mod space;
pub mod symbol;

pub use choice::{Target, TargetError};
pub use cost::{CostModel, IssueCycles};
pub use encoding::{Encoded, Encoding, Inline, Origin, Source};
pub use family::{Counters, Family, Space};
pub use hazard::{Access, Hazard, HazardWindow};
pub use inline::Inliner;
pub use instruction::{Instruction, Port};
pub use isa::Isa;
pub(crate) use isa::embed;
pub use lanes::{Dpp, DppControl, Feed, Swizzle, addressed_lane};
pub use lds::LocalMemory;
pub use modifiers::{Modifiers, Part};
pub use platform::{Padding, Platform};
pub use processor::{Features, Processor};
pub use register::{File, Register};

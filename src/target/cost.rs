//! What an instruction costs.

use super::{Instruction, Processor};

/// The price that extraction minimizes. Ties are broken by code size, and work in a loop weighs more.
pub trait CostModel: Send + Sync {
    /// The price of issuing an instruction once.
    fn price(&self, processor: &Processor, instruction: &Instruction) -> u32;
}

/// Modelled issue cycles, from `isa/processors.isa`. This is the default.
#[derive(Clone, Copy, Debug)]
pub struct IssueCycles;

impl CostModel for IssueCycles {
    fn price(&self, processor: &Processor, instruction: &Instruction) -> u32 {
        processor.cycles(instruction)
    }
}

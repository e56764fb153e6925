//! From a plan to assembly: positions, order, registers, waits and hazards. No pass here chooses instructions.

mod allocate;
mod code;
mod constraints;
mod control;
mod finish;
mod hazards;
mod liveness;
mod lower;
mod place;
mod print;
mod schedule;
mod waits;

pub use finish::Listing;
pub use print::{Assembly, file_header, file_trailer};

use crate::saturate::{Plan, Skeleton};
use crate::target::{File, Processor};
use lower::Strategy;

/// A function needs more registers of this file than it may use without spilling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfRegisters(pub File);

/// The instructions of a function, with physical registers.
pub fn generate(skeleton: &Skeleton, plan: &Plan, processor: &Processor) -> Result<Listing, OutOfRegisters> {
    let placement = place::blocks_of_values(skeleton, plan);
    let attempt = |strategy| {
        let mut code = lower::lower(skeleton, plan, &placement, processor, strategy);
        constraints::recompute_scc(&mut code);
        constraints::copy_to_required_registers(&mut code);
        let registers = allocate::allocate(&code)?;
        let mut ops = finish::with_registers(&code, &registers, processor);
        ops = waits::insert(ops);
        ops = hazards::insert(ops, processor);
        Ok(Listing { ops })
    };
    attempt(Strategy::SourceOrder).or_else(|OutOfRegisters(_)| attempt(Strategy::FewestRegisters))
}

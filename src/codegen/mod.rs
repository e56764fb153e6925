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
mod usage;
mod waits;

pub use finish::Listing;
pub use print::Assembly;
pub use usage::Usage;

use crate::saturate::{Plan, Skeleton};
use crate::target::{File, Processor, Register};
use code::{Action, Op};
use lower::Strategy;

/// What a function needs and code generation cannot give yet. It displays as the name of that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Shortage {
    /// More registers of a file than it may use.
    #[error("spilling {}", if *.0 == File::Vector { "VGPRs" } else { "SGPRs" })]
    Registers(File),
    /// A jump further than a branch's 16 bits of words reach.
    #[error("a loop of more than {MAX_LOOP} instructions")]
    Reach,
}

/// No instruction takes more than two words.
const MAX_LOOP: usize = 16_000;

/// The instructions of a function, with physical registers.
pub fn generate(skeleton: &Skeleton, plan: &Plan, processor: &Processor) -> Result<Listing, Shortage> {
    let placement = place::blocks_of_values(skeleton, plan);
    let attempt = |strategy| {
        let mut code = lower::lower(skeleton, plan, &placement, processor, strategy);
        constraints::recompute_scc(&mut code);
        constraints::copy_to_required_registers(&mut code);
        let registers = allocate::allocate(&code)?;
        let mut ops = finish::with_registers(&code, &registers, processor);
        ops = waits::insert(ops);
        ops = hazards::insert(ops, processor);
        if longest_loop(&ops) > MAX_LOOP { Err(Shortage::Reach) } else { Ok(Listing { ops }) }
    };
    attempt(Strategy::SourceOrder).or_else(|_| attempt(Strategy::FewestRegisters))
}

fn longest_loop(ops: &[Op<Register>]) -> usize {
    let mut labels = hashbrown::HashMap::new();
    let length = |(at, op): (usize, &Op<Register>)| match op.action {
        Action::Label(label) => labels.insert(label, at),
        Action::Jump { label, .. } => Some(at - labels[&label]),
        _ => None,
    };
    ops.iter().enumerate().filter_map(length).max().unwrap_or(0)
}

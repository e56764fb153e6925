//! Rewriting a function's IR into the smaller language that lifting reads.
//!
//! These are the changes that an e-graph of values cannot make, as they move values between memory and registers or
//! change the blocks. No pass chooses among ways to compute a value. After [`prepare`]:
//!
//! - No operand is a constant expression, or holds one or a global's address as a member.
//! - An access uses a flat pointer only if its address space is not known.
//! - There are no `memcpy`, `memmove`, `memset`, lifetime or invariant markers, and no access of a struct or array.
//! - The allocas that remain escape, are volatile, or are too large to index in registers.
//! - Each `atomicrmw` is [native](Processor::native_atomic), each `cmpxchg` has 32 or 64 bits, nothing private is
//!   atomic, and no flat atomic of 64 bits can meet a private address.
//! - A product with `contract` is used only by sums that can be fused with it.
//! - All lanes that make a call together call one address.
//! - Every block is reachable, every loop has one entry, no branch is on a constant, and nothing is dead.

mod aggregates;
mod atomics;
mod blocks;
mod build;
mod calls;
mod constants;
mod dead;
mod expressions;
mod forward;
mod loops;
mod products;
mod promote;
mod selects;
mod spaces;
mod transfers;
mod waves;

use hashbrown::HashMap;

pub use waves::{Strategy, combinable};

use crate::ir::{BlockId, Draft, Function, InstId, Instruction, Module, Op};
use crate::source::Fault;
use crate::target::Processor;

/// How deep pointers to allocas may be kept in other allocas, with all of them promoted.
const PROMOTION_ROUNDS: usize = 6;

/// Rewrites a definition. One that needs nothing is only read. The fault names what is not supported.
pub fn prepare<'m>(module: &'m Module, function: &'m Function, processor: &Processor) -> Result<Draft<'m>, Fault> {
    prepare_with(module, function, processor, |_| HashMap::new())
}

/// The same, where `choose` gives strategies for the instructions that are [`combinable`].
pub fn prepare_with<'m>(
    module: &'m Module,
    function: &'m Function,
    processor: &Processor,
    choose: impl FnOnce(&Draft) -> HashMap<InstId, Strategy>,
) -> Result<Draft<'m>, Fault> {
    let mut ends = function.block_ids().map(|block| function.terminator(block));
    if let Some(end) = ends.find(|end| !matches!(end.op, Op::Ret | Op::Br | Op::CondBr | Op::Switch | Op::Unreachable))
    {
        return Err(end.span.fault(format!("`{}`", end.op.name())));
    }
    let mut draft = Draft::new(module, function);
    products::keep_needed_apart(&mut draft);
    expressions::expand(&mut draft);
    simplify(&mut draft, processor);
    let has = |draft: &Draft, test: &dyn Fn(&Module, &Instruction) -> bool| {
        draft.function().instructions.iter().any(|it| test(draft.module(), it))
    };
    let uses_memory = has(&draft, &touches_memory);
    let changed = uses_memory && promote_memory(&mut draft, processor)?;
    if has(&draft, &|module, instruction| combinable(module, draft.function(), instruction).is_some()) {
        loops::make_reducible(&mut draft);
        let strategies = choose(&draft);
        waves::expand(&mut draft, &strategies);
    }
    if uses_memory && (atomics::expand(&mut draft, processor)? | forward::forward_loads(&mut draft) | changed) {
        simplify(&mut draft, processor);
    }
    calls::serialize_indirect(&mut draft);
    selects::flatten(&mut draft);
    loops::make_reducible(&mut draft);
    Ok(draft)
}

/// Makes each of some blocks always go to one of its successors, and removes what that leaves unused.
pub fn decide_branches(draft: &mut Draft, decisions: &[(BlockId, BlockId)], processor: &Processor) {
    draft.edit(|editor| {
        for &(block, target) in decisions {
            let end = editor.function[block].terminator();
            blocks::keep_edges(editor.instruction(end), |other| other == target);
        }
    });
    simplify(draft, processor);
    if forward::forward_loads(draft) {
        simplify(draft, processor);
    }
}

fn touches_memory(module: &Module, instruction: &Instruction) -> bool {
    instruction.op.access().is_some() || transfers::is_transfer(module, instruction)
}

/// Gives whether there is something left to simplify.
fn promote_memory(draft: &mut Draft, processor: &Processor) -> Result<bool, Fault> {
    let mut changed = transfers::expand(draft) | aggregates::split(draft)?;
    for round in 0.. {
        if spaces::infer(draft) {
            dead::remove(draft);
        }
        changed |= atomics::make_private_plain(draft);
        if round == PROMOTION_ROUNDS || !promote::promote(draft, processor) {
            break;
        }
        simplify(draft, processor);
    }
    Ok(changed)
}

fn simplify(draft: &mut Draft, processor: &Processor) {
    constants::fold(draft, processor);
    blocks::avoid_unreachable(draft);
    blocks::join_chains(draft);
    dead::remove(draft);
}

//! Which values may differ between the lanes that run an instruction together.

use super::Flow;
use crate::ir::{Function, InstId, Instruction, Op, Value};
use crate::target::File;
use crate::target::abi::Interface;

/// For each instruction, whether it is divergent.
///
/// Every branch is taken by mask, so a phi is uniform only at the head of a loop that all lanes enter at once and come
/// round by one edge. A value that is used after its loop is divergent there, as lanes leave in different rounds.
pub fn divergent_instructions(function: &Function, interface: &Interface, flow: &Flow) -> Vec<bool> {
    let in_vgprs = |index: u32| {
        let mut pieces = interface.parameters[index as usize].iter().flat_map(|field| &field.pieces);
        pieces.any(|piece| piece.location.register().is_none_or(|register| register.file == File::Vector))
    };
    let mut users: Vec<Vec<InstId>> = vec![Vec::new(); function.instructions.len()];
    let mut pending = Vec::new();
    for id in function.instruction_ids() {
        let instruction = &function[id];
        let Some(block) = flow.position(instruction.block) else { continue };
        let mut divergent = is_source(instruction, block, flow);
        for &operand in &instruction.operands {
            match operand {
                Value::Argument(index) => divergent |= in_vgprs(index),
                Value::Instruction(made) => {
                    users[made.index()].push(id);
                    // A phi reads its operand at the end of a predecessor; `is_source` has checked those edges.
                    divergent |=
                        flow.position(function[made].block).is_some_and(|made| !flow.stays_in_loop(made, block));
                }
                Value::Constant(_) => {}
            }
        }
        pending.extend(divergent.then_some(id));
    }
    let mut divergent = vec![false; function.instructions.len()];
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut divergent[id.index()], true) {
            pending.extend(&users[id.index()]);
        }
    }
    divergent
}

fn is_source(instruction: &Instruction, block: usize, flow: &Flow) -> bool {
    match (&instruction.op, &flow.blocks[block].predecessors[..]) {
        (Op::Phi, &[only]) => !flow.stays_in_loop(only, block),
        (Op::Phi, &[entry, latch]) => {
            latch < block || entry >= block || !flow.stays_in_loop(entry, block) || !flow.stays_in_loop(latch, block)
        }
        (Op::Phi, _) => true,
        (op, _) => op.access().is_some(),
    }
}

//! Switching every lane on for the ops that run on the whole wave, and back for those that must not.

use super::code::{Action, Argument, Bank, Code, Op, Virtual, integer};
use crate::target::{Family, File};

pub fn switch_lanes(code: &mut Code) {
    let processor = code.processor;
    let exec = code.new_reserved(processor.exec());
    for at in 0..code.blocks.len() {
        if !code.blocks[at].ops.iter().any(|op| op.whole_wave) {
            continue;
        }
        let old = std::mem::take(&mut code.blocks[at].ops);
        let (mut ops, mut saved) = (Vec::with_capacity(old.len() + 4), None::<Virtual>);
        let restore = |saved| Op::on_masks(processor, "s_mov_b64", &[exec], &[Argument::Register(saved)]);
        for (index, mut op) in old.iter().cloned().enumerate() {
            if op.whole_wave && saved.is_none() {
                let mask = *saved.insert(code.new_tuple(Bank::Any(File::Scalar), processor.mask_words()));
                if needs_scc(code, &old[index..]) {
                    ops.push(Op::on_masks(processor, "s_mov_b64", &[mask], &[Argument::Register(exec)]));
                    ops.push(Op::on_masks(processor, "s_mov_b64", &[exec], &[integer(-1)]));
                } else {
                    ops.push(Op::on_masks(
                        processor,
                        "s_or_saveexec_b64",
                        &[mask, exec, code.new_scc()],
                        &[integer(-1), Argument::Register(exec)],
                    ));
                }
            }
            if !op.whole_wave && !ignores_lanes(code, &op) {
                ops.extend(saved.take().map(restore));
            }
            // EXEC as an operand means the lanes of the block.
            for (operand, _) in &mut op.operands {
                if let (Argument::Register(register), Some(saved)) = (operand, saved)
                    && code.bank(*register) == Bank::Reserved(processor.exec())
                {
                    let half = register.first - code.tuples[register.tuple as usize].units.first;
                    *register = Virtual { first: saved.first + half, count: register.count, ..saved };
                }
            }
            ops.push(op);
        }
        ops.extend(saved.map(restore));
        code.blocks[at].ops = ops;
    }
}

/// Whether these ops read SCC before they write it.
fn needs_scc(code: &Code, ops: &[Op<Virtual>]) -> bool {
    let is_scc = |register: Virtual| code.bank(register) == Bank::Scc;
    let first = ops.iter().find(|op| op.reads().chain(op.results.iter().copied()).any(is_scc));
    first.is_some_and(|op| op.reads().any(is_scc))
}

/// Whether an op does the same whichever lanes are active.
fn ignores_lanes(code: &Code, op: &Op<Virtual>) -> bool {
    let is_scalar =
        |&result: &Virtual| code.bank(result) == Bank::Scc || code.bank(result).holds() == Some(File::Scalar);
    op.results.iter().all(is_scalar)
        && match op.action {
            Action::Compute { instruction, .. } => {
                matches!(instruction.family, Family::Salu | Family::MaskLogic | Family::ReadLane)
            }
            Action::Copy | Action::Locate(..) => true,
            _ => false,
        }
}

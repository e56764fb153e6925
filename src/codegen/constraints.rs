//! Making room for what instructions demand of particular registers: SCC, VCC, tied operands and those of calls.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::code::{Action, Argument, Bank, Code, Op, Virtual};
use crate::target::Register;

/// Runs the instruction that set SCC again wherever another has overwritten it before its use.
/// Returns whether there was any.
pub fn recompute_scc(code: &mut Code) -> bool {
    let is_scc = |code: &Code, register: &Virtual| code.bank(*register) == Bank::Scc;
    if !code.ops().flat_map(Op::reads).any(|read| is_scc(code, &read)) {
        return false;
    }
    let mut any = false;
    let mut writers: HashMap<Virtual, Op<Virtual>> = HashMap::new();
    for at in 0..code.blocks.len() {
        let (mut ops, mut current) = (Vec::new(), None);
        for op in std::mem::take(&mut code.blocks[at].ops) {
            // A writer may itself read SCC, as in a chain of carries.
            let lost = |op: &Op<Virtual>| op.reads().find(|read| is_scc(code, read) && current != Some(*read));
            let again = std::iter::successors(lost(&op).map(|scc| &writers[&scc]), |writer| {
                lost(writer).map(|scc| &writers[&scc])
            });
            for mut writer in again.cloned().collect::<Vec<_>>().into_iter().rev() {
                for result in &mut writer.results {
                    match code.bank(*result) {
                        Bank::Scc => current = Some(*result),
                        bank => *result = code.new_tuple(bank, result.count),
                    }
                }
                ops.push(writer);
                any = true;
            }
            if let Some(&scc) = op.results.iter().find(|result| is_scc(code, result)) {
                current = Some(scc);
                writers.insert(scc, op.clone());
            }
            ops.push(op);
        }
        code.blocks[at].ops = ops;
    }
    any
}

/// Gives each operand or result that must be in certain registers, or in the destination, a short-lived register of its own and a
/// copy. The allocator removes the copy where it can.
pub fn copy_to_required_registers(code: &mut Code) {
    for at in 0..code.blocks.len() {
        let old = std::mem::take(&mut code.blocks[at].ops);
        let mut ops = Vec::with_capacity(old.len() + old.len() / 4);
        for mut op in old {
            let mut after = SmallVec::<[Op<Virtual>; 1]>::new();
            if let Some(duties) = op.effect.map(|effect| &mut code.effects[effect as usize]) {
                let (operands, results) =
                    (std::mem::take(&mut duties.pinned_operands), std::mem::take(&mut duties.pinned_results));
                for (at, register) in operands {
                    let fixed =
                        if register == Register::M0 { code.new_reserved(register) } else { code.new_fixed(register) };
                    ops.extend(redirect(&mut op.operands[at].0, fixed));
                }
                for (result, register) in op.results.iter_mut().zip(results) {
                    let fixed = code.new_fixed(register);
                    after.push(Op::copy(std::mem::replace(result, fixed), fixed));
                }
            }
            if let Action::Compute { instruction, encoding, .. } = op.action {
                if code.processor.needs_vcc(instruction, encoding) {
                    for ((operand, _), _) in
                        op.operands.iter_mut().zip(&instruction.operands).filter(|(_, port)| port.is_bit())
                    {
                        ops.extend(redirect(operand, code.new_fixed(code.processor.vcc())));
                    }
                    for (result, _) in op.results.iter_mut().zip(&instruction.results).filter(|(_, port)| port.is_bit())
                    {
                        let vcc = code.new_fixed(code.processor.vcc());
                        after.push(Op::copy(std::mem::replace(result, vcc), vcc));
                    }
                }
                if let (true, Some((kept, _))) = (op.keeps_destination(), op.operands.last_mut()) {
                    ops.extend(redirect(kept, op.results[0]).map(|copy| Op { whole_wave: op.whole_wave, ..copy }));
                }
            }
            ops.push(op);
            ops.extend(after);
        }
        code.blocks[at].ops = ops;
    }
}

/// Makes an operand read `to`, and returns the copy that fills it.
fn redirect(operand: &mut Argument<Virtual>, to: Virtual) -> Option<Op<Virtual>> {
    match std::mem::replace(operand, Argument::Register(to)) {
        Argument::Register(from) => Some(Op::copy(to, from)),
        _ => unreachable!("masks, kept bits and arguments are in registers"),
    }
}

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
        // What SCC holds, and its name. A repeat gets a new one, so that the original can go if nothing else reads it.
        let (mut ops, mut current) = (Vec::new(), None::<(Virtual, Virtual)>);
        let rename = |op: &mut Op<Virtual>, current: Option<(Virtual, Virtual)>| {
            let Some((value, name)) = current else { return };
            let reads = op.operands.iter_mut().filter(|(operand, _)| *operand == Argument::Register(value));
            reads.for_each(|(operand, _)| *operand = Argument::Register(name));
        };
        for mut op in std::mem::take(&mut code.blocks[at].ops) {
            // A writer may itself read SCC, as in a chain of carries.
            let is_lost = |read: &Virtual| is_scc(code, read) && current.is_none_or(|(value, _)| value != *read);
            let lost = |op: &Op<Virtual>| op.reads().find(is_lost).map(|scc| &writers[&scc]);
            let again: Vec<_> = std::iter::successors(lost(&op), |writer| lost(writer)).cloned().collect();
            for mut writer in again.into_iter().rev() {
                rename(&mut writer, current);
                for result in &mut writer.results {
                    let value = std::mem::replace(result, code.new_tuple(code.bank(*result), result.count));
                    current = is_scc(code, result).then_some((value, *result)).or(current);
                }
                ops.push(writer);
                any = true;
            }
            let written = op.results.iter().copied().find(|result| is_scc(code, result));
            writers.extend(written.map(|scc| (scc, op.clone())));
            rename(&mut op, current);
            current = written.map(|scc| (scc, scc)).or(current);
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

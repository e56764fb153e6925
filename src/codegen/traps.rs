//! What an `s_trap` needs around it to abort. The wave never goes on, so this may overwrite any register.

use super::code::{Action, Argument, Op};
use super::jumps::labels;
use crate::target::{Processor, Register, abi};

const GET_DOORBELL: u32 = 0x80;
const DOORBELL_MASK: u32 = 0x3ff;
const ABORT_QUEUE: u32 = 0x400;
const INTERRUPT: u32 = 1;
const FATAL_HALT: u32 = 5;

fn aborts(op: &Op<Register>) -> bool {
    matches!(op.action, Action::Compute { instruction, .. } if instruction.name == "s_trap")
        && op.operands[0].0 == Argument::Literal(abi::ABORT)
}

/// A second operand of a trap is the address of the queue.
pub fn complete(ops: Vec<Op<Register>>, processor: &Processor) -> Vec<Op<Register>> {
    if !ops.iter().any(aborts) {
        return ops;
    }
    let (mut label, mut completed) = (labels(&ops).into_keys().max().unwrap_or(0), Vec::new());
    for mut op in ops {
        let is_abort = aborts(&op);
        if is_abort {
            completed
                .extend(op.operands.drain(1..).map(|(queue, _)| Op::scalar("s_mov_b64", &[abi::TRAP_QUEUE], &[queue])));
        }
        completed.push(op);
        if is_abort && processor.has_feature("faulty-trap") {
            label += 1;
            completed.extend(abort_by_hand(label));
        }
    }
    completed
}

/// What the trap handler would do: it asks the host to abort the queue, and halts.
fn abort_by_hand(label: usize) -> [Op<Register>; 7] {
    let doorbell = Register::scalar(0, 1);
    let with = |bits| [Argument::Register(doorbell), Argument::Literal(bits)];
    [
        Op::scalar("s_sendmsg_rtn_b32", &[doorbell], &[Argument::Literal(GET_DOORBELL)]),
        Op::scalar("s_and_b32", &[doorbell], &with(DOORBELL_MASK)),
        Op::scalar("s_or_b32", &[Register::M0], &with(ABORT_QUEUE)),
        Op::scalar("s_sendmsg", &[], &[Argument::Literal(INTERRUPT), Argument::Register(Register::M0)]),
        Op::new(Action::Label(label), &[], &[]),
        Op::scalar("s_sethalt", &[], &[Argument::Literal(FATAL_HALT)]),
        Op::jump("s_branch", label, &[]),
    ]
}

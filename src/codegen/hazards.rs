//! Passing the wait states that `isa/hazards.isa` demands.

use hashbrown::HashMap;

use super::code::{Action, Op};
use crate::target::{Access, HazardWindow, Processor, Register};

/// No hazard reaches further than this many instructions past a label.
const LOOKAHEAD: usize = 8;

fn access(op: &Op<Register>) -> Option<Access> {
    Some(Access::new(op.action.instruction()?, op.reads(), op.results.iter().copied()))
}

pub fn insert(ops: Vec<Op<Register>>, processor: &Processor) -> Vec<Op<Register>> {
    let mut window = HazardWindow::new(processor);
    let mut safe: Vec<Op<Register>> = Vec::with_capacity(ops.len());
    let mut labels = HashMap::new();
    for op in ops {
        let Some(next) = access(&op) else {
            if let Action::Label(label) = op.action {
                labels.insert(label, safe.len());
            }
            safe.push(op);
            continue;
        };
        let missing = match op.action {
            Action::Jump { label, .. } => missing_after_jump(window.clone(), &next, &safe[labels[&label]..]),
            _ => window.missing(&next).map_or(0, |(_, states)| states),
        };
        if missing > 0 {
            window.idle(missing);
            safe.push(Op::new(Action::Idle(missing), &[], &[]));
        }
        window.issue(next);
        safe.push(op);
    }
    safe
}

/// The wait states that the start of a loop lacks when the jump back leads to it.
fn missing_after_jump(mut window: HazardWindow, jump: &Access, target: &[Op<Register>]) -> u32 {
    window.issue(jump.clone());
    let lacking = |next: Access| {
        let missing = window.missing(&next).map_or(0, |(_, states)| states);
        window.issue(next);
        missing
    };
    target.iter().filter_map(access).take(LOOKAHEAD).map(lacking).max().unwrap_or(0)
}

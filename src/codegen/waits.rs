//! Waiting for memory: as late as possible within a straight run of code, and for no more than is needed.

use std::collections::VecDeque;

use super::code::{Action, Op};
use crate::target::Register;

/// The greatest count that is a wait at all.
const MAX_OUTSTANDING: usize = 62;

pub fn insert(ops: Vec<Op<Register>>) -> Vec<Op<Register>> {
    // The caller may have left anything outstanding.
    let mut waited = Vec::with_capacity(ops.len() + 1);
    waited.push(Op::new(Action::Wait(None), &[], &[]));
    // The destinations of memory instructions in the order that they finish, latest first. A store has none.
    let mut outstanding: VecDeque<Option<Register>> = VecDeque::new();
    for op in ops {
        let touches = |load: Register| op.reads().chain(op.results.iter().copied()).any(|own| own.overlaps(load));
        let needed = outstanding.iter().position(|&earlier| match op.action {
            Action::Return => true,
            Action::Label(_) | Action::Jump { .. } => earlier.is_some(),
            _ => earlier.is_some_and(touches),
        });
        let full = matches!(op.action, Action::Memory { .. }) && outstanding.len() > MAX_OUTSTANDING;
        if let Some(count) = needed.or(full.then_some(MAX_OUTSTANDING)) {
            outstanding.truncate(count);
            waited.push(Op::new(Action::Wait(Some(count as u32)), &[], &[]));
        }
        if let Action::Memory { .. } = op.action {
            outstanding.push_front(op.results.first().copied());
        }
        waited.push(op);
    }
    waited
}

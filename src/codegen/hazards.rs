//! Passing the wait states that `isa/hazards.isa` demands.

use hashbrown::HashMap;

use super::code::{Action, Op};
use super::jumps::labels;
use crate::target::{Access, Encoding, Family, HazardWindow, Processor, Register};

/// No hazard reaches further than this many instructions past a jump.
const LOOKAHEAD: usize = 5;

fn access(op: &Op<Register>) -> Option<Access> {
    let instruction = op.action.instruction()?;
    let dpp = matches!(op.action, Action::Compute { encoding: Encoding::Dpp(_), .. });
    let lane_select = op.reads().nth(1).filter(|_| instruction.family == Family::ReadLane);
    Some(Access { dpp, lane_select, ..Access::new(instruction, op.reads(), op.results.iter().copied()) })
}

pub fn insert(ops: Vec<Op<Register>>, processor: &Processor) -> Vec<Op<Register>> {
    let (mut window, labels) = (HazardWindow::new(processor), labels(&ops));
    let mut lacking = Vec::new();
    for (at, op) in ops.iter().enumerate() {
        let Some(next) = access(op) else { continue };
        let missing = match op.action {
            Action::Jump { label, .. } => {
                let mut taken = window.clone();
                taken.issue(next.clone());
                missing_after_jump(taken, &ops, labels[&label], &labels, LOOKAHEAD)
            }
            _ => window.missing(&next).map_or(0, |(_, states)| states),
        };
        window.idle(missing);
        lacking.extend((missing > 0).then_some((at, missing)));
        window.issue(next);
    }
    if lacking.is_empty() {
        return ops;
    }
    let (mut safe, mut lacking) = (Vec::with_capacity(ops.len() + lacking.len()), lacking.into_iter().peekable());
    for (at, op) in ops.into_iter().enumerate() {
        safe.extend(
            lacking.next_if(|&(before, _)| before == at).map(|(_, states)| Op::new(Action::Idle(states), &[], &[])),
        );
        safe.push(op);
    }
    safe
}

/// The wait states that the code from `start` on lacks for what came before the jump to it.
fn missing_after_jump(
    window: HazardWindow,
    ops: &[Op<Register>],
    start: usize,
    labels: &HashMap<usize, usize>,
    mut left: usize,
) -> u32 {
    let (mut window, mut worst) = (window, 0);
    for op in &ops[start..] {
        let Some(next) = access(op) else { continue };
        if left == 0 {
            break;
        }
        // What the code there brings about itself is cured there.
        worst = worst.max(window.missing(&next).map_or(0, |(_, states)| states));
        window.idle(1);
        left -= 1;
        if let Action::Jump { label, .. } = op.action {
            worst = worst.max(missing_after_jump(window.clone(), ops, labels[&label], labels, left));
        }
        if !op.action.falls_through() {
            break;
        }
    }
    worst
}

//! Inserting the wait states and the waits that `isa/hazards.isa` demands.

use hashbrown::{HashMap, HashSet};

use super::code::{Action, Argument, Issue, Op};
use super::jumps::labels;
use crate::target::{Access, Cure, Encoding, Family, File, HazardWindow, Part, Processor, Register, abi};

/// No hazard that wait states cure reaches further than this many instructions past a jump.
const LOOKAHEAD: usize = 5;
const REMEDY_BYTES: u8 = 4;

pub fn access(op: &Op<Register>) -> Option<Access> {
    let instruction = op.action.instruction()?;
    let dpp = matches!(op.action, Action::Compute { encoding: Encoding::Dpp(_), .. });
    let lane_select = op.reads().nth(1).filter(|_| instruction.family == Family::ReadLane);
    let partial = matches!(op.action, Action::Compute { destination, .. } if destination != Part::Whole)
        || instruction.family == Family::Mixed && instruction.half == Some(Part::Half(1));
    let immediate = match op.operands[..] {
        [(Argument::Literal(bits), _)] => u16::try_from(bits).ok(),
        _ => None,
    };
    let access = Access::new(instruction, op.reads(), op.results.iter().copied());
    Some(Access { dpp, lane_select, partial, immediate, paired: op.issue == Issue::Second, ..access })
}

/// The instruction that a cure is, before `next`.
pub fn remedy(cure: Cure, next: &Access) -> Op<Register> {
    match cure {
        Cure::WaitStates(states) => Op::new(Action::Idle(states), &[], &[]),
        Cure::Wait(wait, immediate) => Op::scalar(&wait.name, &[], &[Argument::Literal(immediate.into())]),
        Cure::Move(copy) => {
            // What `next` reads has been waited for. A branch reads none, and any will do.
            let vgpr = next.reads.iter().find(|it| it.file == File::Vector).map_or(0, |it| it.first);
            let vgpr = Register::vector(vgpr, 1);
            Op::compute(&copy.name, Encoding::Short, &[vgpr], &[Argument::Register(vgpr)])
        }
    }
}

pub fn insert(ops: Vec<Op<Register>>, processor: &Processor) -> Vec<Op<Register>> {
    let (mut window, labels) = (HazardWindow::new(processor), labels(&ops));
    let mut masks: Option<HashSet<Register>> = None;
    let mut remedies = Vec::new();
    for (at, op) in ops.iter().enumerate() {
        if matches!(op.action, Action::Label(_) | Action::Call(_)) && window.follows_masks() {
            let all = masks.get_or_insert_with(|| ops.iter().filter_map(|op| access(op)?.mask()).collect());
            window.join_masks(all.iter().copied());
        }
        let Some(mut next) = access(op).filter(|_| op.issue != Issue::Second) else { continue };
        if op.issue == Issue::First {
            next.reads.extend(ops[at + 1].reads());
            next.writes.extend(ops[at + 1].results.iter().copied());
        }
        // Other hazards reach too far to be followed, so they end before control leaves.
        let leaves = matches!(op.action, Action::Jump { .. } | Action::Call(_) | Action::Return);
        let after_jump = |window: &HazardWindow| {
            let states = match op.action {
                Action::Jump { label, .. } => {
                    let mut taken = window.clone();
                    taken.issue(next.clone());
                    missing_after_jump(taken, &ops, labels[&label], &labels, LOOKAHEAD, processor)
                }
                _ => missing_in_other_function(window, op, processor),
            };
            (states > 0).then_some(Cure::WaitStates(states))
        };
        // Nothing can stand within a pair.
        let second = ops.get(at + 1).filter(|_| op.issue == Issue::First).and_then(access);
        let issued = || [&next].into_iter().chain(&second).filter(|_| op.issue != Issue::Second);
        while let Some(cure) = (issued().find_map(|access| window.missing(access)).map(|(_, cure)| cure))
            .or_else(|| window.outstanding().filter(|_| leaves))
            .or_else(|| after_jump(&window))
        {
            let remedy = remedy(cure, &next);
            match cure {
                Cure::WaitStates(states) => window.idle(states),
                _ => window.issue(access(&remedy).expect("it is an instruction")),
            }
            remedies.push((at, remedy));
        }
        window.issue(next);
    }
    if remedies.is_empty() {
        return ops;
    }
    let (mut safe, mut remedies) = (Vec::with_capacity(ops.len() + remedies.len()), remedies.into_iter().peekable());
    let mut since_pc = 0u8;
    for (at, mut op) in ops.into_iter().enumerate() {
        while let Some((_, remedy)) = remedies.next_if(|&(before, _)| before == at) {
            safe.push(remedy);
            since_pc = since_pc.saturating_add(REMEDY_BYTES);
        }
        match op.operands.last_mut() {
            Some((Argument::Distance { skipped, .. }, _)) => *skipped = since_pc,
            _ => since_pc = 0,
        }
        safe.push(op);
    }
    safe
}

/// The wait states that a callee, or the caller, could lack if `op` goes there.
fn missing_in_other_function(window: &HazardWindow, op: &Op<Register>, processor: &Processor) -> u32 {
    match op.action {
        // A callee starts with a wait, and has no use for its own address.
        Action::Call(_) => window.missing_for_unknown(2, |written| {
            written.overlaps(abi::STACK_POINTER) || op.reads().skip(1).any(|read| read.overlaps(written))
        }),
        Action::Return => window.missing_for_unknown(1, |written| {
            !written.overlaps(abi::RETURN_ADDRESS)
                && written.numbers().any(|number| processor.preserves(File::Scalar, number))
        }),
        _ => 0,
    }
}

/// The wait states that the code from `start` on lacks for what came before the jump to it.
fn missing_after_jump(
    window: HazardWindow,
    ops: &[Op<Register>],
    start: usize,
    labels: &HashMap<usize, usize>,
    mut left: usize,
    processor: &Processor,
) -> u32 {
    let (mut window, mut worst) = (window, 0);
    for op in &ops[start..] {
        let Some(next) = access(op) else { continue };
        if left == 0 {
            break;
        }
        // What the code there brings about itself is cured there.
        worst = worst.max(window.missing_wait_states(&next).map_or(0, |(_, states)| states));
        worst = worst.max(missing_in_other_function(&window, op, processor));
        window.idle(1);
        left -= 1;
        if let Action::Jump { label, .. } = op.action {
            worst = worst.max(missing_after_jump(window.clone(), ops, labels[&label], labels, left, processor));
        }
        if !op.action.falls_through() {
            break;
        }
    }
    worst
}

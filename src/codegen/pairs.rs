//! Dual issue: joining two independent vector instructions into one, where their registers allow it.

use smallvec::SmallVec;

use super::code::{Action, Argument, Issue, Op};
use crate::target::{DualHalf, DualOperand, Encoding, Family, File, Instruction, Isa, Modifiers, Processor, Register};

/// How far ahead a partner is sought.
const REACH: usize = 24;

/// The instruction, if an op could be one half of a pair.
pub fn pairable<R>(op: &Op<R>) -> Option<&'static Instruction> {
    match op.action {
        Action::Compute { instruction, encoding: Encoding::Short, .. } if op.issue == Issue::Alone => {
            instruction.dual.map(|_| instruction)
        }
        _ => None,
    }
}

pub fn join(mut ops: Vec<Op<Register>>, processor: &Processor) -> Vec<Op<Register>> {
    let mut at = 0;
    while at < ops.len() {
        match pairable(&ops[at]).and_then(|_| partner(&ops[at..], processor)) {
            Some((distance, rises, pair)) => {
                let span = &mut ops[at..=at + distance];
                let place = if rises { 0 } else { distance - 1 };
                if rises {
                    span[1..].rotate_right(1)
                } else {
                    span[..distance].rotate_left(1)
                }
                span[place..place + 2].clone_from_slice(&pair);
            }
            None => at += 1,
        }
    }
    ops
}

/// How far the first op's partner is, whether that moves up and not the first one down, and the pair.
fn partner(ops: &[Op<Register>], processor: &Processor) -> Option<(usize, bool, [Op<Register>; 2])> {
    let writes = |op: &Op<Register>, register: Register| op.results.iter().any(|result| result.overlaps(register));
    let feeds = |first: &Op<Register>, second: &Op<Register>| {
        second.reads().chain(second.results.iter().copied()).any(|register| writes(first, register))
    };
    let commute = |one: &Op<Register>, other: &Op<Register>| !feeds(one, other) && !feeds(other, one);
    let is_passable = |op: &Op<Register>| match op.action {
        Action::Compute { instruction, .. } => {
            (instruction.family.is_pure() || instruction.family == Family::FirstLane) && !writes(op, Register::EXEC)
        }
        Action::Memory(..) => true,
        _ => false,
    };
    let (first, mut sinks) = (&ops[0], true);
    for (distance, second) in ops.iter().enumerate().skip(1).take(REACH).take_while(|(_, op)| is_passable(op)) {
        if pairable(second).is_some() && !feeds(first, second) {
            let rises = ops[1..distance].iter().all(|between| commute(between, second));
            if let Some(pair) = (rises || sinks).then(|| as_pair(first, second, processor)).flatten() {
                return Some((distance, rises, pair));
            }
        }
        sinks &= commute(first, second);
    }
    None
}

fn as_pair(one: &Op<Register>, other: &Op<Register>, processor: &Processor) -> Option<[Op<Register>; 2]> {
    let operands = |op: &Op<Register>| -> SmallVec<[DualOperand; 3]> {
        let operand = |&(operand, _): &(Argument<Register>, Modifiers)| match operand {
            Argument::Register(register) => DualOperand::Register(register),
            Argument::Literal(bits) => DualOperand::Literal(bits),
            Argument::Inline(_) | Argument::Distance { .. } => DualOperand::Inline,
        };
        op.operands.iter().map(operand).collect()
    };
    let fit = |first: &Op<Register>, second: &Op<Register>| {
        let half = |op: &Op<Register>, operands| {
            Some(DualHalf { instruction: pairable(op)?, destination: op.results[0].first, operands })
        };
        let lists = [first, second].map(operands);
        let (x, y) = (half(first, &lists[0])?, half(second, &lists[1])?);
        (processor.dual_conflict(x, y).is_none() && x.is_safe_before(y))
            .then(|| [Op { issue: Issue::First, ..first.clone() }, Op { issue: Issue::Second, ..second.clone() }])
    };
    let (one_swapped, other_swapped) = (swapped(one), swapped(other));
    let mut ones = [one].into_iter().chain(&one_swapped);
    ones.find_map(|one| {
        [other].into_iter().chain(&other_swapped).find_map(|other| fit(one, other).or_else(|| fit(other, one)))
    })
}

/// The same op with its first two operands changing places, and so their banks.
fn swapped(op: &Op<Register>) -> Option<Op<Register>> {
    let Action::Compute { instruction, encoding, destination } = op.action else { return None };
    let twin = instruction.swapped.map(|twin| &Isa::get()[twin]);
    let twin = twin.filter(|_| matches!(op.operands[0].0, Argument::Register(Register { file: File::Vector, .. })))?;
    let mut op = Op { action: Action::Compute { instruction: twin, encoding, destination }, ..op.clone() };
    op.operands.swap(0, 1);
    Some(op)
}

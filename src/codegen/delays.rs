//! `s_delay_alu`, which lets other waves run while a vector result is on its way. The code is right without it.

use std::collections::VecDeque;

use super::code::{Action, Argument, Issue, Op};
use crate::target::Register;

/// How many instructions back it can name: of any kind, and transcendental ones.
const REACH: [usize; 2] = [4, 3];

/// The second delay of an instruction starts at this bit, and the number of instructions before that applies at this one.
const SECOND: u32 = 7;
const SKIP: u32 = 4;
const MAX_SKIP: usize = 5;

pub fn insert(ops: Vec<Op<Register>>) -> Vec<Op<Register>> {
    // What the latest instructions of each kind wrote and nothing has waited for, the newest first.
    let mut recent: [VecDeque<Vec<Register>>; 2] = Default::default();
    // The delay that has room for another, and how many instructions have followed it.
    let mut open: Option<(usize, usize)> = None;
    let mut delayed: Vec<Op<Register>> = Vec::with_capacity(ops.len() * 5 / 4);
    for issued in ops.chunk_by(|_, next| next.issue == Issue::Second) {
        let instruction = issued[0].action.instruction();
        let is_straight = matches!(issued[0].action, Action::Compute { .. } | Action::Memory(..));
        if !is_straight {
            (recent, open) = Default::default();
        }
        if let Some(instruction) = instruction.filter(|it| it.family.runs_on_vector_alu()) {
            let is_read = |written: &Vec<Register>| {
                issued.iter().flat_map(Op::reads).any(|read| written.iter().any(|it| it.overlaps(read)))
            };
            for (kind, recent) in recent.iter_mut().enumerate() {
                let Some(back) = recent.iter().position(is_read) else { continue };
                recent.truncate(back);
                let code = (1 + back + kind * REACH[0]) as u32;
                match open.take().filter(|&(_, skip)| skip <= MAX_SKIP) {
                    Some((at, skip)) => {
                        if let (Argument::Literal(bits), _) = &mut delayed[at].operands[0] {
                            *bits |= (skip as u32) << SKIP | code << SECOND;
                        }
                    }
                    None => {
                        open = Some((delayed.len(), 0));
                        delayed.push(Op::scalar("s_delay_alu", &[], &[Argument::Literal(code)]));
                    }
                }
            }
            let kind = usize::from(instruction.is_transcendental());
            recent[kind].push_front(issued.iter().flat_map(|op| op.results.iter().copied()).collect());
            recent[kind].truncate(REACH[kind]);
        }
        open.iter_mut().for_each(|(_, skip)| *skip += 1);
        delayed.extend_from_slice(issued);
    }
    delayed
}

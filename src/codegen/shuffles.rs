//! The moves between VGPRs that allocation leaves, where knowing the dead registers saves some.

use smallvec::SmallVec;

use super::code::{Action, Argument, Op};
use super::finish::sources;
use super::moves::as_move;
use crate::saturate::Finish;
use crate::target::{Encoding, File, Isa, Modifiers, Part, Processor, Register};

/// How far before a move the value is looked for, and the longest run of moves that is done anew.
const REACH: usize = 32;
const MAX_RUN: usize = 96;

/// The VGPRs of which the active lanes' values will not be read.
#[derive(Clone, Copy, Default)]
struct Dead([u128; 2]);

impl Dead {
    fn set(&mut self, register: Register, is_dead: bool) {
        for number in register.numbers().filter(|&number| register.file == File::Vector && number < 256) {
            let (word, bit) = (&mut self.0[usize::from(number / 128)], 1 << (number % 128));
            *word = if is_dead { *word | bit } else { *word & !bit };
        }
    }

    fn has(self, register: Register) -> bool {
        self.0.get(usize::from(register.first / 128)).is_some_and(|word| word >> (register.first % 128) & 1 != 0)
    }

    /// Steps back over an op.
    fn pass(&mut self, op: &Op<Register>, processor: &Processor) {
        match op.action {
            Action::Return | Action::End => {
                let all = (0..256).map(|number| Register::vector(number, 1));
                all.for_each(|register| self.set(register, !processor.preserves(File::Vector, register.first)));
            }
            _ if !is_plain(op) => *self = Self::default(),
            Action::Compute { .. } => op.results.iter().for_each(|&result| self.set(result, true)),
            _ => {}
        }
        op.reads().for_each(|read| self.set(read, false));
    }
}

/// Whether the same lanes go on after it, and it touches no others.
fn is_plain(op: &Op<Register>) -> bool {
    match op.action {
        Action::Compute { encoding: Encoding::Dpp(_), .. } => false,
        Action::Compute { instruction, .. } => {
            instruction.family.is_pure() && !op.results.iter().any(|result| result.overlaps(Register::EXEC))
        }
        Action::Memory(..) => true,
        _ => false,
    }
}

fn as_vector_move(op: &Op<Register>) -> Option<(Register, Register)> {
    match as_move(op)? {
        (to, Argument::Register(from)) if from.file == File::Vector => Some((to, from)),
        _ => None,
    }
}

pub fn shorten(ops: &mut Vec<Op<Register>>, processor: &Processor) {
    if !ops.iter().any(|op| as_vector_move(op).is_some()) {
        return;
    }
    let (mut dead, mut done) = (Dead::default(), Vec::with_capacity(ops.len()));
    while let Some(last) = ops.last() {
        if let Some((to, from)) = as_vector_move(last) {
            let before = ops.len() - 1;
            if dead.has(from) && write_in_place(&mut ops[before.saturating_sub(REACH)..before], to, from, processor) {
                ops.pop();
                continue;
            }
            let ends_run = done.last().and_then(as_vector_move).is_none();
            let run =
                ops.len() - ops.iter().rev().take(if ends_run { MAX_RUN } else { 0 }).map_while(as_vector_move).count();
            if let Some(shorter) = permutation(&ops[run..], dead, processor) {
                ops.splice(run.., shorter);
                continue;
            }
        }
        done.extend(ops.pop().inspect(|op| dead.pass(op, processor)));
    }
    done.reverse();
    *ops = done;
}

/// Cheaper code for a run of moves, with at most one detour for each cycle.
fn permutation(moves: &[Op<Register>], dead: Dead, processor: &Processor) -> Option<Vec<Op<Register>>> {
    let mut pending = SmallVec::<[(Register, Register); REACH]>::new();
    for (to, from) in moves.iter().filter_map(as_vector_move) {
        let origin = pending.iter().find(|&&(written, _)| written == from).map_or(from, |&(_, origin)| origin);
        pending.retain(|&mut (written, _)| written != to);
        pending.push((to, origin));
    }
    let spare = pending.iter().map(|&(to, _)| to).find(|&to| dead.has(to));
    pending.retain(|&mut (to, from)| to != from && !dead.has(to));
    let copy = |to, from| Op::compute("v_mov_b32", Encoding::Short, &[to], &[Argument::Register(from)]);
    let (swap, mut ops) = (Isa::get().required("v_swap_b32"), Vec::new());
    while let Some(&(first, second)) = pending.first() {
        if let Some(at) = pending.iter().position(|&(to, _)| pending.iter().all(|&(_, from)| from != to)) {
            let (to, from) = pending.remove(at);
            ops.push(copy(to, from));
            continue;
        }
        // Only cycles are left.
        let (both, is_pair) = ([first, second], pending.contains(&(second, first)));
        let now_in = match spare.filter(|_| !is_pair || !processor.has(swap)) {
            Some(spare) => {
                ops.push(copy(spare, first));
                spare
            }
            None => {
                ops.push(processor.has(swap).then(|| Op::scalar(&swap.name, &both, &both.map(Argument::Register)))?);
                pending.remove(0);
                second
            }
        };
        pending.iter_mut().filter(|(_, from)| *from == first).for_each(|(_, from)| *from = now_in);
        pending.retain(|&mut (to, from)| to != from);
    }
    let cycles = |ops: &[Op<Register>]| -> u32 {
        ops.iter().filter_map(|op| Some(processor.cycles(op.action.instruction()?))).sum()
    };
    (cycles(&ops) < cycles(moves)).then_some(ops)
}

/// The bits of a register that a part has.
fn mask(part: Part) -> u32 {
    let (at, width) = part.bits();
    u32::MAX >> (32 - width) << at
}

/// Where `ops` build `from` part by part out of the parts of `to`, makes them build it in `to`. Returns whether they do.
fn write_in_place(ops: &mut [Op<Register>], to: Register, from: Register, processor: &Processor) -> bool {
    let writes = |op: &Op<Register>, register: Register| op.results.iter().any(|result| result.overlaps(register));
    let part_kept_by = |op: &Op<Register>| match op.action {
        Action::Compute { destination, encoding: Encoding::Sdwa, .. } if op.keeps_destination() => {
            Some(destination).filter(|&part| part != Part::Whole)
        }
        _ => None,
    };
    let Some(start) = ops.iter().rposition(|op| writes(op, from) && part_kept_by(op).is_none()) else { return false };
    let (first, later) = ops[start..].split_first_mut().expect("it has the start");
    let replaced = later.iter().filter(|op| writes(op, from)).filter_map(part_kept_by).map(mask);
    let left = !replaced.fold(0, |all, part| all | part);
    let (Action::Compute { instruction, .. }, Some(part)) =
        (first.action, [Part::Byte(0), Part::Half(0)].into_iter().find(|&part| left & !mask(part) == 0))
    else {
        return false;
    };
    let mut written = mask(part);
    let is_undisturbed = |op: &Op<Register>| {
        let (is_partial, is_link) =
            (matches!(op.action, Action::Compute { encoding: Encoding::Sdwa, .. }), writes(op, from));
        let is_intact = |&(operand, modifiers): &(Argument<Register>, Modifiers)| match operand {
            Argument::Register(read) if read.overlaps(to) => is_partial && mask(modifiers.part) & written == 0,
            Argument::Register(read) => !read.overlaps(from),
            _ => true,
        };
        let all = op.operands[..op.operands.len() - usize::from(is_link)].iter().all(is_intact);
        written |= part_kept_by(op).filter(|_| is_link).map_or(0, mask);
        all && is_plain(op) && !writes(op, to)
    };
    let can_write_part = first.results[..] == [from]
        && first.finish == Finish::AsItIs
        && is_plain(first)
        && instruction.operands.iter().all(|port| !port.is_bit())
        && processor.accepts(instruction, Encoding::Sdwa, &sources(first), part);
    if !can_write_part || !later.iter().all(is_undisturbed) {
        return false;
    }
    first.action = Action::Compute { instruction, encoding: Encoding::Sdwa, destination: part };
    first.operands.push((Argument::Register(to), Modifiers::default()));
    for op in ops[start..].iter_mut().filter(|op| writes(op, from)) {
        op.results[0] = to;
        op.operands.last_mut().expect("it keeps its destination").0 = Argument::Register(to);
    }
    true
}

//! Fewer moves, once registers are known: some find their value there already, and some can be done two at once.

use smallvec::SmallVec;

use super::code::{Action, Argument, Op, integer};
use crate::target::{Encoding, File, Processor, Register};

/// How many earlier moves are remembered.
const WINDOW: usize = 16;

/// The destination and the source of a plain move.
pub fn as_move(op: &Op<Register>) -> Option<(Register, Argument<Register>)> {
    match (op.action, &op.results[..], &op.operands[..]) {
        (Action::Compute { instruction, encoding: Encoding::Short | Encoding::Plain, .. }, &[to], &[(from, _)]) => {
            matches!(&*instruction.name, "v_mov_b32" | "s_mov_b32" | "s_mov_b64").then_some((to, from))
        }
        _ => None,
    }
}

fn as_word_move(op: &Op<Register>) -> Option<(Register, Argument<Register>)> {
    as_move(op).filter(|(to, _)| to.count == 1)
}

/// Joins the moves of two words into one of 64 bits, where they are the halves of aligned pairs.
pub fn join_words(ops: Vec<Op<Register>>, processor: &Processor) -> Vec<Op<Register>> {
    let pair = |low: Register, high: Register| {
        let is_pair = low.first.is_multiple_of(2) && high == Register { first: low.first + 1, ..low };
        is_pair.then_some(Register { count: 2, ..low })
    };
    let has_vector_pairs = processor.has_feature("move-b64");
    let join = |(to_low, low), (to_high, high)| {
        let (to, from) = match (low, high) {
            (Argument::Register(low), Argument::Register(high)) => {
                (pair(to_low, to_high)?, Argument::Register(pair(low, high)?))
            }
            _ => (pair(to_low, to_high).filter(|_| [low, high] == [integer(0); 2])?, low),
        };
        match to.file {
            File::Vector => has_vector_pairs.then(|| Op::compute("v_mov_b64", Encoding::Short, &[to], &[from])),
            File::Scalar => Some(Op::scalar("s_mov_b64", &[to], &[from])),
        }
    };
    let mut joined: Vec<Op<Register>> = Vec::with_capacity(ops.len());
    for op in ops {
        let both = as_word_move(&op).and_then(|second| Some((as_word_move(joined.last()?)?, second)));
        match both.and_then(|(first, second)| join(first, second).or_else(|| join(second, first))) {
            Some(pair) => *joined.last_mut().expect("it is the first") = Op { value: op.value, ..pair },
            None => joined.push(op),
        }
    }
    joined
}

pub fn drop_repeated(mut ops: Vec<Op<Register>>) -> Vec<Op<Register>> {
    let mut held = SmallVec::<[(Register, Argument<Register>); WINDOW]>::new();
    ops.retain(|op| {
        let moved = as_move(op);
        if moved.is_some_and(|moved| held.contains(&moved)) {
            return false;
        }
        // Other lanes, or another way here, may hold something else.
        let forgets = matches!(op.action, Action::Label(_) | Action::Call(_))
            || op.results.iter().any(|it| it.overlaps(Register::EXEC));
        let is_written = |register: Register| op.results.iter().any(|result| result.overlaps(register));
        held.retain(|&mut (to, from)| {
            !forgets && !is_written(to) && !matches!(from, Argument::Register(from) if is_written(from))
        });
        held.drain(..usize::from(held.len() == WINDOW));
        held.extend(
            moved.filter(|&(to, from)| !forgets && !matches!(from, Argument::Register(from) if from.overlaps(to))),
        );
        true
    });
    ops
}

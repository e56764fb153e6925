//! Dropping the moves that allocation has made needless, since their destination holds that value already.

use smallvec::SmallVec;

use super::code::{Action, Argument, Op};
use crate::target::{Encoding, Register};

/// How many earlier moves are remembered.
const WINDOW: usize = 16;

pub fn drop_repeated(mut ops: Vec<Op<Register>>) -> Vec<Op<Register>> {
    let mut held = SmallVec::<[(Register, Argument<Register>); WINDOW]>::new();
    ops.retain(|op| {
        let moved = match (op.action, &op.results[..], &op.operands[..]) {
            (Action::Compute { instruction, encoding: Encoding::Short | Encoding::Plain, .. }, &[to], &[(from, _)])
                if matches!(&*instruction.name, "v_mov_b32" | "s_mov_b32" | "s_mov_b64") =>
            {
                Some((to, from))
            }
            _ => None,
        };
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

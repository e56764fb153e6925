//! Pairs of instructions that are issued as one.

use smallvec::SmallVec;

use super::{Decoded, Place};
use crate::ops::Op;
use crate::target::{DualHalf, DualOperand, Origin, Processor};

/// What stands between the two.
pub const SEPARATOR: &str = "::";

/// The two in an order in which running one after the other has their effect.
pub fn in_sequence(processor: &Processor, mut pair: [Decoded; 2]) -> Result<[Decoded; 2], String> {
    let operand = |place: &Place| match *place {
        Place::Register(register) => DualOperand::Register(register),
        Place::Constant(_, Origin::Literal(bits)) => DualOperand::Literal(bits),
        _ => DualOperand::Inline,
    };
    let operands: [SmallVec<[_; Op::MAX_OPERANDS]>; 2] =
        pair.each_ref().map(|half| half.operands.iter().map(|it| operand(&it.place)).collect());
    let [first, second] = [0, 1].map(|at| DualHalf {
        instruction: pair[at].access.instruction,
        destination: pair[at].access.writes.first().map_or(0, |register| register.first),
        operands: &operands[at],
    });
    if let Some(conflict) = processor.dual_conflict(first, second) {
        return Err(format!("is no pair: {conflict}"));
    }
    let feeds = |one: &Decoded, other: &Decoded| other.access.reads.contains(&one.access.writes[0]);
    match (feeds(&pair[0], &pair[1]), feeds(&pair[1], &pair[0])) {
        (true, true) => return Err("is a pair in which each reads what the other writes".to_owned()),
        (true, false) => pair.swap(0, 1),
        _ => {}
    }
    pair[1].access.paired = true;
    Ok(pair)
}

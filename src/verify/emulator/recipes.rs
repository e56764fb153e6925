//! Finds the reciprocals of AMD's division recipes in anyone's code, by their data flow.
//!
//! These recipes lean on more than `v_rcp` is documented to give, so their reciprocals are not perturbed:
//!
//! - float division takes the reciprocal of what `v_div_scale` gives;
//! - integer division multiplies a reciprocal by one of the [`RECIPE_SCALES`].

use hashbrown::HashSet;

use super::decode::{Decoded, Place};
use super::routine::Routine;
use crate::ops::Op;
use crate::target::Register;
use crate::term::Step;

/// The floats a little below 2^32 and 2^64 that turn a reciprocal into fixed point.
pub const RECIPE_SCALES: [u64; 2] = [0x4f7f_fffe, 0x5f7f_fffc];

/// The positions of the recipes' reciprocals. `None` if other code reads one too, so that it cannot be set apart.
pub(super) fn trusted_reciprocals(routine: &Routine) -> Option<HashSet<usize>> {
    let results_of = |is: fn(&Decoded) -> bool| routine.decoded().filter(move |(_, decoded)| is(decoded));
    let readers_of = |is| results_of(is).flat_map(|(at, _)| readers(routine, at)).collect::<HashSet<_>>();
    let after_div_scale = readers_of(|it| it.access.instruction.name.starts_with("v_div_scale"));
    let given_a_scale = readers_of(|it| is_copy(it) && has_literal_scale(it));
    let scales = |at: &usize| {
        let reader = &routine.step(*at).expect("a reader is decoded").decoded;
        reader.access.instruction.name == "v_mul_f32" && (has_literal_scale(reader) || given_a_scale.contains(at))
    };

    let mut trusted = HashSet::new();
    for (at, _) in results_of(is_reciprocal) {
        let readers = readers(routine, at);
        match readers.iter().filter(|reader| scales(reader)).count() {
            0 if !after_div_scale.contains(&at) => {}
            some if some > 0 && some < readers.len() => return None,
            _ => _ = trusted.insert(at),
        }
    }
    Some(trusted)
}

fn is_reciprocal(decoded: &Decoded) -> bool {
    matches!(decoded.access.instruction.meaning.steps(), [_, Step::Apply(operation, _)] if operation.op == Op::HwRcp)
}

fn is_copy(decoded: &Decoded) -> bool {
    let instruction = decoded.access.instruction;
    matches!(instruction.meaning.steps(), [Step::Input { .. }])
        && decoded.results.len() == 1
        && instruction.space.is_none()
}

fn has_literal_scale(decoded: &Decoded) -> bool {
    let is_scale = |place: &Place| matches!(place, Place::Constant(bits, _) if RECIPE_SCALES.contains(&bits.low_u64()));
    decoded.operands.iter().any(|operand| is_scale(&operand.place))
}

/// The instructions, copies apart, that may read the first result of the one at `origin`.
fn readers(routine: &Routine, origin: usize) -> Vec<usize> {
    let written_at = |at: usize| routine.step(at)?.decoded.access.writes.first().copied();
    let following =
        |at: usize, register: Option<Register>| routine.successors(at).filter_map(move |to| Some((to, register?)));
    let mut pending: Vec<(usize, Register)> = following(origin, written_at(origin)).collect();
    let (mut seen, mut readers) = (HashSet::new(), Vec::new());
    while let Some((at, register)) = pending.pop() {
        let Some(step) = routine.step(at).filter(|_| seen.insert((at, register))) else { continue };
        let (access, touches) = (&step.decoded.access, |other: &Register| other.overlaps(register));
        match access.reads.iter().any(touches) {
            true if is_copy(&step.decoded) => pending.extend(following(at, written_at(at))),
            true => readers.push(at),
            false => {}
        }
        if !access.writes.iter().any(touches) {
            pending.extend(following(at, Some(register)));
        }
    }
    readers
}

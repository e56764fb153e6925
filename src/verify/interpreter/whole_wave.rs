//! Whole-wave mode: what leads up to `llvm.amdgcn.strict.wwm` is computed once more, with every lane active.

use hashbrown::HashSet;

use super::Stop;
use super::body::Meeting;
use super::datum::Datum;
use super::frame::Frame;
use super::lanes::{Crossing, Lanes};
use super::services::count_lanes;
use crate::ir::{InstId, Op, Value};

/// The operand of the call in every lane.
pub fn results(lanes: &Lanes) -> Result<Vec<Datum>, Stop> {
    let (first, body) = (lanes.first(), lanes.first().body);
    let operand = body.function[lanes.id].arguments()[0];
    let mut frames: Vec<Frame> =
        lanes.frames.iter().map(|it| it.map_or_else(|| first.blurred(), Frame::clone)).collect();
    for id in leading_to(lanes, operand)? {
        let arguments = body.function[id].arguments();
        let results = match body.instructions[id.index()].meeting {
            Some(Meeting::Crossing(kind @ (Crossing::SetInactive | Crossing::WholeWave))) => {
                let is_set = |lane: usize| kind == Crossing::SetInactive && lanes.frames[lane].is_none();
                (0..frames.len())
                    .map(|lane| frames[lane].value(arguments[usize::from(is_set(lane))]).cloned())
                    .collect()
            }
            Some(Meeting::Crossing(crossing)) => {
                Lanes { id, frames: frames.iter().map(Some).collect(), ..*lanes }.results(crossing)
            }
            _ => (0..).zip(&mut frames).map(|(lane, frame)| recomputed(frame, id, lane)).collect(),
        };
        frames.iter_mut().zip(results?).try_for_each(|(frame, result)| frame.set(id, result))?;
    }
    frames.iter().map(|frame| frame.value(operand).cloned()).collect()
}

/// The result of an instruction in one lane. One that does more than compute keeps the result that it had.
fn recomputed(frame: &mut Frame, id: InstId, lane: u32) -> Result<Datum, Stop> {
    match frame.pure(id)? {
        Some(result) => Ok(result),
        None => count_lanes(frame, id, lane).unwrap_or_else(|| frame.value(Value::Instruction(id)).cloned()),
    }
}

/// The instructions that a value is computed from, back to where inactive lanes are set. Operands come first.
fn leading_to(lanes: &Lanes, value: Value) -> Result<Vec<InstId>, Stop> {
    let (frame, body) = (lanes.first(), lanes.first().body);
    let (mut pending, mut seen, mut found) = (vec![(value, false)], HashSet::new(), Vec::new());
    while let Some((value, is_behind_phi)) = pending.pop() {
        let Value::Instruction(id) = value else { continue };
        let (instruction, meeting) = (&body.function[id], body.instructions[id.index()].meeting);
        let crossing = if let Some(Meeting::Crossing(crossing)) = meeting { Some(crossing) } else { None };
        if !seen.insert((id, is_behind_phi)) || is_behind_phi && crossing == Some(Crossing::WholeWave) {
            continue;
        }
        // Lanes that were active then and are not now would hold values that no frame here has.
        let is_lost = crossing == Some(Crossing::SetInactive) && frame.exec_at(id) != Some(lanes.exec);
        if is_lost || is_behind_phi && crossing.is_some() {
            return Err(frame.unsupported(lanes.id));
        }
        let is_behind_phi = is_behind_phi || matches!(instruction.op, Op::Phi);
        found.extend((!is_behind_phi).then_some(id));
        let operands = match crossing {
            Some(Crossing::SetInactive) => &instruction.arguments()[1..],
            _ if instruction.op.access().is_some() => &[],
            _ => &instruction.operands[..],
        };
        pending.extend(operands.iter().map(|&operand| (operand, is_behind_phi)));
    }
    found.sort_unstable_by_key(|&id| (body.order.rank(body.function[id].block), id.index()));
    Ok(found)
}

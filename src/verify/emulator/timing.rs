//! Whether instructions come too soon: on the path that a wave takes, and on those that no input may lead to.

use hashbrown::HashMap;

use super::Code;
use super::decode::{Action, Decoded};
use super::routine::Routine;
use super::waits::{Counts, InFlight};
use crate::target::{Cure, HazardWindow, Processor, Register, Space, abi};

/// An edge is followed with at most this many different sets of loads in flight.
const STATES_PER_EDGE: usize = 8;

#[derive(Clone)]
pub struct Timing {
    processor: &'static Processor,
    hazards: HazardWindow,
    pub in_flight: InFlight,
}

impl Timing {
    /// The state at the start of a wave, or if `is_called`, of a function.
    pub fn new(processor: &'static Processor, is_called: bool) -> Self {
        Self { processor, hazards: HazardWindow::lenient(processor), in_flight: InFlight::new(processor, is_called) }
    }

    /// Checks that an instruction does not come too soon, and notes it. The error completes a sentence about it.
    ///
    /// Where flat instructions stand in for global ones, one that does not `reach_lds` is waited for as such.
    pub fn issue(&mut self, decoded: &Decoded, reach_lds: impl FnOnce() -> bool) -> Result<(), String> {
        let is_flat = decoded.access.instruction.space == Some(Space::Flat);
        let stays_global = is_flat && !self.processor.has_feature("global") && !reach_lds();
        match decoded.action {
            Action::Nop(wait_states) => {
                self.hazards.idle(wait_states);
                self.in_flight.idle(wait_states);
                return Ok(());
            }
            Action::Wait(counts) => self.in_flight.wait(counts),
            _ => self.in_flight.issue(&decoded.access, stays_global)?,
        }
        if let Some((hazard, cure)) = self.hazards.missing(&decoded.access) {
            let (states, name) = (hazard.wait_states, &hazard.name);
            return Err(match cure {
                Cure::WaitStates(lacking) => {
                    format!("lacks {lacking} of the {states} wait states of the `{name}` hazard")
                }
                Cure::Wait(wait, bits) => format!("lacks the `{} {bits:#x}` of the `{name}` hazard", wait.name),
                Cure::Move(copy) => format!("lacks the `{}` of the `{name}` hazard", copy.name),
            });
        }
        match decoded.action {
            // `llc` does not follow hazards into a callee or back.
            Action::Jump | Action::Call => self.hazards = HazardWindow::lenient(self.processor),
            _ => self.hazards.issue(decoded.access.clone()),
        }
        Ok(())
    }
}

impl Code<'_> {
    /// Follows both ways out of each branch of the first function, whatever its condition. The error tells of an
    /// instruction that comes too soon on some path, which may be one that no input can take.
    pub fn check_every_path(&self, is_called: bool) -> Result<(), String> {
        let routine = self.routine(self.entry)?;
        let mut seen: HashMap<(usize, usize), Vec<Vec<Register>>> = HashMap::new();
        let mut pending = vec![(self.entry, Timing::new(self.processor, is_called))];
        while let Some((start, mut timing)) = pending.pop() {
            let branch = self.run_to_branch(&routine, start, &mut timing)?;
            for edge in branch.into_iter().flat_map(|from| routine.successors(from).map(move |to| (from, to))) {
                let (states, loads) = (seen.entry(edge).or_default(), timing.in_flight.loads().collect());
                if states.len() < STATES_PER_EDGE && !states.contains(&loads) {
                    states.push(loads);
                    pending.push((edge.1, timing.clone()));
                }
            }
        }
        Ok(())
    }

    /// Returns the position of the next branch, unless the path ends first.
    fn run_to_branch(&self, routine: &Routine, mut at: usize, timing: &mut Timing) -> Result<Option<usize>, String> {
        while let Some(step) = routine.step(at) {
            let blame = |cause| format!("{} {cause}", self.assembly.quote(at));
            timing.issue(&step.decoded, || false).map_err(blame)?;
            match step.decoded.action {
                Action::Branch(_) => return Ok(Some(at)),
                Action::Jump if step.decoded.access.reads[..] == [abi::RETURN_ADDRESS] => {
                    return timing.in_flight.check_return().map(|()| None).map_err(blame);
                }
                Action::Jump | Action::End | Action::Trap => break,
                // A callee starts by waiting for everything.
                Action::Call => timing.in_flight.wait(Counts::unpack(self.processor, 0)),
                _ => {}
            }
            at += 1;
        }
        Ok(None)
    }
}

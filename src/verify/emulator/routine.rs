//! The decoded instructions of one function.

use super::Assembly;
use super::decode::{Action, Decoded};
use crate::target::Processor;

/// An instruction with the position that it may jump to.
pub(super) struct Step {
    pub decoded: Decoded,
    pub target: Option<usize>,
}

/// One function of an [`Assembly`], ready to run.
pub struct Routine<'a> {
    assembly: &'a Assembly,
    pub(super) processor: &'static Processor,
    /// The position of its first statement in the file.
    start: usize,
    /// `None` for what no path reaches, which may be data or another function.
    steps: Vec<Option<Step>>,
}

impl<'a> Routine<'a> {
    /// Decodes every instruction that some path reaches. The error says which is not understood.
    pub fn new(assembly: &'a Assembly, name: &str, processor: &'static Processor) -> Result<Self, String> {
        let extent = assembly.extent(name)?;
        let mut routine = Self { assembly, processor, start: extent.start, steps: extent.map(|_| None).collect() };
        let mut pending = vec![0];
        while let Some(at) = pending.pop() {
            if routine.steps.get(at).is_some_and(Option::is_none) {
                let step = routine.decode(at).map_err(|cause| format!("{} {cause}", routine.quote(at)))?;
                let continues = match step.decoded.action {
                    Action::Return => false,
                    Action::Branch(_) => !step.decoded.operands.is_empty(),
                    _ => true,
                };
                pending.extend(step.target.into_iter().chain(continues.then_some(at + 1)));
                routine.steps[at] = Some(step);
            }
        }
        Ok(routine)
    }

    fn decode(&self, at: usize) -> Result<Step, String> {
        let decoded = Decoded::new(&self.assembly.statement(self.start + at).text, self.processor)?;
        let Action::Branch(label) = &decoded.action else { return Ok(Step { decoded, target: None }) };
        let target = self.assembly.label(label).and_then(|position| position.checked_sub(self.start));
        let target = target.filter(|&target| target <= self.steps.len()).ok_or("names no label of this function")?;
        Ok(Step { decoded, target: Some(target) })
    }

    /// The instruction at a position that execution has reached, unless that is past the end.
    pub(super) fn step(&self, at: usize) -> Option<&Step> {
        self.steps.get(at)?.as_ref()
    }

    pub(super) fn quote(&self, at: usize) -> String {
        self.assembly.quote(self.start + at)
    }
}

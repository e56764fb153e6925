//! The decoded instructions of one function.

use super::Assembly;
use super::decode::{Action, Decoded};
use super::recipes::trusted_reciprocals;
use crate::ops::Exactness;
use crate::target::Processor;
use crate::term;

/// An instruction with the position that it may jump to.
pub(super) struct Step {
    pub decoded: Decoded,
    pub target: Option<usize>,
    /// Whether it is the reciprocal of a trusted recipe.
    pub trusted: bool,
}

/// One function of an [`Assembly`], ready to run.
pub struct Routine<'a> {
    assembly: &'a Assembly,
    pub(super) processor: &'static Processor,
    /// The position of its first statement in the file.
    start: usize,
    /// `None` for what no path reaches, which may be data or another function.
    steps: Vec<Option<Step>>,
    /// Whether its trusted reciprocals serve nothing else, so that the other approximations can be perturbed.
    pub separates_recipes: bool,
}

impl<'a> Routine<'a> {
    /// Decodes every instruction that some path reaches. The error says which is not understood.
    pub fn new(assembly: &'a Assembly, name: &str, processor: &'static Processor) -> Result<Self, String> {
        let extent = assembly.extent(name)?;
        let (start, steps) = (extent.start, extent.map(|_| None).collect());
        let mut routine = Self { assembly, processor, start, steps, separates_recipes: false };
        let mut pending = vec![0];
        while let Some(at) = pending.pop() {
            if routine.steps.get(at).is_some_and(Option::is_none) {
                let step = routine.decode(at).map_err(|cause| format!("{} {cause}", routine.quote(at)))?;
                routine.steps[at] = Some(step);
                pending.extend(routine.successors(at));
            }
        }
        let trusted = trusted_reciprocals(&routine);
        routine.separates_recipes = trusted.is_some();
        for at in trusted.into_iter().flatten() {
            routine.steps[at].as_mut().expect("a reciprocal is decoded").trusted = true;
        }
        Ok(routine)
    }

    fn decode(&self, at: usize) -> Result<Step, String> {
        let decoded = Decoded::new(&self.assembly.statement(self.start + at).text, self.processor)?;
        let Action::Branch(label) = &decoded.action else { return Ok(Step { decoded, target: None, trusted: false }) };
        let target = self.assembly.label(label).and_then(|position| position.checked_sub(self.start));
        let target = target.filter(|&target| target <= self.steps.len()).ok_or("names no label of this function")?;
        Ok(Step { decoded, target: Some(target), trusted: false })
    }

    /// The instruction at a position that execution has reached, unless that is past the end.
    pub(super) fn step(&self, at: usize) -> Option<&Step> {
        self.steps.get(at)?.as_ref()
    }

    /// Whether perturbation changes any of its instructions.
    pub fn approximates(&self) -> bool {
        let is_approximate = |step: &term::Step| matches!(step, term::Step::Apply(operation, _) if operation.op.exactness() == Exactness::Approximate);
        let mut perturbed = self.steps.iter().flatten().filter(|step| !step.trusted);
        perturbed.any(|step| step.decoded.access.instruction.meaning.steps().iter().any(is_approximate))
    }

    /// Each instruction that some path reaches, with its position.
    pub(super) fn decoded(&self) -> impl Iterator<Item = (usize, &Decoded)> {
        self.steps.iter().enumerate().filter_map(|(at, step)| Some((at, &step.as_ref()?.decoded)))
    }

    /// Where execution may go from a position.
    pub(super) fn successors(&self, at: usize) -> impl Iterator<Item = usize> + use<> {
        let continues = self.step(at).is_some_and(|step| match step.decoded.action {
            Action::Return => false,
            Action::Branch(_) => !step.decoded.operands.is_empty(),
            _ => true,
        });
        self.step(at).and_then(|step| step.target).into_iter().chain(continues.then_some(at + 1))
    }

    pub(super) fn quote(&self, at: usize) -> String {
        self.assembly.quote(self.start + at)
    }
}

//! The decoded instructions of one function.

use super::Code;
use super::assembly::Scope;
use super::decode::{Action, Decoded};
use super::recipes::trusted_reciprocals;
use crate::ops::Exactness;
use crate::term;

/// An instruction with the position that it may jump to.
pub(super) struct Step {
    pub decoded: Decoded,
    pub target: Option<usize>,
    /// Whether it is the reciprocal of a trusted recipe.
    pub trusted: bool,
}

/// The part of a function that is reached from one position, ready to run.
pub(super) struct Routine {
    /// The position of the function's first statement.
    start: usize,
    /// `None` for what no path reaches, which may be data or another function.
    steps: Vec<Option<Step>>,
    /// Whether its trusted reciprocals serve nothing else.
    pub separates_recipes: bool,
}

impl Routine {
    /// Decodes every instruction that some path reaches. The error says which is not understood.
    pub fn new(code: &Code, entry: usize) -> Result<Self, String> {
        let extent = code.assembly.extent(entry);
        let (start, steps) = (extent.start, extent.clone().map(|_| None).collect());
        let mut routine = Self { start, steps, separates_recipes: false };
        let mut pending = vec![entry];
        while let Some(at) = pending.pop() {
            if extent.contains(&at) && routine.step(at).is_none() {
                let step = routine.decode(code, at).map_err(|cause| format!("{} {cause}", code.assembly.quote(at)))?;
                routine.steps[at - start] = Some(step);
                pending.extend(routine.successors(at));
            }
        }
        let trusted = trusted_reciprocals(&routine);
        routine.separates_recipes = trusted.is_some();
        for at in trusted.into_iter().flatten() {
            routine.steps[at - start].as_mut().expect("a reciprocal is decoded").trusted = true;
        }
        Ok(routine)
    }

    fn decode(&self, code: &Code, at: usize) -> Result<Step, String> {
        let Code { assembly, names, externals, .. } = code;
        let statement = assembly.statement(at);
        let scope = Scope { assembly, externals, file: statement.file, place: assembly.address(at) + 4 };
        let decoded = Decoded::new(&statement.text, statement.is_second, names, scope, assembly.address(at + 1))?;
        let Action::Branch(label) = &decoded.action else { return Ok(Step { decoded, target: None, trusted: false }) };
        let is_inside = |target: &usize| (self.start..=self.start + self.steps.len()).contains(target);
        let target =
            assembly.label(statement.file, label).filter(is_inside).ok_or("names no label of this function")?;
        Ok(Step { decoded, target: Some(target), trusted: false })
    }

    /// The instruction at a position that execution has reached, unless that is past the end.
    pub fn step(&self, at: usize) -> Option<&Step> {
        self.steps.get(at.checked_sub(self.start)?)?.as_ref()
    }

    /// Whether perturbation changes any of its instructions.
    pub fn approximates(&self) -> bool {
        let is_approximate = |step: &term::Step| matches!(step, term::Step::Apply(operation, _) if operation.op.exactness() == Exactness::Approximate);
        let mut perturbed = self.steps.iter().flatten().filter(|step| !step.trusted);
        perturbed.any(|step| step.decoded.access.instruction.meaning.steps().iter().any(is_approximate))
    }

    /// Each instruction that some path reaches, with its position.
    pub fn decoded(&self) -> impl Iterator<Item = (usize, &Decoded)> {
        (self.start..).zip(&self.steps).filter_map(|(at, step)| Some((at, &step.as_ref()?.decoded)))
    }

    /// Where execution may go from a position.
    pub fn successors(&self, at: usize) -> impl Iterator<Item = usize> + use<> {
        let continues = self.step(at).is_some_and(|step| match step.decoded.action {
            Action::Jump | Action::End | Action::Trap => false,
            Action::Branch(_) => !step.decoded.operands.is_empty(),
            _ => true,
        });
        self.step(at).and_then(|step| step.target).into_iter().chain(continues.then_some(at + 1))
    }
}

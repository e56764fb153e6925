//! The routines that one function or kernel reaches.

use std::cell::RefCell;
use std::rc::Rc;

use hashbrown::HashMap;

use super::Assembly;
use super::assembly::Externals;
use super::decode::Names;
use super::routine::Routine;
use crate::target::Processor;

pub struct Code<'a> {
    pub(super) assembly: &'a Assembly,
    pub(super) processor: &'static Processor,
    pub(super) names: Names,
    pub(super) externals: Externals,
    /// Where execution starts.
    pub(super) entry: usize,
    /// By the position at which each is entered.
    routines: RefCell<HashMap<usize, Rc<Routine>>>,
}

impl<'a> Code<'a> {
    /// Decodes a function and those of its `callees` that are there. The error says what is not understood.
    pub fn new<'n>(
        assembly: &'a Assembly,
        processor: &'static Processor,
        name: &str,
        callees: impl Iterator<Item = &'n str>,
        externals: Externals,
    ) -> Result<Self, String> {
        let (names, entry) = (Names::new(processor), assembly.entry(name)?);
        let code = Self { assembly, processor, names, externals, entry, routines: RefCell::default() };
        code.routine(code.entry)?;
        // A callee that cannot be decoded matters only if it is called.
        callees.filter_map(|callee| assembly.entry(callee).ok()).for_each(|entry| _ = code.routine(entry));
        Ok(code)
    }

    /// What is reached from a position without a computed jump.
    pub(super) fn routine(&self, entry: usize) -> Result<Rc<Routine>, String> {
        if let Some(routine) = self.routines.borrow().get(&entry) {
            return Ok(routine.clone());
        }
        let routine = Rc::new(Routine::new(self, entry)?);
        self.routines.borrow_mut().insert(entry, routine.clone());
        Ok(routine)
    }

    /// Whether the trusted reciprocals serve nothing else, so that the other approximations can be perturbed.
    pub fn separates_recipes(&self) -> bool {
        self.routines.borrow().values().all(|routine| routine.separates_recipes)
    }

    /// Whether perturbation changes any instruction.
    pub fn approximates(&self) -> bool {
        self.routines.borrow().values().any(|routine| routine.approximates())
    }
}

//! The walk over a function that finds what each instruction can be replaced by.

use smallvec::SmallVec;

use super::classes::Classes;
use super::spelling::is_printable;
use crate::intrinsics::{Evaluator, Known};
use crate::ir::{BlockId, Cfg, Function, InstId, Module, Op, Tail, TypeId, Value};

/// How often a function is walked at most. Each further walk sees through the phis of one more loop.
const MAX_WALKS: usize = 4;

/// What is known of a result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    /// It is a constant. The instruction stays if that has no plain spelling.
    Constant(Known),
    /// It may be replaced by this argument or instruction.
    Same(Value),
}

/// What is known of the instructions of one function.
pub struct Findings<'m> {
    pub module: &'m Module,
    pub function: &'m Function,
    found: Vec<Option<Finding>>,
    /// None for a function of one block.
    cfg: Option<Cfg>,
}

impl<'m> Findings<'m> {
    pub fn of(module: &'m Module, function: &'m Function, evaluator: &mut Evaluator) -> Self {
        let cfg = (function.blocks.len() > 1).then(|| Cfg::new(function));
        let order = SmallVec::<[BlockId; 1]>::from(cfg.as_ref().map_or(&[BlockId::ENTRY][..], Cfg::reverse_postorder));
        let mut findings = Self { module, function, found: vec![None; function.instructions.len()], cfg };
        let instructions = || order.iter().flat_map(|&block| function[block].instructions());
        for _ in 0..MAX_WALKS {
            let mut classes = Classes::default();
            for id in instructions() {
                if findings.found[id.index()].is_none() {
                    findings.found[id.index()] = findings.examine(id, evaluator, &mut classes);
                }
            }
            let mut open_phis =
                instructions().filter(|&id| matches!(function[id].op, Op::Phi) && findings.get(id).is_none());
            if !open_phis.any(|id| findings.only_incoming(id, evaluator).is_some()) {
                break;
            }
        }
        findings
    }

    fn examine(&self, id: InstId, evaluator: &mut Evaluator, classes: &mut Classes) -> Option<Finding> {
        let instruction = &self.function[id];
        let must_stay = instruction.call().is_some_and(|call| call.tail == Some(Tail::Must));
        if must_stay || matches!(instruction.ty, TypeId::VOID | TypeId::TOKEN) {
            return None;
        }
        if matches!(instruction.op, Op::Phi) {
            return self.only_incoming(id, evaluator);
        }
        let known: SmallVec<[Option<Known>; 6]> =
            instruction.operands.iter().map(|&operand| self.known(operand, evaluator)).collect();
        let constant = evaluator.instruction(self.function, instruction, &known).map(Finding::Constant);
        constant.or_else(|| self.choice(instruction, &known)).or_else(|| classes.examine(self, id, &known))
    }

    pub fn get(&self, id: InstId) -> Option<&Finding> {
        self.found[id.index()].as_ref()
    }

    /// The value that stands for this one, apart from constants that have been found.
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Value::Instruction(id) = value
            && let Some(&Finding::Same(other)) = self.get(id)
        {
            value = other;
        }
        value
    }

    pub fn known(&self, value: Value, evaluator: &Evaluator) -> Option<Known> {
        match self.resolve(value) {
            Value::Constant(id) => evaluator.constant(id),
            value => self.found_constant(value).cloned(),
        }
    }

    /// The constant that the result of an instruction was found to be.
    pub fn found_constant(&self, value: Value) -> Option<&Known> {
        match self.resolve(value) {
            Value::Instruction(id) if let Some(Finding::Constant(known)) = self.get(id) => Some(known),
            _ => None,
        }
    }

    /// The constant to write in place of a value.
    pub fn printable(&self, value: Value) -> Option<&Known> {
        self.found_constant(value).filter(|known| is_printable(self.module, known, self.type_of(value)))
    }

    pub fn type_of(&self, value: Value) -> TypeId {
        self.module.type_of(self.function, value)
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.cfg.as_ref().is_none_or(|cfg| cfg.is_reachable(block))
    }
}

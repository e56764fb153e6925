//! Lifting core operations, and the calls of intrinsics that expand to several.

use egg::Id;
use smallvec::SmallVec;

use super::{Fields, Lifted};
use crate::intrinsics::{Expansion, Step};
use crate::ir::{Fusion, Input, InstId, Instruction, Meaning, Site};
use crate::ops::{Op, Operation};
use crate::target::Isa;
use crate::term::{Builder, StepId};

/// Limits on the lanes times the square of the words in each, which is how the code grows.
const MAX_DIVIDED: u32 = 1 << 10;
const MAX_MULTIPLIED: u32 = 1 << 13;

type Operands = SmallVec<[Id; 3]>;

impl Lifted<'_> {
    pub(super) fn core_operation(&mut self, id: InstId, meaning: Meaning) -> Result<Id, String> {
        let function = self.function;
        if let Some((side, fusion)) = (0..2).find_map(|side| Some((side, Fusion::of(function, &function[id], side)?))) {
            let mut operands: Operands = fusion.operands.iter().map(|&it| self.single(it)).collect::<Result<_, _>>()?;
            if let Some(at) = fusion.negated {
                operands[at] = self.graph.add(Operation::new(Op::Fneg, meaning.operation.ty), &[operands[at]]);
            }
            return self.add_at(Fusion::site(id, side), Operation::new(Op::Fmuladd, meaning.operation.ty), operands);
        }
        if let Some((radicand, site)) = self.module.inverted_root(function, id) {
            let operands = [self.single(radicand)?].into_iter().collect();
            return self.add_at(site, Operation::new(Op::Rsqrt, meaning.operation.ty), operands);
        }
        let class = |input| match input {
            Input::Value(value) => Ok(self.operand(value)?[0]),
            Input::Constant(bits) => Ok(self.graph.constant(bits)),
        };
        let operands = meaning.inputs.into_iter().map(class).collect::<Result<_, String>>()?;
        self.add_at((id, 0), meaning.operation, operands)
    }

    /// An instruction that is no core operation and does more than move bits.
    pub(super) fn expand(&mut self, id: InstId, instruction: &Instruction) -> Result<Fields, String> {
        let expansion = Expansion::of(self.module, self.function, instruction).ok_or_else(|| self.describe(id))?;
        let mut classes: Vec<Id> = Vec::with_capacity(expansion.steps.len());
        for (at, step) in (0..).zip(expansion.steps) {
            let of = |steps: &[StepId]| steps.iter().map(|&step| classes[step as usize]).collect::<Operands>();
            classes.push(match step {
                Step::Argument(value) => self.single(value)?,
                Step::Constant(bits) => self.graph.constant(bits),
                Step::Apply(operation, operands) => self.add_at((id, at), operation, of(&operands))?,
                Step::Machine { id: machine, result, operands } => Some(&Isa::get()[machine])
                    .filter(|entry| self.graph.settings.processor.has(entry))
                    .map(|entry| entry.results[usize::from(result)].ty.bits())
                    .and_then(|width| self.graph.instruction(machine, result, width, &of(&operands)))
                    .ok_or_else(|| self.describe(id))?,
            });
        }
        Ok(expansion.results.iter().map(|&step| classes[step as usize]).collect())
    }

    /// Adds an operation, and notes a loose one for its witness.
    fn add_at(&mut self, site: Site, operation: Operation, operands: Operands) -> Result<Id, String> {
        let most = match operation.op {
            Op::Udiv | Op::Sdiv | Op::Urem | Op::Srem => MAX_DIVIDED,
            Op::Mul | Op::Umulh | Op::Smulh => MAX_MULTIPLIED,
            _ => u32::MAX,
        };
        if operation.ty.lanes() * operation.ty.width().div_ceil(32).pow(2) > most {
            return Err(format!("{}, which would take too much code,", self.describe(site.0)));
        }
        let class = self.graph.add(operation, &operands);
        if operation.op.is_loose() {
            self.loose.push((site, operation, operands));
        }
        Ok(class)
    }
}

//! Terms with machine instructions as programs of core operations.

use smallvec::SmallVec;

use super::Isa;
use crate::ops::{Bits, Op, Operation, Type};
use crate::term::{Builder, InstId, Program, StepId};

/// Builds a [`Program`] with each instruction replaced by its meaning. Narrow operands are filled with zeros.
#[derive(Debug, Default)]
pub struct Inliner(pub Program);

impl Inliner {
    fn resize(&mut self, value: StepId, width: u32) -> Option<StepId> {
        let op = match self.width(value) {
            found if found == width => return Some(value),
            found if found < width => Op::Zext,
            _ => Op::Slice,
        };
        self.operation(Operation::new(op, Type::scalar(width)), &[value])
    }
}

impl Builder for Inliner {
    type Value = StepId;

    fn width(&self, value: StepId) -> u32 {
        self.0.width(value)
    }

    fn as_constant(&self, value: StepId) -> Option<&Bits> {
        self.0.as_constant(value)
    }

    fn constant(&mut self, bits: Bits) -> StepId {
        self.0.constant(bits)
    }

    fn operation(&mut self, operation: Operation, operands: &[StepId]) -> Option<StepId> {
        self.0.operation(operation, operands)
    }

    fn instruction(&mut self, id: InstId, result: u8, width: u32, operands: &[StepId]) -> Option<StepId> {
        let instruction = &Isa::get()[id];
        let inputs =
            operands.iter().zip(&instruction.operands).map(|(&value, port)| self.resize(value, port.ty.bits()));
        let inputs: SmallVec<[StepId; Op::MAX_OPERANDS]> = inputs.collect::<Option<_>>()?;
        let output = self.0.inline(&instruction.meaning, &inputs)[usize::from(result)];
        self.resize(output, width)
    }
}

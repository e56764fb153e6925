//! Terms with no variables left in their types, ready to evaluate.

use smallvec::SmallVec;

use super::{Builder, InstId};
use crate::ops::{Bits, Env, Op, Operation};

/// A step's position in its [`Program`].
pub type StepId = u32;

/// One value of a [`Program`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// An input, by position.
    Input {
        /// The position.
        index: usize,
        /// The bits in it.
        width: u32,
    },
    /// A constant.
    Constant(Bits),
    /// A core operation on earlier steps.
    Apply(Operation, SmallVec<[StepId; Op::MAX_OPERANDS]>),
}

/// A straight line of core operations from inputs to outputs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Program {
    steps: Vec<Step>,
    outputs: SmallVec<[StepId; 2]>,
}

impl Program {
    /// Adds a step.
    pub fn push(&mut self, step: Step) -> StepId {
        self.steps.push(step);
        self.steps.len() as StepId - 1
    }

    /// Makes a step the next output.
    pub fn output(&mut self, step: StepId) {
        self.outputs.push(step);
    }

    /// The steps, operands first.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The outputs.
    pub fn outputs(&self) -> &[StepId] {
        &self.outputs
    }

    /// Adds the steps of `other` with these inputs, and returns its outputs.
    pub fn inline(&mut self, other: &Self, inputs: &[StepId]) -> SmallVec<[StepId; 2]> {
        let mut ids: Vec<StepId> = Vec::with_capacity(other.steps.len());
        for step in &other.steps {
            ids.push(match step {
                Step::Input { index, .. } => inputs[*index],
                Step::Constant(_) => self.push(step.clone()),
                Step::Apply(operation, operands) => {
                    self.push(Step::Apply(*operation, operands.iter().map(|&id| ids[id as usize]).collect()))
                }
            });
        }
        other.outputs.iter().map(|&id| ids[id as usize]).collect()
    }

    /// The outputs for these inputs.
    pub fn eval(&self, inputs: &[Bits], env: &Env) -> SmallVec<[Bits; 2]> {
        let mut values = SmallVec::<[Bits; 8]>::with_capacity(self.steps.len());
        for step in &self.steps {
            values.push(match step {
                Step::Input { index, .. } => inputs[*index].clone(),
                Step::Constant(bits) => bits.clone(),
                Step::Apply(operation, operands) => {
                    let operands: SmallVec<[Bits; Op::MAX_OPERANDS]> =
                        operands.iter().map(|&id| values[id as usize].clone()).collect();
                    operation.eval(&operands, env)
                }
            });
        }
        self.outputs.iter().map(|&id| values[id as usize].clone()).collect()
    }
}

/// Builds core operations only: machine instructions are the target's to inline.
impl Builder for Program {
    type Value = StepId;

    fn width(&self, value: StepId) -> u32 {
        match &self.steps[value as usize] {
            Step::Input { width, .. } => *width,
            Step::Constant(bits) => bits.width(),
            Step::Apply(operation, _) => operation.result_bits(),
        }
    }

    fn as_constant(&self, value: StepId) -> Option<&Bits> {
        match &self.steps[value as usize] {
            Step::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    fn constant(&mut self, bits: Bits) -> StepId {
        self.push(Step::Constant(bits))
    }

    fn operation(&mut self, operation: Operation, operands: &[StepId]) -> Option<StepId> {
        Some(self.push(Step::Apply(operation, operands.into())))
    }

    fn instruction(&mut self, _: InstId, _: u8, _: u32, _: &[StepId]) -> Option<StepId> {
        None
    }
}

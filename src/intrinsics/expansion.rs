//! One call as a straight line of steps.

use smallvec::{SmallVec, smallvec};

use super::definition::Definition;
use super::{Evaluator, Known, repeated};
use crate::ir::{self, BinaryOp, Flags, Function, Instruction, Module, Value};
use crate::ops::{Bits, Op, Operation, Type};
use crate::target::Isa;
use crate::term::{Builder, InstId, StepId};

/// Earlier steps.
pub(super) type StepIds = SmallVec<[StepId; Op::MAX_OPERANDS]>;

/// One value of an [`Expansion`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// An operand of the call, which is a scalar or a vector.
    Argument(Value),
    /// A constant.
    Constant(Bits),
    /// A core operation.
    Apply(Operation, StepIds),
    /// One result of a machine instruction, on operands of exactly its widths.
    Machine {
        /// Which instruction.
        id: InstId,
        /// Which of its results.
        result: u8,
        /// Its operands.
        operands: StepIds,
    },
}

/// How the result of an instruction follows from its operands.
#[derive(Clone, Debug, Default)]
pub struct Expansion {
    /// The steps, operands first.
    pub steps: Vec<Step>,
    /// One for each of the result's [fields](Module::fields).
    pub results: StepIds,
}

/// A scalar or vector of a call.
#[derive(Clone, Copy)]
pub(super) struct Argument {
    pub step: StepId,
    pub ty: Type,
}

impl Expansion {
    /// The expansion of an instruction, if it has one. None has both this and a [`Module::meaning`].
    ///
    /// A load or a call that has a value only for constant operands expands to that value.
    pub fn of(module: &Module, function: &Function, instruction: &Instruction) -> Option<Self> {
        let folded = || Self::of_constants(module, function, instruction);
        let (name, operands) = match instruction.op {
            ir::Op::Load(_) => return folded(),
            ir::Op::Call(_) if module.meaning(function, instruction).is_some() => return None,
            _ => Self::name_and_operands(module, instruction)?,
        };
        match name {
            "is.constant" => Some(Self::of_bits([operands[0].as_constant().is_some().into()])),
            "powi" if let Some(power) = folded() => Some(power),
            _ => {
                let typed = |&operand: &Value| {
                    let constant = module.scalar_bits(operand).cloned().map(Step::Constant);
                    let ty = module.shape(module.type_of(function, operand)).ok()?;
                    Some((constant.unwrap_or(Step::Argument(operand)), ty))
                };
                let types = module.fields(instruction.ty).ok().filter(|types| !types.is_empty())?;
                let arguments: Option<Vec<_>> = operands.iter().map(typed).collect();
                arguments.and_then(|arguments| Self::of_call(name, arguments, &types)).or_else(folded)
            }
        }
    }

    /// The name that an instruction would have a definition under, and the operands of that.
    pub(super) fn name_and_operands<'a>(
        module: &'a Module,
        instruction: &'a Instruction,
    ) -> Option<(&'a str, &'a [Value])> {
        match instruction.op {
            ir::Op::Binary(BinaryOp::FRem) if instruction.flags.contains(Flags::AFN) => {
                Some(("frem.afn", &instruction.operands))
            }
            ir::Op::Call(_) => Some((module.intrinsic(instruction)?, instruction.arguments())),
            _ => None,
        }
    }

    fn of_constants(module: &Module, function: &Function, instruction: &Instruction) -> Option<Self> {
        let mut evaluator = Evaluator::new(module);
        let operands = instruction.operands.iter().map(|operand| Some(evaluator.constant(operand.as_constant()?)));
        let operands: Vec<Option<Known>> = operands.collect::<Option<_>>()?;
        let result = evaluator.instruction(function, instruction, &operands)?;
        module.fields(instruction.ty).ok()?;
        Some(Self::of_bits(result.fields(module, instruction.ty)?))
    }

    fn of_bits(fields: impl IntoIterator<Item = Bits>) -> Self {
        let mut draft = Draft::default();
        let results = fields.into_iter().map(|bits| draft.constant(bits)).collect();
        draft.finish(results)
    }

    /// The expansion of a call with these arguments, whose result has fields of these types.
    pub(super) fn of_call(name: &str, arguments: Vec<(Step, Type)>, types: &[Type]) -> Option<Self> {
        let mut draft = Draft::default();
        let argument = |(step, ty): (Step, Type)| Argument { step: draft.push(step, ty.bits()), ty };
        let arguments: Vec<Argument> = arguments.into_iter().map(argument).collect();
        draft.bfloat = types.iter().chain(arguments.iter().map(|it| &it.ty)).any(|ty| ty.has_bfloat());

        let results = repeated::expand(name, &arguments, &mut draft)
            .or_else(|| draft.machine_intrinsic(name, &arguments, types))
            .map(|only| smallvec![only])
            .or_else(|| {
                Definition::named(name).find_map(|it| draft.attempt(|draft| it.expand(&arguments, types, draft)))
            })?;
        let widths = results.iter().map(|&step| draft.width(step));
        widths.eq(types.iter().map(|ty| ty.bits())).then(|| draft.finish(results))
    }
}

/// An expansion under way.
#[derive(Default)]
pub(super) struct Draft {
    steps: Vec<Step>,
    widths: Vec<u32>,
    /// Whether the call's 16-bit floats are bfloat, which terms leave open.
    bfloat: bool,
}

impl Draft {
    fn push(&mut self, step: Step, width: u32) -> StepId {
        self.steps.push(step);
        self.widths.push(width);
        self.steps.len() as StepId - 1
    }

    fn finish(self, results: StepIds) -> Expansion {
        Expansion { steps: self.steps, results }
    }

    /// Takes back the steps of a try that fails.
    fn attempt<T>(&mut self, build: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let count = self.steps.len();
        build(self).or_else(|| {
            self.steps.truncate(count);
            self.widths.truncate(count);
            None
        })
    }

    /// `width` bits of a value from bit `at`.
    pub fn slice(&mut self, value: StepId, at: u32, width: u32) -> Option<StepId> {
        match self.width(value) {
            all if all == width => Some(value),
            _ => self.operation(Operation { op: Op::Slice, ty: Type::scalar(width), parameter: at }, &[value]),
        }
    }

    fn machine_intrinsic(&mut self, name: &str, arguments: &[Argument], types: &[Type]) -> Option<StepId> {
        let &[ty] = types else { return None };
        let instruction = Isa::get().for_intrinsic(name, ty.bits())?;
        if instruction.operands.len() != arguments.len() || arguments.iter().any(|it| it.ty.lanes() > 1) {
            return None;
        }
        let operands: StepIds = arguments.iter().map(|argument| argument.step).collect();
        self.instruction(instruction.id, 0, ty.bits(), &operands)
    }
}

impl Builder for Draft {
    type Value = StepId;

    fn width(&self, value: StepId) -> u32 {
        self.widths[value as usize]
    }

    fn as_constant(&self, value: StepId) -> Option<&Bits> {
        match &self.steps[value as usize] {
            Step::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    fn constant(&mut self, bits: Bits) -> StepId {
        let width = bits.width();
        self.push(Step::Constant(bits), width)
    }

    fn operation(&mut self, mut operation: Operation, operands: &[StepId]) -> Option<StepId> {
        let Operation { op, ty, .. } = operation;
        let reads_halves = op.is_float(op.operands()[0]) && self.width(operands[0]) == 16 * ty.lanes();
        operation.ty = ty.with_bfloat(self.bfloat && (reads_halves || op.is_float(op.result()) && ty.width() == 16));
        if operation.op == Op::Narrow && operation.ty.lanes() == 1 {
            operation.op = Op::Slice;
        }
        let widths: SmallVec<[u32; Op::MAX_OPERANDS]> = operands.iter().map(|&step| self.width(step)).collect();
        operation.accepts(&widths).then(|| self.push(Step::Apply(operation, operands.into()), operation.result_bits()))
    }

    fn instruction(&mut self, id: InstId, result: u8, width: u32, operands: &[StepId]) -> Option<StepId> {
        let instruction = Some(&Isa::get()[id]).filter(|_| !self.bfloat)?;
        let read = operands.iter().zip(&instruction.operands).map(|(&step, port)| self.slice(step, 0, port.ty.bits()));
        let operands = read.collect::<Option<_>>()?;
        let whole =
            self.push(Step::Machine { id, result, operands }, instruction.results[usize::from(result)].ty.bits());
        self.slice(whole, 0, width)
    }
}

//! One call in progress: its values, its control flow, and the instructions that only move bits.

use std::collections::BTreeMap;

use hashbrown::HashSet;

use super::datum::Datum;
use super::{Choices, Interpreter, Outcome, Stop};
use crate::ir::{BlockId, CastOp, InstId, Instruction, Op, TypeId, Value};
use crate::ops::{self, Bits, Env, Operation, Type};
use crate::verify::memory::Contents;
use crate::verify::value::Shape;

/// A call may run this many instructions, and each of its function's a few times more.
const STEP_LIMIT: usize = 20_000;

pub struct Frame<'a> {
    pub interpreter: &'a Interpreter<'a>,
    pub choices: Choices<'a>,
    pub env: Env,
    pub memory: &'a dyn Contents,
    pub read: HashSet<u64>,
    pub written: BTreeMap<u64, Datum>,
    /// The [freedom](Outcome::freedom) upstream of the current instruction.
    pub freedom: Option<InstId>,
    /// The freedom upstream of a branch or a store, and so of all that follows.
    lasting_freedom: Option<InstId>,
    arguments: Vec<Datum>,
    results: Vec<Option<(Datum, Option<InstId>)>>,
}

impl<'a> Frame<'a> {
    pub fn new(
        interpreter: &'a Interpreter<'a>,
        arguments: &[Bits],
        memory: &'a dyn Contents,
        choices: Choices<'a>,
        env: Env,
    ) -> Result<Self, Stop> {
        let arguments = interpreter.parameters.iter().zip(arguments);
        Ok(Self {
            interpreter,
            choices,
            env,
            memory,
            read: HashSet::new(),
            written: BTreeMap::new(),
            freedom: None,
            lasting_freedom: None,
            arguments: arguments
                .map(|(promise, bits)| promise.enforce(bits.clone().into()))
                .collect::<Result<_, _>>()?,
            results: vec![None; interpreter.instructions.len()],
        })
    }

    pub fn run(mut self) -> Result<Outcome, Stop> {
        let Interpreter { function, instructions, .. } = self.interpreter;
        let (mut block, mut steps) = (BlockId::ENTRY, 0);
        while steps < STEP_LIMIT + 16 * instructions.len() {
            steps += function[block].instructions().len();
            for id in function[block].instructions() {
                let instruction = &function[id];
                if matches!(instruction.op, Op::Phi) {
                    continue;
                }
                self.freedom = instruction.operands.iter().find_map(|&operand| self.freedom_of(operand));
                if instruction.ty == TypeId::VOID {
                    self.lasting_freedom = self.lasting_freedom.or(self.freedom);
                }
                if !instruction.op.is_terminator() {
                    let result = instructions[id.index()].promise.enforce(self.execute(id)?)?;
                    self.results[id.index()] = Some((result, self.freedom));
                }
            }
            let terminator = function.terminator(block);
            if matches!(terminator.op, Op::Ret) {
                let returned = terminator.operands.iter().map(|&value| Ok(self.value(value)?.clone()));
                let result = self.interpreter.result.enforce(Datum::join(returned.collect::<Result<Vec<_>, _>>()?))?;
                let Self { read, written, lasting_freedom: freedom, .. } = self;
                return Ok(Outcome { result, read, written, freedom, steps });
            }
            let next = self.successor(function[block].terminator())?;
            self.take_edge(block, next)?;
            block = next;
        }
        Err(Stop::TooLong)
    }

    pub fn value(&self, value: Value) -> Result<&Datum, Stop> {
        match value {
            Value::Argument(at) => Ok(&self.arguments[at as usize]),
            Value::Instruction(id) => Ok(&self.results[id.index()].as_ref().expect("definitions dominate uses").0),
            Value::Constant(id) => {
                self.interpreter.constants[&id].as_ref().map_err(|what| Stop::Unsupported(what.clone()))
            }
        }
    }

    /// The bits of a value that steers control or addresses memory.
    pub fn certain(&self, value: Value) -> Result<Bits, Stop> {
        self.value(value)?.certain().cloned().ok_or(Stop::Undefined)
    }

    pub fn shape_of(&self, value: Value) -> Result<Shape, Stop> {
        Shape::of(self.interpreter.module, self.type_of(value)).map_err(Stop::Unsupported)
    }

    pub fn type_of(&self, value: Value) -> TypeId {
        self.interpreter.module.type_of(self.interpreter.function, value)
    }

    pub fn unsupported(&self, id: InstId) -> Stop {
        Stop::Unsupported(self.interpreter.quote(id))
    }

    fn freedom_of(&self, value: Value) -> Option<InstId> {
        let Value::Instruction(id) = value else { return None };
        self.results[id.index()].as_ref()?.1
    }

    fn successor(&self, id: InstId) -> Result<BlockId, Stop> {
        let Instruction { op, operands, labels, .. } = &self.interpreter.function[id];
        let taken = match op {
            Op::Br => 0,
            Op::CondBr => usize::from(self.certain(operands[0])?.is_zero()),
            Op::Switch => {
                let value = self.certain(operands[0])?;
                let matches = |&case: &Value| self.interpreter.module.scalar_bits(case) == Some(&value);
                operands[1..].iter().position(matches).map_or(0, |case| case + 1)
            }
            Op::Unreachable => return Err(Stop::Undefined),
            _ => return Err(self.unsupported(id)),
        };
        Ok(labels[taken])
    }

    /// Sets the phis of a block, all at once.
    fn take_edge(&mut self, from: BlockId, to: BlockId) -> Result<(), Stop> {
        let Interpreter { function, instructions, .. } = self.interpreter;
        let phis = function[to].instructions().take_while(|&id| matches!(function[id].op, Op::Phi));
        let arriving = |id: InstId| {
            let (value, _) = function[id].incoming().find(|&(_, block)| block == from).expect("phis were checked");
            let result = instructions[id.index()].promise.enforce(self.value(value)?.clone())?;
            Ok((id, result, self.freedom_of(value)))
        };
        for (id, result, freedom) in phis.map(arriving).collect::<Result<Vec<_>, Stop>>()? {
            self.results[id.index()] = Some((result, freedom));
        }
        Ok(())
    }

    fn execute(&mut self, id: InstId) -> Result<Datum, Stop> {
        let Interpreter { module, function, instructions, .. } = self.interpreter;
        let (instruction, prepared) = (&function[id], &instructions[id.index()]);
        if let Some(meaning) = &prepared.meaning {
            return self.compute(id, meaning);
        }
        if let Some(expansion) = &prepared.expansion {
            return self.expand(id, expansion);
        }
        let shape = prepared.shape.as_ref().map_err(|what| Stop::Unsupported(what.clone()))?;
        let (width, lanes) = (shape.width(), module.types().lanes(instruction.ty));
        let (operands, env) = (&instruction.operands[..], &self.env);
        let operand = |at: usize| self.value(operands[at]);
        Ok(match &instruction.op {
            Op::Freeze => operand(0)?.frozen(),
            Op::Cast(CastOp::Bitcast) => operand(0)?.clone(),
            Op::Cast(_) if module.is_plain_space_cast(function, instruction) => operand(0)?.clone(),
            Op::Cast(CastOp::PtrToInt | CastOp::PtrToAddr | CastOp::IntToPtr) => {
                Datum::apply(Operation::new(ops::Op::Zext, Type::new(lanes, width / lanes)), &[operand(0)?], env)
            }
            Op::Select => {
                let select = Operation::new(ops::Op::Select, Type::scalar(width));
                Datum::apply(select, &[operand(0)?, operand(1)?, operand(2)?], env)
            }
            Op::ExtractValue(path) => operand(0)?.slice(self.member_start(operands[0], path)?, width),
            Op::InsertValue(path) => operand(0)?.replacing(self.member_start(operands[0], path)?, operand(1)?),
            Op::ExtractElement => match self.lane_index(operands[0], operands[1])? {
                Some(lane) => operand(0)?.slice(lane * width, width),
                None => Datum::poison(width),
            },
            Op::InsertElement => match self.lane_index(operands[0], operands[2])? {
                Some(lane) => operand(0)?.replacing(lane * (width / lanes), operand(1)?),
                None => Datum::poison(width),
            },
            Op::ShuffleVector => {
                let both = Datum::join([operand(0)?.clone(), operand(1)?.clone()]);
                let each = width / lanes;
                let pick =
                    |lane: Option<u32>| lane.map_or_else(|| Datum::poison(each), |at| both.slice(at * each, each));
                Datum::join(module.shuffle_mask(instruction).map(pick))
            }
            Op::GetElementPtr(stepped) => Datum::join(
                (0..lanes).map(|lane| self.element_address(id, *stepped, lane)).collect::<Result<Vec<_>, _>>()?,
            ),
            Op::Load(access) => self.load(id, access, shape)?,
            Op::Store(access) => self.store(id, access).map(|()| Datum::undef(0))?,
            Op::Call(_) if module.intrinsic(instruction) == Some("assume") => {
                let holds = self.certain(instruction.arguments()[0])?.bit(0);
                holds.then(|| Datum::undef(0)).ok_or(Stop::Undefined)?
            }
            _ => return Err(self.unsupported(id)),
        })
    }

    /// The first bit of the member at the end of a path.
    fn member_start(&self, aggregate: Value, path: &[u32]) -> Result<u32, Stop> {
        let first = self.interpreter.module.first_field(self.type_of(aggregate), path).map_err(Stop::Unsupported)?;
        Ok(self.shape_of(aggregate)?.leaves[..first].iter().map(|leaf| leaf.width()).sum())
    }

    /// The lane that an index names, if it surely names one.
    fn lane_index(&self, vector: Value, index: Value) -> Result<Option<u32>, Stop> {
        let lanes = self.interpreter.module.types().lanes(self.type_of(vector));
        let index = self.value(index)?.certain().and_then(Bits::to_u128);
        Ok(index.filter(|&index| index < lanes.into()).map(|index| index as u32))
    }
}

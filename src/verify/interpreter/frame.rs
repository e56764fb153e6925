//! One call in progress: its values, its control flow, and the instructions that only move bits.

use smallvec::SmallVec;

use super::body::Body;
use super::datum::Datum;
use super::pointers::{Operand, cast, element_addresses};
use super::{Choices, Freedom, Stop};
use crate::ir::{BlockId, InstId, Instruction, Op, TypeId, Value};
use crate::ops::{self, Bits, Env, Operation, Type};
use crate::verify::value::Shape;

#[derive(Clone)]
pub struct Frame<'a> {
    pub body: &'a Body<'a>,
    pub choices: Choices<'a>,
    pub env: Env,
    /// The freedom upstream of the current instruction.
    pub freedom: Freedom,
    /// The index of the current instruction.
    at: usize,
    /// For the head of each loop, how often it has been come round to since the loop was entered.
    rounds: Vec<u32>,
    /// How many objects the work-item's stack held at the call.
    pub objects: usize,
    /// The lanes that were active when each `set.inactive` last ran.
    pub settings: Vec<(InstId, u64)>,
    arguments: Vec<(Datum, Freedom)>,
    results: Vec<Option<(Datum, Freedom)>>,
}

impl<'a> Frame<'a> {
    pub fn new(
        body: &'a Body<'a>,
        arguments: impl IntoIterator<Item = (Datum, Freedom)>,
        choices: Choices<'a>,
        env: Env,
        objects: usize,
    ) -> Result<Self, Stop> {
        let promised = body.parameters.iter().zip(arguments);
        let arguments = promised.map(|(promise, (value, freedom))| Ok((promise.enforce(value)?, freedom)));
        Ok(Self {
            body,
            choices,
            env,
            freedom: None,
            at: 0,
            rounds: vec![0; body.function.blocks.len()],
            objects,
            settings: Vec::new(),
            arguments: arguments.collect::<Result<_, Stop>>()?,
            results: vec![None; body.instructions.len()],
        })
    }

    pub fn current(&self) -> InstId {
        self.body.instructions[self.at].id
    }

    /// Notes the freedom of the current instruction's operands.
    pub fn begin(&mut self) {
        self.freedom = self.body.function[self.current()].operands.iter().find_map(|&operand| self.freedom_of(operand));
    }

    /// Gives the current instruction its result, and goes on to the next.
    pub fn finish(&mut self, result: Datum) -> Result<(), Stop> {
        self.set(self.current(), result)?;
        self.at += 1;
        Ok(())
    }

    pub fn set(&mut self, id: InstId, result: Datum) -> Result<(), Stop> {
        self.results[id.index()] = Some((self.body.instructions[id.index()].promise.enforce(result)?, self.freedom));
        Ok(())
    }

    /// The frame of a lane that has not been active, and so holds anything.
    pub fn blurred(&self) -> Self {
        let mut frame = self.clone();
        frame.arguments.iter_mut().chain(frame.results.iter_mut().flatten()).for_each(|(it, _)| *it = it.blurred());
        frame
    }

    pub fn exec_at(&self, setting: InstId) -> Option<u64> {
        self.settings.iter().find(|&&(id, _)| id == setting).map(|&(_, exec)| exec)
    }

    /// How far the call has come. Lanes run together just where this is the same for them, and the least runs first.
    pub fn progress(&self) -> impl Iterator<Item = u32> {
        let (order, block) = (&self.body.order, self.body.function[self.current()].block);
        let loops = order.loops(block).iter().flat_map(|&head| [order.rank(head), self.rounds[head.index()]]);
        loops.chain([order.rank(block), self.at as u32])
    }

    pub fn value(&self, value: Value) -> Result<&Datum, Stop> {
        match value {
            Value::Argument(at) => Ok(&self.arguments[at as usize].0),
            Value::Instruction(id) => Ok(&self.results[id.index()].as_ref().expect("definitions dominate uses").0),
            Value::Constant(id) => self.body.constants[&id].as_ref().map_err(|what| Stop::Unsupported(what.clone())),
        }
    }

    /// The bits of a value that steers control or addresses memory.
    pub fn certain(&self, value: Value) -> Result<Bits, Stop> {
        self.value(value)?.certain().cloned().ok_or(Stop::Undefined)
    }

    pub fn shape_of(&self, value: Value) -> Result<Shape, Stop> {
        Shape::of(self.body.module, self.type_of(value)).map_err(Stop::Unsupported)
    }

    pub fn type_of(&self, value: Value) -> TypeId {
        self.body.module.type_of(self.body.function, value)
    }

    pub fn unsupported(&self, id: InstId) -> Stop {
        Stop::Unsupported(self.body.quote(id))
    }

    pub fn freedom_of(&self, value: Value) -> Freedom {
        match value {
            Value::Argument(at) => self.arguments[at as usize].1,
            Value::Instruction(id) => self.results[id.index()].as_ref()?.1,
            Value::Constant(_) => None,
        }
    }

    fn successor(&self, id: InstId) -> Result<BlockId, Stop> {
        let Instruction { op, operands, labels, .. } = &self.body.function[id];
        let taken = match op {
            Op::Br => 0,
            Op::CondBr => usize::from(self.certain(operands[0])?.is_zero()),
            Op::Switch => {
                let value = self.certain(operands[0])?;
                let matches = |&case: &Value| self.body.module.scalar_bits(case) == Some(&value);
                operands[1..].iter().position(matches).map_or(0, |case| case + 1)
            }
            Op::Unreachable => return Err(Stop::Undefined),
            _ => return Err(self.unsupported(id)),
        };
        Ok(labels[taken])
    }

    /// Follows the current instruction, which is a terminator, and sets the phis of the next block all at once.
    pub fn branch(&mut self) -> Result<BlockId, Stop> {
        let Body { function, instructions, order, .. } = self.body;
        let (from, to) = (function[self.current()].block, self.successor(self.current())?);
        let phis = function[to].instructions().take_while(|&id| matches!(function[id].op, Op::Phi));
        let arriving = |id: InstId| {
            let (value, _) = function[id].incoming().find(|&(_, block)| block == from).expect("phis were checked");
            let result = instructions[id.index()].promise.enforce(self.value(value)?.clone())?;
            Ok((result, self.freedom_of(value)))
        };
        let arrived = phis.map(arriving).collect::<Result<SmallVec<[_; 4]>, Stop>>()?;
        self.at = function[to].instructions().next().expect("a block has a terminator").index();
        for phi in arrived {
            self.results[self.at] = Some(phi);
            self.at += 1;
        }
        let rounds = &mut self.rounds[to.index()];
        *rounds = if order.loops(from).contains(&to) { *rounds + 1 } else { 0 };
        Ok(to)
    }

    /// The result of an instruction that depends on its operands alone, if it is one.
    pub fn pure(&mut self, id: InstId) -> Result<Option<Datum>, Stop> {
        let Body { module, function, instructions, .. } = self.body;
        let (instruction, prepared) = (&function[id], &instructions[id.index()]);
        if let Some(meaning) = &prepared.meaning {
            return self.compute(id, meaning).map(Some);
        }
        if let Some(expansion) = &prepared.expansion {
            return self.expand(id, expansion).map(Some);
        }
        let (width, lanes) = (prepared.shape()?.width(), module.types().lanes(instruction.ty));
        let (operands, env) = (&instruction.operands[..], &self.env);
        let operand = |at: usize| self.value(operands[at]);
        let typed = |&value: &Value| Ok(Operand { ty: self.type_of(value), value: self.value(value)? });
        Ok(Some(match &instruction.op {
            Op::Freeze => operand(0)?.frozen(),
            Op::Cast(op) => {
                cast(module, *op, typed(&operands[0])?, instruction.ty).ok_or_else(|| self.unsupported(id))?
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
            Op::GetElementPtr(stepped) => {
                let operands = operands.iter().map(typed).collect::<Result<SmallVec<[_; 4]>, Stop>>()?;
                let addresses = element_addresses(module, *stepped, instruction.flags, &operands, instruction.ty);
                addresses.ok_or_else(|| self.unsupported(id))?
            }
            _ => return Ok(None),
        }))
    }

    /// The first bit of the member at the end of a path.
    fn member_start(&self, aggregate: Value, path: &[u32]) -> Result<u32, Stop> {
        let first = self.body.module.first_field(self.type_of(aggregate), path).map_err(Stop::Unsupported)?;
        Ok(self.shape_of(aggregate)?.leaves[..first].iter().map(|leaf| leaf.width()).sum())
    }

    /// The lane that an index names, if it surely names one.
    fn lane_index(&self, vector: Value, index: Value) -> Result<Option<u32>, Stop> {
        let lanes = self.body.module.types().lanes(self.type_of(vector));
        let index = self.value(index)?.certain().and_then(Bits::to_u128);
        Ok(index.filter(|&index| index < lanes.into()).map(|index| index as u32))
    }
}

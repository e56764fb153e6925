//! Lifting operands, and the instructions that only compute.
//!
//! Where LLVM leaves a result poison or undefined and no loose operation keeps that freedom, one value is taken here:
//! flags are dropped, `undef` is zero and `freeze` does nothing.

use egg::Id;
use smallvec::smallvec;

use super::{Fields, Lifted};
use crate::ir::{self, CastOp, ConstantId, ConstantKind, InstId, Instruction, TypeId, Value};
use crate::ops::{Bits, Op, Operation, Type};
use crate::term::Builder;

impl Lifted<'_> {
    /// The classes of an operand, as seen from the block being lifted.
    pub(super) fn operand(&mut self, value: Value) -> Result<Fields, String> {
        match value {
            Value::Argument(index) => Ok(self.arguments[index as usize].clone()),
            Value::Instruction(id) => match self.pointers.known(value) {
                Some(pointer) => Ok(smallvec![self.pointer_value(pointer, self.width_of(value)?)?]),
                None => Ok(self.result_in(id, self.block())),
            },
            Value::Constant(id) => self.constant(id),
        }
    }

    pub(super) fn width_of(&self, value: Value) -> Result<u32, String> {
        Ok(self.module.shape(self.module.type_of(self.function, value))?.bits())
    }

    pub(super) fn number(&mut self, width: u32, value: i64) -> Id {
        self.graph.constant(Bits::signed(width, value.into()))
    }

    /// The class of an operand that is a scalar or a vector.
    pub(super) fn single(&mut self, value: Value) -> Result<Id, String> {
        self.module.shape(self.module.type_of(self.function, value))?;
        Ok(self.operand(value)?[0])
    }

    fn constant(&mut self, id: ConstantId) -> Result<Fields, String> {
        let (module, constant) = (self.module, &self.module[id]);
        if let Some(bits) = module.shape(constant.ty).ok().and_then(|_| module.constant_bits(id)) {
            return Ok(smallvec![self.graph.constant(bits)]);
        }
        let fields = module.fields(constant.ty)?;
        let members: Vec<ConstantId> = match &constant.kind {
            ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison => {
                return Ok(fields.iter().map(|ty| self.graph.constant(Bits::zero(ty.bits()))).collect());
            }
            ConstantKind::Bytes(bytes) => return Ok(bytes.iter().map(|&byte| self.number(8, byte.into())).collect()),
            &ConstantKind::Global(global) => return Ok(smallvec![self.global_address(global)?]),
            ConstantKind::Splat(lane) => vec![*lane; fields[0].lanes() as usize],
            ConstantKind::Aggregate(members) => members.to_vec(),
            _ => return Err("a constant of this kind".to_owned()),
        };
        let members = members.into_iter().map(|member| self.constant(member)).collect::<Result<Vec<_>, _>>()?;
        let members: Fields = members.into_iter().flatten().collect();
        Ok(if module.types().shape(constant.ty).is_some() { smallvec![self.graph.join(&members)] } else { members })
    }

    /// Adds an operation on scalars whose own width is that of `typed`.
    pub(super) fn apply(&mut self, op: Op, typed: Id, operands: &[Id]) -> Id {
        self.graph.add(Operation::new(op, Type::scalar(self.graph.width(typed))), operands)
    }

    /// Extends with `extension`, or truncates.
    pub(super) fn resize(&mut self, extension: Op, value: Id, width: u32) -> Id {
        match self.graph.width(value) < width {
            true => self.graph.add(Operation::new(extension, Type::scalar(width)), &[value]),
            false => self.graph.slice(value, 0, width),
        }
    }

    pub(super) fn lanes(&mut self, vector: Value) -> Result<Vec<Id>, String> {
        let count = self.module.shape(self.module.type_of(self.function, vector))?.lanes();
        (0..count).map(|lane| self.lane(vector, lane)).collect()
    }

    /// One lane of a vector, or all of a scalar.
    pub(super) fn lane(&mut self, value: Value, lane: u32) -> Result<Id, String> {
        let (ty, whole) = (self.module.shape(self.module.type_of(self.function, value))?, self.single(value)?);
        Ok(self.graph.slice(whole, lane % ty.lanes() * ty.width(), ty.width()))
    }

    /// `chosen` where `index` is `lane`, and `other` elsewhere.
    fn select_lane(&mut self, index: Id, lane: usize, chosen: Id, other: Id) -> Id {
        let lane = self.graph.constant(Bits::new(32, lane as u128));
        let here = self.apply(Op::Eq, index, &[index, lane]);
        match self.graph.as_constant(here) {
            Some(here) if here.is_zero() => other,
            Some(_) => chosen,
            None => self.apply(Op::Select, chosen, &[here, chosen, other]),
        }
    }

    fn lane_index(&mut self, index: Value) -> Result<Id, String> {
        let index = self.single(index)?;
        Ok(self.resize(Op::Zext, index, 32))
    }

    pub(super) fn compute(&mut self, id: InstId, instruction: &Instruction) -> Result<Fields, String> {
        if let Some(meaning) = self.module.meaning(self.function, instruction) {
            return Ok(smallvec![self.core_operation(id, meaning)?]);
        }
        let operands = &instruction.operands;
        let class = match &instruction.op {
            ir::Op::Freeze => return self.operand(operands[0]),
            ir::Op::Select => {
                let (pick, a, b) = (self.single(operands[0])?, self.operand(operands[1])?, self.operand(operands[2])?);
                return Ok(a.into_iter().zip(b).map(|(a, b)| self.apply(Op::Select, a, &[pick, a, b])).collect());
            }
            ir::Op::ExtractValue(path) => {
                let first = self.module.first_field(self.module.type_of(self.function, operands[0]), path)?;
                return Ok(self.operand(operands[0])?[first..][..self.module.fields(instruction.ty)?.len()].into());
            }
            ir::Op::InsertValue(path) => {
                let (mut fields, member) = (self.operand(operands[0])?, self.operand(operands[1])?);
                fields[self.module.first_field(instruction.ty, path)?..][..member.len()].copy_from_slice(&member);
                return Ok(fields);
            }
            ir::Op::Cast(CastOp::Bitcast) => {
                self.module.shape(instruction.ty).and_then(|_| self.single(operands[0]))?
            }
            ir::Op::Cast(CastOp::PtrToInt | CastOp::PtrToAddr | CastOp::IntToPtr) => {
                let width = self.module.shape(instruction.ty)?.width();
                let lanes: Vec<Id> =
                    self.lanes(operands[0])?.into_iter().map(|l| self.resize(Op::Zext, l, width)).collect();
                self.graph.join(&lanes)
            }
            ir::Op::ExtractElement => self.extract_element(operands[0], operands[1], instruction.ty)?,
            ir::Op::InsertElement => self.insert_element(operands[0], operands[1], operands[2])?,
            ir::Op::ShuffleVector => {
                self.module.shape(instruction.ty)?;
                let sources = [self.lanes(operands[0])?, self.lanes(operands[1])?].concat();
                // A poison lane takes what is likeliest to be in place already.
                let mask = self.module.shuffle_mask(instruction).enumerate();
                let lanes: Vec<Id> =
                    mask.map(|(at, from)| sources[from.map_or(at % sources.len(), |n| n as usize)]).collect();
                self.graph.join(&lanes)
            }
            ir::Op::Cast(CastOp::AddrSpaceCast) => {
                let lanes = self.lanes(operands[0])?.into_iter().map(|lane| self.cast_space(instruction, lane));
                let lanes = lanes.collect::<Result<Vec<_>, _>>()?;
                self.graph.join(&lanes)
            }
            ir::Op::GetElementPtr(ty) => {
                let lanes =
                    (0..self.module.shape(instruction.ty)?.lanes()).map(|lane| self.step(instruction, *ty, lane));
                let lanes = lanes.collect::<Result<Vec<_>, _>>()?;
                self.graph.join(&lanes)
            }
            _ => return self.expand(id, instruction),
        };
        Ok(smallvec![class])
    }

    fn extract_element(&mut self, vector: Value, index: Value, ty: TypeId) -> Result<Id, String> {
        let (whole, index, width) = (self.single(vector)?, self.lane_index(index)?, self.module.shape(ty)?.width());
        if let Some(lane) = self.graph.as_constant(index) {
            let lane = lane.low_u64() as u32 % (self.graph.width(whole) / width);
            return Ok(self.graph.slice(whole, lane * width, width));
        }
        let mut lanes = self.lanes(vector)?;
        if let Some((whole, shift)) = self.as_one_number(whole, index, width) {
            let shifted = self.apply(Op::Lshr, whole, &[whole, shift]);
            return Ok(self.graph.slice(shifted, 0, width));
        }
        // Each bit of the index halves the lanes, which takes fewer tests than there are lanes.
        let mut bits = 0..;
        while lanes.len() > 4 {
            let bit = self.graph.slice(index, bits.next().unwrap_or(0), 1);
            let pick = |pair: &[Id]| self.apply(Op::Select, pair[0], &[bit, pair[pair.len() - 1], pair[0]]);
            lanes = lanes.chunks(2).map(pick).collect();
        }
        let used = self.number(32, bits.start.into());
        let index = self.apply(Op::Lshr, index, &[index, used]);
        Ok(lanes
            .iter()
            .enumerate()
            .skip(1)
            .fold(lanes[0], |other, (at, &lane)| self.select_lane(index, at, lane, other)))
    }

    /// A vector of halves that fits in 64 bits as an integer of 32 or 64, and the position of a lane there.
    fn as_one_number(&mut self, vector: Id, index: Id, lane_width: u32) -> Option<(Id, Id)> {
        let width = self.graph.width(vector).next_multiple_of(32);
        if lane_width != 16 || width > 64 || self.graph.as_constant(index).is_some() {
            return None;
        }
        let four = self.number(32, 4);
        let shift = self.apply(Op::Shl, index, &[index, four]);
        let spare = self.graph.slice(vector, 0, 16);
        let whole = if width == self.graph.width(vector) { vector } else { self.graph.join(&[vector, spare]) };
        Some((whole, self.resize(Op::Zext, shift, width)))
    }

    fn insert_element(&mut self, vector: Value, new: Value, index: Value) -> Result<Id, String> {
        let (whole, new, index) = (self.single(vector)?, self.single(new)?, self.lane_index(index)?);
        let Some((number, shift)) = self.as_one_number(whole, index, self.graph.width(new)) else {
            let mut lanes = self.lanes(vector)?;
            lanes.iter_mut().enumerate().for_each(|(at, lane)| *lane = self.select_lane(index, at, new, *lane));
            return Ok(self.graph.join(&lanes));
        };
        let width = self.graph.width(number);
        let (half, everywhere) = (self.number(width, 0xffff), self.graph.join(&vec![new; width as usize / 16]));
        let mask = self.apply(Op::Shl, half, &[half, shift]);
        let changes = self.apply(Op::Xor, number, &[everywhere, number]);
        let changes = self.apply(Op::And, number, &[changes, mask]);
        let changed = self.apply(Op::Xor, number, &[changes, number]);
        Ok(self.graph.slice(changed, 0, self.graph.width(whole)))
    }
}

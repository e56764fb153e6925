//! Short ways to emit instructions.

use crate::ir::{
    Access, BinaryOp, BlockId, CastOp, ConstantKind, Editor, Flags, InstId, IntPredicate, Module, Op, Type, TypeId,
    Value,
};
use crate::ops::Bits;

/// An access that is neither atomic nor volatile.
pub fn plain(align: u64) -> Access {
    Access { align, volatile: false, ordering: None, scope: "".into() }
}

/// The alignment that is left `offset` bytes after an aligned address.
pub fn align_after(align: u64, offset: u64) -> u64 {
    1 << (align | offset).trailing_zeros()
}

/// The bytes that a load or store of a type touches.
pub fn store_size(module: &Module, ty: TypeId) -> u64 {
    module.layout(ty).map_or(0, |layout| layout.store_size)
}

impl Editor<'_> {
    pub fn value(&mut self, op: Op, ty: TypeId, operands: &[Value]) -> Value {
        Value::Instruction(self.emit(op, ty, operands))
    }

    pub fn width(&self, ty: TypeId) -> u32 {
        self.module.bit_width(ty).expect("it is a scalar or a vector")
    }

    pub fn space_of(&self, pointer: Value) -> u32 {
        self.module.types().address_space(self.type_of(pointer)).expect("it is a pointer")
    }

    pub fn vector_type(&mut self, element: TypeId, lanes: u32) -> TypeId {
        self.ty(Type::Vector { element, lanes, scalable: false })
    }

    /// An integer of a size up to 8 bytes, and above that a vector of the widest lanes up to a word that fit.
    pub fn type_of_size(&mut self, bytes: u64) -> TypeId {
        let lane = if bytes <= 8 { bytes } else { align_after(4, bytes) };
        let element = self.ty(Type::Int(8 * lane as u32));
        if lane == bytes { element } else { self.vector_type(element, (bytes / lane) as u32) }
    }

    pub fn number(&mut self, ty: TypeId, number: i64) -> Value {
        self.bits(ty, Bits::signed(self.width(ty), number.into()))
    }

    /// A constant of integers or floats.
    pub fn bits(&mut self, ty: TypeId, bits: Bits) -> Value {
        let kind = match self.module[ty] {
            Type::Vector { element, lanes, .. } => ConstantKind::Aggregate(
                bits.split(lanes).filter_map(|lane| self.bits(element, lane).as_constant()).collect(),
            ),
            Type::Float(_) => ConstantKind::Float(bits),
            _ => ConstantKind::Int(bits),
        };
        Value::Constant(self.constant(ty, kind))
    }

    pub fn undef(&mut self, ty: TypeId) -> Value {
        Value::Constant(self.constant(ty, ConstantKind::Undef))
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.value(Op::Binary(op), self.type_of(left), &[left, right])
    }

    pub fn with_number(&mut self, op: BinaryOp, left: Value, right: i64) -> Value {
        let right = self.number(self.type_of(left), right);
        self.binary(op, left, right)
    }

    pub fn compare(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        self.value(Op::ICmp(predicate), TypeId::I1, &[left, right])
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.value(Op::Select, self.type_of(if_true), &[condition, if_true, if_false])
    }

    /// Emits nothing for a value that has the type already.
    pub fn cast(&mut self, op: CastOp, value: Value, ty: TypeId) -> Value {
        if self.type_of(value) == ty { value } else { self.value(Op::Cast(op), ty, &[value]) }
    }

    pub fn cast_to_space(&mut self, pointer: Value, space: u32) -> Value {
        let ty = self.ty(Type::Pointer(space));
        self.cast(CastOp::AddrSpaceCast, pointer, ty)
    }

    /// The same bits as another scalar or vector type, cut short or filled with zeros.
    pub fn reinterpret(&mut self, value: Value, ty: TypeId) -> Value {
        if self.type_of(value) == ty {
            return value;
        }
        let (from, to) = (self.without_pointers(self.type_of(value)), self.without_pointers(ty));
        let mut value = self.cast(CastOp::PtrToInt, value, from);
        let (from_width, to_width) = (self.width(from), self.width(to));
        if from_width != to_width {
            let (from, to) = (self.ty(Type::Int(from_width)), self.ty(Type::Int(to_width)));
            value = self.cast(CastOp::Bitcast, value, from);
            value = self.cast(if from_width < to_width { CastOp::ZExt } else { CastOp::Trunc }, value, to);
        }
        value = self.cast(CastOp::Bitcast, value, to);
        self.cast(CastOp::IntToPtr, value, ty)
    }

    fn without_pointers(&mut self, ty: TypeId) -> TypeId {
        let types = self.module.types();
        let (Some(_), lane, shape) = (types.address_space(ty), types.scalar(ty), types.shape(ty)) else { return ty };
        let lane = self.ty(Type::Int(self.width(lane)));
        shape.map_or(lane, |(lanes, _)| self.vector_type(lane, lanes))
    }

    pub fn lane(&mut self, vector: Value, index: Value) -> Value {
        self.value(Op::ExtractElement, self.module.types().scalar(self.type_of(vector)), &[vector, index])
    }

    pub fn with_lane(&mut self, vector: Value, index: Value, lane: Value) -> Value {
        self.value(Op::InsertElement, self.type_of(vector), &[vector, lane, index])
    }

    pub fn vector(&mut self, lanes: &[Value]) -> Value {
        let ty = self.vector_type(self.type_of(lanes[0]), lanes.len() as u32);
        lanes.iter().zip(0..).fold(self.undef(ty), |vector, (&lane, at)| {
            let index = self.number(TypeId::I32, at);
            self.with_lane(vector, index, lane)
        })
    }

    pub fn member(&mut self, aggregate: Value, index: u32) -> Value {
        let ty = self.module.types().member(self.type_of(aggregate), index.into()).expect("it has the member");
        self.value(Op::ExtractValue([index].into()), ty, &[aggregate])
    }

    pub fn aggregate(&mut self, ty: TypeId, members: &[Value]) -> Value {
        members.iter().zip(0..).fold(self.undef(ty), |aggregate, (&member, at)| {
            self.value(Op::InsertValue([at].into()), ty, &[aggregate, member])
        })
    }

    pub fn advance(&mut self, pointer: Value, bytes: Value) -> Value {
        self.value(Op::GetElementPtr(TypeId::I8), self.type_of(pointer), &[pointer, bytes])
    }

    /// The address of a later part of the object that is accessed at `pointer`.
    pub fn advance_within(&mut self, pointer: Value, bytes: u64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.number(TypeId::I64, bytes as i64);
        let id = self.emit(Op::GetElementPtr(TypeId::I8), self.type_of(pointer), &[pointer, bytes]);
        self.instruction(id).flags = Flags::INBOUNDS | Flags::NUW;
        Value::Instruction(id)
    }

    pub fn load(&mut self, ty: TypeId, pointer: Value, access: Access) -> InstId {
        self.emit(Op::Load(Box::new(access)), ty, &[pointer])
    }

    pub fn store(&mut self, value: Value, pointer: Value, access: Access) -> InstId {
        self.emit(Op::Store(Box::new(access)), TypeId::VOID, &[value, pointer])
    }

    /// Ends the current block.
    pub fn end(&mut self, op: Op, operands: &[Value], targets: &[BlockId]) {
        let id = self.emit(op, TypeId::VOID, operands);
        self.instruction(id).labels = targets.into();
    }

    /// Emits both arms of a branch, and goes on where they meet. Gives the value of the arm taken, if they have one.
    pub fn either(&mut self, condition: Value, mut arm: impl FnMut(&mut Self, bool) -> Option<Value>) -> Option<Value> {
        let [if_true, if_false, after] = ["then", "else", "joined"].map(|name| self.new_block(name));
        self.end(Op::CondBr, &[condition], &[if_true, if_false]);
        let results = [(if_true, true), (if_false, false)].map(|(block, holds)| {
            self.block = block;
            let result = arm(self, holds);
            self.end(Op::Br, &[], &[after]);
            Some((result?, self.block))
        });
        self.block = after;
        let [Some(first), Some(second)] = results else { return None };
        let phi = self.phi(after, self.type_of(first.0));
        self.set_incoming(phi, [first, second]);
        Some(Value::Instruction(phi))
    }

    /// Emits a loop that runs at least once, and goes on after it. From one value, `body` gives the next, whether to
    /// go round again, and anything else that the code after the loop needs.
    pub fn repeat<T>(&mut self, first: Value, body: impl FnOnce(&mut Self, Value) -> (Value, Value, T)) -> T {
        let (before, [header, after]) = (self.block, ["repeat", "done"].map(|name| self.new_block(name)));
        self.end(Op::Br, &[], &[header]);
        self.block = header;
        let phi = self.phi(header, self.type_of(first));
        let (next, again, result) = body(self, Value::Instruction(phi));
        self.end(Op::CondBr, &[again], &[header, after]);
        self.set_incoming(phi, [(first, before), (next, self.block)]);
        self.block = after;
        result
    }
}

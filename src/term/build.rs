//! Building terms once their variables have values.

use smallvec::{SmallVec, smallvec};

use super::{Dim, Function, InstId, Kind, Number, Shape, TermId, Terms};
use crate::ops::{Bits, Op, Operation, Type};

/// Something that terms can be built into. A method that returns `None` abandons the term.
pub trait Builder {
    /// A value that has been built.
    type Value: Copy;

    /// The bits in a value.
    fn width(&self, value: Self::Value) -> u32;
    /// The value's bits, if it is constant.
    fn as_constant(&self, value: Self::Value) -> Option<&Bits>;
    /// A constant.
    fn constant(&mut self, bits: Bits) -> Self::Value;
    /// A core operation on operands that it accepts.
    fn operation(&mut self, operation: Operation, operands: &[Self::Value]) -> Option<Self::Value>;
    /// The low `width` bits of one result of a machine instruction.
    fn instruction(&mut self, id: InstId, result: u8, width: u32, operands: &[Self::Value]) -> Option<Self::Value>;
}

/// The values of number variables, by [`Slot`](super::Slot).
pub type Slots = SmallVec<[i128; 6]>;

/// The values of variables, and of the terms that have been matched or built.
#[derive(Debug)]
pub struct Bindings<V> {
    /// By [`TermId`].
    pub values: SmallVec<[Option<V>; 16]>,
    /// The numbers.
    pub slots: Slots,
    /// Whether every operation's 16-bit floats are bfloat, however it is written.
    pub bfloat: bool,
}

/// A `SmallVec` is cloned item by item, which is slow for what each match does.
impl<V: Copy> Clone for Bindings<V> {
    #[inline]
    fn clone(&self) -> Self {
        Self { values: SmallVec::from_slice(&self.values), slots: Slots::from_slice(&self.slots), bfloat: self.bfloat }
    }
}

impl<V: Copy> Bindings<V> {
    /// No values yet.
    pub fn new(terms: &Terms) -> Self {
        Self { values: smallvec![None; terms.count()], slots: smallvec![0; terms.slots()], bfloat: false }
    }

    /// No values yet, but these numbers.
    #[inline]
    pub fn with_slots(terms: &Terms, slots: &Slots) -> Self {
        Self { values: smallvec![None; terms.count()], slots: Slots::from_slice(slots), bfloat: false }
    }

    /// The value of a width or count.
    #[inline]
    pub fn dim(&self, dim: Dim) -> i128 {
        match dim {
            Dim::Fixed(value) => value.into(),
            Dim::Slot(slot) => self.slots[usize::from(slot)],
        }
    }

    /// The type, unless it is empty or too large.
    pub fn ty(&self, shape: Shape) -> Option<Type> {
        Type::checked(self.dim(shape.lanes), self.dim(shape.width))
    }
}

impl Terms {
    /// Computes a number. It fails where a variable is not one constant in all lanes, or a function fails.
    #[inline]
    pub fn number<B: Builder>(&self, number: &Number, bindings: &Bindings<B::Value>, builder: &B) -> Option<i128> {
        match number {
            Number::Literal(value) => Some(*value),
            Number::Dim(dim) => Some(bindings.dim(*dim)),
            Number::Value { of, signed } => self.lane_value(*of, *signed, bindings, builder),
            Number::Call(function, arguments) => self.call(function, arguments, bindings, builder),
        }
    }

    fn lane_value<B: Builder>(
        &self,
        of: TermId,
        signed: bool,
        bindings: &Bindings<B::Value>,
        builder: &B,
    ) -> Option<i128> {
        let bits = builder.as_constant(bindings.values[of.index()]?)?;
        let read = |lane: &Bits| if signed { lane.to_i128() } else { lane.to_u128()?.try_into().ok() };
        let ty = bindings.ty(self[of].shape)?;
        if ty.lanes() == 1 {
            return read(bits);
        }
        let lane = bits.zext(ty.width());
        read(&lane).filter(|_| lane.splat(ty.lanes()) == *bits)
    }

    #[inline(never)]
    fn call<B: Builder>(
        &self,
        function: &Function,
        arguments: &[Number],
        bindings: &Bindings<B::Value>,
        builder: &B,
    ) -> Option<i128> {
        let mut values = [0; Function::MAX_ARITY];
        for (value, argument) in values.iter_mut().zip(arguments) {
            *value = self.number(argument, bindings, builder)?;
        }
        function.apply(&values[..arguments.len()])
    }

    /// The bits of a [`Kind::Number`] or [`Kind::Float`] term.
    pub fn literal<B: Builder>(&self, id: TermId, bindings: &Bindings<B::Value>, builder: &B) -> Option<Bits> {
        let ty = bindings.ty(self[id].shape)?;
        let lane = match &self[id].kind {
            Kind::Number(number) => Bits::signed(ty.width(), self.number(number, bindings, builder)?),
            Kind::Float(value) => Bits::new(ty.width(), ty.format()?.from_f64(*value).into()),
            _ => return None,
        };
        Some(if ty.lanes() == 1 { lane } else { lane.splat(ty.lanes()) })
    }

    /// The operation of a [`Kind::Op`] term. Only `concat` needs the widths of its operands.
    pub fn operation<B: Builder>(
        &self,
        id: TermId,
        bindings: &Bindings<B::Value>,
        builder: &B,
        widths: &[u32],
    ) -> Option<Operation> {
        let Kind::Op { op, own, bfloat, parameter } = &self[id].kind else { return None };
        let ty = match op {
            Op::Concat => Type::checked(1, widths.iter().sum::<u32>().into())?,
            Op::Slice => Type::scalar(bindings.ty(*own)?.bits()),
            _ => bindings.ty(*own)?.with_bfloat(*bfloat || bindings.bfloat),
        };
        Some(Operation { op: *op, ty, parameter: self.number(parameter, bindings, builder)?.try_into().ok()? })
    }

    /// Builds a term, and each of its subterms once. It fails where the types come out impossible.
    pub fn build<B: Builder>(
        &self,
        id: TermId,
        bindings: &mut Bindings<B::Value>,
        builder: &mut B,
    ) -> Option<B::Value> {
        if let Some(value) = bindings.values[id.index()] {
            return Some(value);
        }
        let term = &self[id];
        let mut operands = SmallVec::<[B::Value; Op::MAX_OPERANDS]>::new();
        for &operand in &term.operands {
            operands.push(self.build(operand, bindings, builder)?);
        }
        let value = match &term.kind {
            Kind::Variable(_) => return None,
            Kind::Number(_) | Kind::Float(_) => builder.constant(self.literal(id, bindings, builder)?),
            Kind::Bits => operands[0],
            Kind::Inst { id, result } => {
                builder.instruction(*id, *result, bindings.ty(term.shape)?.bits(), &operands)?
            }
            Kind::Op { op, .. } => {
                let widths: SmallVec<[u32; Op::MAX_OPERANDS]> = operands.iter().map(|&v| builder.width(v)).collect();
                let operation @ Operation { ty, parameter, .. } = self.operation(id, bindings, builder, &widths)?;
                let resizes = matches!(op, Op::Slice | Op::Zext | Op::Sext | Op::Narrow | Op::Fpext | Op::Fptrunc);
                match resizes && parameter == 0 && widths[0] == ty.bits() {
                    true => operands[0],
                    false if operation.accepts(&widths) => builder.operation(operation, &operands)?,
                    false => return None,
                }
            }
        };
        bindings.values[id.index()] = Some(value);
        Some(value)
    }
}

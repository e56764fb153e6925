//! Operands: arguments, results of instructions, and constants.

use super::macros::id;
use super::{Flags, GlobalId, InstId, MetadataId, Op, TypeId};
use crate::ops::Bits;

id! {
    /// A constant of one module. Constants that are written alike have equal ids.
    ConstantId
}

/// An operand. [`Module::type_of`](super::Module::type_of) gives its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// The function's parameter at this position.
    Argument(u32),
    /// The result of an instruction of the same function.
    Instruction(InstId),
    /// Anything that does not depend on the function's execution.
    Constant(ConstantId),
}

impl Value {
    /// The constant, if the value is one.
    pub fn as_constant(self) -> Option<ConstantId> {
        match self {
            Self::Constant(constant) => Some(constant),
            _ => None,
        }
    }
}

/// A constant and its type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    /// The type.
    pub ty: TypeId,
    /// The value.
    pub kind: ConstantKind,
}

/// The value of a constant, as it was written: nothing is expanded or folded.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ConstantKind {
    /// A scalar integer.
    Int(Bits),
    /// The bits of a scalar float.
    Float(Bits),
    /// `null`, `none`, or `zeroinitializer` of anything but a scalar integer or float.
    Zero,
    /// `undef`
    Undef,
    /// `poison`
    Poison,
    /// Every lane of a vector, element of an array or field of a struct.
    Aggregate(Box<[ConstantId]>),
    /// A vector with this scalar in every lane.
    Splat(ConstantId),
    /// An array of `i8`, written `c"…"`.
    Bytes(Box<[u8]>),
    /// The address of a function, variable or alias.
    Global(GlobalId),
    /// An operation on constants.
    Expression(Box<Expression>),
    /// `blockaddress`: a function and the name of one of its blocks.
    BlockAddress(GlobalId, Box<str>),
    /// `dso_local_equivalent`, `no_cfi` or `ptrauth`, with its operands.
    Wrapped(&'static str, Box<[ConstantId]>),
    /// Inline assembly, which occurs only as a callee.
    InlineAsm(Box<InlineAsm>),
    /// Metadata, which occurs only as an argument of a call.
    Metadata(MetadataId),
}

impl ConstantKind {
    /// The constants that it is written with.
    pub fn members(&self) -> &[ConstantId] {
        match self {
            Self::Aggregate(members) | Self::Wrapped(_, members) => members,
            Self::Splat(lane) => std::slice::from_ref(lane),
            Self::Expression(expression) => &expression.operands,
            _ => &[],
        }
    }
}

/// A constant expression. It means what the instruction with these operands would.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expression {
    /// The operation.
    pub op: ConstantOp,
    /// Its flags.
    pub flags: Flags,
    /// Its operands.
    pub operands: Box<[ConstantId]>,
}

/// The operations that a constant expression can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ConstantOp {
    /// `add`, `sub` or `xor`.
    Binary(super::BinaryOp),
    /// `trunc`, or a cast that keeps the bits.
    Cast(super::CastOp),
    /// `getelementptr` over this type.
    GetElementPtr(TypeId),
    /// `extractelement`
    ExtractElement,
    /// `insertelement`
    InsertElement,
    /// `shufflevector`
    ShuffleVector,
}

impl From<ConstantOp> for Op {
    fn from(op: ConstantOp) -> Self {
        match op {
            ConstantOp::Binary(op) => Self::Binary(op),
            ConstantOp::Cast(op) => Self::Cast(op),
            ConstantOp::GetElementPtr(ty) => Self::GetElementPtr(ty),
            ConstantOp::ExtractElement => Self::ExtractElement,
            ConstantOp::InsertElement => Self::InsertElement,
            ConstantOp::ShuffleVector => Self::ShuffleVector,
        }
    }
}

/// `asm "text", "constraints"`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InlineAsm {
    /// The assembly.
    pub text: Box<str>,
    /// The constraints of its operands, separated by commas.
    pub constraints: Box<str>,
    /// Whether it is marked `sideeffect`.
    pub side_effect: bool,
}

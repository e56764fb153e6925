//! LLVM IR: read from text, checked, and held in dense tables.
//!
//! [`Module::parse`] is the only way to make a [`Module`], so whoever holds one may rely on it: every name is
//! resolved, operands have the types that their instruction demands, every block ends in a terminator, phis match
//! their block's predecessors, and definitions dominate their uses. Unreachable blocks are kept, and dominance says
//! nothing about them: walk [`Cfg::reverse_postorder`].

mod attribute;
mod cfg;
mod check;
mod function;
mod global;
mod instruction;
mod intrinsic;
mod layout;
pub mod limits;
mod macros;
mod meaning;
mod metadata;
mod module;
mod parse;
mod types;
mod value;

pub use attribute::{Attribute, Attributes, IntRange};
pub use cfg::Cfg;
pub use function::{Block, BlockId, CallingConvention, Function, Parameter};
pub use global::{Alias, ComdatKind, Global, GlobalId, Linkage, Symbol, UnnamedAddr, Variable, Visibility};
pub use instruction::{
    Access, AtomicOrdering, BinaryOp, Call, CastOp, Flags, FloatPredicate, InstId, Instruction, IntPredicate, Op,
    RmwOp, Tail,
};
pub use layout::{DataLayout, Layout};
pub use meaning::{Input, Meaning, Refinement};
pub use metadata::{Attachments, Metadata, MetadataId};
pub use module::Module;
pub use types::{FloatKind, Signature, Type, TypeId, Types};
pub use value::{Constant, ConstantId, ConstantKind, ConstantOp, Expression, InlineAsm, Value};

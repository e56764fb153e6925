//! LLVM IR: read from text, checked, and held in dense tables.
//!
//! [`Module::parse`] is the only way to make a [`Module`], so whoever holds one may rely on it: every name is
//! resolved, operands have the types that their instruction demands, every block ends in a terminator, phis match
//! their block's predecessors, and definitions dominate their uses. Unreachable blocks are kept, and dominance says
//! nothing about them: walk [`Cfg::reverse_postorder`].
//!
//! The grammar is LLVM 22's, within the [`limits`]. Debug information, use-list orders and summaries are read for
//! their syntax alone, and an intrinsic's signature is checked only where it is called and known here.
//!
//! ```
//! use wavesat::ir::{Module, Value};
//! use wavesat::source::Source;
//!
//! let text = "define float @f(float %x) {
//!   %root = call float @llvm.sqrt.f32(float %x)
//!   ret float %root
//! }";
//! let module = Module::parse(Source::new("f.ll", text))?;
//! let call = &module.functions()[0].instructions[0];
//! assert_eq!(module.intrinsic(call), Some("sqrt"));
//! assert_eq!(call.arguments(), [Value::Argument(0)]);
//!
//! let error = Module::parse(Source::new("f.ll", text.replace("ret float", "ret i32"))).unwrap_err();
//! assert_eq!(error.to_string(), "f.ll:3:11: `%root` has type `float`, but is used as `i32`");
//! # Ok::<(), wavesat::source::Diagnostic>(())
//! ```

mod attribute;
mod cfg;
mod check;
mod denormals;
mod edit;
mod function;
mod fusion;
mod global;
mod instruction;
mod intrinsic;
mod layout;
pub mod limits;
mod macros;
mod meaning;
mod metadata;
mod module;
mod offset;
mod parse;
mod read;
mod references;
mod table;
mod types;
mod value;

pub use attribute::{Attribute, Attributes, IntRange};
pub use cfg::Cfg;
pub use denormals::Denormals;
pub use edit::Draft;
pub(crate) use edit::{Editor, Outcome};
pub use function::{Block, BlockId, CallingConvention, Function, Parameter};
pub use fusion::Fusion;
pub use global::{Alias, ComdatKind, Global, GlobalId, Linkage, Symbol, UnnamedAddr, Variable, Visibility};
pub use instruction::{
    Access, AtomicOrdering, BinaryOp, Call, CastOp, Flags, FloatPredicate, InstId, Instruction, IntPredicate, Op,
    RmwOp, Tail,
};
pub use intrinsic::has_known_signature;
pub use layout::{DataLayout, Layout};
pub use meaning::{Input, Meaning, Refinement, Site, is_global};
pub use metadata::{Attachments, Metadata, MetadataId};
pub use module::Module;
pub use offset::Offset;
pub(crate) use read::{CLANG_LINES, UPGRADE_LINE};
pub use references::{Mentions, References, greatest_reached};
pub use types::{FloatKind, Signature, Type, TypeId, Types};
pub use value::{Constant, ConstantId, ConstantKind, ConstantOp, Expression, InlineAsm, Value};

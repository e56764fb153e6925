//! Functions and their blocks.

use std::fmt;
use std::ops::{Index, Range};

use super::macros::id;
use super::{Attributes, ConstantId, InstId, Instruction, Symbol, TypeId, Value, intrinsic};
use crate::source::Span;

id! {
    /// A block of one function. Ids count up in the order of the text.
    BlockId
}

impl BlockId {
    /// The block where a function starts. Nothing branches to it.
    pub const ENTRY: Self = Self(0);
}

/// A definition or a declaration. Index it with an [`InstId`] or a [`BlockId`].
#[derive(Clone, Debug)]
pub struct Function {
    /// Its name and how it links.
    pub symbol: Symbol,
    /// Its function type.
    pub ty: TypeId,
    /// The return type.
    pub return_type: TypeId,
    /// The fixed parameters.
    pub parameters: Vec<Parameter>,
    /// Whether more arguments may follow.
    pub variadic: bool,
    /// The calling convention.
    pub convention: CallingConvention,
    /// The attributes of the function.
    pub attributes: Attributes,
    /// The attributes of its result.
    pub return_attributes: Attributes,
    /// The garbage collector.
    pub gc: Option<Box<str>>,
    /// Data before the entry point.
    pub prefix: Option<ConstantId>,
    /// Data at the entry point.
    pub prologue: Option<ConstantId>,
    /// The routine that handles its exceptions.
    pub personality: Option<ConstantId>,
    /// The blocks; none in a declaration.
    pub blocks: Vec<Block>,
    /// The instructions of all blocks.
    pub instructions: Vec<Instruction>,
    /// Each place where metadata or a debug record names an argument or a result. These are not operands.
    pub metadata_uses: Vec<(Value, Span)>,
    /// Its whole text. For an intrinsic that is called without a declaration, its name in the first call.
    pub span: Span,
    pub(super) operand_spans: Vec<Span>,
    /// Where the base name of an intrinsic lies in the symbol's name.
    pub(super) intrinsic: Option<Range<usize>>,
}

impl Function {
    /// A declaration with nothing else said about it.
    pub(super) fn declaration(symbol: Symbol, ty: TypeId, return_type: TypeId, parameters: Vec<Parameter>) -> Self {
        Self {
            intrinsic: intrinsic::base_name(&symbol.name),
            span: symbol.span,
            symbol,
            ty,
            return_type,
            parameters,
            variadic: false,
            convention: CallingConvention::C,
            attributes: Attributes::default(),
            return_attributes: Attributes::default(),
            gc: None,
            prefix: None,
            prologue: None,
            personality: None,
            blocks: Vec::new(),
            instructions: Vec::new(),
            metadata_uses: Vec::new(),
            operand_spans: Vec::new(),
        }
    }

    /// The name without `@`.
    pub fn name(&self) -> &str {
        &self.symbol.name
    }

    /// Whether it has no body.
    pub fn is_declaration(&self) -> bool {
        self.blocks.is_empty()
    }

    /// Whether the runtime launches it.
    pub fn is_kernel(&self) -> bool {
        matches!(self.convention, CallingConvention::AmdgpuKernel | CallingConvention::Named("spir_kernel"))
    }

    /// The name of an intrinsic without `llvm.` and type suffixes, such as `amdgcn.frexp.exp`.
    pub fn intrinsic(&self) -> Option<&str> {
        self.intrinsic.clone().map(|base| &self.symbol.name[base])
    }

    /// Every block, the entry first.
    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = BlockId> + ExactSizeIterator + use<> {
        (0..self.blocks.len()).map(BlockId::new)
    }

    /// Every instruction.
    pub fn instruction_ids(&self) -> impl DoubleEndedIterator<Item = InstId> + ExactSizeIterator + use<> {
        (0..self.instructions.len()).map(InstId::new)
    }

    /// The last instruction of a block.
    pub fn terminator(&self, block: BlockId) -> &Instruction {
        &self[self[block].terminator()]
    }

    /// The text of an operand of one of its instructions, without the type before it.
    pub fn operand_span(&self, instruction: &Instruction, operand: usize) -> Span {
        // An edited function has none.
        self.operand_spans.get(instruction.first_operand as usize + operand).copied().unwrap_or(instruction.span)
    }
}

impl Index<InstId> for Function {
    type Output = Instruction;

    fn index(&self, id: InstId) -> &Instruction {
        &self.instructions[id.index()]
    }
}

impl Index<BlockId> for Function {
    type Output = Block;

    fn index(&self, id: BlockId) -> &Block {
        &self.blocks[id.index()]
    }
}

/// A parameter of a function.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// The name without `%`. For an unnamed parameter it is the number.
    pub name: Box<str>,
    /// The type.
    pub ty: TypeId,
    /// The attributes.
    pub attributes: Attributes,
    /// Its text, from the type to the name.
    pub span: Span,
}

/// A run of instructions: phis first, and a terminator last.
#[derive(Clone, Debug)]
pub struct Block {
    /// The label without `%`. For an unnamed block it is the number.
    pub name: Box<str>,
    /// The text of the label, or of the first token if there is no label.
    pub span: Span,
    pub(super) instructions: Range<u32>,
}

impl Block {
    /// Its instructions in order.
    pub fn instructions(&self) -> impl DoubleEndedIterator<Item = InstId> + ExactSizeIterator + use<> {
        self.instructions.clone().map(InstId)
    }

    /// Its last instruction.
    pub fn terminator(&self) -> InstId {
        InstId(self.instructions.end - 1)
    }
}

/// A calling convention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CallingConvention {
    /// `ccc`, the default.
    C,
    /// `fastcc`
    Fast,
    /// `coldcc`
    Cold,
    /// `amdgpu_kernel`
    AmdgpuKernel,
    /// Any other that LLVM has a word for.
    Named(&'static str),
    /// Any other, written `cc N`.
    Numbered(u32),
}

impl fmt::Display for CallingConvention {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::C => f.write_str("ccc"),
            Self::Fast => f.write_str("fastcc"),
            Self::Cold => f.write_str("coldcc"),
            Self::AmdgpuKernel => f.write_str("amdgpu_kernel"),
            Self::Named(name) => f.write_str(name),
            Self::Numbered(number) => write!(f, "cc {number}"),
        }
    }
}

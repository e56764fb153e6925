//! Instructions: one shape for all, with an operation that says what the operands are.

use std::fmt;
use std::ops::{BitOr, BitOrAssign, Sub};

use smallvec::SmallVec;

use super::macros::{id, keywords};
use super::{Attachments, Attributes, BlockId, CallingConvention, TypeId, Value};
use crate::source::Span;

id! {
    /// An instruction of one function. Ids count up in the order of the text.
    InstId
}

/// An instruction.
#[derive(Clone, Debug)]
pub struct Instruction {
    /// What it does.
    pub op: Op,
    /// The type of its result, or `void`.
    pub ty: TypeId,
    /// The values that it reads, in the order of the text. [`Op`] says what each is.
    pub operands: SmallVec<[Value; 3]>,
    /// The successors of a terminator, or the block of each operand of a phi.
    pub labels: Box<[BlockId]>,
    /// Poison-generating and fast-math flags.
    pub flags: Flags,
    /// Its metadata.
    pub attachments: Attachments,
    /// The block that holds it.
    pub block: BlockId,
    /// Its text, from the result's name to the last attachment.
    pub span: Span,
    /// Where the spans of its operands start in the function's list.
    pub(super) first_operand: u32,
}

impl Instruction {
    /// The details of a `call`, `invoke` or `callbr`.
    pub fn call(&self) -> Option<&Call> {
        match &self.op {
            Op::Call(call) | Op::Invoke(call) | Op::CallBr(call) => Some(call),
            _ => None,
        }
    }

    /// The arguments of a call, without callee and bundles; none for any other instruction.
    pub fn arguments(&self) -> &[Value] {
        self.call().map_or(&[], |call| &self.operands[1..=call.argument_attributes.len()])
    }

    /// Which operand of a load, store or atomic operation is the address.
    pub fn pointer_operand(&self) -> Option<usize> {
        self.op.access().map(|_| usize::from(matches!(self.op, Op::Store(_))))
    }

    /// Each value of a phi with the block that it comes from.
    pub fn incoming(&self) -> impl Iterator<Item = (Value, BlockId)> {
        self.operands.iter().copied().zip(self.labels.iter().copied())
    }
}

/// The operation of an instruction. Each variant lists the operands, then the labels.
#[derive(Clone, Debug)]
pub enum Op {
    /// `[value]`
    FNeg,
    /// `[left, right]`
    Binary(BinaryOp),
    /// `[value]`, converted to the instruction's type.
    Cast(CastOp),
    /// `[left, right]`
    ICmp(IntPredicate),
    /// `[left, right]`
    FCmp(FloatPredicate),
    /// `[condition, if true, if false]`
    Select,
    /// `[value]`
    Freeze,
    /// One operand for each label. A predecessor with several edges appears as often, with one value.
    Phi,
    /// `[vector, index]`
    ExtractElement,
    /// `[vector, element, index]`
    InsertElement,
    /// `[first, second, mask]`; see [`Module::shuffle_mask`](super::Module::shuffle_mask).
    ShuffleVector,
    /// `[aggregate]`, and the path into it.
    ExtractValue(Box<[u32]>),
    /// `[aggregate, member]`, and the path into it.
    InsertValue(Box<[u32]>),
    /// `[pointer, indices…]`, and the type that the first index steps over.
    GetElementPtr(TypeId),
    /// `[]` or `[count]`
    Alloca {
        /// The type of one element.
        allocated: TypeId,
        /// The alignment in bytes.
        align: u64,
    },
    /// `[pointer]`
    Load(Box<Access>),
    /// `[value, pointer]`
    Store(Box<Access>),
    /// `[pointer, value]`
    AtomicRmw(RmwOp, Box<Access>),
    /// `[pointer, expected, new]`
    CmpXchg {
        /// The access, with the ordering on success.
        access: Box<Access>,
        /// The ordering on failure.
        failure: AtomicOrdering,
        /// Whether it may fail although the values are equal.
        weak: bool,
    },
    /// `[]`, with the ordering and the `syncscope`, which is empty for the whole system.
    Fence(AtomicOrdering, Box<str>),
    /// `[callee, arguments…, inputs of bundles…]`; see [`Instruction::arguments`].
    Call(Box<Call>),
    /// `[list]`
    VaArg,
    /// `[]` or `[value]`
    Ret,
    /// `[]`; labels `[target]`
    Br,
    /// `[condition]`; labels `[if true, if false]`
    CondBr,
    /// `[value, cases…]`; labels `[default, targets of the cases…]`
    Switch,
    /// `[address]`; labels `[possible targets…]`
    IndirectBr,
    /// `[]`
    Unreachable,
    /// Operands as for a call; labels `[normal, unwind]`
    Invoke(Box<Call>),
    /// Operands as for a call; labels `[fallthrough, indirect…]`
    CallBr(Box<Call>),
    /// `[exception]`
    Resume,
    /// `[clauses…]`: an array is a `filter`, and anything else a `catch`.
    LandingPad {
        /// Whether it is entered for every exception.
        cleanup: bool,
    },
    /// `[parent]`; labels `[handlers…]`, then the unwind target if there is one.
    CatchSwitch {
        /// Whether there is no unwind target.
        unwinds_to_caller: bool,
    },
    /// `[catchswitch, arguments…]`
    CatchPad,
    /// `[parent, arguments…]`
    CleanupPad,
    /// `[catchpad]`; labels `[target]`
    CatchRet,
    /// `[cleanuppad]`; labels `[]` or `[unwind]`
    CleanupRet,
}

impl Op {
    /// LLVM's name for the opcode.
    pub fn name(&self) -> &'static str {
        match self {
            Self::FNeg => "fneg",
            Self::Binary(op) => op.name(),
            Self::Cast(op) => op.name(),
            Self::ICmp(_) => "icmp",
            Self::FCmp(_) => "fcmp",
            Self::Select => "select",
            Self::Freeze => "freeze",
            Self::Phi => "phi",
            Self::ExtractElement => "extractelement",
            Self::InsertElement => "insertelement",
            Self::ShuffleVector => "shufflevector",
            Self::ExtractValue(_) => "extractvalue",
            Self::InsertValue(_) => "insertvalue",
            Self::GetElementPtr(_) => "getelementptr",
            Self::Alloca { .. } => "alloca",
            Self::Load(_) => "load",
            Self::Store(_) => "store",
            Self::AtomicRmw(..) => "atomicrmw",
            Self::CmpXchg { .. } => "cmpxchg",
            Self::Fence(..) => "fence",
            Self::Call(_) => "call",
            Self::VaArg => "va_arg",
            Self::Ret => "ret",
            Self::Br | Self::CondBr => "br",
            Self::Switch => "switch",
            Self::IndirectBr => "indirectbr",
            Self::Unreachable => "unreachable",
            Self::Invoke(_) => "invoke",
            Self::CallBr(_) => "callbr",
            Self::Resume => "resume",
            Self::LandingPad { .. } => "landingpad",
            Self::CatchSwitch { .. } => "catchswitch",
            Self::CatchPad => "catchpad",
            Self::CleanupPad => "cleanuppad",
            Self::CatchRet => "catchret",
            Self::CleanupRet => "cleanupret",
        }
    }

    /// Whether it ends a block.
    pub fn is_terminator(&self) -> bool {
        matches!(
            self,
            Self::Ret
                | Self::Br
                | Self::CondBr
                | Self::Switch
                | Self::IndirectBr
                | Self::Unreachable
                | Self::Invoke(_)
                | Self::CallBr(_)
                | Self::Resume
                | Self::CatchSwitch { .. }
                | Self::CatchRet
                | Self::CleanupRet
        )
    }

    /// How a load, store or atomic operation reaches memory.
    pub fn access(&self) -> Option<&Access> {
        match self {
            Self::Load(access) | Self::Store(access) | Self::AtomicRmw(_, access) | Self::CmpXchg { access, .. } => {
                Some(access)
            }
            _ => None,
        }
    }
}

/// How an instruction reaches memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    /// The alignment in bytes: as written, or else LLVM's default for the type.
    pub align: u64,
    /// Whether it is `volatile`.
    pub volatile: bool,
    /// The ordering, if it is atomic.
    pub ordering: Option<AtomicOrdering>,
    /// The `syncscope`, which is empty for the whole system.
    pub scope: Box<str>,
}

/// What a call has besides its operands.
#[derive(Clone, Debug)]
pub struct Call {
    /// The function type that the call assumes. It may differ from the callee's own, except for an intrinsic.
    pub ty: TypeId,
    /// The calling convention.
    pub convention: CallingConvention,
    /// The tail-call marker.
    pub tail: Option<Tail>,
    /// The attributes of the call itself, without the callee's.
    pub attributes: Attributes,
    /// The attributes of the result.
    pub return_attributes: Attributes,
    /// The attributes of each argument.
    pub argument_attributes: Box<[Attributes]>,
    /// The operand bundles: each tag, and the operands that are its inputs.
    pub bundles: Box<[(Box<str>, std::ops::Range<usize>)]>,
}

keywords! {
    /// An operation on two values of the result's type.
    BinaryOp {
        Add = "add", Sub = "sub", Mul = "mul", UDiv = "udiv", SDiv = "sdiv", URem = "urem", SRem = "srem",
        Shl = "shl", LShr = "lshr", AShr = "ashr", And = "and", Or = "or", Xor = "xor",
        FAdd = "fadd", FSub = "fsub", FMul = "fmul", FDiv = "fdiv", FRem = "frem",
    }
}

impl BinaryOp {
    /// Whether it works on floats.
    pub fn is_float(self) -> bool {
        matches!(self, Self::FAdd | Self::FSub | Self::FMul | Self::FDiv | Self::FRem)
    }
}

keywords! {
    /// A conversion.
    CastOp {
        Trunc = "trunc", ZExt = "zext", SExt = "sext", FpTrunc = "fptrunc", FpExt = "fpext",
        FpToUi = "fptoui", FpToSi = "fptosi", UiToFp = "uitofp", SiToFp = "sitofp",
        PtrToInt = "ptrtoint", PtrToAddr = "ptrtoaddr", IntToPtr = "inttoptr",
        Bitcast = "bitcast", AddrSpaceCast = "addrspacecast",
    }
}

keywords! {
    /// A comparison of integers or pointers.
    IntPredicate {
        Eq = "eq", Ne = "ne", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule",
        Sgt = "sgt", Sge = "sge", Slt = "slt", Sle = "sle",
    }
}

keywords! {
    /// A comparison of floats. As a number, its bits from the lowest admit equal, greater, less and unordered.
    FloatPredicate {
        False = "false", Oeq = "oeq", Ogt = "ogt", Oge = "oge", Olt = "olt", Ole = "ole", One = "one", Ord = "ord",
        Uno = "uno", Ueq = "ueq", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule", Une = "une", True = "true",
    }
}

keywords! {
    /// The operation of an `atomicrmw`.
    RmwOp {
        Xchg = "xchg", Add = "add", Sub = "sub", And = "and", Nand = "nand", Or = "or", Xor = "xor",
        Max = "max", Min = "min", UMax = "umax", UMin = "umin",
        FAdd = "fadd", FSub = "fsub", FMax = "fmax", FMin = "fmin", FMaximum = "fmaximum", FMinimum = "fminimum",
        UIncWrap = "uinc_wrap", UDecWrap = "udec_wrap", USubCond = "usub_cond", USubSat = "usub_sat",
    }
}

impl RmwOp {
    /// Whether it works on floats only.
    pub fn is_float(self) -> bool {
        matches!(self, Self::FAdd | Self::FSub | Self::FMax | Self::FMin | Self::FMaximum | Self::FMinimum)
    }
}

keywords! {
    /// The ordering of an atomic operation.
    AtomicOrdering {
        Unordered = "unordered", Monotonic = "monotonic", Acquire = "acquire", Release = "release",
        AcqRel = "acq_rel", SeqCst = "seq_cst",
    }
}

keywords! {
    /// The marker before `call`.
    Tail { May = "tail", Must = "musttail", Never = "notail" }
}

/// A set of the flags that follow an opcode.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Flags(u16);

macro_rules! flags {
    ($($name:ident = $word:literal $bits:literal,)*) => {
        impl Flags {
            $(#[doc = concat!("`", $word, "`")] pub const $name: Self = Self($bits);)*

            const NAMED: &[(&str, Self)] = &[$(($word, Self::$name)),*];

            /// The flags that a word stands for.
            pub fn from_name(word: &str) -> Option<Self> {
                match word {
                    $($word => Some(Self::$name),)*
                    _ => None,
                }
            }
        }
    };
}

// `fast` is all seven fast-math flags, and `inbounds` implies `nusw`.
flags! {
    FAST = "fast" 0x7f,
    REASSOC = "reassoc" 0x01,
    NNAN = "nnan" 0x02,
    NINF = "ninf" 0x04,
    NSZ = "nsz" 0x08,
    ARCP = "arcp" 0x10,
    CONTRACT = "contract" 0x20,
    AFN = "afn" 0x40,
    INBOUNDS = "inbounds" 0x180,
    NUSW = "nusw" 0x100,
    NUW = "nuw" 0x200,
    NSW = "nsw" 0x400,
    EXACT = "exact" 0x800,
    DISJOINT = "disjoint" 0x1000,
    NNEG = "nneg" 0x2000,
    SAMESIGN = "samesign" 0x4000,
}

impl Flags {
    /// No flag.
    pub const NONE: Self = Self(0);

    /// Whether every flag of `other` is set.
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Whether some flag of `other` is set.
    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl Sub for Flags {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOr for Flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Flags {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl fmt::Debug for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let set = Self::NAMED.iter().filter(|(_, flag)| self.contains(*flag));
        f.debug_set().entries(set.map(|(word, _)| word)).finish()
    }
}

//! What IR types and instructions are in terms of the core operations.

use smallvec::SmallVec;

use super::{BinaryOp, CastOp, Flags, FloatKind, Function, InstId, Instruction, IntPredicate, Module, TypeId, Value};
use super::{Op as IrOp, Type as IrType};
use crate::ops::{Bits, Latitude, Op, Operation, Role, Type};
use crate::term::{Program, StepId};

/// The most scalars and vectors in a struct or array that is used as a value.
const MAX_FIELDS: usize = 1024;

/// An operand of a [`Meaning`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    /// An operand of the instruction.
    Value(Value),
    /// A constant that the instruction implies.
    Constant(Bits),
}

/// An instruction that is one core operation wherever LLVM defines its result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Meaning {
    /// The operation.
    pub operation: Operation,
    /// Its operands.
    pub inputs: SmallVec<[Input; 3]>,
}

/// An instruction and a step of its expansion, which is 0 for its [`Meaning`]. See also [`super::Fusion::site`].
pub type Site = (InstId, StepId);

/// How the compiler computes a loose operation.
///
/// It is a claim, not a proof: whoever replays it holds the result against [`Operation::allows`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refinement {
    /// Where the operation comes from.
    pub site: Site,
    /// From the operation's operands to its result.
    pub program: Program,
}

impl Module {
    /// The shape of a scalar or vector type. The error names what is not supported.
    pub fn shape(&self, ty: TypeId) -> Result<Type, String> {
        self.whole_shape(ty).ok_or_else(|| {
            let is_large = self
                .lane_shape(ty)
                .is_some_and(|lane| lane.width() > Type::MAX_WIDTH || self.types().lanes(ty) > Type::MAX_LANES);
            let limit = format!(", beyond the limit of {} lanes of {} bits,", Type::MAX_LANES, Type::MAX_WIDTH);
            format!("a value of type `{}`{}", self.display_type(ty), if is_large { &limit } else { "" })
        })
    }

    fn whole_shape(&self, ty: TypeId) -> Option<Type> {
        let fixed = self.types().shape(ty).is_none_or(|(_, scalable)| !scalable);
        let lane = self.lane_shape(ty).filter(|lane| fixed && lane.width() <= Type::MAX_WIDTH)?;
        Some(Type::checked(self.types().lanes(ty).into(), lane.width().into())?.with_bfloat(lane.has_bfloat()))
    }

    /// The shape of a scalar, or of one lane of a vector, however wide or long it is.
    pub fn lane_shape(&self, ty: TypeId) -> Option<Type> {
        let kind = self.types().float_kind(ty);
        let width = self.bit_width(self.types().scalar(ty)).filter(|_| kind.is_none_or(|kind| kind.width() <= 64))?;
        Some(Type::scalar(width).with_bfloat(kind == Some(FloatKind::BFloat)))
    }

    /// The shapes of the scalars and vectors that make up a value, in order; none for `void`.
    pub fn fields(&self, ty: TypeId) -> Result<Vec<Type>, String> {
        self.field_types(ty)?.into_iter().map(|field| self.shape(field)).collect()
    }

    /// The types of the [`Module::fields`].
    pub fn field_types(&self, ty: TypeId) -> Result<Vec<TypeId>, String> {
        let (mut fields, mut pending, mut visited) = (Vec::new(), vec![ty], 0);
        while let Some(next) = pending.pop() {
            match &self.types()[next] {
                IrType::Void => {}
                IrType::Struct { fields, .. } => pending.extend(fields.iter().rev()),
                IrType::Array { element, len } => pending.extend((0..*len).take(MAX_FIELDS + 1).map(|_| *element)),
                _ => fields.push(next),
            }
            visited += 1;
            if visited + pending.len() > MAX_FIELDS {
                return Err(format!("an aggregate value of more than {MAX_FIELDS} members"));
            }
        }
        Ok(fields)
    }

    /// Where the member at the end of an `extractvalue` or `insertvalue` path starts among the [`Module::fields`].
    pub fn first_field(&self, mut aggregate: TypeId, path: &[u32]) -> Result<usize, String> {
        let mut first = 0;
        for &index in path {
            let member = |index: u32| self.types().member(aggregate, index.into()).expect("the path was checked");
            for earlier in 0..index {
                first += self.fields(member(earlier))?.len();
            }
            aggregate = member(index);
        }
        Ok(first)
    }

    /// Whether an instruction is an `addrspacecast` among the flat, global and constant spaces, which keeps the bits.
    pub fn is_plain_space_cast(&self, function: &Function, instruction: &Instruction) -> bool {
        let is_plain = |ty| self.types().address_space(self.types().scalar(ty)).is_some_and(is_global);
        matches!(instruction.op, IrOp::Cast(CastOp::AddrSpaceCast)) && {
            let source = self.type_of(function, instruction.operands[0]);
            is_plain(source) && is_plain(instruction.ty) && self.bit_width(source) == self.bit_width(instruction.ty)
        }
    }

    /// The core operation of an instruction, if it is one. Flags that make poison are left out.
    pub fn meaning(&self, function: &Function, instruction: &Instruction) -> Option<Meaning> {
        self.meaning_at(function, instruction, |ty| self.whole_shape(ty))
    }

    /// The same for one lane, whatever the width and the number of lanes. A scalar input serves every lane.
    pub fn lane_meaning(&self, function: &Function, instruction: &Instruction) -> Option<Meaning> {
        self.meaning_at(function, instruction, |ty| self.lane_shape(ty))
    }

    fn meaning_at(
        &self,
        function: &Function,
        instruction: &Instruction,
        shape: impl Fn(TypeId) -> Option<Type>,
    ) -> Option<Meaning> {
        let operands = if instruction.call().is_some() { instruction.arguments() } else { &instruction.operands };
        let shape_of = |value: Value| shape(self.type_of(function, value));
        let (result, first) = (shape(instruction.ty)?, shape_of(*operands.first()?)?);
        let mut inputs: SmallVec<[Input; 3]> = operands.iter().copied().map(Input::Value).collect();
        let mut parameter = 0;
        let op = match &instruction.op {
            IrOp::FNeg => Op::Fneg,
            IrOp::Binary(BinaryOp::FRem) if instruction.flags.contains(Flags::AFN) => return None,
            IrOp::Binary(op) => op.operation(),
            IrOp::Cast(cast) => match conversion(*cast)? {
                Op::Narrow if result.lanes() == 1 => Op::Slice,
                op => op,
            },
            IrOp::ICmp(predicate) => {
                let (op, swapped) = predicate.operation();
                inputs.rotate_left(swapped.into());
                op
            }
            IrOp::FCmp(predicate) => {
                parameter = *predicate as u32;
                Op::Fcmp
            }
            IrOp::Select => Op::Select,
            IrOp::Call(_) => {
                let flagged = || self.scalar_bits(operands[1]).is_some_and(|flag| !flag.is_zero());
                match intrinsic(self.intrinsic(instruction)?)? {
                    Op::Ctlz if flagged() => Op::CtlzNonzero,
                    Op::Cttz if flagged() => Op::CttzNonzero,
                    Op::Fpclass if first.lanes() > 1 => {
                        inputs[1] = Input::Constant(self.scalar_bits(operands[1])?.splat(first.lanes()));
                        Op::Fpclass
                    }
                    op => op,
                }
            }
            _ => return None,
        };
        inputs.truncate(op.operands().len());

        let latitude = || Latitude {
            half_ulps: self.fpmath(instruction).map_or(0, |ulps| (2.0 * ulps) as u16),
            reciprocal: op == Op::Fdiv && instruction.flags.contains(Flags::ARCP),
            approximate: instruction.flags.contains(Flags::AFN),
        };
        let op = match op {
            Op::Fdiv | Op::Sqrt if latitude() != Latitude::default() => {
                parameter = latitude().pack();
                if op == Op::Fdiv { Op::FdivLoose } else { Op::SqrtLoose }
            }
            op => op,
        };
        let ty = match op {
            Op::Select if first.lanes() == 1 => Type::scalar(result.bits()),
            _ if op.result() == Role::Own => result,
            _ => first,
        };
        let bfloat = op != Op::Select && (first.has_bfloat() || result.has_bfloat());
        let operation = Operation { op, ty: ty.with_bfloat(bfloat), parameter };
        let width = |input: &Input| match input {
            Input::Value(value) => shape_of(*value).map_or(0, Type::bits),
            Input::Constant(bits) => bits.width(),
        };
        let widths: SmallVec<[u32; 3]> = inputs.iter().map(width).collect();
        (operation.accepts(&widths) && operation.result_bits() == result.bits())
            .then_some(Meaning { operation, inputs })
    }
}

/// Whether an address space is global memory, or in the case of the flat one, holds it.
pub fn is_global(address_space: u32) -> bool {
    matches!(address_space, 0 | 1 | 4)
}

impl BinaryOp {
    /// The core operation.
    pub fn operation(self) -> Op {
        match self {
            BinaryOp::Add => Op::Add,
            BinaryOp::Sub => Op::Sub,
            BinaryOp::Mul => Op::Mul,
            BinaryOp::UDiv => Op::Udiv,
            BinaryOp::SDiv => Op::Sdiv,
            BinaryOp::URem => Op::Urem,
            BinaryOp::SRem => Op::Srem,
            BinaryOp::Shl => Op::Shl,
            BinaryOp::LShr => Op::Lshr,
            BinaryOp::AShr => Op::Ashr,
            BinaryOp::And => Op::And,
            BinaryOp::Or => Op::Or,
            BinaryOp::Xor => Op::Xor,
            BinaryOp::FAdd => Op::Fadd,
            BinaryOp::FSub => Op::Fsub,
            BinaryOp::FMul => Op::Fmul,
            BinaryOp::FDiv => Op::Fdiv,
            BinaryOp::FRem => Op::Frem,
        }
    }
}

fn conversion(cast: CastOp) -> Option<Op> {
    Some(match cast {
        CastOp::Trunc => Op::Narrow,
        CastOp::ZExt => Op::Zext,
        CastOp::SExt => Op::Sext,
        CastOp::FpTrunc => Op::Fptrunc,
        CastOp::FpExt => Op::Fpext,
        CastOp::FpToUi => Op::Fptoui,
        CastOp::FpToSi => Op::Fptosi,
        CastOp::UiToFp => Op::Uitofp,
        CastOp::SiToFp => Op::Sitofp,
        CastOp::PtrToInt | CastOp::PtrToAddr | CastOp::IntToPtr | CastOp::Bitcast | CastOp::AddrSpaceCast => {
            return None;
        }
    })
}

impl IntPredicate {
    /// The core operation, and whether its operands are swapped.
    pub fn operation(self) -> (Op, bool) {
        match self {
            IntPredicate::Eq => (Op::Eq, false),
            IntPredicate::Ne => (Op::Ne, false),
            IntPredicate::Ult => (Op::Ult, false),
            IntPredicate::Ule => (Op::Ule, false),
            IntPredicate::Slt => (Op::Slt, false),
            IntPredicate::Sle => (Op::Sle, false),
            IntPredicate::Ugt => (Op::Ult, true),
            IntPredicate::Uge => (Op::Ule, true),
            IntPredicate::Sgt => (Op::Slt, true),
            IntPredicate::Sge => (Op::Sle, true),
        }
    }
}

fn intrinsic(name: &str) -> Option<Op> {
    Some(match name {
        "abs" | "umin" | "umax" | "smin" | "smax" | "ctpop" | "ctlz" | "cttz" | "bitreverse" | "bswap" | "fshl"
        | "fshr" | "fabs" | "copysign" | "canonicalize" | "fma" | "fmuladd" | "sqrt" | "exp2" | "log2" | "floor"
        | "ceil" | "rint" | "round" | "ldexp" | "minnum" | "maxnum" | "minimum" | "maximum" | "minimumnum"
        | "maximumnum" | "exp" | "exp10" | "log" | "log10" | "pow" | "sin" | "cos" => Op::named(name)?,
        "uadd.sat" => Op::UaddSat,
        "sadd.sat" => Op::SaddSat,
        "usub.sat" => Op::UsubSat,
        "ssub.sat" => Op::SsubSat,
        "trunc" => Op::Ftrunc,
        "nearbyint" | "roundeven" => Op::Rint,
        "is.fpclass" | "amdgcn.class" => Op::Fpclass,
        "fptosi.sat" => Op::FptosiSat,
        "fptoui.sat" => Op::FptouiSat,
        "amdgcn.fract" => Op::Fract,
        "amdgcn.frexp.mant" => Op::FrexpMant,
        "amdgcn.frexp.exp" => Op::FrexpExp,
        "amdgcn.rcp" => Op::HwRcp,
        "amdgcn.rsq" => Op::HwRsq,
        "amdgcn.sqrt" => Op::HwSqrt,
        "amdgcn.exp2" => Op::HwExp2,
        "amdgcn.sin" => Op::HwSin,
        "amdgcn.cos" => Op::HwCos,
        "amdgcn.log" => Op::HwLog2,
        _ => return None,
    })
}

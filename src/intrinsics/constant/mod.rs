//! Instructions on constants, with LLVM's `undef`, `poison` and addresses.
//!
//! Arithmetic comes from [`Module::lane_meaning`] and the [`Expansion`]s, one lane at a time. A result may be more
//! defined than LLVM requires, and never less: flags that make poison are ignored, and `undef` becomes one value.

mod arithmetic;
mod calls;
mod constrained;
mod known;
mod memory;
mod moves;
mod pointers;

use hashbrown::HashMap;
use smallvec::SmallVec;

pub use self::arithmetic::fold_machine;
use self::known::is_small;
pub use self::known::{Address, Known};
use super::Expansion;
use crate::ir::{
    CastOp, ConstantId, ConstantKind, ConstantOp, Denormals, Expression, Function, GlobalId, Instruction, Module, Op,
    TypeId,
};
use crate::ops::{Bits, Operation};

/// An operand's type, and its value if that is known.
#[derive(Clone, Copy)]
struct Operand<'a> {
    ty: TypeId,
    known: Option<&'a Known>,
}

type Operands<'a> = SmallVec<[Operand<'a>; 6]>;

/// Computes the instructions of one module whose operands decide them.
pub struct Evaluator<'m> {
    module: &'m Module,
    /// One lane of each intrinsic, by its declaration and the scale of a fixed-point one.
    expansions: HashMap<(GlobalId, Option<Bits>), Option<Expansion>>,
}

impl<'m> Evaluator<'m> {
    /// An evaluator for the instructions and constants of a module.
    pub fn new(module: &'m Module) -> Self {
        Self { module, expansions: HashMap::new() }
    }

    /// The value of a constant, unless it is an expression that only the linker can compute.
    pub fn constant(&self, id: ConstantId) -> Option<Known> {
        let (module, constant) = (self.module, &self.module[id]);
        Some(match &constant.kind {
            ConstantKind::Int(bits) | ConstantKind::Float(bits) => Known::Number(bits.clone()),
            ConstantKind::Zero => Known::zero(module, constant.ty)?,
            ConstantKind::Undef => Known::Undef,
            ConstantKind::Poison => Known::Poison,
            ConstantKind::Splat(lane) => Known::Splat(self.constant(*lane)?.into()),
            ConstantKind::Aggregate(members) => {
                Known::Members(members.iter().map(|&member| self.constant(member)).collect::<Option<_>>()?)
            }
            ConstantKind::Bytes(bytes) => {
                Known::Members(bytes.iter().map(|&byte| Known::Number(Bits::new(8, byte.into()))).collect())
            }
            ConstantKind::Global(_) | ConstantKind::BlockAddress(..) => Known::Address(Address { base: id, offset: 0 }),
            ConstantKind::Expression(expression) => self.expression(expression, constant.ty)?,
            ConstantKind::Wrapped(..) | ConstantKind::InlineAsm(_) | ConstantKind::Metadata(_) => return None,
        })
    }

    fn expression(&self, expression: &Expression, ty: TypeId) -> Option<Known> {
        let module = self.module;
        let values: Vec<Known> = expression.operands.iter().map(|&id| self.constant(id)).collect::<Option<_>>()?;
        let typed = expression.operands.iter().zip(&values);
        let operands: Operands = typed.map(|(&id, known)| Operand { ty: module[id].ty, known: Some(known) }).collect();
        let op = match expression.op {
            ConstantOp::Binary(op) => op.operation(),
            ConstantOp::Cast(CastOp::Trunc) => crate::ops::Op::Narrow,
            op => return self.without_arithmetic(&op.into(), ty, &operands),
        };
        self.operation(Operation::new(op, module.lane_shape(ty)?), ty, &operands, Denormals::IEEE)
    }

    /// The result of an instruction, given what is known of each operand. If there is one, the instruction has no
    /// other effect.
    pub fn instruction(
        &mut self,
        function: &Function,
        instruction: &Instruction,
        known: &[Option<Known>],
    ) -> Option<Known> {
        let (module, ty) = (self.module, instruction.ty);
        let typed = instruction.operands.iter().zip(known);
        let operands: Operands =
            typed.map(|(&it, known)| Operand { ty: module.type_of(function, it), known: known.as_ref() }).collect();
        match &instruction.op {
            _ if ty == TypeId::VOID || known.iter().all(Option::is_none) => None,
            Op::Call(call) if call.bundles.is_empty() => self.call(function, instruction, &operands[1..]),
            Op::ICmp(predicate) if module.types().address_space(operands[0].ty).is_some() => {
                self.compare_pointers(*predicate, ty, [operands[0].known?, operands[1].known?], operands[0].ty)
            }
            Op::Binary(op) => {
                let operation = Operation::new(op.operation(), module.lane_shape(ty)?);
                self.operation(operation, ty, &operands, Denormals::of(function))
            }
            Op::FNeg | Op::ICmp(_) | Op::FCmp(_) | Op::Cast(_)
                if let Some(meaning) = module.lane_meaning(function, instruction) =>
            {
                let mut operands = operands;
                if matches!(instruction.op, Op::ICmp(predicate) if predicate.operation().1) {
                    operands.reverse();
                }
                self.operation(meaning.operation, ty, &operands, Denormals::of(function))
            }
            op => self.without_arithmetic(op, ty, &operands),
        }
    }

    fn without_arithmetic(&self, op: &Op, ty: TypeId, operands: &[Operand]) -> Option<Known> {
        match op {
            Op::Select => self.select(ty, operands),
            Op::Freeze if is_small(self.module, ty) => self.freeze(operands[0].known?, ty),
            Op::ExtractElement => self.extract_element(operands[0], operands[1].known),
            Op::InsertElement => self.insert_element(ty, operands),
            Op::ShuffleVector => self.shuffle(ty, operands),
            Op::ExtractValue(path) => self.extract_value(operands[0], path),
            Op::InsertValue(path) if is_small(self.module, ty) => {
                self.insert_value(operands[0].known?, ty, path, operands[1].known?)
            }
            Op::Cast(CastOp::Bitcast) => self.bitcast(operands[0].known?, operands[0].ty, ty),
            _ if !self.module.knows_data_layout() => None,
            Op::Cast(cast @ (CastOp::PtrToInt | CastOp::PtrToAddr | CastOp::IntToPtr | CastOp::AddrSpaceCast)) => {
                self.cast_pointer(*cast, operands[0], ty)
            }
            Op::GetElementPtr(stepped) => self.element_address(*stepped, ty, operands),
            Op::Load(access) if !access.volatile && access.ordering.is_none() => self.load(operands[0].known?, ty),
            _ => None,
        }
    }
}

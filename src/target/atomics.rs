//! Which atomic operations are one instruction.

use super::ordering::{Scope, TABLE};
use super::{Instruction, Isa, Processor, abi, space};
use crate::ir::{self, Function, Module, Op, RmwOp, Type};

impl Processor {
    /// The instruction for an `atomicrmw` or a `cmpxchg`, in the form with no result if there is one. `None` means
    /// that it takes a loop.
    pub fn native_atomic(
        &self,
        module: &Module,
        function: &Function,
        atomic: &ir::Instruction,
    ) -> Option<&'static Instruction> {
        self.atomic_in(address_space(module, function, atomic)?, module, function, atomic)
    }

    /// Whether it is a flat atomic for which both LDS and global memory have an instruction.
    pub fn is_atomic_in_each_space(&self, module: &Module, function: &Function, atomic: &ir::Instruction) -> bool {
        address_space(module, function, atomic) == Some(space::FLAT)
            && [space::LOCAL, space::GLOBAL].iter().all(|&it| self.atomic_in(it, module, function, atomic).is_some())
    }

    fn atomic_in(
        &self,
        address_space: u32,
        module: &Module,
        function: &Function,
        atomic: &ir::Instruction,
    ) -> Option<&'static Instruction> {
        let (operation, is_float) = match atomic.op {
            Op::AtomicRmw(op, _) => (op.name(), op.is_float()),
            Op::CmpXchg { .. } => ("cmpxchg", false),
            _ => return None,
        };
        let ty = module.accessed_type(function, atomic)?;
        let bits = module.bit_width(ty)?;
        let ty = match (&module[ty], &module[module.types().scalar(ty)]) {
            _ if !is_float => format!("i{bits}"),
            (Type::Float(_), _) => format!("f{bits}"),
            (_, Type::Float(lane)) if bits == 32 && lane.name() == "half" => "v2f16".to_owned(),
            (_, Type::Float(lane)) if bits == 32 && lane.name() == "bfloat" => "v2bf16".to_owned(),
            _ => return None,
        };
        let row = TABLE.atomics.iter().find(|row| row[0] == operation && row[1] == ty)?;
        let own = |name: String| Isa::get().named(&name).filter(|instruction| self.has(instruction));
        let prefix = match address_space {
            space::LOCAL => return row[3..].iter().find_map(|name| own(format!("ds_{name}"))),
            _ if !self.is_safe_outside_lds(function, atomic, &ty) => return None,
            space::GLOBAL if self.has_feature("global") => "global",
            space::GLOBAL | space::FLAT => "flat",
            _ => return None,
        };
        own(format!("{prefix}_atomic_{}", row[2]))
    }

    /// Few operations are atomic across PCIe, where fine-grained memory of another device may be.
    fn is_safe_outside_lds(&self, function: &Function, atomic: &ir::Instruction, ty: &str) -> bool {
        let Op::AtomicRmw(op, access) = &atomic.op else { return true };
        let (model, promised) = (self.memory_model(), |kind| atomic.attachments.get(kind).is_some());
        let (is_coarse, is_near) = (promised("amdgpu.no.fine.grained.memory"), promised("amdgpu.no.remote.memory"));
        let is_within_device = Scope::parse(&access.scope).is_some_and(|(scope, _)| scope < Scope::System);
        let reaches_far = model.fine_grained_atomics && (is_near || is_within_device);
        if !op.is_float() {
            return matches!(op, RmwOp::Xchg | RmwOp::Add) || is_coarse || is_near || reaches_far;
        }
        let may_flush =
            promised("amdgpu.ignore.denormal.mode") || abi::float_mode(function).is_ok_and(|mode| mode.flush_f32);
        let flushes = *op == RmwOp::FAdd && ty == "f32" && !self.has_feature("flat-atomic-add-f32");
        (is_coarse || reaches_far) && (may_flush || !flushes)
    }
}

fn address_space(module: &Module, function: &Function, atomic: &ir::Instruction) -> Option<u32> {
    module.types().address_space(module.type_of(function, *atomic.operands.first()?))
}

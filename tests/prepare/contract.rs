//! What lifting may rely on, checked without the passes' own code.

use wavesat::ir::{ConstantKind, Instruction, Op, Type, Value};

use super::*;

pub fn check(draft: &Draft) -> Result<(), String> {
    let (module, function, cfg) = (draft.module(), draft.function(), draft.cfg());
    if cfg.reverse_postorder().len() != function.blocks.len() {
        return Err("an unreachable block".to_owned());
    }
    let mut is_earlier = vec![false; function.blocks.len()];
    for &block in cfg.reverse_postorder() {
        is_earlier[block.index()] = true;
        if cfg.successors(block).iter().any(|&next| is_earlier[next.index()] && !cfg.dominates(next, block)) {
            return Err("a loop with several entries".to_owned());
        }
    }
    function.instructions.iter().try_for_each(|instruction| match broken_by(module, function, instruction) {
        Some(promise) => Err(format!("{promise} at `{}`", module.text(instruction.span))),
        None => Ok(()),
    })
}

fn broken_by(module: &Module, function: &Function, instruction: &Instruction) -> Option<&'static str> {
    let is_expression = |operand: &Value| {
        operand.as_constant().is_some_and(|id| matches!(module[id].kind, ConstantKind::Expression(_)))
    };
    let is_gone = |name: &str| ["memcpy", "memmove", "memset", "lifetime"].iter().any(|it| name.starts_with(it));
    let accessed = module.accessed_type(function, instruction);
    let pointer = instruction.pointer_operand().map(|at| &module[module.type_of(function, instruction.operands[at])]);
    let is_atomic = instruction.op.access().is_some_and(|access| access.ordering.is_some());
    Some(match instruction.op {
        _ if instruction.operands.iter().any(is_expression) => "a constant expression",
        _ if module.intrinsic(instruction).is_some_and(is_gone) => "a memory intrinsic",
        _ if accessed.is_some_and(|ty| module.bit_width(ty).is_none()) => "an aggregate access",
        _ if is_atomic && pointer == Some(&Type::Pointer(5)) => "a private atomic",
        Op::AtomicRmw(..) if processor().native_atomic(module, function, instruction).is_none() => "a foreign atomic",
        Op::CmpXchg { .. } if !matches!(module.bit_width(accessed?), Some(32 | 64)) => "a narrow exchange",
        Op::CondBr | Op::Switch if module.scalar_bits(instruction.operands[0]).is_some() => "a constant branch",
        _ => return None,
    })
}

//! Instructions that have no effect and whose results are not used go, and so do markers.

use crate::ir::{AtomicOrdering, Attribute, Attributes, Draft, Function, Instruction, Module, Op, Outcome, Value};

pub fn remove(draft: &mut Draft) {
    let (module, function) = (draft.module(), draft.function());
    let mut is_live: Vec<bool> = function.instructions.iter().map(|it| has_effect(module, function, it)).collect();
    let mut pending: Vec<_> = function.instruction_ids().filter(|id| is_live[id.index()]).collect();
    while let Some(id) = pending.pop() {
        for operand in &function[id].operands {
            if let Value::Instruction(used) = *operand
                && !std::mem::replace(&mut is_live[used.index()], true)
            {
                pending.push(used);
            }
        }
    }
    if is_live.contains(&false) {
        draft.edit(|editor| editor.rewrite(|_, id| if is_live[id.index()] { Outcome::Keep } else { Outcome::Remove }));
    }
}

/// Whether an instruction must run even if nothing uses its result.
pub fn has_effect(module: &Module, function: &Function, instruction: &Instruction) -> bool {
    match &instruction.op {
        Op::Load(access) => access.volatile || !matches!(access.ordering, None | Some(AtomicOrdering::Unordered)),
        Op::Call(_) => !is_marker(module, instruction) && !is_pure_call(module, function, instruction),
        Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg { .. } | Op::Fence(..) | Op::VaArg => true,
        op => op.is_terminator(),
    }
}

fn is_marker(module: &Module, instruction: &Instruction) -> bool {
    module.intrinsic(instruction).is_some_and(|name| {
        let families = ["lifetime.", "invariant.", "dbg."];
        families.iter().any(|family| name.starts_with(family)) || name == "experimental.noalias.scope.decl"
    })
}

/// Whether a call only computes a value: it returns, touches no memory and waits for no other lane.
fn is_pure_call(module: &Module, function: &Function, instruction: &Instruction) -> bool {
    let (Some(call), Some(callee)) = (instruction.call(), module.callee(instruction)) else { return false };
    let either = |holds: &dyn Fn(&Attributes) -> bool| holds(&call.attributes) || holds(&callee.attributes);
    let is_memory_free = |it: &Attribute| matches!(it, Attribute::Other("memory", effects) if &**effects == "none");
    let is_declared_pure = either(&|attributes| attributes.has("readnone") || attributes.iter().any(is_memory_free))
        && either(&|attributes| attributes.has("willreturn"))
        && !either(&|attributes| attributes.has("convergent"));
    is_declared_pure || callee.intrinsic().is_some() && module.meaning(function, instruction).is_some()
}

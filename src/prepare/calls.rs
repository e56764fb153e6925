//! A wave calls one address at a time, so a call through a pointer becomes a loop over the addresses that lanes hold.

use crate::ir::{
    CallingConvention, ConstantKind, Draft, Editor, InstId, Instruction, IntPredicate, Op, Outcome, TypeId, Value,
};

pub fn serialize_indirect(draft: &mut Draft) {
    let is_kernel = draft.function().convention == CallingConvention::AmdgpuKernel;
    let may_differ = |callee: Value| match callee {
        Value::Instruction(_) => true,
        Value::Argument(_) => !is_kernel,
        Value::Constant(_) => false,
    };
    let is_indirect = |call: &Instruction| matches!(call.op, Op::Call(_)) && may_differ(call.operands[0]);
    if draft.function().instructions.iter().any(is_indirect) {
        draft.edit(|editor| {
            editor.rewrite(
                |editor, id| if is_indirect(&editor.function[id]) { serialize(editor, id) } else { Outcome::Keep },
            )
        });
    }
}

fn serialize(editor: &mut Editor, id: InstId) -> Outcome {
    let (mut call, nothing) = (editor.function[id].clone(), editor.undef(TypeId::I1));
    let callee = call.operands[0];
    let result = editor.repeat(nothing, |editor, _| {
        call.operands[0] = editor.call("amdgcn.readfirstlane", editor.type_of(callee), &[callee]);
        let is_served = editor.compare(IntPredicate::Eq, callee, call.operands[0]);
        let result = editor.either(is_served, |editor, served| {
            let value = match served {
                true => editor.value(call.op.clone(), call.ty, &call.operands),
                false if call.ty == TypeId::VOID => return None,
                false => Value::Constant(editor.constant(call.ty, ConstantKind::Poison)),
            };
            (call.ty != TypeId::VOID).then_some(value)
        });
        (nothing, editor.compare(IntPredicate::Ne, callee, call.operands[0]), result)
    });
    result.map_or(Outcome::Remove, Outcome::Replace)
}

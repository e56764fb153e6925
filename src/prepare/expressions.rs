//! Constant expressions become instructions.

use hashbrown::HashMap;

use crate::ir::{BlockId, ConstantId, ConstantKind, Draft, Editor, Module, Type, Value};

pub fn expand(draft: &mut Draft) {
    let is_computed = |operand: &Value| operand.as_constant().is_some_and(|id| is_computed(draft.module(), id));
    if !draft.function().instructions.iter().any(|instruction| instruction.operands.iter().any(is_computed)) {
        return;
    }
    draft.edit(|editor| {
        // They have no effects and get their positions later, so the entry serves every use.
        let entry = std::mem::take(&mut editor.bodies[BlockId::ENTRY.index()]);
        let mut expanded = HashMap::new();
        for id in editor.function.instruction_ids() {
            editor.span = editor.function[id].span;
            for at in 0..editor.function[id].operands.len() {
                if let Value::Constant(constant) = editor.function[id].operands[at] {
                    editor.instruction(id).operands[at] = value_of(editor, constant, &mut expanded);
                }
            }
        }
        editor.bodies[BlockId::ENTRY.index()].extend(entry);
    });
}

fn is_computed(module: &Module, id: ConstantId) -> bool {
    let is_address = |&member: &ConstantId| matches!(module[member].kind, ConstantKind::Global(_));
    match &module[id].kind {
        ConstantKind::Expression(_) | ConstantKind::Wrapped("dso_local_equivalent" | "no_cfi", _) => true,
        ConstantKind::Wrapped(..) => false,
        kind => kind.members().iter().any(|member| is_address(member) || is_computed(module, *member)),
    }
}

fn value_of(editor: &mut Editor, id: ConstantId, expanded: &mut HashMap<ConstantId, Value>) -> Value {
    if let Some(&value) = expanded.get(&id) {
        return value;
    }
    if !is_computed(editor.module, id) {
        return Value::Constant(id);
    }
    let (ty, kind) = (editor.module[id].ty, editor.module[id].kind.clone());
    let members: Vec<Value> = kind.members().iter().map(|&member| value_of(editor, member, expanded)).collect();
    let value = match (kind, &editor.module[ty]) {
        (ConstantKind::Expression(expression), _) => {
            let made = editor.emit(expression.op.into(), ty, &members);
            editor.instruction(made).flags = expression.flags;
            Value::Instruction(made)
        }
        (ConstantKind::Wrapped(..), _) => members[0],
        (_, Type::Vector { scalable: true, .. }) => Value::Constant(id),
        (ConstantKind::Splat(_), _) => editor.vector(&members.repeat(editor.module.types().lanes(ty) as usize)),
        (_, Type::Vector { .. }) => editor.vector(&members),
        _ => editor.aggregate(ty, &members),
    };
    expanded.insert(id, value);
    value
}

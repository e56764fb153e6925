//! Loads and stores of structs and arrays become those of their scalars and vectors.

use super::build::align_after;
use crate::ir::{Access, Draft, Editor, Function, InstId, Instruction, Module, Op, Outcome, Type, TypeId, Value};
use crate::source::Fault;

/// Gives whether there were any.
pub fn split(draft: &mut Draft) -> Result<bool, Fault> {
    let (module, function) = (draft.module(), draft.function());
    let mut found = false;
    for instruction in &function.instructions {
        if let Some(ty) = accessed_aggregate(module, function, instruction) {
            module.fields(ty).map_err(|construct| instruction.span.fault(construct))?;
            found = true;
        }
    }
    if found {
        draft.edit(|editor| editor.rewrite(split_one));
    }
    Ok(found)
}

fn accessed_aggregate(module: &Module, function: &Function, instruction: &Instruction) -> Option<TypeId> {
    module.accessed_type(function, instruction).filter(|&ty| is_aggregate(module, ty))
}

fn is_aggregate(module: &Module, ty: TypeId) -> bool {
    matches!(module[ty], Type::Struct { .. } | Type::Array { .. })
}

fn split_one(editor: &mut Editor, id: InstId) -> Outcome {
    let Some(ty) = accessed_aggregate(editor.module, editor.function, &editor.function[id]) else {
        return Outcome::Keep;
    };
    let whole = editor.function[id].clone();
    match &whole.op {
        Op::Load(access) => Outcome::Replace(Whole { instruction: &whole, access }.load(editor, ty, 0)),
        Op::Store(access) => {
            Whole { instruction: &whole, access }.store(editor, whole.operands[0], 0);
            Outcome::Remove
        }
        _ => Outcome::Keep,
    }
}

struct Whole<'a> {
    instruction: &'a Instruction,
    access: &'a Access,
}

impl Whole<'_> {
    fn load(&self, editor: &mut Editor, ty: TypeId, offset: u64) -> Value {
        if !is_aggregate(editor.module, ty) {
            return Value::Instruction(
                self.part(editor, offset, |editor, pointer, access| editor.load(ty, pointer, access)),
            );
        }
        let members: Vec<_> = editor.module.members(ty).collect();
        let members: Vec<_> = members.into_iter().map(|(start, ty)| self.load(editor, ty, offset + start)).collect();
        editor.aggregate(ty, &members)
    }

    fn store(&self, editor: &mut Editor, value: Value, offset: u64) {
        if !is_aggregate(editor.module, editor.type_of(value)) {
            self.part(editor, offset, |editor, pointer, access| editor.store(value, pointer, access));
            return;
        }
        let members: Vec<_> = editor.module.members(editor.type_of(value)).collect();
        for ((start, _), index) in members.into_iter().zip(0..) {
            let member = editor.member(value, index);
            self.store(editor, member, offset + start);
        }
    }

    fn part(
        &self,
        editor: &mut Editor,
        offset: u64,
        emit: impl FnOnce(&mut Editor, Value, Access) -> InstId,
    ) -> InstId {
        let pointer = editor.advance_within(self.instruction.operands[self.instruction.operands.len() - 1], offset);
        let id = emit(editor, pointer, Access { align: align_after(self.access.align, offset), ..self.access.clone() });
        editor.instruction(id).attachments = self.instruction.attachments.clone();
        id
    }
}

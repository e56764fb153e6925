//! An access through a flat pointer that can only be in one address space uses a pointer of that space.

use hashbrown::HashMap;

use crate::ir::{
    BlockId, CastOp, ConstantKind, Draft, Editor, Function, Global, InstId, Instruction, Module, Op, Outcome, Type,
    TypeId, Value,
};
use crate::target::space;

/// Where a flat pointer can point. `None` is nowhere yet, as for `null`, and the flat space is anywhere.
type Target = Option<u32>;

/// Gives whether any access changed. The flat pointers stay, for their other uses.
pub fn infer(draft: &mut Draft) -> bool {
    let (module, function) = (draft.module(), draft.function());
    let flat_pointer = |instruction: &Instruction| {
        let pointer = instruction.operands[instruction.pointer_operand()?];
        (module.type_of(function, pointer) == TypeId::PTR).then_some(pointer)
    };
    if !function.instructions.iter().any(|instruction| flat_pointer(instruction).is_some()) {
        return false;
    }
    let inference = Inference::of(module, function);
    let narrowed = |id: InstId| match (inference.target(flat_pointer(&function[id])?)?, &function[id].op) {
        (space::FLAT, _) => None,
        (space::CONSTANT, Op::Load(access)) if !access.volatile && access.ordering.is_none() => {
            Some((id, space::CONSTANT))
        }
        (space::CONSTANT, _) => Some((id, space::GLOBAL)),
        (space, _) => Some((id, space)),
    };
    let accesses: HashMap<InstId, u32> = function.instruction_ids().filter_map(narrowed).collect();
    if accesses.is_empty() {
        return false;
    }

    // A pointer that is narrowed gets a twin of that type, and so does all that it is made from.
    let mut twins: Vec<Vec<(u32, Option<Value>)>> = vec![Vec::new(); function.instructions.len()];
    let narrowed =
        function.instruction_ids().filter_map(|id| Some((flat_pointer(&function[id])?, *accesses.get(&id)?)));
    let mut pending: Vec<(Value, u32)> = narrowed.collect();
    while let Some((pointer, space)) = pending.pop() {
        if let Value::Instruction(id) = pointer
            && !twins[id.index()].contains(&(space, None))
        {
            twins[id.index()].push((space, None));
            pending.extend(function[id].operands[sources(&function[id])].iter().map(|&source| (source, space)));
        }
    }
    draft.edit(|editor| Twins { of_instructions: twins, of_others: HashMap::new() }.make(editor, &accesses));
    true
}

/// The operands whose target a flat pointer has.
fn sources(instruction: &Instruction) -> std::ops::Range<usize> {
    match instruction.op {
        _ if instruction.ty != TypeId::PTR => 0..0,
        Op::GetElementPtr(_) | Op::Cast(CastOp::Bitcast) => 0..1,
        Op::Select => 1..3,
        Op::Phi => 0..instruction.operands.len(),
        _ => 0..0,
    }
}

struct Inference<'a> {
    module: &'a Module,
    function: &'a Function,
    targets: Vec<Target>,
}

impl<'a> Inference<'a> {
    fn of(module: &'a Module, function: &'a Function) -> Self {
        let mut inference = Self { module, function, targets: vec![None; function.instructions.len()] };
        let mut users = vec![Vec::new(); function.instructions.len()];
        let mut pending: Vec<(InstId, Target)> = Vec::new();
        for id in function.instruction_ids().filter(|&id| function[id].ty == TypeId::PTR) {
            let sources = &function[id].operands[sources(&function[id])];
            if sources.is_empty() {
                pending.push((id, Some(inference.origin(&function[id]))));
            }
            for &source in sources {
                match source {
                    Value::Instruction(source) => users[source.index()].push(id),
                    other => pending.push((id, inference.target(other))),
                }
            }
        }
        while let Some((id, target)) = pending.pop() {
            let joined = join(inference.targets[id.index()], target);
            if std::mem::replace(&mut inference.targets[id.index()], joined) != joined {
                pending.extend(users[id.index()].iter().map(|&user| (user, joined)));
            }
        }
        inference
    }

    /// Only the host fills a kernel's arguments and constant memory, and it has none but global addresses.
    fn origin(&self, instruction: &Instruction) -> u32 {
        let first = instruction.operands.first().map(|&first| self.module.type_of(self.function, first));
        match (&instruction.op, first.and_then(|ty| self.module.types().address_space(ty))) {
            (Op::Cast(CastOp::AddrSpaceCast), Some(it @ (space::GLOBAL | space::LOCAL..=space::PRIVATE))) => it,
            (Op::Load(_), Some(space::CONSTANT)) => space::GLOBAL,
            _ => space::FLAT,
        }
    }

    fn target(&self, pointer: Value) -> Target {
        match pointer {
            Value::Instruction(id) => self.targets[id.index()],
            Value::Argument(_) if self.function.is_kernel() => Some(space::GLOBAL),
            Value::Argument(_) => Some(space::FLAT),
            Value::Constant(id) => match self.module[id].kind {
                ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison => None,
                ConstantKind::Global(id) if matches!(self.module.global(id), Global::Variable(_)) => {
                    Some(space::GLOBAL)
                }
                _ => Some(space::FLAT),
            },
        }
    }
}

fn join(one: Target, other: Target) -> Target {
    match (one, other) {
        (None, target) | (target, None) => target,
        _ if one == other => one,
        (Some(space::GLOBAL | space::CONSTANT), Some(space::GLOBAL | space::CONSTANT)) => Some(space::GLOBAL),
        _ => Some(space::FLAT),
    }
}

struct Twins {
    /// For each instruction, the spaces in which it is wanted, and its twins once they are made.
    of_instructions: Vec<Vec<(u32, Option<Value>)>>,
    of_others: HashMap<(Value, u32), Value>,
}

impl Twins {
    fn make(mut self, editor: &mut Editor, accesses: &HashMap<InstId, u32>) {
        let mut copies = Vec::new();
        editor.rewrite(|editor, id| {
            if self.of_instructions[id.index()].is_empty() {
                return Outcome::Keep;
            }
            let original = editor.function[id].clone();
            // A twin may be a cast of the original, so that goes first.
            editor.bodies[editor.block.index()].push(id);
            for (space, twin) in &mut self.of_instructions[id.index()] {
                *twin = Some(match original.op {
                    Op::Cast(CastOp::AddrSpaceCast) => editor.cast_to_space(original.operands[0], *space),
                    _ if sources(&original).is_empty() => editor.cast_to_space(Value::Instruction(id), *space),
                    _ => {
                        let ty = editor.ty(Type::Pointer(*space));
                        let copy = editor.emit(original.op.clone(), ty, &original.operands);
                        editor.instruction(copy).labels = original.labels.clone();
                        editor.instruction(copy).flags = original.flags;
                        copies.push((copy, sources(&original), *space));
                        Value::Instruction(copy)
                    }
                });
            }
            Outcome::Remove
        });

        editor.block = BlockId::ENTRY;
        let entry = std::mem::take(&mut editor.bodies[editor.block.index()]);
        let pointer = |id: InstId| editor.function[id].pointer_operand().map(|at| at..at + 1);
        let narrowed = editor.function.instruction_ids().filter_map(|id| Some((id, pointer(id)?, *accesses.get(&id)?)));
        copies.extend(narrowed.collect::<Vec<_>>());
        for (id, operands, space) in copies {
            editor.span = editor.function[id].span;
            for at in operands {
                editor.instruction(id).operands[at] = self.twin(editor, editor.function[id].operands[at], space);
            }
        }
        editor.bodies[editor.block.index()].extend(entry);
    }

    fn twin(&mut self, editor: &mut Editor, pointer: Value, space: u32) -> Value {
        if let Value::Instruction(id) = pointer {
            let twins = &self.of_instructions[id.index()];
            return twins.iter().find(|twin| twin.0 == space).and_then(|twin| twin.1).expect("its twin was made");
        }
        *self.of_others.entry((pointer, space)).or_insert_with(|| match pointer {
            // No access through it is defined, so any address will do.
            Value::Constant(id) if !matches!(editor.module[id].kind, ConstantKind::Global(_)) => {
                let ty = editor.ty(Type::Pointer(space));
                Value::Constant(editor.constant(ty, ConstantKind::Zero))
            }
            _ => editor.cast_to_space(pointer, space),
        })
    }
}

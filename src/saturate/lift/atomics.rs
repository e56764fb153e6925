//! Lifting atomic operations and fences. What has no instruction is a loop by now.

use egg::Id;
use smallvec::{SmallVec, smallvec};

use super::{Fields, Lifted};
use crate::ir::{self, InstId, Value};
use crate::ops::Op;
use crate::saturate::Place;
use crate::saturate::transfers::Transfer;
use crate::target::{Instruction, Isa, Space};
use crate::term::Builder;

/// The operations that LDS spells otherwise than as `NAME_u`.
const LOCAL_NAMES: [(&str, &str); 12] = [
    ("swap", "wrxchg_rtn_b"),
    ("cmpswap", "cmpst_b"),
    ("smin", "min_i"),
    ("smax", "max_i"),
    ("umin", "min_u"),
    ("umax", "max_u"),
    ("and", "and_b"),
    ("or", "or_b"),
    ("xor", "xor_b"),
    ("fadd", "add_f"),
    ("fmin", "min_f"),
    ("fmax", "max_f"),
];

fn atomic_instruction(space: Space, operation: &str, width: u32) -> Option<&'static Instruction> {
    let (operation, size) = (operation.trim_end_matches("_x2"), if width == 64 { "_x2" } else { "" });
    Isa::get().named(&match (space, LOCAL_NAMES.iter().find(|&&(name, _)| name == operation)) {
        _ if !matches!(width, 32 | 64) => return None,
        (Space::Global, _) => format!("global_atomic_{operation}{size}"),
        (Space::Flat, _) => format!("flat_atomic_{operation}{size}"),
        (Space::Local, Some((_, name))) => format!("ds_{name}{width}"),
        (Space::Local, None) => format!("ds_{operation}_u{width}"),
        _ => return None,
    })
}

impl Lifted<'_> {
    pub(super) fn atomic(&mut self, id: InstId) -> Result<Fields, String> {
        let (module, function, processor) = (self.module, self.function, self.graph.settings.processor);
        let (instruction, ordering) = (&function[id], processor.ordering_of(module, function, &function[id])?);
        if let ir::Op::Fence(..) = instruction.op {
            self.in_order(ordering, |this| this.add_wait(Default::default()));
            return Ok(Fields::new());
        }
        let (run, first) = (self.run_of(id)?, self.single(instruction.operands[1])?);
        let (operation, data): (_, SmallVec<[Id; 2]>) = match instruction.operands.get(2) {
            None => (processor.native_atomic(module, function, instruction), smallvec![first]),
            Some(&new) if run.space == Space::Local => (Some("cmpswap"), smallvec![first, self.single(new)?]),
            Some(&new) => {
                let both = [self.single(new)?, first];
                (Some("cmpswap"), smallvec![self.join(&both)])
            }
        };
        let width = self.graph.width(first);
        let mut atomic =
            operation.and_then(|name| atomic_instruction(run.space, name, width)).ok_or_else(|| self.describe(id))?;
        if self.users.contains_key(&Value::Instruction(id)) {
            atomic = Isa::get().returning(atomic).ok_or_else(|| self.describe(id))?;
        }
        let transfer = Transfer { instruction: atomic, parts: smallvec![run.members[0].bytes.clone()] };
        let result = atomic.returns.then_some((Place::Vgpr, width, false));
        let Some(old) = self.in_order(ordering, |this| this.issue(&run, &transfer, ordering, &data, result))? else {
            return Ok(Fields::new());
        };
        let succeeded = instruction.operands.get(2).map(|_| self.apply(Op::Eq, old, &[old, first]));
        Ok([old].into_iter().chain(succeeded).collect())
    }
}

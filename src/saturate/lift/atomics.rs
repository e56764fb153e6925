//! Lifting atomic operations and fences. What has no instruction is a loop by now.

use egg::Id;
use smallvec::{SmallVec, smallvec};

use super::{Fields, Lifted};
use crate::ir::{self, InstId, Value};
use crate::ops::Op;
use crate::saturate::Place;
use crate::saturate::transfers::Transfer;
use crate::target::{Isa, Space};
use crate::term::Builder;

impl Lifted<'_> {
    pub(super) fn atomic(&mut self, id: InstId) -> Result<Fields, String> {
        let (module, function, processor) = (self.module, self.function, self.graph.settings.processor);
        let (instruction, mut ordering) = (&function[id], processor.ordering_of(module, function, &function[id])?);
        if let ir::Op::Fence(..) = instruction.op {
            self.in_order(ordering, |this| this.add_wait(Default::default()));
            return Ok(Fields::new());
        }
        let (run, first) = (self.run_of(id)?, self.single(instruction.operands[1])?);
        let data: SmallVec<[Id; 2]> = match instruction.operands.get(2) {
            None => smallvec![first],
            Some(&new) if run.space == Space::Local && processor.has_feature("gfx11") => {
                smallvec![self.single(new)?, first]
            }
            Some(&new) if run.space == Space::Local => smallvec![first, self.single(new)?],
            Some(&new) => {
                let both = [self.single(new)?, first];
                smallvec![self.graph.join(&both)]
            }
        };
        let width = self.graph.width(first);
        let mut atomic = processor.native_atomic(module, function, instruction).ok_or_else(|| self.describe(id))?;
        if self.users.contains_key(&Value::Instruction(id)) {
            atomic = Isa::get().returning(atomic).ok_or_else(|| self.describe(id))?;
        }
        if atomic.returns && run.space != Space::Local {
            ordering = ordering.returning(processor);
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

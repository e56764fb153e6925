//! Lifting addresses, loads and stores.

use egg::Id;
use smallvec::smallvec;

use super::{Fields, Lifted};
use crate::facts::Facts;
use crate::ir::{self, Access, Instruction, TypeId, Value};
use crate::ops::{Bits, Op};
use crate::saturate::{Effect, Place, UseId};
use crate::target::{self, Family, Isa};
use crate::term::Builder;

/// The global and the constant address space.
const GLOBAL_SPACES: [u32; 2] = [1, 4];

impl Lifted<'_> {
    /// One lane of a `getelementptr`.
    pub(super) fn address(&mut self, instruction: &Instruction, stepped_over: TypeId, lane: u32) -> Result<Id, String> {
        let module = self.module;
        let mut address = self.lane(instruction.operands[0], lane)?;
        let width = self.graph.width(address);
        let space = module.types().address_space(module.types().scalar(instruction.ty)).unwrap_or(0);
        if module.data_layout().index_width(space) != width {
            return Err(format!("`getelementptr` in address space {space}"));
        }
        let layout =
            |ty| module.layout(ty).ok_or_else(|| format!("`getelementptr` over `{}`", module.display_type(ty)));
        let mut outer: Option<TypeId> = None;
        for &index in &instruction.operands[1..] {
            let (member, offset) = match outer.map(|outer| (outer, &module.types()[outer])) {
                Some((outer, ir::Type::Struct { fields, .. })) => {
                    let field = self.lane(index, lane)?;
                    let field = self.graph.as_constant(field).map_or(0, |field| field.low_u64() as usize);
                    (fields[field], self.graph.constant(Bits::new(width, layout(outer)?.field_offsets[field].into())))
                }
                inner => {
                    let element = match inner {
                        Some((_, ir::Type::Array { element, .. } | ir::Type::Vector { element, .. })) => *element,
                        _ => stepped_over,
                    };
                    let (index, size) = (self.lane(index, lane)?, Bits::new(width, layout(element)?.size.into()));
                    let factors = [self.resize(Op::Sext, index, width), self.graph.constant(size)];
                    (element, self.apply(Op::Mul, address, &factors))
                }
            };
            address = self.apply(Op::Add, address, &[address, offset]);
            outer = Some(member);
        }
        Ok(address)
    }

    pub(super) fn load(&mut self, instruction: &Instruction, access: &Access) -> Result<Fields, String> {
        let mut parts = Vec::new();
        for (load, _, address) in self.accesses(Family::Load, access, instruction.operands[0], instruction.ty)? {
            let width = load.operands[0].ty.bits();
            self.point.step += 1;
            let (leaf, registers) = self.new_leaf(Place::Vgpr, load.results[0].ty.bits(), self.point, None);
            if width < 32 {
                self.graph.assume(registers, &Facts::in_range(&Bits::zero(32), &Bits::new(32, 1 << width)));
            }
            parts.push(self.graph.slice(registers, 0, width));
            self.add_effect(Effect::Load { instruction: load.id, address, leaf });
        }
        Ok(smallvec![self.join(&parts)])
    }

    pub(super) fn store(&mut self, instruction: &Instruction, access: &Access) -> Result<Fields, String> {
        let (value, pointer) = (instruction.operands[0], instruction.operands[1]);
        let whole = self.single(value)?;
        for (store, at, address) in
            self.accesses(Family::Store, access, pointer, self.module.type_of(self.function, value))?
        {
            let part = self.graph.slice(whole, at, store.operands[0].ty.bits());
            let data = self.new_use(part, Place::Vgpr);
            self.point.step += 1;
            self.add_effect(Effect::Store { instruction: store.id, address, data });
        }
        Ok(Fields::new())
    }

    fn add_effect(&mut self, effect: Effect) {
        let block = self.block();
        self.skeleton.blocks[block].effects.push(effect);
    }

    /// The instructions that together move a value, each with its first bit and its address.
    fn accesses(
        &mut self,
        family: Family,
        access: &Access,
        pointer: Value,
        ty: TypeId,
    ) -> Result<Vec<(&'static target::Instruction, u32, UseId)>, String> {
        let verb = if family == Family::Load { "load" } else { "store" };
        let space = self.module.types().address_space(self.module.type_of(self.function, pointer)).unwrap_or(0);
        if access.volatile || access.ordering.is_some() {
            return Err(format!("a volatile or atomic `{verb}`"));
        }
        let base = self.single(pointer)?;
        if !GLOBAL_SPACES.contains(&space) || self.graph.width(base) != 64 || self.module.data_layout().big_endian {
            return Err(format!("a `{verb}` in address space {space}"));
        }
        let unsupported = || format!("a `{verb}` of `{}`", self.module.display_type(ty));
        let bits = self.module.shape(ty).map_err(|_| unsupported())?.bits();
        let (mut at, mut parts) = (0, Vec::new());
        while at < bits {
            let size = |found: &&target::Instruction| found.operands[0].ty.bits();
            let candidates = Isa::get().instructions().iter().filter(|found| {
                found.family == family && found.space == Some(target::Space::Global) && found.half.is_none()
            });
            let fitting =
                candidates.filter(|found| self.graph.settings.processor.has(found) && size(found) <= bits - at);
            // Of two loads of one size, the table has the one that extends with zeros first.
            let widest = fitting.rev().max_by_key(size).ok_or_else(unsupported)?;
            parts.push((widest, at));
            at += size(&widest);
        }
        let with_address = |(instruction, at): (_, u32)| {
            let offset = self.graph.constant(Bits::new(64, (at / 8).into()));
            let address = self.apply(Op::Add, base, &[base, offset]);
            let address = self.new_use(address, Place::Vgpr);
            self.skeleton.uses[address].address = true;
            (instruction, at, address)
        };
        Ok(parts.into_iter().map(with_address).collect())
    }
}

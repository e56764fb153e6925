//! Lifting calls of other functions.

use egg::Id;
use smallvec::smallvec;

use super::effects::{Outcome, Role};
use super::frame::{STACK_ALIGN, is_real_call, reserve};
use super::interface::{fields_in_memory, place_of, stack_bytes};
use super::{Fields, Lifted};
use crate::ir::{ConstantKind, InstId, Instruction, Value};
use crate::saturate::pointers::{Base, Pointer};
use crate::saturate::{Given, Place, Work};
use crate::target::Register;
use crate::target::abi::{Implicit, Interface, Location, StackObject};

/// The most bytes of a `byval` argument, which is copied with no loop.
const MAX_COPIED: u32 = 1 << 14;

impl Lifted<'_> {
    pub(super) fn call(&mut self, id: InstId) -> Result<Fields, String> {
        let call = &self.function[id];
        if call.call().is_some_and(|site| site.bundles.iter().any(|(tag, _)| &**tag != "convergencectrl"))
            && self.module.intrinsic(call) != Some("assume")
        {
            return Err("a call with an operand bundle".to_owned());
        }
        if !is_real_call(self.module, call) {
            return self.hardware(id)?.map_or_else(|| self.compute(id, call), Ok);
        }
        let interface = Interface::of_call(self.module, self.function, call, self.graph.settings.processor)
            .map_err(|fault| fault.message)?;
        let target = self.single(call.operands[0])?;
        if !self.is_uniform(target) || self.width_of(call.operands[0])? != 64 {
            return Err(self.describe(id));
        }
        let mut operands = vec![Given::Use(self.new_use(target, Place::Sgpr))];
        self.pass_arguments(call, &interface, &mut operands)?;

        let size = self.module.layout(call.ty).map_or(0, |layout| layout.size);
        let mut slot = None;
        if let Some(register) = interface.result_pointer {
            let pointer =
                *slot.insert(Pointer::at(Base::Frame, reserve(&mut self.skeleton.frame_bytes, size, STACK_ALIGN)?));
            let address = self.pointer_value(pointer, 32)?;
            operands.push(self.pin(address, register));
        }
        let pieces = interface.result.iter().flat_map(|field| &field.pieces);
        let registers: Vec<Register> = pieces.filter_map(|piece| piece.location.register()).collect();
        let outcomes: Vec<Outcome> = vec![(Place::Vgpr, 32, false); registers.len()];
        let callee = match call.operands[0].as_constant().map(|callee| &self.module[callee].kind) {
            Some(&ConstantKind::Global(callee)) => Some(callee),
            _ => None,
        };
        let mut words = self.add_effect(Work::Call(callee, registers), Role::Ordered, &operands, &outcomes).into_iter();
        match slot {
            Some(pointer) => {
                let fields = fields_in_memory(self.module, call.ty)?;
                let load = |(offset, width): (i64, u32)| {
                    let bytes = self.load_stack(stack_bytes(pointer.moved(offset), width.div_ceil(8)), false)?;
                    Ok(self.graph.slice(bytes, 0, width))
                };
                fields.into_iter().map(load).collect()
            }
            None => interface
                .result
                .iter()
                .map(|field| self.take_field(field, |_, _| Ok(words.next().expect("each piece has a word"))))
                .collect(),
        }
    }

    fn pass_arguments(
        &mut self,
        call: &Instruction,
        interface: &Interface,
        operands: &mut Vec<Given>,
    ) -> Result<(), String> {
        for ((&argument, fields), copy) in call.arguments().iter().zip(&interface.parameters).zip(&interface.by_value) {
            if let Some(copy) = copy {
                self.copy_argument(argument, copy)?;
            }
            for (field, class) in fields.iter().zip(self.operand(argument)?) {
                for piece in &field.pieces {
                    let word = self.word_of(class, piece);
                    match piece.location {
                        Location::Register(register) => operands.push(self.pin(word, register)),
                        Location::Stack(offset) => {
                            self.store_stack(stack_bytes(Pointer::at(Base::Outgoing, offset.into()), 4), word)?
                        }
                    }
                }
            }
        }
        let mut axes = smallvec![];
        for &implicit in &interface.implicit {
            match implicit {
                Implicit::WorkItemId(axis) => axes.push(axis),
                _ => {
                    let value = self.implicit(implicit)?;
                    operands.extend(value.map(|value| self.pin(value, implicit.register())));
                }
            }
        }
        let ids = self.packed_item_ids(axes)?;
        operands.extend(ids.map(|ids| self.pin(ids, Implicit::WorkItemId(0).register())));
        Ok(())
    }

    fn pin(&mut self, class: Id, register: Register) -> Given {
        let place = place_of(register);
        let class = if place == Place::Sgpr { self.first_lane(class) } else { class };
        Given::Pinned(self.new_use(class, place), register)
    }

    fn copy_argument(&mut self, source: Value, copy: &StackObject) -> Result<(), String> {
        if copy.size > MAX_COPIED || self.width_of(source)? != 32 {
            return Err(format!("a `byval` argument that is not private or has more than {MAX_COPIED} bytes"));
        }
        for at in (0..copy.size).step_by(4) {
            let size = (copy.size - at).min(4);
            let word = self.load_stack(stack_bytes(self.pointers.of(source).moved(at.into()), size), false)?;
            self.store_stack(stack_bytes(Pointer::at(Base::Outgoing, (copy.offset + at).into()), size), word)?;
        }
        Ok(())
    }
}

//! Lifting arguments and results: whole registers in, pieces of values out.

use egg::Id;
use smallvec::{SmallVec, smallvec};

use super::frame::{Entry, is_real_call};
use super::{Fields, Lifted};
use crate::facts::Facts;
use crate::ir::{self, Attributes, Function, Module, TypeId, Value};
use crate::ops::{Bits, FloatClasses, Op, Operation, Type};
use crate::saturate::pointers::{Base, Footprint, Pointer};
use crate::saturate::{Origin, Place};
use crate::target::abi::{Extension, Field, Implicit, Interface, Location, Piece};
use crate::target::kernel::{Arguments, Input, Limits};
use crate::target::{File, Processor, Register, space};

pub fn place_of(register: Register) -> Place {
    if register.file == File::Vector { Place::Vgpr } else { Place::Sgpr }
}

pub fn stack_bytes(pointer: Pointer, bytes: u32) -> Footprint {
    Footprint { space: space::PRIVATE, pointer, bytes: bytes.into() }
}

/// The offset and the width of each of a type's [`Module::fields`].
pub fn fields_in_memory(module: &Module, ty: TypeId) -> Result<Vec<(i64, u32)>, String> {
    let mut widths = module.fields(ty)?.into_iter().map(|field| field.bits());
    let (mut fields, mut pending) = (Vec::new(), vec![(ty, 0)]);
    let layout =
        |ty| module.layout(ty).ok_or_else(|| format!("a value of type `{}` in memory", module.display_type(ty)));
    while let Some((next, offset)) = pending.pop() {
        match &module[next] {
            ir::Type::Struct { fields, .. } => {
                pending
                    .extend(fields.iter().zip(&layout(next)?.field_offsets).map(|(&ty, at)| (ty, offset + at)).rev());
            }
            &ir::Type::Array { element, len } => {
                let size = layout(element)?.size;
                pending.extend((0..len).map(|at| (element, offset + at * size)).rev());
            }
            _ => fields.extend(widths.next().map(|width| (offset as i64, width))),
        }
    }
    Ok(fields)
}

/// The last axis whose work-item id a kernel needs, if the hardware packs them into one register.
pub fn last_packed_axis(module: &Module, kernel: &Function, limits: Limits, processor: &Processor) -> Option<u8> {
    let reads = |call: &ir::Instruction, id: Implicit| match module.intrinsic(call) {
        Some(name) => name.starts_with("amdgcn.workitem") && Implicit::read_by(name) == Some(id),
        None => is_real_call(module, call),
    };
    let is_needed = |&axis: &u8| {
        limits.max_id(axis) > 0 && kernel.instructions.iter().any(|call| reads(call, Implicit::WorkItemId(axis)))
    };
    processor.platform().packed_ids.then(|| (1..3).rfind(is_needed).unwrap_or(0))
}

impl Lifted<'_> {
    pub(super) fn lift_arguments(&mut self) -> Result<(), String> {
        self.arguments = match &*self.entry.clone() {
            Entry::Callee(interface) => self.passed_arguments(interface)?,
            Entry::Kernel(arguments) => self.kernel_arguments(arguments)?,
        };
        for (at, parameter) in self.function.parameters.iter().enumerate() {
            let value = Value::Argument(at as u32);
            if let Some(pointer) = self.pointers.known(value).filter(|_| self.users.contains_key(&value)) {
                let address = self.pointer_value(pointer, if pointer.base == Base::Kernarg { 64 } else { 32 })?;
                self.arguments[at] = smallvec![self.resize(Op::Zext, address, self.width_of(value)?)];
            } else if let (&[class], Ok(ty)) = (&self.arguments[at][..], self.module.shape(parameter.ty)) {
                self.assume_attributes(class, ty, &parameter.attributes);
            }
        }
        Ok(())
    }

    fn passed_arguments(&mut self, interface: &Interface) -> Result<Vec<Fields>, String> {
        let word = |this: &mut Self, piece: &Piece| match piece.location {
            Location::Register(register) => Ok(this.argument(register)),
            Location::Stack(offset) => this.load_stack(stack_bytes(Pointer::at(Base::Frame, offset.into()), 4), true),
        };
        let fields = |fields: &Vec<Field>| fields.iter().map(|field| self.take_field(field, word)).collect();
        interface.parameters.iter().map(fields).collect()
    }

    fn argument(&mut self, register: Register) -> Id {
        self.given(Origin::Argument(register), place_of(register), 32 * u32::from(register.count))
    }

    fn kernel_arguments(&mut self, arguments: &Arguments) -> Result<Vec<Fields>, String> {
        let (mut wanted, mut owners) = (Vec::new(), Vec::new());
        for (at, parameter) in self.function.parameters.iter().enumerate() {
            let value = Value::Argument(at as u32);
            if self.pointers.known(value).is_some() || !self.users.contains_key(&value) {
                continue;
            }
            let align = self.module.layout(parameter.ty).map_or(1, |layout| layout.align.min(16));
            for (offset, width) in fields_in_memory(self.module, parameter.ty)? {
                let pointer = Pointer::at(Base::Kernarg, (arguments.offsets[at] as i64).wrapping_add(offset));
                let footprint = Footprint { space: space::CONSTANT, pointer, bytes: width.div_ceil(8).into() };
                wanted.push((footprint, align.min(1 << offset.trailing_zeros().min(4))));
                owners.push((at, width));
            }
        }
        let mut classes = vec![Fields::new(); self.function.parameters.len()];
        for ((at, width), bytes) in owners.into_iter().zip(self.load_kernel_arguments(&wanted)?) {
            classes[at].push(self.graph.slice(bytes, 0, width));
        }
        Ok(classes)
    }

    /// A field from the words that hold its pieces.
    pub(super) fn take_field(
        &mut self,
        field: &Field,
        mut word: impl FnMut(&mut Self, &Piece) -> Result<Id, String>,
    ) -> Result<Id, String> {
        let mut pieces = SmallVec::<[Id; 4]>::new();
        for piece in &field.pieces {
            let (word, count) = (word(self, piece)?, 1i128 << piece.width);
            let range = match piece.extension {
                Extension::Zero => Some(0..count),
                Extension::Sign => Some(-count / 2..count / 2),
                Extension::Unspecified | Extension::Float | Extension::Upper => None,
            };
            if let Some(range) = range {
                self.graph.assume(word, &Facts::in_range(&Bits::signed(32, range.start), &Bits::signed(32, range.end)));
            }
            pieces.push(match piece.extension {
                Extension::Float => {
                    let half = self.graph.add(Operation::new(Op::Fptrunc, Type::scalar(16)), &[word]);
                    let again = self.resize(Op::Fpext, half, 32);
                    self.graph.graph.union(word, again);
                    half
                }
                Extension::Upper => self.graph.slice(word, 16, 16),
                _ => self.graph.slice(word, 0, piece.width),
            });
        }
        Ok(self.graph.join(&pieces))
    }

    /// What the word for one piece of a field must hold.
    pub(super) fn word_of(&mut self, field: Id, piece: &Piece) -> Id {
        let bits = self.graph.slice(field, piece.at, piece.width);
        match piece.extension {
            Extension::Zero => self.resize(Op::Zext, bits, 32),
            Extension::Sign => self.resize(Op::Sext, bits, 32),
            Extension::Float => self.resize(Op::Fpext, bits, 32),
            Extension::Upper => {
                let halves = [self.number(16, 0), bits];
                self.graph.join(&halves)
            }
            Extension::Unspecified => bits,
        }
    }

    /// Without `noundef`, a value that breaks these attributes is only poison, and `freeze` may bring its bits back.
    fn assume_attributes(&mut self, class: Id, ty: Type, attributes: &Attributes) {
        if !attributes.has("noundef") || ty.has_bfloat() {
            return;
        }
        if let Some(range) = attributes.range().filter(|_| ty.lanes() == 1) {
            self.graph.assume(class, &Facts::in_range(&range.start, &range.end));
        }
        if attributes.nofpclass() != 0 {
            self.graph.assume(class, &Facts::of_floats(ty.bits(), ty.width(), !FloatClasses(attributes.nofpclass())));
        }
    }

    pub(super) fn lift_result(&mut self, classes: &[Id]) -> Result<(), String> {
        let entry = self.entry.clone();
        let Entry::Callee(interface) = &*entry else { return Ok(()) };
        if let Some(register) = interface.result_pointer {
            for ((offset, width), &class) in
                fields_in_memory(self.module, self.function.return_type)?.into_iter().zip(classes)
            {
                self.store_stack(stack_bytes(Pointer::at(Base::Register(register), offset), width.div_ceil(8)), class)?;
            }
        }
        for (field, &class) in interface.result.iter().zip(classes) {
            for piece in &field.pieces {
                let word = self.word_of(class, piece);
                let value = self.new_use(word, Place::Vgpr);
                self.skeleton.results.extend(piece.location.register().map(|register| (register, value)));
            }
        }
        Ok(())
    }

    /// The value of an implicit argument, unless the function does without it.
    pub(super) fn implicit(&mut self, implicit: Implicit) -> Result<Option<Id>, String> {
        let limits = self.skeleton.limits;
        let value = match (&*self.entry.clone(), implicit) {
            (_, Implicit::WorkItemId(axis)) if limits.max_id(axis) == 0 => self.number(32, 0),
            (Entry::Callee(interface), _) if !interface.implicit.contains(&implicit) => return Ok(None),
            (Entry::Callee(_), Implicit::WorkItemId(axis)) => {
                let ids = self.argument(implicit.register());
                let id = self.graph.slice(ids, 10 * u32::from(axis), 10);
                self.resize(Op::Zext, id, 32)
            }
            (Entry::Callee(_), _) => self.argument(implicit.register()),
            (Entry::Kernel(_), Implicit::WorkItemId(axis)) if let Some(last @ 1..) = self.last_packed_axis => {
                let ids = self.given(Origin::Input(Input::WorkitemId(last)), Place::Vgpr, 32);
                let id = self.graph.slice(ids, 10 * u32::from(axis), 10);
                self.resize(Op::Zext, id, 32)
            }
            (Entry::Kernel(arguments), _) => {
                let input = match implicit {
                    Implicit::DispatchPointer => Input::DispatchPtr,
                    Implicit::QueuePointer => Input::QueuePtr,
                    Implicit::DispatchId => Input::DispatchId,
                    Implicit::WorkGroupId(axis) => Input::WorkgroupId(axis),
                    Implicit::WorkItemId(axis) => Input::WorkitemId(axis),
                    Implicit::ImplicitArgumentPointer => {
                        return self
                            .pointer_value(Pointer::at(Base::Kernarg, arguments.implicit_offset as i64), 64)
                            .map(Some);
                    }
                    // Every variable of LDS has a fixed address, so no callee of ours looks one up.
                    Implicit::LdsKernelId => return Ok(None),
                };
                let register = implicit.register();
                self.given(Origin::Input(input), place_of(register), 32 * u32::from(register.count))
            }
        };
        if let Implicit::WorkItemId(axis) = implicit {
            self.graph
                .assume(value, &Facts::in_range(&Bits::zero(32), &Bits::new(32, u128::from(limits.max_id(axis)) + 1)));
        }
        Ok(Some(value))
    }

    /// The work-item's ids along some axes, as a callee takes them.
    pub(super) fn packed_item_ids(&mut self, axes: SmallVec<[u8; 3]>) -> Result<Option<Id>, String> {
        let mut packed = None;
        for axis in axes {
            let Some(id) = self.implicit(Implicit::WorkItemId(axis))? else { continue };
            if !self.skeleton.is_kernel {
                return Ok(Some(self.argument(Implicit::WorkItemId(axis).register())));
            }
            if let Some(last) = self.last_packed_axis.filter(|_| self.skeleton.limits.max_id(axis) > 0) {
                return Ok(Some(self.given(Origin::Input(Input::WorkitemId(last)), Place::Vgpr, 32)));
            }
            let shift = self.number(32, 10 * i64::from(axis));
            let shifted = self.apply(Op::Shl, id, &[id, shift]);
            packed = Some(packed.map_or(shifted, |others| self.apply(Op::Or, id, &[others, shifted])));
        }
        Ok(packed)
    }
}

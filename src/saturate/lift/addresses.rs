//! Lifting pointers, and the ways in which an instruction can be given an address.

use egg::Id;
use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};

use super::Lifted;
use super::effects::Role;
use crate::ir::{Global, GlobalId, Instruction, TypeId};
use crate::ops::Op;
use crate::saturate::pointers::{Base, Pointer, strides};
use crate::saturate::skeleton::Use;
use crate::saturate::transfers::{Run, Transfer};
use crate::saturate::{Access, Addressing, Given, Origin, Place, ScalarAddress, UseId, Work};
use crate::target::abi::Implicit;
use crate::target::kernel::{APERTURE_OFFSETS, Input, code_object_version, numbers};
use crate::target::symbol::needs_got;
use crate::target::{Isa, Processor, Register, Space, abi, space};
use crate::term::Builder;

/// How the terms of a base are dealt into two sums.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Deal {
    /// All into the first.
    Whole,
    /// The root and the uniform indices, then the others.
    ByUniformity,
    /// The root, then the indices.
    RootApart,
}

/// The sums made so far, by position and width.
pub type Sums = HashMap<(u32, u32, u8), [Id; 2]>;

impl Lifted<'_> {
    pub(super) fn pointer_value(&mut self, pointer: Pointer, width: u32) -> Result<Id, String> {
        let base = self.whole_sum(pointer.base, width)?;
        Ok(self.add_number(base, pointer.offset))
    }

    pub(super) fn whole_sum(&mut self, base: Base, width: u32) -> Result<Id, String> {
        Ok(self.deal(base, width, Deal::Whole)?[0])
    }

    pub(super) fn add_number(&mut self, value: Id, number: i64) -> Id {
        if number == 0 {
            return value;
        }
        let number = self.number(self.graph.width(value), number);
        self.apply(Op::Add, value, &[value, number])
    }

    pub(super) fn scaled(&mut self, index: Id, extension: Op, scale: i64, width: u32) -> Id {
        let factors = [self.resize(extension, index, width), self.number(width, scale)];
        self.apply(Op::Mul, factors[0], &factors)
    }

    fn deal(&mut self, mut base: Base, width: u32, deal: Deal) -> Result<[Id; 2], String> {
        let mut missing = Vec::new();
        let mut sums = loop {
            let Base::Sum(at) = base else { break [self.root(base, width)?, self.number(width, 0)] };
            match self.sums.get(&(at, width, deal as u8)) {
                Some(&known) if known.iter().all(|&sum| self.is_available(sum)) => break known,
                _ => missing.push(at),
            }
            base = self.pointers.sums[at as usize].base;
        };
        for at in missing.into_iter().rev() {
            let sum = self.pointers.sums[at as usize];
            let index = self.single(sum.index)?;
            let term = self.scaled(index, if sum.signed { Op::Sext } else { Op::Zext }, sum.scale, width);
            let side = usize::from(deal == Deal::RootApart || deal == Deal::ByUniformity && !self.is_uniform(term));
            sums[side] = self.apply(Op::Add, term, &[sums[side], term]);
            self.sums.insert((at, width, deal as u8), sums);
        }
        Ok(sums)
    }

    fn root(&mut self, base: Base, width: u32) -> Result<Id, String> {
        Ok(match (base, self.skeleton.frame_base) {
            (Base::Value(value), _) => self.single(value)?,
            (Base::Register(register), _) => self.given(Origin::Argument(register), Place::Vgpr, 32),
            (Base::Kernarg, _) => self.given(Origin::Input(Input::KernargPtr), Place::Sgpr, 64),
            (Base::Frame, Some(register)) => self.stack_address(register),
            (Base::Realigned { start, align }, _) => {
                let (frame, mask) = (self.root(Base::Frame, width)?, self.number(width, -i64::from(align)));
                let beyond = self.add_number(frame, i64::from(start) + i64::from(align) - 1);
                self.apply(Op::And, beyond, &[beyond, mask])
            }
            _ => self.number(width, 0),
        })
    }

    /// A stack register may count the bytes of all lanes, and a pointer counts those of one.
    fn stack_address(&mut self, register: Register) -> Id {
        let wave_bytes = self.given(Origin::Fixed(register), Place::Sgpr, 32);
        let shift = self.number(32, self.graph.settings.processor.stack_scale().ilog2().into());
        self.apply(Op::Lshr, wave_bytes, &[wave_bytes, shift])
    }

    /// One lane of a `getelementptr` that is not taken apart.
    pub(super) fn step(&mut self, instruction: &Instruction, stepped_over: TypeId, lane: u32) -> Result<Id, String> {
        let module = self.module;
        let mut address = self.lane(instruction.operands[0], lane)?;
        let width = self.graph.width(address);
        let space = module.types().address_space(module.types().scalar(instruction.ty)).unwrap_or(0);
        if module.data_layout().index_width(space) != width {
            return Err(format!("`getelementptr` in address space {space}"));
        }
        let (constant, indices) = strides(module, instruction, stepped_over)?;
        for (index, scale) in indices {
            let index = self.lane(index, lane)?;
            let term = self.scaled(index, Op::Sext, scale, width);
            address = self.apply(Op::Add, address, &[address, term]);
        }
        Ok(self.add_number(address, constant))
    }

    pub(super) fn global_address(&mut self, id: GlobalId) -> Result<Id, String> {
        let global = self.module.global(id);
        let (symbol, name) = (global.symbol(), global.symbol().name.escape_debug());
        let width = self.module.data_layout().pointer_width(symbol.address_space);
        match symbol.address_space {
            _ if symbol.thread_local => Err(format!("the thread-local `@{name}`")),
            _ if matches!(global, Global::Function(function) if function.intrinsic().is_some()) => {
                Err(format!("the address of `@{name}`"))
            }
            space::LOCAL => match self.local_memory.address(self.function, id) {
                Some(address) => Ok(self.number(width, address.into())),
                None => Err(format!("`@{name}`, which is in LDS and has an initializer,")),
            },
            space::FLAT | space::GLOBAL | space::CONSTANT | space::CONSTANT_32 => {
                let address = self.given(Origin::Symbol(id, needs_got(self.module, id)), Place::Sgpr, 64);
                Ok(self.resize(Op::Zext, address, width))
            }
            other => Err(format!("`@{name}` in address space {other}")),
        }
    }

    /// The upper word of the flat addresses of LDS or scratch.
    pub(super) fn aperture(&mut self, address_space: u32) -> Result<Id, String> {
        let (processor, is_local) = (self.graph.settings.processor, address_space == space::LOCAL);
        if processor.platform().apertures {
            let register = if is_local { Register::SHARED_BASE } else { Register::PRIVATE_BASE };
            let base = self.given(Origin::Fixed(register), Place::Sgpr, 64);
            return Ok(self.graph.slice(base, 32, 32));
        }
        self.space_of(space::FLAT)?;
        if code_object_version(self.module) < 5 {
            return Err("a flat address of LDS or the stack on this processor in code object version 4".to_owned());
        }
        let hidden =
            self.implicit(Implicit::ImplicitArgumentPointer)?.filter(|_| processor.knows_apertures(self.function));
        let hidden = hidden.ok_or("a flat address of LDS or the stack with `amdgpu-no-implicitarg-ptr`")?;
        let access =
            Access { instruction: Isa::get().required("s_load_dword"), bits: Default::default(), invariant: true };
        let offsets = [APERTURE_OFFSETS[usize::from(is_local)] as i32; 2];
        let work = Work::Memory(access, smallvec![Addressing { vector: false, scalar: ScalarAddress::Base, offsets }]);
        let address = Given::Use(self.new_use(hidden, Place::Sgpr));
        Ok(self.add_effect(work, Role::Free, &[address], &[(Place::Sgpr, 32, true)])[0])
    }

    /// The instructions that reach an address space for each lane.
    pub(super) fn space_of(&self, address_space: u32) -> Result<Space, String> {
        let processor = self.graph.settings.processor;
        Ok(match memory_of(address_space)? {
            Space::Stack => processor.stack_space(),
            _ if !processor.has_feature("flat") => {
                return Err(format!("memory other than the stack on {}", processor.name));
            }
            Space::Global if !processor.has_feature("global") => Space::Flat,
            space => space,
        })
    }

    /// One lane of an `addrspacecast`. The null of LDS and scratch is all ones.
    pub(super) fn cast_space(&mut self, cast: &Instruction, pointer: Id) -> Result<Id, String> {
        let types = self.module.types();
        let space_of = |ty| types.address_space(types.scalar(ty)).unwrap_or(0);
        let (from, to) = (space_of(self.module.type_of(self.function, cast.operands[0])), space_of(cast.ty));
        let (width, is_wide) =
            (self.graph.width(pointer), |space| matches!(memory_of(space), Ok(Space::Global | Space::Flat)));
        let (converted, nulls) = match (from, width, to, self.module.data_layout().pointer_width(to)) {
            (space::LOCAL | space::PRIVATE, 32, space::FLAT, 64) => {
                let halves = [pointer, self.aperture(from)?];
                (self.graph.join(&halves), [-1, 0])
            }
            (space::FLAT, 64, space::LOCAL | space::PRIVATE, 32) => (self.graph.slice(pointer, 0, 32), [0, -1]),
            (_, 64, _, wanted @ (32 | 64)) if is_wide(from) && is_wide(to) => {
                return Ok(self.graph.slice(pointer, 0, wanted));
            }
            (space::CONSTANT_32, 32, _, 64) if is_wide(to) => return Ok(self.widened(pointer)),
            _ => return Err(format!("an `addrspacecast` from address space {from} to {to}")),
        };
        let source = self.pointers.of(cast.operands[0]);
        if source.in_bounds && !matches!(source.root, Base::Value(_)) {
            return Ok(converted);
        }
        let nulls = [self.number(width, nulls[0]), self.number(self.graph.width(converted), nulls[1])];
        let is_null = self.apply(Op::Eq, pointer, &[pointer, nulls[0]]);
        Ok(self.apply(Op::Select, converted, &[is_null, nulls[1], converted]))
    }

    fn widened(&mut self, pointer: Id) -> Id {
        let upper =
            numbers(&self.function.attributes, "amdgpu-32bit-address-high-bits").and_then(|all| all.first().copied());
        let halves = [pointer, self.number(32, upper.unwrap_or(0).into())];
        self.graph.join(&halves)
    }

    /// The ways to address a transfer, as a use, and what each is.
    pub(super) fn address(
        &mut self,
        run: &Run,
        transfer: &Transfer,
    ) -> Result<(UseId, SmallVec<[Addressing; 2]>), String> {
        let processor = self.graph.settings.processor;
        let (added, offsets) = split_offset(run, transfer, processor);
        let (base, added) = (run.pointer.base, added.wrapping_add(run.pointer.offset));
        let width = if matches!(run.space, Space::Local | Space::Stack | Space::Scratch) { 32 } else { 64 };
        let (mut ways, mut modes) = (Use::new(), SmallVec::<[Addressing; 2]>::new());
        let mut offer = |vector: Option<Id>, scalar: ScalarAddress, scalars: &[Id]| {
            let vectors = vector.into_iter().map(|class| (class, Place::Vgpr));
            ways.push(vectors.chain(scalars.iter().map(|&class| (class, Place::Sgpr))).collect());
            modes.push(Addressing { vector: vector.is_some(), scalar, offsets });
        };
        let sums = |this: &mut Self, deal| match this.module.data_layout().pointer_width(run.address_space) {
            own if own == width => this.deal(base, width, deal),
            32 if run.address_space == space::CONSTANT_32 => {
                let whole = this.pointer_value(Pointer { offset: 0, ..run.pointer }, 32)?;
                Ok([this.widened(whole), this.number(64, 0)])
            }
            _ => {
                Err(format!("memory with the pointers that this data layout gives address space {}", run.address_space))
            }
        };
        let fits_word =
            |this: &Self, sum: Id| this.graph.class(sum).facts.known().is_some_and(|known| known.fits_unsigned(32));
        match run.space {
            Space::Stack | Space::Scratch => {
                let register = match run.pointer.root {
                    Base::Frame => self.skeleton.frame_base,
                    Base::Outgoing => Some(abi::STACK_POINTER),
                    _ => None,
                };
                let rest =
                    if register.is_some() { sums(self, Deal::RootApart)?[1] } else { sums(self, Deal::Whole)?[0] };
                let mut rest = self.add_number(rest, added);
                // Unless it wraps round, the part in a VGPR is taken as unsigned. It must not carry from the low bits.
                let wraps = run.space == Space::Stack && processor.has_feature("gfx9");
                let is_positive = self.graph.class(rest).facts.known().is_some_and(|known| known.fits_unsigned(31));
                let is_folded = wraps
                    || is_positive
                        && (offsets[0] % 4 == 0
                            || self.graph.as_constant(rest).is_some_and(|bits| bits.low_u64() % 4 == 0));
                if !is_folded {
                    rest = self.add_number(rest, offsets[0].into());
                }
                let vector = Some(rest).filter(|&rest| self.graph.as_constant(rest).is_none_or(|bits| !bits.is_zero()));
                offer(vector, register.map_or(ScalarAddress::None, ScalarAddress::Fixed), &[]);
                modes[0].offsets = if is_folded { offsets } else { [0; 2] };
            }
            Space::Scalar => {
                let [whole, _] = sums(self, Deal::Whole)?;
                offer(None, ScalarAddress::Base, &[self.add_number(whole, added)]);
                let [root, indices] = sums(self, Deal::RootApart)?;
                if fits_word(self, indices)
                    && (offsets[0] == 0 || processor.has_feature("gfx9"))
                    && self.graph.as_constant(indices).is_none()
                    && self.is_uniform(root)
                    && self.is_uniform(indices)
                {
                    offer(
                        None,
                        ScalarAddress::BaseAndOffset,
                        &[self.add_number(root, added), self.graph.slice(indices, 0, 32)],
                    );
                }
            }
            space => {
                let split = if space == Space::Global { Some(sums(self, Deal::ByUniformity)?) } else { None };
                match split.filter(|&[scalar, varying]| self.is_uniform(scalar) && fits_word(self, varying)) {
                    Some([scalar, varying]) => offer(
                        Some(self.graph.slice(varying, 0, 32)),
                        ScalarAddress::Base,
                        &[self.add_number(scalar, added)],
                    ),
                    None => {
                        let [whole, _] = sums(self, Deal::Whole)?;
                        let mut whole = self.add_number(whole, added);
                        if self.module.data_layout().pointer_width(run.address_space) == 64 {
                            whole = self.near_earlier(whole, base, added)?;
                        }
                        offer(Some(whole), ScalarAddress::None, &[]);
                    }
                }
            }
        }
        self.skeleton.uses.push(ways);
        Ok((self.skeleton.uses.len() - 1, modes))
    }
}

/// The memory that vector instructions reach an address space in. The error names one that is not supported.
fn memory_of(address_space: u32) -> Result<Space, String> {
    match address_space {
        space::FLAT => Ok(Space::Flat),
        space::LOCAL => Ok(Space::Local),
        space::PRIVATE => Ok(Space::Stack),
        space::GLOBAL | space::CONSTANT | space::CONSTANT_32 | 10.. => Ok(Space::Global),
        2 => Err("GDS (address space 2)".to_owned()),
        _ => Err(format!("a buffer resource (address space {address_space})")),
    }
}

/// A transfer's offset as what must be added to the base, and what the instruction can add for each part.
/// The former is chosen so that neighbours share it.
fn split_offset(run: &Run, transfer: &Transfer, processor: &Processor) -> (i64, [i32; 2]) {
    let (first, last) = (transfer.parts[0].start, transfer.parts[transfer.parts.len() - 1].start);
    let lowest = run.members.iter().map(|member| member.bytes.start).min().unwrap_or(first);
    let (stride, range) = match (transfer.instruction.pair_stride, run.space) {
        (Some(stride), _) => (stride.into(), 0..256 * i64::from(stride)),
        // The memory that a flat address means is decided before the offset is added.
        (_, Space::Flat) if !run.pointer.in_bounds => return (first, [0; 2]),
        (_, Space::Scalar | Space::Scratch) => (1, 0..processor.offsets(run.space).end),
        _ => (1, processor.offsets(run.space)),
    };
    let page = if first >= 0 { first - first % range.end } else { lowest };
    let fits = |added: &i64| [first, last].iter().all(|at| range.contains(&(at - added)) && (at - added) % stride == 0);
    let added = [0, page, lowest].into_iter().find(fits).unwrap_or(first);
    (added, [first, last].map(|at| (at - added) as i32))
}

//! A function's frame: where spills and saved registers go, and the code at its start and end.
//!
//! Each lane's frame holds the arguments on the stack, the allocas, the spilled VGPRs, then the saved ones. SGPRs go to
//! lanes of VGPRs that are kept for that, all of whose lanes are saved.

use std::collections::BTreeSet;

use super::budget::Budget;
use super::code::{Action, Argument, Bank, Code, Op, integer};
use super::finish::physical;
use super::usage::Usage;
use crate::saturate::{Access, Addressing, ScalarAddress, Skeleton};
use crate::target::kernel::{Input, Inputs};
use crate::target::{Encoding, Family, File, Isa, Processor, Register, abi};

/// Free at the start and the end of any function that is not a kernel.
const SCRATCH_SGPR: Register = Register::scalar(40, 1);

/// The stack pointer stays a multiple of this many bytes of each lane.
const STACK_ALIGN: u32 = 16;

type Ops = Vec<Op<Register>>;

pub struct Frame {
    base: Option<Register>,
    processor: &'static Processor,
    lanes: u16,
    calls: bool,
    inputs: Inputs,
    /// How many of the slots of VGPRs are AGPRs, where the others start, and how many slots each file has.
    agprs: u16,
    slots_at: u32,
    slots: [u16; 2],
    /// The caller's VGPRs and SGPRs that are changed.
    saved: [Vec<Register>; 2],
    /// The VGPRs whose lanes hold SGPRs: the spilled ones, then the saved ones.
    holders: Vec<Register>,
    /// The caller's VGPRs that are changed in inactive lanes too.
    saved_whole: Vec<Register>,
    /// Holds the offset of a slot that an instruction cannot reach by itself.
    far: Option<Register>,
}

impl Frame {
    /// None if the allocation left too few VGPRs for it.
    pub fn new(
        skeleton: &Skeleton,
        code: &Code,
        firsts: &[u16],
        budget: &Budget,
        inputs: Inputs,
        processor: &'static Processor,
    ) -> Option<Self> {
        let lanes = processor.lanes;
        let (mut slots, mut written) = ([0; 2], [[false; 256]; 2]);
        for &result in code.ops().flat_map(|op| &op.results) {
            match (code.bank(result), physical(code, firsts, result)) {
                (Bank::Slot(file), _) => {
                    slots[file as usize] = slots[file as usize].max(firsts[result.tuple as usize] + 1)
                }
                (Bank::Reserved(_), _) | (_, None) => {}
                (_, Some(register)) => {
                    register.numbers().for_each(|number| written[register.file as usize][usize::from(number)] = true)
                }
            }
        }
        let whole = code.ops().flat_map(|op| &op.results).filter(|&&result| code.bank(result) == Bank::WholeWave);
        let whole: BTreeSet<u16> =
            whole.filter_map(|&result| physical(code, firsts, result)).flat_map(Register::numbers).collect();
        let linkage = [abi::RETURN_ADDRESS, abi::FRAME_POINTER].into_iter().flat_map(Register::numbers);
        linkage.for_each(|number| written[1][usize::from(number)] = budget.calls);
        let mut saved = [File::Vector, File::Scalar].map(|file| {
            let changed = (0..budget.ends[file as usize]).filter(|&number| written[file as usize][usize::from(number)]);
            changed
                .filter(|&number| budget.must_save(file, number))
                .map(|first| Register { file, first, count: 1 })
                .collect::<Vec<_>>()
        });

        let unused =
            (0..budget.ends[0]).filter(|&number| !written[0][usize::from(number)] && budget.survives_calls(number));
        let mut unused = unused.map(|number| Register::vector(number, 1));
        let held = (usize::from(slots[1]) + saved[1].len()).div_ceil(lanes as usize);
        let holders: Vec<Register> = (0..held).map(|_| unused.next()).collect::<Option<_>>()?;
        let agprs = slots[0].min(budget.agprs);
        let reaches = i64::from(skeleton.frame_bytes + 4 * u32::from(slots[0] - agprs))
            <= processor.offsets(processor.stack_space()).end;
        let far = if slots[0] == agprs || reaches { None } else { Some(unused.next()?) };
        saved[0].extend(far.filter(|far| budget.must_save(File::Vector, far.first)));
        saved[0].retain(|register| !whole.contains(&register.first));
        let saved_whole = whole.into_iter().map(|number| Register::vector(number, 1)).chain(holders.iter().copied());
        let saved_whole = saved_whole.filter(|_| !budget.is_kernel).collect();
        let (base, slots_at) = (skeleton.frame_base, skeleton.frame_bytes);
        Some(Self {
            base,
            processor,
            lanes: lanes as u16,
            calls: budget.calls,
            inputs,
            agprs,
            slots_at,
            slots,
            saved,
            holders,
            saved_whole,
            far,
        })
    }

    /// Each lane's bytes.
    fn bytes(&self) -> u32 {
        let bytes = self.saves_at() + 4 * (self.saved[0].len() + self.saved_whole.len()) as u32;
        if self.calls { bytes.next_multiple_of(STACK_ALIGN) } else { bytes }
    }

    /// The first offset that an instruction cannot add by itself.
    fn reach(&self) -> u32 {
        self.processor.offsets(self.processor.stack_space()).end as u32
    }

    fn saves_at(&self) -> u32 {
        self.slots_at + 4 * u32::from(self.slots[0] - self.agprs)
    }

    fn for_wave(&self, bytes: u32) -> Argument<Register> {
        integer(bytes.wrapping_mul(self.processor.stack_scale()) as i32)
    }

    /// What it needs, before the registers that its ops touch are counted.
    pub fn usage(&self) -> Usage {
        Usage {
            flat_scratch: self.inputs.contains(Input::FlatScratchInit),
            stack_bytes: self.bytes(),
            inputs: self.inputs,
            vgpr_spills: self.slots[0].into(),
            sgpr_spills: self.slots[1].into(),
            ..Usage::default()
        }
    }

    /// Stores a register to its slot, or loads it from there.
    pub fn spill(&self, family: Family, register: Register, slot: u16, ops: &mut Ops) {
        if register.file == File::Scalar {
            let (holder, lane) = (self.holders[usize::from(slot / self.lanes)], integer((slot % self.lanes).into()));
            return ops.push(match family {
                Family::Load => Op::scalar("v_readlane_b32", &[register], &[Argument::Register(holder), lane]),
                _ => Op::scalar("v_writelane_b32", &[holder], &[Argument::Register(register), lane]),
            });
        }
        if slot < self.agprs {
            let agpr = Register::accumulator(slot, 1);
            return ops.push(match family {
                Family::Load => Op::scalar("v_accvgpr_read_b32", &[register], &[Argument::Register(agpr)]),
                _ => Op::scalar("v_accvgpr_write_b32", &[agpr], &[Argument::Register(register)]),
            });
        }
        let offset = self.slots_at + 4 * u32::from(slot - self.agprs);
        let near = offset % self.reach();
        let far = self.far.filter(|_| near != offset);
        ops.extend(
            far.map(|far| Op::compute("v_mov_b32", Encoding::Short, &[far], &[integer((offset - near) as i32)])),
        );
        ops.push(self.transfer(family, register, far, self.base, near));
    }

    pub fn enter(&self, ops: &mut Ops) {
        let (top, frame) = (abi::STACK_POINTER, abi::FRAME_POINTER);
        if self.base.is_none() {
            if self.inputs.contains(Input::ScratchDescriptor) {
                self.start_scratch(ops);
            }
            return ops.extend(self.calls.then(|| Op::scalar("s_mov_b32", &[top], &[self.for_wave(self.bytes())])));
        }
        // The caller may have left anything outstanding.
        ops.push(Op::new(Action::Wait([None; 2]), &[], &[]));
        self.move_saved_vgprs(Family::Store, ops);
        self.move_saved_sgprs(Family::Store, ops);
        if self.calls {
            ops.push(Op::scalar("s_mov_b32", &[frame], &[Argument::Register(top)]));
            ops.push(Op::scalar("s_add_i32", &[top], &[Argument::Register(top), self.for_wave(self.bytes())]));
        }
    }

    pub fn leave(&self, ops: &mut Ops) {
        ops.extend(
            self.calls
                .then(|| Op::scalar("s_mov_b32", &[abi::STACK_POINTER], &[Argument::Register(abi::FRAME_POINTER)])),
        );
        self.move_saved_sgprs(Family::Load, ops);
        self.move_saved_vgprs(Family::Load, ops);
    }

    /// Moves the dispatch's scratch memory on to this wave's part of it.
    fn start_scratch(&self, ops: &mut Ops) {
        let (processor, offset) =
            (self.processor, Argument::Register(self.inputs.register(Input::WaveOffset, self.processor)));
        let words = |pair: Register| [0, 1].map(|word| Register::scalar(pair.first + word, 1));
        let add = |to: Register, from: Register| {
            let ([to_low, to_high], [low, high]) = (words(to), words(from).map(Argument::Register));
            [
                Op::scalar("s_add_u32", &[to_low], &[low, offset]),
                Op::scalar("s_addc_u32", &[to_high], &[high, integer(0)]),
            ]
        };
        if self.inputs.contains(Input::FlatScratchInit) {
            let given = self.inputs.register(Input::FlatScratchInit, processor);
            let ([to_low, to_high], [low, high]) = (words(Register::FLAT_SCRATCH), words(given));
            if processor.has_feature("gfx10") {
                ops.extend(add(given, given));
                ops.extend(
                    [(to_low, low), (to_high, high)]
                        .map(|(to, from)| Op::scalar("s_setreg_b32", &[to], &[Argument::Register(from)])),
                );
            } else if processor.has_feature("gfx9") {
                ops.extend(add(Register::FLAT_SCRATCH, given));
            } else {
                // It is given as an offset and a size, and wanted as the size and the offset in units of 256 bytes.
                ops.push(Op::scalar("s_mov_b32", &[to_low], &[Argument::Register(high)]));
                ops.push(Op::scalar("s_add_i32", &[low], &[Argument::Register(low), offset]));
                ops.push(Op::scalar("s_lshr_b32", &[to_high], &[Argument::Register(low), integer(8)]));
            }
        }
        ops.extend(add(abi::SCRATCH_DESCRIPTOR, abi::SCRATCH_DESCRIPTOR));
    }

    fn move_saved_sgprs(&self, family: Family, ops: &mut Ops) {
        (self.slots[1]..).zip(&self.saved[1]).for_each(|(slot, &register)| self.spill(family, register, slot, ops));
    }

    fn move_saved_vgprs(&self, family: Family, ops: &mut Ops) {
        let (exec, vcc, own) = (self.processor.exec(), self.processor.vcc(), self.saved[0].len());
        for (at, &register) in self.saved[0].iter().chain(&self.saved_whole).enumerate() {
            if at == own {
                ops.push(Op::on_masks(
                    self.processor,
                    "s_or_saveexec_b64",
                    &[vcc, exec],
                    &[integer(-1), Argument::Register(exec)],
                ));
            }
            let offset = self.saves_at() + 4 * at as u32;
            if offset < self.reach() {
                ops.push(self.transfer(family, register, None, Some(abi::STACK_POINTER), offset));
            } else {
                ops.push(Op::scalar(
                    "s_add_i32",
                    &[SCRATCH_SGPR],
                    &[Argument::Register(abi::STACK_POINTER), self.for_wave(offset)],
                ));
                ops.push(self.transfer(family, register, None, Some(SCRATCH_SGPR), 0));
            }
        }
        ops.extend(
            self.saved_whole
                .first()
                .map(|_| Op::on_masks(self.processor, "s_mov_b64", &[exec], &[Argument::Register(vcc)])),
        );
    }

    /// Moves a VGPR to or from the stack.
    fn transfer(
        &self,
        family: Family,
        register: Register,
        vector: Option<Register>,
        scalar: Option<Register>,
        offset: u32,
    ) -> Op<Register> {
        let instruction = Isa::get().transfer(family, self.processor.stack_space(), 32).expect("the stack has words");
        let addressing = Addressing {
            vector: vector.is_some(),
            scalar: scalar.map_or(ScalarAddress::None, ScalarAddress::Fixed),
            offsets: [offset as i32; 2],
        };
        let (result, data) = if family == Family::Load { (Some(register), None) } else { (None, Some(register)) };
        let operands: Vec<_> = [vector, scalar, data].into_iter().flatten().map(Argument::Register).collect();
        Op::new(
            Action::Memory(Access { instruction, bits: Default::default(), invariant: false }, addressing),
            result.as_slice(),
            &operands,
        )
    }
}

//! The runtime's and the hardware's side of a launch, by what the assembly itself says of the kernel.

use fastrand::Rng;

use super::assembly::{Descriptor, Note};
use super::registers::{Registers, VGPRS};
use super::routine::Routine;
use super::storage::Bounds;
use super::transfer::{flat_scratch, flat_scratch_init, scratch_descriptor, scratch_of};
use super::wave::{Origin, Pause, Wave};
use super::{Assembly, Conditions, Halt, Observed, Storage};
use crate::ops::{Bits, FloatMode};
use crate::target::abi::{self, Implicit};
use crate::target::{File, Processor, Register};
use crate::verify::dispatch::{Dispatch, WorkItem};
use crate::verify::memory::{Block, KERNEL_ARGUMENTS, SCRATCH};

/// The fields of a descriptor that must keep their default, since nothing else is modelled.
const FIXED: [(&str, u32); 6] = [
    ("user_sgpr_kernarg_preload_length", 0),
    ("float_round_mode_32", 0),
    ("float_round_mode_16_64", 0),
    ("dx10_clamp", 1),
    ("ieee_mode", 1),
    ("fp16_overflow", 0),
];
/// The most bytes of arguments that are emulated.
const MAX_ARGUMENT_BYTES: u32 = 1 << 20;

/// What the host passes for one parameter.
pub struct KernelArgument {
    /// `None` for padding.
    pub bytes: Vec<Option<u8>>,
    /// The `.value_kind`s under which the runtime would pass these bytes.
    pub kinds: &'static [&'static str],
}

/// The registers that each wave is given, as far as the metadata too counts them.
pub struct Allocation {
    pub vgprs: u16,
    agprs: u16,
    sgprs: u16,
    vcc: bool,
    flat_scratch: bool,
}

impl Allocation {
    /// The error is the first instruction that uses a register beyond them, and that register.
    pub(super) fn check(&self, routine: &Routine) -> Result<(), (usize, Register)> {
        let is_beyond = |register: &&Register| match register.file {
            File::Vector if register.is_accumulator() => register.numbers().end > Register::FIRST_AGPR + self.agprs,
            File::Vector => register.numbers().end > self.vgprs,
            File::Scalar if register.overlaps(Register::VCC) => !self.vcc,
            File::Scalar if register.overlaps(Register::FLAT_SCRATCH) => !self.flat_scratch,
            File::Scalar => register.first < Register::VCC.first && register.numbers().end > self.sgprs,
        };
        routine.decoded().try_for_each(|(at, decoded)| {
            decoded
                .access
                .reads
                .iter()
                .chain(&decoded.access.writes)
                .find(is_beyond)
                .map_or(Ok(()), |&it| Err((at, it)))
        })
    }
}

pub struct Kernel<'a> {
    processor: &'static Processor,
    descriptor: Descriptor,
    note: &'a Note,
    allocation: Allocation,
    mode: FloatMode,
}

impl<'a> Kernel<'a> {
    /// The error says what is missing or not modelled.
    pub fn new(assembly: &'a Assembly, processor: &'static Processor, name: &str) -> Result<Self, String> {
        let (descriptor, note) = assembly.kernel(name)?;
        let unusual = |field: &str| format!("`.amdhsa_{field} {}` is not supported", descriptor.get(field));
        if let Some((field, _)) = FIXED.into_iter().find(|&(field, value)| descriptor.get(field) != value) {
            return Err(unusual(field));
        }
        if note.kernarg_size > MAX_ARGUMENT_BYTES {
            return Err(format!("{} bytes of arguments are not supported", note.kernarg_size));
        }
        let flushes = |field| match descriptor.get(field) {
            0 => Ok(true),
            3 => Ok(false),
            _ => Err(unusual(field)),
        };
        let mode = FloatMode {
            flush_f32: flushes("float_denorm_mode_32")?,
            flush_f16_f64: flushes("float_denorm_mode_16_64")?,
        };
        // AGPRs lie after the VGPRs in one file.
        let both = descriptor.get("next_free_vgpr").min(note.vgprs);
        let vgprs = descriptor.stated("accum_offset").unwrap_or(both).min(both).min(VGPRS.into());
        let allocation = Allocation {
            vgprs: vgprs as u16,
            agprs: (both - vgprs).min(VGPRS.into()) as u16,
            sgprs: descriptor.get("next_free_sgpr").min(note.sgprs).min(Register::VCC.first.into()) as u16,
            vcc: descriptor.has("reserve_vcc"),
            flat_scratch: descriptor.has("reserve_flat_scratch") || processor.has_feature("gfx10"),
        };
        Ok(Self { processor, descriptor, note, allocation, mode })
    }

    /// The bytes of LDS that the kernel lays out itself. What a launch adds comes after them.
    pub fn fixed_local_bytes(&self) -> u64 {
        self.note.local_size.into()
    }

    /// Runs the dispatch's work-groups one after another, and the waves of each in turn from barrier to barrier.
    pub fn launch<'c>(
        &self,
        conditions: Conditions<'c>,
        arguments: &[KernelArgument],
        rng: &mut Rng,
    ) -> Result<Observed<'c>, Halt> {
        let dispatch = conditions.dispatch;
        self.check_note(dispatch)?;
        let private = if self.note.uses_dynamic_stack { abi::MAX_STACK_BYTES } else { self.note.private_size };
        let bounds = Bounds {
            own_local: 0..self.fixed_local_bytes() + dispatch.unsized_local_bytes,
            local_end: self.fixed_local_bytes() + dispatch.dynamic_local_bytes,
            own_private: 0..private.into(),
        };
        let blocks = vec![self.argument_block(arguments, dispatch)?, dispatch.packet()];
        let mut storage = Storage::new(conditions, bounds, blocks, rng.u64(..));
        let mut cycles = Vec::new();
        for group in 0..dispatch.groups.len() as u32 {
            let start = |flat| {
                let first = dispatch.work_item(group, flat);
                let registers = self.registers(dispatch, first, rng)?;
                Wave::new(conditions, Origin::Launch(&self.allocation), first, registers, self.mode, rng.fork())
            };
            let mut waves: Vec<Wave> =
                (0..dispatch.group_items()).step_by(dispatch.lanes as usize).map(start).collect::<Result<_, _>>()?;
            while !waves.is_empty() {
                for mut wave in std::mem::take(&mut waves) {
                    match wave.run(&mut storage)? {
                        Pause::Barrier => waves.push(wave),
                        Pause::End => cycles.push(wave.timing.in_flight.cycles()),
                    }
                }
            }
        }
        Ok(Observed { results: Vec::new(), storage, cycles })
    }

    /// Checks that the runtime, which reads the note, and the hardware, which reads the descriptor, are told the same.
    fn check_note(&self, dispatch: &Dispatch) -> Result<(), String> {
        let Self { descriptor, note, .. } = self;
        let pairs = [
            ("group_segment_fixed_size", note.local_size, true),
            ("private_segment_fixed_size", note.private_size, true),
            ("uses_dynamic_stack", note.uses_dynamic_stack.into(), true),
            ("kernarg_size", note.kernarg_size, false),
        ];
        for (field, noted, is_needed) in pairs {
            let stated = descriptor.stated(field).or(is_needed.then_some(0));
            if let Some(stated) = stated.filter(|&stated| stated != noted) {
                return Err(format!("`.amdhsa_{field}` is {stated}, but the metadata has {noted}"));
            }
        }
        let default_lanes = Processor::named(&self.processor.name).map_or(64, |it| it.lanes);
        let lanes =
            descriptor.stated("wavefront_size32").map_or(default_lanes, |is_32| if is_32 == 0 { 64 } else { 32 });
        if lanes != self.processor.lanes {
            return Err(format!("the descriptor asks for waves of {lanes} lanes, not {}", self.processor.lanes));
        }
        if dispatch.group_items() > note.max_group_size {
            return Err(format!("the metadata does not allow work-groups of {}", dispatch.group_items()));
        }
        Ok(())
    }

    fn argument_block(&self, arguments: &[KernelArgument], dispatch: &Dispatch) -> Result<Block, String> {
        let mut block = Block::new(KERNEL_ARGUMENTS, self.note.kernarg_size.into());
        let (hidden, mut explicit) = (dispatch.hidden(), arguments.iter().filter(|it| !it.bytes.is_empty()));
        for noted in self.note.arguments.iter().filter(|noted| noted.size > 0) {
            let offset = u64::from(noted.offset);
            let wrong = |what: &str| format!("the metadata's argument at offset {offset} {what}");
            let is_inside = offset + u64::from(noted.size) <= self.note.kernarg_size.into();
            if noted.kind.starts_with("hidden_") {
                let known = hidden.iter().filter(|field| field.name == noted.kind && is_inside);
                known.for_each(|field| block.put(offset, field.size.min(noted.size.into()), field.value));
                continue;
            }
            if !is_inside {
                return Err(wrong("lies outside the segment"));
            }
            let argument = explicit.next().ok_or_else(|| wrong("is not in the IR"))?;
            if argument.bytes.len() != noted.size as usize || !argument.kinds.contains(&&*noted.kind) {
                return Err(wrong(&format!("is not a `{}` of {} bytes", argument.kinds[0], argument.bytes.len())));
            }
            block.copy(offset, &argument.bytes);
        }
        explicit.next().map_or(Ok(block), |_| Err("the metadata has fewer arguments than the IR".to_owned()))
    }

    /// The registers with which a wave starts.
    fn registers(&self, dispatch: &Dispatch, first: WorkItem, rng: &mut Rng) -> Result<Registers, String> {
        let Self { processor, descriptor, .. } = self;
        let pair = |value: u64| Bits::new(64, value.into());
        let word = |value: u64| Bits::new(32, value.into());
        let implicit = |implicit| dispatch.implicit(implicit, first).unwrap_or(0);
        let user = [
            ("user_sgpr_private_segment_buffer", scratch_descriptor(SCRATCH)),
            ("user_sgpr_dispatch_ptr", pair(implicit(Implicit::DispatchPointer))),
            ("user_sgpr_queue_ptr", pair(implicit(Implicit::QueuePointer))),
            ("user_sgpr_kernarg_segment_ptr", pair(KERNEL_ARGUMENTS)),
            ("user_sgpr_dispatch_id", pair(implicit(Implicit::DispatchId))),
            ("user_sgpr_flat_scratch_init", pair(flat_scratch_init(processor))),
            ("user_sgpr_private_segment_size", word(self.note.private_size.next_multiple_of(4).into())),
        ];
        let waves = u64::from(dispatch.group_items().div_ceil(processor.lanes));
        let system = [
            ("system_sgpr_workgroup_id_x", word(implicit(Implicit::WorkGroupId(0)))),
            ("system_sgpr_workgroup_id_y", word(implicit(Implicit::WorkGroupId(1)))),
            ("system_sgpr_workgroup_id_z", word(implicit(Implicit::WorkGroupId(2)))),
            ("system_sgpr_workgroup_info", word(u64::from(first.flat == 0) << 31 | waves)),
            ("system_sgpr_private_segment_wavefront_offset", word(scratch_of(first) - SCRATCH)),
        ];
        let mut registers = Registers::random(processor, rng);
        let mut fill = |first: u16, values: &[(&str, Bits)]| {
            values.iter().filter(|(field, _)| descriptor.has(field)).fold(first, |first, (_, value)| {
                let register = Register::scalar(first, value.width() as u16 / 32);
                registers.write(register, 0, value);
                register.numbers().end
            })
        };
        let asked = fill(0, &user);
        let count = descriptor.stated("user_sgpr_count").unwrap_or(asked.into());
        if !(asked.into()..=16).contains(&count) {
            return Err(format!("`.amdhsa_user_sgpr_count` is {count}, but {asked} are asked for"));
        }
        fill(count as u16, &system);

        let lanes = (dispatch.group_items() - first.flat).min(processor.lanes);
        registers.set_mask(Register::EXEC, u64::MAX >> (u64::BITS - lanes));
        if descriptor.has("enable_private_segment") && processor.has_feature("architected-scratch") {
            registers.set_mask(Register::FLAT_SCRATCH, flat_scratch(processor, first));
        }
        let axes = 1 + descriptor.get("system_vgpr_workitem_id").min(2) as usize;
        for lane in 0..lanes as usize {
            let ids = &dispatch.local_id(first.in_lane(lane))[..axes];
            match processor.has_feature("packed-ids") {
                true => registers.vgprs[0][lane] = ids.iter().rev().fold(0, |high, id| high << 10 | id),
                false => registers.vgprs.iter_mut().zip(ids).for_each(|(vgpr, &id)| vgpr[lane] = id),
            }
        }
        Ok(registers)
    }
}

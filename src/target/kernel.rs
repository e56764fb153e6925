//! Kernels: where their arguments lie, what the hardware hands them, and how many registers they may use.

use super::{Processor, Register};
use crate::ir::{Attributes, Function, Module, Parameter, TypeId};

/// The bytes that the runtime fills after the explicit arguments, in code object versions 5 and 6.
const IMPLICIT_BYTES: u64 = 256;
const IMPLICIT_ALIGN: u64 = 8;

const MAX_GROUP_SIZE: u32 = 1024;
const SIMDS_OF_A_GROUP: u32 = 4;
const MAX_WAVES: u32 = 10;
const VGPRS_OF_A_SIMD: u32 = 256;
const VGPR_GRANULE: u32 = 4;
const SGPRS_OF_A_SIMD: u32 = 800;
const SGPR_GRANULE: u32 = 16;
const TRAP_HANDLER_SGPRS: u32 = 16;
const NUMBERED_SGPRS: u32 = 102;
/// What a wave can be given, with VCC and the other named ones.
const ALLOCATABLE_SGPRS: u32 = 112;
/// The most SGPRs with which a SIMD holds each number of waves from the greatest down.
const SGPRS_BY_OCCUPANCY: [u16; 3] = [80, 88, 100];

/// The layout of a kernel's argument segment, in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arguments {
    /// Where each parameter starts. For a `byref` one it is where the value starts that the pointer points at.
    pub offsets: Vec<u64>,
    /// The size of each.
    pub sizes: Vec<u64>,
    /// Where `llvm.amdgcn.implicitarg.ptr` points.
    pub implicit_offset: u64,
    /// How much the runtime fills there; 0 with `amdgpu-no-implicitarg-ptr`.
    pub implicit_size: u64,
    /// The size of the segment, a multiple of 4.
    pub size: u64,
    /// The alignment that the metadata asks for.
    pub alignment: u64,
}

impl Arguments {
    /// The layout for a kernel. Sizes saturate, and a parameter whose type has no size takes no room.
    pub fn of(module: &Module, kernel: &Function) -> Self {
        let (mut offsets, mut sizes, mut end, mut alignment) = (Vec::new(), Vec::new(), 0u64, 4);
        let aligned = |offset: u64, align| offset.checked_next_multiple_of(align).unwrap_or(u64::MAX);
        for parameter in &kernel.parameters {
            let (size, natural) = module.layout(Self::stored_type(parameter)).map_or((0, 1), |it| (it.size, it.align));
            let stated = parameter.attributes.ty("byref").and(parameter.attributes.number("align"));
            let align = stated.unwrap_or(natural);
            offsets.push(aligned(end, align));
            sizes.push(size);
            end = aligned(end, align).saturating_add(size);
            alignment = alignment.max(align);
        }
        let implicit_size = match kernel.attributes.string("amdgpu-no-implicitarg-ptr") {
            Some(_) => 0,
            None => first_number(&kernel.attributes, "amdgpu-implicitarg-num-bytes").map_or(IMPLICIT_BYTES, u64::from),
        };
        let implicit_offset = aligned(end, IMPLICIT_ALIGN);
        if implicit_size > 0 {
            (end, alignment) = (implicit_offset.saturating_add(implicit_size), alignment.max(IMPLICIT_ALIGN));
        }
        Self { offsets, sizes, implicit_offset, implicit_size, size: aligned(end, 4), alignment }
    }

    /// The type of what the segment holds for a parameter.
    pub fn stored_type(parameter: &Parameter) -> TypeId {
        parameter.attributes.ty("byref").unwrap_or(parameter.ty)
    }
}

/// Something that the hardware can leave in registers when a wave starts. An axis is 0, 1 or 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// The buffer descriptor of the dispatch's scratch memory.
    ScratchDescriptor,
    /// The address of the dispatch packet.
    DispatchPtr,
    /// The address of the queue.
    QueuePtr,
    /// The address of the [`Arguments`].
    KernargPtr,
    /// The number of the dispatch.
    DispatchId,
    /// The address of the dispatch's scratch memory, for flat instructions.
    FlatScratchInit,
    /// The work-group's position along an axis.
    WorkgroupId(u8),
    /// Where the wave's part of scratch memory starts.
    WaveOffset,
    /// Each lane's position in its group along an axis.
    WorkitemId(u8),
}

impl Input {
    /// All, in the order in which the hardware lays them out.
    pub const ALL: [Self; 13] = [
        Self::ScratchDescriptor,
        Self::DispatchPtr,
        Self::QueuePtr,
        Self::KernargPtr,
        Self::DispatchId,
        Self::FlatScratchInit,
        Self::WorkgroupId(0),
        Self::WorkgroupId(1),
        Self::WorkgroupId(2),
        Self::WaveOffset,
        Self::WorkitemId(0),
        Self::WorkitemId(1),
        Self::WorkitemId(2),
    ];

    fn sgprs(self) -> u16 {
        match self {
            Self::ScratchDescriptor => 4,
            Self::DispatchPtr | Self::QueuePtr | Self::KernargPtr | Self::DispatchId | Self::FlatScratchInit => 2,
            Self::WorkgroupId(_) | Self::WaveOffset => 1,
            Self::WorkitemId(_) => 0,
        }
    }

    fn bit(self) -> u16 {
        1 << Self::ALL.iter().position(|&input| input == self).expect("there are three axes")
    }
}

/// The inputs that a kernel asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Inputs(u16);

impl Inputs {
    /// Adds one.
    pub fn insert(&mut self, input: Input) {
        self.0 |= input.bit();
    }

    /// Whether one is asked for.
    pub fn contains(self, input: Input) -> bool {
        self.0 & input.bit() != 0
    }

    /// Those asked for, in the hardware's order.
    pub fn iter(self) -> impl Iterator<Item = Input> {
        Input::ALL.into_iter().filter(move |&input| self.contains(input))
    }

    /// Where the hardware puts a member of the set.
    pub fn register(self, input: Input) -> Register {
        debug_assert!(self.contains(input), "{input:?} was not asked for");
        match input {
            Input::WorkitemId(axis) => Register::vector(axis.into(), 1),
            _ => Register::scalar(self.sgprs_before(input), input.sgprs()),
        }
    }

    /// How many SGPRs the hardware fills.
    pub fn sgprs(self) -> u16 {
        self.sgprs_before(Input::WorkitemId(0))
    }

    /// How many of them are the same for every wave of a dispatch.
    pub fn user_sgprs(self) -> u16 {
        self.sgprs_before(Input::WorkgroupId(0))
    }

    /// How many VGPRs the hardware fills: every axis up to the last one asked for, and always the first.
    pub fn vgprs(self) -> u16 {
        (0..3).rfind(|&axis| self.contains(Input::WorkitemId(axis))).map_or(1, |axis| u16::from(axis) + 1)
    }

    fn sgprs_before(self, input: Input) -> u16 {
        Self(self.0 & (input.bit() - 1)).iter().map(Input::sgprs).sum()
    }
}

impl FromIterator<Input> for Inputs {
    fn from_iter<I: IntoIterator<Item = Input>>(inputs: I) -> Self {
        Self(inputs.into_iter().fold(0, |set, input| set | input.bit()))
    }
}

/// What the attributes of a function, kernel or not, allow. As in `llc`, one that cannot be met is ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The VGPRs that it may use.
    pub vgprs: u16,
    /// The numbered SGPRs that it may use, with room left for the named ones.
    pub sgprs: u16,
    /// The VGPRs that a kernel claims however few it uses, so that a SIMD holds no more waves than it asks for.
    pub least_vgprs: u16,
    /// The fewest waves that a SIMD must be able to hold.
    pub min_waves: u32,
    /// The most waves that a SIMD is meant to hold.
    pub max_waves: u32,
    /// The most work-items in a group.
    pub max_group_size: u32,
    /// The size of a group along each axis, by `!reqd_work_group_size`.
    pub required_group_size: Option<[u32; 3]>,
}

impl Limits {
    /// The limits of a function.
    pub fn of(module: &Module, function: &Function, processor: &Processor) -> Self {
        let attributes = &function.attributes;
        let max_group_size = match numbers(attributes, "amdgpu-flat-work-group-size").as_deref() {
            Some(&[least, most]) if 1 <= least && least <= most && most <= MAX_GROUP_SIZE => most,
            _ => MAX_GROUP_SIZE,
        };
        let for_one_group = max_group_size.div_ceil(processor.lanes).div_ceil(SIMDS_OF_A_GROUP);
        let asked = match numbers(attributes, "amdgpu-waves-per-eu").as_deref() {
            Some(&[least]) => Some((least, MAX_WAVES)),
            Some(&[least, most]) => Some((least, most)),
            _ => None,
        };
        let possible = |&(least, most): &(u32, u32)| for_one_group <= least && least <= most && most <= MAX_WAVES;
        let (min_waves, max_waves) = asked.filter(possible).unwrap_or((for_one_group, MAX_WAVES));
        let most_vgprs = processor.vgprs_for(min_waves);
        let least_vgprs =
            if max_waves < MAX_WAVES { most_vgprs.min(processor.vgprs_for(max_waves + 1) + 1) } else { 1 };
        let asked_vgprs = first_number(attributes, "amdgpu-num-vgpr").filter(|&asked| asked > 0);
        Self {
            vgprs: asked_vgprs.map_or(most_vgprs, |asked| asked.clamp(least_vgprs.into(), most_vgprs.into()) as u16),
            least_vgprs,
            sgprs: sgpr_limit(attributes, processor, min_waves, max_waves),
            min_waves,
            max_waves,
            max_group_size,
            required_group_size: group_size(module, function, "reqd_work_group_size"),
        }
    }

    /// The greatest work-item id along an axis.
    pub fn max_id(&self, axis: u8) -> u32 {
        let size = self.required_group_size.map_or(self.max_group_size, |sizes| sizes[usize::from(axis)]);
        size.clamp(1, MAX_GROUP_SIZE) - 1
    }
}

fn sgpr_limit(attributes: &Attributes, processor: &Processor, min_waves: u32, max_waves: u32) -> u16 {
    let share = |waves: u32| (SGPRS_OF_A_SIMD / waves - TRAP_HANDLER_SGPRS) / SGPR_GRANULE * SGPR_GRANULE;
    let named = u32::from(processor.named_sgprs(true, true));
    let most = share(min_waves).min(ALLOCATABLE_SGPRS);
    let least = if max_waves < MAX_WAVES { NUMBERED_SGPRS.min(share(max_waves + 1) + 1) } else { 0 };
    let preloaded = u32::from(Inputs::from_iter(Input::ALL).sgprs());
    let asked = first_number(attributes, "amdgpu-num-sgpr").filter(|&asked| asked > named);
    let asked = asked.map(|asked| asked.max(preloaded + named)).filter(|asked| (least..=most).contains(asked));
    (asked.unwrap_or(most) - named).min(NUMBERED_SGPRS) as u16
}

impl Processor {
    /// How many waves a SIMD holds when each needs these registers. `sgprs` counts the [named](Self::named_sgprs) too.
    pub fn occupancy(&self, vgprs: u16, sgprs: u16) -> u32 {
        let by_vgprs = VGPRS_OF_A_SIMD / u32::from(vgprs.max(1)).next_multiple_of(VGPR_GRANULE);
        let by_sgprs = MAX_WAVES - SGPRS_BY_OCCUPANCY.iter().filter(|&&most| sgprs > most).count() as u32;
        by_vgprs.clamp(1, by_sgprs)
    }

    /// The most VGPRs with which a SIMD holds this many waves, or as many as it can.
    pub fn vgprs_for(&self, waves: u32) -> u16 {
        (VGPRS_OF_A_SIMD / waves.clamp(1, MAX_WAVES) / VGPR_GRANULE * VGPR_GRANULE) as u16
    }

    /// The SGPRs that a wave needs above the numbered ones: VCC, the XNACK mask and flat scratch, in this order.
    pub fn named_sgprs(&self, vcc: bool, flat_scratch: bool) -> u16 {
        match (flat_scratch, self.has_feature("xnack"), vcc) {
            (true, ..) => 6,
            (_, true, _) => 4,
            (.., true) => 2,
            _ => 0,
        }
    }
}

/// The three numbers of an attachment such as `!reqd_work_group_size`.
pub fn group_size(module: &Module, function: &Function, kind: &str) -> Option<[u32; 3]> {
    let &[x, y, z] = module.tuple(function.symbol.attachments.get(kind)?) else { return None };
    let size = |node| module.metadata_bits(node).map(|bits| bits.low_u64() as u32);
    Some([size(x)?, size(y)?, size(z)?])
}

/// The numbers of a string attribute, which commas separate.
pub fn numbers(attributes: &Attributes, key: &str) -> Option<Vec<u32>> {
    attributes.string(key)?.split(',').map(|number| number.trim().parse().ok()).collect()
}

pub(super) fn first_number(attributes: &Attributes, key: &str) -> Option<u32> {
    numbers(attributes, key)?.first().copied()
}

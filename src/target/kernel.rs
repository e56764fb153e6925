//! Kernels: where their arguments lie, and what the hardware hands them.

pub use super::limits::{AGPR_ALIGN, Limits};
use super::{Processor, Register};
use crate::ir::{Attributes, Function, Metadata, Module, Parameter, TypeId};

/// What `llc` writes where the module has no flag for it.
const DEFAULT_VERSION: u64 = 6;

const IMPLICIT_ALIGN: u64 = 8;

/// Where the runtime leaves the upper words of the private and the local aperture, among the implicit arguments, for a
/// processor that has no registers for them.
pub const APERTURE_OFFSETS: [u64; 2] = [192, 196];
/// Where it leaves the address of the queue.
pub const QUEUE_OFFSET: u64 = 200;

/// What some processors must be started with: see `sixteen-sgprs` in `isa/platforms.isa`.
const LEAST_FILLED_SGPRS: u16 = 16;

/// The version of code objects that a module is written for. From 4 to 5 the hidden arguments changed places.
pub fn code_object_version(module: &Module) -> u64 {
    let is_15 = |&name: &_| matches!(&module[name], Metadata::String(name) if name.contains("clang version 15."));
    // The flag had the second name up to clang 18. Clang 15 leaves it out, and means version 4.
    match module.flag("amdhsa_code_object_version").or_else(|| module.flag("amdgpu_code_object_version")) {
        Some(flag) => flag.low_u64() / 100,
        None if module.named_metadata("llvm.ident").iter().flat_map(|&node| module.tuple(node)).any(is_15) => 4,
        None => DEFAULT_VERSION,
    }
}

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
        let usual_size = if code_object_version(module) < 5 { 56 } else { 256 };
        let implicit_size = match kernel.attributes.string("amdgpu-no-implicitarg-ptr") {
            Some(_) => 0,
            None => first_number(&kernel.attributes, "amdgpu-implicitarg-num-bytes").map_or(usual_size, u64::from),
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

    /// Whether a processor can hand it over. With architected scratch, nothing is needed to reach the stack.
    pub fn exists_on(self, processor: &Processor) -> bool {
        match self {
            Self::ScratchDescriptor | Self::WaveOffset => !processor.platform().architected_scratch,
            Self::FlatScratchInit => processor.platform().flat_scratch,
            _ => true,
        }
    }

    pub(super) fn sgprs(self) -> u16 {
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

    /// Those of them that a processor can hand over.
    pub fn existing_on(self, processor: &Processor) -> Self {
        self.iter().filter(|input| input.exists_on(processor)).collect()
    }

    /// Where the hardware puts a member of the set. A packed work-item id is the ten bits from ten times its axis.
    pub fn register(self, input: Input, processor: &Processor) -> Register {
        debug_assert!(self.existing_on(processor).contains(input), "{input:?} was not asked for, or does not exist");
        match input {
            Input::WorkitemId(_) if processor.platform().packed_ids => Register::vector(0, 1),
            Input::WorkitemId(axis) => Register::vector(axis.into(), 1),
            _ => Register::scalar(self.sgprs_before(input, processor), input.sgprs()),
        }
    }

    /// How many SGPRs the hardware fills.
    pub fn sgprs(self, processor: &Processor) -> u16 {
        self.sgprs_before(Input::WorkitemId(0), processor)
    }

    /// How many of them are the same for every wave of a dispatch.
    pub fn user_sgprs(self, processor: &Processor) -> u16 {
        self.sgprs_before(Input::WorkgroupId(0), processor)
    }

    /// How many work-item ids the hardware gives: every axis up to the last one asked for, and always the first.
    pub fn axes(self) -> u16 {
        (0..3).rfind(|&axis| self.contains(Input::WorkitemId(axis))).map_or(1, |axis| u16::from(axis) + 1)
    }

    /// How many VGPRs they fill.
    pub fn vgprs(self, processor: &Processor) -> u16 {
        if processor.platform().packed_ids { 1 } else { self.axes() }
    }

    fn sgprs_before(self, input: Input, processor: &Processor) -> u16 {
        let existing = self.existing_on(processor);
        let sgprs = |set: u16| Self(set).iter().map(Input::sgprs).sum::<u16>();
        let is_padded =
            processor.platform().sixteen_sgprs && processor.lanes == 32 && input.bit() >= Input::WorkgroupId(0).bit();
        let padding = if is_padded { LEAST_FILLED_SGPRS.saturating_sub(sgprs(existing.0)) } else { 0 };
        sgprs(existing.0 & (input.bit() - 1)) + padding
    }
}

impl FromIterator<Input> for Inputs {
    fn from_iter<I: IntoIterator<Item = Input>>(inputs: I) -> Self {
        Self(inputs.into_iter().fold(0, |set, input| set | input.bit()))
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

//! The grid that work-items are part of, and what the runtime tells them of it.

use super::memory::{Block, DISPATCH_PACKET, KERNEL_ARGUMENTS, PRIVATE_APERTURE, QUEUE, SHARED_APERTURE};
use crate::ops::Bits;
use crate::target::Processor;
use crate::target::abi::Implicit;
use crate::target::kernel::{APERTURE_OFFSETS, QUEUE_OFFSET};

/// The most work-items of a work-group.
pub(super) const MAX_GROUP_ITEMS: u32 = 1024;
/// The bytes of the hidden arguments in code object versions 5 and 6.
const HIDDEN_BYTES: u64 = 256;

/// One work-item of a dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct WorkItem {
    /// A position in [`Dispatch::groups`].
    pub group: u32,
    /// Its number within the group, along x first.
    pub flat: u32,
    /// The lanes of its wave.
    pub lanes: u32,
}

impl WorkItem {
    /// One for what is the same in all.
    pub const ANY: Self = Self { group: 0, flat: 0, lanes: 64 };

    /// A number that no other has.
    pub fn number(self) -> u32 {
        self.group * MAX_GROUP_ITEMS + self.flat
    }

    pub fn lane(self) -> usize {
        (self.flat % self.lanes) as usize
    }

    /// The work-item in a lane of the same wave.
    pub fn in_lane(self, lane: usize) -> Self {
        Self { flat: self.flat - self.lane() as u32 + lane as u32, ..self }
    }
}

/// A work-item with the arguments that it is run on.
#[derive(Clone, Debug)]
pub(super) struct Item {
    pub at: WorkItem,
    pub arguments: Vec<Bits>,
}

/// One of the arguments that the runtime adds after a kernel's own.
pub(super) struct Hidden {
    /// Its `.value_kind`.
    pub name: String,
    offset: u64,
    pub size: u64,
    pub value: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Dispatch {
    /// The lanes of a wave, and those within which `ds_bpermute` moves values.
    pub lanes: u32,
    pub permuted_lanes: u32,
    pub group_size: [u32; 3],
    pub group_count: [u32; 3],
    /// The ids of the work-groups that are run. They need not be all, since none may depend on another.
    pub groups: Vec<[u32; 3]>,
    pub global_offset: [u64; 3],
    pub id: u64,
    /// The bytes of the kernel's own arguments.
    pub argument_bytes: u64,
    /// The LDS that is added to the kernel's own, and the first part of that, which is for arrays of no stated size.
    pub dynamic_local_bytes: u64,
    pub unsized_local_bytes: u64,
}

impl Dispatch {
    /// A dispatch of which the first work-group is run.
    pub fn new(group_size: [u32; 3], group_count: [u32; 3]) -> Self {
        Self {
            lanes: WorkItem::ANY.lanes,
            permuted_lanes: WorkItem::ANY.lanes,
            group_size,
            group_count,
            groups: vec![[0; 3]],
            global_offset: [0; 3],
            id: 0,
            argument_bytes: 0,
            dynamic_local_bytes: 0,
            unsized_local_bytes: 0,
        }
    }

    /// The same in the waves of a processor.
    pub fn on(self, processor: &Processor) -> Self {
        Self { lanes: processor.lanes, permuted_lanes: processor.permuted_lanes(), ..self }
    }

    pub fn work_item(&self, group: u32, flat: u32) -> WorkItem {
        WorkItem { group, flat, lanes: self.lanes }
    }

    pub fn group_items(&self) -> u32 {
        self.group_size.iter().product()
    }

    pub fn work_items(&self) -> impl Iterator<Item = WorkItem> {
        (0..self.groups.len() as u32)
            .flat_map(move |group| (0..self.group_items()).map(move |flat| self.work_item(group, flat)))
    }

    pub fn local_id(&self, item: WorkItem) -> [u32; 3] {
        let [x, y, _] = self.group_size;
        [item.flat % x, item.flat / x % y, item.flat / (x * y)]
    }

    /// The value of an implicit argument, unless the compiler picks it.
    pub fn implicit(&self, implicit: Implicit, item: WorkItem) -> Option<u64> {
        Some(match implicit {
            Implicit::DispatchPointer => DISPATCH_PACKET,
            Implicit::QueuePointer => QUEUE,
            Implicit::ImplicitArgumentPointer => self.hidden_address(),
            Implicit::DispatchId => self.id,
            Implicit::WorkGroupId(axis) => self.groups[item.group as usize][usize::from(axis)].into(),
            Implicit::WorkItemId(axis) => self.local_id(item)[usize::from(axis)].into(),
            Implicit::LdsKernelId => return None,
        })
    }

    fn hidden_address(&self) -> u64 {
        KERNEL_ARGUMENTS + self.argument_bytes.next_multiple_of(8)
    }

    fn dimensions(&self) -> u64 {
        let is_used =
            |&axis: &usize| self.group_size[axis] > 1 || self.group_count[axis] > 1 || self.global_offset[axis] > 0;
        (0..3).rfind(is_used).map_or(1, |axis| axis as u64 + 1)
    }

    /// The hidden arguments that describe the grid, the apertures and the queue. The others point to services of the runtime.
    pub fn hidden(&self) -> Vec<Hidden> {
        let on_axis = |(axis, letter): (usize, char)| {
            let fields = [
                ("block_count", 0, 4, self.group_count[axis].into()),
                ("group_size", 12, 2, self.group_size[axis].into()),
                ("remainder", 18, 2, 0),
                ("global_offset", 40, 8, self.global_offset[axis]),
            ];
            fields.map(|(name, first, size, value)| Hidden {
                name: format!("hidden_{name}_{letter}"),
                offset: first + size * axis as u64,
                size,
                value,
            })
        };
        let dimensions = Hidden { name: "hidden_grid_dims".to_owned(), offset: 64, size: 2, value: self.dimensions() };
        let apertures = [("private", PRIVATE_APERTURE), ("shared", SHARED_APERTURE)].into_iter().zip(APERTURE_OFFSETS);
        let apertures = apertures.map(|((name, base), offset)| Hidden {
            name: format!("hidden_{name}_base"),
            offset,
            size: 4,
            value: base >> 32,
        });
        let queue = Hidden { name: "hidden_queue_ptr".to_owned(), offset: QUEUE_OFFSET, size: 8, value: QUEUE };
        "xyz".char_indices().flat_map(on_axis).chain([dimensions, queue]).chain(apertures).collect()
    }

    /// The hidden arguments where the ABI has them, whatever a kernel's metadata says.
    pub fn hidden_block(&self) -> Block {
        let mut block = Block::new(self.hidden_address(), HIDDEN_BYTES);
        self.hidden().iter().for_each(|field| block.put(field.offset, field.size, field.value));
        block
    }

    /// The kernel dispatch packet of HSA.
    pub fn packet(&self) -> Block {
        let mut packet = Block::new(DISPATCH_PACKET, 64);
        packet.put(2, 2, self.dimensions());
        for (axis, (size, count)) in (0..).zip(self.group_size.into_iter().zip(self.group_count)) {
            packet.put(4 + 2 * axis, 2, size.into());
            packet.put(12 + 4 * axis, 4, u64::from(size) * u64::from(count));
        }
        // Reserved, and code counts on its zeros.
        packet.put(10, 2, 0);
        packet.put(40, 8, KERNEL_ARGUMENTS);
        packet
    }
}

//! The grids that a function's attributes allow.

use std::ops::RangeInclusive;

use fastrand::Rng;

use super::dispatch::{Dispatch, MAX_GROUP_ITEMS};
use super::inputs::pick;
use super::reach::Reach;
use crate::ir::{Function, Module};
use crate::target::abi::Implicit;

pub(super) struct Grids {
    /// The size that a work-group must have.
    required: Option<[u32; 3]>,
    items: RangeInclusive<u32>,
    max_groups: [u32; 3],
    /// Whether the IR asks where it is along each axis. Along any other, work-items would only repeat each other.
    axes: [bool; 3],
}

impl Grids {
    pub fn new(module: &Module, reach: &Reach) -> Self {
        let function = reach.root();
        let mut axes = [true, false, false];
        for instruction in reach.instructions() {
            let implicit = module.intrinsic(instruction).and_then(Implicit::read_by);
            if let Some(Implicit::WorkItemId(axis) | Implicit::WorkGroupId(axis)) = implicit {
                axes[usize::from(axis)] = true;
            }
        }
        let is_possible =
            |size: &[u32; 3]| (1..=MAX_GROUP_ITEMS).contains(&size.iter().fold(1, |all, &it| it.saturating_mul(all)));
        let required = function.symbol.attachments.get("reqd_work_group_size").and_then(|node| {
            let sizes = module.tuple(node).iter().map(|&size| Some(module.metadata_bits(size)?.low_u64() as u32));
            sizes.collect::<Option<Vec<u32>>>()?.try_into().ok().filter(is_possible)
        });
        let stated = numbers(function, "amdgpu-flat-work-group-size");
        let [least, most] = stated
            .filter(|&[least, most]| 1 <= least && least <= most && most <= MAX_GROUP_ITEMS)
            .unwrap_or([1, MAX_GROUP_ITEMS]);
        let max_groups = numbers(function, "amdgpu-max-num-workgroups").filter(|counts| !counts.contains(&0));
        Self { required, items: least..=most, max_groups: max_groups.unwrap_or([u32::MAX; 3]), axes }
    }

    /// The size of the smallest work-group.
    pub fn least(&self) -> [u32; 3] {
        self.required.unwrap_or([*self.items.start(), 1, 1])
    }

    pub fn allows(&self, size: [u32; 3]) -> bool {
        let items = size.iter().fold(1, |all, &it| it.saturating_mul(all));
        self.items.contains(&items) && self.required.is_none_or(|required| required == size)
    }

    /// A dispatch of which up to `groups` work-groups are run, with as nearly `items` work-items each as is allowed.
    pub fn draw(&self, items: u32, groups: u32, rng: &mut Rng) -> Dispatch {
        let mut left = items.clamp(*self.items.start(), *self.items.end());
        let mut size = [1; 3];
        for axis in [2, 1].into_iter().filter(|&axis| self.axes[axis]) {
            let divisors: Vec<u32> =
                (1..=left.isqrt().max(left.min(4))).filter(|&it| left.is_multiple_of(it)).collect();
            size[axis] = *pick(&divisors, rng).expect("1 divides everything");
            left /= size[axis];
        }
        size[0] = left;
        let count =
            std::array::from_fn(|axis| if self.axes[axis] { rng.u32(2..6).min(self.max_groups[axis]) } else { 1 });
        let mut dispatch = Dispatch::new(self.required.unwrap_or(size), count);
        dispatch.groups = (0..groups).map(|_| count.map(|count| rng.u32(..count) >> rng.u32(..3))).collect();
        dispatch.groups.sort_unstable();
        dispatch.groups.dedup();
        dispatch.global_offset = self.axes.map(|is_used| if is_used && rng.bool() { rng.u64(..16) } else { 0 });
        dispatch.id = rng.u64(..);
        dispatch
    }
}

/// An attribute that lists numbers.
fn numbers<const N: usize>(function: &Function, name: &str) -> Option<[u32; N]> {
    let numbers = function.attributes.string(name)?.split(',').map(|text| text.trim().parse().ok());
    numbers.collect::<Option<Vec<u32>>>()?.try_into().ok()
}

//! How many registers a function may use, and how many waves a SIMD then holds.

use super::Processor;
use super::kernel::{Input, first_number, group_size, numbers};
use super::platform::Pool;
use crate::ir::{Attributes, Function, Module};

const MAX_GROUP_SIZE: u32 = 1024;
const SIMDS_OF_A_GROUP: u32 = 4;
/// What an instruction can name, of VGPRs and of AGPRs.
const NUMBERED_VGPRS: u16 = 256;
/// A wave's AGPRs start at a multiple of this.
pub const AGPR_ALIGN: u16 = 4;
const TRAP_HANDLER_SGPRS: u32 = 16;

/// What the attributes of a function, kernel or not, allow. As in `llc`, one that cannot be met is ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The VGPRs that it may use.
    pub vgprs: u16,
    /// The AGPRs that it may use besides.
    pub agprs: u16,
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
        let (attributes, platform) = (&function.attributes, processor.platform());
        let max_group_size = match numbers(attributes, "amdgpu-flat-work-group-size").as_deref() {
            Some(&[least, most]) if 1 <= least && least <= most && most <= MAX_GROUP_SIZE => most,
            _ => MAX_GROUP_SIZE,
        };
        let for_one_group = max_group_size.div_ceil(processor.lanes).div_ceil(SIMDS_OF_A_GROUP);
        let asked = match numbers(attributes, "amdgpu-waves-per-eu").as_deref() {
            Some(&[least]) => Some((least, platform.waves)),
            Some(&[least, most]) => Some((least, most)),
            _ => None,
        };
        let possible = |&(least, most): &(u32, u32)| for_one_group <= least && least <= most && most <= platform.waves;
        let (min_waves, max_waves) = asked.filter(possible).unwrap_or((for_one_group, platform.waves));
        let (most, least_vgprs) = (processor.vgprs_for(min_waves), least_vgprs(processor, max_waves));
        let asked = first_number(attributes, "amdgpu-num-vgpr").filter(|&asked| asked > 0);
        let asked = asked.map(|asked| asked.saturating_mul(1 + u32::from(platform.agprs)));
        let both = asked.map_or(most, |asked| asked.max(least_vgprs.into()).min(most.into()) as u16);
        let (vgprs, agprs) = if platform.agprs { split(attributes, both) } else { (both, 0) };
        Self {
            vgprs,
            agprs,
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

fn least_vgprs(processor: &Processor, max_waves: u32) -> u16 {
    let waves = max_waves.max(processor.occupancy(processor.vgprs_for(1), 0));
    let (pool, most) = (processor.vgpr_pool(), processor.platform().waves);
    let share = |waves: u32| pool.count / waves / pool.granule * pool.granule;
    if share(waves) == share(most) {
        return 1;
    }
    ((share(waves) - pool.granule).min(share(waves + 1)) as u16 + 1).min(processor.vgprs_for(1))
}

/// The VGPRs and AGPRs among so many registers: half of each, unless `amdgpu-agpr-alloc` says how many AGPRs.
fn split(attributes: &Attributes, both: u16) -> (u16, u16) {
    let bounded = |count: u32| count.min(both.min(NUMBERED_VGPRS).into()) as u16;
    let (least, most) = match numbers(attributes, "amdgpu-agpr-alloc").as_deref() {
        Some(&[least]) => (bounded(least).next_multiple_of(AGPR_ALIGN), NUMBERED_VGPRS),
        Some(&[least, most]) => (bounded(least).next_multiple_of(AGPR_ALIGN), bounded(most)),
        _ => (both / 2, both / 2),
    };
    let vgprs = both.saturating_sub(least).min(NUMBERED_VGPRS);
    (vgprs, most.max(least).min(both - vgprs))
}

fn sgpr_limit(attributes: &Attributes, processor: &Processor, min_waves: u32, max_waves: u32) -> u16 {
    let platform = processor.platform();
    let (named, numbered) = (u32::from(processor.named_sgprs(true, true)), u32::from(platform.numbered_sgprs));
    let (least, most) = platform.sgprs.map_or((0, numbered + named), |Pool { count, granule }| {
        let share = |waves: u32| (count / waves - TRAP_HANDLER_SGPRS) / granule * granule;
        let least = if max_waves < platform.waves { numbered.min(share(max_waves + 1) + 1) } else { 0 };
        (least, share(min_waves).min(numbered.next_multiple_of(granule)))
    });
    let preloaded = Input::ALL.into_iter().map(|input| u32::from(input.sgprs())).sum::<u32>();
    let asked = first_number(attributes, "amdgpu-num-sgpr").filter(|&asked| asked > named);
    let asked = asked.map(|asked| asked.max(preloaded + named)).filter(|asked| (least..=most).contains(asked));
    (asked.unwrap_or(most) - named).min(numbered) as u16
}

impl Processor {
    /// How many waves a SIMD holds when each needs these registers. `vgprs` are [all vector
    /// registers](Self::vector_registers), and `sgprs` counts the [named](Self::named_sgprs) too.
    pub fn occupancy(&self, vgprs: u16, sgprs: u16) -> u32 {
        let (platform, pool) = (self.platform(), self.vgpr_pool());
        let by_vgprs = pool.count / u32::from(vgprs.max(1)).next_multiple_of(pool.granule);
        let steps = platform.sgpr_steps.iter().filter(|&&most| u32::from(sgprs) > most).count() as u32;
        by_vgprs.clamp(1, platform.waves - steps)
    }

    /// The most [vector registers](Self::vector_registers) with which a SIMD holds this many waves, or as many as it can.
    pub fn vgprs_for(&self, waves: u32) -> u16 {
        let (platform, Pool { count, granule }) = (self.platform(), self.vgpr_pool());
        let share = count / waves.clamp(1, platform.waves) / granule * granule;
        (share as u16).min(NUMBERED_VGPRS * (1 + u16::from(platform.agprs)))
    }

    /// What VGPRs and AGPRs together take of the register file.
    pub fn vector_registers(&self, vgprs: u16, agprs: u16) -> u16 {
        if agprs == 0 { vgprs } else { vgprs.next_multiple_of(AGPR_ALIGN) + agprs }
    }

    /// The SGPRs that a wave needs above the numbered ones: VCC, the XNACK mask and flat scratch, in this order.
    pub fn named_sgprs(&self, vcc: bool, flat_scratch: bool) -> u16 {
        let platform = self.platform();
        match platform.sgprs {
            Some(_) if platform.architected_scratch || flat_scratch && platform.flat_scratch => 6,
            Some(_) if self.has_feature("xnack") => 4,
            _ => 2 * u16::from(vcc),
        }
    }

    /// With half the lanes, the same storage makes twice the registers.
    fn vgpr_pool(&self) -> Pool {
        let (Pool { count, granule }, factor) = (self.platform().vgprs, 64 / self.lanes);
        Pool { count: count * factor, granule: granule * factor }
    }
}

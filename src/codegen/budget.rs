//! The registers that allocation may give out.

use crate::saturate::Skeleton;
use crate::target::{File, Processor, Register, abi};

/// The fewest VGPRs with which a function can pass arguments and keep anything across a call.
const FEWEST_FOR_CALLS: u16 = 48;

/// What a function may use, and at what price.
#[derive(Clone, Debug)]
pub struct Budget {
    processor: &'static Processor,
    /// One more than the highest number, for VGPRs and for SGPRs.
    pub ends: [u16; 2],
    /// How many AGPRs can take spills.
    pub agprs: u16,
    pub is_kernel: bool,
    pub calls: bool,
    /// Whether it may reach the stack.
    pub has_stack: bool,
    /// Whether no inactive lane holds anything while code runs on the whole wave, so that such code may use any VGPR.
    pub owns_all_lanes: bool,
    /// The VGPRs that are kept for the frame.
    pub withheld: Vec<u16>,
}

impl Budget {
    pub fn new(skeleton: &Skeleton, processor: &'static Processor, calls: bool, uses_stack: bool) -> Self {
        let (limits, is_kernel) = (skeleton.limits, skeleton.is_kernel);
        let follows_abi = calls || !is_kernel;
        let least = if calls {
            FEWEST_FOR_CALLS
        } else if follows_abi {
            40
        } else {
            0
        };
        let ends = [limits.vgprs.max(least), limits.sgprs.max(least).min(abi::SGPR_COUNT)];
        // Those that callees preserve would have to be saved, which is no better than a spill.
        let agprs = if calls {
            0
        } else if is_kernel {
            limits.agprs
        } else {
            limits.agprs.min(abi::FIRST_PRESERVED_AGPR)
        };
        Self {
            processor,
            ends,
            agprs,
            is_kernel,
            calls,
            has_stack: follows_abi || uses_stack,
            owns_all_lanes: false,
            withheld: Vec::new(),
        }
    }

    pub fn offers(&self, file: File, number: u16) -> bool {
        let linkage = abi::RETURN_ADDRESS.first..=abi::FRAME_POINTER.first;
        number < self.ends[file as usize]
            && match file {
                File::Vector => !self.withheld.contains(&number),
                File::Scalar
                    if self.processor.scratch_descriptor().is_some_and(|it| it.numbers().contains(&number)) =>
                {
                    !self.has_stack
                }
                File::Scalar => self.is_kernel && !self.calls || !linkage.contains(&number),
            }
    }

    /// Whether a VGPR ends a block, and owning the next one too is not allowed or costs a wave.
    pub fn is_last_of_its_wave(&self, number: u16) -> bool {
        let waves = |vgprs| self.processor.occupancy(vgprs, 0);
        Register::vector(number, 1).ends_block()
            && (number + 1 >= self.ends[0] || waves(number + 2) < waves(number + 1))
    }

    /// Whether using a register means saving it for the caller.
    pub fn must_save(&self, file: File, number: u16) -> bool {
        !self.is_kernel && self.processor.preserves(file, number)
    }

    /// How many of the registers on offer pass a test.
    pub fn count(&self, file: File, test: impl Fn(u16) -> bool) -> u16 {
        (0..self.ends[file as usize]).filter(|&number| self.offers(file, number) && test(number)).count() as u16
    }

    /// Whether a VGPR could hold the frame's values throughout.
    pub fn survives_calls(&self, number: u16) -> bool {
        !self.calls || self.processor.preserves(File::Vector, number)
    }

    /// Keeps more VGPRs for the frame, if there are any: one, or a quarter as many again.
    pub fn withhold(&mut self) -> bool {
        let spare =
            (0..self.ends[0]).rev().filter(|&number| self.offers(File::Vector, number) && self.survives_calls(number));
        let spare: Vec<u16> = spare.take(1 + self.withheld.len() / 4).collect();
        self.withheld.extend(&spare);
        !spare.is_empty()
    }
}

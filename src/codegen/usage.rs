//! What a function's code needs from the wave that runs it.

use super::Listing;
use crate::ir::GlobalId;
use crate::target::kernel::Inputs;
use crate::target::{File, Register};

/// The resources of one function, without those of its callees.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// The VGPRs, from 0 to the highest that it touches.
    pub vgprs: u16,
    /// The same for the SGPRs that have a number.
    pub sgprs: u16,
    /// Whether it touches VCC.
    pub vcc: bool,
    /// Whether it sets up flat scratch, or relies on it.
    pub flat_scratch: bool,
    /// The bytes of its own frame, for each lane.
    pub stack_bytes: u32,
    /// What it calls by name.
    pub callees: Vec<GlobalId>,
    /// Whether it calls a computed address.
    pub calls_unknown: bool,
    /// What a kernel wants in registers when it starts.
    pub inputs: Inputs,
    /// How many VGPRs it spills.
    pub vgpr_spills: u32,
    /// How many SGPRs it spills.
    pub sgpr_spills: u32,
}

impl Listing {
    /// What it needs.
    pub fn usage(&self) -> Usage {
        let mut touched = self.ops.iter().flat_map(|op| op.reads().chain(op.results.iter().copied()));
        Usage {
            vgprs: self.registers(File::Vector),
            sgprs: self.registers(File::Scalar),
            vcc: touched.any(|register| register.overlaps(Register::VCC)),
            ..Usage::default()
        }
    }
}

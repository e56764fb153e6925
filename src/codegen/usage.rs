//! What a function's code needs from the wave that runs it.

use super::code::{Action, Op};
use crate::ir::GlobalId;
use crate::target::kernel::Inputs;
use crate::target::{File, Processor, Register, abi};

/// The resources of one function, without those of its callees.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// The VGPRs, from 0 to the highest that it touches.
    pub vgprs: u16,
    /// The same for the AGPRs.
    pub agprs: u16,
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

impl Usage {
    /// Adds what the ops touch and call.
    pub(super) fn with_ops(mut self, ops: &[Op<Register>], processor: &Processor) -> Self {
        for op in ops {
            if let Some(amount) = op.faulty_amount(processor).filter(|amount| amount.ends_block()) {
                self.vgprs = self.vgprs.max(amount.numbers().end + 1);
            }
            for register in op.reads().chain(op.results.iter().copied()) {
                let end = register.numbers().end;
                match register.file {
                    File::Vector if register.is_accumulator() => {
                        self.agprs = self.agprs.max(end - Register::FIRST_AGPR)
                    }
                    File::Vector => self.vgprs = self.vgprs.max(end),
                    File::Scalar if end <= abi::SGPR_COUNT => self.sgprs = self.sgprs.max(end),
                    File::Scalar => self.vcc |= register.overlaps(Register::VCC),
                }
            }
            if let Action::Call(callee) = op.action {
                self.callees.extend(callee);
                self.calls_unknown |= callee.is_none();
                self.sgprs = self.sgprs.max(abi::STACK_POINTER.numbers().end);
            }
        }
        self.callees.sort_unstable();
        self.callees.dedup();
        self
    }
}

//! Dual issue: two vector instructions in one `v_dual_… :: v_dual_…`.

use super::{Instruction, Processor, Register};

/// The places in a pair that an instruction can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DualPlaces {
    /// The first or the second.
    Either,
    /// Only the second.
    Second,
}

/// An operand of one instruction of a pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DualOperand {
    /// A VGPR or an SGPR.
    Register(Register),
    /// An inline constant.
    Inline,
    /// The literal, which the two share.
    Literal(u32),
}

/// One instruction of a pair, in its short encoding. Both read their operands before either writes.
#[derive(Clone, Copy, Debug)]
pub struct DualHalf<'a> {
    /// The instruction.
    pub instruction: &'a Instruction,
    /// The number of the VGPR that it writes.
    pub destination: u16,
    /// All its operands, a tied one and VCC included.
    pub operands: &'a [DualOperand],
}

/// The banks that the VGPRs of each operand's place are spread over.
const BANKS: [u16; 3] = [4, 4, 2];

impl DualHalf<'_> {
    /// Whether a pair that the encoding allows is also free of two faults, which `llc` 22 does not avoid yet: the wait for
    /// a source can be lost where the two in its place are both even or both odd, and the second half may see what the
    /// first writes.
    pub fn is_safe_before(self, second: Self) -> bool {
        let shares_parity = |(one, other): (&DualOperand, &DualOperand)| {
            one.vgpr().zip(other.vgpr()).is_some_and(|(a, b)| a % 2 == b % 2)
        };
        !self.operands.iter().zip(second.operands).any(shares_parity)
            && second.operands.iter().all(|operand| operand.vgpr() != Some(self.destination))
    }
}

impl DualOperand {
    fn vgpr(&self) -> Option<u16> {
        match *self {
            Self::Register(register) if register.file == super::File::Vector => Some(register.first),
            _ => None,
        }
    }
}

impl Processor {
    /// Whether it issues pairs at all.
    pub fn has_dual_issue(&self) -> bool {
        self.lanes == 32 && self.has_feature("dual-issue")
    }

    /// An instruction's name in a pair.
    pub fn dual_mnemonic(&self, instruction: &Instruction) -> String {
        self.mnemonic(instruction).replacen("v_", "v_dual_", 1)
    }

    /// Why two instructions cannot be a pair in this order, on a processor that issues pairs.
    pub fn dual_conflict(&self, first: DualHalf, second: DualHalf) -> Option<&'static str> {
        let vgpr = DualOperand::vgpr;
        let shares_bank = |((one, other), banks)| vgpr(one).zip(vgpr(other)).is_some_and(|(a, b)| (a ^ b) % banks == 0);
        let all = || first.operands.iter().chain(second.operands);
        let distinct = |counted: &dyn Fn(&DualOperand) -> bool| {
            all().enumerate().filter(|&(at, one)| counted(one) && !all().take(at).any(|other| other == one)).count()
        };
        if first.instruction.dual != Some(DualPlaces::Either) || second.instruction.dual.is_none() {
            Some("an instruction cannot take its place in the pair")
        } else if first.destination % 2 == second.destination % 2 {
            Some("one destination must be even and the other odd")
        } else if first.operands.iter().zip(second.operands).zip(BANKS).any(shares_bank) {
            Some("two operands in the same place share a bank of VGPRs")
        } else if distinct(&|operand| matches!(operand, DualOperand::Literal(_))) > 1 {
            Some("a pair has one literal")
        } else if distinct(&|operand| *operand != DualOperand::Inline && vgpr(operand).is_none()) > self.constant_bus {
            Some("the pair reads too many SGPRs and literals")
        } else {
            None
        }
    }
}

//! Which operands each encoding takes.

use std::fmt;

use smallvec::SmallVec;

use super::{Dpp, Family, Instruction, Isa, Modifiers, Part, Port, Processor};
use crate::ops::{Bits, Format, Op};
use crate::term::InstId;

/// The floats that cost no literal: their text, and their bits in f16, f32 and f64.
const INLINE_FLOATS: [(&str, [u64; 3]); 9] = [
    ("0.5", [0x3800, 0x3f00_0000, 0x3fe0 << 48]),
    ("-0.5", [0xb800, 0xbf00_0000, 0xbfe0 << 48]),
    ("1.0", [0x3c00, 0x3f80_0000, 0x3ff0 << 48]),
    ("-1.0", [0xbc00, 0xbf80_0000, 0xbff0 << 48]),
    ("2.0", [0x4000, 0x4000_0000, 0x4000 << 48]),
    ("-2.0", [0xc000, 0xc000_0000, 0xc000 << 48]),
    ("4.0", [0x4400, 0x4080_0000, 0x4010 << 48]),
    ("-4.0", [0xc400, 0xc080_0000, 0xc010 << 48]),
    // 1/2π, in digits that round to the hardware's constant in each format.
    ("0.15915494309189532", [0x3118, 0x3e22_f983, 0x3fc4_5f30_6dc9_c882]),
];

/// A constant that fits in the operand's field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Inline {
    /// -16 to 64.
    Integer(i8),
    /// One of a few floats, by position.
    Float(u8),
}

impl Inline {
    /// The inline constant that gives one lane of a port these low bits.
    pub fn find(lane: &Bits, port: Port) -> Option<Self> {
        let unsigned = lane.to_u128()?;
        if let Some(small) = [unsigned as i128, lane.to_i128()?].into_iter().find(|n| (-16..=64).contains(n)) {
            return Some(Self::Integer(small as i8));
        }
        let column = match port.ty.format()? {
            Format::F16 if port.float => 0,
            Format::F32 => 1,
            Format::F64 => 2,
            _ => return None,
        };
        INLINE_FLOATS.iter().position(|(_, bits)| u128::from(bits[column]) == unsigned).map(|at| Self::Float(at as u8))
    }
}

impl fmt::Display for Inline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Integer(value) => write!(f, "{value}"),
            Self::Float(at) => f.write_str(INLINE_FLOATS[usize::from(at)].0),
        }
    }
}

/// Where an operand comes from, as far as legality goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// VGPRs.
    Vgpr,
    /// SGPRs, a lane mask included. Equal keys are the same registers, which the constant bus carries once.
    Sgpr(u64),
    /// SCC.
    Scc,
    /// An inline constant.
    Inline,
    /// 32 bits after the instruction.
    Literal(u32),
}

impl Origin {
    /// The literal that gives a port these bits. An f64's literal is its upper word.
    pub fn literal(bits: &Bits, port: Port) -> Option<u32> {
        let value = bits.low_u64();
        match port.ty.bits() {
            ..=32 => Some(value as u32),
            _ if port.ty.lanes() > 1 => None,
            // The assembler would take a small upper word for an inline integer.
            64 if port.float => {
                Some((value >> 32) as u32).filter(|&upper| value as u32 == 0 && !(-16..=64).contains(&(upper as i32)))
            }
            // Below 2^31 it does not matter whether the hardware extends with zeros or with the sign.
            64 => (value < 1 << 31).then_some(value as u32),
            _ => None,
        }
    }
}

/// An operand, as far as legality goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source {
    /// Where it comes from.
    pub origin: Origin,
    /// What is done to it.
    pub modifiers: Modifiers,
}

/// A way to encode an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// The only encoding of anything that is not a vector ALU instruction.
    Plain,
    /// VOP1, VOP2 or VOPC. Lane masks are in VCC.
    Short,
    /// VOP3.
    Long,
    /// The short encoding with parts of registers. Lane masks are in VCC, but for a comparison's result.
    Sdwa,
    /// VOP3P.
    Packed,
    /// The short encoding with its first operand from another lane.
    Dpp(Dpp),
}

/// An encoding that takes some operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoded {
    /// The instruction: the one asked for, or its twin if `swapped`.
    pub instruction: InstId,
    /// The encoding.
    pub encoding: Encoding,
    /// Whether the first two operands change places.
    pub swapped: bool,
    /// The size in bytes.
    pub bytes: u32,
}

impl Instruction {
    /// Whether this encoding puts the instruction's lane masks, operands and results, in VCC.
    pub fn needs_vcc(&self, encoding: Encoding) -> bool {
        let has_mask = self.operands.iter().chain(&self.results).any(|port| port.is_bit());
        match encoding {
            Encoding::Short | Encoding::Dpp(_) => has_mask,
            Encoding::Sdwa => has_mask && self.family != Family::Vopc,
            Encoding::Long => self.implicit.is_some(),
            Encoding::Plain | Encoding::Packed => false,
        }
    }

    /// Whether an operand takes `neg` or `abs` in some encoding.
    pub fn takes_sign_modifiers(&self, port: Port) -> bool {
        self.family.is_vector_alu() && (port.float || self.sign_modifiers && !port.is_bit())
    }
}

impl Processor {
    /// The inline constant that gives one lane of a port these low bits here.
    pub fn inline(&self, lane: &Bits, port: Port) -> Option<Inline> {
        Inline::find(lane, port).filter(|inline| match *inline {
            _ if port.ty.width() == 16 && !self.traits.narrow => false,
            Inline::Float(at) => self.traits.inverse_two_pi || usize::from(at) + 1 < INLINE_FLOATS.len(),
            Inline::Integer(_) => true,
        })
    }

    /// Whether this encoding puts the instruction's lane masks, operands and results, in VCC.
    pub fn needs_vcc(&self, instruction: &Instruction, encoding: Encoding) -> bool {
        match encoding {
            Encoding::Sdwa if !self.traits.sdwa_scalars => instruction.needs_vcc(Encoding::Short),
            Encoding::Dpp(_) if self.is_long_only(instruction) => instruction.needs_vcc(Encoding::Long),
            _ => instruction.needs_vcc(encoding),
        }
    }

    /// Whether an instruction's first result must share no register with its operands.
    pub fn needs_distinct_result(&self, instruction: &Instruction) -> bool {
        instruction.name.starts_with("v_mad_")
            && instruction.results[0].registers() == 2
            && self.has_feature("faulty-mad-overlap")
    }

    /// Whether an instruction's first operand, in a VGPR that [ends a block](super::Register::ends_block), needs the wave to own
    /// the next one too.
    pub fn reads_past_amount(&self, instruction: &Instruction) -> bool {
        instruction.family == Family::Vop3
            && instruction.operands[0].ty.bits() == 6
            && self.has_feature("faulty-shift-amount")
    }

    /// The short twin of a multiply-add, which overwrites its addend.
    pub fn accumulating(&self, instruction: &Instruction) -> Option<&'static Instruction> {
        let ty = instruction.name.strip_prefix("v_fma_")?;
        let twin = [("f32", "v_fmac_f32"), ("f64", "v_fmac_f64")].into_iter().find(|&(own, _)| own == ty)?.1;
        Some(Isa::get().required(twin)).filter(|twin| self.has(twin))
    }

    /// The encodings that an instruction has, but for DPP, the smallest first.
    pub fn encodings(&self, instruction: &Instruction) -> &'static [Encoding] {
        match self.family(instruction) {
            Family::Vop3 | Family::CountLanes | Family::PermuteRows => &[Encoding::Long],
            Family::Vop3p => &[Encoding::Packed],
            family if !family.has_short_encoding() => &[Encoding::Plain],
            _ if instruction.literal.is_some() => &[Encoding::Short],
            _ if self.names_halves(instruction) => &[Encoding::Long],
            _ if instruction.is_dot_product() => &[Encoding::Short],
            // An instruction that is short on some processors only has no SDWA there.
            family if !self.traits.sdwa || instruction.tied || family != instruction.family => {
                &[Encoding::Short, Encoding::Long]
            }
            _ => &[Encoding::Short, Encoding::Long, Encoding::Sdwa],
        }
    }

    /// The smallest encoding that takes these operands and writes `destination`, keeping the rest of the register.
    /// Unless `may_need_vcc`, only encodings that leave the choice of lane masks free are tried.
    pub fn encode(
        &self,
        instruction: &Instruction,
        sources: &[Source],
        destination: Part,
        may_need_vcc: bool,
    ) -> Option<Encoded> {
        let literal = 4 * u32::from(sources.iter().any(|source| matches!(source.origin, Origin::Literal(_))));
        let allowed = |encoding: &&Encoding| may_need_vcc || !self.needs_vcc(instruction, **encoding);
        self.encodings(instruction).iter().filter(allowed).find_map(|&encoding| {
            let bytes = literal + if matches!(encoding, Encoding::Plain | Encoding::Short) { 4 } else { 8 };
            if self.accepts(instruction, encoding, sources, destination) {
                return Some(Encoded { instruction: instruction.id, encoding, swapped: false, bytes });
            }
            // Only the short encoding treats its two operands differently.
            let twin = instruction.swapped.filter(|_| encoding == Encoding::Short)?;
            let mut swapped = SmallVec::<[Source; Op::MAX_OPERANDS]>::from_slice(sources);
            swapped.swap(0, 1);
            let accepted = self.accepts(&Isa::get()[twin], encoding, &swapped, destination);
            accepted.then_some(Encoded { instruction: twin, encoding, swapped: true, bytes })
        })
    }

    /// Whether the instruction has this encoding, and that takes these operands and this destination.
    pub fn accepts(
        &self,
        instruction: &Instruction,
        encoding: Encoding,
        sources: &[Source],
        destination: Part,
    ) -> bool {
        let is_literal = |source: &Source| matches!(source.origin, Origin::Literal(_));
        let distinct = |counted: fn(&Source) -> bool| {
            let first = |at: &usize| !sources[..*at].iter().any(|earlier| earlier.origin == sources[*at].origin);
            (0..sources.len()).filter(|&at| counted(&sources[at])).filter(first).count()
        };
        let every = |test: &dyn Fn(&Source, Port) -> bool| {
            sources.iter().zip(&instruction.operands).all(|(source, &port)| test(source, port))
        };
        let unmodified = || every(&|source, _| source.modifiers == Modifiers::default());
        if !self.encodings(instruction).contains(&encoding)
            || destination != Part::Whole && encoding != Encoding::Sdwa
            || distinct(is_literal) > 1
            || instruction.literal.is_some_and(|at| !is_literal(&sources[at]))
        {
            return false;
        }
        if encoding == Encoding::Plain {
            // `s_cmpk` has a register where others have a destination.
            let is_constant = instruction.literal == Some(1) && !matches!(sources[0].origin, Origin::Sgpr(_));
            return unmodified() && every(&|source, _| source.origin != Origin::Vgpr) && !is_constant;
        }
        let bus = if instruction.one_scalar { 1 } else { self.constant_bus };
        // One literal takes two slots if it is read as 32 bits and as 64.
        let has_literal = |registers| !every(&|source, port| !is_literal(source) || port.registers() != registers);
        let again = usize::from(has_literal(1) && has_literal(2));
        if distinct(|source| matches!(source.origin, Origin::Sgpr(_) | Origin::Literal(_))) + again > bus
            || instruction.tied
                && sources
                    .last()
                    .is_some_and(|last| *last != Source { origin: Origin::Vgpr, modifiers: Modifiers::default() })
        {
            return false;
        }
        match encoding {
            Encoding::Short if instruction.clamp => false,
            Encoding::Short => {
                let second = if instruction.literal == Some(1) { 2 } else { 1 };
                unmodified() && sources.get(second).is_none_or(|second| second.origin == Origin::Vgpr)
            }
            _ if sources.iter().any(is_literal)
                && (encoding == Encoding::Sdwa || !self.traits.long_literals || instruction.is_mix()) =>
            {
                false
            }
            Encoding::Long => every(&|&Source { modifiers, .. }, port| {
                // The field for `abs` holds the second destination where there is one.
                (!modifiers.changes_sign() || instruction.takes_sign_modifiers(port))
                    && (!modifiers.abs || instruction.results.len() == 1)
                    && !modifiers.sext
                    && (modifiers.part == Part::Whole
                        || modifiers.part == Part::Half(1) && port.ty.bits() == 16 && self.has_op_sel(instruction))
            }),
            Encoding::Sdwa => {
                instruction.results[0].ty.bits() <= 32
                    && (destination == Part::Whole || instruction.family != Family::Vopc)
                    && every(&|&Source { modifiers, origin }, port| {
                        port.ty.bits() <= 32
                            && (self.traits.sdwa_scalars || origin == Origin::Vgpr || port.is_bit())
                            && !(modifiers.sext && instruction.takes_sign_modifiers(port))
                            && (port.float || !modifiers.changes_sign())
                    })
            }
            _ if instruction.is_dot_product() => unmodified(),
            _ => every(&|&Source { modifiers, .. }, port| {
                matches!(modifiers.part, Part::Whole | Part::Half(1))
                    && !modifiers.abs
                    && !modifiers.sext
                    && (port.float || !modifiers.changes_sign())
            }),
        }
    }
}

//! Fixed patterns in which lanes read each other: the DPP modifier and `ds_swizzle_b32`.

use std::fmt;

use super::{Family, Instruction, Modifiers, Origin, Port, Processor, Source};

/// The lanes of a wave.
const WAVE: u32 = 64;
/// The lanes of a row, and of a bank within it.
const ROW: u32 = 16;
const BANK: u32 = 4;

/// Which lane the first operand of a DPP instruction comes from. "Left" is toward lane 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DppControl {
    /// Within each four lanes, by position.
    QuadPerm([u8; 4]),
    /// From 1 to 15 lanes above, within a row of 16.
    RowShiftLeft(u8),
    /// From 1 to 15 lanes below, within a row.
    RowShiftRight(u8),
    /// The same, wrapping round.
    RowRotateRight(u8),
    /// From the next lane.
    WaveShiftLeft,
    /// The same, wrapping round.
    WaveRotateLeft,
    /// From the lane before.
    WaveShiftRight,
    /// The same, wrapping round.
    WaveRotateRight,
    /// Each row backward.
    RowMirror,
    /// Each eight lanes backward.
    RowHalfMirror,
    /// From the last lane of the row before.
    RowBroadcast15,
    /// From lane 31, in the rows after it.
    RowBroadcast31,
    /// From one lane of the row.
    RowShare(u8),
    /// From the lane of the row whose number differs in these bits.
    RowXmask(u8),
}

impl DppControl {
    /// Those with no parameter, with their codes and their text.
    const FIXED: [(Self, u32, &str); 8] = [
        (Self::WaveShiftLeft, 0x130, "wave_shl:1"),
        (Self::WaveRotateLeft, 0x134, "wave_rol:1"),
        (Self::WaveShiftRight, 0x138, "wave_shr:1"),
        (Self::WaveRotateRight, 0x13c, "wave_ror:1"),
        (Self::RowMirror, 0x140, "row_mirror"),
        (Self::RowHalfMirror, 0x141, "row_half_mirror"),
        (Self::RowBroadcast15, 0x142, "row_bcast:15"),
        (Self::RowBroadcast31, 0x143, "row_bcast:31"),
    ];

    /// The control with this number in the encoding, which `llvm.amdgcn.update.dpp` takes too.
    pub fn from_code(code: u32) -> Option<Self> {
        let amount = (code % ROW) as u8;
        match code {
            0..=0xff => Some(Self::QuadPerm([0, 2, 4, 6].map(|at| (code >> at & 3) as u8))),
            0x101..=0x10f => Some(Self::RowShiftLeft(amount)),
            0x111..=0x11f => Some(Self::RowShiftRight(amount)),
            0x121..=0x12f => Some(Self::RowRotateRight(amount)),
            0x150..=0x15f => Some(Self::RowShare(amount)),
            0x160..=0x16f => Some(Self::RowXmask(amount)),
            _ => Self::FIXED.iter().find(|(_, known, _)| *known == code).map(|&(control, ..)| control),
        }
    }

    /// Every control.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..0x200).filter_map(Self::from_code)
    }

    /// The lane that `lane` reads, if there is one.
    pub fn source(self, lane: u32) -> Option<u32> {
        let (row, place) = (lane - lane % ROW, lane % ROW);
        match self {
            Self::QuadPerm(picks) => Some(lane - lane % 4 + u32::from(picks[lane as usize % 4])),
            Self::RowShiftLeft(by) => Some(place + u32::from(by)).filter(|&from| from < ROW).map(|from| row + from),
            Self::RowShiftRight(by) => place.checked_sub(by.into()).map(|from| row + from),
            Self::RowRotateRight(by) => Some(row + place.wrapping_sub(by.into()) % ROW),
            Self::WaveShiftLeft => Some(lane + 1).filter(|&from| from < WAVE),
            Self::WaveRotateLeft => Some((lane + 1) % WAVE),
            Self::WaveShiftRight => lane.checked_sub(1),
            Self::WaveRotateRight => Some(lane.wrapping_sub(1) % WAVE),
            Self::RowMirror => Some(lane ^ 15),
            Self::RowHalfMirror => Some(lane ^ 7),
            Self::RowBroadcast15 => row.checked_sub(1),
            Self::RowBroadcast31 => (lane > 31).then_some(31),
            Self::RowShare(from) => Some(row + u32::from(from)),
            Self::RowXmask(bits) => Some(lane ^ u32::from(bits)),
        }
    }
}

impl fmt::Display for DppControl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::QuadPerm([a, b, c, d]) => write!(f, "quad_perm:[{a},{b},{c},{d}]"),
            Self::RowShiftLeft(by) => write!(f, "row_shl:{by}"),
            Self::RowShiftRight(by) => write!(f, "row_shr:{by}"),
            Self::RowRotateRight(by) => write!(f, "row_ror:{by}"),
            Self::RowShare(from) => write!(f, "row_share:{from}"),
            Self::RowXmask(bits) => write!(f, "row_xmask:{bits}"),
            _ => {
                Self::FIXED.iter().filter(|(control, ..)| control == self).try_for_each(|(.., text)| f.write_str(text))
            }
        }
    }
}

/// The DPP modifier. It displays as it is written after the operands of a mnemonic that ends in `_dpp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dpp {
    /// Which lane the first operand comes from.
    pub control: DppControl,
    /// The rows that are written, a bit for each.
    pub row_mask: u8,
    /// The banks of four lanes that are written in each row.
    pub bank_mask: u8,
    /// Whether a lane with no source, or an inactive one, reads zero. Otherwise it is not written.
    pub bound_ctrl: bool,
}

/// What the first operand of a DPP instruction is in one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feed {
    /// What this lane holds.
    Lane(u32),
    /// Zero.
    Zero,
    /// Nothing: the lane keeps its destination.
    Skipped,
}

impl Dpp {
    /// The modifier that the parameter of the core operation `dpp` stands for.
    pub fn from_parameter(parameter: u32) -> Option<Self> {
        let [row_mask, bank_mask] = [12, 16].map(|at| (parameter >> at & 15) as u8);
        Some(Self {
            control: DppControl::from_code(parameter & 0xfff)?,
            row_mask,
            bank_mask,
            bound_ctrl: parameter >> 20 & 1 == 1,
        })
    }

    /// What an active lane reads when `exec` holds the active lanes.
    pub fn feed(self, lane: u32, exec: u64) -> Feed {
        let is_written = self.row_mask >> (lane / ROW) & self.bank_mask >> (lane % ROW / BANK) & 1 == 1;
        match self.control.source(lane).filter(|source| exec >> source & 1 == 1) {
            Some(source) if is_written => Feed::Lane(source),
            None if is_written && self.bound_ctrl => Feed::Zero,
            _ => Feed::Skipped,
        }
    }
}

impl fmt::Display for Dpp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { control, row_mask, bank_mask, bound_ctrl } = self;
        write!(f, "{control} row_mask:{row_mask:#x} bank_mask:{bank_mask:#x}")?;
        f.write_str(if *bound_ctrl { " bound_ctrl:1" } else { "" })
    }
}

impl Processor {
    /// Whether it has a control of DPP.
    pub fn has_dpp(&self, control: DppControl) -> bool {
        use DppControl::*;
        match control {
            WaveShiftLeft | WaveRotateLeft | WaveShiftRight | WaveRotateRight | RowBroadcast15 | RowBroadcast31 => {
                self.traits.row_broadcast
            }
            RowShare(_) | RowXmask(_) => self.traits.row_xmask,
            _ => self.traits.dpp,
        }
    }

    /// The lanes within which `ds_permute_b32` and `ds_bpermute_b32` move values.
    pub fn permuted_lanes(&self) -> u32 {
        if self.has_feature("half-wave-permute") { 32 } else { self.lanes }
    }

    /// Whether an instruction has a DPP form with these operands. [`Processor::needs_vcc`] says where its lane
    /// masks are then.
    pub fn accepts_dpp(&self, instruction: &Instruction, sources: &[Source]) -> bool {
        let is_narrow = instruction.operands.iter().chain(&instruction.results).all(|port| port.registers() == 1);
        let takes = |(at, (source, &port)): (usize, (&Source, &Port))| {
            let Modifiers { neg, abs, .. } = source.modifiers;
            source.modifiers == Modifiers { neg, abs, ..Modifiers::default() }
                && (!source.modifiers.changes_sign() || instruction.takes_sign_modifiers(port))
                && match source.origin {
                    Origin::Vgpr => true,
                    Origin::Sgpr(_) | Origin::Inline => at == 2 && !instruction.tied,
                    Origin::Literal(_) | Origin::Scc => false,
                }
        };
        let has_form = match self.family(instruction) {
            Family::Vop1 | Family::Vop2 => self.traits.dpp,
            Family::Vop3 => self.traits.long_dpp && !instruction.lacks_dpp,
            _ => false,
        };
        has_form
            && !instruction.clamp
            && instruction.literal.is_none()
            && is_narrow
            && sources.iter().zip(&instruction.operands).enumerate().all(takes)
    }
}

/// The pattern of `ds_swizzle_b32`, which is its offset. It displays as that option. A lane reads zero from an inactive one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Swizzle(pub u16);

impl Swizzle {
    /// The pattern in which lane `i` reads lane `(i & and | or) ^ xor` of its 32.
    pub fn bitwise(and: u8, or: u8, xor: u8) -> Self {
        Self([xor, or, and].into_iter().fold(0, |high, field| high << 5 | u16::from(field & 31)))
    }

    /// The lane that `lane` reads.
    pub fn source(self, lane: u32) -> u32 {
        let (pattern, place) = (u32::from(self.0), lane % 32);
        let field = |index: u32| pattern >> (5 * index) & 31;
        let from = match pattern {
            ..0x8000 => (place & field(0) | field(1)) ^ field(2),
            0x8000..0xc000 => place & !3 | pattern >> (2 * (place % 4)) & 3,
            0xc000..0xe000 => {
                let rotated = if field(2) & 1 == 1 { place.wrapping_sub(field(1)) } else { place + field(1) };
                place & field(0) | rotated & !field(0)
            }
            // For Fourier transforms.
            _ => place.reverse_bits() >> 27 >> field(0).count_ones() | place & field(0),
        };
        lane - place + from % 32
    }
}

impl fmt::Display for Swizzle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "offset:{:#x}", self.0)
    }
}

/// The lane that a byte address names in `ds_permute_b32` and `ds_bpermute_b32`.
pub fn addressed_lane(address: u32) -> u32 {
    address / 4 % WAVE
}

/// The lane that `lane` names by such an address, where values move within `span` lanes.
pub fn addressed_within(span: u32, lane: u32, address: u32) -> u32 {
    lane - lane % span + addressed_lane(address) % span
}

/// The lane that `lane` reads in `v_permlane16_b32`, or if `crosses` in `v_permlanex16_b32`.
pub fn row_permutation(selectors: u64, crosses: bool, lane: u32) -> u32 {
    let row = (lane - lane % ROW) ^ if crosses { ROW } else { 0 };
    row + (selectors >> (4 * (lane % ROW))) as u32 % ROW
}

/// The parameter of the core operation `row_permute`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RowPermute {
    /// Whether a lane reads the row beside its own.
    pub crosses: bool,
    /// Whether it reads an inactive lane too. Otherwise it keeps its old value then.
    pub reads_inactive: bool,
}

impl RowPermute {
    /// From the two lowest bits.
    pub fn from_parameter(parameter: u32) -> Self {
        Self { crosses: parameter & 1 != 0, reads_inactive: parameter & 2 != 0 }
    }

    /// What an active lane reads when `exec` holds the active lanes.
    pub fn feed(self, lane: u32, selectors: u64, exec: u64) -> Feed {
        let from = row_permutation(selectors, self.crosses, lane);
        if self.reads_inactive || exec >> from & 1 == 1 { Feed::Lane(from) } else { Feed::Skipped }
    }
}

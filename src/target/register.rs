//! Physical registers.

use std::fmt;
use std::ops::Range;

/// A register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum File {
    /// VGPRs: 32 bits for each lane. AGPRs have the numbers from [`Register::FIRST_AGPR`] on.
    Vector,
    /// SGPRs: 32 bits for the wave. VCC and EXEC have numbers here, as in the encodings.
    Scalar,
}

/// One register, or several in a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    /// The file.
    pub file: File,
    /// The number of the first.
    pub first: u16,
    /// How many.
    pub count: u16,
}

impl Register {
    /// The lane mask that short encodings read and write.
    pub const VCC: Self = Self::scalar(106, 2);
    /// The mask of active lanes.
    pub const EXEC: Self = Self::scalar(126, 2);
    /// The operand that messages and indexed moves take without naming it.
    pub const M0: Self = Self::scalar(124, 1);
    /// Where flat instructions find the wave's scratch memory. Its number in the encodings differs by processor, so
    /// here it has one that no processor gives to a plain SGPR.
    pub const FLAT_SCRATCH: Self = Self::scalar(122, 2);
    /// The flat address at which LDS starts. It can only be read, and only as a whole.
    pub const SHARED_BASE: Self = Self::scalar(235, 2);
    /// The flat address at which a lane's scratch memory starts. It can only be read, and only as a whole.
    pub const PRIVATE_BASE: Self = Self::scalar(237, 2);

    /// It reads as zero, and what is written to it is lost.
    pub const NULL: Self = Self::scalar(125, 1);
    /// The number that `a0` has among the VGPRs.
    pub const FIRST_AGPR: u16 = 256;

    /// The registers that have a name in place of a number. `_lo` and `_hi` name the halves of a pair.
    pub const NAMED: [(&str, Self); 7] = [
        ("vcc", Self::VCC),
        ("exec", Self::EXEC),
        ("m0", Self::M0),
        ("null", Self::NULL),
        ("flat_scratch", Self::FLAT_SCRATCH),
        ("src_shared_base", Self::SHARED_BASE),
        ("src_private_base", Self::PRIVATE_BASE),
    ];

    /// VGPRs.
    pub const fn vector(first: u16, count: u16) -> Self {
        Self { file: File::Vector, first, count }
    }

    /// AGPRs.
    pub const fn accumulator(first: u16, count: u16) -> Self {
        Self::vector(Self::FIRST_AGPR + first, count)
    }

    /// Whether it is the last VGPR of a block of 8.
    pub fn ends_block(self) -> bool {
        self.file == File::Vector && self.numbers().end.is_multiple_of(8)
    }

    /// Whether these are AGPRs.
    pub fn is_accumulator(self) -> bool {
        self.file == File::Vector && self.first >= Self::FIRST_AGPR
    }

    /// SGPRs.
    pub const fn scalar(first: u16, count: u16) -> Self {
        Self { file: File::Scalar, first, count }
    }

    /// The registers' numbers.
    pub fn numbers(self) -> Range<u16> {
        self.first..self.first + self.count
    }

    /// Each register by itself.
    pub fn singles(self) -> impl Iterator<Item = Self> {
        self.numbers().map(move |first| Self { first, count: 1, ..self })
    }

    /// Whether the two share a register.
    pub fn overlaps(self, other: Self) -> bool {
        self.file == other.file && self.first < other.first + other.count && other.first < self.first + self.count
    }

    /// What the first number of a tuple must be a multiple of.
    pub fn alignment(file: File, count: u16) -> u16 {
        match (file, count) {
            (File::Vector, _) | (File::Scalar, 1) => 1,
            (File::Scalar, 2) => 2,
            (File::Scalar, _) => 4,
        }
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, special) in Self::NAMED {
            if self.overlaps(special) {
                let half = if self.first == special.first { "_lo" } else { "_hi" };
                return write!(f, "{name}{}", if self.count < special.count { half } else { "" });
            }
        }
        let (letter, first) = match self.file {
            File::Vector if self.is_accumulator() => ('a', self.first - Self::FIRST_AGPR),
            File::Vector => ('v', self.first),
            File::Scalar => ('s', self.first),
        };
        match self.count {
            1 => write!(f, "{letter}{first}"),
            count => write!(f, "{letter}[{first}:{}]", first + count - 1),
        }
    }
}

//! Float formats and the classes of their values.

use std::ops::{BitAnd, BitOr, Not};

/// A binary floating-point format. Its methods take and give bit patterns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// IEEE half precision.
    F16,
    /// The upper half of an `F32`.
    BF16,
    /// IEEE single precision.
    F32,
    /// IEEE double precision.
    F64,
}

impl Format {
    /// The format of this width.
    pub fn of_width(width: u32, bfloat: bool) -> Option<Self> {
        match width {
            16 if bfloat => Some(Self::BF16),
            16 => Some(Self::F16),
            32 => Some(Self::F32),
            64 => Some(Self::F64),
            _ => None,
        }
    }

    /// The number of bits.
    pub const fn width(self) -> u32 {
        match self {
            Self::F16 | Self::BF16 => 16,
            Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    /// The number of stored significand bits.
    pub const fn fraction_bits(self) -> u32 {
        match self {
            Self::F16 => 10,
            Self::BF16 => 7,
            Self::F32 => 23,
            Self::F64 => 52,
        }
    }

    /// The sign bit.
    pub const fn sign(self) -> u64 {
        1 << (self.width() - 1)
    }

    /// The smallest positive normal number.
    pub const fn min_normal(self) -> u64 {
        1 << self.fraction_bits()
    }

    /// Positive infinity.
    pub const fn infinity(self) -> u64 {
        self.sign() - self.min_normal()
    }

    /// The positive quiet NaN with no payload.
    pub const fn quiet_nan(self) -> u64 {
        self.infinity() | self.min_normal() >> 1
    }

    /// Whether the bits are a NaN.
    pub const fn is_nan(self, bits: u64) -> bool {
        bits & !self.sign() > self.infinity()
    }

    /// The one class that the bits are in.
    pub fn classify(self, bits: u64) -> FloatClasses {
        let positive = match bits & !self.sign() {
            magnitude if magnitude >= self.quiet_nan() => return FloatClasses::QUIET_NAN,
            magnitude if magnitude > self.infinity() => return FloatClasses::SIGNALING_NAN,
            magnitude if magnitude == self.infinity() => FloatClasses::INFINITE,
            magnitude if magnitude >= self.min_normal() => FloatClasses::NORMAL,
            0 => FloatClasses::ZERO,
            _ => FloatClasses::SUBNORMAL,
        } & FloatClasses::POSITIVE;
        if bits & self.sign() == 0 { positive } else { positive.negated() }
    }

    /// A subnormal becomes the zero of its sign.
    pub const fn flush(self, bits: u64) -> u64 {
        if bits & self.infinity() == 0 { bits & self.sign() } else { bits }
    }
}

/// A set of float classes, numbered as `llvm.is.fpclass` and `v_cmp_class` number them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FloatClasses(pub u16);

impl FloatClasses {
    /// No class.
    pub const NONE: Self = Self(0);
    /// Signaling NaNs.
    pub const SIGNALING_NAN: Self = Self(0x001);
    /// Quiet NaNs.
    pub const QUIET_NAN: Self = Self(0x002);
    /// Every NaN.
    pub const NAN: Self = Self(0x003);
    /// Both infinities.
    pub const INFINITE: Self = Self(0x204);
    /// Normal numbers.
    pub const NORMAL: Self = Self(0x108);
    /// Subnormal numbers.
    pub const SUBNORMAL: Self = Self(0x090);
    /// Both zeros.
    pub const ZERO: Self = Self(0x060);
    /// From minus infinity to minus zero.
    pub const NEGATIVE: Self = Self(0x03c);
    /// From plus zero to plus infinity.
    pub const POSITIVE: Self = Self(0x3c0);
    /// Every class.
    pub const ALL: Self = Self(0x3ff);

    /// Whether the sets have a class in common.
    pub const fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// The classes of the negations.
    pub const fn negated(self) -> Self {
        Self(self.0 & Self::NAN.0 | (((self.0 >> 2) as u8).reverse_bits() as u16) << 2)
    }

    /// The classes of the values with either sign.
    pub const fn either_sign(self) -> Self {
        Self(self.0 | self.negated().0)
    }
}

impl BitOr for FloatClasses {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for FloatClasses {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Not for FloatClasses {
    type Output = Self;
    fn not(self) -> Self {
        Self(self.0 ^ Self::ALL.0)
    }
}

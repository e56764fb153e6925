//! The lane shape that an operation works on.

use std::fmt;

use super::Format;

/// A number of lanes and the width of each. Whether lanes hold integers or floats is up to the operation.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Type(u32);

impl Type {
    /// The most lanes of a vector.
    pub const MAX_LANES: u32 = 64;
    /// The widest integer that arithmetic is done on.
    pub const MAX_WIDTH: u32 = 1024;
    /// The most bits in a value.
    pub const MAX_BITS: u32 = Self::MAX_LANES * Self::MAX_WIDTH;

    const WIDTH_BITS: u32 = 20;
    const BRAIN: u32 = 1 << 31;

    /// `lanes` lanes of `width` bits, within the limits above.
    pub const fn new(lanes: u32, width: u32) -> Self {
        debug_assert!(lanes >= 1 && lanes <= Self::MAX_LANES && lanes * width <= Self::MAX_BITS);
        Self(lanes << Self::WIDTH_BITS | width)
    }

    /// The same from numbers that may be out of range.
    pub fn checked(lanes: i128, width: i128) -> Option<Self> {
        let fits = (1..=Self::MAX_LANES.into()).contains(&lanes)
            && (1..=Self::MAX_BITS.into()).contains(&width)
            && lanes * width <= Self::MAX_BITS.into();
        fits.then(|| Self::new(lanes as u32, width as u32))
    }

    /// One lane.
    pub const fn scalar(width: u32) -> Self {
        Self::new(1, width)
    }

    /// Says whether the operation's 16-bit floats, operands or result, are bfloat.
    pub const fn with_bfloat(self, bfloat: bool) -> Self {
        Self(self.0 & !Self::BRAIN | if bfloat { Self::BRAIN } else { 0 })
    }

    /// Whether the operation's 16-bit floats are bfloat.
    pub const fn has_bfloat(self) -> bool {
        self.0 & Self::BRAIN != 0
    }

    /// The number of lanes.
    pub const fn lanes(self) -> u32 {
        (self.0 & !Self::BRAIN) >> Self::WIDTH_BITS
    }

    /// The bits in a lane.
    pub const fn width(self) -> u32 {
        self.0 & ((1 << Self::WIDTH_BITS) - 1)
    }

    /// The bits in all lanes.
    pub const fn bits(self) -> u32 {
        self.lanes() * self.width()
    }

    /// The format of a lane, if a float has this width.
    pub fn format(self) -> Option<Format> {
        Format::of_width(self.width(), self.has_bfloat())
    }

    /// The type as rules spell it: `i32`, `v2f16`.
    pub fn spelled(self, float: bool) -> String {
        let lanes = if self.lanes() > 1 { format!("v{}", self.lanes()) } else { String::new() };
        let kind = match (float, self.format()) {
            (true, Some(Format::BF16)) => "bf",
            (true, _) => "f",
            (false, _) => "i",
        };
        format!("{lanes}{kind}{}", self.width())
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelled(self.has_bfloat()))
    }
}

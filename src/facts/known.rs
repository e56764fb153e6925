//! Known bits and ranges of a value of at most 64 bits.

/// Bits that are known, and an unsigned and a signed range. Each is as tight as the others make it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Known {
    /// The bits in the value.
    pub width: u32,
    /// The bits that are 0.
    pub zeros: u64,
    /// The bits that are 1.
    pub ones: u64,
    /// The least and greatest unsigned value.
    pub unsigned: (u64, u64),
    /// The least and greatest signed value.
    pub signed: (i64, i64),
}

pub(super) fn mask(width: u32) -> u64 {
    u64::MAX.unbounded_shr(64 - width)
}

fn extend(width: u32, bits: u64) -> i64 {
    ((bits << (64 - width)) as i64) >> (64 - width)
}

impl Known {
    pub(super) fn nothing(width: u32) -> Self {
        let greatest = (mask(width) >> 1) as i64;
        Self { width, zeros: 0, ones: 0, unsigned: (0, mask(width)), signed: (!greatest, greatest) }
    }

    pub(super) fn exactly(width: u32, bits: u64) -> Self {
        let signed = extend(width, bits);
        Self { width, zeros: !bits & mask(width), ones: bits, unsigned: (bits, bits), signed: (signed, signed) }
    }

    pub(super) fn in_range(width: u32, start: u64, end: u64) -> Self {
        let last = end.wrapping_sub(1) & mask(width);
        let (least, greatest) = (extend(width, start), extend(width, last));
        Self::nothing(width)
            .within_unsigned(start.into(), last.into())
            .within_signed(least.into(), greatest.into())
            .tight()
    }

    pub(super) fn with_bits(self, zeros: u64, ones: u64) -> Self {
        Self { zeros: self.zeros | zeros & mask(self.width), ones: self.ones | ones & mask(self.width), ..self }
    }

    /// Narrows the unsigned range, unless these bounds wrap round.
    pub(super) fn within_unsigned(self, least: i128, greatest: i128) -> Self {
        if least > greatest || least >> self.width != greatest >> self.width {
            return self;
        }
        let [least, greatest] = [least, greatest].map(|bound| bound as u64 & mask(self.width));
        Self { unsigned: (self.unsigned.0.max(least), self.unsigned.1.min(greatest)), ..self }
    }

    /// Narrows the signed range, unless these bounds overflow.
    pub(super) fn within_signed(self, least: i128, greatest: i128) -> Self {
        let limit = 1i128 << (self.width - 1);
        if least > greatest || least < -limit || greatest >= limit {
            return self;
        }
        Self { signed: (self.signed.0.max(least as i64), self.signed.1.min(greatest as i64)), ..self }
    }

    /// Lets the bits and the two ranges tighten each other.
    pub(super) fn tight(mut self) -> Self {
        let (all, sign) = (mask(self.width), 1 << (self.width - 1));
        let most = !self.zeros & all;
        self.unsigned = (self.unsigned.0.max(self.ones), self.unsigned.1.min(most));
        if (self.signed.0 < 0) == (self.signed.1 < 0) {
            self = self.within_unsigned(self.signed.0.into(), self.signed.1.into());
        }
        let (least, greatest) = self.unsigned;
        self = match (least ^ greatest) & sign {
            0 => self.within_signed(extend(self.width, least).into(), extend(self.width, greatest).into()),
            _ => self.within_signed(extend(self.width, self.ones | sign).into(), (most & !sign).into()),
        };
        let shared = !u64::MAX.unbounded_shr((least ^ greatest).leading_zeros());
        self.with_bits(!least & shared, least & shared)
    }

    /// The value, if only one is left.
    pub fn value(&self) -> Option<u64> {
        (self.unsigned.0 == self.unsigned.1).then_some(self.unsigned.0)
    }

    /// Whether the value is the zero extension of its low `bits` bits.
    pub fn fits_unsigned(&self, bits: u32) -> bool {
        self.unsigned.1.unbounded_shr(bits) == 0
    }

    /// Whether the value is the sign extension of its low `bits` bits.
    pub fn fits_signed(&self, bits: u32) -> bool {
        bits > 0 && [self.signed.0, self.signed.1].iter().all(|bound| matches!(bound.unbounded_shr(bits - 1), 0 | -1))
    }

    pub(super) fn admits(&self, bits: u64) -> bool {
        bits & self.zeros == 0
            && !bits & self.ones == 0
            && (self.unsigned.0..=self.unsigned.1).contains(&bits)
            && (self.signed.0..=self.signed.1).contains(&extend(self.width, bits))
    }

    /// What follows from both.
    pub(super) fn meet(&self, other: &Self) -> Self {
        if self == other {
            return *self;
        }
        let unsigned = (self.unsigned.0.max(other.unsigned.0), self.unsigned.1.min(other.unsigned.1));
        let signed = (self.signed.0.max(other.signed.0), self.signed.1.min(other.signed.1));
        Self { unsigned, signed, ..self.with_bits(other.zeros, other.ones) }.tight()
    }

    /// What holds of a value that is one or the other.
    pub(super) fn either(&self, other: &Self) -> Self {
        Self {
            width: self.width,
            zeros: self.zeros & other.zeros,
            ones: self.ones & other.ones,
            unsigned: (self.unsigned.0.min(other.unsigned.0), self.unsigned.1.max(other.unsigned.1)),
            signed: (self.signed.0.min(other.signed.0), self.signed.1.max(other.signed.1)),
        }
    }

    pub(super) fn slice(&self, at: u32, width: u32) -> Self {
        Self::nothing(width)
            .with_bits(self.zeros >> at, self.ones >> at)
            .within_unsigned((self.unsigned.0 >> at).into(), (self.unsigned.1 >> at).into())
            .within_signed((self.signed.0 >> at).into(), (self.signed.1 >> at).into())
            .tight()
    }

    pub(super) fn concat(&self, high: &Self) -> Self {
        let join = |low: u64, high: u64| low | high << self.width;
        Self::nothing(self.width + high.width)
            .with_bits(join(self.zeros, high.zeros), join(self.ones, high.ones))
            .within_unsigned(
                join(self.unsigned.0, high.unsigned.0).into(),
                join(self.unsigned.1, high.unsigned.1).into(),
            )
            .tight()
    }

    /// The bits with the sign repeated up to bit 63: the zeros, and the ones.
    pub(super) fn sign_extended_bits(&self) -> (u64, u64) {
        (extend(self.width, self.zeros) as u64, extend(self.width, self.ones) as u64)
    }
}

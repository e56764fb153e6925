//! Bit strings of any width, with wrapping arithmetic.

use std::cmp::Ordering;
use std::fmt;

use num_bigint::BigUint;

/// A value: a width and that many bits. Lane 0 of a vector is lowest.
///
/// Binary operations take operands of one width and wrap to it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Bits {
    width: u32,
    digits: Digits,
}

/// `Small` exactly when the width is at most 128, so that equal values compare equal.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Digits {
    Small(u128),
    Big(Box<BigUint>),
}

fn big_mask(width: u32) -> BigUint {
    (BigUint::from(1u8) << width) - 1u8
}

fn low_u128(value: &BigUint) -> u128 {
    value.iter_u64_digits().take(2).enumerate().map(|(at, digit)| u128::from(digit) << (64 * at)).sum()
}

impl Bits {
    /// The low `width` bits of `value`.
    #[inline]
    pub fn new(width: u32, value: u128) -> Self {
        let digits = match width {
            0 => Digits::Small(0),
            1..=128 => Digits::Small(value & (u128::MAX >> (128 - width))),
            _ => Digits::Big(Box::new(value.into())),
        };
        Self { width, digits }
    }

    /// `value` in two's complement.
    #[inline]
    pub fn signed(width: u32, value: i128) -> Self {
        if width <= 128 { Self::new(width, value as u128) } else { Self::new(128, value as u128).sext(width) }
    }

    /// No bit set.
    pub fn zero(width: u32) -> Self {
        Self::new(width, 0)
    }

    /// Every bit set.
    pub fn ones(width: u32) -> Self {
        Self::zero(width).not()
    }

    /// Only the highest bit set.
    pub fn sign_bit(width: u32) -> Self {
        Self::new(width, 1).shl(width - 1)
    }

    /// Reads digits with an optional leading `-`, wrapping to the width.
    pub fn parse(width: u32, text: &str, radix: u32) -> Option<Self> {
        let digits = text.strip_prefix('-').unwrap_or(text);
        let magnitude = match u128::from_str_radix(digits, radix) {
            Ok(small) => Self::new(width, small),
            Err(_) => Self::from_big(width, BigUint::parse_bytes(digits.as_bytes(), radix)?),
        };
        Some(if digits.len() < text.len() { magnitude.neg() } else { magnitude })
    }

    /// The parts side by side, the first lowest.
    pub fn join(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().reduce(|low, high| low.concat(&high)).unwrap_or_else(|| Self::zero(0))
    }

    fn from_big(width: u32, value: BigUint) -> Self {
        if width <= 128 {
            Self::new(width, low_u128(&value))
        } else {
            let value = if value.bits() > width.into() { value & big_mask(width) } else { value };
            Self { width, digits: Digits::Big(Box::new(value)) }
        }
    }

    fn to_big(&self) -> BigUint {
        match &self.digits {
            Digits::Small(value) => (*value).into(),
            Digits::Big(value) => (**value).clone(),
        }
    }

    /// The number of bits.
    #[inline]
    pub fn width(&self) -> u32 {
        self.width
    }

    /// The low 128 bits.
    #[inline]
    pub fn low_u128(&self) -> u128 {
        match &self.digits {
            Digits::Small(value) => *value,
            Digits::Big(value) => low_u128(value),
        }
    }

    /// The low 64 bits.
    #[inline]
    pub fn low_u64(&self) -> u64 {
        self.low_u128() as u64
    }

    /// The unsigned value, if it fits.
    pub fn to_u128(&self) -> Option<u128> {
        (self.width - self.leading_zeros() <= 128).then(|| self.low_u128())
    }

    /// The signed value, if it fits.
    pub fn to_i128(&self) -> Option<i128> {
        if self.is_negative() { self.not().to_i128().map(|n| !n) } else { self.to_u128()?.try_into().ok() }
    }

    /// Whether no bit is set.
    pub fn is_zero(&self) -> bool {
        self.leading_zeros() == self.width
    }

    /// Whether the highest bit is set.
    pub fn is_negative(&self) -> bool {
        self.width > 0 && self.bit(self.width - 1)
    }

    /// One bit.
    pub fn bit(&self, at: u32) -> bool {
        match &self.digits {
            Digits::Small(value) => value.unbounded_shr(at) & 1 == 1,
            Digits::Big(value) => value.bit(at.into()),
        }
    }

    /// The zeros above the highest set bit.
    pub fn leading_zeros(&self) -> u32 {
        match &self.digits {
            Digits::Small(value) => value.leading_zeros() - (128 - self.width),
            Digits::Big(value) => self.width - value.bits() as u32,
        }
    }

    /// The zeros below the lowest set bit.
    pub fn trailing_zeros(&self) -> u32 {
        match &self.digits {
            Digits::Small(value) => value.trailing_zeros().min(self.width),
            Digits::Big(value) => value.trailing_zeros().map_or(self.width, |count| count as u32),
        }
    }

    /// The number of set bits.
    pub fn count_ones(&self) -> u32 {
        match &self.digits {
            Digits::Small(value) => value.count_ones(),
            Digits::Big(value) => value.count_ones() as u32,
        }
    }

    /// `width` bits from bit `at` up; zeros past the end.
    #[inline]
    pub fn slice(&self, at: u32, width: u32) -> Self {
        match &self.digits {
            Digits::Small(value) => Self::new(width, value.unbounded_shr(at)),
            Digits::Big(value) => Self::from_big(width, &**value >> at),
        }
    }

    /// Zero-extends or truncates.
    #[inline]
    pub fn zext(&self, width: u32) -> Self {
        self.slice(0, width)
    }

    /// Sign-extends or truncates.
    pub fn sext(&self, width: u32) -> Self {
        if self.is_negative() { self.not().zext(width).not() } else { self.zext(width) }
    }

    /// `high` above these bits.
    pub fn concat(&self, high: &Self) -> Self {
        let width = self.width + high.width;
        match width {
            ..=128 => Self::new(width, high.low_u128().unbounded_shl(self.width) | self.low_u128()),
            _ => Self { width, digits: Digits::Big(Box::new(high.to_big() << self.width | self.to_big())) },
        }
    }

    /// These bits `count` times over.
    pub fn splat(&self, count: u32) -> Self {
        Self::join((0..count).map(|_| self.clone()))
    }

    /// The `count` equal parts, lowest first.
    pub fn split(&self, count: u32) -> impl DoubleEndedIterator<Item = Self> + '_ {
        let width = self.width / count;
        (0..count).map(move |part| self.slice(part * width, width))
    }

    #[inline]
    fn combine(
        &self,
        other: &Self,
        small: impl FnOnce(u128, u128) -> u128,
        big: impl FnOnce(BigUint, BigUint) -> BigUint,
    ) -> Self {
        debug_assert_eq!(self.width, other.width);
        match (&self.digits, &other.digits) {
            (Digits::Small(a), Digits::Small(b)) => Self::new(self.width, small(*a, *b)),
            _ => Self::from_big(self.width, big(self.to_big(), other.to_big())),
        }
    }

    /// Bitwise and.
    pub fn and(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a & b, |a, b| a & b)
    }

    /// Bitwise or.
    pub fn or(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a | b, |a, b| a | b)
    }

    /// Bitwise exclusive or.
    pub fn xor(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a ^ b, |a, b| a ^ b)
    }

    /// Every bit flipped.
    pub fn not(&self) -> Self {
        self.combine(self, |a, _| !a, |a, _| a ^ big_mask(self.width))
    }

    /// The sum.
    pub fn add(&self, other: &Self) -> Self {
        self.combine(other, u128::wrapping_add, |a, b| a + b)
    }

    /// The negation.
    pub fn neg(&self) -> Self {
        self.not().add(&Self::new(self.width, 1))
    }

    /// The magnitude of the signed value.
    pub fn abs(&self) -> Self {
        if self.is_negative() { self.neg() } else { self.clone() }
    }

    /// The difference.
    pub fn sub(&self, other: &Self) -> Self {
        self.add(&other.neg())
    }

    /// The low half of the product.
    pub fn mul(&self, other: &Self) -> Self {
        self.combine(other, u128::wrapping_mul, |a, b| a * b)
    }

    /// The unsigned quotient, unless the divisor is zero.
    pub fn udiv(&self, divisor: &Self) -> Option<Self> {
        (!divisor.is_zero()).then(|| self.combine(divisor, |a, b| a / b, |a, b| a / b))
    }

    /// The bits in the opposite order.
    pub fn reversed(&self) -> Self {
        let words = (0..self.width.div_ceil(128)).rev().map(|at| self.slice(128 * at, 128).low_u128().reverse_bits());
        Self::join(words.map(|word| Self::new(128, word))).slice(self.width.wrapping_neg() % 128, self.width)
    }

    /// The signed value in decimal.
    pub fn decimal(&self) -> impl fmt::Display {
        fmt::from_fn(|f| match self.to_i128() {
            Some(small) => write!(f, "{small}"),
            None => write!(f, "{}{}", if self.is_negative() { "-" } else { "" }, self.abs().to_big()),
        })
    }

    /// Shifts left; an amount of the width or more gives zero.
    pub fn shl(&self, amount: u32) -> Self {
        self.combine(self, |a, _| a.unbounded_shl(amount), |a, _| a << amount.min(self.width))
    }

    /// Shifts right, filling with zeros.
    pub fn lshr(&self, amount: u32) -> Self {
        self.slice(amount, self.width)
    }

    /// Shifts right, filling with the sign.
    pub fn ashr(&self, amount: u32) -> Self {
        if self.is_negative() { self.not().lshr(amount).not() } else { self.lshr(amount) }
    }

    /// Compares as unsigned numbers.
    pub fn ucmp(&self, other: &Self) -> Ordering {
        self.digits.cmp(&other.digits)
    }

    /// Compares as signed numbers.
    pub fn scmp(&self, other: &Self) -> Ordering {
        other.is_negative().cmp(&self.is_negative()).then_with(|| self.ucmp(other))
    }
}

impl From<bool> for Bits {
    fn from(bit: bool) -> Self {
        Self::new(1, bit.into())
    }
}

/// Hexadecimal with `0x` and no padding.
impl fmt::Display for Bits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.to_big())
    }
}

impl fmt::Debug for Bits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "i{} {self}", self.width)
    }
}

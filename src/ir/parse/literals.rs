//! The bits that number literals stand for.

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};

use crate::ir::{FloatKind, limits};
use crate::ops::Bits;

/// An integer token, wrapped to `width` as LLVM does; `None` if it is longer than any integer type needs.
pub(super) fn integer(text: &str, width: u32) -> Option<Bits> {
    if text.len() > limits::INTEGER_WIDTH as usize / 3 {
        return None;
    }
    let Some((sign, digits)) = text.split_once("0x") else { return Bits::parse(width, text, 10) };
    let bits = Bits::parse(4 * digits.len() as u32, digits, 16)?;
    // The sign of `s0x…` is its highest set bit, however many zeros are written before it.
    Some(if sign == "s" { bits.zext(bits.width() - bits.leading_zeros()).sext(width) } else { bits.zext(width) })
}

/// A float token; `None` if it is written for another format, or `kind` cannot hold it exactly.
pub(super) fn float(text: &str, kind: FloatKind) -> Option<Bits> {
    let Some(hex) = text.strip_prefix("0x") else { return from_double(text.parse::<f64>().ok()?.to_bits(), kind) };
    let raw = |digits| u128::from_str_radix(digits, 16).ok().filter(|raw| raw.unbounded_shr(kind.width()) == 0);
    let bits = match (hex.split_at(1), kind) {
        (("H", digits), FloatKind::Half) | (("R", digits), FloatKind::BFloat) | (("K", digits), FloatKind::X86Fp80) => {
            raw(digits)?
        }
        // These two are written with the low half first.
        (("L", digits), FloatKind::Fp128) | (("M", digits), FloatKind::PpcFp128) => raw(digits)?.rotate_left(64),
        _ => return from_double(u64::from_str_radix(hex, 16).ok()?, kind),
    };
    Some(Bits::new(kind.width(), bits))
}

fn from_double(double: u64, kind: FloatKind) -> Option<Bits> {
    let single = f64::from_bits(double) as f32;
    let bits = match kind {
        FloatKind::Double => double.into(),
        FloatKind::Float if f64::from(single) == f64::from_bits(double) => single.to_bits().into(),
        FloatKind::Float => narrow::<Single>(double)?,
        FloatKind::Half => narrow::<Half>(double)?,
        FloatKind::BFloat => narrow::<BFloat>(double)?,
        FloatKind::X86Fp80 | FloatKind::Fp128 | FloatKind::PpcFp128 => return None,
    };
    Some(Bits::new(kind.width(), bits))
}

fn narrow<F: Float>(double: u64) -> Option<u128>
where
    Double: FloatConvert<F>,
{
    let value = Double::from_bits(double.into());
    if value.is_nan() {
        // A conversion would quiet a signalling NaN, so move the payload by hand.
        let payload = value.to_bits() & !(-Double::INFINITY).to_bits();
        let dropped = Double::PRECISION - F::PRECISION;
        let infinity = if value.is_negative() { -F::INFINITY } else { F::INFINITY };
        return (payload.trailing_zeros() as usize >= dropped).then(|| infinity.to_bits() | payload >> dropped);
    }
    let mut inexact = false;
    let narrowed: F = value.convert(&mut inexact).value;
    (!inexact).then(|| narrowed.to_bits())
}

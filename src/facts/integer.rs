//! Known bits and ranges of the result of an operation on one lane.

use super::known::mask;
use super::{Facts, Known};
use crate::ops::{FloatClasses, Op, Operation};

fn unsigned(known: &Known) -> (i128, i128) {
    (known.unsigned.0.into(), known.unsigned.1.into())
}

fn signed(known: &Known) -> (i128, i128) {
    (known.signed.0.into(), known.signed.1.into())
}

/// `None` where nothing is known. Operands and result have at most 64 bits.
pub(super) fn transfer(operation: Operation, operands: &[Facts]) -> Option<Known> {
    let width = operation.result_bits();
    let blank = Known::nothing(width);
    let a = &operands[0].known;
    let b = operands.get(1).map_or(a, |second| &second.known);
    let ((a_least, a_most), (b_least, b_most)) = (unsigned(a), unsigned(b));
    let ((a_low, a_high), (b_low, b_high)) = (signed(a), signed(b));
    let decided = |yes: bool, no: bool| (yes || no).then(|| Known::exactly(1, yes.into()));
    let differ = a.ones & b.zeros | a.zeros & b.ones != 0 || a_most < b_least || b_most < a_least;
    let same = a.value().is_some() && a.value() == b.value();
    let carry_in = || operands.get(2).map_or(Known::exactly(1, 0), |carry| carry.known);
    let amount = || b.slice(0, Operation::shift_amount_bits(width)).unsigned;
    let sign = 1u64 << (width - 1);
    let all = i128::from(mask(a.width));
    let saturated = |exact: i128| exact.clamp(-i128::from(sign), i128::from(sign) - 1);

    let known = match operation.op {
        Op::Select => {
            let other = &operands[2].known;
            a.value().map_or_else(|| b.either(other), |pick| if pick == 1 { *b } else { *other })
        }
        Op::Zext => a.concat(&Known::exactly(width - a.width, 0)),
        Op::Sext => {
            let (zeros, ones) = a.sign_extended_bits();
            blank.with_bits(zeros, ones).within_signed(a_low, a_high)
        }
        Op::Narrow => a.slice(0, width),
        Op::And => blank.with_bits(a.zeros | b.zeros, a.ones & b.ones).within_unsigned(0, a_most.min(b_most)),
        Op::Or => blank.with_bits(a.zeros & b.zeros, a.ones | b.ones),
        Op::Xor => blank.with_bits(a.zeros & b.zeros | a.ones & b.ones, a.zeros & b.ones | a.ones & b.zeros),
        Op::Shl => match amount() {
            (least, most) if least == most => blank
                .with_bits(a.zeros << least | mask(least as u32), a.ones << least)
                .within_unsigned(a_least << least, a_most << least)
                .within_signed(a_low << least, a_high << least),
            (least, most) => blank
                .with_bits(mask((a.zeros.trailing_ones() + least as u32).min(64)), 0)
                .within_unsigned(0, a_most << most),
        },
        Op::Lshr => {
            let (least, most) = amount();
            let bits = if least == most { blank.with_bits(a.zeros >> least, a.ones >> least) } else { blank };
            bits.within_unsigned(a_least >> most, a_most >> least)
        }
        Op::Ashr => {
            let ((least, most), (zeros, ones)) = (amount(), a.sign_extended_bits());
            let [zeros, ones] = [zeros, ones].map(|bits| if least == most { (bits as i64 >> least) as u64 } else { 0 });
            let (low, high) = ((a_low >> least).min(a_low >> most), (a_high >> least).max(a_high >> most));
            blank.with_bits(zeros, ones).within_signed(low, high)
        }
        Op::Ctpop => blank.within_unsigned(a.ones.count_ones().into(), (width - a.zeros.count_ones()).into()),
        Op::Ctlz => {
            let leading = |value: u64| i128::from(value.leading_zeros() - (64 - width));
            blank.within_unsigned(leading(a.unsigned.1), leading(a.unsigned.0))
        }
        Op::Cttz => blank.within_unsigned(0, a.ones.trailing_zeros().min(width).into()),
        Op::Add | Op::Addc => sum(a, b, &carry_in()),
        Op::Sub | Op::Subb => sum(a, &complement(b), &complement(&carry_in())),
        Op::Carry => {
            let (least, most) = unsigned(&carry_in());
            decided(a_least + b_least + least > all, a_most + b_most + most <= all)?
        }
        Op::Borrow => {
            let (least, most) = unsigned(&carry_in());
            decided(a_most < b_least + least, a_least >= b_most + most)?
        }
        Op::UaddSat => blank.within_unsigned((a_least + b_least).min(all), (a_most + b_most).min(all)),
        Op::UsubSat => blank.within_unsigned((a_least - b_most).max(0), (a_most - b_least).max(0)),
        Op::SaddSat => blank.within_signed(saturated(a_low + b_low), saturated(a_high + b_high)),
        Op::SsubSat => blank.within_signed(saturated(a_low - b_high), saturated(a_high - b_low)),
        Op::Mul => {
            let corners = [a_low * b_low, a_low * b_high, a_high * b_low, a_high * b_high];
            blank
                .with_bits(mask((a.zeros.trailing_ones() + b.zeros.trailing_ones()).min(64)), 0)
                .within_unsigned(a_least.saturating_mul(b_least), a_most.checked_mul(b_most).unwrap_or(-1))
                .within_signed(corners.into_iter().min()?, corners.into_iter().max()?)
        }
        Op::Umulh => blank.within_unsigned(0, ((a_most as u128 * b_most as u128) >> width) as i128),
        Op::Udiv if b_least > 0 => blank.within_unsigned(a_least / b_most, a_most / b_least),
        Op::Urem if b_least > 0 => blank.within_unsigned(0, a_most.min(b_most - 1)),
        Op::Abs => blank.within_unsigned(0, a_high.max(-a_low)),
        Op::Umin => a.either(b).within_unsigned(0, a_most.min(b_most)),
        Op::Umax => a.either(b).within_unsigned(a_least.max(b_least), a_most.max(b_most)),
        Op::Smin => a.either(b).within_signed(a_low.min(b_low), a_high.min(b_high)),
        Op::Smax => a.either(b).within_signed(a_low.max(b_low), a_high.max(b_high)),
        Op::Eq => decided(same, differ)?,
        Op::Ne => decided(differ, same)?,
        Op::Ult => decided(a_most < b_least, a_least >= b_most)?,
        Op::Ule => decided(a_most <= b_least, a_least > b_most)?,
        Op::Slt => decided(a_high < b_low, a_low >= b_high)?,
        Op::Sle => decided(a_high <= b_low, a_low > b_high)?,
        Op::Fneg => blank.with_bits(a.zeros & !sign | a.ones & sign, a.ones & !sign | a.zeros & sign),
        Op::Fabs => blank.with_bits(a.zeros | sign, a.ones & !sign),
        Op::Copysign => blank.with_bits(a.zeros & !sign | b.zeros & sign, a.ones & !sign | b.ones & sign),
        Op::FrexpExp if a.width == 64 => blank.within_signed(-1073, 1024),
        Op::FrexpExp => blank.within_signed(-148, 128),
        Op::Fcmp => decided(operation.parameter == 15, operation.parameter == 0)?,
        Op::Fpclass if !operation.ty.has_bfloat() => {
            let (asked, possible) = (FloatClasses(b.value()? as u16), operands[0].classes(a.width));
            decided(!possible.meets(!asked), !possible.meets(asked))?
        }
        _ => return None,
    };
    Some(known.tight())
}

fn complement(a: &Known) -> Known {
    let all = mask(a.width);
    let (unsigned, signed) = ((all - a.unsigned.1, all - a.unsigned.0), (!a.signed.1, !a.signed.0));
    Known { width: a.width, zeros: a.ones, ones: a.zeros, unsigned, signed }
}

fn sum(a: &Known, b: &Known, carry: &Known) -> Known {
    // A bit is known where both addends' are and the carry into it is the same in the least and the greatest sum.
    let least = a.ones.wrapping_add(b.ones).wrapping_add(carry.unsigned.0);
    let most = (!a.zeros).wrapping_add(!b.zeros).wrapping_add(carry.unsigned.1);
    let settled = (a.zeros | a.ones) & (b.zeros | b.ones) & !(least ^ most);
    let carry = unsigned(carry);
    Known::nothing(a.width)
        .with_bits(!least & settled, least & settled)
        .within_unsigned(unsigned(a).0 + unsigned(b).0 + carry.0, unsigned(a).1 + unsigned(b).1 + carry.1)
        .within_signed(signed(a).0 + signed(b).0 + carry.0, signed(a).1 + signed(b).1 + carry.1)
}

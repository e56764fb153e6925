//! The operations on one lane of bits, in the theory of bit vectors.

use super::{Vector, bit, connect};
use crate::ops::{Bits, Op, Operation};

/// The reference result, if the operation has an encoding.
pub fn encode(operation: Operation, operands: &[Vector]) -> Option<String> {
    let (op, width) = (operation.op, operation.ty.width());
    let a = &operands[0];
    let b = operands.get(1).unwrap_or(a);
    let sign = || Vector::from(&Bits::sign_bit(width));
    let binary = |name: &str| format!("({name} {a} {b})");
    let pick = |test: &str| format!("(ite ({test} {a} {b}) {a} {b})");
    let shift =
        |name: &str| format!("({name} {a} {})", b.slice(0, Operation::shift_amount_bits(width)).extended(width, false));
    let widened = |name: &str, wide: u32, signed: bool| {
        let extended = operands.iter().map(|operand| operand.extended(wide, signed).text);
        Vector {
            text: extended.reduce(|left, right| format!("({name} {left} {right})")).unwrap_or_default(),
            width: wide,
        }
    };
    let funnel = |name: &str| {
        let amount = Vector { text: format!("(bvurem {} {})", operands[2], a.like(width.into())), width };
        Vector { text: format!("({name} (concat {a} {b}) {})", amount.extended(2 * width, false)), width: 2 * width }
    };
    let reversed = |size: u32| {
        let parts = (0..width / size).map(|part| a.slice(part * size, size).text);
        parts.reduce(|high, low| format!("(concat {high} {low})"))
    };
    // The count that goes with the set bit that comes last in `order`.
    let search = |order: &dyn Fn(u32) -> u32| {
        (0..width).rev().fold(a.like(width.into()).text, |otherwise, count| {
            format!("(ite {} {} {otherwise})", a.has_bit(order(count)), a.like(count.into()))
        })
    };
    let saturated = |name: &str| {
        let (exact, least) = (widened(name, width + 1, true), sign());
        let (negative, top) = (exact.has_bit(width), exact.has_bit(width - 1));
        format!("(ite (= {negative} {top}) {} (ite {negative} {least} (bvnot {least})))", exact.slice(0, width))
    };
    Some(match op {
        Op::Slice => a.slice(operation.parameter, width).text,
        Op::Narrow => a.slice(0, width).text,
        Op::Concat => format!("(concat {b} {a})"),
        Op::Select => format!("(ite (= {a} #b1) {b} {})", operands[2]),
        Op::Zext | Op::Sext => a.extended(width, op == Op::Sext).text,
        Op::And => binary("bvand"),
        Op::Or => binary("bvor"),
        Op::Xor => binary("bvxor"),
        Op::Shl => shift("bvshl"),
        Op::Lshr => shift("bvlshr"),
        Op::Ashr => shift("bvashr"),
        Op::Fshl => funnel("bvshl").slice(width, width).text,
        Op::Fshr => funnel("bvlshr").slice(0, width).text,
        Op::Ctpop => {
            let count = width.ilog2() + 1;
            let bits = (0..width).map(|at| a.slice(at, 1).extended(count, false).text);
            Vector { text: connect("bvadd", "", bits), width: count }.extended(width, false).text
        }
        Op::Ctlz => search(&|count| width - 1 - count),
        Op::Cttz => search(&|count| count),
        Op::Bitreverse => reversed(1)?,
        Op::Bswap => reversed(8)?,
        Op::Add => binary("bvadd"),
        Op::Sub => binary("bvsub"),
        Op::Addc => widened("bvadd", width, false).text,
        Op::Subb => widened("bvsub", width, false).text,
        Op::Carry => widened("bvadd", width + 1, false).slice(width, 1).text,
        Op::Borrow => widened("bvsub", width + 1, false).slice(width, 1).text,
        Op::UaddSat => format!("(ite (bvult (bvnot {a}) {b}) {} (bvadd {a} {b}))", a.like(-1)),
        Op::UsubSat => format!("(ite (bvult {a} {b}) {} (bvsub {a} {b}))", a.like(0)),
        Op::SaddSat => saturated("bvadd"),
        Op::SsubSat => saturated("bvsub"),
        Op::Mul => binary("bvmul"),
        Op::Umulh | Op::Smulh => widened("bvmul", 2 * width, op == Op::Smulh).slice(width, width).text,
        Op::Udiv => binary("bvudiv"),
        Op::Urem => binary("bvurem"),
        Op::Sdiv => binary("bvsdiv"),
        Op::Srem => binary("bvsrem"),
        Op::Abs => format!("(ite {} (bvneg {a}) {a})", a.has_bit(width - 1)),
        Op::Umin => pick("bvule"),
        Op::Umax => pick("bvuge"),
        Op::Smin => pick("bvsle"),
        Op::Smax => pick("bvsge"),
        Op::Eq => bit(&binary("=")),
        Op::Ne => bit(&binary("distinct")),
        Op::Ult => bit(&binary("bvult")),
        Op::Ule => bit(&binary("bvule")),
        Op::Slt => bit(&binary("bvslt")),
        Op::Sle => bit(&binary("bvsle")),
        Op::Fneg => format!("(bvxor {a} {})", sign()),
        Op::Fabs => format!("(concat #b0 {})", a.slice(0, width - 1)),
        Op::Copysign => format!("(concat {} {})", b.slice(width - 1, 1), a.slice(0, width - 1)),
        _ => return None,
    })
}

/// The formula for [`Operation::is_unconstrained`], if that can be true of the operation.
pub fn is_unconstrained(op: Op, operands: &[Vector]) -> Option<String> {
    let (a, last) = (&operands[0], &operands[operands.len() - 1]);
    let is_zero = format!("(= {last} {})", last.like(0));
    match op {
        Op::CtlzNonzero | Op::CttzNonzero | Op::Udiv | Op::Urem => Some(is_zero),
        Op::Sdiv | Op::Srem => {
            let least = Vector::from(&Bits::sign_bit(a.width));
            Some(format!("(or {is_zero} (and (= {a} {least}) (= {last} {})))", last.like(-1)))
        }
        _ => None,
    }
}

//! The intrinsics that repeat one operation, as often as a type or a constant says.

use super::expansion::{Argument, Draft};
use crate::ops::{Bits, Domain, Op, Operation, Type};
use crate::term::{Builder, StepId};

pub(super) fn expand(name: &str, arguments: &[Argument], draft: &mut Draft) -> Option<StepId> {
    match (reduction(name), arguments) {
        (None, &[base, exponent]) if name == "powi" => power(base, draft.as_constant(exponent.step)?.clone(), draft),
        (Some(op), &[start, vector]) => in_order(op, Some(start.step), vector, draft),
        (Some(op), &[vector]) if op.domain() == Domain::Int => by_halves(op, vector, draft),
        (Some(op), &[vector]) => in_order(op, None, vector, draft),
        _ => None,
    }
}

/// The operation that a `vector.reduce` intrinsic repeats.
pub(super) fn reduction(name: &str) -> Option<Op> {
    match name.strip_prefix("vector.reduce.")? {
        "fmin" => Some(Op::Minnum),
        "fmax" => Some(Op::Maxnum),
        "fminimum" => Some(Op::Minimum),
        "fmaximum" => Some(Op::Maximum),
        name @ ("fadd" | "fmul" | "add" | "mul" | "and" | "or" | "xor" | "smin" | "smax" | "umin" | "umax") => {
            Op::named(name)
        }
        _ => None,
    }
}

fn in_order(op: Op, start: Option<StepId>, vector: Argument, draft: &mut Draft) -> Option<StepId> {
    let width = vector.ty.width();
    let mut total = start;
    for lane in 0..vector.ty.lanes() {
        let next = draft.slice(vector.step, lane * width, width)?;
        total = match total {
            Some(total) => Some(draft.operation(Operation::new(op, Type::scalar(width)), &[total, next])?),
            None => Some(next),
        };
    }
    total
}

/// Folds the lanes above the largest power of two onto the lowest, so that pairs stay in their registers.
fn by_halves(op: Op, vector: Argument, draft: &mut Draft) -> Option<StepId> {
    let (mut value, mut lanes, width) = (vector.step, vector.ty.lanes(), vector.ty.width());
    while lanes > 1 {
        let kept = lanes.next_power_of_two() / 2;
        let folded = Type::new(lanes - kept, width);
        let halves = [draft.slice(value, 0, folded.bits())?, draft.slice(value, kept * width, folded.bits())?];
        let combined = draft.operation(Operation::new(op, folded), &halves)?;
        value = match kept * width - folded.bits() {
            0 => combined,
            rest => {
                let rest = draft.slice(value, folded.bits(), rest)?;
                draft.operation(Operation::new(Op::Concat, Type::scalar(kept * width)), &[combined, rest])?
            }
        };
        lanes = kept;
    }
    Some(value)
}

/// Squares and multiplies from the exponent's lowest bit, as `llc` does.
fn power(base: Argument, exponent: Bits, draft: &mut Draft) -> Option<StepId> {
    let Argument { step: mut square, ty } = base;
    let one = draft.constant(Bits::new(ty.width(), ty.format()?.from_f64(1.0).into()).splat(ty.lanes()));
    let (magnitude, mut product) = (exponent.abs(), None);
    for bit in 0..magnitude.width() - magnitude.leading_zeros() {
        if bit > 0 {
            square = draft.operation(Operation::new(Op::Fmul, ty), &[square, square])?;
        }
        product = match product {
            _ if !magnitude.bit(bit) => product,
            Some(product) => Some(draft.operation(Operation::new(Op::Fmul, ty), &[product, square])?),
            None => Some(square),
        };
    }
    let product = product.unwrap_or(one);
    if exponent.is_negative() { draft.operation(Operation::new(Op::Fdiv, ty), &[one, product]) } else { Some(product) }
}

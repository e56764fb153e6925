//! The operators with which the lanes of a wave are combined.

use super::{Bits, Format, Op};

/// An operator for reductions and scans. As a number it is their parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Combiner {
    Sum,
    All,
    Any,
    Parity,
    Smin,
    Smax,
    Umin,
    Umax,
    Fmin,
    Fmax,
    /// The sum of floats, from the lowest lane up.
    SerialFsum,
    /// The sum of floats, in any order.
    Fsum,
}

/// The element that changes nothing.
#[derive(Clone, Copy)]
enum Identity {
    Zero,
    Ones,
    SignBit,
    AllButSign,
    Nan,
}

const TABLE: [(Combiner, Op, Identity); 12] = [
    (Combiner::Sum, Op::Add, Identity::Zero),
    (Combiner::All, Op::And, Identity::Ones),
    (Combiner::Any, Op::Or, Identity::Zero),
    (Combiner::Parity, Op::Xor, Identity::Zero),
    (Combiner::Smin, Op::Smin, Identity::AllButSign),
    (Combiner::Smax, Op::Smax, Identity::SignBit),
    (Combiner::Umin, Op::Umin, Identity::Ones),
    (Combiner::Umax, Op::Umax, Identity::Zero),
    (Combiner::Fmin, Op::Minimumnum, Identity::Nan),
    (Combiner::Fmax, Op::Maximumnum, Identity::Nan),
    (Combiner::SerialFsum, Op::Fadd, Identity::SignBit),
    (Combiner::Fsum, Op::Fadd, Identity::SignBit),
];

impl Combiner {
    /// The one with this number.
    pub fn numbered(number: u32) -> Option<Self> {
        TABLE.get(number as usize).map(|&(combiner, ..)| combiner)
    }

    /// The first one that combines with an operation.
    pub fn of(op: Op) -> Option<Self> {
        TABLE.iter().find(|&&(_, own, _)| own == op).map(|&(combiner, ..)| combiner)
    }

    /// What combines two lanes.
    pub fn op(self) -> Op {
        TABLE[self as usize].1
    }

    /// The identity element at a width, if it has one there.
    pub fn identity(self, width: u32) -> Option<Bits> {
        Some(match TABLE[self as usize].2 {
            Identity::Zero => Bits::zero(width),
            Identity::Ones => Bits::ones(width),
            Identity::SignBit => Bits::sign_bit(width),
            Identity::AllButSign => Bits::sign_bit(width).not(),
            Identity::Nan => Bits::new(width, Format::of_width(width, false)?.from_f64(f64::NAN).into()),
        })
    }
}

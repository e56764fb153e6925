//! The evaluator against Rust's own arithmetic. Folding, proofs and the emulator all rest on it, so they cannot check it.

use fastrand::Rng;
use wavesat::ops::{Bits, Env, Op, Operation, Type};

use crate::samples;

const TRIALS: usize = 2000;

/// A type of Rust's that stands for one lane.
trait Native: Copy {
    const WIDTH: u32;

    fn from_lane(lane: &Bits) -> Self;

    /// For a NaN, the one that the evaluator makes by default.
    fn to_lane(self) -> Bits;
}

macro_rules! native {
    ($($ty:ty),*: $width:expr, $from:expr, $to:expr) => {$(
        impl Native for $ty {
            const WIDTH: u32 = $width;

            fn from_lane(lane: &Bits) -> Self {
                $from(lane.low_u128())
            }

            fn to_lane(self) -> Bits {
                Bits::new(Self::WIDTH, $to(self))
            }
        }
    )*};
}

native!(bool: 1, |bits| bits == 1, u128::from);
native!(u8, u16, u32, u64, u128, i8, i16, i32, i64, i128: Self::BITS, |bits| bits as Self, |value| value as _);
native!(f32, f64: 8 * size_of::<Self>() as u32, |bits| Self::from_bits(bits as _), |value: Self| {
    // The optimizer would otherwise take any NaN for the one that is asked for.
    if std::hint::black_box(value).is_nan() { Self::NAN } else { value }.to_bits().into()
});

/// Compares an operation at the width of `Own` with `expected`, on a scalar and on a vector.
fn check<Own: Native>(op: Op, parameter: u32, widths: &[u32], expected: impl Fn(&[Bits]) -> Option<Bits>) {
    let (rng, mut compared) = (&mut Rng::with_seed(op as u64), 0);
    for lanes in [1, 3].into_iter().cycle().take(TRIALS) {
        let operation = Operation { op, ty: Type::new(lanes, Own::WIDTH), parameter };
        let mut draw = || widths.iter().map(|&width| samples::lane(width, rng)).collect();
        let rows: Vec<Vec<Bits>> = (0..lanes).map(|_| draw()).collect();
        let Some(results) = rows.iter().map(|row| expected(row)).collect::<Option<Vec<_>>>() else { continue };
        let operands: Vec<_> = (0..widths.len()).map(|at| Bits::join(rows.iter().map(|row| row[at].clone()))).collect();
        assert_eq!(operation.eval(&operands, &Env::default()), Bits::join(results), "{operation} of {operands:?}");
        compared += 1;
    }
    assert!(compared > TRIALS / 4, "{op:?} was hardly tested");
}

/// Rows of an operation, its operands and its result in Rust. A `?` leaves out operands that have no one result.
macro_rules! table {
    ($own:ty: $($op:ident $($parameter:literal)? ($($name:ident: $ty:ty),*) => $result:expr;)*) => {$(
        check::<$own>(Op::$op, 0 $(+ $parameter)?, &[$(<$ty>::WIDTH),*], |operands| {
            let [$($name),*] = operands else { unreachable!() };
            $(let $name = <$ty>::from_lane($name);)*
            Some(Native::to_lane($result))
        });
    )*};
}

/// The signed product without its low `width` bits.
fn high_half(a: i128, b: i128, width: u32) -> i128 {
    if width < 128 {
        return (a * b) >> width;
    }
    let unsigned = a.cast_unsigned().carrying_mul(b.cast_unsigned(), 0).1.cast_signed();
    unsigned.wrapping_sub(a >> 127 & b).wrapping_sub(b >> 127 & a)
}

macro_rules! integers {
    ($($u:ty, $i:ty);*) => {$(
        table! { $u:
            Select (pick: bool, a: $u, b: $u) => if pick { a } else { b };
            And (a: $u, b: $u) => a & b;
            Or (a: $u, b: $u) => a | b;
            Xor (a: $u, b: $u) => a ^ b;
            Shl (a: $u, n: $u) => a.unbounded_shl(n as u32 % <$u>::BITS.max(16));
            Lshr (a: $u, n: $u) => a.unbounded_shr(n as u32 % <$u>::BITS.max(16));
            Ashr (a: $i, n: $u) => a.unbounded_shr(n as u32 % <$u>::BITS.max(16));
            Fshl (a: $u, b: $u, n: $u) => a.wrapping_shl(n as u32) | (b >> 1).wrapping_shr(!n as u32);
            Fshr (a: $u, b: $u, n: $u) => (a << 1).wrapping_shl(!n as u32) | b.wrapping_shr(n as u32);
            Ctpop (a: $u) => a.count_ones() as $u;
            Ctlz (a: $u) => a.leading_zeros() as $u;
            Cttz (a: $u) => a.trailing_zeros() as $u;
            Bitreverse (a: $u) => a.reverse_bits();
            Bswap (a: $u) => a.swap_bytes();
            Add (a: $u, b: $u) => a.wrapping_add(b);
            Sub (a: $u, b: $u) => a.wrapping_sub(b);
            Addc (a: $u, b: $u, carry: bool) => a.carrying_add(b, carry).0;
            Carry (a: $u, b: $u, carry: bool) => a.carrying_add(b, carry).1;
            Subb (a: $u, b: $u, borrow: bool) => a.borrowing_sub(b, borrow).0;
            Borrow (a: $u, b: $u, borrow: bool) => a.borrowing_sub(b, borrow).1;
            UaddSat (a: $u, b: $u) => a.saturating_add(b);
            SaddSat (a: $i, b: $i) => a.saturating_add(b);
            UsubSat (a: $u, b: $u) => a.saturating_sub(b);
            SsubSat (a: $i, b: $i) => a.saturating_sub(b);
            Mul (a: $u, b: $u) => a.wrapping_mul(b);
            Umulh (a: $u, b: $u) => a.carrying_mul(b, 0).1;
            Smulh (a: $i, b: $i) => high_half(a.into(), b.into(), <$i>::BITS) as $i;
            Udiv (a: $u, b: $u) => a.checked_div(b)?;
            Urem (a: $u, b: $u) => a.checked_rem(b)?;
            Sdiv (a: $i, b: $i) => a.checked_div(b)?;
            Srem (a: $i, b: $i) => a.checked_rem(b)?;
            Abs (a: $i) => a.wrapping_abs();
            Umin (a: $u, b: $u) => a.min(b);
            Umax (a: $u, b: $u) => a.max(b);
            Smin (a: $i, b: $i) => a.min(b);
            Smax (a: $i, b: $i) => a.max(b);
            Eq (a: $u, b: $u) => a == b;
            Ne (a: $u, b: $u) => a != b;
            Ult (a: $u, b: $u) => a < b;
            Ule (a: $u, b: $u) => a <= b;
            Slt (a: $i, b: $i) => a < b;
            Sle (a: $i, b: $i) => a <= b;
            FptouiSat (a: f32) => a as $u;
            FptouiSat (a: f64) => a as $u;
            FptosiSat (a: f32) => a as $i;
            FptosiSat (a: f64) => a as $i;
        }
        table! { f32: Uitofp (a: $u) => a as f32; Sitofp (a: $i) => a as f32; }
        table! { f64: Uitofp (a: $u) => a as f64; Sitofp (a: $i) => a as f64; }
    )*};
}

macro_rules! floats {
    ($($f:ty),*) => {$(
        table! { $f:
            Fadd (a: $f, b: $f) => a + b;
            Fsub (a: $f, b: $f) => a - b;
            Fmul (a: $f, b: $f) => a * b;
            Fdiv (a: $f, b: $f) => a / b;
            Frem (a: $f, b: $f) => a % b;
            Fma (a: $f, b: $f, c: $f) => a.mul_add(b, c);
            Sqrt (a: $f) => a.sqrt();
            Floor (a: $f) => a.floor();
            Ceil (a: $f) => a.ceil();
            Ftrunc (a: $f) => a.trunc();
            Rint (a: $f) => a.round_ties_even();
            Round (a: $f) => a.round();
            Fneg (a: $f) => (-a).to_bits();
            Fabs (a: $f) => a.abs().to_bits();
            Copysign (a: $f, b: $f) => a.copysign(b).to_bits();
            Fcmp 1 (a: $f, b: $f) => a == b;
            Fcmp 3 (a: $f, b: $f) => a >= b;
            Fcmp 4 (a: $f, b: $f) => a < b;
            Fcmp 8 (a: $f, b: $f) => a.is_nan() || b.is_nan();
            Fcmp 14 (a: $f, b: $f) => a != b;
        }
    )*};
}

#[test]
fn integers_are_as_in_rust() {
    integers!(u8, i8; u16, i16; u32, i32; u64, i64; u128, i128);
}

#[test]
fn floats_are_as_in_rust() {
    floats!(f32, f64);
}

#[test]
fn changes_of_width_are_as_in_rust() {
    table! { u64:
        Zext (a: u8) => u64::from(a);
        Sext (a: i16) => i64::from(a);
        Narrow (a: u128) => a as u64;
        Fpext (a: f32) => f64::from(a);
    }
    table! { f32: Fptrunc (a: f64) => a as f32; }
}

//! Random operands that favour the edges, where mistakes are.

use fastrand::Rng;
use wavesat::ops::{Bits, Format};

/// A value that is remarkable as an integer, as a float, or not at all.
pub fn lane(width: u32, rng: &mut Rng) -> Bits {
    let random = Bits::new(width, rng.u128(..));
    let nudged = |bits: Bits, rng: &mut Rng| bits.add(&Bits::signed(width, rng.i128(-1..=1)));
    match (rng.u32(..8), Format::of_width(width, false)) {
        (0, _) => Bits::signed(width, rng.i128(-2..=2)),
        (1, _) => nudged(Bits::new(width, 1 << rng.u32(..width.min(128))), rng),
        (2, _) => random.ashr(rng.u32(..width)),
        (3, _) => nudged(Bits::sign_bit(width), rng),
        (4 | 5, Some(format)) => {
            let edge = [0, format.min_normal(), format.infinity(), format.quiet_nan()][rng.usize(..4)];
            nudged(Bits::new(width, (edge | random.low_u64() & format.sign()).into()), rng)
        }
        (6, Some(format)) => {
            let number = f64::from(rng.i32(-9..=9)) * 2f64.powi([-1, -1, 4, 29, 61][rng.usize(..5)]);
            nudged(Bits::new(width, format.from_f64(number).into()), rng)
        }
        _ => random,
    }
}

//! Global memory as it is before a call. Its contents are computed from the address, so none of it is stored.

use fastrand::Rng;

use super::inputs::{Landmark, Sampler, Temper, near, pick};
use super::value::Scalar;
use crate::ops::Bits;

/// The bits of an address below the number of its buffer. Any 32-bit index stays within a buffer.
const BUFFER_BITS: u32 = 40;

/// What the interpreter and the emulator read where they have not written.
pub(super) trait Contents {
    /// The byte at an address, if there is one.
    fn byte(&self, address: u64) -> Option<u8>;
}

/// Memory that is zero everywhere.
pub(super) struct Zeros;

impl Contents for Zeros {
    fn byte(&self, _: u64) -> Option<u8> {
        Some(0)
    }
}

/// An array of one kind of scalar.
struct Buffer {
    seed: u64,
    element: Scalar,
    /// The arguments of the call that it was made for, so that a search for one of them ends.
    arguments: Vec<Landmark>,
}

/// The buffers behind the pointer arguments of one wave.
pub(super) struct Buffers<'s> {
    sampler: &'s Sampler,
    buffers: Vec<Buffer>,
}

impl<'s> Buffers<'s> {
    pub fn new(sampler: &'s Sampler) -> Self {
        Self { sampler, buffers: Vec::new() }
    }

    /// Adds a buffer and returns a pointer to its middle.
    pub fn allocate(&mut self, arguments: &[Landmark], rng: &mut Rng) -> u64 {
        let element = pick(&self.sampler.loaded, rng).copied().unwrap_or(Scalar::Integer(32));
        self.buffers.push(Buffer { seed: rng.u64(..), element, arguments: arguments.to_vec() });
        self.pointer_into(self.buffers.len() as u64, rng)
    }

    /// Buffers are numbered from 1, which leaves null outside them.
    fn pointer_into(&self, number: u64, rng: &mut Rng) -> u64 {
        // Just below a multiple of 2^32, an offset carries into the upper word.
        let below = if rng.u32(..4) == 0 { rng.u64(..64) } else { rng.u64(..1 << 32) };
        (number << BUFFER_BITS | 1 << (BUFFER_BITS - 1)) - below.next_multiple_of(self.sampler.alignment)
    }
}

impl Contents for Buffers<'_> {
    fn byte(&self, address: u64) -> Option<u8> {
        let number = address >> BUFFER_BITS;
        let Buffer { seed, element, arguments } = self.buffers.get(usize::try_from(number.checked_sub(1)?).ok()?)?;
        let size = u64::from(element.width().div_ceil(8).next_power_of_two());
        let rng = &mut Rng::with_seed(seed ^ (address / size).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let value = match rng.u32(..8) {
            0 => Bits::zero(element.width()),
            _ if *element == Scalar::Pointer => Bits::new(64, self.pointer_into(number, rng).into()),
            1 | 2 if let Some(argument) = pick(arguments, rng) => near(argument, *element, rng),
            1..5 => self.sampler.draw(*element, &[], Temper::Tame, rng),
            _ => self.sampler.draw(*element, &[], Temper::Wild, rng),
        };
        Some(value.slice(8 * (address % size) as u32, 8).low_u64() as u8)
    }
}

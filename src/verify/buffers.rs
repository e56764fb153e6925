//! The memory behind pointer arguments. Its contents are computed from the address, so none of it is stored.

use std::cell::RefCell;
use std::ops::Range;

use fastrand::Rng;

use super::inputs::{Landmark, Sampler, Temper, near, pick};
use super::memory::{Address, CALLERS_FRAME, Contents, EXTERNAL, PRIVATE_APERTURE, Region, SHARED_APERTURE};
use super::value::Scalar;
use crate::ops::Bits;
use crate::target::Space;

/// The bits of an address below the number of its buffer. Any 32-bit index stays within a buffer.
const BUFFER_BITS: u32 = 40;
/// Outside the buffers, so many bytes in a row hold one kind of scalar.
const RUN_BYTES: u64 = 1024;

/// An array of one kind of scalar in global memory.
struct Buffer {
    element: Scalar,
    /// The arguments of the call that it was made for, so that a search for one of them ends.
    arguments: Vec<Landmark>,
}

/// The memory of one wave or launch.
pub(super) struct Buffers<'s> {
    sampler: &'s Sampler,
    seed: u64,
    /// The wildest values that it holds.
    temper: Temper,
    buffers: Vec<Buffer>,
    /// The parts of LDS and of each lane's stack that are there.
    local: Range<u64>,
    private: Range<u64>,
    /// Whether a flat pointer may lead into that part of the stack.
    pub has_flat_stack: bool,
    /// The element that was computed last, since its other bytes are mostly asked for next.
    latest: RefCell<Option<(Address, Bits)>>,
}

impl<'s> Buffers<'s> {
    /// The memory of a launch, in which pointers lead into this part of LDS and never into the stack.
    pub fn for_launch(sampler: &'s Sampler, temper: Temper, local: Range<u64>, seed: u64) -> Self {
        Self {
            sampler,
            seed,
            temper,
            buffers: Vec::new(),
            local,
            private: 0..0,
            has_flat_stack: false,
            latest: RefCell::default(),
        }
    }

    pub fn for_call(sampler: &'s Sampler, temper: Temper, local: Range<u64>, seed: u64) -> Self {
        Self { private: CALLERS_FRAME, has_flat_stack: true, ..Self::for_launch(sampler, temper, local, seed) }
    }

    /// A pointer to memory that no earlier one leads to, or in LDS and the stack, is not likely to.
    pub fn allocate(&mut self, space: Space, arguments: &[Landmark], rng: &mut Rng) -> u64 {
        let element = self.element(rng);
        self.buffers.push(Buffer { element, arguments: arguments.to_vec() });
        self.pointer(space, self.buffers.len() as u64, rng)
    }

    fn element(&self, rng: &mut Rng) -> Scalar {
        pick(&self.sampler.loaded, rng).copied().unwrap_or(Scalar::Integer(32))
    }

    /// In global memory, a pointer to the middle of a buffer. They are numbered from 1, which leaves null outside them.
    fn pointer(&self, space: Space, buffer: u64, rng: &mut Rng) -> u64 {
        let alignment = self.sampler.alignment;
        // Most of the room is left above the pointer, and now and then nearly all.
        let within = |range: &Range<u64>, rng: &mut Rng| {
            let size = range.end - range.start;
            (range.start + ((size / 16 + rng.u64(..=size / 2)) >> [0, 0, 0, 8][rng.u32(..4) as usize]))
                .next_multiple_of(alignment.min(RUN_BYTES))
        };
        match (space, rng.u32(..8)) {
            (Space::Local, _) => within(&self.local, rng),
            (Space::Stack, _) => within(&self.private, rng),
            (Space::Flat, 0) if !self.private.is_empty() => SHARED_APERTURE | within(&self.local, rng),
            (Space::Flat, 1) if self.has_flat_stack => PRIVATE_APERTURE | within(&self.private, rng),
            (Space::Flat, 2..6) if let Some(&callee) = pick(&self.sampler.callees, rng) => callee,
            _ => {
                // Just below a multiple of 2^32, an offset carries into the upper word.
                let below = if rng.u32(..4) == 0 { rng.u64(..64) } else { rng.u64(..1 << 32) };
                (buffer << BUFFER_BITS | 1 << (BUFFER_BITS - 1)) - below.next_multiple_of(alignment)
            }
        }
    }

    fn value(&self, start: Address, element: Scalar, buffer: u64, arguments: &[Landmark]) -> Bits {
        let rng = &mut Rng::with_seed(start.mixed_with(self.seed));
        let is_wild = self.temper == Temper::Wild;
        match (rng.u32(..8), element) {
            (kind, Scalar::Pointer(space)) if kind > 0 || !is_wild => {
                Bits::new(element.width(), self.pointer(space, buffer, rng).into())
            }
            (0, _) => Bits::zero(element.width()),
            (1 | 2, _) if is_wild && let Some(argument) = pick(arguments, rng) => near(argument, element, rng),
            (1..5, _) if is_wild => self.sampler.draw(element, &[], Temper::Tame, rng),
            _ => self.sampler.draw(element, &[], self.temper, rng),
        }
    }
}

impl Contents for Buffers<'_> {
    fn byte(&self, address: Address) -> Option<u8> {
        let Address { region, offset } = address;
        let range = match region {
            Region::Global => &EXTERNAL,
            Region::Local(_) => &self.local,
            Region::Private(_) => &self.private,
        };
        let (element, buffer, arguments) = if range.contains(&offset) {
            let run = Address { region, offset: offset / RUN_BYTES };
            (self.element(&mut Rng::with_seed(run.mixed_with(!self.seed))), 1, &[][..])
        } else {
            let number = Some(offset >> BUFFER_BITS).filter(|_| region == Region::Global)?;
            let buffer = self.buffers.get(usize::try_from(number.checked_sub(1)?).ok()?)?;
            (buffer.element, number, &buffer.arguments[..])
        };
        let within = offset % u64::from(element.width().div_ceil(8).next_power_of_two());
        let (start, latest) = (Address { region, offset: offset - within }, &mut *self.latest.borrow_mut());
        latest.take_if(|(known, _)| *known != start);
        let (_, value) = latest.get_or_insert_with(|| (start, self.value(start, element, buffer, arguments)));
        Some(value.slice(8 * within as u32, 8).low_u64() as u8)
    }
}

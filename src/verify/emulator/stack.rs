//! The part of scratch memory that a function spills to.

use fastrand::Rng;
use hashbrown::HashMap;

use super::registers::LANES;

/// Each lane's words from the stack pointer up. Offsets in SGPRs count the bytes of all lanes.
pub struct Stack {
    /// The stack pointer at the call. The caller's frame lies below.
    start: u32,
    words: HashMap<(usize, u32), u32>,
    garbage: Rng,
}

impl Stack {
    pub fn new(start: u32, garbage: Rng) -> Self {
        Self { start, words: HashMap::new(), garbage }
    }

    /// One lane's word, which holds garbage until it is written. The error completes a sentence about the access.
    pub fn word(&mut self, pointer: u32, offset: u32, lane: usize) -> Result<&mut u32, String> {
        let above = pointer.wrapping_sub(self.start).cast_signed() / LANES as i32 + offset.cast_signed();
        match u32::try_from(above) {
            Ok(byte) if byte.is_multiple_of(4) => {
                Ok(self.words.entry((lane, byte)).or_insert_with(|| self.garbage.u32(..)))
            }
            Ok(_) => Err("is not aligned".to_owned()),
            Err(_) => Err("reaches into the caller's frame".to_owned()),
        }
    }
}

//! The instructions that work in each active lane.

use smallvec::SmallVec;

use super::decode::{Decoded, Operand, Permutation, Place};
use super::output::{Clamp, Placement};
use super::registers::LANES;
use super::wave::Wave;
use crate::ops::Bits;
use crate::target::{Dpp, Feed, Origin, Register, addressed_lane};

impl Wave<'_> {
    pub fn vector(&mut self, decoded: &Decoded, placement: Placement, clamp: Option<Clamp>, dpp: Option<Dpp>) {
        let instruction = decoded.access.instruction;
        let mut fed = dpp.map(|dpp| self.feeds(decoded, dpp));
        // A lane mask is written whole, with zeros for the inactive lanes, once every lane has read its operands.
        let mut mask = 0;
        for lane in self.registers.active_lanes() {
            self.vary_nan();
            let mut operands = self.operands(decoded, lane);
            match fed.as_mut().map(|fed| fed[lane].take()) {
                Some(Some(first)) => operands[0] = first,
                Some(None) => continue,
                None => {}
            }
            let results = instruction.meaning.eval(&operands, &self.env);
            for (result, &register) in results.iter().zip(&decoded.access.writes) {
                if result.width() == 1 {
                    mask |= result.low_u64() << lane;
                } else {
                    let clamped = clamp.map(|clamp| clamp.apply(result));
                    let placed =
                        placement.place(clamped.as_ref().unwrap_or(result), || self.registers.read(register, lane));
                    self.registers.write(register, lane, &placed);
                }
            }
        }
        if let Some(at) = instruction.results.iter().position(|port| port.is_bit()) {
            self.registers.set_mask(decoded.access.writes[at], mask);
        }
    }

    /// The first operand of each lane that a DPP instruction writes. All are read before any is written.
    fn feeds(&self, decoded: &Decoded, dpp: Dpp) -> Vec<Option<Bits>> {
        let (operand, port) = (&decoded.operands[0], decoded.access.instruction.operands[0]);
        let zero = Operand { place: Place::Constant(Bits::zero(32), Origin::Inline), ..operand.clone() };
        let feed = |lane| match dpp.feed(lane, self.registers.mask(Register::EXEC)) {
            Feed::Lane(source) => Some(self.read(operand, port, source as usize)),
            Feed::Zero => Some(self.read(&zero, port, 0)),
            Feed::Skipped => None,
        };
        (0..LANES as u32).map(feed).collect()
    }

    pub fn permute(&mut self, decoded: &Decoded, permutation: Permutation) {
        let word = |at: usize, lane: usize| self.registers.read(decoded.access.reads[at], lane).low_u64() as u32;
        let named = |lane, offset: u32| addressed_lane(word(0, lane).wrapping_add(offset)) as usize;
        let active: SmallVec<[usize; LANES]> = self.registers.active_lanes().collect();
        let moved = |&lane: &usize| {
            let source = match permutation {
                Permutation::Fixed(swizzle) => Some(swizzle.source(lane as u32) as usize),
                Permutation::Gather(offset) => Some(named(lane, offset)),
                // Of several that write one lane, the last wins.
                Permutation::Scatter(offset) => active.iter().copied().rfind(|&it| named(it, offset) == lane),
            };
            source.filter(|source| active.contains(source)).map_or(0, |source| word(decoded.operands.len() - 1, source))
        };
        let words: Vec<u32> = active.iter().map(moved).collect();
        for (&lane, word) in active.iter().zip(words) {
            self.registers.write(decoded.access.writes[0], lane, &Bits::new(32, word.into()));
        }
    }

    pub fn swap(&mut self, one: Register, other: Register) {
        for lane in self.registers.active_lanes() {
            let values = [one, other].map(|register| self.registers.read(register, lane));
            self.registers.write(one, lane, &values[1]);
            self.registers.write(other, lane, &values[0]);
        }
    }
}

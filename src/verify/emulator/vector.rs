//! The instructions that work in each active lane.

use smallvec::SmallVec;

use super::decode::{Decoded, Operand, Permutation, Place};
use super::output::{Clamp, Placement};
use super::registers::LANES;
use super::wave::Wave;
use crate::ops::Bits;
use crate::target::{Dpp, Feed, Origin, Register, addressed_within};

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
            for (result, place) in results.iter().zip(&decoded.results) {
                let Some(register) = place.register() else { continue };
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
        let mut places = instruction.results.iter().zip(&decoded.results);
        if let Some(register) = places.find(|(port, _)| port.is_bit()).and_then(|(_, place)| place.register()) {
            let is_faulty =
                instruction.name == "v_div_scale_f64" && self.processor.has_feature("faulty-div-scale-flag");
            let mask = if is_faulty { self.garbage.u64(..) & self.registers.exec() } else { mask };
            self.registers.set_mask(register, mask);
        }
    }

    /// The first operand of each lane that a DPP instruction writes. All are read before any is written.
    fn feeds(&self, decoded: &Decoded, dpp: Dpp) -> Vec<Option<Bits>> {
        let (operand, port) = (&decoded.operands[0], decoded.access.instruction.operands[0]);
        let zero = Operand { place: Place::Constant(Bits::zero(32), Origin::Inline), ..operand.clone() };
        let feed = |lane| match dpp.feed(lane, self.registers.exec()) {
            Feed::Lane(source) => Some(self.read(operand, port, source as usize)),
            Feed::Zero => Some(self.read(&zero, port, 0)),
            Feed::Skipped => None,
        };
        (0..self.registers.lanes).map(feed).collect()
    }

    pub fn permute(&mut self, decoded: &Decoded, permutation: Permutation) {
        let word = |at: usize, lane: u32| self.operands(decoded, lane as usize)[at].low_u64() as u32;
        let (exec, span) = (self.registers.exec(), self.processor.permuted_lanes());
        let named = |lane, offset: u32| addressed_within(span, lane, word(0, lane).wrapping_add(offset));
        let active: SmallVec<[u32; LANES]> = self.registers.active_lanes().map(|lane| lane as u32).collect();
        let is_active = |lane: &u32| exec >> lane & 1 == 1;
        let through_lds =
            |source: Option<u32>| source.filter(is_active).map_or(0, |it| word(decoded.operands.len() - 1, it));
        let moved = |&lane: &u32| match permutation {
            Permutation::Fixed(swizzle) => Some(through_lds(Some(swizzle.source(lane)))),
            Permutation::Gather(offset) => Some(through_lds(Some(named(lane, offset)))),
            // Of several that write one lane, the last wins.
            Permutation::Scatter(offset) => {
                Some(through_lds(active.iter().copied().rfind(|&it| named(it, offset) == lane)))
            }
            Permutation::Rows(rows, bound_ctrl) => {
                match rows.feed(lane, u64::from(word(2, lane)) << 32 | u64::from(word(1, lane)), exec) {
                    Feed::Lane(source) => Some(word(0, source)),
                    _ => bound_ctrl.then_some(0),
                }
            }
            Permutation::Halves => (self.registers.lanes == 64).then(|| word(0, lane ^ 32)),
        };
        let words: Vec<Option<u32>> = active.iter().map(moved).collect();
        for (&lane, word) in active.iter().zip(words) {
            let Some(word) = word else { continue };
            self.registers.write(decoded.access.writes[0], lane as usize, &Bits::new(32, word.into()));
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

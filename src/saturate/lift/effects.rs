//! Adding effects to the skeleton, each behind those that it must not pass.

use egg::Id;
use smallvec::SmallVec;

use super::Lifted;
use crate::saturate::pointers::Footprint;
use crate::saturate::{Effect, Given, Leaf, Origin, Place, Work};
use crate::target::Isa;
use crate::target::ordering::Waits;

/// How many earlier effects are looked at for one that may be passed.
const WINDOW: usize = 64;

/// What an effect has to do with the others.
#[derive(Clone, Copy, Debug)]
pub enum Role {
    /// Nothing: it only has to stay in its block.
    Free,
    /// It reads these bytes.
    Reads(Footprint),
    /// It writes these bytes.
    Writes(Footprint),
    /// No access may pass it.
    Ordered,
}

/// The earlier effects of the block. Those that write stay in their order.
#[derive(Default)]
pub struct Order {
    writes: Vec<(u32, Option<Footprint>)>,
    /// The reads that no write follows yet.
    reads: Vec<(u32, Footprint)>,
}

/// A result of an effect: its place, its width, and whether all lanes get the same.
pub type Outcome = (Place, u32, bool);

impl Lifted<'_> {
    /// Adds an effect, and returns the classes of its results.
    pub(super) fn add_effect(
        &mut self,
        work: Work,
        role: Role,
        operands: &[Given],
        results: &[Outcome],
    ) -> SmallVec<[Id; 1]> {
        let (follows, source_order) = (self.follow(role), self.graph.graph.nodes().len() as u32);
        self.point.step += 1;
        let leaf = |&(place, width, uniform): &Outcome| {
            self.new_leaf(Leaf { place, width, point: self.point, origin: Origin::Skeleton }, uniform)
        };
        let (results, classes) = results.iter().map(leaf).unzip();
        let (block, essential) = (self.block(), matches!(role, Role::Writes(_) | Role::Ordered));
        self.skeleton.blocks[block].effects.push(Effect {
            work,
            operands: operands.into(),
            results,
            follows,
            essential,
            source_order,
        });
        classes
    }

    /// Adds the instruction of this name.
    pub(super) fn add_single(
        &mut self,
        name: &str,
        role: Role,
        operands: &[Given],
        result: Option<Outcome>,
    ) -> Option<Id> {
        self.add_effect(Work::Single(Isa::get().required(name)), role, operands, result.as_slice()).pop()
    }

    /// Adds a point that no access passes, and at which some counters are zero.
    pub(super) fn add_wait(&mut self, waits: Waits) {
        self.add_effect(Work::Wait(waits), Role::Ordered, &[], &[]);
    }

    fn follow(&mut self, role: Role) -> SmallVec<[u32; 2]> {
        let (Order { writes, reads }, pointers, own) = (&mut self.order, &self.pointers, self.point.step);
        let meets = |a: &Option<Footprint>, b: &Footprint| a.as_ref().is_none_or(|a| pointers.may_overlap(a, b));
        let written = match role {
            Role::Free => return SmallVec::new(),
            Role::Reads(read) => {
                reads.push((own, read));
                let blocks = |(back, (_, written)): &(usize, &_)| *back == WINDOW || meets(written, &read);
                return writes
                    .iter()
                    .rev()
                    .enumerate()
                    .find(blocks)
                    .map(|(_, &(write, _))| write)
                    .into_iter()
                    .collect();
            }
            Role::Writes(written) => Some(written),
            Role::Ordered => None,
        };
        let mut follows: SmallVec<[u32; 2]> = writes.last().map(|&(write, _)| write).into_iter().collect();
        follows.extend(reads.drain(..reads.len().saturating_sub(WINDOW)).map(|(read, _)| read));
        follows.extend(reads.extract_if(.., |(_, read)| meets(&written, read)).map(|(read, _)| read));
        writes.push((own, written));
        follows
    }
}

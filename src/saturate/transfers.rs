//! Which instructions move the bytes of loads and stores: wide accesses are cut, and neighbouring ones joined.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::pointers::{Footprint, Pointer, Pointers};
use crate::target::{Family, Instruction, Isa, Processor, Space, space};

/// Limits that keep the search for neighbours linear.
const MAX_MEMBERS: usize = 64;
const MAX_OPEN: usize = 16;

/// The bytes of one load or store, as offsets from its run's base.
#[derive(Clone, Debug)]
pub struct Member {
    pub bytes: Range<i64>,
    pub align: u64,
}

/// One instruction. LDS has some that reach two places.
#[derive(Clone, Debug)]
pub struct Transfer {
    pub instruction: &'static Instruction,
    pub parts: SmallVec<[Range<i64>; 2]>,
}

/// Loads, or stores, with one base and nothing between them that they could not pass.
#[derive(Clone, Debug)]
pub struct Run {
    pub family: Family,
    pub space: Space,
    /// The address space of the IR.
    pub address_space: u32,
    /// The base, at offset 0.
    pub pointer: Pointer,
    pub members: Vec<Member>,
    /// Whether no byte may be read that was not asked for.
    pub exact: bool,
    /// Whether nothing writes what it reads.
    pub invariant: bool,
    /// Whether it may reach the stack by instructions that find only one word of a lane there.
    pub by_words: bool,
}

pub fn overlap(a: &Range<i64>, b: &Range<i64>) -> Range<i64> {
    a.start.max(b.start)..a.end.min(b.end)
}

impl Run {
    /// A run of one access.
    pub fn new(family: Family, space: Space, footprint: Footprint, align: u64) -> Self {
        // An offset so large that sums could overflow is left in the base.
        let offset = if footprint.pointer.offset.unsigned_abs() < 1 << 62 { footprint.pointer.offset } else { 0 };
        let members = vec![Member { bytes: offset..offset + footprint.bytes as i64, align }];
        let pointer = footprint.pointer.moved(-offset);
        let (address_space, by_words) = (footprint.space, space == Space::Stack);
        Self { family, space, address_space, pointer, members, exact: false, invariant: false, by_words }
    }

    /// What some of its bytes are.
    pub fn footprint(&self, bytes: Range<i64>) -> Footprint {
        let pointer = self.pointer.moved(bytes.start);
        Footprint { space: self.address_space, pointer, bytes: bytes.end.abs_diff(bytes.start) }
    }

    /// What an offset is known to be a multiple of, as an address.
    fn align_at(&self, offset: i64) -> u64 {
        let from = |member: &Member| member.align.min(1 << (offset - member.bytes.start).trailing_zeros().min(63));
        self.members.iter().map(from).max().unwrap_or(1)
    }

    /// The instructions, by offset.
    pub fn transfers(&self, processor: &Processor) -> Vec<Transfer> {
        let mut ranges: Vec<Range<i64>> = self.members.iter().map(|member| member.bytes.clone()).collect();
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, range| {
            let touches = next.start <= range.end;
            range.end = if touches { range.end.max(next.end) } else { range.end };
            touches
        });
        let pieces = if self.space == Space::Scalar { self.cut_words(&ranges) } else { self.cut(&ranges, processor) };
        let mut transfers: Vec<Transfer> = Vec::with_capacity(pieces.len());
        for piece in pieces {
            let bits = 8 * (piece.end - piece.start) as u32;
            match transfers.last_mut().and_then(|last| Some((self.pair(last, &piece)?, last))) {
                Some((instruction, last)) => {
                    *last = Transfer { instruction, parts: smallvec![last.parts[0].clone(), piece] }
                }
                None => {
                    let instruction = Isa::get().transfer(self.family, self.space, bits).expect("the size was checked");
                    transfers.push(Transfer { instruction, parts: smallvec![piece] });
                }
            }
        }
        transfers
    }

    fn cut(&self, ranges: &[Range<i64>], processor: &Processor) -> Vec<Range<i64>> {
        let must_align = self.address_space != space::GLOBAL
            && self.address_space != space::CONSTANT
            && !processor.has_feature("gfx9");
        let sizes: &[i64] = if self.by_words { &[4, 2, 1] } else { &[16, 12, 8, 4, 2, 1] };
        let mut pieces: Vec<Range<i64>> = Vec::new();
        for range in ranges {
            let mut at = pieces.last().map_or(range.start, |last| range.start.max(last.end));
            while at < range.end {
                let (align, left) = (self.align_at(at).min(16) as i64, range.end - at);
                // LDS is slow where misaligned, so words go in pairs. Less than a word is slow either way.
                let is_split = self.space == Space::Local && align >= 4 && !(self.exact && left <= 8);
                let most = if is_split || must_align && (align < 4 || self.space == Space::Local) { align } else { 16 };
                let spare = self.family == Family::Load && !self.exact;
                let covering = sizes.iter().rfind(|&&size| spare && left <= size && size <= align);
                let size = covering.or_else(|| sizes.iter().find(|&&size| size <= left.min(most))).unwrap_or(&1);
                pieces.push(at..at + size);
                at += size;
            }
        }
        pieces
    }

    /// A scalar load costs the same however wide, so it may span gaps.
    fn cut_words(&self, ranges: &[Range<i64>]) -> Vec<Range<i64>> {
        let phase = self.members.iter().find(|member| member.align >= 4).map_or(0, |member| member.bytes.start);
        let words_of = |range: &Range<i64>| (range.start - (range.start - phase).rem_euclid(4)..range.end).step_by(4);
        let mut words: Vec<i64> = ranges.iter().flat_map(words_of).collect();
        words.dedup();
        let (mut pieces, mut rest) = (Vec::new(), &words[..]);
        while let (Some(&first), Some(&last)) = (rest.first(), rest.last()) {
            let count = |size: i64| rest.partition_point(|&word| word < first + size);
            let is_readable = |size: i64| first + size <= last + 4 || size as u64 <= self.align_at(first);
            // A pair that lands on an odd register would have to be copied.
            let splits_pair = |size: i64| {
                let is_odd = |member: &Member| (member.bytes.start - first) % 8 == 4 && member.align >= 8;
                self.members.iter().any(|member| (first..first + size).contains(&member.bytes.start) && is_odd(member))
            };
            let pays = |size: i64| count(size) > count(size / 2) && 8 * count(size) as i64 >= size;
            let size = [64, 32, 16, 8].into_iter().find(|&size| is_readable(size) && pays(size) && !splits_pair(size));
            let size = size.unwrap_or(4);
            pieces.push(first..first + size);
            rest = &rest[count(size)..];
        }
        pieces
    }

    /// The instruction that does a transfer and one more piece at once.
    fn pair(&self, first: &Transfer, second: &Range<i64>) -> Option<&'static Instruction> {
        let (size, [first]) = (second.end - second.start, &first.parts[..]) else { return None };
        let distance = second.start - first.start;
        let aligned = [first, second].iter().all(|part| self.align_at(part.start) >= size as u64);
        if self.space != Space::Local || first.end - first.start != size || !aligned {
            return None;
        }
        let fits = |stride: i64| distance % stride == 0 && distance / stride <= 255;
        Isa::get().instructions().iter().find(|found| {
            found.pair_stride.is_some_and(|stride| fits(stride.into()))
                && found.family == self.family
                && found.operands.iter().map(|port| i64::from(port.ty.bits())).sum::<i64>() == 16 * size
        })
    }
}

/// Gathers the accesses of a block into runs.
#[derive(Default)]
pub struct Runs {
    pub runs: Vec<Run>,
    /// The runs that may still grow, each with the stores to its own base that a later load would have to pass.
    open: Vec<(usize, SmallVec<[Range<i64>; 2]>)>,
}

impl Runs {
    /// Notes something that no access may pass.
    pub fn close(&mut self) {
        self.open.clear();
    }

    /// Notes an access, and returns its run and its position there.
    pub fn add(&mut self, new: Run, pointers: &Pointers) -> (usize, usize) {
        let bytes = new.members[0].bytes.clone();
        let is_neighbour = |run: &Run| {
            let key = |run: &Run| (run.address_space, run.pointer.base, run.pointer.offset, run.pointer.object);
            key(run) == key(&new)
        };
        let meets = |other: &Range<i64>| !overlap(other, &bytes).is_empty();
        let footprint = new.footprint(bytes.clone());
        // A joined load moves up to the first of its run, and a joined store down to the last.
        self.open.retain_mut(|(at, stored)| {
            let run = &self.runs[*at];
            match (run.family, new.family) {
                (Family::Load, Family::Load) => !(is_neighbour(run) && stored.iter().any(meets)),
                _ if run.invariant || new.invariant => true,
                (Family::Load, _) if is_neighbour(run) => {
                    stored.push(bytes.clone());
                    stored.len() < MAX_MEMBERS
                }
                _ if is_neighbour(run) => !run.members.iter().any(|member| meets(&member.bytes)),
                _ => !pointers.may_overlap(&Footprint { bytes: u64::MAX, ..run.footprint(0..0) }, &footprint),
            }
        });
        let joins = |run: &Run| {
            is_neighbour(run)
                && (run.family, run.space, run.invariant) == (new.family, new.space, new.invariant)
                && run.members.len() < MAX_MEMBERS
        };
        if let Some(&(at, _)) = self.open.iter().find(|&&(at, _)| !new.exact && joins(&self.runs[at])) {
            let run = &mut self.runs[at];
            run.pointer.in_bounds &= new.pointer.in_bounds;
            run.members.extend(new.members);
            return (at, run.members.len() - 1);
        }
        if !new.exact {
            self.open.drain(..usize::from(self.open.len() == MAX_OPEN));
            // Earlier stores may yet move down past it.
            let open = self.open.iter().map(|&(at, _)| &self.runs[at]);
            let stores =
                open.filter(|run| run.family == Family::Store && is_neighbour(run)).flat_map(|run| &run.members);
            let stored = stores.map(|member| member.bytes.clone()).collect();
            self.open.push((self.runs.len(), stored));
        }
        self.runs.push(new);
        (self.runs.len() - 1, 0)
    }
}

//! Register allocation.
//!
//! The contract: each tuple gets consecutive, aligned registers that the budget offers, a fixed tuple gets its
//! own, what lives across a call is in registers that callees preserve, and two units share a register only while they hold the same value or one of them is dead.
//!
//! Tuples joined by copies are first merged into groups, at the offsets that make the copies vanish. Each group then
//! takes the place that a remaining copy suggests, or else the lowest that is free.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::budget::Budget;
use super::code::{Action, Argument, Bank, Code, Tuple, Virtual};
use super::liveness::Liveness;
use super::pairs::pairable;
use super::timeline::{Timeline, timelines};
use crate::target::{File, Register};

/// Merging stops at this many registers, unless a tuple is that wide already: wide groups are hard to place.
const MAX_SPAN: usize = 4;

/// How many slots are searched for a gap.
const NEWEST_SLOTS: usize = 32;

struct Group {
    bank: Bank,
    /// What each of its registers holds.
    timelines: SmallVec<[Timeline; 2]>,
    /// Its first register must leave `.1` when divided by `.0`.
    alignment: (i32, i32),
    members: SmallVec<[u32; 2]>,
    /// The copies that it takes part in.
    copies: SmallVec<[u32; 2]>,
    first: Option<u16>,
    /// The addend that it could overwrite with a shorter instruction, and the result that it could be issued with.
    addend: Option<Virtual>,
    partner: Option<Virtual>,
}

#[derive(Default)]
struct Slots {
    timelines: Vec<Timeline>,
    /// Each slot by when it ended as it was last looked at.
    ends: BinaryHeap<Reverse<(u32, usize)>>,
}

impl Slots {
    /// Values come in the order of their first uses. One fits the slot that ends first, or a gap in one of the newest.
    fn take(&mut self, own: &Timeline) -> usize {
        while let Some(mut first) = self.ends.peek_mut().filter(|it| self.timelines[it.0.1].end() != it.0.0) {
            first.0.0 = self.timelines[first.0.1].end();
        }
        let (count, first) = (self.timelines.len(), self.ends.peek().map(|first| first.0.1));
        let mut tried = first.into_iter().chain(count.saturating_sub(NEWEST_SLOTS)..count);
        let free = tried.find(|&slot| !self.timelines[slot].conflicts(own)).unwrap_or_else(|| {
            self.timelines.push(Timeline::default());
            self.ends.push(Reverse((own.end(), count)));
            count
        });
        self.timelines[free].absorb(own);
        free
    }
}

struct Allocator<'a> {
    code: &'a Code,
    groups: Vec<Group>,
    /// For each tuple: its group, and its offset there.
    homes: Vec<(usize, i32)>,
    /// The copies within a file, the most often run first.
    copies: Vec<[Virtual; 2]>,
    /// What each VGPR and each SGPR holds.
    files: [Vec<Timeline>; 2],
    /// The slots for either.
    slots: [Slots; 2],
    budget: &'a Budget,
    calls: Timeline,
    /// The VGPRs that only whole-wave code may have, since it writes the lanes that other values are parked in.
    kept_apart: Vec<u16>,
    /// The VGPRs after which the wave must own another.
    amounts: Vec<Virtual>,
}

/// The order in which groups get their registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    /// That of their first uses, which is the best for single registers.
    Earliest,
    /// The widest first, which leaves fewer gaps that they do not fit.
    Widest,
}

/// The first register or slot of each tuple. The error is the file that ran out.
pub fn allocate(code: &Code, live: &Liveness, budget: &Budget, priority: Priority) -> Result<Vec<u16>, File> {
    let mut allocator = Allocator::new(code, live, budget, priority);
    for at in 0..allocator.copies.len() {
        allocator.merge(allocator.copies[at]);
    }
    for group in 0..allocator.groups.len() {
        if let Bank::Fixed(register) = allocator.groups[group].bank {
            allocator.assign(group, register.first);
        }
    }
    for group in 0..allocator.groups.len() {
        if allocator.is_apart(allocator.groups[group].bank) && !allocator.groups[group].members.is_empty() {
            allocator.place(group)?;
        }
    }
    for at in 0..allocator.copies.len() {
        let [to, from] = allocator.copies[at];
        let _ = allocator.follow(to, from) || allocator.follow(from, to);
    }
    let start =
        |group: &Group| group.timelines.iter().filter_map(Timeline::start).min().filter(|_| group.first.is_none());
    let mut order: Vec<(u32, usize)> =
        allocator.groups.iter().zip(0..).filter_map(|(group, at)| Some((start(group)?, at))).collect();
    order.sort_unstable();
    if priority == Priority::Widest {
        order.sort_by_key(|&(_, group)| Reverse(allocator.groups[group].timelines.len()));
    }
    for (_, group) in order {
        allocator.place(group)?;
    }
    Ok(allocator
        .homes
        .iter()
        .map(|&(group, offset)| allocator.groups[group].first.unwrap_or(0) + offset as u16)
        .collect())
}

fn note_hints(code: &Code, groups: &mut [Group]) {
    let (processor, mut unpaired) = (code.processor, None::<Virtual>);
    if !processor.has_dual_issue() {
        return;
    }
    for op in code.ops() {
        let accumulates =
            matches!(op.action, Action::Compute { instruction, .. } if processor.accumulating(instruction).is_some());
        if !accumulates && pairable(op).is_none() {
            continue;
        }
        let group = &mut groups[op.results[0].tuple as usize];
        group.partner = unpaired.take().filter(|&other| op.reads().all(|read| read != other));
        unpaired = op.results.first().copied().filter(|_| group.partner.is_none());
        if let (true, Some(&(Argument::Register(addend), _))) = (accumulates, op.operands.last()) {
            group.addend = Some(addend).filter(|&addend| code.bank(addend).file() == Some(File::Vector));
        }
    }
}

impl<'a> Allocator<'a> {
    fn new(code: &'a Code, live: &Liveness, budget: &'a Budget, priority: Priority) -> Self {
        let (timelines, calls) = timelines(code, live, priority == Priority::Earliest);
        let mut timelines = timelines.into_iter();
        let group = |(tuple, at): (&Tuple, u32)| Group {
            bank: tuple.bank,
            timelines: timelines.by_ref().take(tuple.units.count.into()).collect(),
            alignment: (
                tuple.bank.file().map_or(1, |file| code.processor.alignment(file, tuple.units.count).into()),
                0,
            ),
            members: [at].into_iter().collect(),
            copies: SmallVec::new(),
            first: None,
            addend: None,
            partner: None,
        };
        let mut groups: Vec<Group> = code.tuples.iter().zip(0..).map(group).collect();

        let mut blocks: Vec<_> = code.blocks.iter().collect();
        blocks.sort_by_key(|block| Reverse(block.loop_depth));
        let copies = blocks.into_iter().flat_map(|block| &block.ops).filter(|op| matches!(op.action, Action::Copy));
        let copies = copies.filter_map(|op| Some([op.results[0], op.reads().next()?]));
        let copies: Vec<_> = copies
            .filter(|&[to, from]| code.bank(to).file().is_some() && code.bank(to).file() == code.bank(from).file())
            .collect();
        for (at, copy) in copies.iter().enumerate() {
            copy.iter().for_each(|side| groups[side.tuple as usize].copies.push(at as u32));
        }
        note_hints(code, &mut groups);
        let files =
            [budget.ends[0].max(32), Register::VCC.numbers().end].map(|count| vec![Timeline::default(); count.into()]);
        Self {
            code,
            homes: (0..groups.len()).map(|group| (group, 0)).collect(),
            groups,
            copies,
            files,
            slots: Default::default(),
            budget,
            calls,
            kept_apart: Vec::new(),
            amounts: (code.ops().filter_map(|op| op.faulty_amount(code.processor)))
                .filter(|&amount| code.bank(amount).file() == Some(File::Vector))
                .collect(),
        }
    }

    /// The group of a register, and its offset there.
    fn home(&self, register: Virtual) -> (usize, i32) {
        let (group, offset) = self.homes[register.tuple as usize];
        (group, offset + (register.first - self.code.tuples[register.tuple as usize].units.first) as i32)
    }

    fn is_apart(&self, bank: Bank) -> bool {
        bank == Bank::WholeWave && !self.budget.owns_all_lanes
    }

    fn merge(&mut self, copy: [Virtual; 2]) {
        if self.is_apart(self.code.bank(copy[0])) != self.is_apart(self.code.bank(copy[1])) {
            return;
        }
        let mut sides = copy.map(|side| self.home(side));
        sides.sort_by_key(|&(group, _)| Reverse(self.groups[group].members.len()));
        let [(kept, kept_offset), (moved, moved_offset)] = sides;
        let Ok([big, small]) = self.groups.get_disjoint_mut([kept, moved]) else { return };
        // Where the small group starts, counted from the start of the big one.
        let shift = kept_offset - moved_offset;
        let (big_len, small_len) = (big.timelines.len() as i32, small.timelines.len() as i32);
        let (start, end) = (shift.min(0), big_len.max(shift + small_len));
        let wanted = (small.alignment.0, small.alignment.1 - shift);
        let overlap = |at: i32| big.timelines[at as usize].conflicts(&small.timelines[(at - shift) as usize]);
        if [big.bank, small.bank].iter().any(|bank| matches!(bank, Bank::Fixed(_)))
            || end - start > big_len.max(small_len).max(MAX_SPAN as i32)
            || (big.alignment.1 - wanted.1) % big.alignment.0.min(wanted.0) != 0
            || (shift.max(0)..big_len.min(shift + small_len)).any(overlap)
        {
            return;
        }

        let (modulus, remainder) = if wanted.0 > big.alignment.0 { wanted } else { big.alignment };
        big.alignment = (modulus, (remainder + start).rem_euclid(modulus));
        if start < 0 {
            big.timelines.insert_many(0, (start..0).map(|_| Timeline::default()));
            big.members.iter().for_each(|&member| self.homes[member as usize].1 -= start);
        }
        big.timelines.resize((end - start) as usize, Timeline::default());
        let own = &mut big.timelines[(shift - start) as usize..];
        own.iter_mut().zip(small.timelines.drain(..)).for_each(|(own, other)| own.absorb(&other));
        for member in small.members.drain(..) {
            self.homes[member as usize] = (kept, self.homes[member as usize].1 + shift - start);
            big.members.push(member);
        }
        big.copies.append(&mut small.copies);
    }

    fn assign(&mut self, group: usize, first: u16) {
        let group = &mut self.groups[group];
        group.first = Some(first);
        if let Some(file) = group.bank.file() {
            let registers = &mut self.files[file as usize][first.into()..];
            registers.iter_mut().zip(&group.timelines).for_each(|(register, own)| register.absorb(own));
        }
    }

    fn try_assign(&mut self, at: usize, first: i32) -> bool {
        let group = &self.groups[at];
        let (Some(file), Ok(first)) = (group.bank.file(), u16::try_from(first)) else { return false };
        let is_apart = self.is_apart(group.bank);
        let is_free = |(number, own): (u16, &Timeline)| {
            let register = self.files[file as usize].get(usize::from(number));
            (self.budget.offers(file, number)
                || group.bank == Bank::Mask && self.code.processor.vcc().numbers().contains(&number))
                && register.is_some_and(|register| {
                    let is_kept = file == File::Vector && self.kept_apart.contains(&number);
                    (is_kept == is_apart || is_apart && register.start().is_none()) && !register.conflicts(own)
                })
                && (self.code.processor.preserves(file, number) || !self.calls.conflicts(own))
                && (self.amounts.is_empty()
                    || !self.budget.is_last_of_its_wave(number)
                    || self.amounts.iter().all(|&amount| self.home(amount) != (at, (number - first).into())))
        };
        let fits =
            i32::from(first) % group.alignment.0 == group.alignment.1 && (first..).zip(&group.timelines).all(is_free);
        if fits {
            self.kept_apart.extend((first..).take(if is_apart { group.timelines.len() } else { 0 }));
            self.assign(at, first);
        }
        fits
    }

    /// Puts `register` where `other` is, if it has no place yet and that one is free.
    fn follow(&mut self, register: Virtual, other: Virtual) -> bool {
        let ((group, offset), (other, other_offset)) = (self.home(register), self.home(other));
        match (self.groups[group].first, self.groups[other].first) {
            (None, Some(first)) => self.try_assign(group, i32::from(first) + other_offset - offset),
            _ => false,
        }
    }

    /// Puts a group where its instruction can be shorter or half of a pair, if that takes no new register.
    fn take_hint(&mut self, group: usize) -> bool {
        let number = |register: Option<Virtual>| {
            let (group, offset) = self.home(register?);
            Some(i32::from(self.groups[group].first?) + offset)
        };
        let (addend, partner) = (number(self.groups[group].addend), number(self.groups[group].partner));
        let is_used = |&number: &i32| self.files[0].get(number as usize).is_some_and(|it| it.start().is_some());
        let others: SmallVec<[i32; 32]> =
            partner.into_iter().flat_map(|partner| (1 - partner % 2..).step_by(2).take_while(is_used)).collect();
        addend.into_iter().chain(others).any(|first| self.try_assign(group, first))
    }

    fn place(&mut self, group: usize) -> Result<(), File> {
        if let Bank::Slot(file) = self.groups[group].bank {
            let free = self.slots[file as usize].take(&self.groups[group].timelines[0]);
            self.groups[group].first = Some(u16::try_from(free).map_err(|_| file)?);
            return Ok(());
        }
        for copy in std::mem::take(&mut self.groups[group].copies) {
            let [a, b] = self.copies[copy as usize];
            if if self.home(a).0 == group { self.follow(a, b) } else { self.follow(b, a) } {
                return Ok(());
            }
        }
        if self.take_hint(group) {
            return Ok(());
        }
        let bank = self.groups[group].bank;
        let file = bank.file().unwrap_or(File::Scalar);
        let preferred = (bank == Bank::Mask).then_some(Register::VCC.first.into());
        let (budget, width) = (self.budget, self.groups[group].timelines.len() as u16);
        let is_dear = |first: &u16| (*first..first + width).any(|number| budget.must_save(file, number));
        let numbers = 0..budget.ends[file as usize];
        let ordered = numbers.clone().filter(|first| !is_dear(first)).chain(numbers.filter(is_dear));
        if preferred.into_iter().chain(ordered.map(i32::from)).any(|first| self.try_assign(group, first)) {
            Ok(())
        } else {
            Err(file)
        }
    }
}

//! The recent instructions along a path, which hazards are held against.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::hazard::{Lasting, MOST_LIMITS, Side, Trigger};
use super::{Cure, Family, File, Hazard, Instruction, Processor, Register};

/// For `across-exec`: the most vector instructions between the two writes, and between the later one and the reader.
const ACROSS_EXEC: [u32; 2] = [2, 4];

/// An issued instruction with the registers that it touches, implicit ones included but for EXEC.
#[derive(Clone, Debug)]
pub struct Access {
    /// The instruction.
    pub instruction: &'static Instruction,
    /// What it reads. A store's data comes last.
    pub reads: SmallVec<[Register; 4]>,
    /// What it writes.
    pub writes: SmallVec<[Register; 2]>,
    /// The SGPR from which `v_readlane` or `v_writelane` takes the number of its lane.
    pub lane_select: Option<Register>,
    /// Whether it is in the DPP encoding.
    pub dpp: bool,
    /// Whether SDWA or `op_sel` puts its result in a part of a register.
    pub partial: bool,
    /// Whether it is the second of a pair that is issued as one.
    pub paired: bool,
    /// The half of a VGPR that it writes, where the assembly names one.
    pub written_half: Option<u8>,
    /// Those of `reads` of which the assembly names a half.
    pub read_halves: SmallVec<[(Register, u8); 2]>,
    /// The operand of a wait.
    pub immediate: Option<u16>,
}

impl Access {
    /// An access with nothing special about its encoding.
    pub fn new(
        instruction: &'static Instruction,
        reads: impl IntoIterator<Item = Register>,
        writes: impl IntoIterator<Item = Register>,
    ) -> Self {
        let (reads, writes) = (reads.into_iter().collect(), writes.into_iter().collect());
        Self {
            instruction,
            reads,
            writes,
            lane_select: None,
            dpp: false,
            partial: false,
            paired: false,
            written_half: None,
            read_halves: SmallVec::new(),
            immediate: None,
        }
    }

    /// Whether it reads what `writer` writes to a register. `llc` takes the two halves of one to be apart.
    fn reads_from(&self, writer: &Self, written: Register) -> bool {
        let is_other_half = |&&(read, half): &&(Register, u8)| read == written && writer.written_half == Some(1 - half);
        self.reads.iter().filter(|read| read.overlaps(written)).count()
            > self.read_halves.iter().filter(is_other_half).count()
    }

    /// The lane mask that a vector instruction reads.
    pub fn mask(&self) -> Option<Register> {
        let has_one = self.instruction.family.is_vector_alu() && self.instruction.operands.iter().any(|it| it.is_bit());
        self.reads.iter().copied().rfind(|register| has_one && register.file == File::Scalar)
    }
}

fn overlap(some: &[Register], others: &[Register]) -> bool {
    some.iter().any(|one| others.iter().any(|&other| one.overlaps(other)))
}

/// Some SGPRs, a bit for each.
fn sgpr_set(registers: impl IntoIterator<Item = Register>) -> u128 {
    let numbers = registers.into_iter().filter(|it| it.file == File::Scalar).flat_map(Register::numbers);
    numbers.fold(0, |set, number| set | 1u128.checked_shl(number.into()).unwrap_or(0))
}

/// The first instruction of a hazard that wait states do not cure.
#[derive(Clone, Debug)]
struct Open {
    hazard: &'static Hazard,
    first: Access,
    /// How many instructions have passed, for each of the hazard's limits.
    passed: [u32; MOST_LIMITS],
    /// Whether the scalar unit has written EXEC since.
    is_across_exec: bool,
}

/// The last few instructions along one path of execution.
#[derive(Clone, Debug)]
pub struct HazardWindow {
    hazards: SmallVec<[&'static Hazard; 20]>,
    /// Those that wait states do not cure.
    lasting: SmallVec<[(&'static Hazard, &'static Lasting); 6]>,
    open: Vec<Open>,
    /// The SGPRs that vector instructions have read as lane masks.
    masks: u128,
    is_lenient: bool,
    reach: usize,
    /// The latest first; `None` is a wait state in which nothing was issued.
    recent: VecDeque<Option<Access>>,
    /// The current run of memory instructions, the latest first.
    clause: VecDeque<Access>,
}

impl HazardWindow {
    /// A window with nothing in it.
    pub fn new(processor: &Processor) -> Self {
        let hazards: SmallVec<[_; 20]> = processor.hazards().filter(|hazard| hazard.wait_states > 0).collect();
        Self {
            reach: hazards.iter().map(|hazard| hazard.wait_states as usize).max().unwrap_or(0),
            hazards,
            lasting: processor.hazards().filter_map(|hazard| Some((hazard, hazard.lasting.as_ref()?))).collect(),
            open: Vec::new(),
            masks: 0,
            is_lenient: false,
            recent: VecDeque::new(),
            clause: VecDeque::new(),
        }
    }

    /// One that demands no more than `llc` does: it looks no further back into a clause than any other hazard reaches,
    /// and forgets a lane mask at the next instruction that is not of the scalar ALU.
    pub fn lenient(processor: &Processor) -> Self {
        Self { is_lenient: true, ..Self::new(processor) }
    }

    /// Whether any hazard depends on which SGPRs have been lane masks.
    pub fn follows_masks(&self) -> bool {
        self.lasting.iter().any(|(hazard, _)| matches!(hazard.trigger, Trigger::FormerMask(_)))
    }

    /// Notes lane masks that another path to here may have read.
    pub fn join_masks(&mut self, masks: impl IntoIterator<Item = Register>) {
        self.masks |= sgpr_set(masks);
    }

    /// A hazard of issuing `next` now, and its cure. Of those that wait states cure it is the worst.
    pub fn missing(&self, next: &Access) -> Option<(&'static Hazard, Cure)> {
        let is_met = |open: &&Open| match open.hazard.trigger {
            _ if !open.hazard.before.includes(next) => false,
            Trigger::AcrossExec => self.is_forwarded_in_part(open, next),
            _ => self.triggers(open.hazard, &open.first, next),
        };
        let lasting = self.open.iter().filter(is_met).find_map(|open| Some((open.hazard, open.hazard.cure()?)));
        lasting.or_else(|| self.missing_wait_states(next).map(|(hazard, states)| (hazard, Cure::WaitStates(states))))
    }

    /// The worst of the hazards of issuing `next` now that wait states cure, and how many it still lacks.
    pub fn missing_wait_states(&self, next: &Access) -> Option<(&'static Hazard, u32)> {
        let lacking = |&hazard: &&'static Hazard| {
            let mut earlier = self.recent.iter().take(hazard.wait_states as usize);
            let triggers = |first: &Access| hazard.after.includes(first) && self.triggers(hazard, first, next);
            let between = earlier.position(|first| first.as_ref().is_some_and(triggers))?;
            Some((hazard, hazard.wait_states - between as u32))
        };
        let concerned = self.hazards.iter().filter(|hazard| hazard.before.includes(next));
        concerned.filter_map(lacking).max_by_key(|&(_, states)| states)
    }

    /// The wait states that unknown code could lack, if it starts after `passing` more and may read the SGPRs that are
    /// `live`. A call counts as the writer of its results, so a hazard after any instruction is seen from the other side.
    pub fn missing_for_unknown(&self, passing: u32, live: impl Fn(Register) -> bool) -> u32 {
        let can_be_met = |hazard: &Hazard, first: &Access| {
            first.writes.iter().any(|&written| match hazard.trigger {
                Trigger::Read(range) => written.overlaps(range) && (written.file == File::Vector || live(written)),
                Trigger::Write(range) => written.overlaps(range),
                Trigger::LaneSelect => written.file == File::Scalar && live(written),
                Trigger::Touch | Trigger::OtherDot => written.file == File::Vector,
                _ => false,
            }) || matches!(hazard.trigger, Trigger::Overwrite | Trigger::Always)
        };
        let lacking = |hazard: &&Hazard| {
            let states = hazard.wait_states.saturating_sub(passing);
            let begins = |first: &Access| hazard.after.includes(first) && can_be_met(hazard, first);
            let between = self.recent.iter().take(states as usize).position(|it| it.as_ref().is_some_and(begins))?;
            Some(states - between as u32)
        };
        self.hazards.iter().filter(|hazard| hazard.after != Side::Any).filter_map(lacking).max().unwrap_or(0)
    }

    /// The cure of a hazard that has begun, and that code after a jump could meet however far on.
    pub fn outstanding(&self) -> Option<Cure> {
        self.open.iter().find_map(|open| open.hazard.cure())
    }

    fn is_forwarded_in_part(&self, early: &Open, next: &Access) -> bool {
        let writer = |&read: &Register| {
            let is_writer =
                |open: &&Open| std::ptr::eq(open.hazard, early.hazard) && overlap(&open.first.writes, &[read]);
            self.open.iter().rfind(is_writer).filter(|open| next.reads_from(&open.first, read))
        };
        let writers = || next.reads.iter().filter_map(writer);
        let latest = writers().filter(|late| !late.is_across_exec).map(|late| late.passed[0]).min();
        early.is_across_exec
            && writers().any(|writer| std::ptr::eq(writer, early))
            && latest.is_some_and(|late| late <= ACROSS_EXEC[1] && early.passed[0] - late <= ACROSS_EXEC[0] + 1)
    }

    fn triggers(&self, hazard: &Hazard, first: &Access, next: &Access) -> bool {
        let touches =
            |others| first.writes.first().is_some_and(|&it| it.file == File::Vector && overlap(&[it], others));
        match hazard.trigger {
            Trigger::Read(range) | Trigger::FormerMask(range) => {
                first.writes.iter().any(|&one| one.overlaps(range) && next.reads_from(first, one))
            }
            Trigger::Touch => touches(&next.reads) || touches(&next.writes),
            Trigger::OtherDot if first.instruction.id == next.instruction.id => {
                let factors = next.reads.split_last().map_or(&[][..], |(_, factors)| factors);
                // Where the addend is a constant, the last register is a factor too.
                touches(if next.reads.len() < next.instruction.operands.len() { &next.reads } else { factors })
            }
            Trigger::OtherDot => touches(&next.reads) || touches(&next.writes),
            Trigger::AcrossExec => false,
            Trigger::Write(range) => overlap(&first.writes, &[range]),
            Trigger::LaneSelect => overlap(&first.writes, next.lane_select.as_slice()),
            Trigger::Always => true,
            Trigger::Overwrite => {
                first.reads.last().is_some_and(|&data| data.file == File::Vector && overlap(&[data], &next.writes))
            }
            Trigger::Clause => {
                // Each member after the first that writes was held against the others when it was issued.
                let Some(writer) = self.clause.iter().rfind(|member| !member.writes.is_empty()) else { return false };
                let conflicts = |one: &Access, other: &Access| {
                    overlap(&one.writes, &other.reads) || overlap(&other.writes, &one.reads)
                };
                matches!(next.instruction.family, Family::Store | Family::Atomic)
                    || self
                        .clause
                        .iter()
                        .chain([next])
                        .any(|member| conflicts(member, writer) || conflicts(member, next))
            }
        }
    }

    /// Notes an instruction. For `s_nop`, call [`HazardWindow::idle`] instead.
    pub fn issue(&mut self, access: Access) {
        if !self.lasting.is_empty() {
            self.follow_lasting(&access);
        }
        let clause = Side::of_clause(&access);
        if clause.is_none() || clause != self.recent.front().and_then(Option::as_ref).and_then(Side::of_clause) {
            self.clause.clear();
        }
        if clause.is_some() && self.reach > 0 {
            self.clause.push_front(access.clone());
            self.clause.truncate(if self.is_lenient { self.reach } else { usize::MAX });
        }
        self.push(Some(access));
    }

    /// Ends the open hazards that an instruction cures or outlasts, and opens those that it begins.
    fn follow_lasting(&mut self, access: &Access) {
        let is_vector = Side::VectorAlu.includes(access);
        let writes_exec =
            !is_vector && overlap(&access.writes, &[Register::EXEC]) || access.instruction.family == Family::SaveExec;
        self.open.retain_mut(|open| {
            let Some(lasting) = &open.hazard.lasting else { return false };
            open.is_across_exec |= writes_exec;
            let mut limits = lasting.within.iter().zip(&mut open.passed);
            let is_within = limits.all(|(&(side, most), passed)| {
                *passed += u32::from(side.includes(access) && !access.paired);
                *passed <= most
            });
            is_within && !lasting.is_cured_by(access)
        });
        for &(hazard, _) in self.lasting.iter().filter(|(hazard, _)| hazard.after.includes(access)) {
            let mut first = access.clone();
            match hazard.trigger {
                Trigger::FormerMask(range) => {
                    first.writes.retain(|it| it.overlaps(range) && sgpr_set([*it]) & self.masks != 0);
                }
                Trigger::Read(range) | Trigger::Write(range) => first.writes.retain(|it| it.overlaps(range)),
                Trigger::AcrossExec => first.writes.retain(|it| it.file == File::Vector),
                // What is at stake is a store's data.
                _ => first.writes = first.reads.last().copied().into_iter().collect(),
            }
            if !first.writes.is_empty() {
                // Of two on the same registers the later counts, so there are never many.
                let is_same = |other: &Access| other.writes == first.writes && other.written_half == first.written_half;
                self.open.retain(|open| !std::ptr::eq(open.hazard, hazard) || !is_same(&open.first));
                self.open.push(Open { hazard, first, passed: [0; MOST_LIMITS], is_across_exec: false });
            }
        }
        if self.is_lenient && !Side::ScalarAlu.includes(access) {
            self.masks = 0;
        }
        self.join_masks(access.mask());
    }

    /// Notes wait states in which nothing is issued.
    pub fn idle(&mut self, wait_states: u32) {
        (0..wait_states).for_each(|_| self.push(None));
    }

    fn push(&mut self, state: Option<Access>) {
        self.recent.push_front(state);
        self.recent.truncate(self.reach);
    }
}

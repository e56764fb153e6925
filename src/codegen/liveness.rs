//! Where each unit holds a value that is still needed.

use hashbrown::HashSet;
use smallvec::SmallVec;

use super::code::{Action, Bank, Block, Code, Op, Virtual};
use crate::target::{File, Space};

/// The most addresses that are kept for one run of loads.
const MAX_CLAUSE: usize = 32;

/// A stretch of the code in which a register holds one value. An op reads at an even position and writes at the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    pub start: u32,
    pub end: u32,
    /// Equal for a value and its copies, which may share a register however they overlap.
    pub value: u32,
}

/// Segments in order, none overlapping.
#[derive(Clone, Debug, Default)]
pub struct Timeline(SmallVec<[Segment; 2]>);

impl Timeline {
    pub fn start(&self) -> Option<u32> {
        self.0.first().map(|segment| segment.start)
    }

    fn overlapping(&self, segment: &Segment) -> std::ops::Range<usize> {
        // Registers are mostly given out in the order of the code, so the place is near the end.
        let is_before = |own: &Segment| own.end <= segment.start;
        let mut steps = std::iter::successors(Some(1), |step| Some(step * 4)).map(|step| self.0.len().saturating_sub(step));
        let from = steps.find(|&at| at == 0 || is_before(&self.0[at])).unwrap_or(0);
        let first = from + self.0[from..].partition_point(is_before);
        first..first + self.0[first..].iter().take_while(|own| own.start < segment.end).count()
    }

    /// Whether the two need different values at some point.
    pub fn conflicts(&self, other: &Self) -> bool {
        let (short, long) = if self.0.len() < other.0.len() { (self, other) } else { (other, self) };
        short.0.iter().any(|segment| long.0[long.overlapping(segment)].iter().any(|own| own.value != segment.value))
    }

    /// Adds a timeline that does not conflict.
    pub fn absorb(&mut self, other: &Self) {
        for &segment in &other.0 {
            let overlapping = self.overlapping(&segment);
            if overlapping.is_empty() {
                self.0.insert(overlapping.start, segment);
                continue;
            }
            let widen = |all: Segment, own: Segment| Segment {
                start: all.start.min(own.start),
                end: all.end.max(own.end),
                ..all
            };
            let merged = self.0.drain(overlapping.clone()).fold(segment, widen);
            self.0.insert(overlapping.start, merged);
        }
    }
}

/// The timeline of each unit, and one with a segment for each call.
///
/// With `clauses`, the addresses of adjacent loads stay live until the last of them, so that all can be replayed.
pub fn timelines(code: &Code, live: &Liveness, clauses: bool) -> (Vec<Timeline>, Timeline) {
    let count = code.unit_count();
    let allocated = |register: &Virtual| code.bank(*register).holds().is_some();
    let mut writes = vec![0u32; count];
    let results = code.ops().flat_map(|op| &op.results);
    results.flat_map(|result| result.units()).for_each(|unit| writes[unit] += 1);

    let (mut timelines, mut calls) = (vec![Timeline::default(); count], Timeline::default());
    // The value of each unit as a block starts. One that is written often then has a value of its own.
    let mut values: Vec<u32> = (0..count as u32).collect();
    // For such a unit: the block that last wrote it, and with what.
    let (mut latest, mut fresh_values) = (vec![(usize::MAX, 0); count], count as u32..);
    let (mut position, is_replayed) = (0, code.processor.has_feature("xnack"));
    for (at, block) in code.blocks.iter().enumerate() {
        let extend = |timelines: &mut [Timeline], unit: usize, end: u32| {
            timelines[unit].0.last_mut().expect("a unit is written before it is read").end = end;
        };
        for &unit in &live.into[at] {
            match timelines[unit].0.last() {
                Some(last) if last.end == position && last.value == values[unit] => {}
                _ => timelines[unit].0.push(Segment { start: position, end: position, value: values[unit] }),
            }
        }
        let mut clause = Clause::default();
        for op in &block.ops {
            let outlasts = matches!(op.action, Action::Compute { instruction, .. } if op.results.len() == 2 && code.processor.needs_distinct_result(instruction));
            let end = position + 1 + u32::from(outlasts);
            op.reads().filter(allocated).flat_map(Virtual::units).for_each(|unit| extend(&mut timelines, unit, end));
            let mut sources = op.reads().filter(|_| matches!(op.action, Action::Copy)).flat_map(Virtual::units);
            for unit in op.results.iter().copied().filter(allocated).flat_map(Virtual::units) {
                let copied = sources.next().and_then(|source| match latest[source] {
                    _ if writes[source] == 1 => Some(values[source]),
                    (block, value) => (block == at).then_some(value),
                });
                let value = copied.or_else(|| fresh_values.next()).expect("there are fewer writes than that");
                match writes[unit] {
                    1 => values[unit] = value,
                    _ => latest[unit] = (at, value),
                }
                timelines[unit].0.push(Segment { start: position + 1, end: position + 2, value });
            }
            if let Action::Call(_) = op.action {
                calls.0.push(Segment { start: position + 1, end: position + 2, value: u32::MAX });
            }
            position += 2;
            let held = if is_replayed { clause.add(op, clauses) } else { &[] };
            let held = held.iter().copied().filter(allocated);
            held.flat_map(Virtual::units)
                .filter(|&unit| writes[unit] == 1)
                .for_each(|unit| extend(&mut timelines, unit, position));
        }
        // An empty block still has a position, so that no segment is empty.
        position += 2;
        live.out_of[at].iter().for_each(|&unit| extend(&mut timelines, unit, position));
    }
    (timelines, calls)
}

/// The latest run of loads of one kind.
#[derive(Default)]
struct Clause {
    scalar: bool,
    addresses: SmallVec<[Virtual; 8]>,
}

impl Clause {
    /// Notes an op, and returns what its results must not overwrite.
    fn add(&mut self, op: &Op<Virtual>, joins: bool) -> &[Virtual] {
        let space = match op.action {
            Action::Memory(access, _) if op.action.is_load() && access.instruction.space != Some(Space::Local) => {
                access.instruction.space
            }
            Action::Copy => return &[],
            _ => None,
        };
        let scalar = space == Some(Space::Scalar);
        if space.is_none() || scalar != self.scalar || !(joins || scalar) || self.addresses.len() > MAX_CLAUSE {
            self.addresses.clear();
        }
        let is_first = self.addresses.is_empty();
        self.scalar = scalar;
        self.addresses.extend(op.reads().filter(|_| space.is_some()));
        // A scalar load may be replayed after it has written a part of its result.
        if is_first && !scalar { &[] } else { &self.addresses }
    }
}

/// The units that are live into and out of each block.
pub struct Liveness {
    pub into: Vec<Vec<usize>>,
    pub out_of: Vec<Vec<usize>>,
}

impl Liveness {
    pub fn of(code: &Code) -> Self {
        let (mut into, mut out_of) = (vec![Vec::new(); code.blocks.len()], vec![Vec::new(); code.blocks.len()]);
        if code.blocks.len() == 1 {
            return Self { into, out_of };
        }
        // For each unit the latest block that writes it, and each pair of a unit and a block that does.
        let (mut latest, mut writers) = (vec![usize::MAX; code.unit_count()], Vec::new());
        let mut exposed: Vec<(usize, u32, usize)> = Vec::new();
        for (at, block) in code.blocks.iter().enumerate() {
            for op in &block.ops {
                for register in op.reads().filter(|&register| code.bank(register).holds().is_some()) {
                    exposed.extend(
                        register.units().filter(|&unit| latest[unit] != at).map(|unit| (unit, register.tuple, at)),
                    );
                }
                for unit in op.results.iter().flat_map(|result| result.units()) {
                    let before = std::mem::replace(&mut latest[unit], at);
                    writers.extend((before != at && before != usize::MAX).then_some((unit, before)));
                }
            }
        }
        let writers: HashSet<(usize, usize)> = writers.into_iter().collect();
        // One unit at a time, so that a block's list needs only its last entry checked.
        exposed.sort_unstable();
        exposed.dedup();
        let mut pending = Vec::new();
        for (unit, tuple, block) in exposed {
            let bank = code.tuples[tuple as usize].bank;
            let (by_lane, scope) =
                (bank.holds() == Some(File::Vector) && bank != Bank::WholeWave, code.scopes.get(&tuple));
            pending.push(block);
            while let Some(at) = pending.pop() {
                if into[at].last() == Some(&unit) {
                    continue;
                }
                into[at].push(unit);
                let block = &code.blocks[at];
                let predecessors = if by_lane { &block.lane_predecessors } else { &block.wave_predecessors };
                for &from in predecessors.iter().filter(|_| scope != Some(&at)) {
                    if out_of[from].last() != Some(&unit) {
                        out_of[from].push(unit);
                        pending.extend((latest[unit] != from && !writers.contains(&(unit, from))).then_some(from));
                    }
                }
            }
        }
        Self { into, out_of }
    }
}

/// How many VGPRs and SGPRs are live after each op of each block, counting the units that `counts` picks.
pub fn pressures(code: &Code, live: &Liveness, counts: impl Fn(usize) -> bool) -> Vec<Vec<[i32; 2]>> {
    let files = code.unit_files();
    let mut live_in_block = vec![usize::MAX; files.len()];
    let of_block = |(at, block): (usize, &Block)| {
        let (mut now, mut profile) = ([0; 2], vec![[0; 2]; block.ops.len()]);
        let mut set = |now: &mut [i32; 2], unit: usize, is_live: bool| {
            let was_live = std::mem::replace(&mut live_in_block[unit], if is_live { at } else { usize::MAX }) == at;
            if let Some(file) = files[unit].filter(|_| counts(unit)) {
                now[file as usize] += i32::from(is_live) - i32::from(was_live);
            }
        };
        live.out_of[at].iter().for_each(|&unit| set(&mut now, unit, true));
        for (op, after) in block.ops.iter().zip(&mut profile).rev() {
            let written = || op.results.iter().flat_map(|result| result.units());
            written().for_each(|unit| set(&mut now, unit, true));
            *after = now;
            written().for_each(|unit| set(&mut now, unit, false));
            op.reads().flat_map(Virtual::units).for_each(|unit| set(&mut now, unit, true));
        }
        profile
    };
    code.blocks.iter().enumerate().map(of_block).collect()
}

/// The most VGPRs and the most SGPRs.
pub fn peak(pressures: &[Vec<[i32; 2]>]) -> [u16; 2] {
    [0, 1].map(|file| pressures.iter().flatten().map(|both| both[file]).max().unwrap_or(0).min(u16::MAX.into()) as u16)
}

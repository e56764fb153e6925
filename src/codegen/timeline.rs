//! The stretches of the code in which each unit holds a value.

use smallvec::SmallVec;

use super::code::{Action, Code, Op, Virtual};
use super::liveness::Liveness;
use crate::target::Space;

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

    pub fn end(&self) -> u32 {
        self.0.last().map_or(0, |segment| segment.end)
    }

    fn overlapping(&self, segment: &Segment) -> std::ops::Range<usize> {
        // Registers are mostly given out in the order of the code, so the place is near the end.
        let is_before = |own: &Segment| own.end <= segment.start;
        let mut steps =
            std::iter::successors(Some(1), |step| Some(step * 4)).map(|step| self.0.len().saturating_sub(step));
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
    let (mut sweep, mut written) = (live.sweep(), Vec::new());
    let extend = |timelines: &mut [Timeline], unit: usize, end: u32| {
        timelines[unit].0.last_mut().expect("a unit is written before it is read").end = end;
    };
    for (at, block) in code.blocks.iter().enumerate() {
        // A unit that only passes through a block is left alone, so its last segment may end too early for now.
        for unit in sweep.enter(at) {
            match sweep.has(unit) {
                true => timelines[unit].0.push(Segment { start: position, end: position, value: values[unit] }),
                false => extend(&mut timelines, unit, position),
            }
        }
        for unit in written.drain(..).filter(|&unit| sweep.has(unit)) {
            if timelines[unit].0.last().is_some_and(|last| last.value != values[unit]) {
                extend(&mut timelines, unit, position);
                timelines[unit].0.push(Segment { start: position, end: position, value: values[unit] });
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
                written.extend((writes[unit] > 1).then_some(unit));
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
        sweep.leave(at, |_, _| {});
    }
    sweep.units().iter().for_each(|&unit| extend(&mut timelines, unit, position));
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

//! Where each unit holds a value that is still needed.

use hashbrown::HashSet;
use smallvec::SmallVec;

use super::code::{Action, Code, Virtual};
use crate::target::File;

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
        let first = self.0.partition_point(|own| own.end <= segment.start);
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

/// The timeline of each unit.
pub fn timelines(code: &Code) -> Vec<Timeline> {
    let count = code.unit_count();
    let allocated = |register: &Virtual| code.bank(*register).file().is_some();
    let mut writes = vec![0u32; count];
    let results = code.blocks.iter().flat_map(|block| &block.ops).flat_map(|op| &op.results);
    results.flat_map(|result| result.units()).for_each(|unit| writes[unit] += 1);

    let (live_in, live_out) = live_across_blocks(code);
    let mut timelines = vec![Timeline::default(); count];
    // The value of each unit that is written once. One that is written often has a value of its own, but after a copy.
    let mut values: Vec<u32> = (0..count as u32).collect();
    let mut position = 0;
    for (at, block) in code.blocks.iter().enumerate() {
        let extend = |timelines: &mut [Timeline], unit: usize, end: u32| {
            timelines[unit].0.last_mut().expect("a unit is written before it is read").end = end;
        };
        for &unit in &live_in[at] {
            match timelines[unit].0.last() {
                Some(last) if last.end == position && last.value == values[unit] => {}
                _ => timelines[unit].0.push(Segment { start: position, end: position, value: values[unit] }),
            }
        }
        for op in &block.ops {
            op.reads()
                .filter(allocated)
                .flat_map(Virtual::units)
                .for_each(|unit| extend(&mut timelines, unit, position + 1));
            let mut sources = op.reads().filter(|_| matches!(op.action, Action::Copy)).flat_map(Virtual::units);
            for unit in op.results.iter().copied().filter(allocated).flat_map(Virtual::units) {
                let value =
                    sources.next().filter(|&source| writes[source] == 1).map_or(unit as u32, |source| values[source]);
                if writes[unit] == 1 {
                    values[unit] = value;
                }
                timelines[unit].0.push(Segment { start: position + 1, end: position + 2, value });
            }
            position += 2;
        }
        // An empty block still has a position, so that no segment is empty.
        position += 2;
        live_out[at].iter().for_each(|&unit| extend(&mut timelines, unit, position));
    }
    timelines
}

/// The units that are live into and out of each block.
fn live_across_blocks(code: &Code) -> (Vec<Vec<usize>>, Vec<Vec<usize>>) {
    let (mut live_in, mut live_out) = (vec![Vec::new(); code.blocks.len()], vec![Vec::new(); code.blocks.len()]);
    if code.blocks.len() == 1 {
        return (live_in, live_out);
    }
    let mut written: HashSet<(usize, usize)> = HashSet::new();
    let mut exposed: Vec<(usize, File, usize)> = Vec::new();
    for (at, block) in code.blocks.iter().enumerate() {
        for op in &block.ops {
            for register in op.reads() {
                let Some(file) = code.bank(register).file() else { continue };
                exposed.extend(
                    register.units().filter(|&unit| !written.contains(&(unit, at))).map(|unit| (unit, file, at)),
                );
            }
            written.extend(op.results.iter().flat_map(|result| result.units()).map(|unit| (unit, at)));
        }
    }
    // One unit at a time, so that a block's list needs only its last entry checked.
    exposed.sort_unstable();
    for (unit, file, block) in exposed {
        let mut pending = vec![block];
        while let Some(at) = pending.pop() {
            if live_in[at].last() == Some(&unit) {
                continue;
            }
            live_in[at].push(unit);
            let block = &code.blocks[at];
            for &from in if file == File::Vector { &block.lane_predecessors } else { &block.wave_predecessors } {
                if live_out[from].last() != Some(&unit) {
                    live_out[from].push(unit);
                    pending.extend((!written.contains(&(unit, from))).then_some(from));
                }
            }
        }
    }
    (live_in, live_out)
}

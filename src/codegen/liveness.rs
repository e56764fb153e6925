//! Where each unit holds a value that is still needed.
//!
//! Only the changes from one end of a block to the next are kept, so a unit that lives through many blocks costs little.

use std::ops::RangeInclusive;

use smallvec::SmallVec;

use super::code::{Bank, Block, Code, Virtual};
use crate::target::File;

/// The start of block `n` is boundary `2n`, and its end `2n + 1`.
type Boundary = u32;

/// The units that are live into and out of each block.
pub struct Liveness {
    /// In order: where a unit is live and was not at the boundary before, or the other way round.
    changes: Vec<(Boundary, u32)>,
    unit_count: usize,
}

/// The live units at one boundary after another.
pub struct Sweep<'a> {
    changes: &'a [(Boundary, u32)],
    units: Vec<usize>,
    /// By unit: its position among those.
    positions: Vec<Option<u32>>,
}

impl<'a> Sweep<'a> {
    /// Goes on to the start of a block, and returns the units that changed on the way.
    pub fn enter(&mut self, block: usize) -> impl Iterator<Item = usize> + use<'a> {
        self.go_to(2 * block, |_, _| {}).iter().map(|&(_, unit)| unit as usize)
    }

    /// The same for its end. `note` is told of each change, and whether the unit is now live.
    pub fn leave(&mut self, block: usize, note: impl FnMut(usize, bool)) {
        self.go_to(2 * block + 1, note);
    }

    fn go_to(&mut self, boundary: usize, mut note: impl FnMut(usize, bool)) -> &'a [(Boundary, u32)] {
        let passed;
        (passed, self.changes) =
            self.changes.split_at(self.changes.partition_point(|&(at, _)| at as usize <= boundary));
        for unit in passed.iter().map(|&(_, unit)| unit as usize) {
            match self.positions[unit].take() {
                Some(at) => {
                    self.units.swap_remove(at as usize);
                    self.units.get(at as usize).inspect(|&&moved| self.positions[moved] = Some(at));
                }
                None => {
                    self.positions[unit] = Some(self.units.len() as u32);
                    self.units.push(unit);
                }
            }
            note(unit, self.has(unit));
        }
        passed
    }

    pub fn has(&self, unit: usize) -> bool {
        self.positions[unit].is_some()
    }

    pub fn units(&self) -> &[usize] {
        &self.units
    }
}

/// The blocks from the target of a jump back to the last such jump.
struct Loop {
    blocks: RangeInclusive<usize>,
    outer: Option<usize>,
}

/// The loops, and the innermost one of each block. They nest, since the wave goes back only from the end of a loop.
fn loops(blocks: &[Block]) -> (Vec<Loop>, Vec<Option<usize>>) {
    let (mut loops, mut current) = (Vec::<Loop>::new(), None);
    let innermost = |(at, block): (usize, &Block)| {
        current = std::iter::successors(current, |&inner: &usize| loops[inner].outer)
            .find(|&it| loops[it].blocks.contains(&at));
        if let Some(&last) = block.wave_predecessors.iter().max().filter(|&&last| last >= at) {
            loops.push(Loop { blocks: at..=last, outer: current });
            current = Some(loops.len() - 1);
        }
        current
    };
    let innermost = blocks.iter().enumerate().map(innermost).collect();
    (loops, innermost)
}

impl Liveness {
    pub fn of(code: &Code) -> Self {
        let (mut changes, unit_count) = (Vec::new(), code.unit_count());
        if code.blocks.len() == 1 {
            return Self { changes, unit_count };
        }
        // For each unit the blocks that write it, in order, and each block that reads it before any write of its own.
        let mut writers = vec![SmallVec::<[u32; 2]>::new(); unit_count];
        let mut exposed: Vec<(u32, u32, u32)> = Vec::new();
        for (block, at) in code.blocks.iter().zip(0..) {
            for op in &block.ops {
                for register in op.reads().filter(|&register| code.bank(register).holds().is_some()) {
                    let unwritten = register.units().filter(|&unit| writers[unit].last() != Some(&at));
                    exposed.extend(unwritten.map(|unit| (unit as u32, register.tuple, at)));
                }
                for unit in op.results.iter().flat_map(|result| result.units()) {
                    let is_first = writers[unit].last() != Some(&at);
                    writers[unit].extend(is_first.then_some(at));
                }
            }
        }
        exposed.sort_unstable();
        let (loops, innermost) = loops(&code.blocks);
        let (mut reached_by, mut pending, mut spans) = (vec![u32::MAX; 2 * code.blocks.len()], Vec::new(), Vec::new());
        for uses in exposed.chunk_by(|a, b| a.0 == b.0) {
            let (unit, tuple, _) = uses[0];
            let (bank, scope) = (code.tuples[tuple as usize].bank, code.scopes.get(&tuple).copied());
            let (by_lane, writers) =
                (bank.holds() == Some(File::Vector) && bank != Bank::WholeWave, &writers[unit as usize]);
            let is_untouched = |blocks: &RangeInclusive<usize>| {
                let next = writers.get(writers.partition_point(|&at| (at as usize) < *blocks.start()));
                next.map(|&at| at as usize).into_iter().chain(scope).all(|at| !blocks.contains(&at))
            };
            pending.extend(uses.iter().map(|&(_, _, block)| 2 * block as usize));
            while let Some(boundary) = pending.pop() {
                // What is live somewhere in a loop that does not write it is live in all of that.
                let (at, around) =
                    (boundary / 2, std::iter::successors(innermost[boundary / 2], |&inner| loops[inner].outer));
                let whole = around.map(|it| &loops[it].blocks).take_while(|blocks| is_untouched(blocks)).last();
                let (start, end) =
                    whole.map_or((boundary, boundary), |blocks| (2 * blocks.start(), 2 * blocks.end() + 1));
                if std::mem::replace(&mut reached_by[start], unit) == unit {
                    continue;
                }
                spans.push((start, end + 1));
                if start % 2 == 1 {
                    pending.extend(writers.binary_search(&(at as u32)).is_err().then_some(start - 1));
                } else if scope != Some(start / 2) {
                    let block = &code.blocks[start / 2];
                    let predecessors = if by_lane { &block.lane_predecessors } else { &block.wave_predecessors };
                    pending.extend(predecessors.iter().map(|from| 2 * from + 1));
                }
            }
            spans.sort_unstable();
            for run in spans.chunk_by(|a, b| a.1 == b.0) {
                changes.extend([run[0].0, run[run.len() - 1].1].map(|at| (at as Boundary, unit)));
            }
            spans.clear();
        }
        changes.sort_unstable();
        Self { changes, unit_count }
    }

    pub fn sweep(&self) -> Sweep<'_> {
        Sweep { changes: &self.changes, units: Vec::new(), positions: vec![None; self.unit_count] }
    }

    /// The units that are live at some boundary, perhaps with repeats.
    pub fn crossing(&self) -> impl Iterator<Item = usize> {
        self.changes.iter().map(|&(_, unit)| unit as usize)
    }
}

/// How many VGPRs and SGPRs are live after each op of each block, counting the units that `counts` picks.
pub fn pressures(code: &Code, live: &Liveness, counts: impl Fn(usize) -> bool) -> Vec<Vec<[i32; 2]>> {
    let (files, mut sweep, mut at_end) = (code.unit_files(), live.sweep(), [0; 2]);
    let add = |now: &mut [i32; 2], unit: usize, change: i32| {
        files[unit].filter(|_| counts(unit)).inspect(|&file| now[file as usize] += change);
    };
    // For each unit: the latest block that touched it, and whether it is live at the op being looked at there.
    let mut states = vec![(usize::MAX, false); files.len()];
    let of_block = |(at, block): (usize, &Block)| {
        sweep.leave(at, |unit, is_live| add(&mut at_end, unit, if is_live { 1 } else { -1 }));
        let (mut now, mut profile) = (at_end, vec![[0; 2]; block.ops.len()]);
        let mut set = |now: &mut [i32; 2], unit: usize, is_live: bool| {
            let (block, was_live) = std::mem::replace(&mut states[unit], (at, is_live));
            add(now, unit, i32::from(is_live) - i32::from(if block == at { was_live } else { sweep.has(unit) }));
        };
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

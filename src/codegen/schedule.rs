//! The order of a block's instructions, chosen for low register pressure.
//!
//! The order is built from the bottom up. An instruction whose users are all placed goes in at once if that takes no
//! more VGPRs, which puts constants, comparisons and loads next to their uses. Otherwise the given order decides.

use std::collections::BinaryHeap;

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use super::code::{Action, Bank, Code, Op, Virtual};
use crate::target::{File, Processor};

/// How many registers are handed on in a block, and how many instructions are looked at for each.
const MAX_SUCCESSIONS: usize = 64;
const MAX_SEARCHED: usize = 100;
/// With more masks live than this, their writers go first, whatever VGPRs they take.
const MAX_MASKS: u32 = 20;

#[derive(Default)]
struct Unit {
    writer: Option<usize>,
    readers: SmallVec<[u32; 4]>,
    live: bool,
}

#[derive(Default)]
struct Node {
    /// The VGPR units that it reads and writes, as positions in `units`.
    reads: SmallVec<[u32; 6]>,
    writes: SmallVec<[u32; 2]>,
    /// The instructions that must come before it.
    before: SmallVec<[u32; 6]>,
    unplaced_users: u32,
    /// It writes SCC or VCC for a user, and so should stand right before that.
    urgent: bool,
    /// It should stay where it is: a store, or one side of a hazard.
    patient: bool,
    /// It writes a mask for a user, and one of its users is placed.
    gives_mask: bool,
    is_awaited: bool,
    whole_wave: bool,
    placed: bool,
}

/// Reorders `ops`, each unit of which is written once. `is_read_later` tells the units that other code needs.
/// In each of the `successions`, the second unit is to take the register of the first.
pub fn schedule(
    ops: Vec<Op<Virtual>>,
    successions: &[[usize; 2]],
    is_read_later: impl Fn(usize) -> bool,
    code: &Code,
    processor: &Processor,
) -> Vec<Op<Virtual>> {
    if ops.len() < 2 {
        return ops;
    }
    let mut scheduler = Scheduler::new(&ops, successions, is_read_later, code, processor);
    let mut ops: Vec<Option<Op<Virtual>>> = ops.into_iter().map(Some).collect();
    let mut ordered = Vec::with_capacity(ops.len());
    while let Some(next) = scheduler.next() {
        scheduler.place(next);
        ordered.extend(ops[next].take());
    }
    ordered.reverse();
    ordered
}

/// Makes an instruction follow the readers of a register, so that it can overwrite that, unless one of them needs it.
fn put_after(nodes: &mut [Node], writer: usize, readers: &[u32]) {
    let mut pending: Vec<u32> = readers.iter().copied().filter(|&reader| reader as usize != writer).collect();
    let (others, mut seen) = (pending.clone(), HashSet::new());
    while let Some(at) = pending.pop() {
        if at as usize == writer || seen.len() > MAX_SEARCHED || nodes[at as usize].whole_wave {
            return;
        }
        pending.extend(seen.insert(at).then(|| &nodes[at as usize].before).into_iter().flatten());
    }
    others.iter().for_each(|&reader| nodes[reader as usize].unplaced_users += 1);
    nodes[writer].before.extend(others);
}

struct Scheduler {
    nodes: Vec<Node>,
    units: Vec<Unit>,
    /// Every instruction whose users are placed; among them those that should go at once.
    ready: BinaryHeap<usize>,
    urgent: Vec<usize>,
    free: Vec<usize>,
    /// Those that write a mask, and how many masks are live.
    givers: BinaryHeap<usize>,
    live_masks: u32,
    /// Those that run on the whole wave, which stay together, and whether the last one placed was such.
    whole_wave: BinaryHeap<usize>,
    is_in_whole_wave: bool,
}

impl Scheduler {
    fn new(
        ops: &[Op<Virtual>],
        successions: &[[usize; 2]],
        is_read_later: impl Fn(usize) -> bool,
        code: &Code,
        processor: &Processor,
    ) -> Self {
        let (mut nodes, mut units) = (Vec::<Node>::with_capacity(ops.len()), Vec::<Unit>::with_capacity(2 * ops.len()));
        let mut positions: HashMap<usize, u32> = HashMap::with_capacity(2 * ops.len());
        let mut position = |unit: usize, units: &mut Vec<Unit>| {
            *positions.entry(unit).or_insert_with(|| {
                units.push(Unit { live: is_read_later(unit), ..Unit::default() });
                units.len() as u32 - 1
            })
        };
        let is_vector = |register| code.bank(register).file() == Some(File::Vector);
        let mut effects: HashMap<u32, u32> = HashMap::new();
        for (at, op) in ops.iter().enumerate() {
            let mut node = Node { whole_wave: op.whole_wave, ..Node::default() };
            let needs_vcc = matches!(op.action, Action::Compute { instruction, encoding, .. } if processor.needs_vcc(instruction, encoding));
            for register in op.reads() {
                for unit in register.units() {
                    let unit = position(unit, &mut units);
                    if is_vector(register) && !node.reads.contains(&unit) {
                        node.reads.push(unit);
                        units[unit as usize].readers.push(at as u32);
                    }
                    let Some(writer) = units[unit as usize].writer else { continue };
                    node.before.push(writer as u32);
                    nodes[writer].gives_mask |= code.bank(register) == Bank::Mask && !nodes[writer].whole_wave;
                    nodes[writer].urgent |= code.bank(register) == Bank::Scc
                        || needs_vcc && code.bank(register) == Bank::Mask && nodes[writer].writes.is_empty();
                    if let (false, Some(first), Some(second)) =
                        (is_vector(register), ops[writer].action.instruction(), op.action.instruction())
                    {
                        nodes[writer].patient |=
                            code.bank(register) == Bank::Mask && processor.scalar_read_distance(first, second) > 0;
                    }
                }
            }
            for &register in &op.results {
                for unit in register.units() {
                    let unit = position(unit, &mut units);
                    units[unit as usize].writer = Some(at);
                    node.writes.extend(is_vector(register).then_some(unit));
                }
            }
            if let Some(effect) = op.effect {
                let duties = &code.effects[effect as usize];
                node.before.extend(duties.follows.iter().filter_map(|earlier| effects.get(earlier).copied()));
                node.patient = duties.essential;
                effects.insert(effect, at as u32);
            }
            node.urgent = needs_vcc && node.writes.is_empty();
            node.before.iter().for_each(|&earlier| nodes[earlier as usize].unplaced_users += 1);
            nodes.push(node);
        }
        for pair in successions.iter().take(MAX_SUCCESSIONS) {
            if let [Some(&old), Some(&new)] = pair.map(|unit| positions.get(&unit))
                && let Some(writer) = units[new as usize].writer
            {
                // What an instruction keeps of its destination must be in that register too.
                let keeper = |&at: &usize| {
                    let kept = ops[at].reads().last().filter(|_| ops[at].keeps_destination())?;
                    units[positions[&(kept.first as usize)] as usize].writer
                };
                let chain: SmallVec<[usize; 4]> = std::iter::successors(Some(writer), keeper).take(4).collect();
                let others = units[old as usize].readers.iter().filter(|&&reader| !chain.contains(&(reader as usize)));
                let others: SmallVec<[u32; 4]> = others.copied().collect();
                chain.iter().rev().for_each(|&link| put_after(&mut nodes, link, &others));
            }
        }
        let mut scheduler = Self {
            nodes,
            units,
            ready: BinaryHeap::new(),
            urgent: Vec::new(),
            free: Vec::new(),
            givers: BinaryHeap::new(),
            live_masks: 0,
            whole_wave: BinaryHeap::new(),
            is_in_whole_wave: false,
        };
        (0..ops.len()).for_each(|at| scheduler.release(at));
        scheduler
    }

    fn release(&mut self, at: usize) {
        if self.nodes[at].unplaced_users == 0 {
            if self.nodes[at].whole_wave { &mut self.whole_wave } else { &mut self.ready }.push(at);
            self.givers.extend(self.nodes[at].gives_mask.then_some(at));
            self.consider(at);
        }
    }

    fn consider(&mut self, at: usize) {
        let node = &self.nodes[at];
        if node.placed || node.patient || node.whole_wave || node.unplaced_users > 0 {
            return;
        }
        if node.urgent {
            self.urgent.push(at);
        } else if node.reads.iter().filter(|&&unit| !self.units[unit as usize].live).count() <= node.writes.len() {
            self.free.push(at);
        }
    }

    fn next(&mut self) -> Option<usize> {
        let candidate = || {
            let together = if self.is_in_whole_wave { self.whole_wave.pop() } else { None };
            let pressing = together.or_else(|| self.urgent.pop());
            let others = pressing.or_else(|| (self.live_masks > MAX_MASKS).then(|| self.givers.pop())?);
            others.or_else(|| self.free.pop()).or_else(|| self.ready.pop()).or_else(|| self.whole_wave.pop())
        };
        std::iter::from_fn(candidate).find(|&at| !self.nodes[at].placed)
    }

    fn place(&mut self, at: usize) {
        self.nodes[at].placed = true;
        self.live_masks -= u32::from(self.nodes[at].is_awaited);
        self.is_in_whole_wave = self.nodes[at].whole_wave;
        for unit in std::mem::take(&mut self.nodes[at].reads) {
            self.units[unit as usize].live = true;
            for reader in std::mem::take(&mut self.units[unit as usize].readers) {
                self.consider(reader as usize);
            }
        }
        // What is released last is placed first: what has no VGPR operands, then what ends a mask.
        let mut before = std::mem::take(&mut self.nodes[at].before);
        before.sort_by_key(|&earlier| {
            let node = &self.nodes[earlier as usize];
            (node.reads.is_empty(), node.gives_mask, earlier)
        });
        for earlier in before {
            let node = &mut self.nodes[earlier as usize];
            self.live_masks += u32::from(node.gives_mask && !std::mem::replace(&mut node.is_awaited, true));
            node.unplaced_users -= 1;
            self.release(earlier as usize);
        }
    }
}

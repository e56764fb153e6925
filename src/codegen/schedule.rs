//! The order of a block's instructions, chosen for low register pressure.
//!
//! The order is built from the bottom up. An instruction whose users are all placed goes in at once if that takes no
//! more VGPRs, which puts constants and comparisons next to their uses. Otherwise the given order decides.

use std::collections::BinaryHeap;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::code::{Action, Bank, Code, Op, Virtual};
use crate::target::{File, Processor};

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
    /// It should stay early: a load, or one side of a hazard.
    patient: bool,
    placed: bool,
}

/// Reorders `ops`, each unit of which is written once. `ending` follows them.
pub fn schedule(ops: Vec<Op<Virtual>>, ending: &[Op<Virtual>], code: &Code, processor: &Processor) -> Vec<Op<Virtual>> {
    let mut scheduler = Scheduler::new(&ops, ending, code, processor);
    let mut ops: Vec<Option<Op<Virtual>>> = ops.into_iter().map(Some).collect();
    let mut ordered = Vec::with_capacity(ops.len());
    while let Some(next) = scheduler.next() {
        scheduler.place(next);
        ordered.extend(ops[next].take());
    }
    ordered.reverse();
    ordered
}

struct Scheduler {
    nodes: Vec<Node>,
    units: Vec<Unit>,
    /// Every instruction whose users are placed; among them those that should go at once.
    ready: BinaryHeap<usize>,
    urgent: Vec<usize>,
    free: Vec<usize>,
}

impl Scheduler {
    fn new(ops: &[Op<Virtual>], ending: &[Op<Virtual>], code: &Code, processor: &Processor) -> Self {
        let (mut nodes, mut units) = (Vec::<Node>::with_capacity(ops.len()), Vec::<Unit>::with_capacity(2 * ops.len()));
        let mut positions: HashMap<usize, u32> = HashMap::with_capacity(2 * ops.len());
        let mut position = |unit: usize, units: &mut Vec<Unit>| {
            *positions.entry(unit).or_insert_with(|| {
                units.push(Unit::default());
                units.len() as u32 - 1
            })
        };
        let is_vector = |register| code.bank(register).file() == Some(File::Vector);
        let mut last_memory = None;
        for (at, op) in ops.iter().enumerate() {
            let mut node = Node::default();
            for register in op.reads() {
                for unit in register.units() {
                    let unit = position(unit, &mut units);
                    if is_vector(register) && !node.reads.contains(&unit) {
                        node.reads.push(unit);
                        units[unit as usize].readers.push(at as u32);
                    }
                    let Some(writer) = units[unit as usize].writer else { continue };
                    node.before.push(writer as u32);
                    nodes[writer].urgent |= code.bank(register) == Bank::Scc;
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
            match op.action {
                Action::Memory { .. } => {
                    node.before.extend(last_memory.replace(at as u32));
                    node.patient = true;
                }
                Action::Compute { instruction, encoding, .. } => {
                    node.urgent = instruction.needs_vcc(encoding) && node.writes.is_empty()
                }
                _ => {}
            }
            node.before.iter().for_each(|&earlier| nodes[earlier as usize].unplaced_users += 1);
            nodes.push(node);
        }
        let read_at_end = ending.iter().flat_map(Op::reads).flat_map(Virtual::units);
        read_at_end.filter_map(|unit| positions.get(&unit)).for_each(|&unit| units[unit as usize].live = true);

        let mut scheduler = Self { nodes, units, ready: BinaryHeap::new(), urgent: Vec::new(), free: Vec::new() };
        (0..ops.len()).for_each(|at| scheduler.release(at));
        scheduler
    }

    fn release(&mut self, at: usize) {
        if self.nodes[at].unplaced_users == 0 {
            self.ready.push(at);
            self.consider(at);
        }
    }

    fn consider(&mut self, at: usize) {
        let node = &self.nodes[at];
        if node.placed || node.patient || node.unplaced_users > 0 {
            return;
        }
        if node.urgent {
            self.urgent.push(at);
        } else if node.reads.iter().filter(|&&unit| !self.units[unit as usize].live).count() <= node.writes.len() {
            self.free.push(at);
        }
    }

    fn next(&mut self) -> Option<usize> {
        std::iter::from_fn(|| self.urgent.pop().or_else(|| self.free.pop()).or_else(|| self.ready.pop()))
            .find(|&at| !self.nodes[at].placed)
    }

    fn place(&mut self, at: usize) {
        self.nodes[at].placed = true;
        for unit in std::mem::take(&mut self.nodes[at].reads) {
            self.units[unit as usize].live = true;
            for reader in std::mem::take(&mut self.units[unit as usize].readers) {
                self.consider(reader as usize);
            }
        }
        // What has no VGPR operands is released last, and so is placed first.
        let mut before = std::mem::take(&mut self.nodes[at].before);
        before.sort_by_key(|&earlier| (self.nodes[earlier as usize].reads.is_empty(), earlier));
        for earlier in before {
            self.nodes[earlier as usize].unplaced_users -= 1;
            self.release(earlier as usize);
        }
    }
}

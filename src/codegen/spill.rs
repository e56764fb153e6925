//! Lowering the number of live registers, by making constants again and by spilling.
//!
//! Within a block, the value that is needed furthest ahead gives way, and is fetched again before its next use. One that
//! other blocks need is stored after each write. If it gives way where it is live out of a block, it is in no register
//! between any blocks.

use std::collections::BTreeSet;

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use super::code::{Action, Argument, Bank, Code, Op, Virtual};
use super::liveness::Liveness;
use crate::target::File;

/// Stands for a next use in a later block. The more a value is used, the more is taken off.
const LATER: u64 = 1 << 62;

/// How many ops before its use a VGPR is fetched, to give the load time.
const LEAD: u64 = 48;

/// How many registers of a file may be live.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    /// Above this, constants are made again.
    pub soft: u16,
    /// Above this, anything is spilled.
    pub hard: u16,
    /// The same across a call.
    pub at_calls: u16,
}

/// The units that one move of a constant defines, with that move.
pub fn constants(code: &Code) -> HashMap<usize, Op<Virtual>> {
    let (mut writes, mut found) = (vec![0u8; code.unit_count()], HashMap::new());
    for op in code.ops() {
        let is_move =
            matches!(op.action, Action::Compute { .. }) && op.results.len() == 1 && op.reads().next().is_none();
        for unit in op.results.iter().flat_map(|result| result.units()) {
            writes[unit] = writes[unit].saturating_add(1);
            found.extend((is_move && op.effect.is_none() && !op.whole_wave).then(|| (unit, op.clone())));
        }
    }
    found.retain(|&unit, _| writes[unit] == 1);
    found
}

/// Brings one file within its room, as far as single instructions allow.
pub fn spill(code: &mut Code, live: &Liveness, file: File, room: Room) {
    let mut weights = vec![0u64; code.unit_count()];
    for block in &code.blocks {
        let touched = block.ops.iter().flat_map(|op| op.reads().chain(op.results.iter().copied()));
        touched.flat_map(Virtual::units).for_each(|unit| weights[unit] += 8u64.pow(block.loop_depth.min(6)));
    }
    let owners = code.tuples.iter().flat_map(|tuple| tuple.units.singles()).collect();
    let (files, constants, blocks, tuples) =
        (code.unit_files(), constants(code), std::mem::take(&mut code.blocks), code.tuples.len());
    let (evicted, homeless, slots) = Default::default();
    let mut spiller = Spiller { code, file, room, files, owners, weights, constants, evicted, homeless, slots };
    // A pass stores what the passes before it evicted, so the last must evict nothing new.
    let lists = loop {
        spiller.code.tuples.truncate(tuples);
        spiller.slots.clear();
        let before = spiller.evicted.len() + spiller.homeless.len();
        let lists: Vec<_> = blocks
            .iter()
            .enumerate()
            .map(|(at, block)| spiller.block(&block.ops, &live.into[at], &live.out_of[at]))
            .collect();
        if spiller.evicted.len() + spiller.homeless.len() == before {
            break lists;
        }
    };
    code.blocks = blocks;
    code.blocks.iter_mut().zip(lists).for_each(|(block, ops)| block.ops = ops);
}

struct Spiller<'a> {
    code: &'a mut Code,
    file: File,
    room: Room,
    /// By unit: its file, itself as a register, and how often it is touched.
    files: Vec<Option<File>>,
    owners: Vec<Virtual>,
    weights: Vec<u64>,
    constants: HashMap<usize, Op<Virtual>>,
    /// The units that give way somewhere, and those that are in no register between blocks.
    evicted: HashSet<usize>,
    homeless: HashSet<usize>,
    slots: HashMap<usize, Virtual>,
}

/// The registers at one point of a block.
#[derive(Default)]
struct Residents {
    /// Where each unit is, and its next use.
    places: HashMap<usize, (Virtual, u64)>,
    /// Those that may give way, by next use: constants, and the others.
    queues: [BTreeSet<(u64, usize)>; 2],
    /// The units that are only in their slots, by next use.
    absent: BTreeSet<(u64, usize)>,
    /// The units whose slots are out of date.
    unsaved: HashSet<usize>,
    /// The block's ops so far.
    ops: Vec<Op<Virtual>>,
}

impl Residents {
    fn remove(&mut self, unit: usize) -> Option<Virtual> {
        let (place, next) = self.places.remove(&unit)?;
        self.queues.iter_mut().for_each(|queue| _ = queue.remove(&(next, unit)));
        Some(place)
    }
}

impl Spiller<'_> {
    fn concerns(&self, unit: usize) -> bool {
        self.files[unit] == Some(self.file)
    }

    fn block(&mut self, ops: &[Op<Virtual>], live_in: &[usize], live_out: &[usize]) -> Vec<Op<Virtual>> {
        let live_out: HashSet<usize> = live_out.iter().copied().filter(|&unit| self.concerns(unit)).collect();
        let kept = live_out.iter().filter(|unit| !self.homeless.contains(*unit));
        let mut next_uses: HashMap<usize, u64> = kept.map(|&unit| (unit, LATER - self.weights[unit])).collect();
        // For each op from the last, the next uses of what it writes and then of what it reads.
        let mut after: Vec<Option<u64>> = Vec::new();
        for (at, op) in ops.iter().enumerate().rev() {
            let (reads, writes) = self.units_of(op);
            after.extend(writes.iter().rev().map(|unit| next_uses.remove(unit)));
            after.extend(reads.iter().rev().map(|&unit| next_uses.insert(unit, at as u64)));
        }
        let mut residents = Residents::default();
        for &unit in live_in.iter().filter(|&&unit| self.concerns(unit) && !self.homeless.contains(&unit)) {
            self.admit(&mut residents, unit, self.owners[unit], next_uses.get(&unit).copied());
        }

        let fetched_ahead =
            live_in.iter().filter(|unit| self.homeless.contains(*unit) && !self.constants.contains_key(*unit));
        residents.absent.extend(fetched_ahead.filter_map(|&unit| Some((*next_uses.get(&unit)?, unit))));

        for (op, at) in ops.iter().zip(0..) {
            self.fetch_ahead(&mut residents, &ops[at as usize..], at, &live_out);
            let (reads, writes) = self.units_of(op);
            let mut places: SmallVec<[(usize, Option<Virtual>); 8]> =
                reads.iter().map(|&unit| (unit, residents.remove(unit))).collect();
            self.make_room(&mut residents, reads.len(), self.room, &live_out);
            let mut op = op.clone();
            for (operand, _) in &mut op.operands {
                if let Argument::Register(register) = operand
                    && self.concerns(register.first as usize)
                {
                    *register = self.fetch(
                        *register,
                        writes.contains(&(register.first as usize)),
                        &mut places,
                        &mut residents.ops,
                    );
                }
            }
            for (unit, place) in places {
                self.admit(&mut residents, unit, place.expect("it was fetched"), after.pop().flatten());
            }
            if let Action::Call(_) = op.action {
                self.make_room(&mut residents, 0, Room { soft: 0, hard: self.room.at_calls, ..self.room }, &live_out);
            }
            self.make_room(&mut residents, writes.len(), self.room, &live_out);
            let is_undefined = matches!(op.action, Action::Define);
            residents.ops.push(op);
            for unit in writes {
                self.admit(&mut residents, unit, self.owners[unit], after.pop().flatten());
                if !live_out.contains(&unit) {
                    residents.unsaved.insert(unit);
                } else if self.evicted.contains(&unit) && !self.constants.contains_key(&unit) {
                    let slot = self.slot(unit);
                    residents.ops.push(if is_undefined {
                        Op::new(Action::Define, &[slot], &[])
                    } else {
                        Op::copy(slot, self.owners[unit])
                    });
                }
            }
        }
        residents.ops
    }

    /// Fetches the VGPRs that are needed soon, in place of ones that are not. `coming` are the ops from `at` on.
    fn fetch_ahead(&mut self, residents: &mut Residents, coming: &[Op<Virtual>], at: u64, live_out: &HashSet<usize>) {
        while let Some(&(next, unit)) = residents.absent.first().filter(|&&(next, _)| next <= at + LEAD) {
            // A few registers stay free for the ops in between.
            let is_full = residents.places.len() + 4 > self.room.hard.into();
            let is_needless = self.file == File::Scalar || next <= at;
            let between = &coming[..next.saturating_sub(at) as usize];
            let is_early = is_full && residents.queues[1].last().is_none_or(|&(furthest, _)| furthest <= next + LEAD)
                || between.iter().any(|op| matches!(op.action, Action::Call(_)) || self.writes_exec(op));
            if is_early && !is_needless {
                return;
            }
            residents.absent.pop_first();
            if !is_needless {
                self.make_room(residents, 1, self.room, live_out);
                let (fresh, slot) = (self.code.new_tuple(Bank::Any(self.file), 1), self.slot(unit));
                residents.ops.push(Op::copy(fresh, slot));
                self.admit(residents, unit, fresh, Some(next));
            }
        }
    }

    fn writes_exec(&self, op: &Op<Virtual>) -> bool {
        matches!(op.action, Action::Label(_))
            || op.results.iter().any(|&result| matches!(self.code.bank(result), Bank::Reserved(_)))
    }

    /// The units of the file that an op reads, each once, and those that it writes.
    fn units_of(&self, op: &Op<Virtual>) -> (SmallVec<[usize; 8]>, SmallVec<[usize; 4]>) {
        let mut reads: SmallVec<[usize; 8]> =
            op.reads().flat_map(Virtual::units).filter(|&unit| self.concerns(unit)).collect();
        reads.sort_unstable();
        reads.dedup();
        (reads, op.results.iter().flat_map(|result| result.units()).filter(|&unit| self.concerns(unit)).collect())
    }

    fn admit(&self, residents: &mut Residents, unit: usize, place: Virtual, next_use: Option<u64>) {
        let Some(next) = next_use else { return };
        residents.places.insert(unit, (place, next));
        if !matches!(self.code.bank(self.owners[unit]), Bank::Fixed(_) | Bank::WholeWave) {
            residents.queues[usize::from(!self.constants.contains_key(&unit))].insert((next, unit));
        }
    }

    fn make_room(&mut self, residents: &mut Residents, wanted: usize, room: Room, live_out: &HashSet<usize>) {
        for (queue, most) in [room.soft.min(room.hard), room.hard].into_iter().enumerate() {
            while residents.places.len() + wanted > most.into()
                && let Some(&(next, unit)) = residents.queues[queue].last()
            {
                let place = residents.remove(unit).expect("it is queued");
                if queue == 1 {
                    residents.absent.insert((next, unit));
                    if residents.unsaved.remove(&unit) {
                        residents.ops.push(Op::copy(self.slot(unit), place));
                    }
                }
                self.evicted.insert(unit);
                self.homeless.extend(live_out.get(&unit));
            }
        }
    }

    fn slot(&mut self, unit: usize) -> Virtual {
        *self.slots.entry(unit).or_insert_with(|| self.code.new_tuple(Bank::Slot(self.file), 1))
    }

    /// Registers that hold an operand. If it is written too, they must be its own.
    fn fetch(
        &mut self,
        operand: Virtual,
        in_place: bool,
        places: &mut [(usize, Option<Virtual>)],
        ops: &mut Vec<Op<Virtual>>,
    ) -> Virtual {
        let first = places.partition_point(|&(unit, _)| unit < operand.first as usize);
        let places = &mut places[first..][..operand.count.into()];
        let present: Option<SmallVec<[Virtual; 4]>> = places.iter().map(|&(_, place)| place).collect();
        if let Some(row) =
            present.and_then(|units| self.code.in_a_row(&units)).filter(|&row| !in_place || row == operand)
        {
            return row;
        }
        let fresh = if in_place { operand } else { self.code.new_tuple(self.code.bank(operand), operand.count) };
        if let Some(whole) = self.constants.get(&(operand.first as usize)).filter(|op| op.results[0] == operand) {
            ops.push(Op { results: [fresh].into_iter().collect(), ..whole.clone() });
            places.iter_mut().zip(fresh.singles()).for_each(|((_, place), own)| *place = place.or(Some(own)));
            return fresh;
        }
        for ((unit, place), own) in places.iter_mut().zip(fresh.singles()) {
            let from = match (*place, self.constants.get(unit).cloned()) {
                (Some(place), _) => place,
                (None, Some(mut op)) => {
                    let made = op.results[0];
                    op.results[0] = self.code.new_tuple(self.code.bank(made), made.count);
                    let word =
                        Virtual { first: op.results[0].first + (*unit as u32 - made.first), count: 1, ..op.results[0] };
                    ops.push(op);
                    word
                }
                (None, None) => self.slot(*unit),
            };
            ops.push(Op::copy(own, from));
            place.get_or_insert(own);
        }
        fresh
    }
}

//! Lowering the number of live registers, by making constants again and by spilling.
//!
//! Within a block, the value that is needed furthest ahead gives way, and is fetched again before its next use. One that
//! other blocks need is stored after each write. If it gives way where it is live out of a block, it is in no register
//! between any blocks.

use std::collections::{BTreeSet, BinaryHeap};

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::code::{Action, Argument, Bank, Block, Code, Op, Virtual};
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

/// For each unit, the move of a constant that alone defines it, if there is one.
pub fn constants(code: &Code) -> Vec<Option<&Op<Virtual>>> {
    let (mut is_written, mut found) = (vec![false; code.unit_count()], vec![None; code.unit_count()]);
    for op in code.ops() {
        let is_move =
            matches!(op.action, Action::Compute { .. }) && op.results.len() == 1 && op.reads().next().is_none();
        for unit in op.results.iter().flat_map(|result| result.units()) {
            let is_first = !std::mem::replace(&mut is_written[unit], true);
            found[unit] = (is_first && is_move && op.effect.is_none() && !op.whole_wave).then_some(op);
        }
    }
    found
}

/// The code with one file within its room, as far as single instructions allow.
pub fn spill(given: &Code, live: &Liveness, file: File, room: Room) -> Code {
    let owners = given.tuples.iter().flat_map(|tuple| tuple.units.singles());
    let unit = |((owner, own_file), constant)| Unit {
        owner,
        is_of_file: own_file == Some(file),
        constant,
        weight: 0,
        crosses_blocks: false,
        evicted: false,
        homeless: false,
        live_out: false,
        unsaved: false,
        next_use: None,
        place: None,
    };
    let mut units: Vec<Unit> = owners.zip(given.unit_files()).zip(constants(given)).map(unit).collect();
    live.crossing().for_each(|unit| units[unit].crosses_blocks = true);
    for block in &given.blocks {
        let touched = block.ops.iter().flat_map(|op| op.reads().chain(op.results.iter().copied()));
        touched.flat_map(Virtual::units).for_each(|unit| units[unit].weight += 8u64.pow(block.loop_depth.min(6)));
    }
    let code = given.without_blocks();
    let mut spiller = Spiller { code, file, room, units, slots: HashMap::new(), needs_another_pass: true };
    // A pass stores what the passes before it evicted, so the last must evict nothing new that other blocks need.
    while std::mem::take(&mut spiller.needs_another_pass) {
        spiller.code.tuples.truncate(given.tuples.len());
        spiller.slots.clear();
        let (mut into, mut out_of) = (live.sweep(), live.sweep());
        let block = |(at, block): (usize, &Block)| {
            _ = into.enter(at);
            out_of.leave(at, |_, _| {});
            block.with_ops(spiller.block(&block.ops, into.units(), out_of.units()))
        };
        spiller.code.blocks = given.blocks.iter().enumerate().map(block).collect();
    }
    spiller.code
}

struct Unit<'a> {
    owner: Virtual,
    is_of_file: bool,
    constant: Option<&'a Op<Virtual>>,
    /// How often it is touched.
    weight: u64,
    crosses_blocks: bool,
    /// Whether it gives way somewhere, and whether it is in no register between blocks.
    evicted: bool,
    homeless: bool,
    /// The rest is of the current block. A unit is unsaved if its slot is out of date.
    live_out: bool,
    unsaved: bool,
    next_use: Option<u64>,
    place: Option<Virtual>,
}

struct Spiller<'a> {
    code: Code,
    file: File,
    room: Room,
    units: Vec<Unit<'a>>,
    slots: HashMap<usize, Virtual>,
    needs_another_pass: bool,
}

/// The registers at one point of a block.
#[derive(Default)]
struct Residents {
    count: usize,
    /// Those that may give way, by next use: constants, and the others. Entries that are out of date stay behind.
    queues: [BinaryHeap<(u64, usize)>; 2],
    /// The units that are only in their slots, by next use.
    absent: BTreeSet<(u64, usize)>,
    /// The block's ops so far.
    ops: Vec<Op<Virtual>>,
}

impl Spiller<'_> {
    fn concerns(&self, unit: usize) -> bool {
        self.units[unit].is_of_file
    }

    fn block(&mut self, ops: &[Op<Virtual>], live_in: &[usize], live_out: &[usize]) -> Vec<Op<Virtual>> {
        for &unit in live_out {
            let unit = &mut self.units[unit];
            (unit.live_out, unit.next_use) = (true, (!unit.homeless).then(|| LATER - unit.weight));
        }
        // For each op from the last, the next uses of what it writes and then of what it reads.
        let mut after: Vec<Option<u64>> = Vec::with_capacity(3 * ops.len());
        for (at, op) in ops.iter().enumerate().rev() {
            let (reads, writes) = self.units_of(op);
            after.extend(writes.iter().rev().map(|&unit| self.units[unit].next_use.take()));
            after.extend(reads.iter().rev().map(|&unit| self.units[unit].next_use.replace(at as u64)));
        }
        let mut residents = Residents { ops: Vec::with_capacity(ops.len() + ops.len() / 4), ..Residents::default() };
        for &unit in live_in {
            match self.units[unit] {
                Unit { is_of_file: false, .. } => {}
                Unit { homeless: false, owner, next_use, .. } => self.admit(&mut residents, unit, owner, next_use),
                Unit { constant: None, next_use: Some(next), .. } => _ = residents.absent.insert((next, unit)),
                _ => {}
            }
        }

        for (op, at) in ops.iter().zip(0..) {
            self.fetch_ahead(&mut residents, &ops[at as usize..], at);
            let (reads, writes) = self.units_of(op);
            let mut places: SmallVec<[(usize, Option<Virtual>); 8]> =
                reads.iter().map(|&unit| (unit, self.remove(&mut residents, unit))).collect();
            self.make_room(&mut residents, reads.len(), self.room);
            let mut op = op.clone();
            for (operand, _) in &mut op.operands {
                if let Argument::Register(register) = operand
                    && self.concerns(register.first as usize)
                {
                    let in_place = writes.contains(&(register.first as usize));
                    *register = self.fetch(*register, in_place, &mut places, &mut residents.ops);
                }
            }
            for (unit, place) in places {
                self.admit(&mut residents, unit, place.expect("it was fetched"), after.pop().flatten());
            }
            if let Action::Call(_) = op.action {
                self.make_room(&mut residents, 0, Room { soft: 0, hard: self.room.at_calls, ..self.room });
            }
            self.make_room(&mut residents, writes.len(), self.room);
            let is_undefined = matches!(op.action, Action::Define);
            residents.ops.push(op);
            for unit in writes {
                let Unit { owner, live_out, evicted, constant, .. } = self.units[unit];
                self.admit(&mut residents, unit, owner, after.pop().flatten());
                if !live_out {
                    self.units[unit].unsaved = true;
                } else if evicted && constant.is_none() {
                    let slot = self.slot(unit);
                    residents.ops.push(if is_undefined {
                        Op::new(Action::Define, &[slot], &[])
                    } else {
                        Op::copy(slot, owner)
                    });
                }
            }
        }
        let written = ops.iter().flat_map(|op| &op.results).flat_map(|result| result.units());
        for unit in written.chain(live_in.iter().chain(live_out).copied()) {
            let unit = &mut self.units[unit];
            (unit.live_out, unit.unsaved, unit.next_use, unit.place) = (false, false, None, None);
        }
        residents.ops
    }

    /// Fetches the VGPRs that are needed soon, in place of ones that are not. `coming` are the ops from `at` on.
    fn fetch_ahead(&mut self, residents: &mut Residents, coming: &[Op<Virtual>], at: u64) {
        while let Some(&(next, unit)) = residents.absent.first().filter(|&&(next, _)| next <= at + LEAD) {
            // A few registers stay free for the ops in between.
            let is_full = residents.count + 4 > self.room.hard.into();
            let is_needless = self.file == File::Scalar || next <= at;
            let between = &coming[..next.saturating_sub(at) as usize];
            let is_early = is_full
                && self.furthest(&mut residents.queues[1]).is_none_or(|(furthest, _)| furthest <= next + LEAD)
                || between.iter().any(|op| matches!(op.action, Action::Call(_)) || self.writes_exec(op));
            if is_early && !is_needless {
                return;
            }
            residents.absent.pop_first();
            if !is_needless {
                self.make_room(residents, 1, self.room);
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

    fn admit(&mut self, residents: &mut Residents, unit: usize, place: Virtual, next_use: Option<u64>) {
        let (Some(next), own) = (next_use, &mut self.units[unit]) else { return };
        residents.count += usize::from(own.place.replace(place).is_none());
        own.next_use = next_use;
        if !matches!(self.code.bank(own.owner), Bank::Fixed(_) | Bank::WholeWave) {
            residents.queues[usize::from(own.constant.is_none())].push((next, unit));
        }
    }

    fn remove(&mut self, residents: &mut Residents, unit: usize) -> Option<Virtual> {
        self.units[unit].place.take().inspect(|_| residents.count -= 1)
    }

    /// The resident of a queue that is needed furthest ahead, and that use.
    fn furthest(&self, queue: &mut BinaryHeap<(u64, usize)>) -> Option<(u64, usize)> {
        while let Some(&(next, unit)) = queue.peek() {
            if self.units[unit].place.is_some() && self.units[unit].next_use == Some(next) {
                return Some((next, unit));
            }
            queue.pop();
        }
        None
    }

    fn make_room(&mut self, residents: &mut Residents, wanted: usize, room: Room) {
        for (queue, most) in [room.soft.min(room.hard), room.hard].into_iter().enumerate() {
            while residents.count + wanted > most.into()
                && let Some((next, unit)) = self.furthest(&mut residents.queues[queue])
            {
                let place = self.remove(residents, unit).expect("it is a resident");
                if queue == 1 {
                    residents.absent.insert((next, unit));
                    if std::mem::take(&mut self.units[unit].unsaved) {
                        residents.ops.push(Op::copy(self.slot(unit), place));
                    }
                }
                let unit = &mut self.units[unit];
                self.needs_another_pass |= unit.crosses_blocks && !unit.evicted || unit.live_out && !unit.homeless;
                (unit.evicted, unit.homeless) = (true, unit.homeless || unit.live_out);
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
        if let Some(whole) = self.units[operand.first as usize].constant.filter(|op| op.results[0] == operand) {
            ops.push(Op { results: [fresh].into_iter().collect(), ..whole.clone() });
            places.iter_mut().zip(fresh.singles()).for_each(|((_, place), own)| *place = place.or(Some(own)));
            return fresh;
        }
        for ((unit, place), own) in places.iter_mut().zip(fresh.singles()) {
            let from = match (*place, self.units[*unit].constant.cloned()) {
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

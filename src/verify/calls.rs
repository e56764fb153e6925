//! The inputs of a function: waves of calls.

use fastrand::Rng;
use hashbrown::HashMap;

use super::Verdict;
use super::arguments::{Arguments, entry_masks};
use super::buffers::Buffers;
use super::comparison::{Comparison, Party, is_telling};
use super::dispatch::{Dispatch, Item, WorkItem};
use super::emulator::lanes_of;
use super::inputs::Temper;
use super::interpreter::{Outcome, Scene, Stop, Touch};
use super::memory::{Address, Block};

/// How the arguments of a lane are drawn, until the IR determines something for them.
const ATTEMPTS: [Temper; 5] = [Temper::Wild, Temper::Wild, Temper::Wild, Temper::Tame, Temper::Tame];
/// After this many calls that run too long, a wave gets only tame arguments; after twice as many, no more lanes.
const PATIENCE: u32 = 8;
/// A wave of so few lanes comes before each whose lanes contend, since every order of them can be tried.
const FEW_LANES: u32 = 3;

/// The bytes that a wave's lanes touch. Lanes run together, so one that races with another has no set outcome.
#[derive(Default)]
struct Footprint {
    bytes: HashMap<Address, Touch>,
    /// Whether the atomics of two lanes meet, so that these must be run together.
    is_contended: bool,
}

impl Footprint {
    /// Adds a lane's bytes, unless it races.
    fn admit(&mut self, outcome: &Outcome) -> bool {
        let shared = outcome.touched.iter().filter_map(|(address, touch)| Some((touch, self.bytes.get(address)?)));
        let mut conflicts = shared.filter(|(one, other)| one.writes || other.writes).peekable();
        let meets = conflicts.peek().is_some();
        if conflicts.any(|(one, other)| !one.only_atomically || !other.only_atomically) {
            return false;
        }
        self.is_contended |= meets;
        for &(address, touch) in &outcome.touched {
            let known = self.bytes.entry(address).or_insert(touch);
            known.writes |= touch.writes;
            known.only_atomically &= touch.only_atomically;
        }
        true
    }
}

/// The lanes that were found for a mask.
#[derive(Default)]
struct Lanes {
    /// Each with what it does by itself, unless that is nothing without the others.
    active: Vec<(Item, Option<Outcome>)>,
    footprint: Footprint,
    /// A call that traps, which no lane can share a wave with.
    trapping: Option<(Item, Stop)>,
}

impl Comparison<'_> {
    /// Compares the calls that stand for one wave. The error is a verdict that more waves would not change.
    pub fn call(&mut self, wave: u32, rng: &mut Rng) -> Result<(), Verdict> {
        let contends = self.interpreter.has_atomics() && wave % 4 >= 2;
        let lanes = self.subject.processor.lanes;
        let few = contends.then(|| (0..FEW_LANES).fold(0, |mask, _| mask | 1 << rng.u32(..lanes)));
        for mask in few.into_iter().chain(entry_masks(self.subject.function, lanes, wave, rng)) {
            // Where lanes depend on each other, one wild value may leave the whole wave undefined.
            let temper = if (contends || self.interpreter.needs_whole_wave()) && wave % 3 == 1 {
                Temper::Tame
            } else {
                Temper::Wild
            };
            self.wave(mask, contends, temper, &mut rng.fork())?;
        }
        Ok(())
    }

    fn wave(&mut self, mask: u64, contends: bool, temper: Temper, rng: &mut Rng) -> Result<(), Verdict> {
        let (subject, sampler) = (self.subject, self.sampler);
        let mut dispatch = subject.grids.draw(subject.processor.lanes * rng.u32(1..=4), 1, rng).on(subject.processor);
        let mut buffers = Buffers::for_call(sampler, temper, subject.furnish(&mut dispatch), rng.u64(..));
        // A wide atomic works on the stack only after a test for such an address.
        buffers.has_flat_stack = subject.processor.knows_apertures(subject.function)
            || subject.reach.instructions().all(|it| it.op.access().is_none_or(|access| access.ordering.is_none()));
        let mut arguments = Arguments::new(subject, sampler, buffers);
        if contends {
            arguments.contend();
        }
        let first = dispatch.work_item(0, rng.u32(..dispatch.group_items())).in_lane(0);
        let places = lanes_of(mask).map(|lane| first.in_lane(lane)).filter(|at| at.flat < dispatch.group_items());
        let blocks = subject.runtime_blocks(&dispatch);
        let Lanes { active, footprint, trapping } =
            self.draw_lanes(places, temper, &mut arguments, (&dispatch, &blocks), rng)?;

        let scene = Scene { dispatch: &dispatch, memory: &arguments.buffers, blocks: &blocks };
        if let Some((item, Stop::Trap(freedom))) = trapping.filter(|_| !self.interpreter.needs_whole_wave()) {
            self.expect_trap(&item, freedom, scene, &mut rng.fork())?;
        }
        let mut parties = Vec::new();
        if footprint.is_contended || self.interpreter.needs_whole_wave() {
            let items: Vec<Item> = active.into_iter().map(|(item, _)| item).collect();
            if let Some(expected) = self.interpret(&items, scene)?.ok().filter(|it| !items.is_empty() && is_telling(it))
            {
                parties.push(Party { items, expected });
            }
        } else {
            parties.extend(
                active.into_iter().filter_map(|(item, alone)| Some(Party { items: vec![item], expected: alone? })),
            );
        }
        let items: Vec<Item> = parties.iter().flat_map(|party| &party.items).cloned().collect();
        self.compare(&mut parties, &items, scene, rng)
    }

    /// Finds arguments for some lanes. A lane for which none are found is left inactive.
    fn draw_lanes(
        &self,
        places: impl Iterator<Item = WorkItem>,
        wildest: Temper,
        arguments: &mut Arguments,
        (dispatch, blocks): (&Dispatch, &[Block]),
        rng: &mut Rng,
    ) -> Result<Lanes, Verdict> {
        let (mut lanes, mut overlong) = (Lanes::default(), 0);
        let is_dependent = self.interpreter.needs_whole_wave();
        for at in places {
            for (attempt, temper) in ATTEMPTS.into_iter().enumerate() {
                if overlong == 2 * PATIENCE {
                    return Ok(lanes);
                }
                let temper = if overlong < PATIENCE && wildest == Temper::Wild { temper } else { Temper::Tame };
                let item = Item { at, arguments: arguments.draw(temper, rng) };
                let scene = Scene { dispatch, memory: &arguments.buffers, blocks };
                let alone = match self.interpret(std::slice::from_ref(&item), scene)? {
                    Ok(alone) if (is_dependent || is_telling(&alone)) && lanes.footprint.admit(&alone) => Some(alone),
                    // What is undefined for a lane by itself may not be once it has others to read from.
                    Err(Stop::Undefined)
                        if is_dependent && wildest == Temper::Tame && attempt + 1 == ATTEMPTS.len() =>
                    {
                        None
                    }
                    Err(stop) => {
                        overlong += u32::from(matches!(stop, Stop::TooLong));
                        if matches!(stop, Stop::Trap(_)) {
                            lanes.trapping = Some((item, stop));
                        }
                        continue;
                    }
                    Ok(_) => continue,
                };
                arguments.share(&item.arguments);
                lanes.active.push((item, alone));
                break;
            }
        }
        Ok(lanes)
    }
}

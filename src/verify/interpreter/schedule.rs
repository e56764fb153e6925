//! The turns of work-items: groups one after another, waves from barrier to barrier, lanes from meeting to meeting.

use std::collections::VecDeque;

use hashbrown::{HashMap, HashSet};

use super::body::Meeting;
use super::datum::Datum;
use super::memory::Memory;
use super::thread::{State, Thread};
use super::{Choices, Freedom, Interpreter, Outcome, Scene, Stop, lanes};
use crate::ir::Op;
use crate::target::Family;
use crate::verify::dispatch::{Item, WorkItem};
use crate::verify::memory::{Address, Event};

/// All the work-items of a run may together take so many times the steps of one.
const CROWD: usize = 16;

/// The order in which the lanes of a wave perform atomics. Every one is an order that the IR allows.
#[derive(Clone, Copy)]
pub enum Turns<'a> {
    /// Instruction by instruction, and within one by lane.
    Ascending,
    Descending,
    /// The order in which the emulator saw their accesses.
    Following(&'a [Event]),
}

struct Run<'a> {
    interpreter: &'a Interpreter<'a>,
    choices: Choices<'a>,
    memory: Memory<'a>,
    /// For [`Turns::Following`], each work-item's accesses that are still to come, with their times.
    events: HashMap<WorkItem, VecDeque<(usize, Event)>>,
    /// The first atomic that raced with another.
    contended: Freedom,
    steps: usize,
}

pub fn run(interpreter: &Interpreter, items: &[Item], scene: Scene, choices: Choices) -> Result<Outcome, Stop> {
    let memory = Memory::new(&interpreter.globals, scene);
    let mut run = Run { interpreter, choices, memory, events: HashMap::new(), contended: None, steps: 0 };
    if let Turns::Following(log) = choices.turns {
        log.iter().enumerate().for_each(|(time, &it)| run.events.entry(it.item).or_default().push_back((time, it)));
    }
    let (mut results, mut freedom, mut steps) = (Vec::with_capacity(items.len()), None, 0);
    let mut edges = HashSet::new();
    for group in items.chunk_by(|one, other| one.at.group == other.at.group) {
        let start = |item| Thread::new(interpreter, item, scene.dispatch, choices, &mut run.memory);
        let mut threads: Vec<Thread> = group.iter().map(start).collect::<Result<_, _>>()?;
        run.group(&mut threads)?;
        for thread in threads {
            (freedom, steps) = (freedom.or(thread.freedom), thread.steps.max(steps));
            edges.extend(thread.edges);
            results.extend(if let State::Returned(result) = thread.state { Some(result) } else { None });
        }
    }
    let contended = run.contended.filter(|_| interpreter.order_shows);
    Ok(Outcome {
        results,
        written: run.memory.written(),
        touched: run.memory.touched(),
        freedom: freedom.or(contended.filter(|_| choices.script.is_none())),
        is_contended: contended.is_some(),
        edges,
        steps,
    })
}

/// The meeting at which a work-item waits, and how far it has come.
fn waiting<'t>(thread: &'t Thread) -> Option<(Meeting, &'t [u32])> {
    if let State::Waiting(meeting, progress) = &thread.state { Some((*meeting, progress)) } else { None }
}

impl Run<'_> {
    fn group(&mut self, threads: &mut [Thread]) -> Result<(), Stop> {
        loop {
            for wave in threads.chunk_by_mut(|one, other| one.at.in_lane(0) == other.at.in_lane(0)) {
                self.wave(wave)?;
            }
            let mut at_barrier = threads.iter_mut().filter(|thread| waiting(thread).is_some()).peekable();
            if at_barrier.peek().is_none() {
                return Ok(());
            }
            at_barrier.try_for_each(|thread| thread.resume(Datum::undef(0)))?;
            self.memory.phase += 1;
        }
    }

    /// Runs a wave until each of its lanes has returned or is at one barrier.
    fn wave(&mut self, threads: &mut [Thread]) -> Result<(), Stop> {
        loop {
            for thread in threads.iter_mut() {
                let before = thread.steps;
                thread.advance(&mut self.memory)?;
                self.steps += thread.steps - before;
                if self.steps > CROWD * self.interpreter.step_limit {
                    return Err(Stop::TooLong);
                }
            }
            let Some((meeting, progress)) = self.next_meeting(threads) else { return Ok(()) };
            let waiters = threads.iter_mut().filter(|thread| waiting(thread).is_some());
            let (mut met, mut others): (Vec<_>, Vec<_>) =
                waiters.partition(|it| waiting(it) == Some((meeting, &progress)));
            match meeting {
                Meeting::Barrier => return if others.is_empty() { Ok(()) } else { Err(Stop::Undefined) },
                Meeting::Crossing(crossing) => lanes::cross(crossing, &mut met)?,
                Meeting::Atomic if let Some(script) = self.choices.script => {
                    met.extend(others.drain(..).filter(|it| matches!(waiting(it), Some((Meeting::Atomic, _)))));
                    let chosen = script.choose(met.len());
                    self.atomic(met[chosen])?;
                }
                Meeting::Atomic => {
                    match self.choices.turns {
                        Turns::Ascending => {}
                        Turns::Descending => met.reverse(),
                        // Lanes that have left their atomics to another come after it.
                        Turns::Following(_) => {
                            met.sort_by_cached_key(|it| self.event_of(it).map_or(usize::MAX, |it| it.1))
                        }
                    }
                    met.into_iter().try_for_each(|thread| self.atomic(thread))?;
                }
            }
        }
    }

    fn next_meeting(&self, threads: &[Thread]) -> Option<(Meeting, Vec<u32>)> {
        let earliest = threads.iter().filter_map(waiting).min_by_key(|&(_, progress)| progress)?;
        let atomics = threads
            .iter()
            .filter(|it| earliest.0 == Meeting::Atomic && matches!(waiting(it), Some((Meeting::Atomic, _))));
        let timed = atomics.filter_map(|thread| Some((self.event_of(thread)?.1, waiting(thread)?)));
        let (meeting, progress) = timed.min_by_key(|&(time, _)| time).map_or(earliest, |(_, followed)| followed);
        Some((meeting, progress.to_vec()))
    }

    /// The place among a work-item's events, and the time, of the one that seems to be the atomic at which it waits.
    /// A wrong guess only makes for an order that explains nothing.
    fn event_of(&self, thread: &Thread) -> Option<(usize, usize)> {
        let (events, id) = (self.events.get(&thread.at)?, thread.frame().current());
        let instruction = &thread.frame().body.function[id];
        let pointer = instruction.operands[usize::from(matches!(instruction.op, Op::Store(_)))];
        let word = |address: Address| (address.region, address.offset / 4);
        let reached = word(thread.target(id, pointer, 1).ok()?.start);
        let fits = |event: &Event| match instruction.op {
            Op::Load(_) => event.family != Family::Store,
            Op::Store(_) => event.family != Family::Load,
            Op::CmpXchg { .. } => event.family == Family::Atomic,
            _ => event.family == Family::Atomic && !event.failed,
        };
        let mut upcoming = events.iter().enumerate();
        upcoming
            .find(|(_, (_, event))| word(event.address) == reached && fits(event))
            .map(|(at, &(time, _))| (at, time))
    }

    fn atomic(&mut self, thread: &mut Thread) -> Result<(), Stop> {
        let instruction = &thread.frame().body.function[thread.frame().current()];
        if let Some(((at, _), events)) = self.event_of(thread).zip(self.events.get_mut(&thread.at)) {
            events.drain(..=at);
        }
        thread.atomic(&mut self.memory)?;
        self.contended = self.contended.or(self.memory.is_contended.then_some(instruction.span));
        Ok(())
    }
}

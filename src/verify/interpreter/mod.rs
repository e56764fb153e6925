//! Runs IR for one lane, a wave or a launch, and tells which bits of the outcome the IR determines.

mod access;
mod arithmetic;
mod atomics;
mod body;
mod datum;
mod frame;
mod globals;
mod lanes;
mod memory;
mod order;
mod pointers;
mod policy;
mod promises;
mod schedule;
mod script;
mod services;
mod thread;
mod whole_wave;

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};

use self::body::{Body, Meeting};
pub(super) use self::datum::Datum;
pub(super) use self::globals::{Globals, UNSIZED_LOCAL_BYTES};
pub(super) use self::memory::Touch;
pub(super) use self::policy::Policy;
pub(super) use self::schedule::Turns;
pub(super) use self::script::Script;
use super::dispatch::{Dispatch, Item};
use super::memory::{Address, Block, Contents};
use super::reach::Reach;
use crate::ir::{BlockId, Function, GlobalId, Module, Refinement};
use crate::ops::FloatMode;
use crate::source::Span;

/// A work-item may run this many instructions, and each that it can reach a few times more.
const STEP_LIMIT: usize = 20_000;

/// An instruction that could rightly have given another result, and is upstream of a value.
pub(super) type Freedom = Option<Span>;

/// A branch, by where its text starts, and the block that it went to.
pub(super) type Edge = (u32, BlockId);

/// What is picked where the IR leaves a choice and the compiler has not said which it made.
#[derive(Clone, Copy)]
pub(super) struct Choices<'a> {
    pub policy: &'a Policy,
    pub turns: Turns<'a>,
    /// If there is one, it decides the `fmuladd`s and the turns instead, which leaves them no freedom.
    pub script: Option<&'a Script>,
    /// See [`Env::perturbation`](crate::ops::Env::perturbation).
    pub perturbation: i8,
}

/// What is there before a call or a launch.
#[derive(Clone, Copy)]
pub(super) struct Scene<'a> {
    pub dispatch: &'a Dispatch,
    pub memory: &'a dyn Contents,
    /// What the runtime has prepared.
    pub blocks: &'a [Block],
}

/// Why a run has no outcome.
#[derive(Debug)]
pub(super) enum Stop {
    /// Its behaviour is undefined, or depends on arbitrary bits.
    Undefined,
    /// A work-item reads what another writes, with no barrier between.
    Race,
    /// It takes too many steps.
    TooLong,
    /// It reaches `llvm.trap`.
    Trap(Freedom),
    /// It reaches something that the interpreter does not know.
    Unsupported(String),
    /// A refinement is not one.
    BadRefinement(String),
}

/// What a run did.
pub(super) struct Outcome {
    /// One for each work-item.
    pub results: Vec<Datum>,
    /// The bytes that it stored where others see them.
    pub written: BTreeMap<Address, Datum>,
    /// All the bytes there that it reached.
    pub touched: Vec<(Address, Touch)>,
    /// The freedom upstream of any of it.
    pub freedom: Freedom,
    /// Whether it could be different if work-items took other turns at atomics.
    pub is_contended: bool,
    /// The edges that were taken out of blocks with more than one.
    pub edges: HashSet<Edge>,
    /// The most instructions that a work-item ran.
    pub steps: usize,
}

/// A function with all that it calls, ready to run.
pub(super) struct Interpreter<'m> {
    mode: FloatMode,
    globals: Globals<'m>,
    /// The function itself comes first.
    bodies: Vec<Body<'m>>,
    positions: HashMap<GlobalId, usize>,
    step_limit: usize,
    /// Whether the order of atomics on one address can be seen.
    order_shows: bool,
}

impl<'m> Interpreter<'m> {
    pub fn new(
        module: &'m Module,
        reach: &Reach<'m>,
        globals: Globals<'m>,
        mode: FloatMode,
        refinements: &dyn Fn(&Function) -> Option<&'m [Refinement]>,
    ) -> Self {
        let bodies = reach.definitions().map(|function| Body::new(module, function, &globals, refinements(function)));
        Self {
            mode,
            bodies: bodies.collect(),
            globals,
            positions: reach.definitions().map(|function| function.symbol.id).zip(0..).collect(),
            step_limit: STEP_LIMIT + 16 * reach.instructions().count(),
            order_shows: atomics::order_shows(reach),
        }
    }

    /// Runs work-items, which are in order. Their stores are in the outcome, and do not reach the scene.
    pub fn run(&self, items: &[Item], scene: Scene, choices: Choices) -> Result<Outcome, Stop> {
        schedule::run(self, items, scene, choices)
    }

    fn meetings(&self) -> impl Iterator<Item = Meeting> {
        self.bodies.iter().flat_map(|body| &body.instructions).filter_map(|prepared| prepared.meeting)
    }

    /// Whether a lane's outcome depends on the other lanes even where they share no memory.
    pub fn needs_whole_wave(&self) -> bool {
        self.meetings().any(|meeting| meeting != Meeting::Atomic)
    }

    pub fn has_atomics(&self) -> bool {
        self.meetings().any(|meeting| meeting == Meeting::Atomic)
    }
}

/// An instruction's place and text, for messages.
pub(super) fn quote(module: &Module, instruction: Span) -> String {
    let line = 1 + module.source().text()[..instruction.start as usize].matches('\n').count();
    let words: Vec<&str> = module.text(instruction).split_whitespace().collect();
    format!("`{}` ({}:{line})", words.join(" "), module.source().name())
}

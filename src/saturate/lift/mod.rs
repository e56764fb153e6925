//! Lifting: a function's IR becomes a skeleton and an e-graph.

mod addresses;
mod atomics;
mod calls;
mod control;
mod effects;
mod expansions;
mod frame;
mod hardware;
mod interface;
mod lanes;
mod memory;
mod phis;
mod strides;
mod values;

use std::sync::Arc;

use egg::Id;
use hashbrown::{HashMap, HashSet};
use smallvec::{SmallVec, smallvec};

use super::divergence::Divergence;
use super::pointers::Pointers;
use super::{
    Block, Effort, Flow, Leaf, LeafId, Origin, Place, Point, Saturator, Settings, Skeleton, Statistics, Stop, UseId,
};
use crate::ir::{Function, InstId, Module, Op, Site, Value};
use crate::ops::Operation;
use crate::source::Fault;
use crate::target::abi::float_mode;
use crate::target::kernel::Limits;
use crate::target::{LocalMemory, Processor};
use frame::{Entry, Frame};
pub(super) use lanes::WaveSite;

/// The classes of a value's scalars and vectors.
type Fields = SmallVec<[Id; 2]>;

/// A function as a skeleton and an e-graph.
pub struct Lifted<'a> {
    /// What has a position.
    pub skeleton: Skeleton,
    pub(super) graph: Saturator<'a>,
    pub(super) module: &'a Module,
    pub(super) function: &'a Function,
    local_memory: Arc<LocalMemory>,
    /// The result of each instruction.
    values: Vec<Fields>,
    /// The loose operations, by instruction and step, with their operands.
    pub(super) loose: Vec<(Site, Operation, SmallVec<[Id; 3]>)>,
    /// Each instruction in the order of lifting, and how many nodes there were after it.
    node_counts: Vec<(usize, InstId)>,
    entry: Arc<Entry>,
    arguments: Vec<Fields>,
    pointers: Pointers<'a>,
    divergence: Divergence,
    /// One instruction that uses each argument, and each result.
    users: HashMap<Value, InstId>,
    /// The values that have left their loops, by the block where they are picked up.
    escaped: HashMap<(InstId, usize), Fields>,
    /// The leaves that exist from the start.
    given: HashMap<Origin, Id>,
    /// The active lanes of the latest block that needed them.
    exec: Option<Id>,
    whole_wave: HashSet<InstId>,
    last_packed_axis: Option<u8>,
    pub(super) wave_sites: Vec<WaveSite>,
    sums: addresses::Sums,
    strides: strides::Strides,
    accesses: memory::Accesses,
    order: effects::Order,
    /// Where lifting has got to.
    point: Point,
}

impl<'a> Lifted<'a> {
    /// Lifts a prepared function, applying rules as it goes. The fault names a construct that is not compiled yet.
    pub fn new(
        module: &'a Module,
        function: &'a Function,
        local_memory: Arc<LocalMemory>,
        settings: Settings<'a>,
    ) -> Result<Self, Fault> {
        let (entry, flow) = (Entry::of(module, function, settings.processor)?, Flow::new(module, function));
        let Frame { placed, bytes: frame_bytes, base: frame_base } =
            Frame::of(module, function, &entry, &local_memory)?;
        let is_kernel = matches!(entry, Entry::Kernel(_));
        let pointers = Pointers::new(module, function, &flow, is_kernel, placed);
        let (divergence, routes) = Divergence::of(module, function, &flow, &pointers, entry.spreads());
        let operands = |id: InstId| function[id].operands.iter().map(move |&operand| (operand, id));
        let limits = Limits::of(module, function, settings.processor);
        let mut lifted = Self {
            graph: Saturator::new(settings, float_mode(function)?, flow.clone()),
            skeleton: Skeleton {
                blocks: vec![Block::default(); flow.blocks.len()],
                flow,
                routes,
                leaves: Vec::new(),
                results: Vec::new(),
                is_kernel,
                frame_base,
                frame_bytes,
                limits,
                uses: Vec::new(),
            },
            module,
            function,
            local_memory,
            values: vec![Fields::new(); function.instructions.len()],
            loose: Vec::new(),
            node_counts: Vec::with_capacity(function.instructions.len()),
            entry: Arc::new(entry),
            arguments: Vec::new(),
            pointers,
            divergence,
            users: function
                .instruction_ids()
                .flat_map(operands)
                .filter(|&(used, _)| is_asked_about(function, used))
                .collect(),
            escaped: HashMap::new(),
            given: HashMap::new(),
            exec: None,
            whole_wave: lanes::whole_wave_instructions(module, function)?,
            last_packed_axis: is_kernel
                .then(|| interface::last_packed_axis(module, function, limits, settings.processor))
                .flatten(),
            wave_sites: Vec::new(),
            sums: Default::default(),
            strides: Default::default(),
            accesses: Default::default(),
            order: Default::default(),
            point: Point::default(),
        };
        lifted.lift_arguments().map_err(|cause| function.symbol.span.fault(cause))?;
        lifted.lift_blocks()?;
        Ok(lifted)
    }

    /// Applies the rules that are still due, and selects instructions.
    ///
    /// If a rule has made something too large to lower, the function is lifted again with default rules alone.
    pub fn saturate(&mut self) -> Statistics {
        let settings = self.graph.settings;
        let statistics = if settings.phased { self.saturate_in_phases() } else { self.graph.saturate() };
        if self.graph.is_overdrawn()
            && let Ok(again) = Self::new(
                self.module,
                self.function,
                self.local_memory.clone(),
                Settings { effort: Effort::NONE, phased: false, ..settings },
            )
        {
            *self = again;
            return Statistics { stop: Stop::Budget, ..self.graph.saturate() };
        }
        statistics
    }

    fn lift_instruction(&mut self, id: InstId) -> Result<(), Fault> {
        let instruction = &self.function[id];
        let lifted = match &instruction.op {
            _ if self.pointers.known(Value::Instruction(id)).is_some() => Ok(Fields::new()),
            Op::Alloca { .. } => Err("an `alloca` outside the private address space".to_owned()),
            Op::Load(_) => self.load(id),
            Op::Store(_) => self.store(id),
            Op::AtomicRmw(..) | Op::CmpXchg { .. } | Op::Fence(..) => self.atomic(id),
            Op::Call(_) => self.call(id),
            _ => self.compute(id, instruction),
        };
        self.values[id.index()] = lifted.map_err(|cause| instruction.span.fault(cause))?;
        Ok(())
    }

    fn block(&self) -> usize {
        self.point.block as usize
    }

    fn new_leaf(&mut self, leaf: Leaf, uniform: bool) -> (LeafId, Id) {
        let id = self.skeleton.leaves.len() as LeafId;
        let class = self.graph.leaf(id, &leaf, uniform);
        self.skeleton.leaves.push(leaf);
        (id, class)
    }

    /// A value that exists from the start.
    fn given(&mut self, origin: Origin, place: Place, width: u32) -> Id {
        if let Some(&known) = self.given.get(&origin) {
            return known;
        }
        let (_, class) = self.new_leaf(Leaf { place, width, point: Point::default(), origin }, place == Place::Sgpr);
        self.given.insert(origin, class);
        class
    }

    fn new_use(&mut self, class: Id, place: Place) -> UseId {
        self.skeleton.uses.push(smallvec![smallvec![(class, place)]]);
        self.skeleton.uses.len() - 1
    }

    fn is_uniform(&self, class: Id) -> bool {
        self.graph.class(class).uniform
    }

    fn is_available(&self, class: Id) -> bool {
        self.skeleton.flow.is_available(self.graph.class(class).earliest, self.point)
    }
}

/// Those of some atomics for which all active lanes have one address.
pub fn have_uniform_addresses(
    module: &Module,
    function: &Function,
    local_memory: &LocalMemory,
    processor: &Processor,
    mut atomics: Vec<InstId>,
) -> Vec<InstId> {
    let entry = Entry::of(module, function, processor).ok().filter(|_| !atomics.is_empty());
    let Some((frame, entry)) =
        entry.and_then(|entry| Some((Frame::of(module, function, &entry, local_memory).ok()?, entry)))
    else {
        return Vec::new();
    };
    let flow = Flow::new(module, function);
    let pointers = Pointers::new(module, function, &flow, matches!(entry, Entry::Kernel(_)), frame.placed);
    let (divergence, routes) = Divergence::of(module, function, &flow, &pointers, entry.spreads());
    atomics.retain(|&id| {
        let differs = |block| divergence.differs_in(function, &flow, &routes, function[id].operands[0], block);
        flow.position(function[id].block).is_some_and(|block| !differs(block))
    });
    atomics
}

/// Whether lifting wants to know what uses a value.
fn is_asked_about(function: &Function, value: Value) -> bool {
    match value {
        Value::Argument(_) => true,
        Value::Instruction(id) => function[id].op.access().is_some(),
        Value::Constant(_) => false,
    }
}

impl Lifted<'_> {
    /// The fault for a class that no rule selects: the instruction whose lifting made it.
    pub(super) fn blame(&self, class: Option<Id>) -> Fault {
        let made_by = |class: Id| self.node_counts.iter().find(|&&(count, _)| count > usize::from(class));
        let doubt = if self.graph.settings.rules.is_built_in() { "" } else { ", with the rules loaded or left out," };
        match class.and_then(made_by) {
            Some(&(_, id)) => self.function[id].span.fault(self.describe(id) + doubt),
            None => self.function.symbol.span.fault("an operation that no rule selects"),
        }
    }

    /// An instruction as errors name it: `frem` on `float`.
    pub(super) fn describe(&self, id: InstId) -> String {
        let (module, instruction) = (self.module, &self.function[id]);
        match (module.callee(instruction), instruction.call()) {
            (Some(callee), _) => format!("a call of `@{}`", callee.name().escape_debug()),
            (None, Some(_)) => "an indirect call".to_owned(),
            (None, None) => match instruction.operands.first().filter(|_| !instruction.op.is_terminator()) {
                Some(&first) => {
                    let ty = module.display_type(module.type_of(self.function, first));
                    format!("`{}` on `{ty}`", instruction.op.name())
                }
                None => format!("`{}`", instruction.op.name()),
            },
        }
    }
}

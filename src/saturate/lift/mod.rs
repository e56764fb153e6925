//! Lifting: a function's IR becomes a skeleton and an e-graph.

mod calls;
mod control;
mod interface;
mod memory;
mod values;

use egg::Id;
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::skeleton::Use;
use super::{Block, Effort, Flow, Leaf, LeafId, Place, Point, Saturator, Settings, Skeleton, Statistics, Stop, UseId};
use crate::ir::{Function, InstId, Module, Op, Site};
use crate::ops::Operation;
use crate::source::Fault;
use crate::target::Register;
use crate::target::abi::Interface;

/// The classes of a value's scalars and vectors.
type Fields = SmallVec<[Id; 2]>;

/// A function as a skeleton and an e-graph.
pub struct Lifted<'a> {
    /// What has a position.
    pub skeleton: Skeleton,
    pub(super) graph: Saturator<'a>,
    pub(super) module: &'a Module,
    pub(super) function: &'a Function,
    /// The result of each instruction.
    values: Vec<Fields>,
    /// The loose operations, by instruction and step, with their operands.
    pub(super) loose: Vec<(Site, Operation, SmallVec<[Id; 3]>)>,
    /// Each instruction in the order of lifting, and how many nodes there were after it.
    node_counts: Vec<(usize, InstId)>,
    interface: Interface,
    arguments: Vec<Fields>,
    /// The values that have left their loops, by the block where they are picked up.
    escaped: HashMap<(InstId, usize), Fields>,
    /// Where lifting has got to.
    point: Point,
}

impl<'a> Lifted<'a> {
    /// Lifts a function, applying rules as it goes. The fault names a construct that is not compiled yet.
    pub fn new(module: &'a Module, function: &'a Function, settings: Settings<'a>) -> Result<Self, Fault> {
        let interface = Interface::of(module, function)?;
        if interface.stack_bytes > 0 || interface.result_pointer.is_some() {
            return Err(function.symbol.span.fault("an argument or a result that is passed on the stack"));
        }
        let flow = Flow::new(function)?;
        let blocks = vec![Block::default(); flow.blocks.len()];
        let mut lifted = Self {
            graph: Saturator::new(settings, interface.mode, flow.clone()),
            skeleton: Skeleton { flow, blocks, leaves: Vec::new(), results: Vec::new(), uses: Vec::new() },
            module,
            function,
            values: vec![Fields::new(); function.instructions.len()],
            loose: Vec::new(),
            node_counts: Vec::with_capacity(function.instructions.len()),
            interface,
            arguments: Vec::new(),
            escaped: HashMap::new(),
            point: Point::default(),
        };
        lifted.lift_arguments();
        lifted.lift_blocks()?;
        Ok(lifted)
    }

    /// Applies the rules that are still due, and selects instructions.
    ///
    /// If a rule has made something too large to lower, the function is lifted again with default rules alone.
    pub fn saturate(&mut self) -> Statistics {
        let (statistics, settings) = (self.graph.saturate(), self.graph.settings);
        if self.graph.is_overdrawn()
            && let Ok(again) = Self::new(self.module, self.function, Settings { effort: Effort::NONE, ..settings })
        {
            *self = again;
            return Statistics { stop: Stop::Budget, ..self.graph.saturate() };
        }
        statistics
    }

    fn lift_instruction(&mut self, id: InstId) -> Result<(), Fault> {
        let instruction = &self.function[id];
        let lifted = match &instruction.op {
            Op::Load(access) => self.load(instruction, access),
            Op::Store(access) => self.store(instruction, access),
            _ => self.compute(id, instruction),
        };
        self.values[id.index()] = lifted.map_err(|cause| instruction.span.fault(cause))?;
        Ok(())
    }

    fn block(&self) -> usize {
        self.point.block as usize
    }

    fn new_leaf(&mut self, place: Place, width: u32, point: Point, argument: Option<Register>) -> (LeafId, Id) {
        let (id, leaf) = (self.skeleton.leaves.len() as LeafId, Leaf { place, width, point, argument });
        let class = self.graph.leaf(id, &leaf);
        self.skeleton.leaves.push(leaf);
        (id, class)
    }

    fn new_use(&mut self, class: Id, place: Place) -> UseId {
        self.skeleton.uses.push(Use { class, place, address: false });
        self.skeleton.uses.len() - 1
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
            (None, Some(_)) => "an indirect call or inline assembly".to_owned(),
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

//! What the e-graph keeps for each class.

use egg::{Analysis, DidMerge, EGraph, Id, Language};
use smallvec::SmallVec;

use super::node::{Head, Node};
use super::{Flow, Point};
use crate::facts::Facts;
use crate::ops::{Domain, FloatMode, Op, Operation};
use crate::rules::OpSet;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Class {
    pub facts: Facts,
    /// The constant that it is, by position. Its other nodes are then ignored.
    pub constant: Option<u32>,
    /// The operations among its nodes.
    pub ops: OpSet,
    /// Whether all lanes have the same value.
    pub uniform: bool,
    /// The first point at which some node can be computed. Nodes that need later leaves are not extracted.
    pub earliest: Point,
}

/// Where a class's data is. egg finds its classes by hashing, which is too slow for what every match reads.
#[derive(Clone, Copy, Debug)]
pub enum Slot {
    /// In the table, under the class's canonical name.
    Of(Id),
    /// It has just been worked out again, and is about to be merged.
    Remade,
}

pub struct ClassAnalysis {
    pub mode: FloatMode,
    pub flow: Flow,
    /// By name. The driver adds the entry of a node before the node.
    pub classes: Vec<Class>,
    remade: Option<Class>,
    /// Classes with users that have gained nodes or facts since the list was last taken.
    pub changed: Vec<Id>,
}

impl ClassAnalysis {
    pub fn new(mode: FloatMode, flow: Flow) -> Self {
        Self { mode, flow, classes: Vec::new(), remade: None, changed: Vec::new() }
    }
}

pub type Graph = EGraph<Node, ClassAnalysis>;

#[inline]
pub fn class(graph: &Graph, id: Id) -> &Class {
    &graph.analysis.classes[usize::from(graph.find(id))]
}

/// The class of a node that has operands.
pub fn class_of(graph: &Graph, node: &Node) -> Class {
    let (mut uniform, mut earliest) = (true, Point::default());
    let mut facts = SmallVec::<[Facts; Op::MAX_OPERANDS]>::new();
    for &operand in node.children() {
        let class = class(graph, operand);
        let (first, last) = (earliest.min(class.earliest), earliest.max(class.earliest));
        earliest = if graph.analysis.flow.is_available(first, last) { last } else { Point::NEVER };
        uniform &= class.uniform;
        facts.push(class.facts);
    }
    let (facts, ops) = match node.head {
        Head::Op(operation) => (Facts::of(operation, &facts, graph.analysis.mode), 1 << operation.op as u32),
        Head::Instruction { width, .. } | Head::Result { width, .. } => (Facts::unknown(width), 0),
        Head::AnyOf => (Facts::unknown(facts[0].width()), 0),
        Head::Constant(_) | Head::Leaf(_) => unreachable!("the driver prepares the classes of leaves"),
    };
    match node.head {
        Head::Op(Operation { op: Op::WaveReduce | Op::LoopReduce | Op::ReadLane, .. }) => uniform = true,
        Head::Op(Operation { op: Op::Active | Op::WholeWave, .. }) => {}
        Head::Op(operation) => uniform &= operation.op.domain() != Domain::Wave,
        _ => {}
    }
    Class { facts, constant: None, ops, uniform, earliest }
}

impl Analysis<Node> for ClassAnalysis {
    type Data = Slot;

    fn make(_: &mut Graph, _: &Node, id: Id) -> Slot {
        Slot::Of(id)
    }

    fn remake(graph: &mut Graph, node: &Node, _: Id) -> Slot {
        graph.analysis.remade = Some(class_of(graph, node));
        Slot::Remade
    }

    fn merge(&mut self, ours: &mut Slot, theirs: Slot) -> DidMerge {
        let theirs = match theirs {
            Slot::Of(id) => self.classes[usize::from(id)],
            Slot::Remade => self.remade.expect("it was just remade"),
        };
        let Slot::Of(id) = *ours else { unreachable!("a class keeps its slot") };
        let ours = &mut self.classes[usize::from(id)];
        debug_assert_eq!(ours.facts.width(), theirs.facts.width());
        let merged = Class {
            facts: ours.facts.meet(&theirs.facts),
            constant: ours.constant.or(theirs.constant),
            ops: ours.ops | theirs.ops,
            uniform: ours.uniform || theirs.uniform,
            earliest: ours.earliest.min(theirs.earliest),
        };
        // A class's `ops` have no bearing on those of its users.
        let differs = |old: &Class| merged != Class { ops: merged.ops, ..*old };
        let changes = DidMerge(differs(ours), differs(&theirs));
        *ours = merged;
        changes
    }

    fn modify(graph: &mut Graph, id: Id) {
        if graph[id].parents().next().is_some() {
            graph.analysis.changed.push(id);
        }
    }
}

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

pub struct ClassAnalysis {
    pub mode: FloatMode,
    pub flow: Flow,
    /// The class of the node about to be added, which the driver has already worked out.
    pub prepared: Option<Class>,
    /// Classes with users that have gained nodes or facts since the list was last taken.
    pub changed: Vec<Id>,
}

pub type Graph = EGraph<Node, ClassAnalysis>;

/// The class of a node that has operands, and what those hold between them.
pub fn class_of(graph: &Graph, node: &Node) -> (Class, OpSet) {
    let (mut uniform, mut earliest, mut below) = (true, Point::default(), 0);
    let mut facts = SmallVec::<[Facts; Op::MAX_OPERANDS]>::new();
    for &operand in node.children() {
        let class = &graph[operand].data;
        let (first, last) = (earliest.min(class.earliest), earliest.max(class.earliest));
        earliest = if graph.analysis.flow.is_available(first, last) { last } else { Point::NEVER };
        uniform &= class.uniform;
        below |= class.ops;
        facts.push(class.facts);
    }
    let (facts, ops) = match node.head {
        Head::Op(operation) => (Facts::of(operation, &facts, graph.analysis.mode), 1 << operation.op as u32),
        Head::Instruction { width, .. } | Head::Result { width, .. } => (Facts::unknown(width), 0),
        Head::Constant(_) | Head::Leaf(_) => unreachable!("the driver prepares the classes of leaves"),
    };
    match node.head {
        Head::Op(Operation { op: Op::WaveReduce | Op::LoopReduce | Op::ReadLane, .. }) => uniform = true,
        Head::Op(Operation { op: Op::Active | Op::WholeWave, .. }) => {}
        Head::Op(operation) => uniform &= operation.op.domain() != Domain::Wave,
        _ => {}
    }
    (Class { facts, constant: None, ops, uniform, earliest }, below)
}

impl Analysis<Node> for ClassAnalysis {
    type Data = Class;

    fn make(graph: &mut Graph, node: &Node, _: Id) -> Class {
        graph.analysis.prepared.take().unwrap_or_else(|| class_of(graph, node).0)
    }

    fn merge(&mut self, ours: &mut Class, theirs: Class) -> DidMerge {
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

//! An e-graph with the fold rules alone, for finding equal values with no processor in mind.

use std::sync::LazyLock;

use egg::Id;
use hashbrown::HashMap;

use super::analysis::Class;
use super::node::{Head, Node};
use super::{Effort, Flow, LeafId, Point, Saturator, Settings};
use crate::facts::Facts;
use crate::ir::Module;
use crate::ops::{Bits, FloatMode, Operation};
use crate::rules::RuleSet;
use crate::source::Source;
use crate::target::Processor;
use crate::term::Builder;

static FOLD_RULES: LazyLock<RuleSet> = LazyLock::new(|| RuleSet::built_in().only("fold"));

/// Nothing is placed or extracted, so every leaf may as well be an argument of one block.
static ONE_BLOCK: LazyLock<Flow> = LazyLock::new(|| {
    let module = Module::parse(Source::new("", "define void @f() { ret void }")).expect("it is well formed");
    Flow::new(&module, &module.functions()[0])
});

/// Nodes are rewritten as they go in, and never again: each answer is acted on at once.
const EFFORT: Effort = Effort { nodes_per_node: 8, ..Effort::NONE };

/// Classes of values in a function that keeps its subnormals.
pub struct Equalities {
    graph: Saturator<'static>,
    leaves: LeafId,
    /// The first way that a rule has offered to compute a loose operation.
    refinements: HashMap<Id, Id>,
}

impl Equalities {
    pub fn new() -> Self {
        // No fold rule needs a feature, so any processor will do.
        let processor = Processor::named("gfx900").expect("it is built in");
        let settings = Settings { rules: &FOLD_RULES, ..Settings::new(processor, EFFORT) };
        let graph = Saturator::new(settings, FloatMode::default(), ONE_BLOCK.clone());
        Self { graph, leaves: 0, refinements: HashMap::new() }
    }

    /// A value of which nothing is known.
    pub fn leaf(&mut self, width: u32) -> Id {
        let facts = Facts::unknown(width);
        let class = Class { facts, constant: None, ops: 0, uniform: false, earliest: Point::default() };
        self.leaves += 1;
        self.graph.insert(Node::new(Head::Leaf(self.leaves), &[]), class)
    }

    pub fn constant(&mut self, bits: Bits) -> Id {
        self.graph.constant(bits)
    }

    /// A core operation on operands that it accepts.
    pub fn add(&mut self, operation: Operation, operands: &[Id]) -> Id {
        let class = self.graph.add(operation, operands);
        for application in self.graph.applications.drain(..) {
            if let Some(loose) = application.class {
                self.refinements.entry(loose).or_insert(application.result);
            }
        }
        class
    }

    /// `width` bits of a value from bit `at`.
    pub fn slice(&mut self, value: Id, at: u32, width: u32) -> Id {
        self.graph.slice(value, at, width)
    }

    /// The parts side by side, the first lowest.
    pub fn join(&mut self, parts: &[Id]) -> Id {
        self.graph.join(parts)
    }

    pub fn width(&self, class: Id) -> u32 {
        self.graph.width(class)
    }

    pub fn as_constant(&self, class: Id) -> Option<&Bits> {
        self.graph.as_constant(class)
    }

    pub fn are_equal(&self, a: Id, b: Id) -> bool {
        self.graph.graph.find(a) == self.graph.graph.find(b)
    }

    /// A value that a loose operation is allowed to have.
    pub fn refinement(&self, class: Id) -> Option<Id> {
        self.refinements.get(&class).copied()
    }

    /// How many nodes have gone in.
    pub fn node_count(&self) -> usize {
        self.graph.graph.nodes().len()
    }

    /// Whether a class can hold a value from when there were only so many nodes.
    pub fn may_predate(&self, class: Id, node_count: usize) -> bool {
        usize::from(class) < node_count || self.graph.graph[class].nodes.len() > 1
    }
}

//! What saturation is given, and what it reports.

use std::fmt;

use crate::rules::{Rule, RuleSet};
use crate::target::{CostModel, Instruction, IssueCycles, Processor};

/// How far to search. Limits count nodes, never time, so the output is the same on every run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effort {
    /// What other rules may add, in nodes and applications, for each node of the input and of its default lowering.
    pub nodes_per_node: u32,
    /// How often the users of changed classes are visited again.
    pub rounds: u32,
    /// Whether addresses are sought near earlier ones, and code generation improves on its first use of registers.
    pub polishes: bool,
}

impl Effort {
    /// Default rules alone.
    pub const NONE: Self = Self { nodes_per_node: 0, rounds: 0, polishes: false };

    /// How often loaded rules that are marked `:default` may fire for each operation of the input. Nothing has shown
    /// that they end.
    pub(super) fn loaded_defaults(self) -> i64 {
        16 + 64 * i64::from(self.nodes_per_node)
    }
}

/// Everything but the function.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    /// The processor.
    pub processor: &'static Processor,
    /// The limits of the search.
    pub effort: Effort,
    /// The rules.
    pub rules: &'a RuleSet,
    /// The prices for extraction.
    pub cost_model: &'a dyn CostModel,
    /// The steps that exact extraction may take for each node of its problem. With 0 the heuristic alone is used.
    pub exact_steps: u32,
    /// Whether fold, legalize, lower and select take turns, with an extraction after each.
    pub phased: bool,
    /// Whether to keep what [`Lifted::account`](super::Lifted::account) needs.
    pub trace: bool,
    /// When tracing: a rule whose misses to keep.
    pub watch: Option<&'a Rule>,
}

impl Settings<'_> {
    /// The price of an instruction in its shortest encoding.
    pub fn price(&self, instruction: &Instruction) -> u32 {
        let bytes = if self.cost_model.per_byte() > 0 { self.processor.bytes(instruction, None, false) } else { 0 };
        self.cost_model.price_with_bytes(self.processor, instruction, bytes)
    }
}

impl<'a> super::Lifted<'a> {
    /// What it was given.
    pub fn settings(&self) -> Settings<'a> {
        self.graph.settings
    }
}

impl Settings<'static> {
    /// The built-in rules, priced in issue cycles.
    pub fn new(processor: &'static Processor, effort: Effort) -> Self {
        Self {
            processor,
            effort,
            rules: RuleSet::built_in(),
            cost_model: &IssueCycles,
            exact_steps: 0,
            phased: false,
            trace: false,
            watch: None,
        }
    }
}

/// Why rules stopped firing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// No rule had anything left to add.
    Saturated,
    /// Classes were still changing in the last round.
    Rounds,
    /// A rule was passed over for want of budget.
    Budget,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Saturated => "no rule had anything left to add",
            Self::Rounds => "the limit of rounds was reached",
            Self::Budget => "the node budget ran out",
        })
    }
}

/// The size that an e-graph reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Statistics {
    /// The nodes, machine instructions included.
    pub nodes: usize,
    /// The classes.
    pub classes: usize,
    /// Why it grew no further.
    pub stop: Stop,
}

//! The stages for one function, from its IR to a plan. Where a later stage decides something that changes the blocks,
//! the earlier ones run again.

use std::sync::Arc;

use hashbrown::HashMap;

use super::{Compiler, Saturated};
use crate::ir::{Draft, Function, InstId, Module, Op, RmwOp};
use crate::prepare::{self, Strategy};
use crate::saturate::{Combining, Lifted, Plan, have_uniform_addresses};
use crate::source::{Fault, Span};
use crate::target::LocalMemory;

/// A decided branch can make another constant, but seldom many times over.
const MAX_LIFTINGS: u32 = 4;

/// The strategies that differ from the first that is tried, by where their instructions start.
type Revisions = HashMap<u32, Strategy>;

/// The ways to do an atomic or a reduction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Strategies {
    /// The instruction.
    pub span: Span,
    /// Each way with its modelled cost, cheapest first: a group of rules, or `plain` for an atomic by every lane.
    pub costs: Vec<(String, u32)>,
}

pub(super) struct Stages<'c, 'm> {
    compiler: &'c Compiler,
    module: &'m Module,
    function: &'m Function,
    local_memory: Arc<LocalMemory>,
}

impl<'c, 'm> Stages<'c, 'm> {
    pub fn new(compiler: &'c Compiler, module: &'m Module, function: &'m Function) -> Self {
        Self { compiler, module, function, local_memory: module.derived(LocalMemory::of) }
    }

    /// Runs the stages until nothing is revised, and hands on what they gave.
    pub fn settle<T>(
        &self,
        go_on: impl FnOnce(&Draft<'m>, Saturated, Result<Plan, Fault>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let (mut revisions, mut go_on) = (Revisions::new(), Some(go_on));
        loop {
            let outcome = self.lift(&revisions.clone(), |prepared, saturated| {
                let plan = saturated.lifted.extract();
                let revised: Vec<_> = plan
                    .iter()
                    .flat_map(|plan| &plan.combinings)
                    .filter_map(|it| Some((it.span, self.revision(it)?)))
                    .collect();
                if revised.is_empty() {
                    return go_on.take().map(|go_on| go_on(prepared, saturated, plan)).transpose();
                }
                let mut revised = revised.into_iter();
                let again = revised.find(|&(span, strategy)| revisions.insert(span.start, strategy).is_some());
                again.map_or(Ok(None), |(span, _)| Err(span.fault("this way of combining lanes")))
            })?;
            if let Some(outcome) = outcome {
                return Ok(outcome);
            }
        }
    }

    pub fn strategies(&self) -> Result<Vec<Strategies>, Fault> {
        self.lift(&Revisions::new(), |_, saturated| {
            let mut all = std::collections::BTreeMap::new();
            for (group, combinings) in saturated.lifted.strategies() {
                for Combining { span, cost, .. } in combinings {
                    let plain = || {
                        self.is_atomic(span)
                            .then(|| ("plain".to_owned(), self.compiler.price_of_contention()))
                            .into_iter()
                            .collect()
                    };
                    let own = all.entry(span.start).or_insert_with(|| Strategies { span, costs: plain() });
                    own.costs.push((group.to_owned(), cost));
                    own.costs.sort_by_key(|&(_, cost)| cost);
                }
            }
            Ok(all.into_values().collect())
        })
    }

    fn is_atomic(&self, span: Span) -> bool {
        let instructions = &self.function.instructions;
        let found = instructions.binary_search_by_key(&span.start, |instruction| instruction.span.start);
        found.is_ok_and(|at| matches!(instructions[at].op, Op::AtomicRmw(..)))
    }

    fn revision(&self, combining: &Combining) -> Option<Strategy> {
        match combining.cost > self.compiler.price_of_contention() && self.is_atomic(combining.span) {
            true => Some(Strategy::Plain),
            false => combining.needs_loop.then_some(Strategy::Looped),
        }
    }

    /// The strategy of each reduction, and of each atomic whose lanes can be combined.
    fn choose(&self, draft: &Draft, revisions: &Revisions) -> HashMap<InstId, Strategy> {
        let (module, function) = (draft.module(), draft.function());
        let is_allowed = |&id: &InstId| match prepare::combinable(module, function, &function[id]) {
            Some(RmwOp::FAdd | RmwOp::FSub) => self.compiler.reorders_float_atomics || function[id].call().is_some(),
            op => op.is_some(),
        };
        let (mut chosen, atomics): (Vec<_>, Vec<_>) =
            function.instruction_ids().filter(is_allowed).partition(|&id| function[id].call().is_some());
        chosen.extend(have_uniform_addresses(module, function, &self.local_memory, self.compiler.processor(), atomics));
        chosen
            .into_iter()
            .map(|id| (id, revisions.get(&function[id].span.start).copied().unwrap_or(Strategy::Combined)))
            .collect()
    }

    /// Prepares, lifts and saturates. Where the rules decide branches, the function is lifted again without them.
    fn lift<T>(
        &self,
        revisions: &Revisions,
        go_on: impl FnOnce(&Draft<'m>, Saturated) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let (processor, settings) = (self.compiler.processor(), self.compiler.settings());
        let mut prepared =
            prepare::prepare_with(self.module, self.function, processor, |draft| self.choose(draft, revisions))?;
        let mut liftings = 1;
        loop {
            let lifted = Lifted::new(prepared.module(), prepared.function(), self.local_memory.clone(), settings)?;
            let decisions = lifted.decided_branches();
            if decisions.is_empty() || liftings == MAX_LIFTINGS {
                return go_on(&prepared, Saturated::new(&prepared, lifted));
            }
            drop(lifted);
            prepare::decide_branches(&mut prepared, &decisions, processor);
            liftings += 1;
        }
    }
}

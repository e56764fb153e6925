//! The code of one function: by one search, or at `-O3` by the best of several.

use std::borrow::Cow;
use std::time::Duration;

use super::{CompiledFunction, Compiler, OptLevel, Saturated, Stages};
use crate::codegen::{self, Listing};
use crate::ir::{Draft, Function, Module, Refinement};
use crate::object::Code;
use crate::saturate::Plan;
use crate::source::Fault;

pub(super) struct Attempt<'c> {
    pub compiler: Cow<'c, Compiler>,
    pub code: Code,
    pub summary: CompiledFunction,
    pub listing: Listing,
}

impl Compiler {
    /// Extraction does not see the copies, spills and waits that come later, so a wider search can end in dearer code.
    /// `number` tells the function's labels from those of others. The fault names what is not supported.
    pub(super) fn cheapest(&self, module: &Module, function: &Function, number: usize) -> Result<Attempt<'_>, Fault> {
        let attempt = |compiler| attempt(compiler, module, function, number);
        if !self.tries_levels {
            return attempt(Cow::Borrowed(self));
        }
        let lower = |level| attempt(Cow::Owned(self.clone().level(level)));
        let rank = |it: &Attempt| (it.listing.weighted_cost(&*self.cost_model), it.listing.usage().vgprs);
        let is_better = |next: &Attempt, best: &Attempt| {
            rank(next) < rank(best) && (!function.is_kernel() || next.listing.occupancy() >= best.listing.occupancy())
        };
        [attempt(Cow::Borrowed(self)), lower(OptLevel::O1)].into_iter().fold(lower(OptLevel::O2), |best, next| {
            match (best, next) {
                (Ok(best), Ok(next)) => Ok(if is_better(&next, &best) { next } else { best }),
                (best, next) => best.or(next),
            }
        })
    }

    fn summary(&self, prepared: &Draft, saturated: &Saturated, plan: &Plan, listing: &Listing) -> CompiledFunction {
        let (name, statistics) = (prepared.function().name().to_owned(), saturated.statistics);
        let (cost, vgprs) = (self.cost(listing), listing.usage().vgprs);
        log::debug!("@{name}: cost {cost}, {vgprs} VGPRs, {statistics:?}");
        let refinements = if self.refinements { saturated.lifted.refinements(plan) } else { Vec::new() };
        let in_original =
            |Refinement { site: (id, step), program }| Some(Refinement { site: (prepared.origin(id)?, step), program });
        let refinements = refinements.into_iter().filter_map(in_original).collect();
        let (usage, occupancy) = (listing.usage().clone(), listing.occupancy());
        CompiledFunction { name, cost, usage, occupancy, time: Duration::ZERO, statistics, refinements }
    }
}

fn attempt<'c>(
    compiler: Cow<'c, Compiler>,
    module: &Module,
    function: &Function,
    number: usize,
) -> Result<Attempt<'c>, Fault> {
    let stages = Stages::new(&compiler, module, function);
    let (summary, listing) = stages.settle(|prepared, saturated, plan| {
        let plan = plan?;
        let listing = saturated.listing(&plan)?;
        Ok((compiler.summary(prepared, &saturated, &plan, &listing), listing))
    })?;
    let code =
        Code { text: codegen::Assembly { number, listing: &listing }.to_string(), usage: listing.usage().clone() };
    Ok(Attempt { compiler, code, summary, listing })
}

//! Why a function got the code that it got.

use std::collections::BTreeMap;
use std::fmt;

use crate::ir::{Draft, Function, InstId, Module};
use crate::rules::Rule;
use crate::saturate::{Account, Decision, Miss, Statistics};
use crate::source::{Diagnostic, Span};
use crate::{Compiler, Strategies};

/// A line of assembly and what lies behind it.
#[derive(Clone, Debug)]
pub struct Line<'a> {
    /// The instruction or label.
    pub text: String,
    /// None for what code generation added: waits, copies, masks and branches, and memory operations.
    pub decision: Option<Decision<'a>>,
}

/// The rules that led to a function's code, and the candidates that lost. It displays as `wavesat explain` prints it.
#[derive(Clone, Debug)]
pub struct Explanation<'a> {
    /// The code, which is what compiling gives.
    pub lines: Vec<Line<'a>>,
    /// Its cost.
    pub cost: u32,
    /// The size of the e-graph, and why saturation stopped.
    pub statistics: Statistics,
    /// The rest of what tracing found.
    pub account: Account<'a>,
    /// The ways to do each atomic on one address, and each reduction.
    pub strategies: Vec<Strategies>,
    watched: Option<&'a Rule>,
    module: &'a Module,
    function: &'a Function,
    /// Where each line of the source but the first starts.
    line_starts: Vec<usize>,
}

impl<'a> Explanation<'a> {
    /// Compiles a function with tracing. With `watched`, also says why that rule did or did not fire.
    pub fn new(compiler: &'a Compiler, prepared: &'a Draft, watched: Option<&'a Rule>) -> Result<Self, Diagnostic> {
        let (module, function) = (prepared.module(), prepared.function());
        let saturated = compiler.saturate_traced(prepared, watched)?;
        let account = saturated.account(true)?;
        let listing = saturated.generate(&account.plan)?;
        let mut unshown: Vec<Option<Decision>> = account.decisions.iter().cloned().map(Some).collect();
        let line = |(text, value): (String, Option<usize>)| {
            // A value that takes several instructions has its losers listed once.
            let again = |value: usize| Decision { losers: Vec::new(), ..account.decisions[value].clone() };
            Line { text, decision: value.map(|value| unshown[value].take().unwrap_or_else(|| again(value))) }
        };
        let lines = listing.lines().map(line).collect();
        let line_starts: Vec<usize> = module.source().text().match_indices('\n').map(|(at, _)| at + 1).collect();
        let strategies = compiler.strategies(module, prepared.original())?;
        let (cost, statistics) = (compiler.cost(&listing), saturated.statistics);
        Ok(Self { lines, cost, statistics, account, strategies, watched, module, function, line_starts })
    }

    fn place(&self, instruction: Option<InstId>) -> String {
        instruction.map_or_else(|| "arguments and phis".to_owned(), |id| self.line(self.function[id].span))
    }

    fn line(&self, span: Span) -> String {
        let number = 1 + self.line_starts.partition_point(|&start| start <= span.start as usize);
        format!("line {number}: {}", self.module.text(span).lines().next().unwrap_or_default())
    }

    fn write_decision(&self, f: &mut fmt::Formatter<'_>, decision: &Decision) -> fmt::Result {
        if decision.instruction.is_some() {
            writeln!(f, "    from  {}", self.place(decision.instruction))?;
        }
        if !decision.rules.is_empty() {
            writeln!(f, "    by    {}", chain(&decision.rules))?;
        }
        for loser in &decision.losers {
            let price = match loser.extra_cost.map(f64::round) {
                Some(0.0) => "a tie, or nearly".to_owned(),
                Some(extra) => format!("{extra:+}"),
                None => "not priced".to_owned(),
            };
            let by = if loser.rules.is_empty() { String::new() } else { format!(" by {}", chain(&loser.rules)) };
            writeln!(f, "    over  {} ({price}){by}", loser.label)?;
        }
        Ok(())
    }

    fn write_watched(&self, f: &mut fmt::Formatter<'_>, rule: &Rule) -> fmt::Result {
        let (work, chosen) = self.account.work.get(rule.name.as_str()).copied().unwrap_or_default();
        writeln!(f, "\nrule {}: {} matches, {chosen} behind the chosen code", rule.name, work.matches)?;
        if work.matches == 0 && self.account.misses.is_empty() {
            return writeln!(f, "    no match: the e-graph has no `{}` that is not constant", rule.op().name());
        }
        let mut places: BTreeMap<&Miss, Vec<Option<InstId>>> = BTreeMap::new();
        self.account.misses.iter().for_each(|(place, miss)| places.entry(miss).or_default().push(*place));
        for (miss, mut places) in places.into_iter().rev() {
            match miss {
                Miss::NoMatch => writeln!(f, "    no match: a `{}` has other operands or types", rule.op().name()),
                Miss::Guard(guard) => writeln!(f, "    the guard {guard} failed"),
                Miss::Replaced(other) => writeln!(f, "    {other} replaced the node first"),
                Miss::Features => writeln!(f, "    the processor lacks a feature that it needs"),
                Miss::Divergent => writeln!(f, "    it selects a scalar instruction, and the value is not uniform"),
                Miss::Budget => writeln!(f, "    the node budget had run out"),
                Miss::Types => writeln!(f, "    its right side does not exist at these types"),
            }?;
            places.sort_unstable();
            places.dedup();
            places.iter().try_for_each(|&place| writeln!(f, "        at {}", self.place(place)))?;
        }
        Ok(())
    }
}

fn chain(rules: &[&Rule]) -> String {
    rules.iter().map(|rule| rule.name.as_str()).collect::<Vec<_>>().join(" > ")
}

impl fmt::Display for Explanation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Statistics { nodes, classes, stop } = self.statistics;
        writeln!(f, "@{}: modelled cost {}", self.function.name().escape_debug(), self.cost)?;
        writeln!(f, "saturation stopped at {nodes} nodes in {classes} classes: {stop}\n")?;
        for line in &self.lines {
            writeln!(f, "{}", line.text.trim_start())?;
            line.decision.iter().try_for_each(|decision| self.write_decision(f, decision))?;
        }
        let mut folds: BTreeMap<Option<InstId>, Vec<&Rule>> = BTreeMap::new();
        for &(place, rule) in &self.account.folds {
            let rules = folds.entry(place).or_default();
            rules.extend((!rules.iter().any(|known| known.name == rule.name)).then_some(rule));
        }
        if !folds.is_empty() {
            writeln!(f, "\nfolded away:")?;
        }
        for (place, rules) in folds {
            writeln!(f, "    at    {}\n    by    {}", self.place(place), chain(&rules).replace(" >", ","))?;
        }
        for Strategies { span, costs } in &self.strategies {
            writeln!(f, "\nstrategies for {}", self.line(*span))?;
            for (at, (name, cost)) in costs.iter().enumerate() {
                writeln!(f, "    {}  {name} ({cost})", if at == 0 { "take" } else { "over" })?;
            }
        }
        self.watched.map_or(Ok(()), |rule| self.write_watched(f, rule))
    }
}

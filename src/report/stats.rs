//! The work that each rule does over some modules, and what comes of it.

use std::cmp::Reverse;
use std::fmt;

use hashbrown::HashMap;
use rayon::prelude::*;

use crate::Compiler;
use crate::ir::{Function, Module};
use crate::rules::Rule;
use crate::saturate::RuleWork;
use crate::source::Diagnostic;

/// One rule's row.
#[derive(Clone, Debug)]
pub struct RuleStats<'a> {
    /// The rule.
    pub rule: &'a Rule,
    /// Its matches, new nodes and time.
    pub work: RuleWork,
    /// How many of its matches are behind the chosen code.
    pub chosen: u64,
    /// The functions where it fired, as positions in [`Stats::functions`].
    pub fired_in: Vec<usize>,
}

/// What the rules did. It displays as `wavesat rules stats` prints it.
#[derive(Clone, Debug)]
pub struct Stats<'a> {
    /// Every rule of the compiler, those most often behind the code first.
    pub rules: Vec<RuleStats<'a>>,
    /// The functions that compiled, with their costs.
    pub functions: Vec<(&'a Module, &'a Function, u32)>,
    /// Why the others did not.
    pub skipped: Vec<Diagnostic>,
}

impl<'a> Stats<'a> {
    /// Compiles every function with tracing.
    pub fn new(compiler: &'a Compiler, modules: &'a [Module]) -> Self {
        let functions: Vec<_> =
            modules.iter().flat_map(|module| module.definitions().map(move |function| (module, function))).collect();
        let trace = |&(module, function): &(&'a Module, &'a Function)| {
            let prepared = compiler.prepare(module, function)?;
            let saturated = compiler.saturate_traced(&prepared, None)?;
            let account = saturated.account(false)?;
            let work: Vec<_> = account.work.iter().map(|(&name, &work)| (name.to_owned(), work)).collect();
            Ok(((module, function, compiler.cost(&saturated.generate(&account.plan)?)), work))
        };
        let blank = |rule| RuleStats { rule, work: RuleWork::default(), chosen: 0, fired_in: Vec::new() };
        let mut stats =
            Self { rules: compiler.rule_set().iter().map(blank).collect(), functions: Vec::new(), skipped: Vec::new() };
        let rows: HashMap<&str, usize> =
            stats.rules.iter().enumerate().map(|(at, row)| (row.rule.name.as_str(), at)).collect();
        for traced in functions.par_iter().map(trace).collect::<Vec<_>>() {
            let Ok((function, work)) = traced.map_err(|diagnostic| stats.skipped.push(diagnostic)) else { continue };
            for (name, (work, chosen)) in work {
                let row = &mut stats.rules[rows[name.as_str()]];
                row.work.matches += work.matches;
                row.work.nodes += work.nodes;
                row.work.time += work.time;
                row.chosen += chosen;
                row.fired_in.extend((work.matches > 0).then_some(stats.functions.len()));
            }
            stats.functions.push(function);
        }
        stats.rules.sort_by_key(|row| (Reverse((row.chosen, row.work.matches)), &row.rule.name));
        stats
    }
}

impl fmt::Display for Stats<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:>8} {:>8} {:>9} {:>8} {:>9}  rule", "chosen", "matches", "new nodes", "time/us", "functions")?;
        // A loaded rule that never matches is what its author wants to hear about.
        let shown = self.rules.iter().filter(|row| row.work.matches > 0 || !row.rule.built_in);
        for RuleStats { rule, work, chosen, fired_in } in shown {
            let (time, functions) = (work.time.as_micros(), fired_in.len());
            writeln!(f, "{chosen:>8} {:>8} {:>9} {time:>8} {functions:>9}  {}", work.matches, work.nodes, rule.name)?;
        }
        let fired = self.rules.iter().filter(|row| row.work.matches > 0).count();
        writeln!(f, "{fired} of {} rules fired in {} functions", self.rules.len(), self.functions.len())
    }
}

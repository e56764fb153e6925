//! What the code would cost without a rule or a group of rules.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use rayon::prelude::*;

use super::Stats;
use crate::Compiler;
use crate::rules::Rule;

/// What is taken away at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// One rule.
    Rule,
    /// The rules of one file.
    Group,
}

/// What taking one rule or group away does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loss<'a> {
    /// The rule or group.
    pub name: &'a str,
    /// The functions where it fired, which were compiled again.
    pub rerun: usize,
    /// How many of them no longer compile.
    pub failed: usize,
    /// How many got dearer.
    pub dearer: usize,
    /// How many got cheaper.
    pub cheaper: usize,
    /// The rise in the cost of those that still compile.
    pub extra_cost: i64,
}

/// The losses, greatest first. It displays as `wavesat rules ablate` prints it.
#[derive(Clone, Debug)]
pub struct Ablation<'a> {
    /// A row for each rule or group that fired.
    pub losses: Vec<Loss<'a>>,
    /// The cost of all functions with every rule.
    pub total_cost: u64,
}

impl<'a> Ablation<'a> {
    /// Takes away in turn each of the `wanted` rules, or their groups, and compiles again where they fired.
    pub fn new(compiler: &Compiler, stats: &Stats<'a>, unit: Unit, wanted: impl Fn(&Rule) -> bool) -> Self {
        let name_of = |rule: &'a Rule| if unit == Unit::Rule { &rule.name } else { rule.group() };
        let names: BTreeSet<&str> =
            stats.rules.iter().filter(|row| wanted(row.rule)).map(|row| name_of(row.rule)).collect();
        let mut fired_in: BTreeMap<&str, BTreeSet<usize>> = BTreeMap::new();
        for row in stats
            .rules
            .iter()
            .filter(|row| names.contains(name_of(row.rule)) && (row.work.matches > 0 || !row.rule.built_in))
        {
            fired_in.entry(name_of(row.rule)).or_default().extend(&row.fired_in);
        }
        let measure = |(name, functions): (&'a str, BTreeSet<usize>)| {
            let mut rules = compiler.rule_set().clone();
            rules.remove(name).expect("the statistics are of this compiler's rules");
            let without = compiler.clone().rules(rules);
            let change = |&at: &usize| {
                let (module, function, before) = stats.functions[at];
                Some(i64::from(without.compile_one(module, function).ok()?.functions.first()?.cost) - i64::from(before))
            };
            let changes: Vec<i64> = functions.par_iter().filter_map(change).collect();
            Loss {
                name,
                rerun: functions.len(),
                failed: functions.len() - changes.len(),
                dearer: changes.iter().filter(|&&change| change > 0).count(),
                cheaper: changes.iter().filter(|&&change| change < 0).count(),
                extra_cost: changes.iter().sum(),
            }
        };
        let mut losses: Vec<Loss> = fired_in.into_par_iter().map(measure).collect();
        losses.sort_by_key(|loss| (Reverse((loss.extra_cost, loss.failed)), loss.name));
        Self { losses, total_cost: stats.functions.iter().map(|&(_, _, cost)| u64::from(cost)).sum() }
    }
}

impl fmt::Display for Ablation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:>8} {:>7} {:>7} {:>7} {:>7}  without", "cost", "dearer", "cheaper", "fail", "rerun")?;
        for Loss { name, rerun, failed, dearer, cheaper, extra_cost } in &self.losses {
            writeln!(f, "{extra_cost:>+8} {dearer:>7} {cheaper:>7} {failed:>7} {rerun:>7}  {name}")?;
        }
        writeln!(f, "the modelled cost with every rule is {}", self.total_cost)
    }
}

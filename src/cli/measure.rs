//! `wavesat rules list`, `stats` and `ablate`

use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use wavesat::report::{Ablation, Stats, Unit};
use wavesat::rules::{Effect, Rule};
use wavesat::{Compiler, Module};

use super::{Failure, RuleChoice, Setup, files};

#[derive(Args)]
pub struct ListOptions {
    /// List only the rules in these files or folders
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    choice: RuleChoice,
}

impl ListOptions {
    pub fn run(mut self) -> Result<ExitCode, Failure> {
        self.choice.rules.extend(self.paths.iter().cloned());
        let set = self.choice.rule_set()?;
        let mut rules: Vec<&Rule> = set.iter().filter(|rule| self.paths.is_empty() || !rule.built_in).collect();
        rules.sort_by_key(|rule| (rule.group(), rule.span.start, &rule.name));
        let width = rules.iter().map(|rule| rule.name.len()).max().unwrap_or(0);
        let mut text = String::new();
        for rule in rules {
            let effect = match rule.effect {
                Effect::Equate => "equates",
                Effect::Replace => "replaces",
                Effect::Refine => "refines",
            };
            let (place, default) = (rule.diagnose(""), if rule.default { "default" } else { "" });
            let (name, group, op) = (&rule.name, rule.group(), rule.op().name());
            writeln!(text, "{name:width$}  {group:20} {effect:8} {op:12} {default:7}  {}:{}", place.file, place.line)?;
        }
        files::print(&text).map(|()| ExitCode::SUCCESS)
    }
}

#[derive(Args)]
pub struct StatsOptions {
    /// LLVM IR as text or bitcode, or - for standard input
    #[arg(value_name = "IN.ll", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    setup: Setup,
}

impl StatsOptions {
    pub fn run(self) -> Result<ExitCode, Failure> {
        self.report(|_, stats| Ok(stats.to_string()))
    }

    fn report(&self, text: impl FnOnce(&Compiler, &Stats) -> Result<String, Failure>) -> Result<ExitCode, Failure> {
        let modules: Vec<Module> = self.paths.iter().map(|path| files::module(path)).collect::<Result<_, _>>()?;
        let compiler = self.setup.compiler(&modules[0])?;
        let stats = Stats::new(&compiler, &modules);
        stats.skipped.iter().for_each(|diagnostic| files::remark(format!("left out: {diagnostic}")));
        files::print(&text(&compiler, &stats)?)?;
        Ok(if stats.functions.is_empty() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

#[derive(Args)]
pub struct AblateOptions {
    #[command(flatten)]
    input: StatsOptions,
    /// Take away only this rule, or the rules of this group; may be repeated
    #[arg(long, value_name = "NAME|GROUP")]
    only: Vec<String>,
    /// Take away whole groups only
    #[arg(long)]
    groups: bool,
}

impl AblateOptions {
    pub fn run(self) -> Result<ExitCode, Failure> {
        self.input.report(|compiler, stats| {
            self.only.iter().try_for_each(|name| compiler.rule_set().clone().remove(name))?;
            let wanted = |rule: &Rule| self.only.is_empty() || self.only.iter().any(|name| rule.answers_to(name));
            let units: &[Unit] = match (self.groups, self.only.is_empty()) {
                (true, _) => &[Unit::Group],
                (false, true) => &[Unit::Group, Unit::Rule],
                (false, false) => &[Unit::Rule],
            };
            let tables: Vec<String> =
                units.iter().map(|&unit| Ablation::new(compiler, stats, unit, wanted).to_string()).collect();
            Ok(tables.join("\n"))
        })
    }
}

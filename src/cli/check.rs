//! `wavesat rules check`

use std::fmt::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use rayon::prelude::*;
use wavesat::rules::check::{self, Prover, Solver, Verdict};
use wavesat::rules::{Rule, rule_files};

use super::{Failure, files, start_threads};

#[derive(Args)]
pub struct Options {
    /// Files of rules, or folders with *.rules files [default: the built-in rules]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Check only the rules with this in their names; may be repeated
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,
    /// An SMT-LIB solver and its arguments; several are tried in turn [default: z3 or cvc5, if installed]
    #[arg(long, value_name = "COMMAND")]
    solver: Vec<String>,
    /// Use no solver
    #[arg(long, conflicts_with = "solver")]
    no_solver: bool,
    /// List only the rules that are not proved at every type
    #[arg(long)]
    unproved: bool,
    /// How many rules to work on at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Options {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let (rules, prover) = (self.rules()?, self.prover()?);
        start_threads(self.jobs)?;
        let verdicts: Vec<_> = rules.par_iter().with_max_len(1).map(|rule| prover.check(rule)).collect();

        let mut report = String::new();
        for (rule, verdict) in rules.iter().zip(&verdicts).filter(|(_, found)| !(self.unproved && found.is_complete()))
        {
            writeln!(report, "{}: {verdict}", rule.name)?;
        }
        files::print(&report)?;
        let errors: Vec<_> = verdicts.iter().filter_map(|verdict| verdict.clone().into_result().err()).collect();
        errors.iter().for_each(|error| Failure::from(error.clone()).report());

        let proved = verdicts.iter().filter(|verdict| matches!(verdict, Verdict::Proved(_))).count();
        let partly = proved - verdicts.iter().filter(|verdict| verdict.is_complete()).count();
        let (refuted, tested) = (errors.len(), verdicts.len() - proved - errors.len());
        files::remark(format!(
            "{proved} proved ({partly} of them not at every type), {tested} tested only, {refuted} false"
        ));
        if prover.solvers().is_empty() && !self.no_solver {
            files::remark("note: no SMT solver was found, so few proofs were possible; install z3, or pass --solver");
        }
        Ok(if errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn prover(&self) -> Result<Prover, Failure> {
        if self.solver.is_empty() && !self.no_solver {
            return Ok(Prover::installed());
        }
        Ok(Prover::new(self.solver.iter().map(|command| Solver::new(command)).collect::<Result<Vec<_>, _>>()?))
    }

    /// The rules to check, in the order of their files.
    fn rules(&self) -> Result<Vec<Rule>, Failure> {
        let mut rules = Vec::new();
        if self.paths.is_empty() {
            rules = check::built_in();
            rules.sort_by_cached_key(|rule| (rule.source.name().to_owned(), rule.span.start, rule.name.clone()));
        }
        for path in &self.paths {
            for source in if path == Path::new("-") { vec![files::read(path)?] } else { rule_files(path)? } {
                rules.extend(Rule::read_all(source)?);
            }
        }
        rules.retain(|rule| self.only.is_empty() || self.only.iter().any(|text| rule.name.contains(text)));
        if rules.is_empty() { Err("there are no rules to check".into()) } else { Ok(rules) }
    }
}

//! Running many cases, and grouping their failures.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rayon::prelude::*;

use super::Case;
use crate::saturate::Effort;
use crate::{Compiler, Module, Source, Verdict, Verifier};

/// Only shrinking tells wrong results apart, so this many of them are shrunk. Of other causes, one case is.
const WRONG_RESULTS_SHRUNK: usize = 100;
const WRONG_RESULT: &str = "wrong result";

/// The settings of a run.
#[derive(Clone)]
pub struct Campaign {
    compiler: Compiler,
    waves: u32,
}

/// What became of the cases of a run. It displays as a summary with one shrunk case for each cause.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// How many compiled and agreed.
    pub passed: usize,
    /// How many were refused only for spilling, or for passing values on the stack.
    pub too_large: usize,
    /// How many compiled, but were poison or undefined on every input.
    pub undefined: usize,
    /// The failures, commonest first.
    pub findings: Vec<Finding>,
}

/// The cases that fail for one cause.
#[derive(Clone, Debug)]
pub struct Finding {
    /// What they have in common.
    pub cause: String,
    /// How many there are.
    pub count: usize,
    /// One of them, shrunk.
    pub example: Case,
    /// The whole message for the example.
    pub message: String,
}

enum Outcome {
    Passed,
    TooLarge,
    Undefined,
    Failed { cause: String, message: String },
}

impl Campaign {
    /// How many waves each case is tested on, unless [`Campaign::waves`] says otherwise.
    pub const DEFAULT_WAVES: u32 = 3;

    /// Each case sets the compiler's level itself.
    pub fn new(compiler: Compiler) -> Self {
        Self { compiler, waves: Self::DEFAULT_WAVES }
    }

    /// Sets how many waves each case is tested on.
    pub fn waves(self, count: u32) -> Self {
        Self { waves: count, ..self }
    }

    /// Runs the case of each seed, in parallel.
    pub fn run(&self, seeds: Range<u64>) -> Report {
        let outcomes: Vec<_> = seeds.into_par_iter().map(|seed| (seed, self.judge(&Case::generate(seed)))).collect();
        let (mut report, mut failures) = (Report::default(), BTreeMap::<String, Vec<u64>>::new());
        for (seed, outcome) in outcomes {
            match outcome {
                Outcome::Passed => report.passed += 1,
                Outcome::TooLarge => report.too_large += 1,
                Outcome::Undefined => report.undefined += 1,
                Outcome::Failed { cause, .. } => failures.entry(cause).or_default().push(seed),
            }
        }
        report.findings = failures.into_par_iter().flat_map(|(cause, seeds)| self.findings(&cause, &seeds)).collect();
        report.findings.sort_by_key(|finding| std::cmp::Reverse(finding.count));
        report
    }

    fn findings(&self, cause: &str, seeds: &[u64]) -> Vec<Finding> {
        if cause != WRONG_RESULT {
            return vec![Finding { count: seeds.len(), ..self.shrunk(cause, seeds[0]) }];
        }
        let (shrunk, rest) = seeds.split_at(seeds.len().min(WRONG_RESULTS_SHRUNK));
        let mut groups = BTreeMap::<String, Finding>::new();
        for finding in shrunk.par_iter().map(|&seed| self.shrunk(cause, seed)).collect::<Vec<_>>() {
            let cause = format!("{cause} of {}", finding.example.summary());
            groups.entry(cause.clone()).or_insert(Finding { cause, count: 0, ..finding }).count += 1;
        }
        let others = rest.first().map(|&seed| Finding { count: rest.len(), ..self.shrunk(cause, seed) });
        groups.into_values().chain(others).collect()
    }

    fn shrunk(&self, wanted: &str, seed: u64) -> Finding {
        let failure = |case: &Case| match self.judge(case) {
            Outcome::Failed { cause, message } if cause == wanted => Some(message),
            _ => None,
        };
        let example = Case::generate(seed).shrink(|case| failure(case).is_some());
        Finding { cause: wanted.to_owned(), count: 1, message: failure(&example).unwrap_or_default(), example }
    }

    fn judge(&self, case: &Case) -> Outcome {
        let message = match catch_unwind(AssertUnwindSafe(|| self.verdict(case))) {
            Ok(Verdict::Agree { .. }) => return Outcome::Passed,
            Ok(Verdict::Differ(message) | Verdict::CouldNotJudge(message)) => message,
            Err(payload) => {
                let text = payload.downcast_ref::<String>().map(String::as_str);
                format!("panic: {}", text.or(payload.downcast_ref::<&str>().copied()).unwrap_or_default())
            }
        };
        let says = |words: &str| message.contains(words);
        let cause = match () {
            () if says("spilling") || says("on the stack") => return Outcome::TooLarge,
            () if says("no input was found") => return Outcome::Undefined,
            () if says("the IR gives") || says("too far from") => WRONG_RESULT.to_owned(),
            () => without_particulars(&message),
        };
        Outcome::Failed { cause, message }
    }

    fn verdict(&self, case: &Case) -> Verdict {
        let effort = case.level.map_or(Effort { nodes_per_node: 0, rounds: 0 }, |level| level.effort());
        let verifier = Verifier::new(self.compiler.processor()).waves(self.waves).seed(case.seed);
        match Module::parse(Source::new("<generated>", case.to_string())) {
            Ok(module) => self.compiler.clone().effort(effort).verify(&module, &verifier).remove(0).1,
            Err(diagnostic) => Verdict::CouldNotJudge(diagnostic.to_string()),
        }
    }
}

/// The first line of a message, with `#` for each number.
fn without_particulars(message: &str) -> String {
    let line = message.lines().next().unwrap_or_default();
    let mut letters: Vec<char> = line.chars().map(|c| if c.is_ascii_digit() { '#' } else { c }).collect();
    letters.dedup_by(|a, b| (*a, *b) == ('#', '#'));
    letters.into_iter().collect::<String>().replace("<generated>:#:#: ", "")
}

impl Report {
    /// How many cases failed.
    pub fn failed(&self) -> usize {
        self.findings.iter().map(|finding| finding.count).sum()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Finding { example, message, .. } in &self.findings {
            writeln!(f, "; {}\n{example}", message.replace('\n', "\n; "))?;
        }
        for Finding { cause, count, example, .. } in &self.findings {
            writeln!(f, "{count:7}  {cause} (seed {})", example.seed)?;
        }
        let Self { passed, too_large, undefined, .. } = self;
        write!(
            f,
            "{passed} passed, {} failed; {too_large} need the stack, {undefined} have no defined result",
            self.failed()
        )
    }
}

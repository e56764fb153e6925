//! Running many cases, and grouping their failures.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rayon::prelude::*;

use crate::saturate::Effort;
use crate::{Compiler, Module, OptLevel, Source, Verdict, Verifier};

/// What a seed gives. It displays as a module, whose first function is the one to verify.
pub trait Generated: fmt::Display + Sized {
    /// How many waves each is tested on, unless [`Campaign::waves`] says otherwise.
    const WAVES: u32;

    /// The case of a seed.
    fn generate(seed: u64) -> Self;

    /// The compiler with this case's level and options.
    fn configure(&self, compiler: Compiler) -> Compiler;

    /// Takes simplifications for as long as the case still `fails`.
    fn shrink(self, fails: impl Fn(&Self) -> bool) -> Self;

    /// What wrong results are grouped by once they are shrunk.
    fn summary(&self) -> String;
}

/// The limits of a level. `None` is no effort at all: default lowerings only.
pub(super) fn effort(level: Option<OptLevel>) -> Effort {
    level.map_or(Effort::NONE, OptLevel::effort)
}

/// Only shrinking tells wrong results apart, so this many of them are shrunk. Of other causes, one case is.
const WRONG_RESULTS_SHRUNK: usize = 12;
const WRONG_RESULT: &str = "wrong result";

/// The settings of a run.
#[derive(Clone)]
pub struct Campaign {
    compiler: Compiler,
    waves: Option<u32>,
}

/// What became of the cases of a run. It displays as a summary with one shrunk case for each cause.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// How many compiled and agreed.
    pub passed: usize,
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
    /// The seed of one of them.
    pub seed: u64,
    /// Its IR, shrunk.
    pub example: String,
    /// The whole message for the example.
    pub message: String,
}

enum Outcome {
    Passed,
    Undefined,
    Failed { cause: String, message: String },
}

impl Campaign {
    /// Each case sets the compiler's level itself.
    pub fn new(compiler: Compiler) -> Self {
        Self { compiler, waves: None }
    }

    /// Sets how many waves each case is tested on.
    pub fn waves(self, count: u32) -> Self {
        Self { waves: Some(count), ..self }
    }

    /// Runs the case of each seed, in parallel.
    pub fn run<G: Generated>(&self, seeds: Range<u64>) -> Report {
        let outcomes: Vec<_> = seeds.into_par_iter().map(|seed| (seed, self.judge(&G::generate(seed), seed))).collect();
        let (mut report, mut failures) = (Report::default(), BTreeMap::<String, Vec<u64>>::new());
        for (seed, outcome) in outcomes {
            match outcome {
                Outcome::Passed => report.passed += 1,
                Outcome::Undefined => report.undefined += 1,
                Outcome::Failed { cause, .. } => failures.entry(cause).or_default().push(seed),
            }
        }
        report.findings =
            failures.into_par_iter().flat_map(|(cause, seeds)| self.findings::<G>(&cause, &seeds)).collect();
        report.findings.sort_by_key(|finding| std::cmp::Reverse(finding.count));
        report
    }

    fn findings<G: Generated>(&self, cause: &str, seeds: &[u64]) -> Vec<Finding> {
        if cause != WRONG_RESULT {
            return vec![Finding { count: seeds.len(), ..self.shrunk::<G>(cause, seeds[0]).0 }];
        }
        let (shrunk, rest) = seeds.split_at(seeds.len().min(WRONG_RESULTS_SHRUNK));
        let mut groups = BTreeMap::<String, Finding>::new();
        for (finding, summary) in shrunk.par_iter().map(|&seed| self.shrunk::<G>(cause, seed)).collect::<Vec<_>>() {
            let cause = format!("{cause} of {summary}");
            groups.entry(cause.clone()).or_insert(Finding { cause, count: 0, ..finding }).count += 1;
        }
        let others = rest.first().map(|&seed| Finding { count: rest.len(), ..self.shrunk::<G>(cause, seed).0 });
        groups.into_values().chain(others).collect()
    }

    /// A finding of one case, and its summary.
    fn shrunk<G: Generated>(&self, wanted: &str, seed: u64) -> (Finding, String) {
        let failure = |case: &G| match self.judge(case, seed) {
            Outcome::Failed { cause, message } if cause == wanted => Some(message),
            _ => None,
        };
        let example = G::generate(seed).shrink(|case| failure(case).is_some());
        let message = failure(&example).unwrap_or_default();
        (Finding { cause: wanted.to_owned(), count: 1, seed, example: example.to_string(), message }, example.summary())
    }

    fn judge(&self, case: &impl Generated, seed: u64) -> Outcome {
        let message = match catch_unwind(AssertUnwindSafe(|| self.verdict(case, seed))) {
            Ok(Ok(Verdict::Agree { .. })) => return Outcome::Passed,
            Ok(Ok(Verdict::Differ(message) | Verdict::CouldNotJudge(message))) => message,
            Ok(Err(error)) => error.to_string(),
            Err(payload) => {
                let text = payload.downcast_ref::<String>().map(String::as_str);
                format!("panic: {}", text.or(payload.downcast_ref::<&str>().copied()).unwrap_or_default())
            }
        };
        let says = |words: &str| message.contains(words);
        let cause = match () {
            () if says("no input was found") => return Outcome::Undefined,
            () if says("the IR gives") || says("the IR leaves") || says("too far from") => WRONG_RESULT.to_owned(),
            () => without_particulars(&message),
        };
        Outcome::Failed { cause, message }
    }

    fn verdict<G: Generated>(&self, case: &G, seed: u64) -> Result<Verdict, Box<dyn Error>> {
        let verifier = Verifier::new(self.compiler.processor()).waves(self.waves.unwrap_or(G::WAVES)).seed(seed);
        let module = Module::parse(Source::new("<generated>", case.to_string()))?;
        let function = module.definitions().next().ok_or("no function")?;
        case.configure(self.compiler.clone()).verify_one(&module, function, &verifier)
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
        for Finding { cause, count, seed, .. } in &self.findings {
            writeln!(f, "{count:7}  {cause} (seed {seed})")?;
        }
        let Self { passed, undefined, .. } = self;
        write!(f, "{passed} passed, {} failed; {undefined} have no defined result", self.failed())
    }
}

//! `wavesat compare`

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use wavesat::report::{Comparison, Contest, Contestant, Llc, Selector};
use wavesat::{Compiler, Module, RuleSet, Target};

use super::{Failure, RuleChoice, files, opt_level, start_threads};

pub const FAILED: u8 = 2;

#[derive(Args)]
pub struct Options {
    /// LLVM IR as text or bitcode, or - for standard input
    #[arg(value_name = "IN.ll", required = true)]
    paths: Vec<PathBuf>,
    /// The processors [default: the first module's target-cpu, or else gfx900]
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    mcpu: Vec<String>,
    /// The models to minimize: cycles, valu, latency, size, or TOML files
    #[arg(long, value_name = "NAME|FILE,…", value_delimiter = ',', default_value = "cycles")]
    cost: Vec<String>,
    /// The levels
    #[arg(short = 'O', value_name = "1|2|3,…", value_delimiter = ',', default_value = "2", value_parser = clap::value_parser!(u8).range(1..=3))]
    levels: Vec<u8>,
    /// Also compile with the rules of this folder or file added. May be repeated
    #[arg(long, value_name = "DIR")]
    rules: Vec<PathBuf>,
    /// Also compile with this rule or group left out. May be repeated
    #[arg(long, value_name = "NAME|GROUP")]
    without: Vec<String>,
    /// Also run the rules as fold, legalize, lower and select in turn
    #[arg(long)]
    phased: bool,
    /// Also extract exactly, from the same e-graph
    #[arg(long)]
    exact: bool,
    /// The llc to compare with [default: llc 22, if it is on PATH]
    #[arg(long, value_name = "PROGRAM")]
    llc: Option<PathBuf>,
    /// Do not run llc
    #[arg(long, conflicts_with = "llc")]
    no_llc: bool,
    /// How many waves of inputs to verify each function on; 0 verifies nothing
    #[arg(long, value_name = "N", default_value_t = 2)]
    waves: u32,
    /// Write all figures as JSON; - is standard output, in place of the table
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write a page that needs no other file; - is standard output, in place of the table
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// The JSON of an earlier run, to see what has changed
    #[arg(long, value_name = "OLD.json")]
    baseline: Option<PathBuf>,
    /// Exit with 1 if a function is dearer than in the baseline by more than this, has lost its code, or has come to
    /// differ from its IR
    #[arg(long, value_name = "PERCENT", requires = "baseline", value_parser = percent)]
    fail_above: Option<f64>,
    /// How many functions to work on at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|number| (0.0..f64::INFINITY).contains(number)).ok_or("expected a number that is not negative")
}

impl Options {
    pub fn run(self) -> Result<ExitCode, Failure> {
        start_threads(self.jobs)?;
        let printed = [&self.json, &self.html].into_iter().flatten().filter(|path| files::is_standard(path)).count();
        if printed > 1 {
            return Err("only one of --json and --html can go to standard output; give the other a file".into());
        }
        let modules: Vec<Module> = self.paths.iter().map(|path| files::module(path)).collect::<Result<_, _>>()?;
        if modules.iter().all(|module| module.definitions().next().is_none()) {
            return Err("there is no function to compare".into());
        }
        let old = self.baseline.as_ref().map(|path| files::json::<Comparison>(path, "what `compare --json` writes"));
        let (old, mut contest) = (old.transpose()?, Contest::default());
        (contest.waves, contest.traces) = (self.waves, self.html.is_some());
        let contestants = self.contestants(&modules[0], &mut contest)?;

        // It draws only on a terminal.
        let bar =
            ProgressBar::no_length().with_style(ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {msg}")?);
        bar.enable_steady_tick(std::time::Duration::from_millis(250));
        let mut comparison = contest.run(&modules, &contestants, |label, done, total| {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
            bar.set_message(label.to_owned());
        });
        bar.finish_and_clear();

        if let Some((old, path)) = old.zip(self.baseline) {
            comparison
                .add_baseline(&old)
                .map_err(|cause| format!("{} is no baseline here: {cause}", path.display()))?;
        }
        self.json.iter().try_for_each(|path| files::write(path, &(comparison.json() + "\n")))?;
        self.html.iter().try_for_each(|path| files::write(path, &comparison.html()))?;
        if printed == 0 {
            files::print(&comparison.to_string())?;
        }
        let regressions = self.fail_above.map_or(Vec::new(), |percent| comparison.regressions(percent));
        regressions.iter().for_each(|regression| files::remark(format!("regression: {regression}")));
        Ok(if regressions.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// Every mix of the options, and `llc` for each processor.
    fn contestants(&self, module: &Module, contest: &mut Contest) -> Result<Vec<Contestant>, Failure> {
        let llc = match &self.llc {
            Some(path) => Some(Llc::at(path.clone())?),
            None => (!self.no_llc).then(Llc::find).flatten(),
        };
        if llc.is_none() && !self.no_llc {
            files::remark("note: llc 22 is not on PATH, so it is left out");
        }
        let names = if self.mcpu.is_empty() { vec![None] } else { self.mcpu.iter().map(|it| Some(&**it)).collect() };
        let (rule_sets, mut contestants) = (self.rule_sets()?, Vec::new());
        for name in names {
            let target = Target::of(module, name)?;
            for model in &self.cost {
                let prices = files::prices(model)?;
                contest.add_model(model, prices.clone());
                let start = Compiler::for_target(target).cost_model(prices);
                for &level in &self.levels {
                    for (suffix, compiler) in self.variants(start.clone().level(opt_level(level)), &rule_sets) {
                        let label = format!("{} {model} -O{level}{suffix}", target.id());
                        contestants.push(Contestant::Ours { label, model: model.clone(), compiler });
                    }
                }
            }
            for selector in [Selector::SelectionDag, Selector::GlobalIsel] {
                contestants.extend(llc.clone().map(|llc| Contestant::Llc(llc, selector, target)));
            }
        }
        Ok(contestants)
    }

    /// A compiler with each set of rules and each way to search, and the end of its label.
    fn variants(&self, start: Compiler, rule_sets: &[(String, RuleSet)]) -> Vec<(String, Compiler)> {
        let mut all = Vec::new();
        for (suffix, rules) in rule_sets {
            let compiler = start.clone().rules(rules.clone());
            all.push((suffix.clone(), compiler.clone()));
            all.extend(self.phased.then(|| (format!("{suffix} phased"), compiler.clone().phased(true))));
            all.extend(self.exact.then(|| (format!("{suffix} exact"), compiler.exact_steps(Compiler::EXACT_STEPS))));
        }
        all
    }

    fn rule_sets(&self) -> Result<Vec<(String, RuleSet)>, Failure> {
        let mut sets = vec![(String::new(), RuleSet::built_in().clone())];
        for path in &self.rules {
            let choice = RuleChoice { rules: vec![path.clone()], without: Vec::new() };
            sets.push((format!(" with {}", path.display()), choice.rule_set()?));
        }
        for name in &self.without {
            let choice = RuleChoice { rules: Vec::new(), without: vec![name.clone()] };
            sets.push((format!(" without {name}"), choice.rule_set()?));
        }
        Ok(sets)
    }
}

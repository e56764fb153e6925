//! Arguments and printing. Each command is a thin call of the library.

mod check;
mod compare;
mod compile;
mod completions;
mod explain;
mod extract;
mod failure;
mod files;
mod fold;
mod measure;
mod rules;
mod run;
mod targets;
mod verify;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser};
use failure::Failure;
use wavesat::{Compiler, Module, OptLevel, RuleSet, Target};

/// A code generator for AMD GPUs: LLVM IR in, GCN assembly out.
#[derive(Parser)]
#[command(
    name = "wavesat",
    version,
    after_help = "Examples:
  wavesat compile k.ll --mcpu gfx942 -o k.s
  wavesat verify k.ll --mcpu gfx942 --asm k.s
  wavesat help compile

RUST_LOG=wavesat=debug prints each function's cost and e-graph size."
)]
enum Command {
    /// Compile a module to assembly, a code object, a HIP header or figures
    #[command(after_help = "Examples:
  wavesat compile k.ll --mcpu gfx942 -o k.s
  wavesat compile k.bc --verify --emit obj -o k.hsaco
  wavesat compile hot.ll --emit hip -o hot.h")]
    Compile(compile::Options),
    /// Run the IR and the assembly on the same inputs, in an emulator
    #[command(after_help = "Exits with 0 if all functions agree, 1 if one differs, and 2 if one could not be judged.

Examples:
  wavesat verify k.ll
  wavesat verify k.ll --mcpu gfx942 --asm k.s --waves 100")]
    Verify(verify::Options),
    /// Emulate one call and print its result
    #[command(after_help = "Examples:\n  wavesat run k.ll divide 1000 0x10")]
    Run(run::Options),
    /// Fold constants and identities, from IR to IR, for any target
    #[command(after_help = "Examples:\n  wavesat fold k.ll -o folded.ll")]
    Fold(fold::Options),
    /// Show the rules that led to a function's code, and the candidates that lost
    #[command(after_help = "Examples:\n  wavesat explain k.ll --function divide")]
    Explain(explain::Options),
    /// Compare processors, cost models, levels, rule sets and llc on the same functions
    #[command(after_help = "Exits with 1 if --fail-above finds a regression, and with 2 on an error.

Examples:
  wavesat compare k.ll --mcpu gfx900,gfx1100 --no-llc --html report.html")]
    Compare(compare::Options),
    /// Choose the cheapest nodes of an e-graph in a file
    #[command(after_help = "Examples:
  wavesat explain k.ll --egraph-json graph.json
  wavesat extract graph.json")]
    Extract(extract::Options),
    /// Prove rules and measure what they earn
    #[command(
        subcommand,
        after_help = "Examples:
  wavesat rules check mine.rules
  wavesat rules stats k.ll --rules mine.rules"
    )]
    Rules(rules::Command),
    /// List the processors
    Targets,
    /// Print the script that completes wavesat's arguments in a shell
    #[command(after_help = "Examples:\n  wavesat completions bash")]
    Completions(completions::Options),
}

/// Which rules to apply.
#[derive(Args)]
struct RuleChoice {
    /// Add the *.rules files of a folder, or one file; a rule replaces any of its name. May be repeated
    #[arg(long, value_name = "DIR")]
    rules: Vec<PathBuf>,
    /// Leave out a rule, or a group such as fold/bitwise or fold. May be repeated
    #[arg(long, value_name = "NAME|GROUP")]
    without: Vec<String>,
}

impl RuleChoice {
    fn rule_set(&self) -> Result<RuleSet, Failure> {
        let mut set = RuleSet::built_in().clone();
        self.rules.iter().try_for_each(|path| set.load(path))?;
        self.without.iter().try_for_each(|name| set.remove(name))?;
        Ok(set)
    }
}

/// What every command that compiles takes.
#[derive(Args)]
struct Setup {
    /// The processor, and any modes, as in gfx90a:xnack- or gfx1030:wavefrontsize64+; also written -mcpu=NAME
    /// [default: the module's target-cpu, or else gfx900]
    #[arg(long, value_name = "NAME")]
    mcpu: Option<String>,
    /// How hard to search for cheap code
    #[arg(short = 'O', value_name = "1|2|3", default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..=3))]
    level: u8,
    /// What to minimize: cycles, valu, latency, size, or the prices of a TOML file [default: cycles]
    #[arg(long, value_name = "NAME|FILE")]
    cost: Option<String>,
    /// Run the rules as fold, legalize, lower and select in turn, to see what sharing one e-graph is worth
    #[arg(long)]
    phased: bool,
    /// How many functions to work on at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// What it costs for all lanes to do an atomic on one address; they are combined where that is cheaper
    /// [default: the price of an atomic for each lane but the first]
    #[arg(long, value_name = "COST")]
    contention: Option<u32>,
    /// Also combine the lanes of atomic fadd and fsub, which changes the rounding
    #[arg(long)]
    reorder_float_atomics: bool,
    #[command(flatten)]
    choice: RuleChoice,
}

impl Setup {
    fn compiler(&self, module: &Module) -> Result<Compiler, Failure> {
        start_threads(self.jobs)?;
        let level = opt_level(self.level);
        let compiler =
            Compiler::for_target(Target::of(module, self.mcpu.as_deref())?).level(level).rules(self.choice.rule_set()?);
        let compiler = compiler.reordering_float_atomics(self.reorder_float_atomics).phased(self.phased);
        let compiler =
            self.cost.as_deref().map(files::prices).transpose()?.into_iter().fold(compiler, Compiler::cost_model);
        Ok(self.contention.into_iter().fold(compiler, Compiler::contention))
    }
}

fn start_threads(jobs: Option<NonZeroUsize>) -> Result<(), Failure> {
    let threads = jobs.map_or(0, NonZeroUsize::get);
    Ok(rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global()?)
}

fn opt_level(number: u8) -> OptLevel {
    [OptLevel::O1, OptLevel::O2, OptLevel::O3][usize::from(number) - 1]
}

/// One module, and how to compile it.
#[derive(Args)]
struct Input {
    /// LLVM IR as text or bitcode, or - for standard input
    #[arg(value_name = "IN.ll")]
    path: PathBuf,
    #[command(flatten)]
    setup: Setup,
}

impl Input {
    fn open(&self) -> Result<(Compiler, Module), Failure> {
        let module = files::module(&self.path)?;
        Ok((self.setup.compiler(&module)?, module))
    }
}

/// `llc` spells its long options with one dash.
fn with_two_dashes(argument: OsString) -> OsString {
    match argument.to_str() {
        Some(text) if text == "-mcpu" || text.starts_with("-mcpu=") => format!("-{text}").into(),
        _ => argument,
    }
}

pub fn main() -> ExitCode {
    let (outcome, on_failure) = match Command::parse_from(std::env::args_os().map(with_two_dashes)) {
        Command::Compile(options) => (options.run(), ExitCode::FAILURE),
        Command::Verify(options) => (options.run(), verify::COULD_NOT_JUDGE.into()),
        Command::Fold(options) => (options.run(), ExitCode::FAILURE),
        Command::Explain(options) => (options.run(), ExitCode::FAILURE),
        Command::Rules(command) => (command.run(), ExitCode::FAILURE),
        Command::Compare(options) => (options.run(), compare::FAILED.into()),
        Command::Extract(options) => (options.run(), ExitCode::FAILURE),
        Command::Targets => (targets::run(), ExitCode::FAILURE),
        Command::Completions(options) => (options.run(), ExitCode::FAILURE),
        Command::Run(options) => (options.run(), ExitCode::FAILURE),
    };
    outcome.unwrap_or_else(|failure| {
        failure.report();
        on_failure
    })
}

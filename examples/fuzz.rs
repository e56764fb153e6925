//! Compiles and verifies random functions: `cargo run --release --example fuzz -- 100000`.

use std::process::ExitCode;

use clap::Parser;
use wavesat::fuzz::{Campaign, Case, Generated, Program};
use wavesat::{Compiler, TargetError};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Compiles and verifies random functions, and prints a shrunk case for each cause of failure
#[derive(Parser)]
struct Options {
    /// How many functions
    count: u64,
    /// The seed of the first; each has the next
    #[arg(default_value_t = 0)]
    seed: u64,
    /// The processor
    #[arg(long, default_value = "gfx900")]
    mcpu: String,
    /// How many waves of inputs to run through each [default: 3, or 2 for programs]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    waves: Option<u32>,
    /// Programs with branches, memory, calls and kernels, in place of expressions
    #[arg(long)]
    programs: bool,
    /// Print the functions instead
    #[arg(long)]
    print: bool,
}

fn main() -> Result<ExitCode, TargetError> {
    let options = Options::parse();
    if options.programs { run::<Program>(&options) } else { run::<Case>(&options) }
}

fn run<G: Generated>(options: &Options) -> Result<ExitCode, TargetError> {
    let seeds = options.seed..options.seed.saturating_add(options.count);
    if options.print {
        seeds.for_each(|seed| println!("{}", G::generate(seed)));
        return Ok(ExitCode::SUCCESS);
    }
    // Panics are in the report. One case alone shows its backtraces too.
    if options.count > 1 {
        std::panic::set_hook(Box::new(|_| {}));
    }
    let campaign = options.waves.into_iter().fold(Campaign::new(Compiler::new(&options.mcpu)?), Campaign::waves);
    let report = campaign.run::<G>(seeds);
    println!("{report}");
    Ok(if report.failed() == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

//! `wavesat rules`

use std::process::ExitCode;

use clap::Subcommand;

use super::{Failure, check, measure};

#[derive(Subcommand)]
pub enum Command {
    /// Test rules and prove them
    #[command(after_help = "Exits with 1 if a rule is false or malformed.")]
    Check(check::Options),
    /// List the rules, with their groups and places
    List(measure::ListOptions),
    /// Count each rule's matches, new nodes and time, and how often it is behind the chosen code
    Stats(measure::StatsOptions),
    /// Price the code with each group and each rule taken away
    Ablate(measure::AblateOptions),
}

impl Command {
    pub fn run(self) -> Result<ExitCode, Failure> {
        match self {
            Self::Check(options) => options.run(),
            Self::List(options) => options.run(),
            Self::Stats(options) => options.run(),
            Self::Ablate(options) => options.run(),
        }
    }
}

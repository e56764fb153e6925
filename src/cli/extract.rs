//! `wavesat extract`

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use ::extract::serialized;
use clap::Args;

use super::{Failure, files};

#[derive(Args)]
pub struct Options {
    /// An e-graph as egraph-serialize writes it, or - for standard input
    #[arg(value_name = "GRAPH.json")]
    path: PathBuf,
    /// Search for the cheapest choice, and give a lower bound
    #[arg(long)]
    exact: bool,
    /// The most steps for --exact; some tens of millions take a second
    #[arg(long, value_name = "STEPS", default_value_t = ::extract::DEFAULT_WORK, requires = "exact")]
    work: u64,
}

impl Options {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let graph = files::json(&self.path, "an e-graph")?;
        let start = Instant::now();
        let found = serialized::extract(&graph, self.exact.then_some(self.work));
        let (found, micros) =
            (found.map_err(|error| format!("{}: {error}", self.path.display()))?, start.elapsed().as_micros());
        let answer = serde_json::json!({
            "cost": found.cost,
            "lower_bound": found.lower_bound,
            "optimal": found.optimal,
            "micros": micros,
            "choices": found.choices,
        });
        files::print(&format!("{answer}\n")).map(|()| ExitCode::SUCCESS)
    }
}

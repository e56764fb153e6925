//! `wavesat completions`

use std::process::ExitCode;

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::{Command, Failure, files};

#[derive(Args)]
pub struct Options {
    /// The shell
    shell: Shell,
}

impl Options {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Command::command(), "wavesat", &mut script);
        files::print(&script).map(|()| ExitCode::SUCCESS)
    }
}

//! `wavesat compile`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::{Failure, Input, files};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    input: Input,
    /// Where to write the assembly; - is standard output
    #[arg(short, long, value_name = "OUT.s", default_value = "-")]
    output: PathBuf,
    /// Name each function that cannot be compiled, write the rest, and exit with 1
    #[arg(long)]
    keep_going: bool,
}

impl Options {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let (compiler, module) = self.input.open()?;
        match compiler.compile(&module) {
            Ok(compiled) => files::write(&self.output, &compiled.assembly).map(|()| ExitCode::SUCCESS),
            Err(error) => {
                if self.keep_going {
                    files::write(&self.output, &error.rest.assembly)?;
                }
                Err(error.into())
            }
        }
    }
}

//! `wavesat fold`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::{Failure, files};

#[derive(Args)]
pub struct Options {
    /// LLVM IR as text or bitcode, or - for standard input
    #[arg(value_name = "IN.ll")]
    path: PathBuf,
    /// Where to write the folded IR; - is standard output
    #[arg(short, long, value_name = "OUT.ll", default_value = "-")]
    output: PathBuf,
}

impl Options {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let module = files::module(&self.path)?;
        files::write(&self.output, &wavesat::fold::fold(&module))?;
        // The process is about to end, and freeing a large module piece by piece would only delay that.
        std::mem::forget(module);
        Ok(ExitCode::SUCCESS)
    }
}

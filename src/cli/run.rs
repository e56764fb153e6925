//! `wavesat run`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use wavesat::{Assembly, Source, Verifier};

use super::{Failure, Input, files};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    input: Input,
    /// The function to call, without @
    function: String,
    /// Numbers or 0x bit patterns; a vector or struct is one pattern, its first element lowest
    #[arg(value_name = "ARG", allow_negative_numbers = true)]
    arguments: Vec<String>,
    /// Anyone's assembly for the module, in place of wavesat's own
    #[arg(long, value_name = "CODE.s")]
    asm: Option<PathBuf>,
}

impl Options {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let (compiler, module) = self.input.open()?;
        let function = module.definition(&self.function)?;
        let assembly = match &self.asm {
            Some(path) => files::read(path)?,
            None => Source::new("<compiled>", compiler.compile_one(&module, function)?.assembly),
        };
        let result =
            Verifier::new(compiler.processor()).run(&module, function, &Assembly::parse(assembly)?, &self.arguments)?;
        files::print(&format!("{result}\n")).map(|()| ExitCode::SUCCESS)
    }
}

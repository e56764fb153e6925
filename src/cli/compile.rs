//! `wavesat compile`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use wavesat::{Compiled, Compiler, object};

use super::{Failure, Input, files};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    input: Input,
    /// Where to write; - is standard output
    #[arg(short, long, value_name = "OUT.s", default_value = "-")]
    output: PathBuf,
    /// What to write
    #[arg(long, value_enum, default_value_t)]
    emit: Emit,
    /// Name each function that cannot be compiled, write the rest, and exit with 1
    #[arg(long)]
    keep_going: bool,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Emit {
    /// Assembly text
    #[default]
    Asm,
    /// A code object that ROCm loads, made by the installed llvm-mc and ld.lld
    Obj,
}

impl Options {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let (compiler, module) = self.input.open()?;
        match compiler.compile(&module) {
            Ok(compiled) => self.write(&compiler, &compiled).map(|()| ExitCode::SUCCESS),
            Err(error) => {
                if self.keep_going
                    && let Err(failure) = self.write(&compiler, &error.rest)
                {
                    failure.report();
                }
                Err(error.into())
            }
        }
    }

    fn write(&self, compiler: &Compiler, compiled: &Compiled) -> Result<(), Failure> {
        match self.emit {
            Emit::Asm => files::write(&self.output, &compiled.assembly),
            Emit::Obj => files::write(&self.output, &object::link(&compiled.assembly, compiler.target())?),
        }
    }
}

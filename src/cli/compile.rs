//! `wavesat compile`

use std::fmt::Debug;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use wavesat::hip::Header;
use wavesat::ir::Function;
use wavesat::{CompileError, Compiled, Compiler, Module, Verdict, Verifier, object, report};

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
    /// Name each function that cannot be compiled or judged, write the rest, and exit with 1
    #[arg(long)]
    keep_going: bool,
    /// Test the code against the IR in the emulator first, and write nothing unless they agree
    #[arg(long)]
    verify: bool,
    /// How many waves of inputs --verify runs through each function, and launches of each kernel
    #[arg(long, value_name = "N", requires = "verify", default_value_t = Verifier::DEFAULT_WAVES, value_parser = clap::value_parser!(u32).range(1..))]
    waves: u32,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Emit {
    /// Assembly text
    #[default]
    Asm,
    /// A code object that ROCm loads, made by the installed llvm-mc and ld.lld
    Obj,
    /// A HIP header, with each branch-free function as inline assembly
    Hip,
    /// Each function's cost, registers, occupancy and e-graph size
    Json,
}

impl Options {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let (compiler, module) = self.input.open()?;
        let compiler = if self.verify { compiler.with_refinements() } else { compiler };
        let mut is_whole = true;
        let code = |is_whole: &mut bool| self.code(&compiler, &module, is_whole);
        let output = match self.emit {
            Emit::Asm => code(&mut is_whole)?.assembly.into(),
            Emit::Obj => object::link(&code(&mut is_whole)?.assembly, compiler.target())?,
            Emit::Json => report::summary(&code(&mut is_whole)?, compiler.target()).into(),
            Emit::Hip => self.header(&compiler, &module, &mut is_whole)?.to_string().into(),
        };
        files::write(&self.output, &output)?;
        Ok(if is_whole { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn code(&self, compiler: &Compiler, module: &Module, is_whole: &mut bool) -> Result<Compiled, Failure> {
        let compiled = self.salvage(compiler.compile(module), is_whole)?;
        if self.verify {
            let mut verdicts = compiled.verify(module, &Verifier::new(compiler.processor()).waves(self.waves))?;
            // A local function that cannot be run alone has been run through its callers.
            verdicts.retain(|(function, verdict)| {
                matches!(verdict, Verdict::Differ(_)) || !function.symbol.linkage.is_local()
            });
            self.heed(&verdicts, is_whole)?;
        }
        Ok(compiled)
    }

    fn header(&self, compiler: &Compiler, module: &Module, is_whole: &mut bool) -> Result<Header, Failure> {
        let header = self.salvage(compiler.header(module), is_whole)?;
        for (name, cause) in &header.left_out {
            files::remark(format!("note: `@{}` is left out: {cause}", name.escape_debug()));
        }
        if header.is_empty() {
            return Err(
                "there is no function for a header; it takes those that have no branch and are not kernels".into()
            );
        }
        if self.verify {
            let verifier = Verifier::new(compiler.processor()).waves(self.waves);
            let held = module.definitions().filter(|function| header.holds(function));
            self.heed(&compiler.verify_each(module, held.collect(), &verifier), is_whole)?;
        }
        Ok(header)
    }

    /// With `--keep-going`, what is left after the errors.
    fn salvage<T: Debug + 'static>(
        &self,
        outcome: Result<T, CompileError<T>>,
        is_whole: &mut bool,
    ) -> Result<T, Failure> {
        match outcome {
            Err(CompileError { diagnostics, rest }) if self.keep_going => {
                diagnostics.into_iter().for_each(|diagnostic| Failure::from(diagnostic).report());
                *is_whole = false;
                Ok(rest)
            }
            outcome => Ok(outcome?),
        }
    }

    /// Code that differs is never written. Code that could not be judged is, with `--keep-going`.
    fn heed(&self, verdicts: &[(&Function, Verdict)], is_whole: &mut bool) -> Result<(), Failure> {
        let mut may_write = true;
        for (function, verdict) in verdicts.iter().filter(|(_, verdict)| !matches!(verdict, Verdict::Agree { .. })) {
            files::remark(format!("@{}: {verdict}", function.name().escape_debug()));
            may_write &= self.keep_going && !matches!(verdict, Verdict::Differ(_));
            *is_whole = false;
        }
        if may_write { Ok(()) } else { Err("the code is not shown to agree with the IR, so nothing is written".into()) }
    }
}

//! `wavesat verify`

use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use wavesat::{Assembly, Verdict, Verifier};

use super::{Failure, Input, files};

const DIFFER: u8 = 1;
pub const COULD_NOT_JUDGE: u8 = 2;

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    input: Input,
    /// Anyone's assembly for the module, in place of wavesat's own
    #[arg(long, value_name = "CODE.s")]
    asm: Option<PathBuf>,
    /// How many waves of inputs to run through each function
    #[arg(long, value_name = "N", default_value_t = Verifier::DEFAULT_WAVES, value_parser = clap::value_parser!(u32).range(1..))]
    waves: u32,
    /// The seed of the random inputs
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl Options {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let (compiler, module) = self.input.open()?;
        let verifier = Verifier::new(compiler.processor()).waves(self.waves).seed(self.seed);
        let verdicts = match &self.asm {
            Some(path) => verifier.verify_all(&module, &Assembly::parse(files::read(path)?)?),
            None => compiler.verify(&module, &verifier),
        };
        let mut report = String::new();
        for (function, verdict) in &verdicts {
            writeln!(report, "@{}: {verdict}", function.name().escape_debug())?;
        }
        let count = |is: fn(&Verdict) -> bool| verdicts.iter().filter(|(_, verdict)| is(verdict)).count();
        let (agree, differ) =
            (count(|v| matches!(v, Verdict::Agree { .. })), count(|v| matches!(v, Verdict::Differ(_))));
        let unjudged = verdicts.len() - agree - differ;
        writeln!(
            report,
            "{agree} agree, {differ} differ, {unjudged} could not be judged (emulated tests, not proof or hardware)"
        )?;
        files::print(&report)?;
        Ok(match (differ, unjudged) {
            (0, 0) if agree > 0 => ExitCode::SUCCESS,
            (0, _) => COULD_NOT_JUDGE.into(),
            _ => DIFFER.into(),
        })
    }
}

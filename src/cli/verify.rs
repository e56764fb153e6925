//! `wavesat verify`

use std::collections::HashMap;
use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use wavesat::{Verdict, Verifier};

use super::{Failure, Input, files};

const DIFFER: u8 = 1;
pub const COULD_NOT_JUDGE: u8 = 2;

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    input: Input,
    /// Anyone's assembly for the module, in place of wavesat's own. Several files are linked, and a later one's
    /// functions replace an earlier one's
    #[arg(long, value_name = "CODE.s")]
    asm: Vec<PathBuf>,
    /// Other assembly for the module, to run on the same inputs and compare emulated cycles with
    #[arg(long, value_name = "CODE.s")]
    baseline: Vec<PathBuf>,
    /// How many waves of inputs to run through each function, and launches of each kernel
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
        let baseline = files::assembly(&self.baseline)?;
        let verdicts = match files::assembly(&self.asm)? {
            Some(assembly) => {
                module.definitions().try_for_each(|function| compiler.check_features(&module, function))?;
                verifier.verify_all(&module, &assembly)
            }
            None => compiler.verify(&module, &verifier),
        };
        let others = baseline.iter().flat_map(|assembly| verifier.verify_all(&module, assembly));
        let others: HashMap<_, _> = others.map(|(function, verdict)| (function.symbol.id, verdict)).collect();
        let mut report = String::new();
        for (function, verdict) in &verdicts {
            write!(report, "@{}: {verdict}", function.name().escape_debug())?;
            match others.get(&function.symbol.id) {
                Some(Verdict::Agree { cycles, .. }) => writeln!(report, "; the baseline takes {cycles}")?,
                Some(other) => writeln!(report, "; the baseline: {other}")?,
                None => writeln!(report)?,
            }
        }
        let pairs = verdicts.iter().filter_map(|(function, verdict)| Some((verdict, others.get(&function.symbol.id)?)));
        if let Some((ratio, count)) = Verdict::cycle_ratio(pairs) {
            writeln!(report, "{ratio:.3} times the baseline's emulated cycles (geometric mean of {count})")?;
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

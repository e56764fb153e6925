//! `wavesat run`

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use wavesat::verify::Launch;
use wavesat::{Assembly, Source, Verifier};

use super::{Failure, Input, files};

/// The most bytes in a line of stores.
const LINE_BYTES: usize = 16;

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    input: Input,
    /// The function to call or the kernel to launch, without @
    function: String,
    /// Numbers or 0x bit patterns; a vector or struct is one pattern, its first element lowest
    #[arg(value_name = "ARG", allow_negative_numbers = true)]
    arguments: Vec<String>,
    /// Anyone's assembly for the module, in place of wavesat's own. Several files are linked
    #[arg(long, value_name = "CODE.s")]
    asm: Vec<PathBuf>,
    /// A kernel's work-groups [default: 1]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = extent)]
    groups: Option<[u32; 3]>,
    /// The work-items of each [default: the fewest that the kernel allows]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = extent)]
    group_size: Option<[u32; 3]>,
    /// Also show the emulated cycles of a wave
    #[arg(long)]
    cycles: bool,
}

impl Options {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let (compiler, module) = self.input.open()?;
        let function = module.definition(&self.function)?;
        compiler.check_features(&module, function)?;
        let assembly = match files::assembly(&self.asm)? {
            Some(assembly) => assembly,
            None => Assembly::parse(Source::new("<compiled>", compiler.compile_one(&module, function)?.assembly))?,
        };
        let launch = Launch { groups: self.groups, group_size: self.group_size };
        let emulated =
            Verifier::new(compiler.processor()).emulate(&module, function, &assembly, &self.arguments, launch)?;
        let mut report = format!("{}\n{}", emulated.result, stores(&emulated.stored));
        if self.cycles {
            writeln!(report, "emulated cycles of a wave: {}", emulated.cycles)?;
        }
        files::print(&report).map(|()| ExitCode::SUCCESS)
    }
}

fn extent(text: &str) -> Result<[u32; 3], String> {
    let (mut extent, mut parts) = ([1; 3], text.split(','));
    for (size, part) in extent.iter_mut().zip(&mut parts) {
        *size = part.parse().map_err(|_| format!("`{part}` is not a count"))?;
    }
    parts.next().map_or(Ok(extent), |_| Err("there are only three axes".to_owned()))
}

/// Each run of bytes after its address.
fn stores(stored: &BTreeMap<u64, u8>) -> String {
    let bytes: Vec<(u64, u8)> = stored.iter().map(|(&address, &byte)| (address, byte)).collect();
    let line = |line: &[(u64, u8)]| {
        let digits: Vec<String> = line.iter().map(|(_, byte)| format!("{byte:02x}")).collect();
        format!("{:#x}: {}\n", line[0].0, digits.join(" "))
    };
    bytes.chunk_by(|one, next| one.0 + 1 == next.0).flat_map(|run| run.chunks(LINE_BYTES)).map(line).collect()
}

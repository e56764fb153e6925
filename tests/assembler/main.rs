//! `isa/` against LLVM's assembler: it takes what we call legal, on exactly the processors that we claim.

mod computations;
mod effects;

use std::collections::{BTreeMap, HashSet};
use std::process::Command;

use wavesat::target::{Family, File, Instruction, Isa, Processor, Register};

/// A line of assembly, and whether we hold that the processor has it.
struct Claim {
    text: String,
    is_legal: bool,
}

#[derive(Default)]
struct Claims(Vec<Claim>);

impl Claims {
    fn add(&mut self, text: String, is_legal: bool) {
        self.0.push(Claim { text, is_legal });
    }
}

/// The last registers of a file, but for `skipped` tuples of eight.
fn last(processor: &Processor, file: File, count: u16, skipped: u16) -> Register {
    let end = if file == File::Vector { 256 } else { processor.platform().numbered_sgprs } - 8 * skipped;
    let alignment = processor.alignment(file, count);
    Register { file, first: (end - count) / alignment * alignment, count }
}

fn claims(processor: &Processor) -> Claims {
    let instructions = Isa::get().instructions();
    let name = |it: &'static Instruction| (processor.mnemonic(it), it.clamp, processor.fixed_option(it));
    let taken: HashSet<_> = instructions.iter().filter(|it| processor.has(it)).map(name).collect();
    let mut claims = Claims::default();
    // Where a processor lacks an entry, its mnemonic may stand for another.
    for instruction in instructions.iter().filter(|it| processor.has(it) || !taken.contains(&name(it))) {
        match instruction.family {
            family if family.is_pure() || family == Family::SaveExec => {
                computations::add(processor, instruction, &mut claims)
            }
            _ => effects::add(processor, instruction, &mut claims),
        }
    }
    computations::add_pairs(processor, &mut claims);
    claims
}

/// For each line, the mnemonic that it is assembled as, or the assembler's complaint.
fn assemble(processor: &Processor, lines: &[&str]) -> Vec<Result<String, String>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, lines.join("\n") + "\n").unwrap();
    let output = Command::new("llvm-mc-22")
        .args(["-triple=amdgcn-amd-amdhsa", &format!("-mcpu={}", processor.name)])
        .arg(format!("-mattr=+wavefrontsize{}", processor.lanes))
        .arg(file.path())
        .output()
        .expect("llvm-mc-22");
    let (listing, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    let complaint = |line: &str| {
        let (place, cause) = line.split_once(": error: ")?;
        Some((place.rsplit(':').nth(1)?.parse().ok()?, cause.to_owned()))
    };
    let mut refused: BTreeMap<usize, String> = errors.lines().filter_map(complaint).collect();
    let mut mnemonics = listing.lines().filter_map(|it| it.split_whitespace().next()).filter(|it| !it.starts_with('.'));
    let outcome = |line| refused.remove(&line).map_or_else(|| Ok(mnemonics.next().unwrap().to_owned()), Err);
    (1..=lines.len()).map(outcome).collect()
}

fn stem(mnemonic: &str) -> &str {
    ["_dpp", "_e32", "_e64", "_sdwa"].iter().fold(mnemonic, |name, suffix| name.strip_suffix(suffix).unwrap_or(name))
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_assembler_takes_exactly_what_we_claim() {
    let mut seen = Vec::new();
    let mut faults = Vec::new();
    for processor in Processor::all().iter().flat_map(|it| [it.with_lanes(32), it.with_lanes(64)]).flatten() {
        // Processors with the same features get the same lines.
        if seen.contains(&processor.features) {
            continue;
        }
        seen.push(processor.features);
        let Claims(claims) = claims(processor);
        let outcomes = assemble(processor, &claims.iter().map(|claim| &*claim.text).collect::<Vec<_>>());
        let mut reported = HashSet::new();
        for (Claim { text, is_legal }, outcome) in claims.iter().zip(outcomes) {
            // The assembler also takes the names of other generations, as aliases.
            let mnemonic = text.split(' ').next().unwrap();
            let is_taken = outcome.as_deref().is_ok_and(|printed| stem(printed) == stem(mnemonic));
            if is_taken != *is_legal && reported.insert(mnemonic) {
                faults.push(format!("{}/{}: `{text}` gives {outcome:?}", processor.name, processor.lanes));
            }
        }
        let legal = claims.iter().filter(|claim| claim.is_legal).count();
        println!("{}/{}: {legal} legal lines, {} others", processor.name, processor.lanes, claims.len() - legal);
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

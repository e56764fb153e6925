//! Tests of the compiler, through the library and the command.

mod bytes;
mod calls;
mod clang;
mod command;
mod contraction;
mod control_flow;
mod division;
mod evaluator;
mod examples;
mod facts;
mod files;
mod generated;
mod hardware;
mod large;
mod moves;
mod operations;
mod processors;
mod real_modules;
mod refusals;
mod samples;
mod scale;
mod strides;
mod toolchain;
mod traps;
mod waves;
mod workbench;

use std::path::{Path, PathBuf};

use wavesat::ir::Function;
use wavesat::{Assembly, Compiled, Compiler, Module, Source, Verdict, Verifier};

fn compiler() -> Compiler {
    Compiler::new("gfx900").unwrap()
}

fn verifier() -> Verifier {
    Verifier::new(compiler().processor())
}

#[track_caller]
fn module(text: &str) -> Module {
    Module::parse(Source::new("test.ll", text)).unwrap_or_else(|error| panic!("{}\nin\n{text}", error.render()))
}

#[track_caller]
fn assembly(text: &str) -> Assembly {
    Assembly::parse(Source::new("test.s", text)).unwrap_or_else(|error| panic!("{}", error.render()))
}

/// How many generated inputs a test takes, unless `WAVESAT_PROGRAMS` asks for another number.
fn programs(usual: u64) -> u64 {
    std::env::var("WAVESAT_PROGRAMS").map_or(usual, |count| count.parse().expect("a number of programs"))
}

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(path).unwrap()
}

/// The IR files of a directory of the project, in order.
fn ir_files(directory: &str) -> Vec<PathBuf> {
    let entries = in_project(directory).read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = entries.filter(|path| path.extension().is_some_and(|end| end == "ll")).collect();
    assert!(!files.is_empty(), "{directory} has no IR");
    files.sort();
    files
}

/// Whether `code`, which is `compiled` in some spelling, agrees with the IR. The error is the first other verdict.
fn agreement(verifier: Verifier, module: &Module, compiled: &Compiled, code: &str) -> Result<(), String> {
    let assembly = Assembly::parse(Source::new("test.s", code)).map_err(|error| error.render())?;
    let stated = |it: &Function| Some(&compiled.functions.iter().find(|ours| ours.name == it.name())?.refinements[..]);
    compiled.functions.iter().try_for_each(|summary| {
        let function = module.function(&summary.name).unwrap();
        match verifier.verify_with(module, function, &assembly, stated) {
            Verdict::Agree { .. } => Ok(()),
            verdict => Err(format!("@{}: {verdict}\n{code}", summary.name)),
        }
    })
}

/// The code of a module, which must compile and agree with its IR.
#[track_caller]
fn verified(module: &Module) -> Compiled {
    verified_on(Verifier::DEFAULT_WAVES, module)
}

#[track_caller]
fn verified_on(waves: u32, module: &Module) -> Compiled {
    let compiled = compiler().with_refinements().compile(module).unwrap_or_else(|error| panic!("{error}"));
    agreement(verifier().waves(waves), module, &compiled, &compiled.assembly).unwrap_or_else(|error| panic!("{error}"));
    compiled
}

#[track_caller]
fn verified_by(compiler: &Compiler, module: &Module) -> Compiled {
    let compiled = compiler.clone().with_refinements().compile(module).unwrap_or_else(|error| panic!("{error}"));
    let verifier = Verifier::new(compiler.processor());
    agreement(verifier, module, &compiled, &compiled.assembly).unwrap_or_else(|error| panic!("{error}"));
    compiled
}

/// The verdict on some assembly for `@f`, with no word from the compiler.
fn verdict_on(name: &str, module: &Module, code: &str) -> Verdict {
    let verifier = Verifier::new(Compiler::new(name).unwrap().processor());
    verifier.verify(module, module.function("f").unwrap(), &assembly(code), None)
}

fn code_of_llc(name: &str, text: &str) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let mut llc = std::process::Command::new("llc-22");
    llc.args(["-mtriple=amdgcn-amd-amdhsa", &format!("-mcpu={name}"), "-o", "-"]).arg(file.path());
    String::from_utf8(llc.output().expect("llc-22").stdout).unwrap()
}

/// The lines of assembly that are instructions or the labels of blocks.
fn instructions(assembly: &str) -> impl Iterator<Item = &str> {
    assembly.lines().filter_map(|line| match line.strip_prefix('\t') {
        Some(indented) => (!indented.trim_start().starts_with('.')).then_some(indented),
        None => line.starts_with(".LBB").then_some(line),
    })
}

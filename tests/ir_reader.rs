//! The IR reader: what it accepts, what it makes of it, and what it refuses.

mod ir {
    mod damaged;
    mod dominators;
    mod limits;
    mod model;
}

use std::io::Write;
use std::process::{Command, Stdio};

use wavesat::ir::Module;
use wavesat::source::{Diagnostic, Source};

const MODULE: &str = include_str!("ir/module.ll");
const INSTRUCTIONS: &str = include_str!("ir/instructions.ll");
const EXCEPTIONS: &str = include_str!("ir/exceptions.ll");
const DEBUG: &str = include_str!("ir/debug.ll");
const ACCEPTED: [&str; 4] = [MODULE, INSTRUCTIONS, EXCEPTIONS, DEBUG];

fn try_read(text: &str) -> Result<Module, Diagnostic> {
    Module::parse(Source::new("test.ll", text))
}

#[track_caller]
fn read(text: &str) -> Module {
    try_read(text).unwrap_or_else(|error| panic!("{}", error.render()))
}

/// Each module of `rejected.txt`, after the error that it must get.
fn rejected() -> impl Iterator<Item = (&'static str, &'static str)> {
    let paragraphs = include_str!("ir/rejected.txt").split("\n\n").skip(1);
    paragraphs.map(|paragraph| paragraph.strip_prefix("; ").unwrap().split_once('\n').unwrap())
}

fn opt_accepts(text: &str) -> bool {
    let mut opt = Command::new("opt-22");
    opt.args(["-passes=verify", "-disable-output"]).env("LLVM_DISABLE_SYMBOLIZATION", "1");
    let mut opt = opt.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    opt.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    opt.wait().unwrap().success()
}

#[test]
fn reads_the_whole_grammar_with_any_line_ending() {
    let definitions = |text: &str| read(text).definitions().count();
    assert_eq!(ACCEPTED.map(definitions), [1, 7, 2, 1]);
    assert_eq!(ACCEPTED.map(|text| definitions(text.replace('\n', "\r\n").trim_end())), [1, 7, 2, 1]);
    assert_eq!(definitions(""), 0);
}

#[test]
fn each_fault_has_its_line_column_and_cause() {
    for (expected, text) in rejected() {
        let error = try_read(text).err().map(|error| error.to_string());
        assert_eq!(error, Some(format!("test.ll:{expected}")), "in\n{text}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn opt_agrees_on_the_fixtures() {
    for text in ACCEPTED {
        assert!(opt_accepts(text), "opt refuses\n{text}");
    }
    for (_, text) in rejected() {
        assert!(!opt_accepts(text), "opt accepts\n{text}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn reads_what_clang_writes() {
    let program = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/ir/program.cpp");
    let targets: [&[&str]; 3] = [
        &["--target=x86_64-pc-linux-gnu"],
        &["--target=x86_64-pc-windows-msvc"],
        &["-x", "hip", "--cuda-device-only", "--offload-arch=gfx900", "-nogpulib", "-nogpuinc"],
    ];
    for target in targets {
        for level in ["-O0", "-O3"] {
            let mut clang = Command::new("clang-22");
            let output = clang.args(target).args([level, "-g", "-S", "-emit-llvm", "-o-", program]).output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            assert!(read(str::from_utf8(&output.stdout).unwrap()).function("entry").is_some());
        }
    }
}

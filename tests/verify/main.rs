//! Tests of the verifier, through its public interface.

mod approximations;
mod atomics;
mod damage;
mod freedom;
mod intrinsics;
mod lanes;
mod llc;
mod machine;
mod memory;
mod processors;
mod programs;
mod reading;
mod run;

use wavesat::ir::{Module, Refinement};
use wavesat::source::Source;
use wavesat::target::Processor;
use wavesat::verify::{Assembly, Verdict, Verifier};

const CORRECT_IR: &str = include_str!("fixtures/correct.ll");
const CORRECT_CODE: &str = include_str!("fixtures/correct.s");
const PROGRAMS_IR: &str = include_str!("fixtures/programs.ll");
const PROGRAMS_CODE: &str = include_str!("fixtures/programs.s");

fn verifier() -> Verifier {
    Verifier::new(Processor::named("gfx900").unwrap())
}

fn module(text: &str) -> Module {
    Module::parse(Source::new("test.ll", text)).unwrap()
}

fn assembly(text: &str) -> Assembly {
    Assembly::parse(Source::new("test.s", text)).unwrap()
}

/// The function `f` with these instructions between its wait and its return.
fn code_of_f(body: &str) -> Assembly {
    assembly(&format!("f:\ns_waitcnt 0\n{body}\ns_setpc_b64 s[30:31]"))
}

fn verify_f(ir: &str, body: &str, refinements: Option<&[Refinement]>) -> Verdict {
    let module = module(ir);
    verifier().verify(&module, module.function("f").unwrap(), &code_of_f(body), refinements)
}

#[track_caller]
fn assert_agrees(verdict: &Verdict, case: &str) {
    assert!(matches!(verdict, Verdict::Agree { .. }), "{case}: {verdict}");
}

#[track_caller]
fn assert_differs(verdict: &Verdict, words: &str, case: &str) {
    assert!(matches!(verdict, Verdict::Differ(text) if text.contains(words)), "{case}: {verdict}");
}

#[track_caller]
fn assert_not_judged(verdict: &Verdict, words: &str, case: &str) {
    assert!(matches!(verdict, Verdict::CouldNotJudge(text) if text.contains(words)), "{case}: {verdict}");
}

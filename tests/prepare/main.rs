//! Tests of `prepare`: it keeps its promises, and it keeps the meaning.

mod cases;
mod contract;
mod generated;
mod scale;

use std::io::Write;
use std::process::{Command, Stdio};

use wavesat::ir::{Draft, Function};
use wavesat::{Assembly, Compiler, Module, Processor, Source, Verdict, Verifier};

fn processor() -> &'static Processor {
    Processor::named("gfx900").unwrap()
}

#[track_caller]
fn module(text: &str) -> Module {
    Module::parse(Source::new("test.ll", text)).unwrap_or_else(|error| panic!("{}", error.render()))
}

/// A function after `prepare`, which must have kept its promises.
fn prepared<'m>(module: &'m Module, function: &'m Function) -> Draft<'m> {
    let draft = wavesat::prepare::prepare(module, function, processor()).unwrap();
    contract::check(&draft).unwrap_or_else(|broken| panic!("{broken} in\n{}", module.text(function.span)));
    draft
}

/// Interprets each prepared function against `llc`'s code for the original, which takes our own back end out of it.
fn check_against_llc(text: &str) {
    let mut llc = Command::new("llc-22");
    llc.args(["-O1", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = llc.spawn().unwrap();
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let code = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    let (module, assembly) = (module(text), Assembly::parse(Source::new("llc.s", code)).unwrap());
    let verifier = Verifier::new(processor()).waves(2);
    for function in module.definitions() {
        let draft = prepared(&module, function);
        let before = verifier.verify(&module, function, &assembly, None);
        let after = verifier.verify(draft.module(), draft.function(), &assembly, None);
        // Equal verdicts have equal counts of inputs, so preparing has made none of them undefined.
        let agrees = matches!(before, Verdict::Agree { .. }) && before == after;
        assert!(agrees, "before: {before}\nafter: {after}\n{}", module.text(function.span));
    }
}

/// Interprets each original function against our code for it.
fn check_compiled(text: &str) {
    let module = module(text);
    for (function, verdict) in Compiler::new("gfx900").unwrap().verify(&module, &Verifier::new(processor()).waves(2)) {
        prepared(&module, function);
        assert!(matches!(verdict, Verdict::Agree { .. }), "{verdict}\n{}", module.text(function.span));
    }
}

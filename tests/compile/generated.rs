//! Random typed expressions. `examples/fuzz.rs` runs many more.

use wavesat::fuzz::{Campaign, Case};
use wavesat::{Compiler, Module, Source};

#[test]
fn they_are_well_formed() {
    for text in (0..2000).map(|seed| Case::generate(seed).to_string()) {
        Module::parse(Source::new("generated.ll", text.clone())).unwrap_or_else(|error| panic!("{error}\n{text}"));
    }
}

#[test]
fn they_compile_and_agree() {
    let report = Campaign::new(Compiler::new("gfx900").unwrap()).run(0..1000);
    assert!(report.failed() == 0 && report.passed > 900, "{report}");
}

//! Random programs. That their code agrees is tested with the compiler.

use wavesat::fuzz::{Generated, Program};

use super::*;

#[test]
fn small_allocas_all_leave_memory() {
    // With few VGPRs, indexed ones stay.
    let texts = (0..400).map(|seed| Program::with_small_allocas(seed).to_string());
    for module in texts.filter(|text| !text.contains("\"amdgpu-")).map(|text| module(&text)) {
        let draft = prepared(&module, module.definitions().next().unwrap());
        let is_left = draft.function().instructions.iter().any(|instruction| instruction.op.access().is_some());
        assert!(!is_left, "{}", module.source().text());
    }
}

#[test]
fn the_promises_hold_for_any_program() {
    for module in (0..1000).map(|seed| module(&Program::generate(seed).to_string())) {
        module.definitions().for_each(|function| _ = prepared(&module, function));
    }
}

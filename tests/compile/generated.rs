//! Random expressions and programs. `examples/fuzz.rs` runs many more.

use wavesat::fuzz::{Campaign, Case, Generated, Program};

use super::*;

/// A module whose names hold its seed.
pub fn program(seed: u64) -> String {
    Program::generate(seed).to_string()
}

#[test]
fn they_are_well_formed() {
    (0..2000).flat_map(|seed| [Case::generate(seed).to_string(), program(seed)]).for_each(|text| _ = module(&text));
}

#[test]
fn expressions_compile_and_agree() {
    let report = Campaign::new(compiler()).run::<Case>(0..1000);
    assert!(report.failed() == 0 && report.passed > 900, "{report}");
}

#[test]
fn programs_compile_and_agree() {
    let count = programs(300);
    let report = Campaign::new(compiler()).run::<Program>(0..count);
    assert!(report.failed() == 0 && report.passed as u64 > count * 9 / 10, "{report}");
}

#[test]
fn programs_reach_the_rare_parts_of_the_compiler() {
    let with_barrier = (150..3000).map(program).find(|text| text.contains("\"70,70\"") && text.contains("barrier"));
    let text: String = (0..150).map(program).chain(with_barrier).collect();
    let code = compiler().compile(&module(&text)).unwrap().assembly;
    let expected = "s_swappc_b64 s_barrier s_cbranch_execnz s_cbranch_scc v_writelane_b32 row_shr ds_read2 flat_load \
                    buffer_store s_load_dwordx8 global_atomic_cmpswap";
    expected.split(' ').for_each(|word| assert!(code.contains(word), "no {word}"));
}

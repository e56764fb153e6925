//! Outside evidence: the emulator and `isa/` against code that LLVM writes and reads.

use std::process::Command;

use super::*;

const TRIPLE: &str = "amdgcn-amd-amdhsa";

fn output_of(tool: &str, options: &[&str], input: &str) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    let output =
        Command::new(tool).args(options).args(["-mcpu=gfx900", "-o", "-"]).arg(file.path()).output().expect(tool);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn assert_all_agree(ir: &str, code: &str) {
    let (module, assembly) = (module(ir), assembly(code));
    for function in module.definitions() {
        // Only rare operands take the scaled paths of these.
        let is_delicate = function.name().starts_with("fdiv_f") || function.name().starts_with("sqrt_f");
        let waves = if is_delicate { 500 } else { Verifier::DEFAULT_WAVES };
        assert_agrees(&verifier().waves(waves).verify(&module, function, &assembly, None), function.name());
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_code_of_both_selectors_agrees() {
    for selector in ["-global-isel=0", "-global-isel=1"] {
        let options = ["-O3", "-mtriple", TRIPLE, selector, "-global-isel-abort=0"];
        for ir in [include_str!("fixtures/for_llc.ll"), CORRECT_IR, &intrinsics::for_llc()] {
            assert_all_agree(ir, &output_of("llc-22", &options, ir));
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn written_code_agrees_as_the_assembler_reads_it() {
    assert_all_agree(CORRECT_IR, &output_of("llvm-mc-22", &["-triple", TRIPLE], CORRECT_CODE));
}

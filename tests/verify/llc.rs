//! Outside evidence: the emulator and `isa/` against code that LLVM writes and reads.

use std::process::Command;

use wavesat::target::{Dpp, DppControl};

use super::*;

const TRIPLE: &str = "amdgcn-amd-amdhsa";

fn output_of(tool: &str, options: &[&str], input: &str) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    let output =
        Command::new(tool).args(["-mcpu=gfx900", "-o", "-"]).args(options).arg(file.path()).output().expect(tool);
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

fn compiled(ir: &str, options: &[&str]) -> String {
    output_of("llc-22", &[&["-mtriple", TRIPLE, "-global-isel-abort=0"], options].concat(), ir)
}

#[test]
#[ignore = "needs LLVM 22"]
fn kernels_calls_and_lanes_agree_however_they_are_compiled() {
    let long_branches = ["-O3", "-amdgpu-s-branch-bits=4"];
    assert!(compiled(PROGRAMS_IR, &long_branches).contains(".Lpost_getpc"));
    for options in [&["-O3"][..], &["-O0"], &["-O3", "-global-isel"], &long_branches] {
        for ir in [PROGRAMS_IR, include_str!("fixtures/lanes.ll"), &lanes::every_dpp_control()] {
            assert_all_agree(ir, &compiled(ir, options));
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_code_for_each_processor_agrees() {
    let wide = ["gfx803", "gfx906", "gfx90a", "gfx942", "gfx1030", "gfx1100"].map(|name| (name, 64));
    for (name, lanes) in wide.into_iter().chain([("gfx1030", 32), ("gfx1100", 32)]) {
        let verifier = Verifier::new(Processor::named(name).unwrap().with_lanes(lanes).unwrap()).waves(4);
        let (cpu, mode) = (format!("-mcpu={name}"), format!("-mattr=+wavefrontsize{lanes}"));
        // `llc` cannot select the conditional subtractions from gfx10 on.
        let atomics = atomics::every_operation();
        let atomics = atomics.split_inclusive(" }\n").filter(|kernel| !kernel.contains("usub_")).collect::<String>();
        let modules = [include_str!("fixtures/for_llc.ll"), CORRECT_IR, PROGRAMS_IR, &atomics];
        for ir in modules {
            let code = compiled(ir, &["-O3", &cpu, &mode, "-amdgpu-atomic-optimizer-strategy=DPP"]);
            for (function, verdict) in verifier.verify_all(&module(ir), &assembly(&code)) {
                let case = format!("{} on {name} with {lanes} lanes", function.name());
                // These are faults of `llc`, which docs/verification.md lists.
                match (name, lanes, function.name()) {
                    ("gfx803", _, "anywhere" | "flat_stack" | "checked") => {
                        assert_differs(&verdict, "in no buffer", &case)
                    }
                    ("gfx1100", 64, "add.i64.1" | "add.i64.3" | "sub.i64.1" | "sub.i64.3") => {
                        assert_not_judged(&verdict, "no DPP form", &case)
                    }
                    _ => assert_agrees(&verdict, &case),
                }
            }
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn atomics_agree_under_each_strategy() {
    let ir = atomics::every_operation();
    for strategy in ["None", "Iterative", "DPP"] {
        let code = compiled(&ir, &["-O3", &format!("-amdgpu-atomic-optimizer-strategy={strategy}")]);
        assert_eq!(code.contains("row_bcast"), strategy == "DPP");
        let (module, assembly) = (module(&ir), assembly(&code));
        for (function, verdict) in verifier().verify_all(&module, &assembly) {
            assert_agrees(&verdict, function.name());
            if function.name().starts_with("add.") {
                assert_eq!(matches!(verdict, Verdict::Agree { atomic_lanes: 1, .. }), strategy != "None", "{verdict}");
            }
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn reductions_agree() {
    let ir = lanes::every_reduction();
    assert_all_agree(&ir, &compiled(&ir, &["-O3"]));
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_assembler_takes_every_dpp_control_as_it_is_displayed() {
    let with = |control| Dpp { control, row_mask: 5, bank_mask: 15, bound_ctrl: true };
    let lines: Vec<String> = DppControl::all()
        .filter(|&control| Processor::named("gfx900").unwrap().has_dpp(control))
        .map(|control| format!("v_mov_b32_dpp v0, v1 {}", with(control)))
        .collect();
    let listing = output_of("llvm-mc-22", &["-triple", TRIPLE, "-show-encoding"], &lines.join("\n"));
    let codes = listing.lines().filter_map(|line| line.split_once("encoding: [")).map(|(_, bytes)| {
        let byte = |at| u32::from_str_radix(&bytes.split(',').nth(at).unwrap()[2..4], 16).unwrap();
        DppControl::from_code(byte(5) | (byte(6) & 1) << 8).unwrap()
    });
    assert!(codes.eq(DppControl::all().filter(|&control| Processor::named("gfx900").unwrap().has_dpp(control))));
}

/// The fixture with only the chosen functions defined.
fn defining(is_kept: impl Fn(&str) -> bool) -> String {
    let part = |text: &str| {
        let Some((_, header)) = text.lines().find_map(|line| line.split_once("define ")) else {
            return text.to_owned();
        };
        match is_kept(header.split_once('@').unwrap().1) {
            true => text.to_owned(),
            false => format!("declare {}", header.trim_end_matches('{')),
        }
    };
    PROGRAMS_IR.split("\n\n").map(part).collect::<Vec<_>>().join("\n\n")
}

#[test]
#[ignore = "needs LLVM 22"]
fn either_compiler_calls_the_other() {
    let is_callee =
        |header: &str| ["twice(", "negated(", "crowded(", "put(", "anywhere("].iter().any(|it| header.starts_with(it));
    let (callers, callees) = (defining(|it| !is_callee(it)), defining(is_callee));
    let ours = |ir| wavesat::Compiler::new("gfx900").unwrap().compile(&module(ir)).unwrap().assembly;
    let theirs = |ir| compiled(ir, &["-O3"]);
    // The variables are in both files, and those of the later one count.
    for files in [[ours(&callees), theirs(&callers)], [theirs(&callees), ours(&callers)]] {
        let linked = Assembly::link(files.map(|text| Source::new("part.s", text))).unwrap();
        for (function, verdict) in verifier().verify_all(&module(PROGRAMS_IR), &linked) {
            assert_agrees(&verdict, function.name());
        }
    }
}

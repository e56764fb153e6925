//! Each processor, on the same programs.

use wavesat::fuzz::{Campaign, Case, Program};

use super::*;

/// One of each instruction set.
pub const PROCESSORS: [&str; 8] = ["gfx600", "gfx803", "gfx900", "gfx906", "gfx90a", "gfx942", "gfx1030", "gfx1100"];

#[test]
fn generated_code_agrees_on_each() {
    for (name, first) in PROCESSORS.into_iter().zip((0..).step_by(10_000)) {
        let (campaign, count) = (Campaign::new(Compiler::new(name).unwrap()), programs(24));
        let expressions = campaign.run::<Case>(first..first + 2 * count);
        assert!(faults(&expressions) == 0 && expressions.passed as u64 > count, "{name}: {expressions}");
        // The first has no memory but its stack.
        if name != PROCESSORS[0] {
            let whole = campaign.run::<Program>(first..first + count);
            assert!(faults(&whole) == 0 && whole.passed as u64 > count / 2, "{name}: {whole}");
        }
    }
}

#[test]
fn a_half_that_returns_as_a_float_may_be_any_nan() {
    let text = "define <2 x half> @f(i32 %a) {\n  %b = or i32 %a, 31745\n  %c = bitcast i32 %b to <2 x half>\n  ret <2 x half> %c\n}\n";
    assert!(verified_by(&Compiler::new("gfx600").unwrap(), &module(text)).assembly.contains("v_cvt_f32_f16"));
}

#[test]
fn waves_of_64_lanes_are_honoured() {
    let text = read(in_project("examples/total.ll"))
        .replace(") {\n  %lane", ") \"target-features\"=\"+wavefrontsize64\" {\n  %lane");
    let module = module(&text);
    for name in ["gfx1030", "gfx1100"] {
        let compiler = Compiler::for_target(wavesat::target::Target::of(&module, Some(name)).unwrap());
        assert_eq!(compiler.processor().lanes, 64);
        assert!(verified_by(&compiler, &module).assembly.contains("s_or_saveexec_b64"));
    }
}

#[test]
fn row_permutations_agree_with_some_lanes_inactive() {
    let function = |(name, at): (&str, usize)| {
        let (reads_inactive, zeros) = (at & 1 == 1, at & 2 == 2);
        format!(
            "define i32 @{name}{at}(i32 %old, i32 %a, i32 inreg %picks) {{
               %r = call i32 @llvm.amdgcn.{name}(i32 %old, i32 %a, i32 %picks, i32 19088743, i1 {reads_inactive}, i1 {zeros})
               ret i32 %r
             }}\n"
        )
    };
    let text: String =
        ["permlane16", "permlanex16"].into_iter().flat_map(|name| [(name, 0), (name, 2)]).map(function).collect();
    let code = verified_by(&Compiler::new("gfx1030").unwrap(), &module(&text)).assembly;
    assert_eq!(code.matches("v_permlane").count(), 4);
}

#[test]
fn accumulation_registers_take_spills_before_the_stack() {
    let loads: String =
        (0..20).map(|at| format!("%v{at} = load volatile <4 x i32>, ptr addrspace(1) %own\n")).collect();
    let stores: String =
        (0..20).map(|at| format!("store volatile <4 x i32> %v{at}, ptr addrspace(1) %own\n")).collect();
    let text = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %all) {{
           %lane = call i32 @llvm.amdgcn.workitem.id.x()
           %own = getelementptr <4 x i32>, ptr addrspace(1) %all, i32 %lane
           {loads}{stores} ret void
         }}"
    );
    let code = verified_by(&Compiler::new("gfx90a").unwrap(), &module(&text)).assembly;
    assert!(code.contains("v_accvgpr_write_b32") && !code.contains("buffer_store"), "{code}");
}

/// The generator calls gfx900's intrinsics, and a processor that lacks one rightly refuses it.
fn faults(report: &wavesat::fuzz::Report) -> usize {
    let lacking = |cause: &str| cause.contains("a call of `@llvm.amdgcn.");
    report.findings.iter().filter(|finding| !lacking(&finding.cause)).map(|finding| finding.count).sum()
}

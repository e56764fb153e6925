//! Pairs of instructions with `contract`.

use super::*;

/// Bodies on `%a`, `%b` and `%c`, with how many products stay apart and how many are fused.
const CASES: [(&str, usize, usize); 9] = [
    ("%r = fadd contract T %p, %c", 0, 1),
    ("%r = fadd contract T %c, %p", 0, 1),
    ("%r = fsub contract T %p, %c", 0, 1),
    ("%r = fsub contract T %c, %p", 0, 1),
    ("%r = fadd T %p, %c", 1, 0),
    ("%q = fmul T %p, %b  %r = fadd contract T %q, %c", 2, 0),
    ("%q = fmul contract T %c, %c  %r = fsub contract T %p, %q", 1, 1),
    ("%s = fadd contract T %p, %c  %r = fsub contract T %s, %p", 0, 2),
    ("%s = fadd contract T %p, %c  %r = fmul contract T %s, %p", 2, 0),
];

fn function(body: &str, ty: &str) -> String {
    format!("define T @f(T %a, T %b, T %c) {{ %p = fmul contract T %a, %b  {body}  ret T %r }}").replace('T', ty)
}

#[test]
fn a_product_that_only_sums_use_is_fused() {
    for (body, apart, fused) in CASES {
        let module = module(&function(body, "float"));
        let code = verified(&module).assembly;
        assert_eq!(["v_mul_f32", "v_fma_f32"].map(|name| code.matches(name).count()), [apart, fused], "{body}\n{code}");
        assert!(matches!(verdict_on("gfx900", &module, &code), Verdict::Agree { .. }), "{body}");
    }
}

#[test]
fn fused_code_agrees_for_every_type() {
    for name in ["gfx803", "gfx90a", "gfx1100"] {
        for ty in ["half", "bfloat", "double", "<3 x half>", "<2 x float>"] {
            for (body, ..) in [CASES[3], CASES[6]] {
                verified_by(&Compiler::new(name).unwrap(), &module(&function(body, ty)));
            }
        }
    }
}

#[test]
fn a_product_that_passes_through_memory_stays_apart() {
    let body = "%slot = alloca T, addrspace(5)  store T %p, ptr addrspace(5) %slot
                %q = load T, ptr addrspace(5) %slot  %r = fadd contract T %q, %c";
    assert!(!verified(&module(&function(body, "float"))).assembly.contains("v_fma"));
}

#[test]
fn the_inverse_of_a_root_takes_no_division() {
    for (name, ty) in [("gfx900", "half"), ("gfx900", "double"), ("gfx600", "half"), ("gfx1100", "double")] {
        for (flag, divides) in [("contract", false), ("", true)] {
            let text = format!(
                "define T @f(T %a) {{ %s = call {flag} T @llvm.sqrt(T %a)  %r = fdiv contract T 1.0, %s  ret T %r }}"
            );
            let code = verified_by(&Compiler::new(name).unwrap(), &module(&text.replace('T', ty))).assembly;
            assert_eq!(code.contains("v_rcp"), divides, "{code}");
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn what_llc_fuses_can_be_judged() {
    for (body, ..) in CASES {
        let text = function(body, "float");
        let verdict = verdict_on("gfx900", &module(&text), &code_of_llc("gfx900", &text));
        assert!(matches!(verdict, Verdict::Agree { .. }), "{body}: {verdict}");
    }
}

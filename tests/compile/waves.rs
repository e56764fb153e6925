//! Atomics whose lanes are combined, and the intrinsics that cross between lanes.

use rayon::prelude::*;
use wavesat::RuleSet;

use super::toolchain::llc;
use super::*;

const INTEGER_OPERATIONS: [&str; 9] = ["add", "sub", "and", "or", "xor", "min", "max", "umin", "umax"];

/// An atomic on one address, inside a divergent branch inside a divergent loop.
#[derive(Clone, Copy, Debug)]
struct Atomic {
    op: &'static str,
    ty: &'static str,
    space: u32,
    is_used: bool,
    is_uniform: bool,
    is_kernel: bool,
}

impl Atomic {
    const PLAIN: Self = Self { op: "add", ty: "i32", space: 3, is_used: true, is_uniform: false, is_kernel: false };

    fn all(is_uniform: bool) -> Vec<Self> {
        let integers = INTEGER_OPERATIONS.into_iter().flat_map(|op| [(op, "i32"), (op, "i64")]);
        let floats = ["fmin", "fmax"].into_iter().flat_map(|op| [(op, "float"), (op, "double")]);
        let variants = |(op, ty)| {
            (0..8).map(move |bits| {
                let (space, is_used, is_kernel) = (1 + (bits & 2), bits & 1 == 0, bits & 4 == 0);
                Self { op, ty, space, is_used, is_uniform, is_kernel }
            })
        };
        integers.chain(floats).flat_map(variants).collect()
    }

    /// The rounds have all lanes, one, every other, the upper half and a random set. Half the lanes then go round again.
    /// `%tag` makes each lane of a call count as an input.
    fn text(self) -> String {
        let Self { op, ty, space, .. } = self;
        let (convention, shared, size) = match self.is_kernel {
            true => ("amdgpu_kernel", "", r#""amdgpu-flat-work-group-size"="72,72""#),
            false => ("", "inreg", ""),
        };
        let operand = if self.is_uniform { "%same" } else { "%own" };
        let keeping = if self.is_used { format!("store {ty} %old, ptr addrspace(1) %slot") } else { String::new() };
        format!(
            r#"define {convention} void @f(ptr addrspace({space}) noalias {shared} %cells,
                    ptr addrspace(1) noalias {shared} %data, i64 {shared} %seed, {ty} {shared} %same, i64 %tag) {size} {{
            entry:
                %id = call i32 @llvm.amdgcn.workitem.id.x()
                %lane = and i32 %id, 63
                %wide = zext i32 %lane to i64
                %random = xor i64 %seed, u0x9e3779b97f4a7c15
                %masks = insertelement <6 x i64> <i64 -1, i64 u0x2000000000, i64 u0x5555555555555555,
                    i64 u0xffffffff00000000, i64 0, i64 -1>, i64 %random, i32 4
                %extra = call i32 @llvm.ctpop.i32(i32 %id)
                %odd = and i32 %extra, 1
                %rounds = add i32 %odd, 5
                br label %loop
            loop:
                %round = phi i32 [ 0, %entry ], [ %next, %join ]
                %mask = extractelement <6 x i64> %masks, i32 %round
                %bit = lshr i64 %mask, %wide
                %takes = trunc i64 %bit to i1
                br i1 %takes, label %race, label %join
            race:
                %cell = getelementptr {ty}, ptr addrspace({space}) %cells, i32 %round
                %slot = getelementptr [6 x {ty}], ptr addrspace(1) %data, i32 %id, i32 %round
                %own = load {ty}, ptr addrspace(1) %slot
                %old = atomicrmw {op} ptr addrspace({space}) %cell, {ty} {operand} syncscope("agent") monotonic,
                    !amdgpu.no.fine.grained.memory !{{}}
                {keeping}
                br label %join
            join:
                %next = add i32 %round, 1
                %again = icmp ult i32 %next, %rounds
                br i1 %again, label %loop, label %done
            done:
                ret void
            }}"#
        )
    }

    /// A callee's second wave has inactive lanes.
    fn verifier(self) -> Verifier {
        verifier().waves(if self.is_kernel { 1 } else { 2 })
    }

    /// Our code, which must agree, and the most lanes in an atomic of it.
    fn compiled(self, compiler: &Compiler) -> (String, u32) {
        let module = module(&self.text());
        let Compiled { assembly: code, functions } = compiler.clone().with_refinements().compile(&module).unwrap();
        let (function, assembly) = (module.function("f").unwrap(), assembly(&code));
        match self.verifier().verify(&module, function, &assembly, Some(&functions[0].refinements)) {
            Verdict::Agree { inputs: 64.., atomic_lanes, .. } => (code, atomic_lanes),
            verdict => panic!("{self:?}: {verdict}\n{code}"),
        }
    }
}

/// A compiler that combines lanes at any price, without some groups of rules.
fn combining_without(groups: &[&str]) -> Compiler {
    let mut rules = RuleSet::built_in().clone();
    groups.iter().for_each(|group| rules.remove(group).unwrap());
    compiler().rules(rules).contention(100_000)
}

fn check_expansion(compiler: &Compiler, is_uniform: bool, is_expected: fn(&str) -> bool) {
    Atomic::all(is_uniform).into_par_iter().for_each(|atomic| {
        let (code, lanes) = atomic.compiled(compiler);
        assert!(lanes == 1 && is_expected(&code), "{atomic:?} has {lanes} lanes in\n{code}");
    });
}

#[test]
fn a_uniform_operand_needs_no_other_lane() {
    check_expansion(&combining_without(&[]), true, |code| !code.contains("row_") && !code.contains("v_writelane"));
}

#[test]
fn dpp_combines_every_operation() {
    check_expansion(&combining_without(&[]), false, |code| code.contains("row_bcast"));
}

#[test]
fn a_loop_combines_every_operation() {
    check_expansion(&combining_without(&["wave/dpp"]), false, |code| {
        !code.contains("row_") && code.contains("v_readlane")
    });
}

#[test]
#[ignore = "needs LLVM 22"]
fn both_strategies_of_llc_pass_the_same_test() {
    for (strategy, is_uniform) in [("DPP", false), ("Iterative", false), ("DPP", true)] {
        let atomics = Atomic::all(is_uniform);
        let named = |at: usize| atomics[at].text().replace("@f(", &format!("@f{at}("));
        let option = format!("-amdgpu-atomic-optimizer-strategy={strategy}");
        let text: String = (0..atomics.len()).map(named).collect();
        let (module, assembly) = (module(&text), assembly(&llc(&text, &[&option])));
        module.definitions().zip(atomics).collect::<Vec<_>>().into_par_iter().for_each(|(function, atomic)| {
            let verdict = atomic.verifier().verify(&module, function, &assembly, None);
            assert!(matches!(verdict, Verdict::Agree { inputs: 64.., .. }), "{strategy}, {atomic:?}: {verdict}");
        });
    }
}

#[test]
fn volatile_atomics_stay_plain() {
    let atomic = Atomic { op: "volatile add", ..Atomic::PLAIN };
    assert_eq!(atomic.compiled(&combining_without(&[])).1, 64);
}

#[test]
fn contention_decides_whether_lanes_are_combined() {
    let lanes = |contention| Atomic::PLAIN.compiled(&compiler().contention(contention)).1;
    assert_eq!([lanes(0), lanes(1000)], [64, 1]);
}

#[test]
fn sums_of_floats_are_combined_only_on_request() {
    for (op, is_uniform) in [("fadd", false), ("fadd", true), ("fsub", false), ("fsub", true)] {
        let atomic = Atomic { op, ty: "float", is_uniform, ..Atomic::PLAIN };
        assert_eq!(atomic.compiled(&combining_without(&[])).1, 64, "{atomic:?}");

        // Sums of small whole numbers are exact, so they agree in any order.
        let (op, operand) = (atomic.op, if is_uniform { "2.0" } else { "%value" });
        let exact = module(&format!(
            "@cell = internal addrspace(1) global float 1000.0
             define float @f(i8 %x) {{
                %value = sitofp i8 %x to float
                %old = atomicrmw {op} ptr addrspace(1) @cell, float {operand} monotonic
                ret float %old
             }}"
        ));
        for compiler in [combining_without(&[]), combining_without(&["wave/dpp"])] {
            let verdict = compiler.reordering_float_atomics(true).verify(&exact, &verifier().waves(2)).remove(0).1;
            assert!(matches!(verdict, Verdict::Agree { atomic_lanes: 1, .. }), "{atomic:?}: {verdict}");
        }
    }
}

#[test]
fn the_intrinsics_that_cross_lanes_agree() {
    verified(&module(&read(in_project("tests/verify/fixtures/lanes.ll"))));
    let controls = [0x1b, 0x103, 0x112, 0x125, 0x130, 0x134, 0x138, 0x13c, 0x140, 0x141, 0x142, 0x143];
    let masks =
        ["i32 14, i32 7, i1 false", "i32 15, i32 15, i1 true", "i32 15, i32 15, i1 false", "i32 5, i32 9, i1 true"];
    let uses = [
        ("i32", "%old", "add"),
        ("i32", "0", "add"),
        ("i32", "-1", "and"),
        ("i32", "0", "sub"),
        ("i64", "%old", "xor"),
    ];
    controls.into_par_iter().for_each(|control| {
        for (masks, (ty, old, op)) in masks.into_iter().flat_map(|masks| uses.map(|it| (masks, it))) {
            verified_on(
                3,
                &module(&format!(
                    "define {ty} @f({ty} %old, {ty} %x) {{
                        %moved = call {ty} @llvm.amdgcn.update.dpp({ty} {old}, {ty} %x, i32 {control}, {masks})
                        %result = {op} {ty} %old, %moved
                        ret {ty} %result
                     }}"
                )),
            );
        }
    });
}

#[test]
fn reductions_agree_in_a_divergent_branch() {
    let shapes = [("i32", ""), ("i64", ""), ("i32", "inreg"), ("i64", "inreg")];
    for (op, (ty, place)) in INTEGER_OPERATIONS.into_iter().flat_map(|op| shapes.map(|shape| (op, shape))) {
        let module = module(&format!(
            "define {ty} @f({ty} {place} %x, i1 %c) {{
             entry: br i1 %c, label %some, label %done
             some:  %all = call {ty} @llvm.amdgcn.wave.reduce.{op}({ty} %x, i32 0)
                    br label %done
             done:  %result = phi {ty} [ %x, %entry ], [ %all, %some ]
                    ret {ty} %result
             }}"
        ));
        for compiler in [compiler(), combining_without(&["wave/dpp"])] {
            let verdict = compiler.verify(&module, &verifier().waves(4)).remove(0).1;
            assert!(matches!(verdict, Verdict::Agree { .. }), "{op} {ty} {place}: {verdict}");
        }
    }
}

#[test]
fn fixed_patterns_become_dpp() {
    let by_address = |pattern: &str| {
        format!(
            "%low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
             %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)
             %source = {pattern}
             %address = shl i32 %source, 2
             %y = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %x)"
        )
    };
    let swizzle = |pattern: u32| format!("%y = call i32 @llvm.amdgcn.ds.swizzle(i32 %x, i32 {pattern})");
    for (body, expected) in [
        (by_address("xor i32 %lane, 1"), "quad_perm:[1,0,3,2]"),
        (by_address("xor i32 %lane, 15"), "row_mirror"),
        (by_address("xor i32 %lane, 32"), "ds_bpermute_b32"),
        (swizzle(0x801b), "quad_perm:[3,2,1,0]"),
        (swizzle(0x1c1f), "row_half_mirror"),
        (swizzle(0x401f), "ds_swizzle_b32"),
    ] {
        let code = verified(&module(&format!("define i32 @f(i32 %x) {{\n{body}\nret i32 %y\n}}"))).assembly;
        assert!(code.contains(expected), "no {expected} in\n{code}");
    }
}

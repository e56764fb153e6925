//! What differs by processor: spellings, lanes, hazards, counters and pairs.

use super::*;

const IDENTITY: &str = "define i32 @f(i32 %a, i32 %b) { ret i32 %a }";

fn processor(name: &str, lanes: u32) -> &'static Processor {
    Processor::named(name).unwrap().with_lanes(lanes).unwrap()
}

fn verdict(processor: &'static Processor, ir: &str, body: &str) -> Verdict {
    let module = module(ir);
    Verifier::new(processor).waves(4).verify(&module, module.function("f").unwrap(), &code_of_f(body), None)
}

fn binary(operation: &str) -> String {
    format!("define i32 @f(i32 %a, i32 %b) {{ %r = {operation} i32 %a, %b\n ret i32 %r }}")
}

#[test]
fn each_generation_has_its_own_name_for_a_sum() {
    let sums = [
        (processor("gfx600", 64), "v_add_i32_e32 v0, vcc, v0, v1"),
        (processor("gfx803", 64), "v_add_u32_e32 v0, vcc, v0, v1"),
        (processor("gfx900", 64), "v_add_co_u32_e32 v0, vcc, v0, v1"),
        (processor("gfx1030", 32), "v_add_co_u32 v0, vcc_lo, v0, v1"),
    ];
    for (one, (processor, _)) in sums.iter().enumerate() {
        for (other, (_, code)) in sums.iter().enumerate() {
            let found = verdict(processor, &binary("add"), code);
            assert_eq!(matches!(found, Verdict::Agree { .. }), one == other, "{} {code}: {found}", processor.name);
        }
    }
}

#[test]
fn the_ir_sees_the_lanes_of_the_wave() {
    let ir = "define i32 @f() { %r = call i32 @llvm.amdgcn.wavefrontsize()\n ret i32 %r }
              declare i32 @llvm.amdgcn.wavefrontsize()";
    assert_agrees(&verdict(processor("gfx1030", 32), ir, "v_mov_b32 v0, 32"), "32");
    assert_differs(&verdict(processor("gfx1030", 64), ir, "v_mov_b32 v0, 32"), "the IR gives", "64");
}

#[test]
fn a_narrow_result_keeps_the_upper_half_from_gfx10_on() {
    let ir = "define i32 @f(i32 %a) { %r = and i32 %a, 65535\n ret i32 %r }";
    assert_agrees(&verdict(processor("gfx900", 64), ir, "v_max_u16 v0, v0, v0"), "cleared");
    assert_differs(&verdict(processor("gfx1030", 32), ir, "v_max_u16 v0, v0, v0"), "the IR gives", "kept");
    assert_agrees(&verdict(processor("gfx1100", 32), ir, "v_mov_b16 v0.h, 0"), "named");
}

#[test]
fn each_hazard_needs_its_cure() {
    let (cdna, rdna, wide) = (processor("gfx942", 64), processor("gfx1100", 32), processor("gfx1100", 64));
    let upper = "v_mov_b32_sdwa v2, v1 dst_sel:WORD_1 dst_unused:UNUSED_PAD";
    let across = "v_mov_b32 v2, 0\ns_mov_b64 exec, exec\nv_mov_b32 v3, 0";
    let masked = "v_cndmask_b32 v2, 0, 1, s[4:5]\ns_mov_b32 s4, 0";
    let store = "buffer_store_dword v1, off, s[0:3], s32";
    let (results, five) = ("s_waitcnt_depctr depctr_va_vdst(0)", "v_mov_b32 v4, 0\n".repeat(5));
    for (processor, first, too_little, cure, second, hazard) in [
        (cdna, "v_rcp_f32 v2, v1", "", "s_nop 0", "v_mov_b32 v3, v2", "transcendental-result"),
        (cdna, upper, "", "s_nop 0", "v_mov_b32 v3, v2", "partial-result"),
        (cdna, "v_cmp_eq_u32 vcc, v0, v1", "s_nop 0", "s_nop 1", "v_cndmask_b32 v2, v0, v1, vcc", "scalar-result"),
        (cdna, "v_mov_b32 v2, 0", "", "s_nop 0", "v_readfirstlane_b32 s4, v2", "lane-source"),
        (cdna, "v_dot4_u32_u8 v2, v0, v1, 0", "s_nop 1", "s_nop 2", "v_mov_b32 v3, v2", "dot-result"),
        (rdna, "v_rcp_f32 v2, v1", "s_nop 9", results, "v_mov_b32 v3, v2", "transcendental-use"),
        (rdna, "v_rcp_f32 v2, v1", &five, &five.repeat(2), "v_mov_b32 v3, v2", "transcendental-use"),
        (
            rdna,
            "v_cmpx_eq_u32 v0, v0",
            "s_nop 9",
            "v_mov_b32 v1, v1",
            "v_permlanex16_b32 v2, v1, 0, 0",
            "permuted-lanes",
        ),
        (wide, across, "s_nop 9", results, "v_or_b32 v4, v2, v3", "partial-forwarding"),
        (wide, masked, results, "s_waitcnt_depctr 0xfffe", "s_mov_b32 s6, s4", "mask-then-scalar"),
        (processor("gfx600", 64), store, "s_nop 7", "s_waitcnt expcnt(0)", "v_mov_b32 v1, 0", "unsent-data"),
    ] {
        let with = |between| verdict(processor, IDENTITY, &format!("{first}\n{between}\n{second}"));
        assert_differs(&with(too_little), hazard, hazard);
        assert_agrees(&with(cure), hazard);
    }
}

#[test]
fn a_store_with_its_own_counter_does_not_push_a_load_out() {
    let code = "buffer_store_dword v0, off, s[0:3], s32
                buffer_load_dword v0, off, s[0:3], s32
                s_nop 0
                buffer_store_dword v1, off, s[0:3], s32 offset:4
                s_waitcnt vmcnt(1)";
    assert_agrees(&verdict(processor("gfx900", 64), IDENTITY, code), "one counter");
    assert_differs(&verdict(processor("gfx1030", 32), IDENTITY, code), "before a wait", "two counters");
}

#[test]
fn a_pair_reads_before_it_writes_and_keeps_to_its_banks() {
    let run = |pair: &str| verdict(processor("gfx1100", 32), IDENTITY, &format!("{pair}\nv_mov_b32 v0, v3"));
    assert_agrees(&run("v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v3, v0"), "old value");
    assert_not_judged(&run("v_dual_mov_b32 v1, v1 :: v_dual_mov_b32 v3, v0"), "even", "destinations");
    assert_not_judged(&run("v_dual_mov_b32 v2, v4 :: v_dual_mov_b32 v3, v0"), "bank", "sources");
}

#[test]
fn registers_and_limits_are_those_of_the_processor() {
    let through = |agpr| format!("v_accvgpr_write_b32 a{agpr}, v0\nv_accvgpr_read_b32 v0, a{agpr}");
    let cdna = processor("gfx90a", 64);
    assert_agrees(&verdict(cdna, IDENTITY, &through(31)), "AGPR");
    assert_differs(&verdict(cdna, IDENTITY, &through(32)), "callee-saved", "kept AGPR");
    assert_not_judged(&verdict(cdna, IDENTITY, "v_lshlrev_b64 v[3:4], 1, v[0:1]"), "v[3:4]", "odd tuple");

    let ir = "define i32 @f(ptr addrspace(3) %p) { %r = load i32, ptr addrspace(3) %p\n ret i32 %r }";
    let (old, load) = (processor("gfx803", 64), "ds_read_b32 v0, v0\ns_waitcnt lgkmcnt(0)");
    assert_differs(&verdict(old, ir, load), "m0", "no limit set");
    assert_agrees(&verdict(old, ir, &format!("s_mov_b32 m0, -1\n{load}")), "limit set");
}

/// The results are worked out from AMD's pseudocode.
#[test]
fn dot_products_take_their_signs() {
    let module = module("define i32 @f(i32 %a, i32 %b, i32 %c) { ret i32 %a }");
    for (name, instruction, expected) in [
        ("gfx906", "v_dot4_u32_u8 v0, v0, v1, v2", 255 * 2 + 3 * 254 + 10),
        ("gfx906", "v_dot4_i32_i8 v0, v0, v1, v2", -2 - 6 + 10),
        ("gfx906", "v_dot2_i32_i16 v0, v0, v1, v2", -2 - 6 + 10),
        ("gfx906", "v_dot8_u32_u4 v0, v0, v1, v2", 15 * 2 + 3 * 14 + 10),
        ("gfx1100", "v_dot4_i32_iu8 v0, v0, v1, v2 neg_lo:[1,1,0]", -2 - 6 + 10),
        ("gfx1100", "v_dot4_i32_iu8 v0, v0, v1, v2 neg_lo:[1,0,0]", -2 + 3 * 254 + 10),
        ("gfx1100", "v_dot4_i32_iu8 v0, v0, v1, v2 neg_lo:[0,1,0]", 255 * 2 - 6 + 10),
    ] {
        let operands =
            if instruction.contains("dot2") { ["0x3ffff", "0xfffe0002", "10"] } else { ["0x300ff", "0xfe0002", "10"] };
        let verifier = Verifier::new(Processor::named(name).unwrap());
        let result = verifier.run(&module, module.function("f").unwrap(), &code_of_f(instruction), &operands).unwrap();
        assert!(result.to_string().starts_with(&format!("{expected:#010x}")), "{instruction}: {result}");
    }
}

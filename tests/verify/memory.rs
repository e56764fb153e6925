//! What the IR determines of memory, and what it leaves to the compiler.

use super::*;

#[test]
fn the_address_of_an_alloca_is_the_compilers_but_its_contents_are_not() {
    let ir = "define { ptr addrspace(5), i32 } @f(i32 %x) {
        %p = alloca i32, addrspace(5)
        store i32 %x, ptr addrspace(5) %p
        %y = load i32, ptr addrspace(5) %p
        %one = insertvalue { ptr addrspace(5), i32 } poison, ptr addrspace(5) %p, 0
        %two = insertvalue { ptr addrspace(5), i32 } %one, i32 %y, 1
        ret { ptr addrspace(5), i32 } %two
    }";
    assert_agrees(&verify_f(ir, "v_mov_b32 v1, v0\nv_mov_b32 v0, 12", None), "any address");
    assert_differs(&verify_f(ir, "v_mov_b32 v1, 0", None), "the IR gives", "other contents");
}

#[test]
fn what_is_undefined_in_memory_is_not_compared() {
    let reading = |lines: &str| {
        let ir = format!(
            "define i32 @f(i32 %x) {{ %p = alloca [2 x i32], addrspace(5)  store i32 %x, ptr addrspace(5) %p
             {lines}  %y = load i32, ptr addrspace(5) %q  ret i32 %y }}"
        );
        verify_f(&ir, "", None)
    };
    let at = |offset| format!("%q = getelementptr i8, ptr addrspace(5) %p, i32 {offset}");
    assert_agrees(&reading(&at(0)), "what was stored");
    for lines in [at(4), at(8), format!("{} call void @llvm.lifetime.start(ptr addrspace(5) %p)", at(0))] {
        assert_not_judged(&reading(&lines), "no input", &lines);
    }
}

#[test]
fn casts_keep_null() {
    let ir = "define ptr addrspace(3) @f(i1 %c) {
        %p = select i1 %c, ptr null, ptr addrspacecast (ptr addrspace(3) inttoptr (i32 8 to ptr addrspace(3)) to ptr)
        %q = addrspacecast ptr %p to ptr addrspace(3)
        ret ptr addrspace(3) %q
    }";
    let code = |null| format!("v_and_b32 v0, 1, v0\nv_cmp_eq_u32 vcc, 1, v0\nv_cndmask_b32_e64 v0, 8, {null}, vcc");
    assert_agrees(&verify_f(ir, &code(-1), None), "all ones");
    assert_differs(&verify_f(ir, &code(0), None), "the IR gives", "zero");
}

#[test]
fn scalar_loads_end_in_any_order_and_drop_the_low_bits() {
    let ir = "define i32 @f(ptr addrspace(4) inreg %p) { %x = load i32, ptr addrspace(4) %p, align 4  ret i32 %x }";
    let code = |wait| {
        format!("s_load_dword s4, s[16:17], 0\ns_load_dword s5, s[16:17], 4\n{wait}\nv_mov_b32 v0, s4\ns_waitcnt 0")
    };
    assert_agrees(&verify_f(ir, &code("s_waitcnt lgkmcnt(0)"), None), "all are waited for");
    assert_differs(&verify_f(ir, &code("s_waitcnt lgkmcnt(1)"), None), "before a wait", "one is left");
    let unaligned = ir.replace("align 4", "align 1");
    assert_differs(&verify_f(&unaligned, &code("s_waitcnt lgkmcnt(0)"), None), "the IR gives", "not aligned");
}

#[test]
fn pairs_and_halves_reach_their_places() {
    let ir = "define <2 x i16> @f(ptr addrspace(3) %p) {
        %near = getelementptr i8, ptr addrspace(3) %p, i32 258
        %a = load i16, ptr addrspace(3) %p, align 4
        %b = load i16, ptr addrspace(3) %near
        %one = insertelement <2 x i16> poison, i16 %a, i32 0
        %two = insertelement <2 x i16> %one, i16 %b, i32 1
        ret <2 x i16> %two
    }";
    let halves = "ds_read_u16_d16_hi v1, v0 offset:258\nds_read_u16_d16 v1, v0\ns_waitcnt 0\nv_mov_b32 v0, v1";
    let pair = "ds_read2st64_b32 v[0:1], v0 offset1:1\ns_mov_b32 s4, 0xffff\ns_waitcnt 0\nv_bfi_b32 v0, s4, v0, v1";
    for (code, damaged) in [(halves, halves.replace("u16_d16 ", "u16 ")), (pair, pair.replace("2st64", "2"))] {
        assert_agrees(&verify_f(ir, code, None), code);
        assert_differs(&verify_f(ir, &damaged, None), "the IR gives", &damaged);
    }
}

#[test]
fn only_a_kernel_gives_lds_an_address() {
    let ir = "@cell = addrspace(3) global i32 poison
        define void @f() { store i32 1, ptr addrspace(3) @cell  ret void }";
    assert_not_judged(&verify_f(ir, "", None), "`@cell` outside a kernel", "a function");
}

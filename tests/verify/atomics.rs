//! Atomics that race: every serial order of the lanes is right, and nothing else is.

use super::*;

const ADD: &str = "define i32 @f(ptr addrspace(3) inreg %p, i32 %x) {
    %old = atomicrmw add ptr addrspace(3) %p, i32 %x monotonic
    ret i32 %old
}";

/// A kernel for each operation, width and memory. Its lanes race inside a branch that a mask argument decides.
pub fn every_operation() -> String {
    let integers = "xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat".split(' ');
    let integers = integers.flat_map(|op| [(op, "i32"), (op, "i64")]).chain([("or", "i8"), ("max", "i16")]);
    let floats = ["fmin", "fmax"].into_iter().flat_map(|op| [(op, "float"), (op, "double")]);
    let kernel = |((op, ty), space): ((&str, &str), u32)| {
        format!(
            "define amdgpu_kernel void @{op}.{ty}.{space}(ptr addrspace({space}) %cell, ptr addrspace(1) %data, i64 %mask) {{
                %id = call i32 @llvm.amdgcn.workitem.id.x()
                %slot = getelementptr {ty}, ptr addrspace(1) %data, i32 %id
                %lane = and i32 %id, 63
                %wide = zext i32 %lane to i64
                %bit = lshr i64 %mask, %wide
                %skips = trunc i64 %bit to i1
                br i1 %skips, label %done, label %race
            race:
                %value = load {ty}, ptr addrspace(1) %slot
                %old = atomicrmw {op} ptr addrspace({space}) %cell, {ty} %value syncscope(\"agent\") monotonic, !amdgpu.no.fine.grained.memory !{{}}
                store {ty} %old, ptr addrspace(1) %slot
                br label %done
            done:
                ret void
            }}\n"
        )
    };
    integers.chain(floats).flat_map(|operation| [(operation, 1), (operation, 3)]).map(kernel).collect()
}

fn most_lanes(verdict: Verdict) -> u32 {
    let Verdict::Agree { atomic_lanes, .. } = verdict else { panic!("{verdict}") };
    atomic_lanes
}

#[test]
fn any_order_of_the_lanes_agrees() {
    let add = "ds_add_rtn_u32 v0, v1, v0\ns_waitcnt 0";
    let verdict = |body: &str| {
        verify_f(ADD, &format!("v_mov_b32 v1, s16\ns_mov_b64 s[4:5], exec\n{body}\ns_mov_b64 exec, s[4:5]"), None)
    };
    assert_eq!(most_lanes(verdict(add)), 64);
    let from_the_top = format!(
        "s_mov_b64 s[6:7], exec
        .Lnext: s_flbit_i32_b64 s8, s[6:7]\ns_sub_u32 s8, 63, s8\ns_lshl_b64 exec, 1, s8
        {add}\ns_andn2_b64 s[6:7], s[6:7], exec\ns_cbranch_scc1 .Lnext"
    );
    assert_eq!(most_lanes(verdict(&from_the_top)), 1);
    let odd_then_even = format!(
        "s_mov_b32 s6, 0xaaaaaaaa\ns_mov_b32 s7, s6\ns_and_b64 exec, exec, s[6:7]\n{add}\ns_andn2_b64 exec, s[4:5], s[6:7]\n{add}"
    );
    assert_eq!(most_lanes(verdict(&odd_then_even)), 32);
}

#[test]
fn what_no_order_gives_differs() {
    let start = "v_mov_b32 v1, s16\nds_read_b32 v2, v1\ns_waitcnt 0";
    let lost_updates = format!("{start}\nv_add_u32 v0, v0, v2\nds_write_b32 v1, v0\nv_mov_b32 v0, v2");
    assert_differs(&verify_f(ADD, &lost_updates, None), "the IR", "a load and a store");
    let same_old_value = format!("{start}\nds_add_u32 v1, v0\nv_mov_b32 v0, v2");
    assert_differs(&verify_f(ADD, &same_old_value, None), "the IR gives", "every lane is first");
}

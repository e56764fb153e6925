//! Values that move between lanes.

use wavesat::target::{DppControl, Swizzle};

use super::*;

fn update_dpp(name: &str, code: u32, masks: &str) -> String {
    format!(
        "define i32 @{name}(i32 %old, i32 %x) {{
            %y = call i32 @llvm.amdgcn.update.dpp(i32 %old, i32 %x, i32 {code}, {masks})
            ret i32 %y
        }}\n"
    )
}

/// A function for each kind of control.
pub fn every_dpp_control() -> String {
    let codes = [0x1b, 0x103, 0x112, 0x125, 0x130, 0x134, 0x138, 0x13c, 0x140, 0x141, 0x142, 0x143];
    let both = |code| {
        update_dpp(&format!("kept{code}"), code, "i32 14, i32 7, i1 false")
            + &update_dpp(&format!("zeroed{code}"), code, "i32 15, i32 15, i1 true")
    };
    codes.map(both).concat()
}

/// A function for each integer reduction, of a value that differs from lane to lane and of one that does not.
pub fn every_reduction() -> String {
    let function = |op, ty, kind| {
        format!(
            "define {ty} @{op}.{ty}.{kind}({ty} {kind} %x) {{
                %all = call {ty} @llvm.amdgcn.wave.reduce.{op}({ty} %x, i32 0)
                ret {ty} %all
            }}\n"
        )
    };
    let ops = ["add", "sub", "and", "or", "xor", "min", "max", "umin", "umax"];
    ops.map(|op| {
        [function(op, "i32", "noundef"), function(op, "i64", "noundef"), function(op, "i32", "inreg")].concat()
    })
    .concat()
}

/// `llc` only passes a control on, so its code cannot show that these are right. They are worked out from AMD's manual.
#[test]
fn patterns_read_the_lanes_that_amd_documents() {
    let sources = |code| {
        [0, 5, 16, 47, 63].map(|lane| DppControl::from_code(code).unwrap().source(lane).map_or(-1, |it| it as i32))
    };
    for (code, expected) in [
        (0xb1, [1, 4, 17, 46, 62]),
        (0x102, [2, 7, 18, -1, -1]),
        (0x112, [-1, 3, -1, 45, 61]),
        (0x122, [14, 3, 30, 45, 61]),
        (0x130, [1, 6, 17, 48, -1]),
        (0x134, [1, 6, 17, 48, 0]),
        (0x138, [-1, 4, 15, 46, 62]),
        (0x13c, [63, 4, 15, 46, 62]),
        (0x140, [15, 10, 31, 32, 48]),
        (0x141, [7, 2, 23, 40, 56]),
        (0x142, [-1, -1, 15, 31, 47]),
        (0x143, [-1, -1, -1, 31, 31]),
    ] {
        assert_eq!(sources(code), expected, "{code:#x}");
    }
    for (pattern, expected) in
        [(0x041f, [1, 0, 3, 32]), (0x801b, [3, 2, 1, 34]), (0xe000, [0, 16, 8, 48]), (0xe010, [0, 8, 4, 40])]
    {
        assert_eq!([0, 1, 2, 33].map(|lane| Swizzle(pattern).source(lane)), expected, "{pattern:#x}");
    }
}

#[test]
fn dpp_keeps_or_zeroes_a_lane_with_no_source() {
    let (ir, code) = (update_dpp("f", 0x111, "i32 15, i32 15, i1 false"), "v_mov_b32_dpp v0, v1 row_shr:1");
    assert_agrees(&verify_f(&ir, code, None), "kept");
    for damage in [" bound_ctrl:1", " row_mask:0x7", " bank_mask:0xe", "0"] {
        assert_differs(&verify_f(&ir, &format!("{code}{damage}"), None), "the IR gives", damage);
    }
}

#[test]
fn dpp_and_lane_selects_have_their_hazards() {
    let ir = update_dpp("f", 0x111, "i32 15, i32 15, i1 false");
    let dpp = "v_mov_b32_dpp v0, v1 row_shr:1";
    for (first, wait_states, second, hazard) in [
        ("v_mov_b32 v1, v1", 2, dpp, "dpp-source"),
        ("v_cmp_eq_u32_e64 exec, v1, v1", 5, dpp, "dpp-lanes"),
        ("v_readfirstlane_b32 s4, v1", 4, &format!("v_readlane_b32 s4, v1, s4\n{dpp}"), "lane-select"),
    ] {
        let code = |nops: usize| format!("{first}\n{}{second}", "s_nop 0\n".repeat(nops));
        assert_agrees(&verify_f(&ir, &code(wait_states), None), hazard);
        assert_differs(&verify_f(&ir, &code(wait_states - 1), None), hazard, hazard);
    }
}

#[test]
fn a_permute_with_a_fixed_pattern_is_a_dpp() {
    let ir = "define i32 @f(i32 %x) {
        %low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
        %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)
        %other = xor i32 %lane, 7
        %address = shl i32 %other, 2
        %y = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %x)
        ret i32 %y
    }";
    for code in [
        "v_mov_b32 v0, v0 row_half_mirror bound_ctrl:1",
        "ds_swizzle_b32 v0, v0 offset:swizzle(REVERSE,8)\ns_waitcnt 0",
    ] {
        assert_agrees(&verify_f(ir, code, None), code);
    }
    assert_differs(&verify_f(ir, "v_mov_b32 v0, v0 row_half_mirror", None), "the IR gives", "an inactive source");
}

#[test]
fn whole_wave_mode_reads_inactive_lanes_and_must_spare_them() {
    let ir = "define i32 @f(i32 %x) {
        %set = call i32 @llvm.amdgcn.set.inactive(i32 %x, i32 9)
        %last = call i32 @llvm.amdgcn.readlane(i32 %set, i32 63)
        %all = call i32 @llvm.amdgcn.strict.wwm(i32 %last)
        ret i32 %all
    }";
    let read = "v_readlane_b32 s4, v0, 63";
    let right = format!("{read}\ns_bitcmp1_b64 exec, 63\ns_cselect_b32 s4, s4, 9\nv_mov_b32 v0, s4");
    assert_agrees(&verify_f(ir, &right, None), "by a select");
    assert_differs(&verify_f(ir, &format!("{read}\nv_mov_b32 v0, s4"), None), "the IR gives", "not set");
    let careless = format!("s_not_b64 exec, exec\nv_mov_b32 v0, 9\ns_not_b64 exec, exec\n{read}\nv_mov_b32 v0, s4");
    assert_differs(&verify_f(ir, &careless, None), "inactive at the call", "not spared");
}

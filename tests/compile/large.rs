//! Functions that outgrow the registers, the offsets of the stack, or the reach of a branch.

use super::*;

/// A kernel that keeps so many words from `%in` across a divergent loop, with a buffer on its stack.
fn crowded(words: u32, is_scalar: bool, stack_words: u32, attributes: &str) -> String {
    let lanes = words / 2;
    let from = if is_scalar { "ptr addrspace(4) %in" } else { "ptr addrspace(1) %own" };
    format!(
        r#"define amdgpu_kernel void @f(ptr addrspace(4) %in, ptr addrspace(1) %out, i32 %n) {attributes} {{
        entry:
            %buffer = alloca [{stack_words} x i32], addrspace(5)
            %id = call i32 @llvm.amdgcn.workitem.id.x()
            %own = getelementptr [1024 x i32], ptr addrspace(1) %out, i32 %id
            %kept = load <{lanes} x i64>, {from}, align 4
            %last = getelementptr i32, ptr addrspace(5) %buffer, i32 {}
            store volatile i32 %n, ptr addrspace(5) %last
            br label %loop
        loop:
            %round = phi i32 [ %id, %entry ], [ %next, %loop ]
            %sums = phi <{lanes} x i64> [ zeroinitializer, %entry ], [ %more, %loop ]
            %more = add <{lanes} x i64> %sums, %kept
            store volatile i32 %round, ptr addrspace(1) %own
            %next = lshr i32 %round, 2
            %again = icmp ne i32 %next, 0
            br i1 %again, label %loop, label %done
        done:
            %back = load volatile i32, ptr addrspace(5) %last
            %wide = zext i32 %back to i64
            %all = insertelement <{lanes} x i64> %more, i64 %wide, i32 1
            store <{lanes} x i64> %all, ptr addrspace(1) %own, align 4
            ret void
        }}"#,
        stack_words - 1
    )
}

/// A number in the metadata of a kernel.
fn stated(code: &str, key: &str) -> u32 {
    code.lines().find_map(|line| line.split_once(&format!(".{key}:"))?.1.trim().parse().ok()).expect(key)
}

#[test]
fn spills_keep_within_the_attributes() {
    for (words, is_scalar, stack_words, attributes, most) in [
        (40, false, 1, "", 64),
        (20, false, 1, r#""amdgpu-num-vgpr"="24""#, 24),
        (20, false, 1, r#""amdgpu-waves-per-eu"="10,10" "amdgpu-flat-work-group-size"="1,256""#, 24),
        (120, true, 1, "", 64),
        (40, false, 1020, "", 64),
        (120, true, 20_000, "", 64),
    ] {
        let text = crowded(words, is_scalar, stack_words, attributes);
        let code = verified_on(4, &module(&text)).assembly;
        let spills = stated(&code, if is_scalar { "sgpr_spill_count" } else { "vgpr_spill_count" });
        assert!(spills > 0 && stated(&code, "vgpr_count") <= most, "{code}");
        assert!(stated(&code, "private_segment_fixed_size") >= 4 * (stack_words + stated(&code, "vgpr_spill_count")));
        // A callee must also save the registers of its caller, beyond all that.
        verified_on(2, &module(&text.replace("amdgpu_kernel", "").replacen("%in,", "inreg %in,", 1)));
    }
}

#[test]
fn a_large_frame_survives_a_call() {
    verified_on(
        2,
        &module(
            "define i32 @outer(i32 %x) {
                %buffer = alloca [9000 x i32], align 256, addrspace(5)
                %index = urem i32 %x, 9000
                %cell = getelementptr i32, ptr addrspace(5) %buffer, i32 %index
                store i32 %x, ptr addrspace(5) %cell
                %got = call i32 @inner(ptr addrspace(5) %cell, i32 %index)
                %back = load i32, ptr addrspace(5) %cell
                %sum = add i32 %got, %back
                ret i32 %sum
            }
            define i32 @inner(ptr addrspace(5) %cell, i32 %x) {
                %buffer = alloca [9000 x i32], addrspace(5)
                %index = urem i32 %x, 9000
                %own = getelementptr i32, ptr addrspace(5) %buffer, i32 %index
                store volatile i32 -1, ptr addrspace(5) %own
                %old = load i32, ptr addrspace(5) %cell
                store i32 %index, ptr addrspace(5) %cell
                ret i32 %old
            }",
        ),
    );
}

/// In registers, each would be a vector of too many bytes.
#[test]
fn allocas_of_many_small_parts_compile() {
    for (size, whole) in [(100, "i32"), (128, "<16 x i64>")] {
        let index = if size == 100 { "%index" } else { "3" };
        let text = format!(
            r#"define i8 @f(i32 %x, {whole} %all) "amdgpu-flat-work-group-size"="1,64" {{
                %buffer = alloca [{size} x i8], align 8, addrspace(5)
                store {whole} %all, ptr addrspace(5) %buffer, align 8
                %index = and i32 %x, 3
                %cell = getelementptr i8, ptr addrspace(5) %buffer, i32 {index}
                %byte = load i8, ptr addrspace(5) %cell
                ret i8 %byte
            }}"#
        );
        verified_on(2, &module(&text));
    }
}

/// A loop of over 128 KB, which a uniform and a divergent branch may skip.
pub fn long_branches() -> String {
    let step = |at| format!("%m{at} = mul i32 %v{at}, %v{at}\n%v{} = xor i32 %m{at}, {}\n", at + 1, 1000 + at);
    format!(
        "define i32 @f(i32 %x, i1 %c, i1 inreg %s) {{
         entry: br i1 %s, label %inner, label %done
         inner: br i1 %c, label %loop, label %done
         loop:  %v0 = phi i32 [ %x, %inner ], [ %v9000, %loop ]
                %again = phi i1 [ true, %inner ], [ false, %loop ]
                {}
                br i1 %again, label %loop, label %done
         done:  %result = phi i32 [ 1, %entry ], [ 2, %inner ], [ %v9000, %loop ]
                ret i32 %result
         }}",
        (0..9000).map(step).collect::<String>()
    )
}

#[test]
fn long_branches_reach() {
    let code = verified_on(1, &module(&long_branches())).assembly;
    assert!(8 * instructions(&code).count() > 128 << 10);
}

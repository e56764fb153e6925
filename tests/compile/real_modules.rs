//! The odds and ends that device libraries and compilers leave in a module.

use super::*;

/// The body of `i32 @f(i32 %x, ptr addrspace(1) %p)` up to its `ret i32 %r`, and words that its code must have.
const CASES: [(&str, &str); 16] = [
    (
        "%c = icmp eq i32 %x, 1\nbr i1 %c, label %bad, label %good\nbad: call void @llvm.trap()\nunreachable
         good: %r = add i32 %x, 1",
        "s_trap",
    ),
    ("%e = call i64 @llvm.read_register.i64(metadata !{!\"exec\"})\n%r = trunc i64 %e to i32", "exec"),
    ("%r = call i32 @llvm.read_register.i32(metadata !{!\"exec_hi\"})", "exec"),
    ("%m = call i64 @llvm.amdgcn.icmp.i64.i32(i32 %x, i32 9, i32 36)\n%r = trunc i64 %m to i32", "v_cmp"),
    (
        "%y = bitcast i32 %x to float\n%m = call i64 @llvm.amdgcn.fcmp.i64.f32(float %y, float 1.0, i32 4)
         %r = trunc i64 %m to i32",
        "v_cmp",
    ),
    ("%c = icmp sge i32 %x, 3\n%m = call i64 @llvm.amdgcn.ballot.i64(i1 %c)\n%r = trunc i64 %m to i32", "v_cmp"),
    ("%r = call i32 @llvm.amdgcn.wavefrontsize()", "v_mov_b32_e32 v0, 64"),
    ("call void @llvm.amdgcn.s.sleep(i32 2)\n%r = add i32 %x, 1", "s_sleep"),
    ("call void @llvm.amdgcn.s.sendmsg(i32 1, i32 %x)\n%r = add i32 %x, 1", "s_sendmsg"),
    (
        "%r = atomicrmw uinc_wrap ptr addrspace(1) %p, i32 %x syncscope(\"agent\") monotonic, \
         !amdgpu.no.fine.grained.memory !{}",
        "global_atomic_inc",
    ),
    ("%r = load i32, ptr addrspace(1) %p, !nontemporal !{i32 1}", "glc slc"),
    ("%r = call fastcc i32 @fast(i32 %x)", "s_swappc_b64"),
    ("store i32 1, ptr addrspace(1) %p\ncall void asm sideeffect \"\", \"~{memory}\"()\n%r = load i32, ptr addrspace(1) %p", "global_load"),
    ("%r = call i32 asm sideeffect \"; barrier\", \"=v,0\"(i32 %x)", "s_setpc_b64"),
    (
        "%size = call i32 @llvm.amdgcn.wavefrontsize()\n%c = icmp eq i32 %size, 32\nbr i1 %c, label %other, label %own
         other: %y = call i32 @llvm.amdgcn.permlanex16.i32(i32 %x, i32 %x, i32 0, i32 0, i1 false, i1 false)\nret i32 %y
         own: %r = add i32 %x, 1",
        "v_add_u32",
    ),
    (
        "%version = load i32, ptr addrspace(4) @version\n%c = icmp sgt i32 %version, 10999\nbr i1 %c, label %other, label %own
         other: %y = call i32 @llvm.amdgcn.permlane64.i32(i32 %x)\nret i32 %y
         own: %r = add i32 %x, 1",
        "v_add_u32",
    ),
];

const REST: &str = "@version = linkonce_odr hidden addrspace(4) constant i32 9000
                    define internal fastcc i32 @fast(i32 %x) {\n%y = mul i32 %x, %x\nret i32 %y\n}";

#[test]
fn each_compiles_and_agrees() {
    for (body, words) in CASES {
        let text = format!("define i32 @f(i32 %x, ptr addrspace(1) %p) {{\n{body}\nret i32 %r\n}}\n{REST}");
        let code = verified_on(4, &module(&text)).assembly;
        assert!(code.contains(words), "no {words} in\n{code}");
    }
}

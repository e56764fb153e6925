//! Faults and demands of particular processors.

use super::*;

/// The instructions of a module that agrees with its IR, a line each.
#[track_caller]
fn code(name: &str, text: &str) -> String {
    instructions(&whole(name, text)).map(|line| format!("{line}\n")).collect()
}

#[track_caller]
fn whole(name: &str, text: &str) -> String {
    verified_by(&Compiler::new(name).unwrap(), &module(text)).assembly
}

#[track_caller]
fn assert_differs(name: &str, text: &str, code: &str, words: &str) {
    let verdict = verdict_on(name, &module(text), code);
    assert!(matches!(&verdict, Verdict::Differ(cause) if cause.contains(words)), "{verdict}\n{code}");
}

#[test]
fn a_write_back_is_waited_for() {
    for release in ["store atomic i32 1, ptr addrspace(1) %p release, align 4", "fence release"] {
        for name in ["gfx90a", "gfx942"] {
            let code = code(name, &format!("define void @f(ptr addrspace(1) %p) {{ {release}\n ret void }}"));
            let mut lines = code.lines().skip_while(|line| !line.starts_with("buffer_wbl2")).skip(1);
            let next = lines.find(|line| !line.starts_with("v_"));
            assert_eq!(next, Some("s_waitcnt vmcnt(0)"), "{code}");
        }
    }
}

const WIDE_LOAD: &str = "define <4 x i32> @f(ptr %p) { %v = load <4 x i32>, ptr %p  ret <4 x i32> %v }";

#[test]
fn a_flat_access_that_may_reach_the_stack_goes_by_words_before_gfx9() {
    assert_eq!(code("gfx803", WIDE_LOAD).matches("flat_load_dword ").count(), 4);
    let wide = whole("gfx900", WIDE_LOAD);
    assert_differs("gfx803", WIDE_LOAD, &wide, "more than a word of the stack");

    let neighbours = "define void @f(ptr %p, i32 %a) {
        store i32 %a, ptr %p, align 8  %q = getelementptr inbounds i32, ptr %p, i64 1  store i32 1, ptr %q  ret void }";
    assert_eq!(code("gfx803", neighbours).matches("flat_store_dword ").count(), 2);
    let atomic = "define i64 @f(ptr %p, i64 %a) {
        %v = load atomic i64, ptr %p monotonic, align 8  store atomic i64 %a, ptr %p monotonic, align 8  ret i64 %v }";
    let atomic = code("gfx803", atomic);
    assert!(
        ["flat_load_dwordx2", "flat_store_dwordx2", "buffer_store"].iter().all(|it| atomic.contains(it)),
        "{atomic}"
    );
    let unaware = "define i64 @f(ptr %p) \"amdgpu-no-implicitarg-ptr\" {
        %v = atomicrmw xchg ptr %p, i64 1 monotonic  ret i64 %v }";
    assert!(!code("gfx803", unaware).contains("buffer_store"));
    let no_stack = "define amdgpu_kernel void @f(ptr addrspace(1) %all) {
        %p = load volatile ptr, ptr addrspace(1) %all  store <4 x i32> zeroinitializer, ptr %p  ret void }";
    assert!(
        Compiler::new("gfx803").unwrap().compile(&module(no_stack)).unwrap().assembly.contains("flat_store_dwordx4")
    );
}

/// A kernel that holds so many words, and the amount last, while it shifts.
fn shift_among(words: usize, attributes: &str) -> String {
    let loads: String = (0..words).map(|at| format!("%v{at} = load volatile i32, ptr addrspace(1) %p\n")).collect();
    let stores: String = (0..words).map(|at| format!("store volatile i32 %v{at}, ptr addrspace(1) %p\n")).collect();
    format!(
        "define amdgpu_kernel void @f(ptr addrspace(1) %p) \"amdgpu-flat-work-group-size\"=\"1,1\" {attributes} {{
           %x = load volatile i64, ptr addrspace(1) %p
           {loads} %n = load volatile i32, ptr addrspace(1) %p
           %low = and i32 %n, 63  %amount = zext i32 %low to i64  %r = shl i64 %x, %amount
           store volatile i64 %r, ptr addrspace(1) %p
           {stores} ret void
         }}"
    )
}

#[test]
fn a_wide_shift_never_takes_its_amount_from_the_last_vgpr() {
    let passed =
        "define i64 @f(i64 %x, <5 x i32> %unused, i32 %n) { %z = zext i32 %n to i64  %r = shl i64 %x, %z  ret i64 %r }";
    for (name, vgprs) in [("gfx900", 8), ("gfx90a", 9), ("gfx942", 9)] {
        assert_eq!(
            Compiler::new(name).unwrap().compile(&module(passed)).unwrap().functions[0].usage.vgprs,
            vgprs,
            "{name}"
        );
    }
    let is_from = |code: &str, vgpr| code.lines().any(|it| it.contains("v_lshlrev_b64") && it.contains(vgpr));
    let mut kernels = (2..7).map(|words| shift_among(words, "")).map(|text| (whole("gfx90a", &text), text));
    let (code, text) = kernels.find(|(code, _)| is_from(code, ", v7,")).expect("one has its amount in v7");
    let cut = code.replace("next_free_vgpr 9", "next_free_vgpr 8");
    assert_differs("gfx90a", &text, &cut, "the wave's last VGPR");

    // Here the next VGPR would cost a wave, or is not allowed.
    for (words, attributes, last) in [(57..61, "", ", v63,"), (25..29, "\"amdgpu-num-vgpr\"=\"32\"", ", v31,")] {
        for words in words {
            assert!(!is_from(&whole("gfx90a", &shift_among(words, attributes)), last), "{words}");
        }
    }
}

#[test]
fn pairs_keep_clear_of_the_faults_of_dual_issue() {
    let pairs = |first: &str, second: &str| {
        let text = format!(
            "define <2 x i32> @f(i32 %a, i32 %b, i32 %c, i32 %d) {{ %x = {first}  %y = {second}
               %v = insertelement <2 x i32> poison, i32 %x, i32 0  %w = insertelement <2 x i32> %v, i32 %y, i32 1
               ret <2 x i32> %w }}"
        );
        code("gfx1100", &text).matches("::").count()
    };
    assert_eq!(pairs("freeze i32 %c", "freeze i32 %d"), 1);
    assert_eq!(pairs("freeze i32 %c", "and i32 %c, 5"), 1);
    // Whichever way the sum is turned, the copy would write v0 before it or share the parity of its first operand.
    assert_eq!(pairs("freeze i32 %c", "add i32 %a, %b"), 0);
    let same_parity = "define <2 x i32> @f(<3 x i32> %a, i32 %b, i32 %c, i32 %d) {
        %v = insertelement <2 x i32> poison, i32 %b, i32 0  %w = insertelement <2 x i32> %v, i32 %d, i32 1  ret <2 x i32> %w }";
    assert!(!code("gfx1100", same_parity).contains("::"));
}

fn checked(convention: &str) -> String {
    format!(
        "define {convention} void @f(i32 %a, ptr addrspace(1) %p) {{
           %bad = icmp ugt i32 %a, 1000  br i1 %bad, label %abort, label %go
         abort: call void @llvm.trap()  unreachable
         go: store i32 %a, ptr addrspace(1) %p  ret void
         }}"
    )
}

#[test]
fn a_trap_aborts_on_every_processor() {
    for text in ["", "amdgpu_kernel"].map(checked) {
        let old = whole("gfx803", &text);
        assert!(old.contains("s_mov_b64 s[0:1]"), "{old}");
        let version = "!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"amdhsa_code_object_version\", i32 400}";
        assert!(!whole("gfx803", &format!("{text}\n{version}")).contains("0xc8"));
        let new = whole("gfx1100", &text);
        let mut rest = &new[..];
        for part in [
            "s_trap 0x2",
            "s_sendmsg_rtn_b32 s0, 0x80",
            "lgkmcnt(0)",
            "0x3ff",
            "m0, s0, 0x400",
            "s_sendmsg 0x1",
            "s_sethalt 0x5",
            "s_branch",
        ] {
            rest = rest.split_once(part).unwrap_or_else(|| panic!("no {part} in its place in\n{new}")).1;
        }
        assert!(!whole("gfx1030", &text).contains("s_sethalt"));
    }
    let text = checked("");
    assert_differs("gfx803", &text, &whole("gfx803", &text).replace("b64 s[0:1]", "b64 s[20:21]"), "the queue");
    assert_differs("gfx1100", &text, &whole("gfx1100", &text).replace("s_sethalt", "s_sleep"), "passed over");
    let bare =
        "define void @f(i1 %c) { br i1 %c, label %a, label %b  a: call void @llvm.trap()  br label %b  b: ret void }";
    assert!(code("gfx600", bare).contains("s_mov_b64 s[0:1]"));
}

#[test]
fn hazards_end_before_another_function_can_meet_them() {
    let call = "define i32 @callee(ptr addrspace(1) inreg %p) noinline { %v = load volatile i32, ptr addrspace(1) %p  ret i32 %v }
        define amdgpu_kernel void @f(ptr addrspace(1) %pp) {
          %p = load volatile ptr addrspace(1), ptr addrspace(1) %pp
          %r = call i32 @callee(ptr addrspace(1) inreg %p)  store i32 %r, ptr addrspace(1) %pp  ret void }";
    let code_of_call = Compiler::new("gfx900").unwrap().compile(&module(call)).unwrap().assembly;
    let (before, _) = code_of_call.split_once("\ts_swappc_b64").unwrap();
    let states = |line: &str| line.strip_prefix("s_nop ").map_or(1, |count| count.parse::<u32>().unwrap() + 1);
    let (_, between) = before.rsplit_once("v_readfirstlane_b32").unwrap();
    // The call and the callee's first wait make five.
    assert!(instructions(between).map(states).sum::<u32>() >= 3, "{code_of_call}");

    let dot = "define i32 @f(<2 x i16> %a, <2 x i16> %b) {
        %x = zext <2 x i16> %a to <2 x i32>  %y = zext <2 x i16> %b to <2 x i32>  %p = mul <2 x i32> %x, %y
        %low = extractelement <2 x i32> %p, i32 0  %high = extractelement <2 x i32> %p, i32 1
        %r = add i32 %low, %high  ret i32 %r }";
    assert!(code("gfx90a", dot).ends_with("s_nop 2\ns_setpc_b64 s[30:31]\n"));
    let plain = "define float @f(float %a) { %r = call float @llvm.amdgcn.rcp.f32(float %a)  ret float %r }";
    for (name, text) in [("gfx906", dot), ("gfx900", plain), ("gfx942", plain)] {
        assert!(!code(name, text).contains("s_nop"), "{name}");
    }
}

/// Reads some state of the wave, and stores it where nothing compares it.
fn reading(ty: &str, call: &str) -> String {
    format!(
        "define i32 @f(i32 %a) {{ %slot = alloca {ty}, addrspace(5)
           %v = call {ty} @llvm.{call}  store volatile {ty} %v, ptr addrspace(5) %slot  ret i32 %a }}"
    )
}

const READINGS: [(&str, &str, &str, &str); 5] = [
    ("gfx1100", "i64", "readcyclecounter()", "hwreg(29, 0, 20)"),
    ("gfx1100", "i64", "readsteadycounter()", "s_sendmsg_rtn_b64 s[0:1], 0x83"),
    ("gfx900", "i64", "readcyclecounter()", "s_memtime"),
    ("gfx900", "i32", "amdgcn.s.getreg(i32 6660)", "hwreg(4, 8, 4)"),
    ("gfx900", "i64", "amdgcn.s.getpc()", "s_getpc_b64"),
];

#[test]
fn clocks_and_hardware_registers_are_read() {
    for (name, ty, call, instruction) in READINGS {
        let code = code(name, &reading(ty, call));
        assert!(code.contains(instruction), "{code}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_code_of_llc_keeps_to_the_same_rules() {
    let mut cases =
        vec![("gfx803", WIDE_LOAD.to_owned()), ("gfx803", checked("amdgpu_kernel")), ("gfx1100", checked(""))];
    cases.extend((2..7).map(|words| ("gfx90a", shift_among(words, ""))));
    cases.extend(READINGS.map(|(name, ty, call, _)| (name, reading(ty, call))));
    for (name, text) in cases {
        let verdict = verdict_on(name, &module(&text), &code_of_llc(name, &text));
        assert!(matches!(verdict, Verdict::Agree { .. }), "{name}: {verdict}\n{text}");
    }
}

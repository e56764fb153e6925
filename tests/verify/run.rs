//! Single calls with arguments from text.

use wavesat::verify::Launch;

use super::*;

/// The identity on a type that travels in the same registers both ways.
fn identity(ty: &str, arguments: &[&str]) -> String {
    let module = module(&format!("define {ty} @f({ty} %a) {{ ret {ty} %a }}"));
    match verifier().run(&module, &module.functions()[0], &code_of_f(""), arguments) {
        Ok(result) => result.to_string(),
        Err(error) => error.to_string(),
    }
}

#[test]
fn arguments_are_numbers_or_bit_patterns() {
    for (ty, text, expected) in [
        ("i1", "true", "0x1 (true)"),
        ("i8", "255", "0xff (-1)"),
        ("i8", "-128", "0x80 (-128)"),
        ("i8", "-0", "0x00 (0)"),
        ("i48", "0x00000000000000ab", "0x0000000000ab (171)"),
        ("i160", "-2", "0xfffffffffffffffffffffffffffffffffffffffe (-2)"),
        ("half", "-1.5", "0xbe00 (-1.5)"),
        ("float", "3", "0x40400000 (3.0)"),
        ("float", "-inf", "0xff800000 (-inf)"),
        ("float", "0x7f800001", "0x7f800001 (NaN)"),
        ("double", "1e-3", "0x3f50624dd2f1a9fc (0.001)"),
        ("<3 x i8>", "0x030201", "0x030201 (1, 2, 3)"),
        ("{ half, i8 }", "0x073c00", "0x073c00 (1.0, 7)"),
    ] {
        assert_eq!(identity(ty, &[text]), expected);
    }
}

#[test]
fn bad_arguments_are_named() {
    for (ty, text, cause) in [
        ("i8", "256", "does not fit in 8 bits"),
        ("i8", "-129", "does not fit in 8 bits"),
        ("i8", "0x100", "does not fit in 8 bits"),
        ("i8", "1.5", "is neither an integer nor a `0x` bit pattern"),
        ("i8", "", "is neither an integer nor a `0x` bit pattern"),
        ("i8", "0x", "is not a hexadecimal bit pattern"),
        ("half", "70000", "is too large for a float of 16 bits"),
        ("float", "pi", "is neither a number nor a `0x` bit pattern"),
        ("<2 x i8>", "1", "must be one `0x` pattern of 16 bits, with element 0 lowest"),
    ] {
        assert_eq!(identity(ty, &[text]), format!("argument 1, `{text}`, {cause}"));
    }
    assert_eq!(identity("i8", &["1", "2"]), "`f` takes 1 argument, but got 2");
}

#[test]
fn a_call_computes() {
    let (module, assembly) = (module(CORRECT_IR), assembly(CORRECT_CODE));
    let call = |name, arguments: &[&str]| {
        verifier().run(&module, module.function(name).unwrap(), &assembly, arguments).unwrap().to_string()
    };
    assert_eq!(call("divide", &["1", "3"]), "0x3eaaaaab (0.33333334)");
    assert_eq!(call("uniform", &["-5", "4", "1"]), "0xfffffffa (-6)");
    assert_eq!(call("store_if_odd", &["0x1000", "1"]), "void");
}

#[test]
fn a_kernel_is_launched() {
    let (module, assembly) = (module(PROGRAMS_IR), assembly(PROGRAMS_CODE));
    let launch = |name, arguments: &[&str], group_size| {
        let launch = Launch { group_size: Some(group_size), ..Launch::default() };
        verifier().emulate(&module, module.function(name).unwrap(), &assembly, arguments, launch)
    };
    let stored = launch("caller", &["0x1000", "7", "0x300000"], [2, 1, 1]).unwrap().stored;
    assert!(stored.into_iter().eq((0x1000..).zip([10, 0, 0, 0, 26, 0, 0, 1])));
    let refusal = |result: Result<_, wavesat::verify::RunError>| result.unwrap_err().to_string();
    assert_eq!(refusal(launch("reverse", &["0"], [257, 1, 1])), "the kernel does not allow work-groups of 257x1x1");
    assert_eq!(refusal(launch("twice", &["0"], [1, 1, 1])), "only a kernel has work-groups");
}

#[test]
fn loads_overlap_and_waits_stall() {
    let module = module("define i32 @f(ptr addrspace(1) %p) { ret i32 0 }");
    let cycles = |lines: &[&str]| {
        let code = code_of_f(&lines.join("\n"));
        verifier().emulate(&module, &module.functions()[0], &code, &["0"], Launch::default()).unwrap().cycles
    };
    let [first, second] = ["global_load_dword v2, v[0:1], off", "global_load_dword v3, v[0:1], off"];
    let (wait, work) = ("s_waitcnt vmcnt(0)", "v_rcp_f32 v4, v5");
    assert_eq!(cycles(&[first, wait, second, wait]), 2 * (4 + 80));
    assert_eq!(cycles(&[first, second, wait]), 2 * 4 + 80);
    assert_eq!(cycles(&[first, work, "s_nop 2", wait]), 4 + 80);
    assert_eq!(cycles(&[first, wait, work, "s_nop 2"]), 4 + 80 + 4 + 3);
    assert_eq!(cycles(&["global_store_dword v[0:1], v2, off"]), 4 + 80);
}

#[test]
fn cycles_are_compared_where_both_agree() {
    let agree = |cycles| Verdict::Agree { inputs: 1, cycles, atomic_lanes: 0 };
    let (ours, theirs) = ([agree(10), agree(80), agree(1)], [agree(20), agree(10), Verdict::Differ(String::new())]);
    let (ratio, count) = Verdict::cycle_ratio(ours.iter().zip(&theirs)).unwrap();
    assert_eq!((format!("{ratio:.3}"), count), ("2.000".to_owned(), 2));
}

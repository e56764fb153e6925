//! Calls between our code and `llc`'s.

use rayon::prelude::*;

use super::toolchain::llc;
use super::*;

/// The result and the parameters of each callee.
const SIGNATURES: [(&str, &[&str]); 14] = [
    ("i32", &["i32", "i64", "float", "double"]),
    ("i1", &["i1", "i8 signext", "i16 zeroext", "i1 zeroext", "half", "bfloat"]),
    ("signext i8", &["i24", "i48", "i128", "i65"]),
    ("<3 x half>", &["<3 x i16>", "<3 x i8>", "<8 x i1>", "<2 x half>", "<3 x double>"]),
    ("{ i8, i64, <2 x float> }", &["{ i16, float }", "[3 x i16]"]),
    ("i64", &["i32 inreg", "i64 inreg", "<3 x i32> inreg", "i16 inreg", "i32"]),
    ("i32", &["<12 x i32> inreg", "<4 x i32> inreg", "i32"]),
    ("i32", &["<27 x i32>", "i64", "i8", "i16 signext", "<2 x half>", "i1", "double"]),
    ("<32 x i32>", &["<32 x i32>", "<5 x i64>"]),
    ("[33 x i32]", &["i32"]),
    ("{ <32 x i32>, i8, i64 }", &["<32 x i32>", "i32"]),
    ("i32", &["ptr addrspace(5) byval([5 x i32])", "i32", "ptr addrspace(5) byval(i64) align 8"]),
    ("i32", &["<32 x i32>", "i8", "ptr addrspace(5) byval([3 x i16]) align 2", "i32"]),
    ("void", &["ptr addrspace(5) sret([2 x i32])", "ptr", "ptr addrspace(3)"]),
];

/// A caller with its declaration of the callee, and the callee. Each stores all that it is given.
fn pair(result: &str, parameters: &[&str]) -> [String; 3] {
    let (mut listed, mut stores) = (String::new(), String::new());
    for (at, parameter) in parameters.iter().enumerate() {
        let ty = ["inreg", "signext", "zeroext", "byval", "sret"]
            .iter()
            .fold(*parameter, |ty, word| ty.split(word).next().unwrap());
        listed += &format!("{parameter} %p{at}, ");
        stores += &format!("%o{at} = getelementptr [256 x i8], ptr addrspace(1) %out, i32 {}\n", at + 1);
        stores += &match parameter {
            _ if parameter.contains("byval") => {
                format!(
                    "%w{at} = load <3 x i16>, {ty} %p{at}, align 2\nstore <3 x i16> %w{at}, ptr addrspace(1) %o{at}, align 4\n"
                )
            }
            _ if parameter.contains("sret") => format!("store i32 77, {ty} %p{at}\n"),
            _ => format!("store {ty} %p{at}, ptr addrspace(1) %o{at}, align 4\n"),
        };
    }
    let (ty, all) = (result.trim_start_matches("signext "), format!("{listed}ptr addrspace(1) %out"));
    let (name, returning, keeping) = match ty {
        "void" => ("", "ret void".to_owned(), String::new()),
        "i1" => ("%r =", "ret i1 %p0".to_owned(), "store i1 %r, ptr addrspace(1) %more".to_owned()),
        _ => (
            "%r =",
            format!("%r = load {ty}, ptr addrspace(1) %out, align 4\nret {ty} %r"),
            format!("store {ty} %r, ptr addrspace(1) %more, align 4"),
        ),
    };
    // Both hold more than the registers that need no saving, and the callee asks where it is.
    let caller = format!(
        "define void @caller({all}, ptr addrspace(1) %more, ptr addrspace(4) inreg %table) {{
            %vectors = load volatile <16 x i32>, ptr addrspace(1) %more, align 4
            %scalars = load <16 x i32>, ptr addrspace(4) %table, align 4
            %sum = add <16 x i32> %vectors, %scalars
            store volatile <16 x i32> %sum, ptr addrspace(1) %more, align 4
            {name} call {result} @callee({all})
            %both = xor <16 x i32> %vectors, %scalars
            %beyond = getelementptr i8, ptr addrspace(1) %more, i32 512
            store <16 x i32> %both, ptr addrspace(1) %beyond, align 4
            {keeping}
            ret void
        }}\n"
    );
    let callee = format!(
        "define {result} @callee({all}) {{
            %far = getelementptr i8, ptr addrspace(1) %out, i32 4096
            %crowd = load volatile <48 x i32>, ptr addrspace(1) %far, align 4
            %item = call i32 @llvm.amdgcn.workitem.id.x()
            %group = call i32 @llvm.amdgcn.workgroup.id.y()
            %place = add i32 %item, %group
            %marked = insertelement <48 x i32> %crowd, i32 %place, i32 47
            store volatile <48 x i32> %marked, ptr addrspace(1) %far, align 4
            {stores}{returning}
        }}\n"
    );
    [caller, format!("declare {result} @callee({all})\n"), callee]
}

#[test]
fn our_callers_agree_with_our_callees() {
    SIGNATURES.into_par_iter().for_each(|(result, parameters)| {
        let [caller, _, callee] = pair(result, parameters);
        verified_on(2, &module(&(caller + &callee)));
    });
}

#[test]
#[ignore = "needs LLVM 22"]
fn either_side_may_come_from_llc() {
    SIGNATURES.into_par_iter().for_each(|(result, parameters)| {
        let [caller, declaration, callee] = pair(result, parameters);
        let (whole, caller) = (module(&format!("{caller}{callee}")), caller + &declaration);
        // `llc` passes `inreg` arguments from s0 on, over the stack's descriptor, though its callees look from s16 on.
        let directions = if callee.contains("inreg") { 1 } else { 2 };
        for (ours, theirs) in &[(&caller, &callee), (&callee, &caller)][..directions] {
            let files = [compiler().compile(&module(ours)).unwrap().assembly, llc(theirs, &[])];
            let linked = Assembly::link(files.map(|text| Source::new("part.s", text))).unwrap();
            let verdict = verifier().waves(2).verify(&whole, whole.function("caller").unwrap(), &linked, None);
            assert!(matches!(verdict, Verdict::Agree { .. }), "{verdict}\nwith our code for\n{ours}");
        }
    });
}

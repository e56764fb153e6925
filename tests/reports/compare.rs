//! The figures of `wavesat compare`, and its baseline.

use super::*;

#[test]
fn the_figures_are_those_of_the_code() {
    let looped = "define float @looped(float %x, i32 inreg %n) {
      entry: br label %body
      body:
        %i = phi i32 [0, %entry], [%next, %body]
        %y = phi float [%x, %entry], [%z, %body]
        %z = call float @llvm.amdgcn.rcp.f32(float %y)
        %next = add i32 %i, 1
        %again = icmp ult i32 %next, %n
        br i1 %again, label %body, label %end
      end: ret float %z
    }";
    let sandbox = Sandbox::with(&[("a.ll", &format!("{PRODUCT}{looped}"))]);
    let found = sandbox.json("compare a.ll --no-llc --json -");
    let (product, looped) = (rows(&found)[0].1[0], rows(&found)[1].1[0]);
    assert_eq!(product["prices"], serde_json::json!({ "cycles": 4, "valu": 4, "latency": 4, "size": 16 }));
    assert_eq!(["critical_path", "vgprs", "occupancy"].map(|key| product[key].as_u64().unwrap()), [4, 2, 10]);
    assert!(product["verdict"]["agree"].is_string());
    assert!(
        (32..48).contains(&price(looped, "valu")) && price(looped, "cycles") >= price(looped, "valu") + 24,
        "{looped}"
    );
}

#[test]
fn a_function_with_no_code_is_a_loss_and_stops_nothing() {
    let sandbox = Sandbox::with(&[("a.ll", &format!("{PRODUCT}define amdgpu_ps void @shader() {{ ret void }}"))]);
    let found = sandbox.json("compare a.ll --no-llc --json -");
    assert!(found["functions"][1]["cells"][0]["error"].as_str().unwrap().contains("calling convention"));
    sandbox.says("compare a.ll --no-llc", 0, " 1/2 ");
}

#[test]
fn a_baseline_shows_a_change_and_can_fail_a_build() {
    let sandbox = Sandbox::with(&[("a.ll", MASKED), ("b.ll", PRODUCT), ("bad.json", "{}")]);
    sandbox.run("compare a.ll --no-llc --json old.json", 0);
    let again = "compare a.ll --no-llc --baseline old.json";
    sandbox.says(&format!("{again} --fail-above 0"), 0, "the baseline");
    sandbox.write("a.ll", &MASKED.replace("4095", "-5"));
    sandbox.says(again, 0, "hurt   @masked");
    sandbox.says(&format!("{again} --fail-above 5"), 1, "regression: gfx900 cycles -O2: @masked rose from");
    sandbox.run(&format!("{again} --fail-above 1000"), 0);
    sandbox.write("a.ll", &MASKED.replace("define", "define amdgpu_ps"));
    sandbox.says(&format!("{again} --fail-above 1000"), 1, "has no code any more");

    sandbox.says(&format!("{again} -O1"), 2, "none of these configurations");
    sandbox.says("compare b.ll --no-llc --baseline old.json", 2, "none of these functions");
    sandbox.says("compare b.ll --no-llc --baseline bad.json", 2, "bad.json is not what `compare --json` writes");
    sandbox.says("compare b.ll --llc ./no-llc", 2, "cannot run `./no-llc`");
}

#[test]
fn a_configuration_with_no_code_says_why_and_spoils_no_total() {
    // It has a version, and gives no code.
    let printed = Sandbox::with(&[("a.ll", PRODUCT)]).run("compare a.ll --llc true", 0);
    assert!(printed.contains("llc SelectionDAG has no code for:\n  @product: "), "{printed}");
    let sizes: Vec<_> = printed.lines().skip(1).take(3).filter_map(|line| line.split(' ').next_back()).collect();
    assert_eq!(sizes, ["16", "-", "-"], "{printed}");
}

#[test]
fn a_baseline_finds_files_by_name_and_tells_what_has_gone() {
    let sandbox = Sandbox::with(&[("a.ll", &format!("{PRODUCT}{MASKED}"))]);
    sandbox.run("compare a.ll --no-llc --json old.json", 0);
    sandbox.write("a.ll", PRODUCT);
    sandbox.says("compare ./a.ll --no-llc --baseline old.json", 0, "Only the baseline has:\n  @masked of a.ll");
    let folder = sandbox.0.path().to_str().unwrap();
    assert!(!sandbox.run(&format!("compare {folder}/a.ll --no-llc --html -"), 0).contains(folder));

    std::fs::create_dir(sandbox.0.path().join("other")).unwrap();
    sandbox.write("other/a.ll", PRODUCT);
    let found = sandbox.json("compare a.ll other/a.ll --no-llc --json -");
    assert_eq!([0, 1].map(|at| found["functions"][at]["module"].as_str().unwrap()), ["a.ll", "other/a.ll"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_bytes_of_both_compilers_are_those_of_the_assembler() {
    let (sandbox, idioms) = idioms();
    let all = sandbox.0.path().join("all.ll");
    let mut link = Command::new("llvm-link-22");
    assert!(
        link.args(idioms.split(' ')).arg("-S").arg("-o").arg(all).current_dir(&sandbox.0).status().unwrap().success()
    );
    for mcpu in ["gfx900", "gfx1100"] {
        let found = sandbox.json(&format!("compare all.ll --mcpu {mcpu} --waves 0 --json -"));
        assert_eq!(found["contrasts"][0]["references"], serde_json::json!([1, 2]));
        for column in 0..2 {
            let cells = found["functions"].as_array().unwrap().iter().map(|row| &row["cells"][column]["code"]);
            let text: String = cells.clone().map(|code| code["assembly"].as_str().unwrap()).collect();
            sandbox.write("all.s", &text);
            let mut assembler = Command::new("llvm-mc-22");
            assembler.args(["-triple=amdgcn-amd-amdhsa", &format!("-mcpu={mcpu}"), "-show-encoding", "all.s"]);
            let listing = String::from_utf8(assembler.current_dir(&sandbox.0).output().unwrap().stdout).unwrap();
            let encodings = listing.lines().filter_map(|line| line.split_once("encoding: "));
            let bytes: usize = encodings.map(|(_, bytes)| bytes.split(',').count()).sum();
            assert_eq!(cells.map(|code| price(code, "size")).sum::<u64>(), bytes as u64, "{mcpu}");
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_function_that_llc_fails_on_takes_no_other_with_it() {
    let fatal =
        "define i32 @dot(i32 %a) {\n%r = call i32 @llvm.amdgcn.udot4(i32 %a, i32 %a, i32 0, i1 false)\nret i32 %r\n}";
    let found = Sandbox::with(&[("a.ll", &format!("{PRODUCT}{fatal}{MASKED}"))]).json("compare a.ll --json -");
    let cells = [0, 1, 2].map(|at| &found["functions"][at]["cells"][1]);
    assert_eq!(cells.map(|cell| cell["code"].is_object()), [true, false, true]);
    assert!(cells[1]["error"].as_str().unwrap().contains("failed: "));
}

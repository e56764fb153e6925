//! Input as people have it.

use rayon::prelude::*;

use super::*;

/// Compiles the sources with a clang, and has each kernel verified.
fn check_clang(clang: &str, options: &str) {
    let (shell, sources) = (Shell::new(), "$PROJECT/tests/compile/sources");
    let (hip, opencl) = (format!("{HIP} --offload-arch=gfx90a"), "--target=amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib");
    for (file, language, kernels) in
        [("programs.hip", &*hip, &["reduce", "matvec", "softmax"][..]), ("builtins.cl", opencl, &["steps", "blur"])]
    {
        shell.run(&format!("{clang} {language} {options} -S -emit-llvm {sources}/{file} -o k.ll"));
        let module = module(&shell.read("k.ll"));
        let compiler = Compiler::for_target(wavesat::Target::of(&module, None).unwrap());
        let verifier = wavesat::Verifier::new(compiler.processor()).waves(2);
        for kernel in kernels {
            let verdict = compiler.verify_one(&module, module.definition(kernel).unwrap(), &verifier).unwrap();
            assert!(matches!(verdict, wavesat::Verdict::Agree { .. }), "{kernel}, {clang} {options}: {verdict}");
        }
        assert_eq!(shell.run("wavesat compile k.ll --emit obj -o k.hsaco"), "");
    }
}

/// `WAVESAT_CLANGS` lists others to try, as in `clang-15 clang-19`.
#[test]
#[ignore = "needs LLVM 22"]
fn every_level_of_clang_agrees() {
    for clang in std::env::var("WAVESAT_CLANGS").unwrap_or("clang-22".to_owned()).split_whitespace() {
        let options = ["-O0", "-O0 -g", "-O1", "-O1 -g", "-O2", "-O2 -g", "-O3", "-O3 -g"];
        options.par_iter().for_each(|options| check_clang(clang, options));
    }
}

#[test]
fn an_older_clang_gets_the_hidden_arguments_that_it_expects() {
    let kernel = "define amdgpu_kernel void @k() #0 { ret void }
                  attributes #0 = { \"target-features\"=\"+flat-address-space\" }";
    for note in [
        "!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"amdgpu_code_object_version\", i32 400}",
        "!llvm.ident = !{!0}\n!0 = !{!\"Debian clang version 15.0.6\"}",
    ] {
        let assembly =
            Compiler::new("gfx900").unwrap().compile(&module(&format!("{kernel}\n{note}"))).unwrap().assembly;
        assert_says(&assembly, &[".amdhsa_code_object_version 4", ".amdhsa_kernarg_size 56"]);
        assert!(!assembly.contains("hidden_block_count_x"), "{assembly}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn bitcode_gives_the_code_of_its_text() {
    let shell = Shell::new();
    shell.run("llvm-as-22 sum.ll -o sum.bc; head -c 100 sum.bc > cut.bc");
    for command in ["wavesat compile sum.bc", "wavesat compile - < sum.bc"] {
        assert_eq!(shell.run(command), shell.run("wavesat compile sum.ll"));
    }
    assert_says(
        &shell.exits(1, "wavesat compile cut.bc"),
        &["cannot read the bitcode of cut.bc: `llvm-dis-22` failed"],
    );
}

#[test]
fn only_bitcode_and_objects_need_llvm() {
    let (shell, alone) = (Shell::new(), "PATH=/nowhere $(command -v wavesat) compile");
    shell.write("sum.bc", b"BC\xC0\xDE");
    shell.run(&format!("{alone} sum.ll"));
    assert_says(&shell.exits(1, &format!("{alone} sum.bc")), &["needs `llvm-dis-22` or `llvm-dis` on PATH"]);
    assert_says(&shell.exits(1, &format!("{alone} sum.ll --emit obj")), &["needs `llvm-mc-22` or `llvm-mc` on PATH"]);
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let shell = Shell::new();
    shell.run("cp -r $PROJECT/examples .; wavesat compile examples/search.ll -o search.s");
    shell.write("prices.toml", "base = 'valu' # why\n[instructions]\nv_mul_lo_u32 = 16\n");
    for (file, command) in [
        ("examples/search.ll", "wavesat compile given"),
        ("examples/rules/even.rules", "wavesat compile examples/even.ll --rules given"),
        ("search.s", "wavesat verify examples/search.ll --waves 1 --asm given"),
        ("prices.toml", "wavesat compile examples/even.ll --emit json --cost given"),
    ] {
        let text = shell.read(file);
        let [plain, others @ ..] =
            [text.clone(), text.replace('\n', "\r\n"), format!("\u{feff}{text}"), text.trim_end().to_owned()].map(
                |text| {
                    shell.write("given", text);
                    shell.run(command)
                },
            );
        assert!(others.iter().all(|other| *other == plain), "{file}");
    }
}

#[test]
fn typed_pointers_are_read_as_ptr() {
    let code = |element: &str, pointer: &str| {
        let text = format!(
            "define i32 @f({pointer} %p, {element} %bytes) {{
               %q = getelementptr i32, {pointer} %p, i64 3
               %x = load i32, {pointer} %q
               ret i32 %x
             }}"
        );
        Compiler::new("gfx900").unwrap().compile(&module(&text)).unwrap().assembly
    };
    assert_eq!(code("i8**", "i32 addrspace(1)*"), code("ptr", "ptr addrspace(1)"));
}

#[test]
fn a_wrong_kind_of_file_gets_the_line_that_makes_the_right_one() {
    let (shell, clang, upgrade) = (Shell::new(), "--cuda-device-only", "opt-22 -S");
    for (text, words) in [
        (&b"#include <stdio.h>\nint main() {}"[..], ["given:1:1", clang]),
        (b"// A kernel\nkernel void k() {}", ["given:1:1", "--target=amdgcn-amd-amdhsa"]),
        (b"target triple = \"x86_64-pc-linux-gnu\"", ["this module is for \"x86_64", clang]),
        (b"\x7fELF\x02\x01\x01\x00\xe0", ["not text in UTF-8", "given:1:"]),
        (b"; caf\xe9", ["not text in UTF-8", "given:1:6"]),
        (b"@g = global i64 mul (i64 1, i64 2)", ["no longer a constant expression", upgrade]),
        (b"define i32 @f(i32* %p) { %x = load i32* %p ret i32 %x }", ["expected", upgrade]),
        (b"define i32 @f(i32 %x) { %y = call i32 @llvm.ctlz.i32(i32 %x) ret i32 %y }", ["no signature", upgrade]),
        (b"define i32 @f(ptr %p) { %y = call i32 @llvm.amdgcn.atomic.inc.i32.p0(ptr %p, i32 1, i32 0, i32 0, i1 0) ret i32 %y }", ["atomic.inc", upgrade]),
    ] {
        shell.write("given", text);
        assert_says(&shell.exits(1, "wavesat compile given"), &words);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_suggested_clang_lines_work() {
    let shell = Shell::new();
    shell.run(
        "cp $PROJECT/tests/compile/sources/programs.hip k.hip; cp $PROJECT/tests/compile/sources/builtins.cl k.cl",
    );
    let advice = shell.exits(1, "wavesat compile k.hip");
    let lines: Vec<_> = advice.lines().map(str::trim).filter(|line| line.starts_with("clang-22")).collect();
    assert_eq!(lines.len(), 2, "{advice}");
    for line in lines {
        assert_says(&shell.run(&format!("{line}; wavesat compile k.ll")), &["gfx942", ".amdhsa_kernel"]);
    }
}

/// What quantized kernels call. `llc`'s code confirms which instruction each is.
#[test]
#[ignore = "needs LLVM 22"]
fn dot_products_agree_with_ours_and_with_llc() {
    let (words, mixed) = ("i32 %a, i32 %b, i32 %c", "i1 true, i32 %a, i1 false, i32 %b, i32 %c");
    let (shorts, halves) = ("<2 x i16> %a, <2 x i16> %b, i32 %c", "<2 x half> %a, <2 x half> %b, float %c");
    for (processor, names, ty, parameters, arguments) in [
        ("gfx942", "sdot4 udot4 sdot8 udot8", "i32", words, words),
        ("gfx906", "sdot2 udot2", "i32", shorts, shorts),
        ("gfx1030", "fdot2", "float", halves, halves),
        ("gfx1100", "sudot4 sudot8", "i32", words, mixed),
    ] {
        let (shell, function) = (Shell::new(), |name: &str, clamp: bool| {
            format!(
                "define {ty} @{name}_{clamp}({parameters}) {{ %r = call {ty} @llvm.amdgcn.{name}({arguments}, i1 {clamp}) ret {ty} %r }}\n"
            )
        });
        shell.write("plain.ll", String::from_iter(names.split(' ').map(|name| function(name, false))));
        shell.write("clamped.ll", String::from_iter(names.split(' ').map(|name| function(name, true))));
        let code = shell.run(&format!("wavesat compile plain.ll --mcpu {processor} --verify"));
        assert_eq!(code.matches("\tv_dot").count(), names.split(' ').count(), "{code}");
        shell.run(&format!("llc-22 -mtriple=amdgcn-amd-amdhsa -mcpu={processor} plain.ll"));
        shell.run(&format!("wavesat verify plain.ll --mcpu {processor} --asm plain.s --waves 2"));
        shell.exits(names.ends_with('2').into(), &format!("wavesat compile clamped.ll --mcpu {processor} --verify"));
    }
}

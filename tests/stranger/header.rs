//! `--emit hip`: clang compiles callers of the header, and the emulator judges what comes out.

use std::fmt::Write;

use rayon::prelude::*;
use wavesat::ir::Function;
use wavesat::{Assembly, Verdict, Verifier};

use super::*;

const PROCESSORS: [&str; 6] = ["gfx803", "gfx900", "gfx90a", "gfx942", "gfx1030", "gfx1100"];

fn assembly_from(shell: &Shell, processor: &str, arguments: &str) -> Assembly {
    let text = shell.run(&format!("clang-22 {HIP} --offload-arch={processor} -Wall -Werror -S -o - {arguments}"));
    Assembly::parse(Source::new("callers.s", text)).unwrap()
}

/// The verdict on each caller in `callers.hip`, once it uses the header as `edit` leaves it.
fn callers(processor: &str, level: &str, edit: impl Fn(String) -> String) -> Vec<(String, Verdict)> {
    let (shell, compiler) = (Shell::new(), Compiler::new(processor).unwrap());
    let dot = if compiler.processor().has_feature("dot") { "" } else { "-DNO_DOT" };
    let source = format!("{dot} $PROJECT/tests/stranger/callers.hip");
    shell.run(&format!("clang-22 {HIP} --offload-arch={processor} -O3 -S -emit-llvm {source} -o k.ll"));
    assert_says(&shell.run("wavesat compile k.ll --emit hip -o hot.h"), &["`@pairs` is left out: it calls a function"]);
    shell.write("hot.h", edit(shell.read("hot.h")));
    let assembly = assembly_from(&shell, processor, &format!("{level} -I. -DHEADER='\"hot.h\"' {source}"));
    let (module, verifier) = (module(&shell.read("k.ll")), Verifier::new(compiler.processor()).waves(3));
    let callers = module.definitions().filter(|function| assembly.defines(function.name()));
    callers.map(|it| (it.name().to_owned(), verifier.verify(&module, it, &assembly, None))).collect()
}

#[test]
#[ignore = "needs LLVM 22"]
fn callers_agree_with_the_ir() {
    let cases = PROCESSORS.map(|processor| (processor, "-O3")).into_iter().chain([("gfx942", "-O1")]);
    for (processor, level) in cases {
        let verdicts = callers(processor, level, |header| header);
        assert!(verdicts.len() >= 10);
        for (name, verdict) in verdicts {
            assert!(matches!(verdict, Verdict::Agree { .. }), "{name} on {processor} at {level}: {verdict}");
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_callers_would_show_a_missing_wait_or_clobber() {
    for (processor, from, to) in
        [("gfx942", "\"s_nop", "\"; "), ("gfx1100", "\"s_waitcnt_depctr", "\"; "), ("gfx900", "=&v", "=v")]
    {
        let verdicts = callers(processor, "-O3", |header| header.replace(from, to));
        assert!(verdicts.iter().any(|(_, verdict)| matches!(verdict, Verdict::Differ(_))), "{from}: {verdicts:?}");
    }
}

/// Whether clang gives the wrapper of a function the interface that the IR has.
fn has_plain_interface(module: &Module, function: &Function) -> bool {
    let is_plain = |ty| {
        module.bit_width(ty).is_some() && [16, 32, 64].contains(&module.bit_width(module.types().scalar(ty)).unwrap())
    };
    is_plain(function.return_type)
        && function.parameters.iter().all(|it| is_plain(it.ty) && !it.attributes.has("inreg"))
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_idiom_agrees_as_inline_assembly() {
    let files = in_project("bench/idioms").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files = files.filter(|path| path.extension().is_some_and(|end| end == "ll"));
    let modules: Vec<_> = files.map(|path| Module::read(path).unwrap()).collect();
    PROCESSORS.par_iter().for_each(|processor| {
        let (shell, compiler) = (Shell::new(), Compiler::new(processor).unwrap().with_refinements());
        let (mut source, mut wrapped) = (String::new(), Vec::new());
        for (at, module) in modules.iter().enumerate() {
            let Ok(header) = compiler.header(module) else { continue };
            shell.write(&format!("{at}.h"), header.to_string());
            writeln!(source, "namespace n{at} {{\n#include \"{at}.h\"").unwrap();
            for function in module.definitions().filter(|it| header.holds(it) && has_plain_interface(module, it)) {
                let (text, name) = (header.to_string(), function.name());
                let declared = text.lines().rfind(|line| line.contains(&format!(" {name}("))).unwrap();
                let wrapper = declared.trim_end_matches(';').replace(&format!(" {name}("), &format!(" call_{name}("));
                let arguments = Vec::from_iter((0..function.parameters.len()).map(|at| format!("x{at}"))).join(", ");
                writeln!(source, "__attribute__((used)) {wrapper} __asm__(\"{name}\");").unwrap();
                writeln!(source, "{wrapper} {{ return {name}({arguments}); }}").unwrap();
                wrapped.push((module, function));
            }
            source.push_str("}\n");
        }
        shell.write("callers.hip", source);
        let assembly = assembly_from(&shell, processor, "-O2 callers.hip");
        assert!(wrapped.len() >= 30, "{processor}: {}", wrapped.len());
        for (module, function) in wrapped {
            let ours = compiler.compile_one(module, function).unwrap().functions.remove(0);
            let verifier = Verifier::new(compiler.processor()).waves(2);
            let verdict = verifier.verify(module, function, &assembly, Some(&ours.refinements));
            assert!(matches!(verdict, Verdict::Agree { .. }), "{} on {processor}: {verdict}", ours.name);
        }
    });
}

#[test]
#[ignore = "needs LLVM 22"]
fn odd_types_cross_into_cpp() {
    let shell = Shell::new();
    shell.write(
        "odd.ll",
        "define { i24, <3 x i8> } @odd(i24 signext %a, { i1, <3 x i8> } %s, i32 inreg %k, i96 %wide) {
           %pick = extractvalue { i1, <3 x i8> } %s, 0
           %bytes = extractvalue { i1, <3 x i8> } %s, 1
           %top = lshr i96 %wide, 70
           %short = trunc i96 %top to i24
           %shifted = ashr i24 %a, 5
           %chosen = select i1 %pick, i24 %shifted, i24 %short
           %low = trunc i32 %k to i8
           %changed = insertelement <3 x i8> %bytes, i8 %low, i32 1
           %one = insertvalue { i24, <3 x i8> } poison, i24 %chosen, 0
           %both = insertvalue { i24, <3 x i8> } %one, <3 x i8> %changed, 1
           ret { i24, <3 x i8> } %both
         }",
    );
    shell.write(
        "caller.hip",
        "#include \"odd.h\"
         extern \"C\" __attribute__((device, used)) unsigned long long f(unsigned a, unsigned pick) {
             unsigned first; wavesat_u8x3 second;
             odd(a, pick, wavesat_u8x3{1, 2, 3}, 0x177, (unsigned __int128)0xabcdef << 70, first, second);
             return (unsigned long long)first << 32 | second.z << 16 | second.y << 8 | second.x;
         }",
    );
    shell.write("f.ll", "define i64 @f(i32 %a, i32 %pick) { ret i64 0 }");
    shell.run(&format!(
        "wavesat compile odd.ll --emit hip -o odd.h; clang-22 {HIP} --offload-arch=gfx900 -O2 -S caller.hip -o f.s"
    ));
    assert_says(&shell.run("wavesat run f.ll f 0x12800000 1 --asm f.s"), &["0x00fc000000037701"]);
    assert_says(&shell.run("wavesat run f.ll f 0x12800000 0 --asm f.s"), &["0x00abcdef00037701"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn each_header_serves_only_its_processor_and_the_host() {
    let shell = Shell::new();
    shell.run("for mcpu in gfx900 gfx1100; do wavesat compile sum.ll --mcpu $mcpu --emit hip -o $mcpu.h; done");
    shell.write(
        "k.hip",
        "#include \"gfx900.h\"\n#include \"gfx1100.h\"\n__attribute__((device)) int f() { return sum(1, 2); }",
    );
    let clang = "clang-22 -x hip -nogpulib -nogpuinc -Wall -Werror -fsyntax-only k.hip";
    shell.run(&format!("{clang} --offload-arch=gfx900 --offload-arch=gfx1100"));
    assert_says(&shell.exits(1, &format!("{clang} --offload-arch=gfx942")), &["undeclared identifier 'sum'"]);
}

#[test]
fn what_cannot_be_inline_assembly_is_named() {
    let shell = Shell::new();
    shell.write("id.ll", "define i32 @id() { %x = call i32 @llvm.amdgcn.workitem.id.x() ret i32 %x }");
    for (file, cause) in [("id.ll", "only the ABI passes"), ("$PROJECT/examples/search.ll", "it has branches")] {
        let printed = shell.exits(1, &format!("wavesat compile {file} --emit hip"));
        assert_says(&printed, &[cause, "there is no function for a header"]);
        assert_says(&shell.run(&format!("cat sum.ll {file} | wavesat compile - --emit hip")), &[cause, " sum("]);
    }
}

//! Our assembly in LLVM's assembler and linker.

use std::collections::BTreeSet;
use std::io::{Seek, Write};
use std::process::Command;

use rayon::prelude::*;
use tempfile::TempDir;
use wavesat::fuzz::Case;

use super::*;

const TARGET: [&str; 2] = ["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx900"];

/// What a tool prints for some input. It must not even warn.
pub fn printed(tool: &str, arguments: &[&str], input: &str) -> String {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).and_then(|()| file.rewind()).unwrap();
    output_of(Command::new(tool).args(arguments).stdin(file))
}

fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && complaint.is_empty(), "{command:?}: {complaint}");
    String::from_utf8(output.stdout).unwrap()
}

pub fn llc(text: &str, options: &[&str]) -> String {
    printed("llc-22", &[&["-O3", "-mtriple=amdgcn-amd-amdhsa", TARGET[1]], options].concat(), text)
}

/// A directory that holds some assembly as `code.s`, and its object as `code.o`.
struct Build(TempDir);

impl Build {
    fn new(assembly: &str) -> Self {
        let build = Self(TempDir::new().unwrap());
        std::fs::write(build.0.path().join("code.s"), assembly).unwrap();
        build.run("llvm-mc-22", &[TARGET[0], TARGET[1], "-filetype=obj", "code.s", "-o", "code.o"]);
        build
    }

    fn run(&self, tool: &str, arguments: &[&str]) -> String {
        output_of(Command::new(tool).args(arguments).current_dir(&self.0))
    }

    fn link(&self) {
        self.run("ld.lld-22", &["-shared", "code.o", "-o", "code.so"]);
    }

    /// The linked code as assembly again, with a label for each function and each target of a branch.
    fn disassemble(&self) -> String {
        let options = ["-d", "--symbolize-operands", "--no-leading-addr", "--no-show-raw-insn", "code.so"];
        let listing = self.run("llvm-objdump-22", &options);
        let lines = listing.lines().skip_while(|line| !line.starts_with('<'));
        let line = |line: &str| line.split("//").next().unwrap().replace(['<', '>'], "") + "\n";
        lines.map(line).collect()
    }
}

/// The bits that the hardware would run must mean what the text meant to us: a literal or a modifier may not.
fn check_round_trip(text: &str) {
    let module = module(text);
    let mut compiled = compiler().with_refinements().compile(&module).unwrap();
    let build = Build::new(&compiled.assembly);
    build.link();
    // The disassembly has no descriptor to launch a kernel from.
    compiled.functions.retain(|summary| !module.function(&summary.name).unwrap().is_kernel());
    agreement(verifier().waves(4), &module, &compiled, &build.disassemble()).unwrap_or_else(|error| panic!("{error}"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn examples_and_file_tests_agree_after_linking() {
    ["examples", "tests/files"].map(ir_files).concat().iter().for_each(|path| check_round_trip(&read(path)));
}

#[test]
#[ignore = "needs LLVM 22"]
fn random_control_flow_agrees_after_linking() {
    let has_no_symbols =
        |text: &String| !["@callee", "@data", "@words", "poison", "kernel"].iter().any(|it| text.contains(it));
    let programs = (0..).map(generated::program).filter(has_no_symbols);
    check_round_trip(&programs.take(30).collect::<String>());
}

#[test]
#[ignore = "needs LLVM 22"]
fn generated_programs_assemble_and_link() {
    // A call through a pointer needs the LDS of every function that it may reach, so a module cannot hold them all.
    let texts: Vec<String> = (0..programs(300)).map(generated::program).collect();
    texts.chunks(50).for_each(|some| Build::new(&compiler().compile(&module(&some.concat())).unwrap().assembly).link());
}

/// Most of them have undefined behaviour, so they are not run.
#[test]
#[ignore = "needs LLVM 22"]
fn programs_of_llvm_stress_assemble() {
    let in_private_memory = |line: &str| match line.split_once(" = alloca ") {
        Some((name, rest)) => format!(
            "{name}.slot = alloca {rest}, addrspace(5)\n{name} = addrspacecast ptr addrspace(5) {name}.slot to ptr\n"
        ),
        None => format!("{line}\n"),
    };
    (1000..1000 + programs(30)).into_par_iter().for_each(|seed| {
        let options = [format!("-seed={seed}"), format!("-size={}", 50 + seed * 37 % 951)];
        let text = printed("llvm-stress-22", &options.each_ref().map(String::as_str), "");
        let compiled = compiler().compile(&module(&text.lines().map(in_private_memory).collect::<String>()));
        Build::new(&compiled.unwrap_or_else(|error| panic!("{options:?}: {error}")).assembly);
    });
}

#[test]
#[ignore = "needs LLVM 22"]
fn constants_agree_after_linking() {
    let integers = [1, 64, 65, -16, -17, 0x3c00, 0x3118, 0x8000, 0x3f80_0000, 0x7fff_ffff, -0x8000_0000];
    let integers = integers.into_iter().chain([0x8000_0000, 0xffff_ffff, 0x3ff0 << 48, 0x4037 << 48, i64::MIN]);
    let operations: [(&str, &[&str]); 2] = [
        ("i16 i32 i64 <2xi16>", &["add", "mul", "and", "icmp ult", "icmp slt"]),
        ("half float double <2xhalf>", &["fadd", "fmul", "fcmp olt"]),
    ];
    let mut functions = Vec::new();
    for value in integers {
        for (types, operations) in operations {
            for (ty, bits) in types.split(' ').zip([16, 32, 64, 32]) {
                let (ty, value) = (ty.replace('x', " x "), value << (64 - bits) >> (64 - bits));
                for (operation, place) in
                    operations.iter().flat_map(|operation| [(operation, ""), (operation, "inreg")])
                {
                    let flags = if ty.starts_with('<') { "<2 x i1>" } else { "i1" };
                    let (result, number) = (if operation.contains("cmp") { flags } else { &ty }, functions.len());
                    functions.push(format!(
                        "define {result} @f{number}({ty} {place} %a) {{
                           %constant = bitcast i{bits} {value} to {ty}
                           %result = {operation} {ty} %a, %constant
                           ret {result} %result
                         }}\n"
                    ));
                }
            }
        }
    }
    check_round_trip(&functions.concat());
}

#[test]
#[ignore = "needs LLVM 22"]
fn symbols_keep_their_names_bindings_and_visibilities() {
    let kinds = [
        ("", "GLOBAL DEFAULT"),
        ("hidden", "GLOBAL HIDDEN"),
        ("protected", "GLOBAL PROTECTED"),
        ("internal", "LOCAL DEFAULT"),
        ("private", "LOCAL DEFAULT"),
        ("weak", "WEAK DEFAULT"),
        ("weak_odr protected", "WEAK PROTECTED"),
        ("linkonce", "WEAK DEFAULT"),
        ("linkonce_odr hidden", "WEAK HIDDEN"),
    ];
    let names = [
        "_Z3addii",
        "a.b$c",
        "two words",
        "1st",
        "$x",
        ".dot",
        "a-b",
        "a;b",
        "a:b",
        "a//b",
        "a\"b",
        "a\\b",
        "größe",
        "v0",
        "s1",
        "vcc",
        "exec",
        "s_nop",
    ];
    let kinds = kinds.iter().enumerate().map(|(at, &(words, expected))| (words, format!("f{at}"), expected));
    let symbols: Vec<_> = kinds.chain(names.map(|name| ("", name.to_owned(), "GLOBAL DEFAULT"))).collect();
    let define = |(words, name, _): &(&str, String, &str)| {
        format!("define {words} void @\"{}\"() {{ ret void }}\n", name.replace('\\', "\\5C").replace('"', "\\22"))
    };
    let module = module(&symbols.iter().map(define).collect::<String>());
    let build = Build::new(&compiler().compile(&module).unwrap().assembly);
    build.link();

    let table = build.run("llvm-readelf-22", &["--symbols", "--wide", "code.o"]);
    let rows: Vec<String> = table.lines().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for (_, name, expected) in symbols {
        // A wait and a return take 8 bytes, and the text is section 2.
        let expected = format!(" 8 FUNC {expected} 2 {name}");
        assert!(rows.iter().any(|row| row.ends_with(&expected)), "no `{expected}` in\n{table}");
    }
}

/// The emulator takes what our own table of encodings takes, so only the assembler can tell that a form is illegal.
#[test]
#[ignore = "needs LLVM 22"]
fn generated_functions_assemble() {
    let choice_of_extended_parts = "define i32 @f(i32 %a, i32 %b, i1 %c) {
        %x = ashr i32 %a, 24
        %y = ashr i32 %b, 16
        %r = select i1 %c, i32 %x, i32 %y
        ret i32 %r
    }";
    let count = programs(2000);
    let texts = (0..count).into_par_iter().map(|seed| Case::generate(seed).to_string());
    let code = |text: String| compiler().compile(&module(&text)).ok().map(|compiled| compiled.assembly);
    let compiled: Vec<String> = texts.chain([choice_of_extended_parts.to_owned()]).filter_map(code).collect();
    assert!(compiled.len() as u64 > count * 9 / 10);
    let lines: BTreeSet<&str> = compiled.iter().flat_map(|assembly| instructions(assembly)).collect();
    Build::new(&lines.into_iter().map(|line| format!("{line}\n")).collect::<String>());
}

/// The emulator takes a branch of any length.
#[test]
#[ignore = "needs LLVM 22"]
fn long_branches_assemble() {
    let build = Build::new(&compiler().compile(&module(&large::long_branches())).unwrap().assembly);
    assert!(build.0.path().join("code.o").metadata().unwrap().len() > 128 << 10);
}

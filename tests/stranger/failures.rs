//! Failing safely.

use wavesat::target::Instruction;
use wavesat::{CostModel, Processor};

use super::*;

#[test]
fn a_write_that_is_cut_short_leaves_the_older_file() {
    let shell = Shell::new();
    shell.write("many.ll", (0..40).map(|at| SUM.replace("@sum", &format!("@f{at}"))).collect::<String>());
    shell.write("out.s", "older");
    let printed = shell.exits(1, "trap '' XFSZ; ulimit -f 1; wavesat compile many.ll -o out.s");
    assert!(printed.starts_with("error: cannot write out.s: ") && printed.lines().count() == 1, "{printed}");
    assert_eq!(shell.read("out.s"), "older");
    assert_eq!(shell.run("ls -A"), "many.ll\nout.s\nsum.ll\n");
}

#[test]
fn an_output_may_be_a_link_or_a_pipe() {
    let shell = Shell::new();
    let expected = shell.run("wavesat compile sum.ll");
    assert_eq!(shell.run("touch real.s; ln -s real.s link.s; wavesat compile sum.ll -o link.s; cat real.s"), expected);
    assert_eq!(shell.run("wavesat compile sum.ll -o /dev/stdout | cat"), expected);
    assert_eq!(shell.run("umask 022; wavesat compile sum.ll -o new.s; stat -c %a new.s"), "644\n");
}

#[test]
fn a_full_disk_or_a_closed_pipe_is_one_line() {
    let shell = Shell::new();
    // The only reader of descriptor 4 is closed before the command starts.
    let closed = "rm -f pipe; mkfifo pipe; exec 3<>pipe 4>pipe 3<&-;";
    for command in
        ["compile sum.ll", "fold sum.ll", "explain sum.ll", "run sum.ll sum 1 2", "targets", "completions bash"]
    {
        for (script, cause) in [
            (format!("wavesat {command} > /dev/full"), "No space left"),
            (format!("{closed} wavesat {command} >&4"), "Broken pipe"),
        ] {
            let printed = shell.exits(1, &script);
            assert!(printed.contains(cause) && printed.lines().count() == 1, "{script}: {printed}");
        }
    }
    shell.exits(1, "wavesat compile absent.ll 2> /dev/full");
}

#[test]
fn an_internal_error_names_its_function_and_spares_the_others() {
    struct Faulty;
    impl CostModel for Faulty {
        fn price(&self, processor: &Processor, instruction: &Instruction) -> u32 {
            assert!(instruction.name != "global_store_dword", "no price for a store");
            processor.cycles(instruction)
        }
    }
    let text = format!("define void @put(ptr addrspace(1) %p) {{ store i32 1, ptr addrspace(1) %p ret void }}\n{SUM}");
    let error = Compiler::new("gfx900").unwrap().cost_model(Faulty).compile(&module(&text)).unwrap_err();
    assert_eq!(
        error.to_string(),
        "test.ll:1:13: cannot compile `@put`: internal error, please report it: no price for a store"
    );
    assert!(error.rest.assembly.contains("sum:") && !error.rest.assembly.contains("put:"));
}

#[test]
fn what_passes_a_limit_is_refused_at_once() {
    let shell = Shell::new();
    let identity = |ty: &str| format!("define {ty} @f({ty} %x) {{ ret {ty} %x }}");
    let loaded = |ty: &str| {
        format!("define void @f(ptr %p, ptr %q) {{ %x = load {ty}, ptr %p store {ty} %x, ptr %q ret void }}")
    };
    for (text, limit) in [
        (identity("i8388608"), "16384"),
        (identity("i2048"), "1024"),
        (identity("<100000 x i8>"), "16384"),
        (identity("<128 x i8>"), "64"),
        (identity(&format!("{}i8{}", "{".repeat(100_000), "}".repeat(100_000))), "128"),
        (loaded("[1000000000000 x i32]"), "members"),
        ("@g = addrspace(1) global [1000000000000 x i32] zeroinitializer".to_owned(), "2147483648"),
        ("@g = addrspace(1) global [1000000000000000000 x i32] undef".to_owned(), "limit"),
        (
            "define ptr addrspace(5) @f() { %p = alloca [1000000000000 x i32], addrspace(5) ret ptr addrspace(5) %p }"
                .to_owned(),
            "131056",
        ),
    ] {
        shell.write("large.ll", text);
        assert_says(shell.exits(1, "ulimit -t 5; wavesat compile large.ll").lines().next().unwrap(), &[limit]);
    }
    shell.write("deep.rules", format!("(rule deep {}?a{} ?a)", "(not ".repeat(100_000), ")".repeat(100_000)));
    assert_says(&shell.exits(1, "ulimit -t 5; wavesat rules check deep.rules"), &["deep.rules:1:"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_name_cannot_break_out_of_the_assembly_or_the_header() {
    let shell = Shell::new();
    let names =
        ["größe", "a b;s_trap 2", r"a\22:s_trap 2;\22", r"end\5C", "*/ #error", "v0", "1st", "class", "main", "a//b"];
    shell.write("names.ll", names.map(|name| SUM.replace("@sum", &format!("@\"{name}\""))).concat());
    shell.run("wavesat compile names.ll --verify --emit obj -o names.so");
    let symbols = shell.run("llvm-readelf-22 --dyn-syms --wide names.so");
    assert_says(&symbols, &["größe", "a b;s_trap 2", "a\":s_trap 2;\"", "end\\", "*/ #error", "a//b"]);
    assert_eq!(symbols.matches(" FUNC ").count(), names.len());
    assert_eq!(shell.run("llvm-objdump-22 -d names.so").matches("\ts_trap").count(), 0);

    shell.run("wavesat compile names.ll --emit hip -o names.h");
    assert_eq!(shell.read("names.h").matches("v_add_u32").count(), names.len());
    shell.run(&format!("echo '#include \"names.h\"' | clang-22 {HIP} --offload-arch=gfx900 -Werror -fsyntax-only -"));

    shell.write("line.ll", SUM.replace("@sum", r#"@"a\0A#error""#));
    assert_says(&shell.exits(1, "wavesat compile line.ll"), &["a name with a control character"]);
    assert_says(&shell.run("wavesat compile line.ll --emit hip"), &[" wavesat_a__error("]);
}

//! Variables, aliases and their symbols.

use std::collections::BTreeMap;

use wavesat::Compiler;

use super::*;

const DATA: &str = include_str!("fixtures/data.ll");

/// For each symbol of an object: its type, binding and visibility, and a variable's bytes and relocations.
fn symbols(tools: &Tools, file: &str) -> BTreeMap<String, String> {
    let json = tools.run(&format!("llvm-readobj-22 --elf-output-style=JSON --symbols --sections -r {file}"));
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    let list =
        |key: &str, item: &str| json[0][key].as_array().unwrap().iter().map(|it| it[item].clone()).collect::<Vec<_>>();
    let (sections, bytes) = (list("Sections", "Section"), std::fs::read(tools.0.path().join(file)).unwrap());
    let number = |value: &serde_json::Value| value.as_u64().unwrap() as usize;
    let describe = |symbol: serde_json::Value| {
        let mut text = format!("{} {} {}", symbol["Type"]["Name"], symbol["Binding"]["Name"], symbol["Other"]["Value"]);
        let index = number(&symbol["Section"]["Value"]);
        let section =
            sections.get(index).filter(|_| symbol["Type"]["Name"] == "Object" && symbol["Name"]["Name"] != "second");
        if let Some(section) = section {
            let (start, size) = (number(&symbol["Value"]), number(&symbol["Size"]));
            let stored = || bytes[number(&section["Offset"]) + start..][..size].to_vec();
            let contents = if section["Type"]["Name"] == "SHT_NOBITS" { vec![0; size] } else { stored() };
            text += &format!(" {contents:?} flags {}", section["Flags"]["Value"]);
            let is_here =
                |table: &&serde_json::Value| number(&sections[number(&table["SectionIndex"])]["Info"]) == index;
            let tables = json[0]["Relocations"].as_array().unwrap().iter().filter(is_here);
            for entry in tables.flat_map(|table| table["Relocs"].as_array().unwrap()).map(|it| &it["Relocation"]) {
                if let Some(at) = number(&entry["Offset"]).checked_sub(start).filter(|&at| at < size) {
                    text +=
                        &format!(" {at}: {} {} {}", entry["Type"]["Name"], entry["Symbol"]["Name"], entry["Addend"]);
                }
            }
        }
        (symbol["Name"]["Name"].as_str().unwrap().to_owned(), text)
    };
    let is_resource_count = |name: &str| name.contains('.');
    list("Symbols", "Symbol").into_iter().map(describe).filter(|(name, _)| !is_resource_count(name)).collect()
}

#[test]
#[ignore = "needs LLVM 22"]
fn symbols_bytes_and_relocations_are_those_of_llc() {
    let tools = Tools::new();
    tools.llc(DATA, "-filetype=obj -o theirs.o");
    tools.assemble(&Compiler::new("gfx900").unwrap().compile(&module(DATA)).unwrap().assembly);
    let (ours, mut theirs) = (symbols(&tools, "ours.o"), symbols(&tools, "theirs.o"));
    theirs.remove("unused");
    assert!(ours["addresses"].contains("R_AMDGPU_ABS64") && ours.contains_key("kept") && !ours.contains_key("unused"));
    assert_eq!(ours.keys().collect::<Vec<_>>(), theirs.keys().collect::<Vec<_>>());
    ours.iter().for_each(|(name, ours)| assert_eq!(ours, &theirs[name], "{name}"));
}

#[test]
fn private_and_numbered_variables_get_names_that_no_label_has() {
    let text = "@.str = private addrspace(4) constant i8 1
                @BB0_1 = private addrspace(4) constant i8 2
                @0 = internal addrspace(4) constant i8 3
                @all = addrspace(1) global [3 x ptr addrspace(4)]
                    [ptr addrspace(4) @.str, ptr addrspace(4) @BB0_1, ptr addrspace(4) @0]";
    let assembly = write(&module(text), |_| None).assembly;
    for name in [".L.str", "BB0_1", "__unnamed_1"] {
        assert!(
            assembly.contains(&format!("\n{name}:\n")) && assembly.contains(&format!(".quad\t{name}\n")),
            "{assembly}"
        );
    }
}

#[test]
fn a_huge_empty_variable_takes_one_line() {
    let text = "@g = addrspace(1) global {[100000000 x i64], i8} {[100000000 x i64] zeroinitializer, i8 1}";
    assert!(write(&module(text), |_| None).assembly.contains("\t.zero\t800000000\n\t.byte\t0x1\n"));
}

#[test]
fn what_a_file_cannot_hold_is_named() {
    for (text, expected) in [
        ("@x = addrspace(3) global i32 1", "local memory cannot have an initializer"),
        ("@x = addrspace(2) global i32 undef", "global data share"),
        ("@l = addrspace(3) global i32 poison\n@x = global ptr addrspace(3) @l", "a variable in local memory as data"),
        ("@g = global i8 0\n@x = global i16 ptrtoint (ptr @g to i16)", "an address of 16 bits"),
        ("@g = global i8 0\n@x = global i64 xor (i64 ptrtoint (ptr @g to i64), i64 1)", "this use of `xor`"),
        ("@x = global [4000000000 x i8] zeroinitializer", "a variable of more than"),
        ("@x = global i8 1, section \".bss\"", "is for another kind of contents"),
        ("@x = global i8 1, section \"a\\0A.byte 1\"", "a control character"),
        ("@\"x\\0As_endpgm\" = global i8 1", "a name with a control character"),
        ("@.text = global i8 1", "already has a symbol named"),
        ("@k.kd = global i8 1\ndefine amdgpu_kernel void @k() { ret void }", "already has a symbol named k.kd"),
        ("$x = comdat largest\n@x = global i8 1, comdat", "a comdat other than"),
        ("define ptr @r() { ret ptr null }\n@x = ifunc void (), ptr @r", "an `ifunc`"),
        ("@llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] zeroinitializer", "a global constructor"),
        (
            "declare i32 @printf(ptr, ...)\ndefine void @f() { call i32 (ptr, ...) @printf(ptr null) ret void }",
            "`printf`",
        ),
        ("define amdgpu_kernel void @k(ptr %i) !kernel_arg_base_type !{!\"image2d_t\"} { ret void }", "an image"),
        ("define amdgpu_kernel void @k([5000000000 x i8] %a) { ret void }", "more than 4 GiB"),
        ("define amdgpu_kernel void @k() \"amdgpu-gds-size\"=\"4\" { ret void }", "global data share"),
    ] {
        let left_out = write(&module(text), |_| Some(Usage::default())).left_out;
        let messages: Vec<_> = left_out.values().map(|fault| &fault.message).collect();
        assert!(matches!(messages[..], [only] if only.contains(expected)), "{messages:?} for\n{text}");
    }
    let old = module("!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"amdhsa_code_object_version\", i32 300}");
    assert!(object::version(&old).unwrap_err().message.contains("version 3"));
}

fn emit_object(tools: &Tools, path: Option<&str>) -> std::process::Output {
    std::fs::write(tools.0.path().join("in.ll"), DATA).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavesat"));
    command.args(["compile", "in.ll", "--emit", "obj", "-o", "out.hsaco"]).envs(path.map(|path| ("PATH", path)));
    command.current_dir(&tools.0).output().unwrap()
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_command_writes_a_shared_object() {
    let tools = Tools::new();
    assert!(emit_object(&tools, None).status.success());
    let header = tools.run("llvm-readelf-22 --file-header out.hsaco");
    assert!(header.contains("Shared object") && header.contains("gfx900"), "{header}");
}

#[test]
fn without_llvm_the_command_says_what_to_install() {
    let tools = Tools::new();
    let output = emit_object(&tools, tools.0.path().to_str());
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("apt-get install llvm-22 lld-22"));
    assert!(!tools.0.path().join("out.hsaco").exists());
}

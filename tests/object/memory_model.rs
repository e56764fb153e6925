//! Orderings and native atomics, held against `llc`. No emulator could see a mistake in them.

use wavesat::target::ordering::{Ordering, Waits};

use super::*;

const SCOPES: [&str; 6] = ["", "agent", "cluster", "workgroup", "wavefront", "singlethread"];

fn scopes() -> impl Iterator<Item = String> {
    let narrow = |scope: &str| if scope.is_empty() { "one-as".to_owned() } else { format!("{scope}-one-as") };
    SCOPES.into_iter().flat_map(move |scope| [scope.to_owned(), narrow(scope)]).map(|it| format!("syncscope(\"{it}\")"))
}

/// Each is an address space and an instruction on `%p` and `%v`.
fn accesses() -> Vec<(u32, String)> {
    let mut all = Vec::new();
    for (space, volatile) in [0, 1, 3, 4, 5].into_iter().flat_map(|space| [(space, ""), (space, "volatile")]) {
        let pointer = format!("ptr addrspace({space}) %p");
        let mut add = |text: String| all.push((space, text));
        for hint in ["", ", !nontemporal !{i32 1}"] {
            add(format!("%r = load {volatile} i32, {pointer}{hint}"));
            if space == 4 {
                continue;
            }
            add(format!("store {volatile} i32 %v, {pointer}{hint}"));
            for scope in scopes().filter(|_| space != 5 && (hint.is_empty() || volatile.is_empty())) {
                for ordering in ["unordered", "monotonic", "acquire", "seq_cst"] {
                    add(format!("%r = load atomic {volatile} i32, {pointer} {scope} {ordering}, align 4{hint}"));
                }
                for ordering in ["unordered", "monotonic", "release", "seq_cst"] {
                    add(format!("store atomic {volatile} i32 %v, {pointer} {scope} {ordering}, align 4{hint}"));
                }
                for ordering in ["monotonic", "acquire", "release", "acq_rel", "seq_cst"] {
                    add(format!("atomicrmw {volatile} xchg {pointer}, i32 %v {scope} {ordering}{hint}"));
                    for failure in ["monotonic", "acquire", "seq_cst"] {
                        add(format!("cmpxchg {volatile} {pointer}, i32 %v, i32 1 {scope} {ordering} {failure}{hint}"));
                    }
                }
            }
        }
    }
    let [global, local] = ["global", "local"].map(|memory| format!("!{{!\"amdgpu-synchronize-as\", !\"{memory}\"}}"));
    let limits =
        [&global, &local, &format!("!{{{local}}}"), &format!("!{{{global}, {local}}}"), "!{!\"a\", !\"local\"}"];
    for limit in limits.map(|tags| format!(", !mmra {tags}")).into_iter().chain([String::new()]) {
        for ordering in ["acquire", "release", "acq_rel", "seq_cst"] {
            all.extend(scopes().map(|scope| (1, format!("fence {scope} {ordering}{limit}"))));
        }
    }
    all
}

/// What `llc` put in a function, before it drops the waits that it finds needless there.
fn observed(machine_code: &str) -> Ordering {
    let (mut found, mut is_after) = (Ordering::default(), false);
    for line in machine_code.lines() {
        if let Some((_, counts)) = line.split_once("S_WAITCNT_soft ") {
            let counts: u32 = counts.split([',', ' ']).next().unwrap().parse().unwrap();
            let waits = if is_after { &mut found.after } else { &mut found.before };
            *waits = Waits { vm: waits.vm || counts & 0xc00f == 0, lgkm: waits.lgkm || counts & 0xf00 == 0 };
        } else if line.contains("BUFFER_WBINVL1_VOL") {
            found.invalidate = true;
        } else if let Some((instruction, _)) = line.split_once(" :: (").filter(|_| line.contains("%ir.p")) {
            is_after = true;
            let mut numbers = instruction.split(',').filter_map(|operand| operand.trim().parse::<u32>().ok());
            let policy = match instruction {
                _ if instruction.contains("DS_") => 0,
                _ if instruction.contains("BUFFER_") => numbers.nth_back(1).unwrap(),
                _ => numbers.next_back().unwrap(),
            };
            (found.glc, found.slc) = (policy & 1 != 0, policy & 2 != 0);
        }
    }
    found
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_ordering_is_that_of_llc() {
    let accesses = accesses();
    let function = |(at, (space, access)): (usize, &(u32, String))| {
        let result = if access.starts_with("%r") { "%r" } else { "0" };
        format!("define i32 @f{at}(ptr addrspace({space}) %p, i32 %v) {{\n{access}\nret i32 {result}\n}}\n")
    };
    let text: String = accesses.iter().enumerate().map(function).collect();
    let output = Tools::new().llc(&text, "-O1 -stop-after=si-memory-legalizer -o -");
    let (module, bodies) = (module(&text), output.split("\nbody:").skip(1).collect::<Vec<_>>());
    assert_eq!(bodies.len(), accesses.len());
    for ((function, body), (_, access)) in module.definitions().zip(bodies).zip(&accesses) {
        let body = body.split("\n...").next().unwrap();
        let ours = processor().ordering_of(&module, function, &function.instructions[0]);
        assert_eq!(ours, Ok(observed(body)), "{access}{body}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn atomics_are_native_where_they_are_in_llc() {
    let (fine, remote) = (", !amdgpu.no.fine.grained.memory !{}", ", !amdgpu.no.remote.memory !{}");
    let all = format!("{fine}{remote}, !amdgpu.ignore.denormal.mode !{{}}, !noalias.addrspace !{{i32 5, i32 6}}");
    let mut functions = Vec::new();
    for op in wavesat::ir::RmwOp::ALL {
        let types: &[&str] = match op.name() {
            "xchg" => &["i32", "i64", "float", "double", "ptr", "ptr addrspace(3)"],
            _ if op.is_float() => &["float", "double", "<2 x half>", "<2 x float>"],
            _ => &["i32", "i64"],
        };
        for (ty, space) in types.iter().flat_map(|ty| [0, 1, 3].map(|space| (ty, space))) {
            for scope in ["", "one-as", "agent", "workgroup", "singlethread"] {
                for (promise, mode) in
                    [("", "ieee"), ("", "preserve-sign"), (fine, "ieee"), (remote, "ieee"), (&all, "ieee")]
                {
                    let (at, pointer, op) = (functions.len(), format!("ptr addrspace({space}) %p"), op.name());
                    functions.push(format!(
                        "define {ty} @f{at}({pointer}, {ty} %v) \"denormal-fp-math\"=\"{mode}\" {{
                           %r = atomicrmw {op} {pointer}, {ty} %v syncscope(\"{scope}\") monotonic{promise}
                           ret {ty} %r
                         }}\n"
                    ));
                }
            }
        }
    }
    let (module, output) = (module(&functions.concat()), Tools::new().llc(&functions.concat(), "-O1 -o -"));
    let bodies: Vec<&str> = output.split("-- Begin function").skip(1).collect();
    assert_eq!(bodies.len(), functions.len());
    for ((function, body), text) in module.definitions().zip(bodies).zip(&functions) {
        let theirs = body.split_whitespace().find_map(native_name);
        let ours = processor().native_atomic(&module, function, &function.instructions[0]);
        assert_eq!(ours, theirs.as_deref(), "{text}");
    }
}

/// Our name for an atomic instruction other than a compare-and-swap.
fn native_name(mnemonic: &str) -> Option<String> {
    if let Some((_, name)) = mnemonic.split_once("_atomic_") {
        return (!name.starts_with("cmpswap")).then(|| name.to_owned());
    }
    let (operation, ty) = mnemonic.strip_prefix("ds_")?.split_once("_rtn_")?;
    let operation = match (operation, &ty[..1]) {
        ("cmpst", _) => return None,
        ("wrxchg", _) => "swap".to_owned(),
        ("min" | "max", "i") => format!("s{operation}"),
        ("min" | "max", kind) | (_, kind @ "f") => format!("{kind}{operation}"),
        _ => operation.to_owned(),
    };
    Some(operation + if ty.ends_with("64") { "_x2" } else { "" })
}

#[test]
fn unknown_scopes_and_spaces_are_named() {
    for (text, expected) in [
        ("fence syncscope(\"-one-as\") acquire", "the synchronization scope \"-one-as\""),
        ("fence syncscope(\"device\") acquire", "the synchronization scope \"device\""),
        ("store i32 0, ptr addrspace(2) null", "the global data share (address space 2)"),
        ("store i32 0, ptr addrspace(7) null", "a buffer resource (address space 7)"),
    ] {
        let module = module(&format!("define void @f() {{\n{text}\nret void\n}}"));
        let function = &module.functions()[0];
        assert_eq!(processor().ordering_of(&module, function, &function.instructions[0]), Err(expected.to_owned()));
    }
}

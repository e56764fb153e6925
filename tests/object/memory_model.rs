//! Orderings and native atomics, held against `llc`. No emulator could see a mistake in them.

use wavesat::target::ordering::{Flush, Ordering, Waits};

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
                    add(format!("%r = atomicrmw {volatile} xchg {pointer}, i32 %v {scope} {ordering}{hint}"));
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

/// The kinds of processor that differ in their memory model.
fn models() -> impl Iterator<Item = Target> {
    ["gfx803", "gfx900", "gfx90a", "gfx942", "gfx1030", "gfx1100"].into_iter().map(|name| Target::named(name).unwrap())
}

/// An [`Ordering`] with its bits as LLVM numbers them.
#[derive(Debug, Default, PartialEq)]
struct Sequence {
    flushes: [Vec<(String, u32)>; 2],
    waits: [Waits; 2],
    bits: u32,
}

fn numbered(bits: impl ToString) -> u32 {
    let bits = bits.to_string();
    let all = [("glc", 1), ("sc0", 1), ("slc", 2), ("nt", 2), ("dlc", 4), ("sc1", 16)];
    all.into_iter().filter(|(name, _)| bits.contains(name)).map(|(_, bit)| bit).sum()
}

impl From<Ordering> for Sequence {
    fn from(ordering: Ordering) -> Self {
        let flushes = |all: &[Flush]| all.iter().map(|it| (it.instruction.to_uppercase(), numbered(it.bits))).collect();
        let flushes = [ordering.write_back, ordering.invalidate].map(flushes);
        Self { flushes, waits: [ordering.before, ordering.after], bits: numbered(ordering.bits) }
    }
}

/// What `llc` put in a function, before it drops the waits that it finds needless there.
fn observed(machine_code: &str, target: Target) -> Sequence {
    let [vm, lgkm] = if target.processor.name.starts_with("gfx11") { [0xfc00, 0x3f0] } else { [0xc00f, 0xf00] };
    let (mut found, mut is_after, mut has_waited) = (Sequence::default(), false, false);
    for line in machine_code.lines() {
        let (mut words, waits) =
            (line.split([',', ' ']).filter(|it| !it.is_empty()), &mut found.waits[usize::from(is_after)]);
        let (name, number) = (words.next().unwrap_or_default(), words.next().and_then(|it| it.parse::<u32>().ok()));
        if let ("S_WAITCNT_soft", Some(counts)) = (name, number) {
            (waits.vm, waits.lgkm, has_waited) = (waits.vm || counts & vm == 0, waits.lgkm || counts & lgkm == 0, true);
        } else if name == "S_WAITCNT_VSCNT_soft" {
            waits.stores = true;
        } else if let Some((instruction, _)) = line.split_once(" :: (").filter(|_| line.contains("%ir.p")) {
            is_after = true;
            let mut numbers = instruction.split(',').filter_map(|operand| operand.trim().parse::<u32>().ok());
            found.bits = match instruction {
                _ if instruction.contains("DS_") => 0,
                _ if instruction.contains("BUFFER_") => numbers.nth_back(1).unwrap(),
                _ => numbers.next_back().unwrap(),
            };
        } else if name.starts_with("BUFFER_") {
            // On gfx90a `llc` gives the write-back bits that the instruction does not have.
            let bits = number.filter(|_| target.processor.name != "gfx90a").unwrap_or(0);
            found.flushes[usize::from(is_after || has_waited)].push((name.to_owned(), bits));
        }
    }
    found
}

/// For speed, each processor gets another seventh.
fn sample<T>(all: &[T], model: usize) -> Vec<&T> {
    all.iter().skip(model).step_by(7).collect()
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_ordering_is_that_of_llc() {
    let all = accesses();
    for (model, target) in models().enumerate() {
        let function = |(at, (space, access)): (usize, &&(u32, String))| {
            let result = if access.starts_with("%r") { "%r" } else { "0" };
            format!("define i32 @f{at}(ptr addrspace({space}) %p, i32 %v) {{\n{access}\nret i32 {result}\n}}\n")
        };
        let accesses = sample(&all, model);
        let text: String = accesses.iter().enumerate().map(function).collect();
        let output = Tools::on(target).llc(&text, "-O1 -stop-after=si-memory-legalizer -o -");
        let (module, bodies) = (module(&text), output.split("\nbody:").skip(1).collect::<Vec<_>>());
        assert_eq!(bodies.len(), accesses.len());
        for ((function, body), (space, access)) in module.definitions().zip(bodies).zip(accesses) {
            let body = body.split("\n...").next().unwrap();
            let mut ours = target.processor.ordering_of(&module, function, &function.instructions[0]).unwrap();
            if access.starts_with("%r = atomicrmw") && *space != 3 {
                ours = ours.returning(target.processor);
            }
            assert_eq!(Sequence::from(ours), observed(body, target), "{target}: {access}{body}");
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn atomics_are_native_where_they_are_in_llc() {
    let (fine, remote) = (", !amdgpu.no.fine.grained.memory !{}", ", !amdgpu.no.remote.memory !{}");
    let all = format!("{fine}{remote}, !amdgpu.ignore.denormal.mode !{{}}, !noalias.addrspace !{{i32 5, i32 6}}");
    let mut functions = Vec::new();
    // Those that subtract on a condition always take a loop here.
    for op in wavesat::ir::RmwOp::ALL.iter().filter(|op| !op.name().starts_with("usub")) {
        let types: &[&str] = match op.name() {
            "xchg" => &["i32", "i64", "float", "double", "ptr", "ptr addrspace(3)"],
            _ if op.is_float() => &["float", "double", "<2 x half>", "<2 x bfloat>", "<2 x float>"],
            _ => &["i32", "i64"],
        };
        for (ty, space) in types.iter().flat_map(|ty| [0, 1, 3].map(|space| (ty, space))) {
            for scope in ["", "one-as", "agent", "singlethread"] {
                for (promise, mode) in [
                    ("", "ieee"),
                    ("", "preserve-sign"),
                    (fine, "ieee"),
                    (fine, "preserve-sign"),
                    (remote, "ieee"),
                    (&all, "ieee"),
                ] {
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
    for (model, target) in models().enumerate() {
        let (processor, functions) = (target.processor, sample(&functions, model));
        let text: String = functions.iter().copied().map(String::as_str).collect();
        let (module, output) = (module(&text), Tools::on(target).llc(&text, "-O1 -stop-after=finalize-isel -o -"));
        let bodies: Vec<&str> = output.split("\nbody:").skip(1).collect();
        assert_eq!(bodies.len(), functions.len());
        for ((function, body), text) in module.definitions().zip(bodies).zip(functions) {
            let atomic = &function.instructions[0];
            let theirs: Vec<_> = body.split_whitespace().filter_map(native_name).collect();
            match processor.native_atomic(&module, function, atomic) {
                // Where a wide float may be private, `llc` branches three ways, and we two.
                Some(ours) if theirs.len() == 2 => assert_eq!(theirs[1], ours.name.replace("flat", "global"), "{text}"),
                Some(ours) => assert_eq!(theirs, [canonical(&ours.name)], "{target}: {text}"),
                None if processor.is_atomic_in_each_space(&module, function, atomic) => assert_eq!(theirs.len(), 2),
                // `llc` also tests a flat address where only LDS has the instruction.
                None if text.contains("addrspace(0)") => {
                    assert!(theirs.iter().all(|name| name.starts_with("ds_")), "{text}")
                }
                None => assert_eq!(theirs, [""; 0], "{target}: {text}"),
            }
        }
    }
}

/// The name of one of LLVM's atomic instructions other than a compare-and-swap.
fn native_name(opcode: &str) -> Option<String> {
    let is_atomic = opcode.contains("_ATOMIC_") || opcode.starts_with("DS_") && opcode.contains("_RTN_");
    (is_atomic && !opcode.contains("CMP")).then(|| canonical(&opcode.to_lowercase()))
}

/// Generations spell the minimum and maximum of floats differently.
fn canonical(name: &str) -> String {
    let spellings = [
        ("_rtn", ""),
        ("_gfx9", ""),
        ("_fmin_x2", "_min_f64"),
        ("_fmax_x2", "_max_f64"),
        ("_fmin", "_min_f32"),
        ("_fmax", "_max_f32"),
    ];
    spellings.iter().fold(name.to_owned(), |name, (from, to)| name.replace(from, to))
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

//! A kernel's counts cover all that it calls.

use super::*;

/// A function, what it calls (`?` is a computed address), its VGPRs and the bytes of its frame.
type Row = (&'static str, &'static str, u16, u32);

/// Names that start with `k` are kernels, and those with `i` are internal. One with no VGPRs fails to compile.
fn written(rows: &[Row]) -> (Module, Written) {
    let define = |&(name, callees, ..): &Row| {
        let call =
            |callee| if callee == "?" { "call void %p()\n".to_owned() } else { format!("call void @{callee}()\n") };
        let kind = [("k", "amdgpu_kernel"), ("i", "internal")].into_iter().find(|(start, _)| name.starts_with(start));
        let (kind, calls) =
            (kind.map_or("", |(_, kind)| kind), callees.split_whitespace().map(call).collect::<String>());
        format!("define {kind} void @{name}(ptr %p) {{\n{calls}ret void\n}}\n")
    };
    let table = if rows.iter().any(|row| row.0 == "taken") { "@table = global ptr @taken\n" } else { "" };
    let module = module(&(rows.iter().map(define).collect::<String>() + table + "declare void @outside()"));
    let written = write(&module, |function| {
        let &(.., vgprs, stack_bytes) = rows.iter().find(|row| row.0 == function.name())?;
        let mentions = module.references().from(function.symbol.id);
        let (callees, calls_unknown) = (mentions.callees.clone(), mentions.calls_indirectly);
        (vgprs > 0).then(|| Usage { vgprs, sgprs: vgprs / 2, stack_bytes, callees, calls_unknown, ..Usage::default() })
    });
    (module, written)
}

/// A kernel's VGPRs, SGPRs, stack bytes, and whether its stack is dynamic.
fn counts(rows: &[Row], kernel: &str) -> [u32; 4] {
    let assembly = written(rows).1.assembly;
    let descriptor = assembly.split_once(&format!(".amdhsa_kernel {kernel}\n")).unwrap().1;
    ["next_free_vgpr ", "next_free_sgpr ", "private_segment_fixed_size ", "uses_dynamic_stack "]
        .map(|key| descriptor.split_once(key).unwrap().1.lines().next().unwrap().parse().unwrap())
}

fn left_out(rows: &[Row]) -> Vec<String> {
    let (module, written) = written(rows);
    let mut names: Vec<_> = written.left_out.keys().map(|&id| module.global(id).symbol().name.to_string()).collect();
    assert!(names.iter().all(|name| !written.assembly.contains(&format!("\n{name}:"))));
    names.sort();
    names
}

#[test]
fn registers_are_the_most_and_stack_the_deepest() {
    let rows =
        [("k", "a b", 4, 8), ("a", "c", 10, 16), ("b", "", 40, 20), ("c", "", 6, 32), ("unrelated", "", 60, 900)];
    assert_eq!(counts(&rows, "k"), [40, 20, 56, 0]);
}

#[test]
fn recursion_makes_the_stack_dynamic() {
    let rows = [
        ("k1", "a", 4, 0),
        ("k2", "b", 4, 0),
        ("a", "b", 50, 16),
        ("b", "a c", 8, 16),
        ("c", "", 2, 4),
        ("k3", "c", 1, 0),
    ];
    for kernel in ["k1", "k2"] {
        assert!(matches!(counts(&rows, kernel), [50, 25, 16..=36, 1]));
    }
    assert_eq!(counts(&rows, "k3"), [2, 1, 4, 0]);
    assert_eq!(counts(&[("k", "a", 1, 0), ("a", "a", 2, 8)], "k"), [2, 1, 8, 1]);
}

#[test]
fn an_unknown_callee_needs_as_much_as_any_function() {
    for callee in ["?", "outside"] {
        let rows = [("k", "a", 4, 8), ("a", callee, 6, 16), ("big", "", 60, 900), ("kbigger", "", 100, 0)];
        assert_eq!(counts(&rows, "k"), [60, 30, 24, 1]);
    }
}

#[test]
fn a_kernel_goes_with_a_callee_that_failed() {
    assert_eq!(left_out(&[("k", "a", 4, 0), ("a", "bad", 4, 0), ("bad", "", 0, 0), ("kfine", "", 4, 0)]), ["k"]);
    assert_eq!(left_out(&[("k", "a", 4, 0), ("a", "?", 4, 0), ("taken", "bad", 4, 0), ("bad", "", 0, 0)]), ["k"]);
    assert_eq!(left_out(&[("k", "?", 4, 0), ("bad", "", 0, 0)]), [""; 0]);
}

#[test]
fn nothing_names_an_internal_function_that_failed() {
    assert_eq!(left_out(&[("a", "b", 4, 0), ("b", "ia", 4, 0), ("ia", "ibad", 4, 0), ("ibad", "", 0, 0)]), ["b", "ia"]);
}

#[test]
fn too_deep_a_stack_is_refused() {
    assert_eq!(left_out(&[("k", "a", 4, 100_000), ("a", "", 4, 100_000)]), ["k"]);
}

//! The layout of LDS.

use std::collections::BTreeSet;

use super::*;

const VARIABLES: usize = 8;
const DYNAMIC: usize = 2;
const FUNCTIONS: usize = 6;
const KERNELS: usize = 4;

/// Variables `@v0`…, of which the first are dynamic, and functions `@f0`…, of which the last are kernels.
struct Program {
    sizes: Vec<(u32, u32)>,
    uses: Vec<Vec<usize>>,
    /// `None` is a call through a table that holds `@f0`.
    calls: Vec<Vec<Option<usize>>>,
}

impl Program {
    fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let sizes = (0..VARIABLES)
            .map(|at| (if at < DYNAMIC { 0 } else { random.u32(1..70) }, 1 << random.u32(0..7)))
            .collect();
        let mut some = |limit: usize| (0..random.usize(0..3)).map(|_| random.usize(0..limit)).collect::<Vec<_>>();
        let uses = (0..FUNCTIONS + KERNELS).map(|_| some(VARIABLES)).collect();
        let callees =
            |_| some(FUNCTIONS + 1).into_iter().map(|callee| (callee < FUNCTIONS).then_some(callee)).collect();
        Self { sizes, uses, calls: (0..FUNCTIONS + KERNELS).map(callees).collect() }
    }

    fn text(&self) -> String {
        let mut text = "@table = global ptr @f0\n".to_owned();
        for (at, (size, align)) in self.sizes.iter().enumerate() {
            let (linkage, contents) = if at < DYNAMIC { ("external", "") } else { ("internal", "poison") };
            text += &format!("@v{at} = {linkage} addrspace(3) global [{size} x i8] {contents}, align {align}\n");
        }
        for (at, (uses, calls)) in self.uses.iter().zip(&self.calls).enumerate() {
            text += &format!("define {} void @f{at}(ptr %p) {{\n", if at < FUNCTIONS { "" } else { "amdgpu_kernel" });
            text.extend(
                uses.iter().map(|it| format!("store i8 0, ptr addrspacecast (ptr addrspace(3) @v{it} to ptr)\n")),
            );
            text.extend(
                calls
                    .iter()
                    .map(|it| format!("call void {}(ptr %p)\n", it.map_or("%p".into(), |it| format!("@f{it}")))),
            );
            text += "ret void\n}\n";
        }
        text
    }

    fn reached(&self, kernel: usize) -> BTreeSet<usize> {
        let (mut reached, mut pending) = (BTreeSet::new(), vec![kernel]);
        while let Some(function) = pending.pop() {
            if reached.insert(function) {
                pending.extend(self.calls[function].iter().map(|callee| callee.unwrap_or(0)));
            }
        }
        reached
    }
}

#[test]
fn what_a_kernel_reaches_has_one_place_of_its_own() {
    for program in (0..2000).map(Program::new) {
        let (text, module) = (program.text(), module(&program.text()));
        let memory = LocalMemory::of(&module);
        for kernel in FUNCTIONS..FUNCTIONS + KERNELS {
            let uses = program
                .reached(kernel)
                .into_iter()
                .flat_map(|user| program.uses[user].iter().map(move |&it| (user, it)));
            let place =
                |(user, it)| (memory.address(&module.functions()[user], id(&module, &format!("v{it}"))).unwrap(), it);
            let places: BTreeSet<(u32, usize)> = uses.map(place).collect();
            let (kernel, variables) =
                (&module.functions()[kernel], places.iter().map(|it| it.1).collect::<BTreeSet<_>>());
            assert_eq!(places.len(), variables.len(), "two addresses in\n{text}");
            assert_eq!(memory.is_dynamic(kernel), variables.iter().any(|&it| it < DYNAMIC), "{text}");
            let (total, mut end) = (memory.size(kernel, processor()).unwrap(), 0);
            for (address, variable) in places {
                let (size, align) = program.sizes[variable];
                assert!(
                    address >= end && address % align == 0 && (size > 0 || address == total),
                    "@v{variable} in\n{text}"
                );
                end = address + size;
            }
            assert_eq!(end, total, "{text}");
        }
    }
}

#[test]
fn kernels_that_share_nothing_each_have_all_of_it() {
    let pair = |at| {
        format!(
            "@v{at} = internal addrspace(3) global [65536 x i8] poison
             define void @f{at}() {{ store i8 0, ptr addrspace(3) @v{at} call void @common() ret void }}
             define amdgpu_kernel void @k{at}() {{ call void @f{at}() ret void }}\n"
        )
    };
    let module = module(&((0..3).map(pair).collect::<String>() + "define void @common() { ret void }"));
    let memory = LocalMemory::of(&module);
    assert!(
        module.definitions().filter(|it| it.is_kernel()).all(|kernel| memory.size(kernel, processor()) == Ok(65536))
    );
}

#[test]
fn pinned_variables_stay_and_too_much_is_refused() {
    let module = module(
        "@pinned = addrspace(3) global i32 poison, !absolute_symbol !{i32 100, i32 101}
         @free = addrspace(3) global i32 poison
         @huge = addrspace(3) global [65536 x i8] poison
         define amdgpu_kernel void @k() { store ptr addrspace(3) @free, ptr addrspace(3) @pinned ret void }
         define amdgpu_kernel void @full() { store ptr addrspace(3) @free, ptr addrspace(3) @huge ret void }",
    );
    let (memory, kernel) = (LocalMemory::of(&module), &module.functions()[0]);
    assert_eq!(["pinned", "free"].map(|name| memory.address(kernel, id(&module, name))), [Some(100), Some(104)]);
    let left_out = write(&module, |_| Some(Usage::default())).left_out;
    assert_eq!(left_out.len(), 1);
    assert_eq!(left_out[&id(&module, "full")].message, "it needs 65540 bytes of local memory, and a group has 65536");
}

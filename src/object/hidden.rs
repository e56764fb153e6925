//! The arguments that the runtime adds to a kernel's own.

use super::descriptor::Kernel;
use super::yaml::{Map, number, text};
use crate::ir::{Module, Type, TypeId};
use crate::target::{kernel, space};

/// When the runtime is to fill a hidden argument.
#[derive(Clone, Copy)]
enum Wanted {
    Always,
    Unless(&'static str),
    WithPrintf,
    WithDynamicLocalMemory,
    WithoutApertures,
}

/// Each hidden argument with its offset among the implicit ones, and its size.
const HIDDEN: [(&str, u64, u64, Wanted); 23] = [
    ("block_count_x", 0, 4, Wanted::Always),
    ("block_count_y", 4, 4, Wanted::Always),
    ("block_count_z", 8, 4, Wanted::Always),
    ("group_size_x", 12, 2, Wanted::Always),
    ("group_size_y", 14, 2, Wanted::Always),
    ("group_size_z", 16, 2, Wanted::Always),
    ("remainder_x", 18, 2, Wanted::Always),
    ("remainder_y", 20, 2, Wanted::Always),
    ("remainder_z", 22, 2, Wanted::Always),
    ("global_offset_x", 40, 8, Wanted::Always),
    ("global_offset_y", 48, 8, Wanted::Always),
    ("global_offset_z", 56, 8, Wanted::Always),
    ("grid_dims", 64, 2, Wanted::Always),
    ("printf_buffer", 72, 8, Wanted::WithPrintf),
    ("hostcall_buffer", 80, 8, Wanted::Unless("amdgpu-no-hostcall-ptr")),
    ("multigrid_sync_arg", 88, 8, Wanted::Unless("amdgpu-no-multigrid-sync-arg")),
    ("heap_v1", 96, 8, Wanted::Unless("amdgpu-no-heap-ptr")),
    ("default_queue", 104, 8, Wanted::Unless("amdgpu-no-default-queue")),
    ("completion_action", 112, 8, Wanted::Unless("amdgpu-no-completion-action")),
    ("dynamic_lds_size", 120, 4, Wanted::WithDynamicLocalMemory),
    ("private_base", kernel::APERTURE_OFFSETS[0], 4, Wanted::WithoutApertures),
    ("shared_base", kernel::APERTURE_OFFSETS[1], 4, Wanted::WithoutApertures),
    ("queue_ptr", kernel::QUEUE_OFFSET, 8, Wanted::Unless("amdgpu-no-queue-ptr")),
];

/// The same in code object version 4. Of two at one offset, the first that is wanted counts.
const HIDDEN_IN_VERSION_4: [(&str, u64, u64, Wanted); 8] = [
    ("global_offset_x", 0, 8, Wanted::Always),
    ("global_offset_y", 8, 8, Wanted::Always),
    ("global_offset_z", 16, 8, Wanted::Always),
    ("printf_buffer", 24, 8, Wanted::WithPrintf),
    ("hostcall_buffer", 24, 8, Wanted::Unless("amdgpu-no-hostcall-ptr")),
    ("default_queue", 32, 8, Wanted::Unless("amdgpu-no-default-queue")),
    ("completion_action", 40, 8, Wanted::Unless("amdgpu-no-completion-action")),
    ("multigrid_sync_arg", 48, 8, Wanted::Unless("amdgpu-no-multigrid-sync-arg")),
];

/// The formats of HIP's buffered `printf`, which the front end has already lowered.
pub const PRINTF_FORMATS: &str = "llvm.printf.fmts";

pub fn arguments(module: &Module, kernel: &Kernel) -> impl Iterator<Item = Map> {
    let Kernel { function, arguments, .. } = kernel;
    let is_local = |ty: TypeId| module[ty] == Type::Pointer(space::LOCAL);
    let is_wanted = move |wanted| match wanted {
        Wanted::Always => true,
        Wanted::Unless(attribute) => function.attributes.string(attribute).is_none(),
        Wanted::WithoutApertures => !kernel.processor.platform().apertures,
        Wanted::WithPrintf => !module.named_metadata(PRINTF_FORMATS).is_empty(),
        Wanted::WithDynamicLocalMemory => {
            kernel.has_dynamic_local_memory || function.parameters.iter().any(|parameter| is_local(parameter.ty))
        }
    };
    let mut listed: Vec<_> = match kernel.version {
        5.. => HIDDEN.into_iter().filter(|&(.., wanted)| is_wanted(wanted)).collect(),
        // This version lists every word, wanted or not.
        _ => {
            let places = HIDDEN_IN_VERSION_4.chunk_by(|one, next| one.1 == next.1);
            places
                .map(|all| *all.iter().find(|it| is_wanted(it.3)).unwrap_or(&("none", all[0].1, 8, Wanted::Always)))
                .collect()
        }
    };
    listed.retain(|(_, offset, size, _)| offset + size <= arguments.implicit_size);
    listed.into_iter().map(|(name, offset, size, _)| {
        let (offset, kind) = (number(arguments.implicit_offset + offset), text(format!("hidden_{name}")));
        Map::from([(".offset", offset), (".size", number(size)), (".value_kind", kind)])
    })
}

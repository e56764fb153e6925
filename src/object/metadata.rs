//! The `amdgpu_metadata` note, from which the runtime learns how to launch each kernel.

use std::fmt::{self, Formatter};

use super::descriptor::Kernel;
use super::hidden::{self, PRINTF_FORMATS};
use super::unsupported;
use super::yaml::{Map, Node, number, text};
use crate::ir::{Function, Metadata, MetadataId, Module, Type};
use crate::source::Fault;
use crate::target::kernel::{self, Arguments};
use crate::target::space;

const SINCE_VERSION_5: [&str; 3] = [".uses_dynamic_stack", ".uniform_work_group_size", ".workgroup_processor_mode"];

/// Refuses a kernel that the runtime would hand what no instruction here can use.
pub fn check(module: &Module, kernel: &Function) -> Result<(), Fault> {
    if kernel.symbol.attachments.get("associated").is_some() {
        return Err(unsupported(kernel.symbol.span, "a kernel that the device enqueues"));
    }
    for (at, parameter) in kernel.parameters.iter().enumerate() {
        let base = described(module, kernel, "kernel_arg_base_type", at).unwrap_or_default();
        let is_image = ["image1d", "image2d", "image3d"].iter().any(|start| base.starts_with(start));
        if is_image && base.ends_with("_t") || base == "sampler_t" {
            return Err(unsupported(
                parameter.span,
                format!("an image or sampler argument (`{}`)", base.escape_debug()),
            ));
        }
    }
    Ok(())
}

pub fn write(f: &mut Formatter, module: &Module, target: &str, version: u64, kernels: &[&Kernel]) -> fmt::Result {
    let mut root = Map::from([
        ("amdhsa.kernels", Node::List(kernels.iter().map(|kernel| describe(module, kernel)).collect())),
        ("amdhsa.target", text(target)),
        ("amdhsa.version", Node::List(vec![number(1u8), number(if version < 5 { 1u8 } else { 2 })])),
    ]);
    let formats = module.named_metadata(PRINTF_FORMATS);
    if !formats.is_empty() {
        let formats = formats.iter().filter_map(|&format| string(module, *module.tuple(format).first()?));
        root.insert("amdhsa.printf", Node::List(formats.map(text).collect()));
    }
    f.write_str("\t.amdgpu_metadata\n---")?;
    Node::Map(root).write(f, 0, false)?;
    f.write_str("...\n\t.end_amdgpu_metadata\n")
}

fn describe(module: &Module, kernel: &Kernel) -> Node {
    let Kernel { function, resources, arguments, limits, .. } = kernel;
    let named_sgprs = kernel.processor.named_sgprs(resources.vcc, resources.flat_scratch);
    let mut map = Map::from([
        (".name", text(&*kernel.name.0)),
        (".symbol", text(format!("{}.kd", kernel.name.0))),
        (".group_segment_fixed_size", number(kernel.local_bytes)),
        (".kernarg_segment_align", number(arguments.alignment)),
        (".kernarg_segment_size", number(arguments.size)),
        (".max_flat_workgroup_size", number(limits.max_group_size)),
        (".private_segment_fixed_size", number(resources.stack_bytes)),
        (".uses_dynamic_stack", Node::Flag(resources.dynamic_stack)),
        (".sgpr_count", number(resources.sgprs + named_sgprs)),
        (".sgpr_spill_count", number(kernel.usage.sgpr_spills)),
        (".vgpr_count", number(kernel.processor.vector_registers(resources.vgprs, resources.agprs))),
        (".vgpr_spill_count", number(kernel.usage.vgpr_spills)),
        (".wavefront_size", number(kernel.processor.lanes)),
    ]);
    let platform = kernel.processor.platform();
    map.extend(platform.agprs.then(|| (".agpr_count", number(resources.agprs))));
    map.extend(platform.wgp.then(|| (".workgroup_processor_mode", number(1u8))));
    let explicit = (0..function.parameters.len()).map(|at| argument(module, function, arguments, at));
    map.insert(".args", Node::List(explicit.chain(hidden::arguments(module, kernel)).map(Node::Map).collect()));

    let version = module.named_metadata("opencl.ocl.version").first().map(|&node| module.tuple(node));
    if let Some(version @ [_, _, ..]) = version {
        let parts = version[..2].iter().filter_map(|&part| module.metadata_bits(part));
        map.insert(".language", text("OpenCL C"));
        map.insert(".language_version", Node::List(parts.map(|bits| number(bits.low_u64())).collect()));
    }
    for (key, kind) in
        [(".reqd_workgroup_size", "reqd_work_group_size"), (".workgroup_size_hint", "work_group_size_hint")]
    {
        map.extend(kernel::group_size(module, function, kind).map(|size| (key, Node::List(size.map(number).into()))));
    }
    map.extend(vector_hint(module, function).map(|hint| (".vec_type_hint", text(hint))));

    let attributes = &function.attributes;
    let most_groups = kernel::numbers(attributes, "amdgpu-max-num-workgroups").unwrap_or_default();
    let keys = [".max_num_workgroups_x", ".max_num_workgroups_y", ".max_num_workgroups_z"];
    let stated = keys.into_iter().zip(most_groups).filter(|&(_, most)| most != 0 && most != u32::MAX);
    map.extend(stated.map(|(key, most)| (key, number(most))));
    if attributes.string("uniform-work-group-size") == Some("true") {
        map.insert(".uniform_work_group_size", number(1u8));
    }
    for (attribute, kind) in [("device-fini", "fini"), ("device-init", "init")] {
        map.extend(attributes.string(attribute).map(|_| (".kind", text(kind))));
    }
    map.retain(|key, _| kernel.version >= 5 || !SINCE_VERSION_5.contains(key));
    Node::Map(map)
}

fn argument(module: &Module, kernel: &Function, arguments: &Arguments, at: usize) -> Map {
    let (parameter, described) = (&kernel.parameters[at], |kind| described(module, kernel, kind, at));
    let mut map = Map::from([(".offset", number(arguments.offsets[at])), (".size", number(arguments.sizes[at]))]);
    let is_named = !parameter.name.bytes().all(|letter| letter.is_ascii_digit());
    let name = described("kernel_arg_name").or(is_named.then_some(&parameter.name));
    let access =
        described("kernel_arg_access_qual").filter(|it| ["read_only", "write_only", "read_write"].contains(it));
    for (key, value) in [(".name", name), (".type_name", described("kernel_arg_type")), (".access", access)] {
        map.extend(value.filter(|value| !value.is_empty()).map(|value| (key, text(value))));
    }
    let qualifiers = described("kernel_arg_type_qual").unwrap_or_default();
    let flags =
        [("const", ".is_const"), ("restrict", ".is_restrict"), ("volatile", ".is_volatile"), ("pipe", ".is_pipe")];
    for (word, key) in flags {
        map.extend(qualifiers.split(' ').any(|found| found == word).then_some((key, Node::Flag(true))));
    }

    let pointee = if let Type::Pointer(space) = module[Arguments::stored_type(parameter)] { Some(space) } else { None };
    let kind = match pointee {
        _ if map.contains_key(".is_pipe") => "pipe",
        _ if described("kernel_arg_base_type") == Some("queue_t") => "queue",
        Some(space::LOCAL) => "dynamic_shared_pointer",
        Some(_) => "global_buffer",
        None => "by_value",
    };
    map.insert(".value_kind", text(kind));
    if let Some(pointee) = pointee.filter(|_| !matches!(kind, "pipe" | "queue")) {
        let spaces = ["generic", "global", "region", "local", "constant", "private"];
        map.extend(spaces.get(pointee as usize).map(|&space| (".address_space", text(space))));
    }
    let has = |name| parameter.attributes.has(name);
    if pointee == Some(space::LOCAL) {
        map.insert(".pointee_align", number(parameter.attributes.number("align").unwrap_or(1)));
    }
    if has("noalias") && (has("readonly") || has("readnone") || has("writeonly")) {
        map.insert(".actual_access", text(if has("writeonly") { "write_only" } else { "read_only" }));
    }
    map
}

/// OpenCL's name for the type of `!vec_type_hint`.
fn vector_hint(module: &Module, kernel: &Function) -> Option<String> {
    let &[example, signed] = module.tuple(kernel.symbol.attachments.get("vec_type_hint")?) else { return None };
    let Metadata::Constant(example) = module[example] else { return None };
    let (ty, types) = (module[example].ty, module.types());
    let sign = if module.metadata_bits(signed)?.is_zero() { "u" } else { "" };
    let lane = match module[types.scalar(ty)] {
        Type::Int(8) => format!("{sign}char"),
        Type::Int(16) => format!("{sign}short"),
        Type::Int(32) => format!("{sign}int"),
        Type::Int(64) => format!("{sign}long"),
        Type::Int(width) => format!("{sign}i{width}"),
        Type::Float(kind) => kind.name().to_owned(),
        _ => "unknown".to_owned(),
    };
    Some(types.shape(ty).map_or(lane.clone(), |(lanes, _)| format!("{lane}{lanes}")))
}

/// What an attachment such as `!kernel_arg_type` says of one parameter.
fn described<'m>(module: &'m Module, kernel: &Function, kind: &str, at: usize) -> Option<&'m str> {
    string(module, *module.tuple(kernel.symbol.attachments.get(kind)?).get(at)?)
}

fn string(module: &Module, node: MetadataId) -> Option<&str> {
    if let Metadata::String(text) = &module[node] { Some(text) } else { None }
}

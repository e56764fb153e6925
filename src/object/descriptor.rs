//! What the runtime is told about a kernel, and the descriptor from which the hardware starts its waves.

use std::fmt::{self, Formatter};

use super::resources::Resources;
use super::{Object, metadata, unsupported};
use crate::codegen::Usage;
use crate::ir::Function;
use crate::ops::FloatMode;
use crate::source::Fault;
use crate::target::kernel::{AGPR_ALIGN, Arguments, Input, Inputs, Limits};
use crate::target::symbol::Name;
use crate::target::{Processor, abi};

/// The directive that asks for each input in SGPRs.
const DIRECTIVES: [(Input, &str); 10] = [
    (Input::ScratchDescriptor, "user_sgpr_private_segment_buffer"),
    (Input::DispatchPtr, "user_sgpr_dispatch_ptr"),
    (Input::QueuePtr, "user_sgpr_queue_ptr"),
    (Input::KernargPtr, "user_sgpr_kernarg_segment_ptr"),
    (Input::DispatchId, "user_sgpr_dispatch_id"),
    (Input::FlatScratchInit, "user_sgpr_flat_scratch_init"),
    (Input::WaveOffset, "system_sgpr_private_segment_wavefront_offset"),
    (Input::WorkgroupId(0), "system_sgpr_workgroup_id_x"),
    (Input::WorkgroupId(1), "system_sgpr_workgroup_id_y"),
    (Input::WorkgroupId(2), "system_sgpr_workgroup_id_z"),
];

/// Code object version 4 cannot leave the size of a stack open, so `llc` allows this much for unknown callees.
const ASSUMED_STACK_BYTES: u64 = 16_384;

pub struct Kernel<'a> {
    pub function: &'a Function,
    pub name: Name<'a>,
    pub processor: &'a Processor,
    pub usage: &'a Usage,
    pub resources: Resources,
    pub arguments: Arguments,
    pub limits: Limits,
    pub version: u64,
    pub local_bytes: u32,
    pub has_dynamic_local_memory: bool,
    inputs: Inputs,
    mode: FloatMode,
}

impl<'a> Kernel<'a> {
    pub fn new(
        object: &Object<'a>,
        function: &'a Function,
        usage: &'a Usage,
        mut resources: Resources,
    ) -> Result<Self, Fault> {
        let (module, processor, span) = (object.module, object.target.processor, function.symbol.span);
        let (name, arguments) = (Name::of(module, function.symbol.id), Arguments::of(module, function));
        metadata::check(module, function)?;
        if name.0.contains(['"', '\\']) {
            return Err(unsupported(span, "a quote or a backslash in the name of a kernel"));
        }
        if function.attributes.string("amdgpu-gds-size").is_some_and(|size| size != "0") {
            return Err(unsupported(span, "the global data share"));
        }
        if arguments.size > u32::MAX.into() {
            return Err(span.fault("its arguments take more than 4 GiB"));
        }
        if object.version < 5 && std::mem::take(&mut resources.dynamic_stack) {
            resources.stack_bytes += ASSUMED_STACK_BYTES;
        }
        if resources.stack_bytes > abi::MAX_STACK_BYTES.into() {
            let (needed, most) = (resources.stack_bytes, abi::MAX_STACK_BYTES);
            return Err(span.fault(format!("it needs {needed} bytes of stack, and a lane has {most}")));
        }
        let mut inputs = usage.inputs;
        if resources.stack_bytes > 0 || resources.dynamic_stack {
            // This bit is also what gives a wave scratch memory. Its register comes last, so no other moves.
            inputs.insert(Input::WaveOffset);
        }
        resources.vgprs = resources.vgprs.max(inputs.vgprs(processor));
        resources.sgprs = resources.sgprs.max(inputs.sgprs(processor));
        Ok(Self {
            function,
            name,
            processor,
            usage,
            resources,
            arguments,
            limits: Limits::of(module, function, processor),
            version: object.version,
            local_bytes: object.local_memory.size(function, processor)?,
            has_dynamic_local_memory: object.local_memory.is_dynamic(function),
            inputs,
            mode: abi::float_mode(function).map_err(|fault| unsupported(fault.span, fault.message))?,
        })
    }

    pub fn write_descriptor(&self, f: &mut Formatter) -> fmt::Result {
        let Self { resources, inputs, processor, .. } = *self;
        let (platform, vgprs) = (processor.platform(), processor.vector_registers(resources.vgprs, resources.agprs));
        let denormals = |flush: bool| if flush { 0 } else { 3 };
        let sizes = [
            ("group_segment_fixed_size", self.local_bytes.into()),
            ("private_segment_fixed_size", resources.stack_bytes),
            ("uses_dynamic_stack", resources.dynamic_stack.into()),
            ("kernarg_size", self.arguments.size),
            ("user_sgpr_count", inputs.user_sgprs(processor).into()),
        ];
        let sizes = sizes.into_iter().filter(|&(directive, _)| self.version >= 5 || directive != "uses_dynamic_stack");
        let existing = DIRECTIVES.into_iter().filter(|(input, _)| input.exists_on(processor));
        let asked = existing.map(|(input, directive)| (directive, inputs.contains(input).into()));
        let registers = [
            ("system_vgpr_workitem_id", u64::from(inputs.axes()) - 1),
            ("next_free_vgpr", vgprs.max(self.limits.least_vgprs).into()),
            ("next_free_sgpr", resources.sgprs.into()),
            ("reserve_vcc", resources.vcc.into()),
            ("float_denorm_mode_32", denormals(self.mode.flush_f32)),
            ("float_denorm_mode_16_64", denormals(self.mode.flush_f16_f64)),
            ("dx10_clamp", 1),
            ("ieee_mode", 1),
        ];
        let particular = [
            (platform.flat_scratch, "reserve_flat_scratch", resources.flat_scratch.into()),
            (platform.architected_scratch, "enable_private_segment", inputs.contains(Input::WaveOffset).into()),
            (platform.agprs, "accum_offset", resources.vgprs.next_multiple_of(AGPR_ALIGN).into()),
            (platform.wgp, "wavefront_size32", (processor.lanes == 32).into()),
            (platform.wgp, "workgroup_processor_mode", 1),
            (platform.wgp, "memory_ordered", 1),
            (platform.wgp, "forward_progress", 1),
        ];
        let particular = particular.into_iter().filter_map(|(has, directive, value)| has.then_some((directive, value)));
        writeln!(f, "\t.p2align\t6\n\t.amdhsa_kernel {}", self.name)?;
        for (directive, value) in sizes.chain(asked).chain(registers).chain(particular) {
            writeln!(f, "\t\t.amdhsa_{directive} {value}")?;
        }
        f.write_str("\t.end_amdhsa_kernel\n")
    }
}

//! Descriptors, metadata and register limits, held against `llc`.

use wavesat::target::Register;
use wavesat::target::kernel::{Arguments, Input, Inputs, Limits};

use super::*;

const KERNELS: &str = include_str!("fixtures/kernels.ll");

/// The text of a function and of what follows it, in `llc`'s assembly.
fn part<'a>(assembly: &'a str, name: &str) -> &'a str {
    assembly.split("-- Begin function ").find(|part| part.lines().next() == Some(name)).expect(name)
}

fn number_after(text: &str, key: &str) -> u16 {
    text.split_once(key).expect(key).1.split_whitespace().next().unwrap().parse().unwrap()
}

/// What `llc`'s code for a kernel uses.
fn usage_in(assembly: &str, kernel: &Function) -> Option<Usage> {
    let text = part(assembly, kernel.name());
    let directives = [
        "private_segment_buffer ",
        "dispatch_ptr ",
        "queue_ptr ",
        "kernarg_segment_ptr ",
        "dispatch_id ",
        "flat_scratch_init ",
        "workgroup_id_x ",
        "workgroup_id_y ",
        "workgroup_id_z ",
        "wavefront_offset ",
    ];
    let asked = Input::ALL.into_iter().zip(directives).filter(|(_, directive)| text.contains(&format!("{directive}1")));
    let axis = Input::WorkitemId(number_after(text, "vgpr_workitem_id ") as u8);
    Some(Usage {
        vgprs: number_after(text, "; NumVgprs: "),
        sgprs: number_after(text, ".amdhsa_next_free_sgpr "),
        inputs: asked.map(|(input, _)| input).chain([axis]).collect(),
        ..Usage::default()
    })
}

#[test]
#[ignore = "needs LLVM 22"]
fn descriptors_and_notes_are_those_of_llc() {
    let all = families().chain(Target::names().into_iter().map(|name| Target::named(name).unwrap()));
    for (target, version) in all.zip([400, 500, 600].into_iter().cycle()) {
        let text = format!(
            "{KERNELS}!llvm.module.flags = !{{!9}}\n!9 = !{{i32 1, !\"amdhsa_code_object_version\", i32 {version}}}"
        );
        let (tools, module) = (Tools::on(target), module(&text));
        let theirs = tools.llc(&text, "-o -");
        tools.llc(&text, "-filetype=obj -o theirs.o");
        let padding =
            |text: &str| text.split_once(".fill").map(|(_, rest)| rest.split(',').next().unwrap().trim().to_owned());
        let written = write_for(target, &module, |kernel| usage_in(&theirs, kernel));
        assert!(written.left_out.is_empty(), "{:?}", written.left_out);
        tools.assemble(&written.assembly);
        assert_eq!(padding(&written.assembly), padding(&theirs), "{target}");

        // We count the registers that the hardware fills, and `llc` only those that its code names.
        let is_count = |line: &str| {
            ["gpr_count", "next_free_", "file format", "_SGPR_COUNT", "inst_pref_size"]
                .iter()
                .any(|it| line.contains(it))
        };
        let [ours, theirs] = ["ours.o", "theirs.o"].map(|file| {
            let notes = tools.run(&format!("llvm-readelf-22 --notes {file}"));
            // LLVM has no disassembler for the oldest processors, whose descriptors are laid out as later ones.
            let mcpu = if target.processor.platform().flat_scratch || target.processor.platform().architected_scratch {
                &target.processor.name
            } else {
                "gfx803"
            };
            let descriptors =
                tools.run(&format!("llvm-objdump-22 -D -j .rodata --mcpu={mcpu} --no-leading-addr {file}"));
            let header = tools.run(&format!("llvm-readelf-22 --file-header {file}"));
            let header = header.lines().filter(|line| line.contains("ABI") || line.contains("Flags"));
            let notes = notes.lines().skip_while(|line| !line.contains("amdhsa.kernels"));
            header.chain(notes).chain(descriptors.lines()).filter(|line| !is_count(line)).collect::<Vec<_>>().join("\n")
        });
        assert!(
            ours.contains(if version < 500 { "hidden_none" } else { "hidden_dynamic_lds_size" })
                && ours.contains(".amdhsa_kernarg_size 4"),
            "{ours}"
        );
        ours.lines().zip(theirs.lines()).for_each(|(one, other)| assert_eq!(one, other, "{target}"));
        assert_eq!(ours.len(), theirs.len());
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn register_limits_and_occupancy_are_those_of_llc() {
    let settings = [
        "",
        "flat-work-group-size=1,256",
        "flat-work-group-size=1,512",
        "flat-work-group-size=600,600",
        "flat-work-group-size=1,2048",
        "waves-per-eu=2",
        "waves-per-eu=5",
        "waves-per-eu=6,7",
        "waves-per-eu=7",
        "waves-per-eu=8",
        "waves-per-eu=9,10",
        "waves-per-eu=10",
        "flat-work-group-size=64,64 waves-per-eu=3,3",
        "agpr-alloc=0",
        "agpr-alloc=10,20",
        "agpr-alloc=0 flat-work-group-size=1,256",
        "num-vgpr=40",
        "num-vgpr=100",
        "num-vgpr=30 waves-per-eu=4,4",
        "num-sgpr=48",
        "num-sgpr=48 waves-per-eu=4,7",
        "num-sgpr=100 waves-per-eu=10",
    ];
    // It has more values than there are registers of either kind, so it takes all that it may.
    let each = |count, line: &dyn Fn(u32) -> String| (0..count).map(line).collect::<String>();
    let body = [
        each(260, &|at| format!("%v{at} = call i32 asm sideeffect \"\", \"=v\"()\n")),
        each(110, &|at| format!("%s{at} = call i32 asm sideeffect \"\", \"=s\"()\n")),
        each(110, &|at| format!("call void asm sideeffect \"\", \"s\"(i32 %s{at})\n")),
        each(260, &|at| format!("call void asm sideeffect \"\", \"v\"(i32 %v{at})\n")),
    ];
    let kernel = |(at, setting): (usize, &&str)| {
        let attribute = |pair: &str| format!("\"amdgpu-{}\" ", pair.replace('=', "\"=\""));
        let attributes: String = setting.split_whitespace().map(attribute).collect();
        format!("define amdgpu_kernel void @k{at}() {attributes} {{\n{}ret void\n}}\n", body.concat())
    };
    for (family, target) in families().enumerate() {
        // `llc` warns of more waves than there are. For speed, each processor gets a third of the rest.
        let processor = target.processor;
        let is_possible = |setting: &&str| processor.platform().waves > 8 || !setting.ends_with("10");
        let settings: Vec<_> = settings.into_iter().filter(is_possible).skip(family % 3).step_by(3).collect();
        let text: String = settings.iter().enumerate().map(kernel).collect();
        let (module, assembly) = (module(&text), Tools::on(target).llc(&text, "-O1 -o -"));
        for (kernel, setting) in module.definitions().zip(settings) {
            let (limits, text) = (Limits::of(&module, kernel, processor), part(&assembly, kernel.name()));
            let [vgprs, agprs, sgprs] =
                [".num_vgpr, ", ".num_agpr, ", ".numbered_sgpr, "].map(|key| number_after(text, key));
            // `llc` keeps the last four aligned SGPRs for the descriptor of scratch memory, and may not need them.
            let fewest =
                if processor.scratch_descriptor().is_some() { limits.sgprs / 4 * 4 - 4 } else { limits.sgprs - 3 };
            assert!((fewest..=limits.sgprs).contains(&sgprs), "{target} {setting}: {sgprs} of {}", limits.sgprs);
            assert_eq!(limits.vgprs, vgprs, "{target} {setting}");
            assert!(agprs == limits.agprs || vgprs == 256 && agprs < limits.agprs, "{target} {setting}: {agprs}");
            let claimed = processor.vector_registers(vgprs, agprs).max(limits.least_vgprs);
            let waves = processor.occupancy(claimed, number_after(text, "; TotalNumSgprs: "));
            assert_eq!(waves, u32::from(number_after(text, "; Occupancy: ")), "{target} {setting}");
        }
    }
}

#[test]
fn occupancy_and_its_inverse_agree() {
    for processor in Processor::all() {
        for waves in 1..=processor.platform().waves {
            let vgprs = processor.vgprs_for(waves);
            assert!(processor.occupancy(vgprs, 0) >= waves);
            assert!(vgprs == processor.vgprs_for(1) || processor.occupancy(vgprs + 1, 0) < waves);
        }
    }
    assert_eq!([80, 81, 89, 101].map(|sgprs| processor().occupancy(1, sgprs)), [10, 9, 8, 7]);
}

#[test]
fn inputs_lie_in_the_order_of_the_hardware() {
    let wanted =
        [Input::WorkitemId(1), Input::WaveOffset, Input::WorkgroupId(2), Input::KernargPtr, Input::ScratchDescriptor];
    let inputs = Inputs::from_iter(wanted);
    let expected = [(7, 1), (6, 1), (4, 2), (0, 4)].map(|(first, count)| Register::scalar(first, count));
    assert_eq!(wanted.map(|input| inputs.register(input, processor()))[1..], expected);
    for (name, ids, group, counts) in
        [("gfx900", 1, 6, [6, 8, 2]), ("gfx942", 0, 2, [2, 3, 1]), ("gfx1100", 0, 15, [15, 16, 1])]
    {
        let processor = Processor::named(name).unwrap();
        let registers = [wanted[0], wanted[2]].map(|input| inputs.register(input, processor));
        assert_eq!(registers, [Register::vector(ids, 1), Register::scalar(group, 1)]);
        assert_eq!([inputs.user_sgprs(processor), inputs.sgprs(processor), inputs.vgprs(processor)], counts);
    }
}

#[test]
fn ids_are_bounded_by_the_group() {
    let module = module(KERNELS);
    let bounds =
        |name| [0, 1, 2].map(|axis| Limits::of(&module, module.function(name).unwrap(), processor()).max_id(axis));
    assert_eq!(["layout", "bounded", "empty"].map(bounds), [[7, 3, 1], [255; 3], [1023; 3]]);
}

#[test]
fn a_limit_on_waves_pads_the_descriptor() {
    let assembly = write(&module(KERNELS), |_| Some(Usage::default())).assembly;
    let claimed = number_after(assembly.split_once(".amdhsa_kernel bounded").unwrap().1, "next_free_vgpr ");
    assert_eq!([claimed - 1, claimed].map(|vgprs| processor().occupancy(vgprs, 0)), [6, 5]);
}

#[test]
fn the_layout_is_the_targets_whatever_the_module_states() {
    let text =
        "target datalayout = \"A5\"\ndefine amdgpu_kernel void @k(ptr addrspace(3) %a, i8 %b, i64 %c) { ret void }";
    let with_triple = module(&format!("target triple = \"amdgcn-amd-amdhsa\"\n{text}"));
    assert_eq!(Arguments::of(&with_triple, &with_triple.functions()[0]).offsets, [0, 4, 8]);
    let error = wavesat::Compiler::new("gfx900").unwrap().compile(&module(text)).unwrap_err();
    assert!(error.to_string().contains("its data layout is not AMDGPU's"), "{error}");
}

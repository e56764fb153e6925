//! The instructions that do more than compute, with offsets and counts at their limits.

use wavesat::target::{Family, File, Instruction, Port, Processor, Register, Space};

use super::{Claims, last};

pub fn add(processor: &Processor, instruction: &Instruction, claims: &mut Claims) {
    let has = processor.has(instruction);
    let mut add = |operands: &str, is_legal: bool| {
        claims.add(format!("{} {operands}", processor.mnemonic(instruction)), has && is_legal);
    };
    let pair = |skipped| last(processor, File::Scalar, 2, skipped);
    let operands = match (instruction.family, &*instruction.name) {
        (family, _) if family.is_memory() => return memory(processor, instruction, add),
        (_, "s_waitcnt") => {
            for (counter, most) in ["vmcnt", "lgkmcnt"].into_iter().zip(processor.greatest_counts) {
                add(&format!("{counter}({most})"), true);
                add(&format!("{counter}({})", most + 1), false);
            }
            return;
        }
        (_, "s_waitcnt_vscnt") => "null, 0x3f",
        (_, "s_setreg_imm32_b32") => "hwreg(HW_REG_MODE, 4, 2), 3",
        (_, "s_setreg_b32") => "hwreg(HW_REG_MODE), s0",
        (_, "s_getreg_b32") => "s0, hwreg(HW_REG_MODE)",
        (_, "s_sendmsg_rtn_b32") => "s0, 0x80",
        (_, "s_sendmsg_rtn_b64") => "s[0:1], 0x83",
        (_, "s_set_gpr_idx_on") => "s0, gpr_idx(SRC0)",
        (_, "v_accvgpr_write_b32") => "a255, s0",
        (_, "v_accvgpr_read_b32") => "v255, a255",
        (_, "v_accvgpr_mov_b32") => "a0, a255",
        (_, "v_permlane64_b32" | "ds_swizzle_b32") | (Family::Swap, _) => "v255, v0",
        (Family::RelativeSource | Family::RelativeDestination, name) if name.starts_with("v_") => "v255, v0",
        (Family::RelativeSource | Family::RelativeDestination, name) if name.ends_with("32") => "s0, s1",
        (Family::RelativeSource | Family::RelativeDestination | Family::Call, _) => {
            &format!("{}, {}", pair(0), pair(1))
        }
        (Family::Return | Family::GetPc | Family::Clock, _) => &pair(0).to_string(),
        (Family::Nop | Family::Hint | Family::Signal | Family::SetMode | Family::Branch, _) => "1",
        (Family::FirstLane, _) => "s0, v255",
        (Family::ReadLane, _) => "s0, v255, s1",
        (Family::WriteLane, _) => "v255, s0, 63",
        (Family::Permute, _) => "v255, v0, v1 offset:65535",
        (Family::PermuteRows, _) => "v255, v0, s0, 0x76543210 op_sel:[1,0]",
        (Family::CountLanes, _) => "v255, exec_lo, 0",
        (Family::Mixed, _) => "v255, -v0, |s0|, 1.0 op_sel:[1,0,0] op_sel_hi:[1,0,0]",
        _ => "",
    };
    add(operands, true);
}

fn memory(processor: &Processor, instruction: &Instruction, mut add: impl FnMut(&str, bool)) {
    let space = instruction.space.unwrap();
    let vgprs = |count, skipped| last(processor, File::Vector, count, skipped).to_string();
    let file = if space == Space::Scalar { File::Scalar } else { File::Vector };
    let has_result = instruction.family == Family::Load || instruction.returns;
    let result = has_result.then(|| last(processor, file, instruction.results[0].registers(), 0).to_string());
    let data = instruction.operands.iter().skip((instruction.family != Family::Store).into());
    let data: Vec<String> = data.zip(1..).map(|(port, at): (&Port, _)| vgprs(port.registers(), at)).collect();
    let line = |before: &[&str], after: &[&str]| {
        let (result, data) = (result.iter().map(String::as_str), data.iter().map(String::as_str));
        result.chain(before.iter().copied()).chain(data).chain(after.iter().copied()).collect::<Vec<_>>().join(", ")
    };
    let (narrow, wide, base) = (vgprs(1, 4), vgprs(2, 4), Register::scalar(4, 2).to_string());
    let addresses = match space {
        Space::Global => vec![line(&[&wide], &["off"]), line(&[&narrow], &[&base])],
        Space::Flat => vec![line(&[&wide], &[])],
        Space::Local => vec![line(&[&narrow], &[])],
        Space::Stack => vec![line(&[], &["off", "s[0:3]", "s32"]), line(&[], &[&narrow, "s[0:3]", "0 offen"])],
        Space::Scratch => vec![line(&[&narrow], &["off"]), line(&["off"], &["s32"])],
        Space::Scalar => vec![line(&[&base], &[])],
    };
    let returns = match instruction.returns && space != Space::Local {
        true if processor.has_feature("scope-bits") => " sc0",
        true => " glc",
        false => "",
    };
    let offsets = processor.offsets(space);
    for address in addresses {
        for offset in [offsets.start - 1, offsets.start, offsets.end - 1, offsets.end] {
            let is_legal = offsets.contains(&offset);
            match (space, instruction.pair_stride) {
                // The assembler drops the upper bits of a buffer's offset without a word.
                (Space::Stack, _) if offset == offsets.end => {}
                (_, Some(_)) => add(&format!("{address} offset0:0 offset1:255"), true),
                // Before gfx8 it counts words.
                (Space::Scalar, _) if !processor.has_feature("gfx8") => {
                    add(&format!("{address}, {}", offset >> 2), is_legal)
                }
                (Space::Scalar, _) => add(&format!("{address}, {offset}"), is_legal),
                _ => add(&format!("{address} offset:{offset}{returns}"), is_legal),
            }
        }
    }
}

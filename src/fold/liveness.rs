//! Which instructions are still needed once the findings are applied.

use super::walk::Findings;
use crate::intrinsics::{Expansion, Step};
use crate::ir::{InstId, Instruction, Op, Tail, TypeId, Value};
use crate::target::Isa;

/// For each instruction, whether it has an effect or feeds one that has.
pub fn live_instructions(findings: &Findings) -> Vec<bool> {
    let function = findings.function;
    let mut live = vec![false; function.instructions.len()];
    let has_effect = |&id: &InstId| findings.get(id).is_none() && !is_pure(findings, &function[id]);
    let mut pending: Vec<InstId> = function.instruction_ids().filter(has_effect).collect();
    while let Some(id) = pending.pop() {
        if std::mem::replace(&mut live[id.index()], true) {
            continue;
        }
        for &operand in &function[id].operands {
            if let Value::Instruction(source) = findings.resolve(operand)
                && findings.printable(operand).is_none()
            {
                pending.push(source);
            }
        }
    }
    live
}

fn is_pure(findings: &Findings, instruction: &Instruction) -> bool {
    let (module, function) = (findings.module, findings.function);
    match &instruction.op {
        Op::FNeg | Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select | Op::Freeze | Op::Phi => true,
        Op::ExtractElement | Op::InsertElement | Op::ShuffleVector | Op::ExtractValue(_) | Op::InsertValue(_) => true,
        Op::GetElementPtr(_) | Op::Alloca { .. } => true,
        Op::Load(access) => !access.volatile && access.ordering.is_none(),
        Op::Call(call)
            if instruction.ty != TypeId::VOID && call.bundles.is_empty() && call.tail != Some(Tail::Must) =>
        {
            module.intrinsic(instruction).is_some()
                && !call.attributes.has("strictfp")
                && (module.lane_meaning(function, instruction).is_some()
                    || Expansion::of(module, function, instruction)
                        .is_some_and(|it| it.steps.iter().all(only_computes)))
        }
        _ => false,
    }
}

fn only_computes(step: &Step) -> bool {
    !matches!(step, Step::Machine { id, .. } if !Isa::get()[*id].family.is_pure())
}

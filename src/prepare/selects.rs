//! A branch round a little arithmetic becomes selects, since the jumps and masks would cost more than they save.

use std::mem::take;

use crate::ir::{BinaryOp, BlockId, CastOp, Cfg, Draft, Function, InstId, Instruction, Module, Op, Value};

/// The most instructions that may run for lanes which do not need them. A wave does not jump over so few anyway.
const MAX_SPECULATED: u32 = 8;

/// What the masks of a branch with one side cost, in instructions. A second side adds one.
const MASKS: u32 = 2;

/// Joining may leave another short branch, as in a chain of `else if`.
const ROUNDS: usize = 4;

/// A branch, where its sides meet, and the block before that on each side, which may be its own.
struct Diamond {
    top: BlockId,
    bottom: BlockId,
    sides: [BlockId; 2],
}

pub fn flatten(draft: &mut Draft) {
    for _ in 0..ROUNDS {
        let (module, function, cfg) = (draft.module(), draft.function(), draft.cfg());
        let found = function.block_ids().filter_map(|top| diamond(function, cfg, top));
        let diamonds: Vec<Diamond> = found.filter(|diamond| pays(module, function, diamond)).collect();
        if diamonds.is_empty() {
            return;
        }
        draft.edit(|editor| {
            for Diamond { top, bottom, sides } in diamonds {
                let branch = editor.bodies[top.index()].pop().expect("a block ends");
                (editor.block, editor.span) = (top, editor.function[branch].span);
                for side in sides.into_iter().filter(|&side| side != top) {
                    let mut body = take(&mut editor.bodies[side.index()]);
                    body.pop();
                    editor.bodies[top.index()].extend(body);
                }
                for phi in phis(editor.function, bottom).collect::<Vec<_>>() {
                    let [if_true, if_false] = values(&editor.function[phi], sides);
                    let value = editor.select(editor.function[branch].operands[0], if_true, if_false);
                    let others: Vec<_> =
                        editor.function[phi].incoming().filter(|(_, from)| !sides.contains(from)).collect();
                    editor.set_incoming(phi, others.into_iter().chain([(value, top)]));
                }
                editor.end(Op::Br, &[], &[bottom]);
            }
        });
        super::blocks::join_chains(draft);
    }
}

fn diamond(function: &Function, cfg: &Cfg, top: BlockId) -> Option<Diamond> {
    let (Op::CondBr, &[first, second]) = (&function.terminator(top).op, &function.terminator(top).labels[..]) else {
        return None;
    };
    let passes_to = |side| match (cfg.predecessors(side), cfg.successors(side), &function.terminator(side).op) {
        ([_], &[next], Op::Br) => Some(next),
        _ => None,
    };
    let (bottom, sides) = match (passes_to(first), passes_to(second)) {
        (Some(one), Some(other)) if one == other => (one, [first, second]),
        (Some(next), _) if next == second => (next, [first, top]),
        (_, Some(next)) if next == first => (next, [top, second]),
        _ => return None,
    };
    // A phi of a wide join would be rewritten once for each of its diamonds.
    (first != second && cfg.predecessors(bottom).len() <= 16).then_some(Diamond { top, bottom, sides })
}

fn phis(function: &Function, block: BlockId) -> impl Iterator<Item = InstId> {
    function[block].instructions().take_while(|&id| matches!(function[id].op, Op::Phi))
}

fn values(phi: &Instruction, sides: [BlockId; 2]) -> [Value; 2] {
    sides.map(|side| phi.incoming().find(|&(_, from)| from == side).expect("a phi has each predecessor").0)
}

fn pays(module: &Module, function: &Function, diamond: &Diamond) -> bool {
    let sides = diamond.sides.into_iter().filter(|&side| side != diamond.top);
    let body = sides.clone().flat_map(|side| function[side].instructions().rev().skip(1));
    let speculated = body.take(4 * MAX_SPECULATED as usize + 1).map(|id| cost(module, function, &function[id]));
    // A phi needs a move for a constant, which the select takes as it is.
    let selects = phis(function, diamond.bottom).map(|phi| match values(&function[phi], diamond.sides) {
        [a, b] if a == b || a.as_constant().or(b.as_constant()).is_some() => Some(0),
        _ => Some(module.bit_width(function[phi].ty)?.div_ceil(32)),
    });
    sides.clone().all(|side| function[side].instructions().len() <= 4 * MAX_SPECULATED as usize)
        && speculated.sum::<Option<u32>>().is_some_and(|cost| cost <= MAX_SPECULATED)
        && selects.sum::<Option<u32>>().is_some_and(|cost| cost < MASKS + sides.count() as u32)
}

/// About how many instructions one takes, if it is cheap and can run where it is not needed.
fn cost(module: &Module, function: &Function, instruction: &Instruction) -> Option<u32> {
    let words = module.bit_width(instruction.ty)?.div_ceil(32);
    match instruction.op {
        Op::Cast(CastOp::Bitcast | CastOp::Trunc) | Op::FNeg | Op::Freeze => Some(0),
        Op::Binary(
            BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem | BinaryOp::FDiv | BinaryOp::FRem,
        ) => None,
        Op::Binary(BinaryOp::Mul) => Some(4 * words * words),
        Op::Binary(op) if op.is_float() && module.bit_width(module.types().scalar(instruction.ty)) == Some(64) => {
            Some(4 * words)
        }
        Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select | Op::GetElementPtr(_) => Some(words),
        Op::Call(_) => {
            let simple =
                ["fabs", "copysign", "fma", "fmuladd", "umin", "umax", "smin", "smax", "minnum", "maxnum", "abs"];
            let is_simple =
                simple.contains(&module.intrinsic(instruction)?) && module.meaning(function, instruction).is_some();
            is_simple.then_some(words * words)
        }
        _ => None,
    }
}

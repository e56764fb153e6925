//! The blocks around what combines lanes: one lane does an atomic for the wave, and a loop stands in where the rules
//! chose one.

use hashbrown::HashMap;

use super::atomics::{apply, emit_copy};
use crate::ir::{
    BinaryOp, CastOp, Draft, Editor, Function, InstId, Instruction, IntPredicate, Module, Op, Outcome, RmwOp, TypeId,
    Value,
};
use crate::ops::Combiner;
use crate::target::space;

/// How an atomic or a reduction is done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// Each lane does the atomic for itself.
    Plain,
    /// The lanes are combined as the rules see fit.
    Combined,
    /// They are combined by a loop.
    Looped,
}

/// An operation of `atomicrmw`, what combines its operands, and what does so for two lanes.
const OPERATIONS: [(RmwOp, Combiner, RmwOp); 13] = [
    (RmwOp::Add, Combiner::Sum, RmwOp::Add),
    (RmwOp::Sub, Combiner::Sum, RmwOp::Add),
    (RmwOp::And, Combiner::All, RmwOp::And),
    (RmwOp::Or, Combiner::Any, RmwOp::Or),
    (RmwOp::Xor, Combiner::Parity, RmwOp::Xor),
    (RmwOp::Min, Combiner::Smin, RmwOp::Min),
    (RmwOp::Max, Combiner::Smax, RmwOp::Max),
    (RmwOp::UMin, Combiner::Umin, RmwOp::UMin),
    (RmwOp::UMax, Combiner::Umax, RmwOp::UMax),
    (RmwOp::FMin, Combiner::Fmin, RmwOp::FMin),
    (RmwOp::FMax, Combiner::Fmax, RmwOp::FMax),
    (RmwOp::FAdd, Combiner::Fsum, RmwOp::FAdd),
    (RmwOp::FSub, Combiner::Fsum, RmwOp::FAdd),
];

/// The operation of an atomic whose lanes could be combined if they all had one address, or of a reduction.
pub fn combinable(module: &Module, function: &Function, instruction: &Instruction) -> Option<RmwOp> {
    let op = match &instruction.op {
        Op::AtomicRmw(op, access) if !access.volatile => {
            let space = module.types().address_space(module.type_of(function, instruction.operands[0]))?;
            matches!(space, space::GLOBAL | space::LOCAL).then_some(*op)?
        }
        _ => RmwOp::from_name(module.intrinsic(instruction)?.strip_prefix("amdgcn.wave.reduce.")?)?,
    };
    let (types, ty) = (module.types(), instruction.ty);
    let is_scalar = types.shape(ty).is_none() && types.float_kind(ty).is_some() == op.is_float();
    (is_scalar && matches!(module.bit_width(ty), Some(32 | 64)) && OPERATIONS.iter().any(|row| row.0 == op))
        .then_some(op)
}

/// Rewrites the atomics and reductions that have a strategy other than the plain one.
pub fn expand(draft: &mut Draft, strategies: &HashMap<InstId, Strategy>) {
    if strategies.values().all(|&strategy| strategy == Strategy::Plain) {
        return;
    }
    let used: hashbrown::HashSet<Value> =
        draft.function().instructions.iter().flat_map(|it| it.operands.iter().copied()).collect();
    draft.edit(|editor| {
        editor.rewrite(|editor, id| {
            let strategy = strategies.get(&id).copied().filter(|&strategy| strategy != Strategy::Plain);
            let instruction = editor.function[id].clone();
            let (Some(strategy), Some(op)) = (strategy, combinable(editor.module, editor.function, &instruction))
            else {
                return Outcome::Keep;
            };
            match instruction.op {
                Op::AtomicRmw(..) => atomic(editor, instruction, op, strategy, used.contains(&Value::Instruction(id))),
                _ => Outcome::Replace(reduction(editor, instruction.arguments()[0], op, strategy)),
            }
        });
    });
}

fn atomic(editor: &mut Editor, mut atomic: Instruction, op: RmwOp, strategy: Strategy, is_used: bool) -> Outcome {
    let (total, before) = combine(editor, atomic.operands[1], op, strategy, is_used, true);
    let is_first = editor.call("wavesat.first.active", TypeId::I1, &[]);
    atomic.operands[1] = total;
    let old = editor.either(is_first, |editor, is_first| match is_first {
        true => Some(Value::Instruction(emit_copy(editor, &atomic))).filter(|_| is_used),
        false => is_used.then(|| editor.undef(atomic.ty)),
    });
    let (Some(old), Some(before)) = (old, before) else { return Outcome::Remove };
    let old = editor.call("amdgcn.readfirstlane", atomic.ty, &[old]);
    let own = apply(editor, op, old, before);
    // Even the identity would make a signaling NaN quiet.
    Outcome::Replace(if op.is_float() { editor.select(is_first, old, own) } else { own })
}

fn reduction(editor: &mut Editor, operand: Value, op: RmwOp, strategy: Strategy) -> Value {
    let (total, _) = combine(editor, operand, op, strategy, false, false);
    let ty = editor.type_of(total);
    match op {
        RmwOp::Sub => {
            let zero = editor.number(ty, 0);
            editor.binary(BinaryOp::Sub, zero, total)
        }
        RmwOp::FSub => editor.value(Op::FNeg, ty, &[total]),
        _ => total,
    }
}

/// All lanes' operands combined, and if `scans` also those of the lanes below each.
fn combine(
    editor: &mut Editor,
    operand: Value,
    op: RmwOp,
    strategy: Strategy,
    scans: bool,
    any_order: bool,
) -> (Value, Option<Value>) {
    let &(_, combiner, step) = OPERATIONS.iter().find(|row| row.0 == op).expect("it is combinable");
    let (ty, combiner) = (
        editor.type_of(operand),
        if combiner == Combiner::Fsum && !any_order { Combiner::SerialFsum } else { combiner },
    );
    if strategy == Strategy::Combined {
        let arguments = [operand, editor.number(TypeId::I32, combiner as i64)];
        return (
            editor.call("wavesat.reduce", ty, &arguments),
            scans.then(|| editor.call("wavesat.prefix", ty, &arguments)),
        );
    }
    let identity = editor.bits(ty, combiner.identity(editor.width(ty)).expect("it has one at 32 and 64 bits"));
    let (yes, none, one) = (editor.number(TypeId::I1, 1), editor.number(TypeId::I64, 0), editor.number(TypeId::I64, 1));
    let (active, entry) = (editor.call("amdgcn.ballot", TypeId::I64, &[yes]), editor.block);
    editor.repeat(active, |editor, left| {
        let phis = [(); 2].map(|()| editor.phi(editor.block, ty));
        let [so_far, before] = phis.map(Value::Instruction);
        let lane = editor.call("cttz", TypeId::I64, &[left, yes]);
        let (bit, number) = (editor.binary(BinaryOp::Shl, one, lane), editor.cast(CastOp::Trunc, lane, TypeId::I32));
        let own = editor.call("amdgcn.readlane", ty, &[operand, number]);
        let is_own = editor.call("amdgcn.inverse.ballot", TypeId::I1, &[bit]);
        let next = [apply(editor, step, so_far, own), editor.select(is_own, so_far, before)];
        phis.into_iter()
            .zip(next)
            .for_each(|(phi, next)| editor.set_incoming(phi, [(identity, entry), (next, editor.block)]));
        let left = editor.binary(BinaryOp::Xor, left, bit);
        (left, editor.compare(IntPredicate::Ne, left, none), (next[0], scans.then_some(next[1])))
    })
}

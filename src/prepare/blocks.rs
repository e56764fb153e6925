//! Edges that no defined run takes go, and blocks that always run together become one.

use std::mem::take;

use super::dead::has_effect;
use crate::ir::{BlockId, Draft, Instruction, Op};

/// Removes the edges into blocks that reach `unreachable` before any effect.
pub fn avoid_unreachable(draft: &mut Draft) {
    let (module, function, cfg) = (draft.module(), draft.function(), draft.cfg());
    let mut is_doomed = vec![false; function.blocks.len()];
    for &block in cfg.reverse_postorder().iter().rev() {
        let mut body = function[block].instructions().rev().skip(1);
        is_doomed[block.index()] = !matches!(function.terminator(block).op, Op::Ret)
            && cfg.successors(block).iter().all(|next| is_doomed[next.index()])
            && !body.any(|id| has_effect(module, function, &function[id]));
    }
    if !is_doomed[1..].contains(&true) {
        return;
    }
    draft.edit(|editor| {
        for block in editor.function.block_ids() {
            let end = editor.function[block].terminator();
            keep_edges(editor.instruction(end), |target| !is_doomed[target.index()]);
        }
    });
}

/// Drops the other edges of a terminator, and makes it the simplest one that has the rest.
pub fn keep_edges(end: &mut Instruction, is_kept: impl Fn(BlockId) -> bool) {
    if end.labels.is_empty() {
        return;
    }
    // The operand beside a switch's default is the value that it tests.
    let mut edges = end.labels.iter().copied().enumerate().filter(|&(_, target)| is_kept(target));
    let Some((_, default)) = edges.next() else {
        (end.op, end.operands, end.labels) = (Op::Unreachable, [].into_iter().collect(), [].into());
        return;
    };
    let cases: Vec<_> = edges.filter(|&(_, target)| target != default).collect();
    if cases.is_empty() {
        (end.op, end.operands, end.labels) = (Op::Br, [].into_iter().collect(), [default].into());
    } else if matches!(end.op, Op::Switch) {
        end.operands = [0].into_iter().chain(cases.iter().map(|&(at, _)| at)).map(|at| end.operands[at]).collect();
        end.labels = [default].into_iter().chain(cases.iter().map(|&(_, target)| target)).collect();
    }
}

/// Appends each block to its predecessor if the edge between them is the only one of both.
pub fn join_chains(draft: &mut Draft) {
    let cfg = draft.cfg();
    let mut heads: Vec<BlockId> = draft.function().block_ids().collect();
    let mut joins = false;
    for &block in cfg.reverse_postorder() {
        if let &[before] = cfg.predecessors(block)
            && cfg.successors(before).len() == 1
        {
            (heads[block.index()], joins) = (heads[before.index()], true);
        }
    }
    if !joins {
        return;
    }
    draft.edit(|editor| {
        for &block in editor.cfg.reverse_postorder().iter().filter(|&&block| heads[block.index()] != block) {
            let head = heads[block.index()].index();
            editor.bodies[head].pop();
            for id in take(&mut editor.bodies[block.index()]) {
                match editor.function[id].op {
                    Op::Phi => editor.replace(id, editor.function[id].operands[0]),
                    _ => editor.bodies[head].push(id),
                }
            }
        }
        editor.rename_sources(editor.function.instructions.len(), &heads);
    });
}

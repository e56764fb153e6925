//! Dropping what nothing needs: loads and phis that the IR has but whose values no chosen instruction reads.

use super::code::{Action, Bank, Code, Op, Virtual};

/// Removes from `lists` the ops that neither act on the world nor lead to one that does, or to one of `roots`.
pub fn prune(lists: &mut [&mut Vec<Op<Virtual>>], roots: impl Iterator<Item = Virtual>, code: &Code) {
    let ops: Vec<&Op<Virtual>> = lists.iter().flat_map(|list| list.iter()).collect();
    // The writers of each unit, as a linked list.
    let (mut latest, mut writers) = (vec![u32::MAX; code.unit_count()], Vec::with_capacity(ops.len()));
    let mut pending: Vec<usize> = roots.flat_map(Virtual::units).collect();
    let mut needed = vec![false; ops.len()];
    for (at, op) in ops.iter().enumerate() {
        for unit in op.results.iter().flat_map(|result| result.units()) {
            writers.push((at, std::mem::replace(&mut latest[unit], writers.len() as u32)));
        }
        needed[at] = op.effect.is_some_and(|effect| code.effects[effect as usize].essential)
            || matches!(op.action, Action::Label(_) | Action::Jump { .. } | Action::Return | Action::End)
            || op.results.iter().any(|&result| matches!(code.bank(result), Bank::Reserved(_)));
        if needed[at] {
            pending.extend(op.reads().flat_map(Virtual::units));
        }
    }
    while let Some(unit) = pending.pop() {
        let mut next = std::mem::replace(&mut latest[unit], u32::MAX);
        while let Some(&(at, earlier)) = writers.get(next as usize) {
            if !std::mem::replace(&mut needed[at], true) {
                pending.extend(ops[at].reads().flat_map(Virtual::units));
            }
            next = earlier;
        }
    }
    let mut needed = needed.into_iter();
    lists.iter_mut().for_each(|list| list.retain(|_| needed.next() == Some(true)));
}

/// The same for code that is in its blocks.
pub fn prune_blocks(code: &mut Code) {
    let mut blocks = std::mem::take(&mut code.blocks);
    prune(&mut blocks.iter_mut().map(|block| &mut block.ops).collect::<Vec<_>>(), std::iter::empty(), code);
    code.blocks = blocks;
}

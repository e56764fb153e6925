//! The dominator tree against its definition.

use fastrand::Rng;
use wavesat::ir::{BlockId, Cfg};

/// Which blocks a path from the entry reaches without meeting `removed`.
fn reachable(successors: &[Vec<BlockId>], removed: Option<BlockId>) -> Vec<bool> {
    let mut reached = vec![false; successors.len()];
    let mut pending = vec![BlockId::ENTRY];
    while let Some(block) = pending.pop() {
        if Some(block) != removed && !std::mem::replace(&mut reached[block.index()], true) {
            pending.extend(&successors[block.index()]);
        }
    }
    reached
}

#[test]
fn a_block_dominates_those_that_its_removal_cuts_off() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..2000 {
        let count = rng.usize(1..16);
        let blocks = || (0..count).map(BlockId::new);
        let successors: Vec<Vec<_>> =
            blocks().map(|_| (0..rng.usize(..4)).map(|_| BlockId::new(rng.usize(..count))).collect()).collect();
        let cfg = Cfg::from_successors(successors.clone());
        let position = |block| cfg.reverse_postorder().iter().position(|&other| other == block);
        assert_eq!(blocks().map(|block| position(block).is_some()).collect::<Vec<_>>(), reachable(&successors, None));
        for block in blocks() {
            let spared: Vec<_> = blocks().map(|other| !cfg.dominates(block, other)).collect();
            assert_eq!(spared, reachable(&successors, Some(block)), "{block:?} in {successors:?}");
            let above =
                blocks().filter(|&other| other != block && cfg.is_reachable(block) && cfg.dominates(other, block));
            let nearest = above.max_by_key(|&other| position(other));
            assert_eq!(cfg.immediate_dominator(block), nearest, "{block:?} in {successors:?}");
        }
    }
}

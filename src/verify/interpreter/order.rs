//! The order in which a wave goes through the blocks of a function: lanes that part meet again as soon as they can.

use crate::ir::{BlockId, Cfg, Function};

pub struct Order {
    ranks: Vec<u32>,
    /// The heads of the loops that each block is in, outermost first.
    loops: Vec<Vec<BlockId>>,
    /// Whether every loop has one entry. If not, nothing says where lanes meet.
    pub is_reducible: bool,
}

impl Order {
    pub fn new(function: &Function) -> Self {
        let (cfg, count) = (Cfg::new(function), function.blocks.len());
        let mut order = Self { ranks: vec![0; count], loops: vec![Vec::new(); count], is_reducible: true };
        (0..).zip(cfg.reverse_postorder()).for_each(|(rank, block)| order.ranks[block.index()] = rank);
        for &head in cfg.reverse_postorder() {
            let reachable = |block: BlockId| cfg.predecessors(block).iter().copied().filter(|&it| cfg.is_reachable(it));
            let (mut pending, others): (Vec<_>, Vec<_>) = reachable(head).partition(|&it| cfg.dominates(head, it));
            order.is_reducible &= others.iter().all(|&other| order.rank(other) < order.rank(head));
            while let Some(block) = pending.pop() {
                if order.loops[block.index()].last() != Some(&head) {
                    order.loops[block.index()].push(head);
                    pending.extend(reachable(block).filter(|_| block != head));
                }
            }
        }
        order
    }

    /// A block comes after all that lead to it by other ways than round a loop.
    pub fn rank(&self, block: BlockId) -> u32 {
        self.ranks[block.index()]
    }

    pub fn loops(&self, block: BlockId) -> &[BlockId] {
        &self.loops[block.index()]
    }
}

//! The order in which a wave runs through the blocks, their loops, and where a value can be used.

use crate::ir::{BlockId, Cfg, Function};
use crate::source::Fault;

/// A place in the skeleton: in a block, after some of its memory operations. Points compare in the order of the code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    /// The block's position.
    pub block: u32,
    /// How many of its memory operations come before.
    pub step: u32,
}

impl Point {
    /// A point from which nothing can be used.
    pub(super) const NEVER: Self = Self { block: u32::MAX, step: 0 };

    /// The start of a block.
    pub fn start_of(block: usize) -> Self {
        Self { block: block as u32, step: 0 }
    }
}

/// A block in its place. Other blocks go by position.
#[derive(Clone, Debug, Default)]
pub struct FlowBlock {
    /// The block of the IR; none for the added block that several exits lead to.
    pub source: Option<BlockId>,
    /// The blocks that lead here, each once.
    pub predecessors: Vec<usize>,
    /// The header of the innermost loop that holds it.
    pub header: Option<usize>,
    /// If it is a header: the last block of its loop.
    pub loop_end: Option<usize>,
    /// How many loops hold it.
    pub depth: u32,
    /// The nearest dominator that is not in a loop which this block is outside. Values made there are usable here.
    pub parent: Option<usize>,
    /// Its number in a preorder of the `parent` tree, and the size of its subtree.
    preorder: (usize, usize),
}

/// The reachable blocks in an order where each loop is contiguous, every other edge goes forward, and the one block
/// that returns is last.
#[derive(Clone, Debug)]
pub struct Flow {
    /// The blocks in order.
    pub blocks: Vec<FlowBlock>,
    positions: Vec<Option<usize>>,
}

impl Flow {
    /// The fault is for a loop with two entries.
    pub fn new(function: &Function) -> Result<Self, Fault> {
        let (cfg, exit) = graph_with_one_exit(function);
        let count = function.blocks.len() + 1;
        let mut rank = vec![usize::MAX; count];
        cfg.reverse_postorder().iter().enumerate().for_each(|(at, block)| rank[block.index()] = at);
        let Loops { innermost, outer } = Loops::find(function, &cfg, &rank)?;

        let enclosing =
            |block: BlockId| std::iter::successors(innermost[block.index()], |header| outer[header.index()]);
        let mut order: Vec<BlockId> = cfg.reverse_postorder().iter().copied().filter(|&block| block != exit).collect();
        order.sort_by_cached_key(|&block| {
            let mut path: Vec<usize> = [block].into_iter().chain(enclosing(block)).map(|b| rank[b.index()]).collect();
            path.reverse();
            path
        });
        order.push(exit);
        let mut positions = vec![None; count];
        order.iter().enumerate().for_each(|(at, block)| positions[block.index()] = Some(at));

        let position = |block: BlockId| positions[block.index()];
        let mut blocks = vec![FlowBlock::default(); order.len()];
        for (at, &block) in order.iter().enumerate() {
            for header in enclosing(block).filter_map(position) {
                blocks[header].loop_end = Some(at);
                blocks[at].depth += 1;
            }
            let mut predecessors: Vec<usize> = cfg.predecessors(block).iter().copied().filter_map(position).collect();
            predecessors.sort_unstable();
            predecessors.dedup();
            blocks[at].predecessors = predecessors;
            blocks[at].source = (block.index() < function.blocks.len()).then_some(block);
            blocks[at].header = innermost[block.index()].and_then(position);
        }
        let mut flow = Self { blocks, positions };
        for (at, &block) in order.iter().enumerate().skip(1) {
            let mut parent = cfg.immediate_dominator(block).and_then(|found| flow.position(found)).unwrap_or(0);
            while !flow.stays_in_loop(parent, at) {
                parent = flow.blocks[parent].parent.expect("the entry is in no loop");
            }
            flow.blocks[at].parent = Some(parent);
        }
        flow.number_tree();
        Ok(flow)
    }

    fn number_tree(&mut self) {
        let mut sizes = vec![1; self.blocks.len()];
        for (at, block) in self.blocks.iter().enumerate().rev() {
            block.parent.inspect(|&parent| sizes[parent] += sizes[at]);
        }
        let mut next_free = vec![0; self.blocks.len()];
        for (at, block) in self.blocks.iter_mut().enumerate() {
            let number = block.parent.map_or(0, |parent| next_free[parent]);
            block.parent.inspect(|&parent| next_free[parent] += sizes[at]);
            (block.preorder, next_free[at]) = ((number, sizes[at]), number + 1);
        }
    }

    /// The position of a block of the IR, if it is reachable.
    pub fn position(&self, block: BlockId) -> Option<usize> {
        self.positions[block.index()]
    }

    /// Whether every loop that holds `from` holds `to`.
    pub fn stays_in_loop(&self, from: usize, to: usize) -> bool {
        self.blocks[from].header.is_none_or(|header| header <= to && Some(to) <= self.blocks[header].loop_end)
    }

    /// Whether a value made in one block can be used in another as it is.
    pub fn reaches(&self, made: usize, used: usize) -> bool {
        let (first, size) = self.blocks[made].preorder;
        (first..first + size).contains(&self.blocks[used].preorder.0)
    }

    /// Whether a value that exists from one point can be used at another.
    pub fn is_available(&self, from: Point, at: Point) -> bool {
        from == Point::default()
            || from <= at && at != Point::NEVER && self.reaches(from.block as usize, at.block as usize)
    }

    /// The last block from which both can be reached.
    pub fn common_parent(&self, mut a: usize, b: usize) -> usize {
        while !self.reaches(a, b) {
            a = self.blocks[a].parent.expect("the entry reaches every block");
        }
        a
    }
}

/// The function's graph and its only exit, which is an added block unless there is just one.
fn graph_with_one_exit(function: &Function) -> (Cfg, BlockId) {
    let labels = |block| &function.terminator(block).labels;
    let added = BlockId::new(function.blocks.len());
    let mut exits = function.block_ids().filter(|&block| labels(block).is_empty());
    if let (Some(only), None) = (exits.next(), exits.next()) {
        let cfg = Cfg::new(function);
        if cfg.is_reachable(only) {
            return (cfg, only);
        }
    }
    let successors =
        function.block_ids().map(|block| if labels(block).is_empty() { vec![added] } else { labels(block).to_vec() });
    (Cfg::from_successors(successors.chain([Vec::new()])), added)
}

/// The natural loops, by their headers.
struct Loops {
    /// For each block, the innermost loop that holds it.
    innermost: Vec<Option<BlockId>>,
    /// For each header, the loop around its own.
    outer: Vec<Option<BlockId>>,
}

impl Loops {
    fn find(function: &Function, cfg: &Cfg, rank: &[usize]) -> Result<Self, Fault> {
        let mut loops = Self { innermost: vec![None; rank.len()], outer: vec![None; rank.len()] };
        let reachable_predecessors =
            |block| cfg.predecessors(block).iter().copied().filter(|&from| cfg.is_reachable(from));
        for &header in cfg.reverse_postorder().iter().rev() {
            let mut pending: Vec<BlockId> =
                reachable_predecessors(header).filter(|from| rank[from.index()] >= rank[header.index()]).collect();
            if let Some(&latch) = pending.iter().find(|&&latch| !cfg.dominates(header, latch)) {
                return Err(function.terminator(latch).span.fault("a loop with more than one entry"));
            }
            if !pending.is_empty() {
                loops.innermost[header.index()] = Some(header);
            }
            while let Some(block) = pending.pop() {
                let known = std::iter::successors(loops.innermost[block.index()], |inner| loops.outer[inner.index()]);
                match known.last() {
                    Some(outermost) if outermost == header => {}
                    Some(inner) => {
                        loops.outer[inner.index()] = Some(header);
                        pending.extend(reachable_predecessors(inner));
                    }
                    None => {
                        loops.innermost[block.index()] = Some(header);
                        pending.extend(reachable_predecessors(block));
                    }
                }
            }
        }
        Ok(loops)
    }
}

//! The order in which a wave runs through the blocks, their loops, and where a value can be used.

use smallvec::{SmallVec, smallvec};

use super::forks::{Test, forks};
use crate::ir::{BlockId, Cfg, Function, Module};

/// A place in the skeleton: in a block, after some of its effects. Points compare in the order of the code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    /// The block's position.
    pub block: u32,
    /// How many of its effects come before.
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
    /// The block of the IR that it is, or whose `switch` it carries on. None for an added exit.
    pub source: Option<BlockId>,
    /// The blocks that lead here, in order.
    pub predecessors: SmallVec<[usize; 2]>,
    /// The blocks that it leads to. Of two, the first is taken where its test holds.
    pub successors: SmallVec<[usize; 2]>,
    pub(super) test: Option<Test>,
    /// The header of the innermost loop that holds it.
    pub header: Option<usize>,
    /// How many loops hold it.
    pub depth: u32,
    /// The nearest dominator that is not in a loop which this block is outside. Values made there are usable here.
    pub parent: Option<usize>,
    /// The last block that has it as an ancestor, or else itself. For a header it is the last block of its loop.
    pub last: usize,
}

/// The reachable blocks in a preorder of the tree of parents. Each loop is thus contiguous, and every edge goes forward
/// or to a header. The one block that returns is last.
#[derive(Clone, Debug)]
pub struct Flow {
    /// The blocks in order.
    pub blocks: Vec<FlowBlock>,
    positions: Vec<Option<usize>>,
}

impl Flow {
    /// The flow of a function whose loops have one entry each.
    pub fn new(module: &Module, function: &Function) -> Self {
        let mut forks = forks(module, function);
        let mut successors: Vec<SmallVec<[usize; 2]>> = forks.iter().map(|fork| fork.targets.clone()).collect();
        let (cfg, endless) = graph_with_one_exit(&mut successors);
        let loops = Loops::find(&cfg, successors.len());

        let mut parents = vec![None; successors.len()];
        let mut children: Vec<SmallVec<[usize; 2]>> = vec![SmallVec::new(); successors.len()];
        let added = BlockId::new(forks.len());
        for &block in cfg.reverse_postorder().iter().filter(|&&block| !endless || block != added) {
            let Some(mut parent) = cfg.immediate_dominator(block).map(BlockId::index) else { continue };
            while let Some(header) = loops.innermost[parent].filter(|&header| !loops.holds(header, block.index())) {
                parent = parents[header].expect("the entry is in no loop");
            }
            parents[block.index()] = Some(parent);
            children[parent].push(block.index());
        }
        if endless {
            parents[added.index()] = Some(0);
            children[0].push(added.index());
        }

        let (mut order, mut pending, mut positions) = (Vec::new(), vec![0], vec![None; successors.len()]);
        while let Some(block) = pending.pop() {
            positions[block] = Some(order.len());
            order.push(block);
            pending.extend(children[block].iter().rev());
        }
        let mut blocks = vec![FlowBlock::default(); order.len()];
        for (at, &block) in order.iter().enumerate() {
            let (parent, header) = (parents[block], loops.innermost[block]);
            let [parent, header] = [parent, header].map(|other| positions[other?]);
            blocks[at].depth = parent.map_or(0, |parent| blocks[parent].depth) + u32::from(header == Some(at));
            (blocks[at].parent, blocks[at].header, blocks[at].last) = (parent, header, at);
            if let Some(fork) = forks.get_mut(block) {
                (blocks[at].source, blocks[at].test) = (Some(fork.source), fork.test.take());
            }
            for target in successors[block].iter().filter_map(|&target| positions[target]) {
                blocks[at].successors.push(target);
                blocks[target].predecessors.push(at);
            }
        }
        for at in (1..blocks.len()).rev() {
            let parent = blocks[at].parent.expect("only the entry has no parent");
            blocks[parent].last = blocks[parent].last.max(blocks[at].last);
        }
        Self { blocks, positions }
    }

    /// The position of a block of the IR, if it is reachable.
    pub fn position(&self, block: BlockId) -> Option<usize> {
        self.positions[block.index()]
    }

    /// The block of the IR whose instructions are at this position.
    pub fn body(&self, at: usize) -> Option<BlockId> {
        self.blocks[at].source.filter(|&source| self.position(source) == Some(at))
    }

    /// The headers of the loops that hold a block, innermost first.
    pub fn loops_around(&self, block: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.blocks[block].header, |&header| self.blocks[self.blocks[header].parent?].header)
    }

    /// Whether every loop that holds `from` holds `to`.
    pub fn stays_in_loop(&self, from: usize, to: usize) -> bool {
        self.blocks[from].header.is_none_or(|header| self.reaches(header, to))
    }

    /// Whether a value made in one block can be used in another as it is.
    pub fn reaches(&self, made: usize, used: usize) -> bool {
        (made..=self.blocks[made].last).contains(&used)
    }

    /// Whether a value that exists from one point can be used at another.
    pub fn is_available(&self, from: Point, at: Point) -> bool {
        from == Point::default()
            || from <= at && at != Point::NEVER && self.reaches(from.block as usize, at.block as usize)
    }

    /// The last block from which both can be reached.
    pub fn common_parent(&self, a: usize, b: usize) -> usize {
        let (mut first, second) = (a.min(b), a.max(b));
        while !self.reaches(first, second) {
            first = self.blocks[first].parent.expect("the entry reaches every block");
        }
        first
    }
}

/// Adds an exit unless there is just one and every block leads to it. Also says whether some block leads to none.
fn graph_with_one_exit(successors: &mut Vec<SmallVec<[usize; 2]>>) -> (Cfg, bool) {
    let graph = |successors: &[SmallVec<[usize; 2]>]| {
        Cfg::from_successors(successors.iter().map(|targets| targets.iter().copied().map(BlockId::new)))
    };
    let cfg = graph(successors);
    let reachable = cfg.reverse_postorder();
    let exits: Vec<BlockId> = reachable.iter().copied().filter(|block| successors[block.index()].is_empty()).collect();
    let (mut ends, mut pending) = (vec![false; successors.len()], exits.clone());
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut ends[block.index()], true) {
            pending.extend(cfg.predecessors(block));
        }
    }
    let endless = reachable.iter().any(|block| !ends[block.index()]);
    if exits.len() == 1 && !endless {
        return (cfg, false);
    }
    let added = successors.len();
    exits.iter().for_each(|exit| successors[exit.index()] = smallvec![added]);
    successors.push(SmallVec::new());
    (graph(successors), endless)
}

/// The natural loops, by their headers.
struct Loops {
    /// For each block, the innermost loop that holds it.
    innermost: Vec<Option<usize>>,
    /// For each header, the loop around its own.
    outer: Vec<Option<usize>>,
}

impl Loops {
    fn find(cfg: &Cfg, count: usize) -> Self {
        let mut loops = Self { innermost: vec![None; count], outer: vec![None; count] };
        let predecessors = |block| cfg.predecessors(block).iter().copied().filter(|&from| cfg.is_reachable(from));
        for &block in cfg.reverse_postorder().iter().rev() {
            let header = block.index();
            let mut pending: Vec<BlockId> = predecessors(block).filter(|&from| cfg.dominates(block, from)).collect();
            if !pending.is_empty() {
                loops.innermost[header] = Some(header);
            }
            while let Some(block) = pending.pop() {
                match loops.around(block.index()).last() {
                    Some(outermost) if outermost == header => {}
                    Some(inner) => {
                        loops.outer[inner] = Some(header);
                        pending.extend(predecessors(BlockId::new(inner)));
                    }
                    None => {
                        loops.innermost[block.index()] = Some(header);
                        pending.extend(predecessors(block));
                    }
                }
            }
        }
        loops
    }

    fn around(&self, block: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.innermost[block], |&inner| self.outer[inner])
    }

    fn holds(&self, header: usize, block: usize) -> bool {
        self.around(block).any(|found| found == header)
    }
}

//! The control-flow graph of a function and its dominator tree.

use std::ops::Range;

use smallvec::SmallVec;

use super::{BlockId, Function};

type Blocks = SmallVec<[BlockId; 4]>;

/// Edges, order and dominance of a function's blocks. Building it takes near-linear time and no recursion.
#[derive(Clone, Debug)]
pub struct Cfg {
    successors: Vec<Blocks>,
    predecessors: Vec<Blocks>,
    reverse_postorder: Vec<BlockId>,
    immediate_dominators: Vec<Option<BlockId>>,
    /// The preorder numbers of each block's subtree of the dominator tree; empty if the block is unreachable.
    subtrees: Vec<Range<u32>>,
}

impl Cfg {
    /// The graph of a function.
    pub fn new(function: &Function) -> Self {
        Self::from_successors(function.block_ids().map(|block| function.terminator(block).labels.iter().copied()))
    }

    /// The graph with these successors for each block, entered at [`BlockId::ENTRY`].
    pub fn from_successors(successors: impl IntoIterator<Item = impl IntoIterator<Item = BlockId>>) -> Self {
        let successors: Vec<Blocks> = successors.into_iter().map(Blocks::from_iter).collect();
        let mut predecessors = vec![Blocks::new(); successors.len()];
        for (from, targets) in successors.iter().enumerate() {
            for to in targets {
                predecessors[to.index()].push(BlockId::new(from));
            }
        }
        let search = Search::new(&successors);
        let dominators = search.dominators(&predecessors);

        // A dominator precedes its subtree in the search, so one pass each way sizes and numbers the subtrees.
        let mut sizes = vec![1; dominators.len()];
        for node in (1..dominators.len()).rev() {
            sizes[dominators[node]] += sizes[node];
        }
        let mut immediate_dominators = vec![None; successors.len()];
        let mut subtrees = vec![0..0; successors.len()];
        let mut next_child = vec![0; dominators.len()];
        for (node, block) in search.preorder.iter().enumerate() {
            let start = next_child[dominators[node]];
            next_child[dominators[node]] += sizes[node];
            next_child[node] = start + 1;
            subtrees[block.index()] = start..start + sizes[node];
            immediate_dominators[block.index()] = (node > 0).then(|| search.preorder[dominators[node]]);
        }
        let mut reverse_postorder = search.postorder;
        reverse_postorder.reverse();
        Self { successors, predecessors, reverse_postorder, immediate_dominators, subtrees }
    }

    /// The target of each edge out of a block, in the order of the terminator's labels.
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        &self.successors[block.index()]
    }

    /// The source of each edge into a block, reachable or not, in ascending order.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.predecessors[block.index()]
    }

    /// The reachable blocks, each before its successors except along back edges.
    pub fn reverse_postorder(&self) -> &[BlockId] {
        &self.reverse_postorder
    }

    /// Whether a path leads from the entry to a block.
    pub fn is_reachable(&self, block: BlockId) -> bool {
        !self.subtrees[block.index()].is_empty()
    }

    /// The nearest other block on every path to a block; none for the entry and for unreachable blocks.
    pub fn immediate_dominator(&self, block: BlockId) -> Option<BlockId> {
        self.immediate_dominators[block.index()]
    }

    /// The positions of a block and of all that it dominates, in a preorder of the dominator tree.
    pub fn dominated(&self, block: BlockId) -> Range<u32> {
        self.subtrees[block.index()].clone()
    }

    /// Whether every path from the entry to `block` meets `dominator`, in constant time.
    ///
    /// A block dominates itself, and every block dominates an unreachable one.
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        !self.is_reachable(block) || self.subtrees[dominator.index()].contains(&self.subtrees[block.index()].start)
    }
}

/// A depth-first search from the entry. A node is the position of a reachable block in preorder.
struct Search {
    preorder: Vec<BlockId>,
    postorder: Vec<BlockId>,
    node_of_block: Vec<Option<usize>>,
    parents: Vec<usize>,
}

impl Search {
    fn new(successors: &[Blocks]) -> Self {
        let node_of_block = vec![None; successors.len()];
        let mut search = Self { preorder: Vec::new(), postorder: Vec::new(), node_of_block, parents: Vec::new() };
        // Last successor first, so that reverse postorder keeps the order of a branch's labels.
        let edges = |block: BlockId| successors[block.index()].iter().rev();
        let mut stack = Vec::new();
        if !successors.is_empty() {
            stack.push((search.visit(BlockId::ENTRY, 0), edges(BlockId::ENTRY)));
        }
        while let Some((node, remaining)) = stack.last_mut() {
            let node = *node;
            match remaining.find(|next| search.node_of_block[next.index()].is_none()) {
                Some(&next) => stack.push((search.visit(next, node), edges(next))),
                None => {
                    search.postorder.push(search.preorder[node]);
                    stack.pop();
                }
            }
        }
        search
    }

    fn visit(&mut self, block: BlockId, parent: usize) -> usize {
        let node = self.preorder.len();
        self.node_of_block[block.index()] = Some(node);
        self.preorder.push(block);
        self.parents.push(parent);
        node
    }

    /// The immediate dominator of each node, by Lengauer and Tarjan's method with path compression.
    fn dominators(&self, predecessors: &[Blocks]) -> Vec<usize> {
        let count = self.preorder.len();
        let mut forest = Forest {
            ancestors: vec![None; count],
            best: (0..count).collect(),
            semidominators: (0..count).collect(),
            path: Vec::new(),
        };
        let mut dominators = vec![0; count];
        let mut semidominated = vec![SmallVec::<[usize; 2]>::new(); count];
        for node in (1..count).rev() {
            let sources = &predecessors[self.preorder[node].index()];
            for source in sources.iter().filter_map(|block| self.node_of_block[block.index()]) {
                let best = forest.best_above(source);
                forest.semidominators[node] = forest.semidominators[node].min(forest.semidominators[best]);
            }
            semidominated[forest.semidominators[node]].push(node);
            let parent = self.parents[node];
            forest.ancestors[node] = Some(parent);
            for waiting in semidominated[parent].drain(..) {
                let best = forest.best_above(waiting);
                dominators[waiting] = if forest.semidominators[best] < parent { best } else { parent };
            }
        }
        for node in 1..count {
            if dominators[node] != forest.semidominators[node] {
                dominators[node] = dominators[dominators[node]];
            }
        }
        dominators
    }
}

/// The part of the search tree that has been processed.
struct Forest {
    ancestors: Vec<Option<usize>>,
    best: Vec<usize>,
    semidominators: Vec<usize>,
    path: Vec<(usize, usize)>,
}

impl Forest {
    /// The node with the earliest semidominator from `node` up to, but without, its root.
    fn best_above(&mut self, node: usize) -> usize {
        let mut below = node;
        while let Some(above) = self.ancestors[below].filter(|&above| self.ancestors[above].is_some()) {
            self.path.push((below, above));
            below = above;
        }
        while let Some((below, above)) = self.path.pop() {
            if self.semidominators[self.best[above]] < self.semidominators[self.best[below]] {
                self.best[below] = self.best[above];
            }
            self.ancestors[below] = self.ancestors[above];
        }
        self.best[node]
    }
}

//! Variables that are assigned in many places, as SSA values.
//!
//! A variable may need a phi on the iterated dominance frontier of its writes, and gets one there only when a read
//! reaches it. So the work follows the phis that are made, and not the number of blocks times that of variables.

use hashbrown::{HashMap, HashSet};

use crate::ir::{BlockId, Cfg, Editor, InstId, TypeId, Value};

pub struct Variables<'a> {
    cfg: &'a Cfg,
    frontiers: Vec<Vec<BlockId>>,
    variables: Vec<Variable>,
    /// By variable and block, the last value written so far, or else the phi.
    latest: HashMap<(usize, BlockId), Value>,
    /// The phis that have no entries yet.
    incomplete: Vec<(usize, BlockId, InstId)>,
}

struct Variable {
    ty: TypeId,
    joins: HashSet<BlockId>,
    /// From each position in the dominator tree's preorder on, the nearest dominator that writes it or is a join.
    nearest: Vec<(u32, Option<BlockId>)>,
}

impl<'a> Variables<'a> {
    pub fn new(editor: &Editor<'a>) -> Self {
        let cfg = editor.cfg;
        let mut frontiers: Vec<Vec<BlockId>> = vec![Vec::new(); editor.function.blocks.len()];
        for &block in cfg.reverse_postorder() {
            for &source in cfg.predecessors(block) {
                let mut runner = Some(source);
                while let Some(above) = runner.filter(|_| runner != cfg.immediate_dominator(block))
                    && frontiers[above.index()].last() != Some(&block)
                {
                    frontiers[above.index()].push(block);
                    runner = cfg.immediate_dominator(above);
                }
            }
        }
        Self { cfg, frontiers, variables: Vec::new(), latest: HashMap::new(), incomplete: Vec::new() }
    }

    /// Adds a variable that these blocks, and no others, will write.
    pub fn add(&mut self, ty: TypeId, mut blocks: Vec<BlockId>) -> usize {
        blocks.dedup();
        let (mut joins, mut next) = (HashSet::new(), 0);
        while let Some(&block) = blocks.get(next) {
            blocks.extend(self.frontiers[block.index()].iter().filter(|&&join| joins.insert(join)));
            next += 1;
        }
        blocks.sort_unstable_by_key(|&block| self.cfg.dominated(block).start);
        blocks.dedup();
        let (mut nearest, mut open) = (vec![(0, None)], Vec::new());
        for block in blocks.into_iter().map(Some).chain([None]) {
            let start = block.map_or(u32::MAX, |block| self.cfg.dominated(block).start);
            while let Some(closed) = open.pop_if(|&mut outer| self.cfg.dominated(outer).end <= start) {
                nearest.push((self.cfg.dominated(closed).end, open.last().copied()));
            }
            nearest.push((start, block));
            open.extend(block);
        }
        self.variables.push(Variable { ty, joins, nearest });
        self.variables.len() - 1
    }

    pub fn write(&mut self, block: BlockId, variable: usize, value: Value) {
        self.latest.insert((variable, block), value);
    }

    /// The value at the editor's position. The writes in all dominators must have been made.
    pub fn read(&mut self, editor: &mut Editor, variable: usize) -> Value {
        self.read_in(editor, variable, editor.block)
    }

    fn read_in(&mut self, editor: &mut Editor, variable: usize, block: BlockId) -> Value {
        let Variable { ty, joins, nearest } = &self.variables[variable];
        let source = match self.latest.contains_key(&(variable, block)) || joins.contains(&block) {
            true => Some(block),
            false => self.cfg.immediate_dominator(block).and_then(|above| {
                let position = self.cfg.dominated(above).start;
                nearest[nearest.partition_point(|&(start, _)| start <= position) - 1].1
            }),
        };
        let Some(source) = source else { return editor.undef(*ty) };
        *self.latest.entry((variable, source)).or_insert_with(|| {
            let phi = editor.phi(source, *ty);
            self.incomplete.push((variable, source, phi));
            Value::Instruction(phi)
        })
    }

    /// Gives the phis their entries, once all writes have been made.
    pub fn complete_phis(&mut self, editor: &mut Editor) {
        while let Some((variable, block, phi)) = self.incomplete.pop() {
            editor.span = editor.function[phi].span;
            let sources = self.cfg.predecessors(block);
            let entry = |&source: &BlockId| (self.read_in(editor, variable, source), source);
            let incoming: Vec<_> = sources.iter().map(entry).collect();
            editor.set_incoming(phi, incoming);
        }
    }
}

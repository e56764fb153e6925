//! A loop with several entries gets one: a block that sends each lane on to the entry that it was heading for.

use hashbrown::HashMap;

use crate::ir::{BlockId, Cfg, Draft, Editor, InstId, Op, TypeId, Value};

pub fn make_reducible(draft: &mut Draft) {
    let cfg = draft.cfg();
    let mut is_visited = vec![false; draft.function().blocks.len()];
    let mut is_side_entry = is_visited.clone();
    for &block in cfg.reverse_postorder() {
        is_visited[block.index()] = true;
        for &next in cfg.successors(block) {
            is_side_entry[next.index()] |= is_visited[next.index()] && !cfg.dominates(next, block);
        }
    }
    if is_side_entry.contains(&true) {
        let loops = loops_with_several_entries(cfg, &is_side_entry);
        draft.edit(|editor| loops.iter().for_each(|entries| add_dispatch(editor, entries)));
    }
}

/// The entries of each. Without its entries, what is left of a loop holds the loops inside it.
fn loops_with_several_entries(cfg: &Cfg, is_side_entry: &[bool]) -> Vec<Vec<BlockId>> {
    let mut parts = Parts { cfg, numbers: vec![0; is_side_entry.len()], count: 0 };
    let (mut loops, mut regions) = (Vec::new(), vec![cfg.reverse_postorder().to_vec()]);
    while let Some(region) = regions.pop() {
        for component in parts.components(&region) {
            if component.len() > 1 && component.iter().any(|block| is_side_entry[block.index()]) {
                let number = |block: BlockId| parts.numbers[block.index()];
                let is_entry = |&block: &BlockId| cfg.predecessors(block).iter().any(|&it| number(it) != number(block));
                let (entries, rest): (Vec<_>, Vec<_>) = component.into_iter().partition(is_entry);
                loops.extend((entries.len() > 1).then_some(entries));
                regions.push(rest);
            }
        }
    }
    loops
}

/// Numbers blocks by the set that they are in.
struct Parts<'a> {
    cfg: &'a Cfg,
    numbers: Vec<usize>,
    count: usize,
}

impl Parts<'_> {
    /// The strongly connected components within a region, by Kosaraju's method. Each gets a number of its own.
    fn components(&mut self, region: &[BlockId]) -> Vec<Vec<BlockId>> {
        let (unvisited, visited) = (self.count + 1, self.count + 2);
        self.count += 2;
        region.iter().for_each(|block| self.numbers[block.index()] = unvisited);
        let mut postorder = Vec::with_capacity(region.len());
        let mut pending: Vec<(BlockId, bool)> = region.iter().map(|&block| (block, false)).collect();
        while let Some((block, is_leaving)) = pending.pop() {
            if is_leaving {
                postorder.push(block);
            } else if self.numbers[block.index()] == unvisited {
                self.numbers[block.index()] = visited;
                pending.push((block, true));
                pending.extend(self.cfg.successors(block).iter().map(|&next| (next, false)));
            }
        }
        let component = |root| {
            self.count += 1;
            let (mut members, mut pending) = (Vec::new(), vec![root]);
            while let Some(block) = pending.pop() {
                if self.numbers[BlockId::index(block)] == visited {
                    self.numbers[block.index()] = self.count;
                    members.push(block);
                    pending.extend(self.cfg.predecessors(block));
                }
            }
            members
        };
        postorder.into_iter().rev().map(component).collect()
    }
}

/// No block of the loop dominated an entry, so every definition still dominates its uses.
fn add_dispatch(editor: &mut Editor, entries: &[BlockId]) {
    editor.span = editor.function[entries[0]].span;
    let dispatch = editor.new_block("dispatch");
    let selector = editor.phi(dispatch, TypeId::I32);
    let numbers: Vec<Value> = (0..entries.len()).map(|number| editor.number(TypeId::I32, number as i64)).collect();
    // Only one entry is meant at a time, so the phis of different entries share those here.
    let mut carriers: Vec<(InstId, HashMap<BlockId, Value>)> = vec![(selector, HashMap::new())];
    let mut positions: HashMap<(TypeId, usize), usize> = HashMap::new();
    let mut edges: HashMap<(BlockId, BlockId), BlockId> = HashMap::new();
    let (mut sources, mut edge_blocks) = (Vec::new(), Vec::new());
    for (&entry, &number) in entries.iter().zip(&numbers) {
        for same in editor.cfg.predecessors(entry).chunk_by(PartialEq::eq) {
            editor.block = editor.new_block("edge");
            editor.end(Op::Br, &[], &[dispatch]);
            edges.insert((same[0], entry), editor.block);
            carriers[0].1.insert(editor.block, number);
            sources.push(same[0]);
            edge_blocks.push(editor.block);
        }
        let mut counts: HashMap<TypeId, usize> = HashMap::new();
        let phis = editor.function[entry].instructions().take_while(|&id| matches!(editor.function[id].op, Op::Phi));
        let phis: Vec<InstId> = phis.collect();
        editor.bodies[entry.index()].drain(..phis.len());
        for phi in phis {
            let ty = editor.function[phi].ty;
            let count = counts.entry(ty).and_modify(|count| *count += 1).or_default();
            let position = *positions.entry((ty, *count)).or_insert_with(|| {
                carriers.push((editor.phi(dispatch, ty), HashMap::new()));
                carriers.len() - 1
            });
            let (carrier, values) = &mut carriers[position];
            values.extend(editor.function[phi].incoming().map(|(value, source)| (edges[&(source, entry)], value)));
            editor.replace(phi, Value::Instruction(*carrier));
        }
    }
    for (carrier, values) in carriers {
        let unused = editor.undef(editor.function[carrier].ty);
        editor.set_incoming(carrier, edge_blocks.iter().map(|edge| (*values.get(edge).unwrap_or(&unused), *edge)));
    }
    sources.sort_unstable();
    sources.dedup();
    for source in sources {
        let end = editor.function[source].terminator();
        for target in &mut editor.instruction(end).labels {
            *target = edges.get(&(source, *target)).copied().unwrap_or(*target);
        }
    }
    editor.block = dispatch;
    editor.end(Op::Switch, &[&[Value::Instruction(selector)], &numbers[1..]].concat(), entries);
}

//! Control flow: phis, dominance and the blocks that exceptions unwind to.

use super::{Result, operands, require};
use crate::ir::{BlockId, Cfg, Function, InstId, Instruction, Module, Op, Value};

pub(in crate::ir) fn check(module: &Module, function: &Function) -> Result {
    let cfg = Cfg::new(function);
    if let Some(&source) = cfg.predecessors(BlockId::ENTRY).first() {
        return Err(function.terminator(source).span.fault("nothing may branch to the entry block"));
    }
    let pads = function.block_ids().map(|block| first_non_phi(function, block).filter(|&id| is_pad(&function[id].op)));
    let flow = Flow { module, function, pads: pads.collect(), only_entries: only_entries(function, &cfg), cfg };
    for id in function.instruction_ids() {
        flow.check_position(id)?;
        flow.check_unwinding(id)?;
        flow.check_dominance(id)?;
    }
    Ok(())
}

struct Flow<'m> {
    module: &'m Module,
    function: &'m Function,
    cfg: Cfg,
    /// The instruction with which each block receives an exception, if it does.
    pads: Vec<Option<InstId>>,
    /// The source of the one edge by which each block is first reached, if there is only one.
    only_entries: Vec<Option<BlockId>>,
}

fn first_non_phi(function: &Function, block: BlockId) -> Option<InstId> {
    function[block].instructions().find(|&id| !matches!(function[id].op, Op::Phi))
}

fn is_pad(op: &Op) -> bool {
    matches!(op, Op::LandingPad { .. } | Op::CatchSwitch { .. } | Op::CatchPad | Op::CleanupPad)
}

fn only_entries(function: &Function, cfg: &Cfg) -> Vec<Option<BlockId>> {
    let only_entry = |block| {
        let mut entries = cfg.predecessors(block).iter().filter(|&&source| !cfg.dominates(block, source));
        entries.next().copied().filter(|_| entries.next().is_none())
    };
    function.block_ids().map(only_entry).collect()
}

impl Flow<'_> {
    fn check_position(&self, id: InstId) -> Result {
        let instruction = &self.function[id];
        if !matches!(instruction.op, Op::Phi) {
            let misplaced = is_pad(&instruction.op) && self.pads[instruction.block.index()] != Some(id);
            return require(!misplaced, instruction.span, "only phis may come before a pad in its block");
        }
        let previous = self.function.instructions[..id.index()].last().filter(|other| other.block == instruction.block);
        let leads = previous.is_none_or(|previous| matches!(previous.op, Op::Phi));
        require(leads, instruction.span, "a phi must come before all other instructions of its block")?;
        self.check_phi(instruction)
    }

    /// A phi has one entry for each edge into its block, and the same value on edges from one block.
    fn check_phi(&self, phi: &Instruction) -> Result {
        let fault = |before: &str, block: BlockId, after: &str| {
            Err(phi.span.fault(format!("the phi has {before} `%{}`{after}", self.function[block].name)))
        };
        let mut entries: Vec<_> = phi.incoming().collect();
        entries.sort_by_key(|&(_, block)| block);
        if let Some(pair) = entries.windows(2).find(|pair| pair[0].1 == pair[1].1 && pair[0].0 != pair[1].0) {
            return fault("different values for", pair[0].1, "");
        }
        let predecessors = self.cfg.predecessors(phi.block);
        if let Some(&(_, block)) = entries.iter().find(|(_, block)| predecessors.binary_search(block).is_err()) {
            return fault("an entry for", block, ", which is not a predecessor");
        }
        let mut remaining = entries.as_slice();
        for edges in predecessors.chunk_by(|a, b| a == b) {
            match remaining.partition_point(|&(_, block)| block == edges[0]) {
                0 => return fault("no entry for its predecessor", edges[0], ""),
                count if count == edges.len() => remaining = &remaining[count..],
                _ => return fault("not exactly one entry for each edge from", edges[0], ""),
            }
        }
        Ok(())
    }

    fn check_unwinding(&self, id: InstId) -> Result {
        let instruction = &self.function[id];
        let (op, span) = (&instruction.op, instruction.span);
        let handles = is_pad(op) || matches!(op, Op::Resume);
        require(!handles || self.function.personality.is_some(), span, "this needs a function with a `personality`")?;
        if !op.is_terminator() {
            return Ok(());
        }
        for (at, &target) in instruction.labels.iter().enumerate() {
            let unwinds = matches!((op, at), (Op::Invoke(_), 1) | (Op::CatchSwitch { .. } | Op::CleanupRet, _));
            if unwinds != self.pads[target.index()].is_some() {
                let cause =
                    if unwinds { "must start with a pad such as `landingpad`" } else { "is only for unwinding" };
                return Err(span.fault(format!("the target `%{}` {cause}", self.function[target].name)));
            }
        }
        Ok(())
    }

    fn check_dominance(&self, user: InstId) -> Result {
        let instruction = &self.function[user];
        for (at, (value, span)) in operands(self.function, instruction).enumerate() {
            let Value::Instruction(definition) = value else { continue };
            let available = match instruction.op {
                Op::Phi => self.is_available_on_edge(definition, instruction.labels[at], instruction.block),
                _ if self.function[definition].block == instruction.block => {
                    definition < user || !self.cfg.is_reachable(instruction.block)
                }
                _ => self.is_available_in(definition, instruction.block),
            };
            if !available {
                let name = self.module.text(span);
                return Err(span.fault(format!("the definition of `{name}` does not dominate this use")));
            }
        }
        Ok(())
    }

    /// Whether a result exists at the end of `block`.
    fn is_available_in(&self, definition: InstId, block: BlockId) -> bool {
        let definition = &self.function[definition];
        if !matches!(definition.op, Op::Invoke(_)) || !self.cfg.is_reachable(block) {
            return self.cfg.dominates(definition.block, block);
        }
        // An invoke has a result only along the edge on which it returns.
        let normal = definition.labels[0];
        self.only_entries[normal.index()] == Some(definition.block) && self.cfg.dominates(normal, block)
    }

    fn is_available_on_edge(&self, definition: InstId, from: BlockId, to: BlockId) -> bool {
        let Instruction { op, block, labels, .. } = &self.function[definition];
        matches!(op, Op::Invoke(_)) && (*block, labels[0]) == (from, to) || self.is_available_in(definition, from)
    }
}

//! What an instruction costs.

use super::{Encoding, Family, Instruction, Processor};

/// The price that extraction minimizes. Ties are broken by code size.
pub trait CostModel: Send + Sync {
    /// The price of issuing an instruction once, whatever its encoding.
    fn price(&self, processor: &Processor, instruction: &Instruction) -> u32;

    /// What each byte of the encoding adds.
    fn per_byte(&self) -> u32 {
        0
    }

    /// How many times as much work weighs in a loop. At most 32 count.
    fn loop_trips(&self) -> u32 {
        8
    }

    /// The price of an instruction with its bytes.
    fn price_with_bytes(&self, processor: &Processor, instruction: &Instruction, bytes: u32) -> u32 {
        self.price(processor, instruction).saturating_add(self.per_byte().saturating_mul(bytes))
    }
}

/// Modelled issue cycles, from `isa/processors.isa`. This is the default.
#[derive(Clone, Copy, Debug)]
pub struct IssueCycles;

impl CostModel for IssueCycles {
    fn price(&self, processor: &Processor, instruction: &Instruction) -> u32 {
        processor.cycles(instruction)
    }
}

/// An instruction of finished code, as far as its price goes.
#[derive(Clone, Copy, Debug)]
pub struct Issued {
    /// The instruction.
    pub instruction: &'static Instruction,
    /// Its size.
    pub bytes: u32,
    /// How many turns it takes: none for the second of a pair, and one for each wait state of an `s_nop`.
    pub turns: u32,
    /// Whether control can come back to it.
    pub in_loop: bool,
}

impl Issued {
    /// What it adds to the price of its function. Nested loops weigh no more than one.
    pub fn price(&self, model: &dyn CostModel, processor: &Processor) -> u64 {
        let once = u64::from(model.price(processor, self.instruction)) * u64::from(self.turns)
            + u64::from(model.per_byte()) * u64::from(self.bytes);
        once * if self.in_loop { model.loop_trips().into() } else { 1 }
    }
}

impl Processor {
    /// The size of an instruction in an encoding, or else in its shortest.
    pub fn bytes(&self, instruction: &Instruction, encoding: Option<Encoding>, has_literal: bool) -> u32 {
        let family = self.family(instruction);
        let is_long = match (encoding, family) {
            (Some(Encoding::Long | Encoding::Sdwa | Encoding::Packed | Encoding::Dpp(_)), _) => true,
            (_, Family::FirstLane | Family::Swap) => false,
            (_, Family::ReadLane | Family::WriteLane) => self.has_feature("gfx8"),
            (_, Family::Clock) => instruction.literal.is_none(),
            (_, Family::Cache | Family::Permute) => true,
            _ => instruction.space.is_some() || family.runs_on_vector_alu() && !family.has_short_encoding(),
        };
        // These hold 16 bits within their own word.
        let is_immediate = |name: &str| name.starts_with("s_") && (name.contains("k_") || name.ends_with("reg_b32"));
        let has_word = has_literal && instruction.space.is_none() && family != Family::Permute;
        4 + 4 * u32::from(is_long) + 4 * u32::from(has_word && !is_immediate(&instruction.name))
    }
}

/// For each of `count` positions, whether control can come back to it.
pub fn in_loops<I: IntoIterator<Item = usize>>(count: usize, successors: impl Fn(usize) -> I) -> Vec<bool> {
    // Kosaraju's algorithm: in reverse order of finishing, each search backward finds one component.
    let (mut predecessors, mut is_seen, mut finished) = (vec![Vec::new(); count], vec![false; count], Vec::new());
    let mut pending: Vec<(usize, bool)> = (0..count).map(|at| (at, false)).collect();
    while let Some((at, is_leaving)) = pending.pop() {
        if is_leaving {
            finished.push(at);
        } else if !std::mem::replace(&mut is_seen[at], true) {
            pending.push((at, true));
            for next in successors(at).into_iter().filter(|&next| next < count) {
                predecessors[next].push(at);
                pending.push((next, false));
            }
        }
    }
    let mut looping = vec![false; count];
    for &start in finished.iter().rev() {
        let (mut members, mut pending) = (Vec::new(), vec![start]);
        while let Some(at) = pending.pop() {
            if std::mem::replace(&mut is_seen[at], false) {
                members.push(at);
                pending.extend(&predecessors[at]);
            }
        }
        members.iter().for_each(|&at| looping[at] = members.len() > 1 || predecessors[at].contains(&at));
    }
    looping
}

//! Whole programs: functions and kernels with any control flow, memory, calls and barriers.
//!
//! A program ends for all arguments, no two lanes race but by atomics, and hardly any value is poison.

mod calls;
mod flow;
mod graph;
mod lanes;
mod memory;
mod values;
mod writer;

use std::collections::BTreeSet;
use std::fmt;

use fastrand::Rng;

use super::campaign::{Generated, effort};
use super::types::one_of;
use crate::{Compiler, OptLevel};
use calls::Role;

/// The largest work-group: a wave and a part of another.
const MOST_ITEMS: u32 = 70;

/// A function or a kernel with all that it needs, and how to compile it. It displays as a module, in which every
/// global name holds the seed, so that several can be put together.
#[derive(Clone, Debug)]
pub struct Program {
    seed: u64,
    level: Option<OptLevel>,
    /// Whether the lanes of every atomic on one address are combined by a loop.
    loops_over_lanes: bool,
    lines: Vec<String>,
}

impl Program {
    /// A function whose only memory is allocas that fit in registers.
    pub fn with_small_allocas(seed: u64) -> Self {
        Self::in_role(seed, |_| Role::Promotable)
    }

    fn in_role(seed: u64, role: impl FnOnce(&mut Rng) -> Role) -> Self {
        let mut rng = Rng::with_seed(seed).fork();
        let levels = [None, Some(OptLevel::O1), Some(OptLevel::O2), Some(OptLevel::O2), Some(OptLevel::O2)];
        let level = if rng.u32(..12) == 0 { Some(OptLevel::O3) } else { one_of(&levels, &mut rng) };
        let (loops_over_lanes, role) = (rng.u32(..6) == 0, role(&mut rng));
        let text = calls::module(seed, role, rng);
        Self { seed, level, loops_over_lanes, lines: text.lines().map(str::to_owned).collect() }
    }

    /// The positions of the instructions that are not terminators.
    fn removable(&self) -> Vec<usize> {
        let is_kept = |text: &str| ["br ", "switch ", "ret ", "unreachable"].iter().any(|it| text.starts_with(it));
        (0..self.lines.len()).filter(|&at| self.lines[at].strip_prefix("  ").is_some_and(|it| !is_kept(it))).collect()
    }

    /// The program with zeros in place of the results of some instructions.
    fn without(&self, positions: &[usize]) -> Self {
        let mut lines = self.lines.clone();
        for &at in positions.iter().rev() {
            let removed = lines.remove(at);
            let Some((name, _)) = removed.trim_start().split_once(" = ") else { continue };
            let start = lines[..at].iter().rposition(|line| line.starts_with("define")).unwrap_or(0);
            for line in lines[start..].iter_mut().take_while(|line| *line != "}").filter(|line| line.contains(name)) {
                let words = line.split_inclusive([' ', ',', '(', ')']).map(|word| match word.strip_prefix(name) {
                    Some(end @ ("" | " " | "," | "(" | ")")) => format!("zeroinitializer{end}"),
                    _ => word.to_owned(),
                });
                *line = words.collect();
            }
        }
        Self { lines, ..*self }
    }
}

impl Generated for Program {
    const WAVES: u32 = 2;

    fn generate(seed: u64) -> Self {
        Self::in_role(seed, |rng| match rng.u32(..12) {
            0 => Role::Promotable,
            1..5 => Role::Kernel { items: one_of(&[1, 1, 1, 1, 5, 5, 12, 12, 33, 64, MOST_ITEMS], rng) },
            _ => Role::Function,
        })
    }

    fn configure(&self, compiler: Compiler) -> Compiler {
        let (mut rules, compiler) = (compiler.rule_set().clone(), compiler.effort(effort(self.level)));
        match self.loops_over_lanes && rules.remove("wave/dpp").is_ok() {
            true => compiler.rules(rules).contention(100_000),
            false => compiler,
        }
    }

    fn shrink(mut self, fails: impl Fn(&Self) -> bool) -> Self {
        let mut size = self.lines.len() / 4;
        while size > 0 {
            let (mut end, before) = (self.removable().len(), self.lines.len());
            while end > 0 {
                let start = end.saturating_sub(size);
                self = Some(self.without(&self.removable()[start..end])).filter(&fails).unwrap_or(self);
                end = start;
            }
            if size > 1 || self.lines.len() == before {
                size /= 2;
            }
        }
        self
    }

    /// Its opcodes, each once.
    fn summary(&self) -> String {
        let opcode = |at: usize| self.lines[at].rsplit(" = ").next()?.split_whitespace().next();
        self.removable()
            .into_iter()
            .filter_map(opcode)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect::<Vec<_>>()
            .join(" ")
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = self.level.map_or("effort 0".to_owned(), |level| format!("-{level:?}"));
        let options = if self.loops_over_lanes { " --without wave/dpp --contention 100000" } else { "" };
        writeln!(f, "; seed {}, {level}{options}", self.seed)?;
        self.lines.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Module, Source};

    #[test]
    fn one_instruction_is_left_of_many() {
        let stores = |program: &Program| {
            Module::parse(Source::new("shrunk.ll", program.to_string())).is_ok() && program.summary().contains("store")
        };
        let large = (0..).map(Program::generate).find(|it| stores(it) && it.lines.len() > 100).unwrap();
        assert_eq!(large.shrink(stores).removable().len(), 1);
    }
}

//! Processors and their features.

use super::{Counters, Instruction, Isa};
use crate::source::Fault;
use crate::term::{Options, Sexp};

/// The cost classes of instructions. The first is the default.
pub(super) const COST_CLASSES: [&str; 7] = ["full", "free", "wide", "quarter", "memory", "double", "slow"];

/// A set of the features that `isa/processors.isa` declares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features(u64);

impl Features {
    pub(super) fn read(names: &[Sexp], declared: &[String]) -> Result<Self, Fault> {
        let bit = |name| position(name, "feature", declared.iter().map(String::as_str));
        names.iter().try_fold(Self(0), |set, name| Ok(Self(set.0 | 1 << bit(name)?)))
    }

    /// Whether every feature of `other` is here.
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// The features of either.
    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

pub(super) fn position<'k>(
    name: &Sexp,
    what: &str,
    known: impl Iterator<Item = &'k str> + Clone,
) -> Result<usize, Fault> {
    let text = name.expect_atom(what)?;
    known.clone().position(|word| word == text).ok_or_else(|| name.unknown(what, text, known))
}

/// A GPU.
#[derive(Debug)]
pub struct Processor {
    /// The name that `--mcpu` takes.
    pub name: String,
    /// What it has.
    pub features: Features,
    /// The lanes of a wave.
    pub lanes: u32,
    /// How many different SGPRs and literals a vector instruction can read.
    pub constant_bus: usize,
    pub(super) has_sdwa: bool,
    pub(super) has_dpp: bool,
    cycles: [u32; COST_CLASSES.len()],
    vector_memory_latency: u32,
    other_memory_latency: u32,
}

impl Processor {
    /// The processor of this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().iter().find(|processor| processor.name == name)
    }

    /// Every processor.
    pub fn all() -> &'static [Self] {
        &Isa::get().processors
    }

    /// Whether it has an instruction.
    pub fn has(&self, instruction: &Instruction) -> bool {
        self.features.contains(instruction.needs)
    }

    /// Whether it has the feature of this name.
    pub fn has_feature(&self, name: &str) -> bool {
        let bit = Isa::get().features.iter().position(|feature| feature == name);
        self.features.contains(Features(1 << bit.unwrap_or_else(|| panic!("`isa/` lacks the feature `{name}`"))))
    }

    /// The modelled cycles for issuing an instruction.
    pub fn cycles(&self, instruction: &Instruction) -> u32 {
        self.cycles[instruction.cost_class]
    }

    /// The modelled cycles from the issue of an instruction until a wait for it ends.
    pub fn latency(&self, instruction: &Instruction) -> u32 {
        match instruction.counters() {
            Counters { vm: true, .. } => self.vector_memory_latency,
            Counters { lgkm: true, .. } => self.other_memory_latency,
            _ => 0,
        }
    }

    pub(super) fn read(form: &Sexp, arguments: &[Sexp], features: &[String]) -> Result<Self, Fault> {
        let options = Options::new(
            arguments,
            &[":features", ":lanes", ":constant-bus", ":cycles", ":vector-memory-latency", ":other-memory-latency"],
        )?;
        let [name] = options.positional else { return Err(form.span.fault("expected `(processor NAME OPTION…)`")) };
        let mut cycles = [0; COST_CLASSES.len()];
        for (class, cycles) in COST_CLASSES.iter().zip(&mut cycles) {
            let row = options.values(":cycles").iter().filter_map(Sexp::call).find(|(name, _)| name == class);
            let Some((_, [count])) = row else { return Err(form.span.fault(format!("`:cycles` lacks `({class} N)`"))) };
            *cycles = count.expect_u32()?;
        }
        let has = |name| options.values(":features").iter().any(|feature| feature.atom() == Some(name));
        Ok(Self {
            name: name.expect_atom("a name")?.to_owned(),
            features: Features::read(options.values(":features"), features)?,
            lanes: options.required(":lanes", form)?.expect_u32()?,
            constant_bus: options.required(":constant-bus", form)?.expect_u32()? as usize,
            has_sdwa: has("sdwa"),
            has_dpp: has("dpp"),
            cycles,
            vector_memory_latency: options.required(":vector-memory-latency", form)?.expect_u32()?,
            other_memory_latency: options.required(":other-memory-latency", form)?.expect_u32()?,
        })
    }
}

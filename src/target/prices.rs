//! Cost models as data: the files of `isa/costs`, and a user's.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use serde::Deserialize;
use toml::Spanned;

use super::processor::COST_CLASSES;
use super::{CostModel, Family, Features, Instruction, Isa, Processor, Space, embed};
use crate::source::{Diagnostic, Fault, Source, Span};
use crate::term::{InstId, Sexp};

const BUILT_IN: [(&str, &str); 4] = embed!("isa/costs": "cycles.toml" "valu.toml" "latency.toml" "size.toml");

/// The classes of what the vector ALU does not run. The others are those of `isa/`.
const UNITS: [&str; 5] = ["scalar", "branch", "vector-memory", "local-memory", "scalar-memory"];

/// With these, no sum of prices overflows.
const MAX_PRICE: u32 = 65_535;
const MAX_PER_BYTE: u32 = 1000;
const MAX_TRIPS: u32 = 32;

type Table = BTreeMap<Spanned<String>, Spanned<u32>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct File {
    base: Option<Spanned<String>>,
    every_instruction: Option<Spanned<u32>>,
    per_byte: Option<Spanned<u32>>,
    loop_trips: Option<Spanned<u32>>,
    #[serde(default)]
    classes: Table,
    #[serde(default)]
    instructions: Table,
    #[serde(default)]
    when: Vec<When>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct When {
    feature: Spanned<String>,
    #[serde(default)]
    classes: Table,
    #[serde(default)]
    instructions: Table,
}

/// A cost model from a TOML file, which changes the prices of another.
///
/// ```
/// use wavesat::{Compiler, Prices, Source};
///
/// let prices = Prices::parse(Source::new("slow.toml", "base = 'valu'\ninstructions.v_mul_lo_u32 = 16"))?;
/// let compiler = Compiler::new("gfx900")?.cost_model(prices);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Prices {
    /// Each holds on processors with some features, and a later one wins.
    layers: Vec<(Features, HashMap<InstId, u32>)>,
    per_byte: u32,
    loop_trips: u32,
}

impl Prices {
    /// The names of the built-in models. The first is the default.
    pub fn names() -> [&'static str; 4] {
        BUILT_IN.map(|(path, _)| path.trim_start_matches("isa/costs/").trim_end_matches(".toml"))
    }

    /// A built-in model.
    pub fn named(name: &str) -> Option<Self> {
        let (path, text) = BUILT_IN[Self::names().iter().position(|&known| known == name)?];
        Some(
            Self::parse(Source::new(path, text))
                .unwrap_or_else(|error| panic!("a built-in model is malformed: {error}")),
        )
    }

    /// Reads a file. A key, class, instruction or feature that is not known is refused.
    pub fn parse(source: Source) -> Result<Self, Diagnostic> {
        Self::read(source.text()).map_err(|fault| source.diagnose(fault))
    }

    fn read(text: &str) -> Result<Self, Fault> {
        let file: File = toml::from_str(text)
            .map_err(|error| error.span().map_or(Span::default(), Span::from).fault(error.message().to_owned()))?;
        let mut prices = match &file.base {
            Some(base) => Self::named(base.get_ref()).ok_or_else(|| unknown(base, "model", Self::names()))?,
            None => Self { layers: Vec::new(), per_byte: 0, loop_trips: super::IssueCycles.loop_trips() },
        };
        if let Some(per_byte) = &file.per_byte {
            prices.per_byte = within(per_byte, 0, MAX_PER_BYTE)?;
        }
        if let Some(trips) = &file.loop_trips {
            prices.loop_trips = within(trips, 1, MAX_TRIPS)?;
        }
        let (isa, everywhere) = (Isa::get(), Isa::get().features(&[])?);
        if let Some(price) = &file.every_instruction {
            let price = within(price, 0, MAX_PRICE)?;
            let paid = isa.instructions().iter().filter(|instruction| instruction.cost_class() != "free");
            prices.layers.push((everywhere, paid.map(|instruction| (instruction.id, price)).collect()));
        }
        prices.layers.push((everywhere, layer(&file.classes, &file.instructions)?));
        for When { feature, classes, instructions } in &file.when {
            prices.layers.push((isa.features(&[atom(feature)])?, layer(classes, instructions)?));
        }
        Ok(prices)
    }
}

fn layer(classes: &Table, instructions: &Table) -> Result<HashMap<InstId, u32>, Fault> {
    let (all, mut layer) = (Isa::get().instructions(), HashMap::new());
    let mut add = |price, is_meant: &dyn Fn(&Instruction) -> bool| {
        let price = within(price, 0, MAX_PRICE)?;
        layer.extend(all.iter().filter(|instruction| is_meant(instruction)).map(|instruction| (instruction.id, price)));
        Ok::<_, Fault>(all.iter().any(is_meant))
    };
    for (class, price) in classes {
        if !add(price, &|instruction| instruction.cost_class() == class.get_ref())? {
            return Err(unknown(class, "class", COST_CLASSES.into_iter().filter(|&it| it != "memory").chain(UNITS)));
        }
    }
    for (name, price) in instructions {
        let is_spelled = |it: &Instruction| {
            Processor::all().iter().any(|processor| processor.has(it) && processor.mnemonic(it) == name.get_ref())
        };
        let is_own = all.iter().any(|it| it.name == *name.get_ref());
        if !add(price, &|it| if is_own { [&it.name, &it.mnemonic].contains(&name.get_ref()) } else { is_spelled(it) })?
        {
            let suffixes = ["_e32", "_e64", "_e64_dpp", "_dpp", "_sdwa"];
            if let Some(bare) = suffixes.iter().find_map(|suffix| name.get_ref().strip_suffix(suffix)) {
                let advice = format!("a price holds for every encoding, so drop the suffix: `{bare}`");
                return Err(
                    Span::from(name.span()).fault(format!("unknown instruction `{}`; {advice}", name.get_ref()))
                );
            }
            return Err(unknown(name, "instruction", all.iter().map(|instruction| instruction.name.as_str())));
        }
    }
    Ok(layer)
}

fn atom(word: &Spanned<String>) -> Sexp<'_> {
    Sexp::new_atom(word.span().into(), word.get_ref().as_str())
}

fn unknown<'k>(word: &Spanned<String>, what: &str, known: impl IntoIterator<Item = &'k str>) -> Fault {
    atom(word).unknown(what, word.get_ref(), known)
}

fn within(number: &Spanned<u32>, least: u32, most: u32) -> Result<u32, Fault> {
    let is_within = (least..=most).contains(number.get_ref());
    let fault = || Span::from(number.span()).fault(format!("expected a whole number from {least} to {most}"));
    is_within.then_some(*number.get_ref()).ok_or_else(fault)
}

impl CostModel for Prices {
    fn price(&self, processor: &Processor, instruction: &Instruction) -> u32 {
        let mut layers = self.layers.iter().rev().filter(|(needs, _)| processor.features.contains(*needs));
        layers
            .find_map(|(_, prices)| prices.get(&instruction.id).copied())
            .unwrap_or_else(|| processor.cycles(instruction))
    }

    fn per_byte(&self) -> u32 {
        self.per_byte
    }

    fn loop_trips(&self) -> u32 {
        self.loop_trips
    }
}

impl Instruction {
    /// The class by which a cost file can price it.
    pub fn cost_class(&self) -> &'static str {
        match (COST_CLASSES[self.cost_class], self.space, self.family) {
            ("free", ..) => "free",
            (_, Some(Space::Scalar), _) => "scalar-memory",
            (_, Some(Space::Local), _) | (.., Family::Permute) => "local-memory",
            ("memory", ..) | (_, Some(_), _) => "vector-memory",
            (.., Family::Branch | Family::Call) => "branch",
            (class, ..) if self.name.starts_with("v_") => class,
            _ => "scalar",
        }
    }
}

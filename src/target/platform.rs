//! What a processor offers a kernel, and what its code objects say: `isa/platforms.isa`.

use std::sync::LazyLock;

use hashbrown::HashMap;

use super::ordering::MemoryModel;
use super::{Processor, embed};
use crate::source::{Fault, Source};
use crate::term::{Options, Sexp};

static PLATFORMS: LazyLock<HashMap<String, Platform>> = LazyLock::new(|| {
    let [(path, text)] = embed!("isa": "platforms.isa");
    read_table(path, text, |platforms: &mut HashMap<_, _>, form| {
        let Some(("platform", arguments)) = form.call() else { return Err(form.span.fault("expected `platform`")) };
        let options = Options::new(arguments, &KEYS)?;
        let platform = Platform::read(&options, platforms)?;
        for name in options.positional {
            let text = name.expect_atom("a processor")?;
            let processor = Processor::named(text).ok_or_else(|| name.unknown("processor", text, []))?;
            platforms.insert(text.to_owned(), platform.clone().on(processor));
        }
        Ok(())
    })
});

/// Gathers the forms of a built-in file.
pub(super) fn read_table<T: Default>(path: &str, text: &str, add: impl Fn(&mut T, &Sexp) -> Result<(), Fault>) -> T {
    let mut table = T::default();
    match Sexp::read(text).and_then(|forms| forms.iter().try_for_each(|form| add(&mut table, form))) {
        Ok(()) => table,
        Err(fault) => panic!("a built-in table is malformed: {}", Source::new(path, text).diagnose(fault)),
    }
}

const KEYS: [&str; 11] = [
    ":like",
    ":waves",
    ":vgprs",
    ":sgprs",
    ":numbered-sgprs",
    ":sgpr-steps",
    ":local-bytes",
    ":padding",
    ":memory-model",
    ":has",
    ":implies",
];

/// The registers of one kind on a SIMD.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pool {
    /// How many there are.
    pub count: u32,
    /// The step in which a wave gets them.
    pub granule: u32,
}

/// The words after the last function, which keep the instruction prefetcher inside the section.
#[derive(Clone, Copy, Debug)]
pub struct Padding {
    /// Their alignment, as a power of two.
    pub align: u32,
    /// How many.
    pub words: u32,
    /// The instruction.
    pub word: u32,
}

/// One row of `isa/platforms.isa`, which explains the fields.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Platform {
    pub waves: u32,
    pub(super) vgprs: Pool,
    pub(super) sgprs: Option<Pool>,
    pub numbered_sgprs: u16,
    pub(super) sgpr_steps: Vec<u32>,
    pub local_bytes: u32,
    pub padding: Option<Padding>,
    pub flat_scratch: bool,
    pub architected_scratch: bool,
    pub apertures: bool,
    pub packed_ids: bool,
    pub agprs: bool,
    pub wgp: bool,
    pub(super) sixteen_sgprs: bool,
    pub sramecc: bool,
    pub implies: Vec<String>,
    pub(super) memory_model: Option<&'static MemoryModel>,
}

impl Platform {
    fn read(options: &Options, earlier: &HashMap<String, Self>) -> Result<Self, Fault> {
        let mut row = Self::default();
        if let Some(other) = options.value(":like")? {
            let name = other.expect_atom("a processor")?;
            row = earlier.get(name).ok_or_else(|| other.unknown("row", name, earlier.keys().map(|it| &**it)))?.clone();
        }
        for key in &KEYS[1..8] {
            let Some(first) = options.values(key).first() else { continue };
            let numbers = options.values(key).iter().map(number).collect::<Result<Vec<_>, _>>()?;
            match (*key, &numbers[..]) {
                (":waves", &[waves]) => row.waves = waves,
                (":vgprs", &[count, granule]) => row.vgprs = Pool { count, granule },
                (":sgprs", &[count, granule]) => row.sgprs = Some(Pool { count, granule }),
                (":numbered-sgprs", &[count]) => row.numbered_sgprs = count as u16,
                (":sgpr-steps", _) => row.sgpr_steps = numbers,
                (":local-bytes", &[bytes]) => row.local_bytes = bytes,
                (":padding", &[align, words, word]) => row.padding = Some(Padding { align, words, word }),
                _ => return Err(first.span.fault(format!("`{key}` takes another count of numbers"))),
            }
        }
        if let Some(model) = options.value(":memory-model")? {
            row.memory_model = Some(MemoryModel::named(model)?);
        }
        for word in options.values(":has") {
            *match word.expect_atom("a property")? {
                "flat-scratch" => &mut row.flat_scratch,
                "apertures" => &mut row.apertures,
                "wgp" => &mut row.wgp,
                "sixteen-sgprs" => &mut row.sixteen_sgprs,
                "sramecc" => &mut row.sramecc,
                other => return Err(word.unknown("property", other, [])),
            } = true;
        }
        row.implies.extend(options.values(":implies").iter().filter_map(Sexp::atom).map(str::to_owned));
        Ok(row)
    }

    /// With the features of `isa/processors.isa` that matter here.
    fn on(self, processor: &Processor) -> Self {
        let [architected_scratch, packed_ids, agprs] =
            ["architected-scratch", "packed-ids", "agprs"].map(|name| processor.has_feature(name));
        Self { architected_scratch, packed_ids, agprs, flat_scratch: self.flat_scratch && !architected_scratch, ..self }
    }

    /// Whether any processor implies the target feature of this name.
    pub(super) fn is_known(feature: &str) -> bool {
        PLATFORMS.values().any(|platform| platform.implies.iter().any(|name| name == feature))
    }
}

fn number(item: &Sexp) -> Result<u32, Fault> {
    let hex = item.atom().and_then(|text| u32::from_str_radix(text.strip_prefix("0x")?, 16).ok());
    hex.map_or_else(|| item.expect_u32(), Ok)
}

impl Processor {
    /// What it offers a kernel.
    pub fn platform(&self) -> &'static Platform {
        let find = || PLATFORMS.get(&self.name).unwrap_or_else(|| panic!("`isa/platforms.isa` lacks `{}`", self.name));
        self.platform.get_or_init(find)
    }
}

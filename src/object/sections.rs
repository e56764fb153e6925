//! Which section each definition goes in.

use std::fmt::{self, Formatter};

use hashbrown::HashMap;

use super::data::Image;
use super::unsupported;
use crate::ir::{ComdatKind, Function, Linkage, Module, Symbol, Variable};
use crate::source::Fault;
use crate::target::symbol::Name;

/// The sections whose names settle their flags, as do the names that start with one of them and a dot.
const STANDARD: [(&str, Kind); 4] =
    [(".text", Kind::Code), (".rodata", Kind::ReadOnly), (".data", Kind::Writable), (".bss", Kind::Zeros)];

/// Names that mean something to the assembler or the linker which the GPU's loader does not provide.
const RESERVED: [&str; 6] = [".tdata", ".tbss", ".note", ".init_array", ".fini_array", ".preinit_array"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Code,
    ReadOnly,
    Writable,
    Zeros,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    name: String,
    /// The name of its group, and whether the linker keeps only one group of that name.
    group: Option<(String, bool)>,
}

impl Section {
    pub fn text() -> Self {
        Self { name: ".text".to_owned(), group: None }
    }

    pub fn read_only() -> Self {
        Self { name: ".rodata".to_owned(), ..Self::text() }
    }
}

/// The sections of a file so far.
pub struct Sections {
    kinds: HashMap<String, Kind>,
}

impl Sections {
    pub fn new() -> Self {
        Self { kinds: STANDARD.iter().map(|&(name, kind)| (name.to_owned(), kind)).collect() }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.kinds.keys().map(String::as_str)
    }

    pub fn of_function(&mut self, module: &Module, function: &Function) -> Result<Section, Fault> {
        self.choose(module, &function.symbol, ".text", Kind::Code)
    }

    /// A common variable has none.
    pub fn of_variable(
        &mut self,
        module: &Module,
        variable: &Variable,
        image: &Image,
    ) -> Result<Option<Section>, Fault> {
        let (usual, kind) = match variable.constant && !variable.externally_initialized {
            _ if variable.symbol.linkage == Linkage::Common => return Ok(None),
            // The loader writes the addresses, and protects the section afterwards.
            true if image.has_addresses() => (".data.rel.ro", Kind::Writable),
            true => (".rodata", Kind::ReadOnly),
            false if image.is_zero() => (".bss", Kind::Zeros),
            false => (".data", Kind::Writable),
        };
        let is_in_bss = variable.symbol.section.as_deref().and_then(standard_kind) == Some(Kind::Zeros);
        self.choose(module, &variable.symbol, usual, if is_in_bss && image.is_zero() { Kind::Zeros } else { kind })
            .map(Some)
    }

    fn choose(&mut self, module: &Module, symbol: &Symbol, usual: &str, kind: Kind) -> Result<Section, Fault> {
        let group = match symbol.comdat.as_deref().map(|name| (name, module.comdat(name))) {
            None => None,
            Some((name, Some(ComdatKind::Any))) => Some((name.to_owned(), true)),
            Some((name, Some(ComdatKind::NoDeduplicate))) => Some((name.to_owned(), false)),
            Some(_) => return Err(unsupported(symbol.span, "a comdat other than `any` or `nodeduplicate`")),
        };
        let name = match symbol.section.as_deref().filter(|name| !name.is_empty()) {
            Some(name) => name.to_owned(),
            None if group.is_some() => format!("{usual}.{}", Name::of(module, symbol.id).0),
            None => usual.to_owned(),
        };
        let is_unwritable = |name: &str| name.contains(char::is_control) || name.contains(['"', '\\']);
        if is_unwritable(&name) || symbol.comdat.as_deref().is_some_and(is_unwritable) {
            return Err(unsupported(symbol.span, "a quote or a control character in the name of a section or comdat"));
        }
        if RESERVED.iter().any(|prefix| name.starts_with(prefix)) {
            return Err(unsupported(symbol.span, format!("the section {name:?}")));
        }
        let fixed = standard_kind(&name);
        let needed = if kind == Kind::Zeros && fixed != Some(kind) { Kind::Writable } else { kind };
        let merged = match (self.kinds.get(&name).copied().or(fixed).unwrap_or(needed), needed) {
            (present, _) if present == needed => present,
            (present @ (Kind::Writable | Kind::Code), Kind::ReadOnly) => present,
            (Kind::ReadOnly, Kind::Writable | Kind::Code) if fixed.is_none() => needed,
            _ => return Err(symbol.span.fault(format!("the section {name:?} is for another kind of contents"))),
        };
        self.kinds.insert(name.clone(), merged);
        Ok(Section { name, group })
    }

    pub fn enter(&self, f: &mut Formatter, section: &Section) -> fmt::Result {
        let Section { name, group } = section;
        if *section == Section::text() {
            return f.write_str("\t.text\n");
        }
        let (flags, contents) = match self.kinds[name] {
            Kind::Code => ("ax", "progbits"),
            Kind::ReadOnly => ("a", "progbits"),
            Kind::Writable => ("aw", "progbits"),
            Kind::Zeros => ("aw", "nobits"),
        };
        let quote = if STANDARD.iter().any(|(standard, _)| standard == name) { "" } else { "\"" };
        let grouped = if group.is_some() { "G" } else { "" };
        write!(f, "\t.section\t{quote}{name}{quote},\"{flags}{grouped}\",@{contents}")?;
        if let Some((group, is_comdat)) = group {
            write!(f, ",\"{group}\"{}", if *is_comdat { ",comdat" } else { "" })?;
        }
        writeln!(f)
    }
}

fn standard_kind(name: &str) -> Option<Kind> {
    let is_within = |prefix| name.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    STANDARD.iter().find(|(prefix, _)| is_within(prefix)).map(|&(_, kind)| kind)
}

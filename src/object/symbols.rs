//! The directives that give a symbol its binding, visibility and type.

use std::fmt::{self, Formatter};

use hashbrown::{HashMap, HashSet};

use super::data::{Address, Image};
use super::sections::Sections;
use super::{Object, selection, unsupported};
use crate::ir::{Global, GlobalId, Linkage, Module, Visibility};
use crate::source::Fault;
use crate::target::symbol::Name;

/// Refuses a definition that an ELF file for the GPU cannot hold.
pub fn check(module: &Module, id: GlobalId) -> Result<(), Fault> {
    let (global, symbol) = (module.global(id), module.global(id).symbol());
    let plain = symbol.name.strip_prefix('\u{1}').unwrap_or(&symbol.name);
    let is_printf = |&callee: &GlobalId| {
        &*module.global(callee).symbol().name == "printf" && !selection::is_defined(module, callee)
    };
    let construct = match global {
        _ if plain.contains(char::is_control) || plain.starts_with(".L") || matches!(plain, "" | ".") => {
            "a name with a control character or a leading `.L`, or with no letters at all"
        }
        _ if matches!(plain, "llvm.global_ctors" | "llvm.global_dtors") => "a global constructor or destructor",
        _ if symbol.linkage == Linkage::Appending => "`appending` linkage",
        _ if symbol.thread_local => "`thread_local`",
        Global::Function(function) if function.prefix.or(function.prologue).is_some() => "`prefix` or `prologue` data",
        Global::Function(_) if module.references().from(id).callees.iter().any(is_printf) => "OpenCL's `printf`",
        Global::Alias(alias) if alias.ifunc => "an `ifunc`",
        _ => return Ok(()),
    };
    Err(unsupported(symbol.span, construct))
}

/// The definitions whose name in the file something else has too.
pub fn clashes(object: &Object, sections: &Sections) -> HashMap<GlobalId, Fault> {
    let module = object.module;
    let is_kernel = |&id: &GlobalId| matches!(module.global(id), Global::Function(function) if function.is_kernel());
    let descriptors = object.defined().filter(is_kernel).map(|id| format!("{}.kd", Name::of(module, id).0).into());
    let declared = object.globals.iter().filter(|&&id| !selection::is_defined(module, id));
    let declared = declared.map(|&id| Name::of(module, id).0);
    let mut taken: HashSet<_> = descriptors.chain(sections.names().map(Into::into)).chain(declared).collect();
    let clash = |id| {
        let name = Name::of(module, id);
        let fault = || module.global(id).symbol().span.fault(format!("the file already has a symbol named {name}"));
        (!taken.insert(name.0.clone())).then(|| (id, fault()))
    };
    object.defined().filter_map(clash).collect()
}

/// All that comes before the contents of a function or variable.
pub fn define(f: &mut Formatter, module: &Module, id: GlobalId, kind: &str, align: u64) -> fmt::Result {
    let name = Name::of(module, id);
    bind(f, module, id)?;
    writeln!(f, "\t.p2align\t{}\n\t.type\t{name},@{kind}\n{name}:", align.ilog2())
}

/// What the linker must know of a symbol that this file does not define.
pub fn declare(f: &mut Formatter, module: &Module, id: GlobalId) -> fmt::Result {
    if selection::is_defined(module, id) {
        return Ok(());
    }
    if module.global(id).symbol().linkage == Linkage::ExternWeak {
        writeln!(f, "\t.weak\t{}", Name::of(module, id))?;
    }
    visibility(f, module, id)
}

pub fn common(f: &mut Formatter, module: &Module, id: GlobalId, image: &Image) -> fmt::Result {
    visibility(f, module, id)?;
    writeln!(f, "\t.type\t{0},@object\n\t.comm\t{0},{1},{2}", Name::of(module, id), image.size.max(1), image.align)
}

pub fn alias(f: &mut Formatter, module: &Module, id: GlobalId, address: &Address) -> fmt::Result {
    bind(f, module, id)?;
    writeln!(f, "\t.set\t{}, {}", Name::of(module, id), address.display(module))
}

fn bind(f: &mut Formatter, module: &Module, id: GlobalId) -> fmt::Result {
    match module.global(id).symbol().linkage {
        Linkage::External => writeln!(f, "\t.globl\t{}", Name::of(module, id))?,
        local if local.is_local() => {}
        _ => writeln!(f, "\t.weak\t{}", Name::of(module, id))?,
    }
    visibility(f, module, id)
}

fn visibility(f: &mut Formatter, module: &Module, id: GlobalId) -> fmt::Result {
    match module.global(id).symbol().visibility {
        Visibility::Default => Ok(()),
        other => writeln!(f, "\t.{}\t{}", other.name(), Name::of(module, id)),
    }
}

//! Files of assembly, divided into statements, data and symbols, and given addresses as a linker would.

mod data;
mod expression;
mod kernel;
mod reader;
pub(super) mod text;

use std::ops::Range;

use hashbrown::{HashMap, HashSet};

use self::data::Section;
pub(super) use self::expression::{Externals, Scope, table_entry};
pub(super) use self::kernel::{Descriptor, Note};
use self::reader::Reader;
use crate::source::{Diagnostic, Source};
use crate::verify::memory::{CODE, DATA};

/// Assembly: `llc`'s, ours, written by hand, or several files of these linked together.
///
/// Instructions are decoded only when their function is emulated, so one that is unknown spoils only that function.
#[derive(Clone, Debug, Default)]
pub struct Assembly {
    files: Vec<File>,
    statements: Vec<Statement>,
    /// The statements that the one before cannot run into, in order.
    boundaries: Vec<usize>,
    /// The sections of data, by address.
    sections: Vec<Section>,
}

#[derive(Clone, Debug, Default)]
struct File {
    name: String,
    symbols: HashMap<String, Symbol>,
    /// The symbols that are declared global.
    exported: HashSet<String>,
    /// The fields of each `.amdhsa_kernel`, as expressions.
    descriptors: HashMap<String, HashMap<String, String>>,
    /// What the metadata says of each kernel, by the symbol of its descriptor.
    notes: HashMap<String, Result<Note, String>>,
}

#[derive(Clone, Debug)]
enum Symbol {
    /// The position of the statement after it.
    Code(usize),
    /// A section and an offset.
    Data(usize, u64),
    /// The expression of a `.set`.
    Equated(String),
}

/// An instruction, or a directive that may stand for one.
#[derive(Clone, Debug)]
pub(super) struct Statement {
    pub file: usize,
    line: usize,
    pub text: String,
    /// Whether it stands for the second of the pair of instructions in its text.
    pub is_second: bool,
    /// The address after it. Sizes are true only where code counts on them: in `s_getpc_b64` and the sums after it.
    end: u64,
}

impl Assembly {
    /// Reads a file. It fails on a label that is defined twice, on an unclosed comment, string or block of metadata,
    /// and on macros and conditional assembly.
    pub fn parse(source: Source) -> Result<Self, Diagnostic> {
        Self::link([source])
    }

    /// Reads several files as one program. Each keeps its local symbols; of two global ones of a name, the later counts.
    pub fn link(sources: impl IntoIterator<Item = Source>) -> Result<Self, Diagnostic> {
        let mut assembly = Self::default();
        for source in sources {
            Reader::read(&mut assembly, &source).map_err(|fault| source.diagnose(fault))?;
        }
        assembly.boundaries.sort_unstable();
        assembly.sections.iter_mut().fold(DATA.start, |free, section| section.place(free));
        Ok(assembly)
    }

    /// Whether there is a symbol of this name.
    pub fn defines(&self, name: &str) -> bool {
        self.find(None, name).is_some()
    }

    /// The file and the definition that a name has in a file, or from outside.
    fn find(&self, from: Option<usize>, name: &str) -> Option<(usize, &Symbol)> {
        let in_file = |file: usize| Some((file, self.files[file].symbols.get(name)?));
        let files = || (0..self.files.len()).rev();
        let local = from.filter(|&file| !self.files[file].exported.contains(name)).and_then(in_file);
        let exported = || files().filter(|&file| self.files[file].exported.contains(name)).find_map(in_file);
        // Code written by hand need not say that its functions are global.
        let any = || files().filter(|_| from.is_none() || !name.starts_with(".L")).find_map(in_file);
        local.or_else(exported).or_else(any)
    }

    /// The address of what the IR calls `name`. A private global has a prefix here.
    pub(in crate::verify) fn address_of(&self, name: &str) -> Option<u64> {
        let externals = Externals::new();
        let address = |name: &str| {
            let (file, _) = self.find(None, name)?;
            Scope { assembly: self, externals: &externals, file, place: 0 }.symbol(name).ok()
        };
        address(name).or_else(|| address(&format!(".L{name}"))).map(i64::cast_unsigned)
    }

    /// The position of a function's first statement.
    pub(super) fn entry(&self, function: &str) -> Result<usize, String> {
        self.address_of(function).and_then(|address| self.position(address)).ok_or_else(|| {
            let names: Vec<&str> = self.files.iter().map(|file| &*file.name).collect();
            format!("{} does not define `{function}`", names.join(" with "))
        })
    }

    /// The positions of the function that a statement is part of.
    pub(super) fn extent(&self, position: usize) -> Range<usize> {
        let next = self.boundaries.partition_point(|&boundary| boundary <= position);
        let start = next.checked_sub(1).map_or(0, |before| self.boundaries[before]);
        start..self.boundaries.get(next).copied().unwrap_or(self.statements.len())
    }

    /// The position that a label stands for in a file.
    pub(super) fn label(&self, file: usize, name: &str) -> Option<usize> {
        if let Symbol::Code(position) = self.files[file].symbols.get(name)? { Some(*position) } else { None }
    }

    pub(super) fn statement(&self, position: usize) -> &Statement {
        &self.statements[position]
    }

    pub(super) fn address(&self, position: usize) -> u64 {
        position.checked_sub(1).map_or(CODE, |before| self.statements[before].end)
    }

    /// The statement that starts at an address, or the end of the last.
    pub(super) fn position(&self, address: u64) -> Option<usize> {
        let position = self.statements.partition_point(|statement| statement.end <= address);
        (self.address(position) == address).then_some(position)
    }

    /// A statement's place and text, for messages.
    pub(super) fn quote(&self, position: usize) -> String {
        let Statement { file, line, text, .. } = self.statement(position);
        format!("`{}` ({}:{line})", text.split_whitespace().collect::<Vec<_>>().join(" "), self.files[*file].name)
    }
}

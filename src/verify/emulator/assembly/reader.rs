//! Goes through one file line by line.

use hashbrown::HashMap;

use super::data::Section;
use super::text::{integer, split_list, split_name, unescaped, without_comments};
use super::{Assembly, File, Note, Statement, Symbol};
use crate::source::{Fault, Source, Span};
use crate::verify::emulator::decode::SEPARATOR;

/// Directives that change which text is assembled. Passing over one would emulate other code than the assembler makes.
const PREPROCESSING: [&str; 6] = [".macro", ".rept", ".rep", ".irp", ".irpc", ".include"];
/// Directives that are the name of a section.
const SECTIONS: [&str; 4] = [".text", ".data", ".bss", ".rodata"];
/// The beginnings of the directives that add nothing to the code but `s_nop`s. Any other may be an instruction.
const HARMLESS: [&str; 14] = [
    ".amdgcn_",
    ".amdhsa_",
    ".amdgpu_lds",
    ".cfi_",
    ".p2align",
    ".align",
    ".balign",
    ".protected",
    ".hidden",
    ".internal",
    ".loc",
    ".file",
    ".ident",
    ".addrsig",
];

pub(super) struct Reader<'a> {
    assembly: &'a mut Assembly,
    file: File,
    /// Each section so far, with its position unless it holds code.
    sections: HashMap<String, Option<usize>>,
    /// The current section, unless it holds code, and those that `.pushsection` has left.
    section: Option<usize>,
    pushed: Vec<Option<usize>>,
    /// The kernel whose descriptor is open.
    kernel: Option<String>,
    /// The names that are said to be functions or global.
    declared: Vec<String>,
}

impl<'a> Reader<'a> {
    pub fn read(assembly: &'a mut Assembly, source: &Source) -> Result<(), Fault> {
        let (text, notes) = without_comments(source.text())?;
        let notes = notes.into_iter().flat_map(Note::read_all).collect();
        let file = File { name: source.name().to_owned(), notes, ..File::default() };
        let (sections, pushed, declared) = Default::default();
        let mut reader = Self { assembly, file, sections, section: None, pushed, kernel: None, declared };
        let mut start = 0;
        for (index, line) in text.split_inclusive('\n').enumerate() {
            let span = Span::from(start + (line.len() - line.trim_start().len())..start + line.len());
            start += line.len();
            reader.line(index + 1, line.trim()).map_err(|cause| span.fault(cause))?;
        }
        reader.end_code();
        let Self { assembly, file, declared, .. } = reader;
        for name in declared {
            if let Some(&Symbol::Code(position)) = file.symbols.get(&name) {
                assembly.boundaries.push(position);
            }
        }
        assembly.files.push(file);
        Ok(())
    }

    fn line(&mut self, line: usize, mut text: &str) -> Result<(), String> {
        while let Some((label, after)) = split_name(text)
            && let Some(after) = after.trim_start().strip_prefix(':')
        {
            self.define(label, self.section)?;
            text = after.trim_start();
        }
        let (word, rest) = split_name(text).map_or(("", text), |(word, rest)| (word, rest.trim_start()));
        if let Some(value) = rest.strip_prefix('=') {
            self.file.symbols.insert(unescaped(word), Symbol::Equated(value.to_owned()));
        } else if !text.is_empty() && !self.directive(word, rest)? {
            let (file, is_harmless) = (self.assembly.files.len(), HARMLESS.iter().any(|start| word.starts_with(start)));
            match self.section {
                Some(section) => {
                    let section = &mut self.assembly.sections[section];
                    if section.add(word, rest).is_none() && !is_harmless {
                        section.spoil(format!("`{text}` ({}:{line})", self.file.name));
                    }
                }
                None if is_harmless => {}
                None => {
                    // Each of a pair is a statement.
                    for is_second in [false, true].into_iter().take(1 + usize::from(text.contains(SEPARATOR))) {
                        let start = self.assembly.address(self.assembly.statements.len());
                        let end = start + if matches!(word, "s_getpc_b64" | "s_waitcnt_depctr") { 4 } else { 8 };
                        self.assembly.statements.push(Statement { file, line, text: text.to_owned(), is_second, end });
                    }
                }
            }
        }
        Ok(())
    }

    /// Follows a directive about symbols or sections, and says whether it is one.
    fn directive(&mut self, word: &str, rest: &str) -> Result<bool, String> {
        if !word.starts_with('.') {
            return Ok(false);
        }
        let (name, after) = split_name(rest).unwrap_or_default();
        match word {
            _ if PREPROCESSING.contains(&word) || word.starts_with(".if") => {
                return Err(format!("`{word}` is not supported; expand it first, with `llvm-mc`"));
            }
            ".amdhsa_kernel" => self.kernel = Some(unescaped(name)),
            ".end_amdhsa_kernel" => self.kernel = None,
            _ if let (Some(kernel), Some(field)) = (&self.kernel, word.strip_prefix(".amdhsa_")) => {
                self.file.descriptors.entry_ref(kernel).or_default().insert(field.to_owned(), rest.to_owned());
            }
            _ if SECTIONS.contains(&word) => self.enter(word),
            ".section" => self.enter(rest),
            ".pushsection" => {
                self.pushed.push(self.section);
                self.enter(rest);
            }
            ".popsection" => self.section = self.pushed.pop().ok_or("no section has been pushed")?,
            ".size" => self.end_code(),
            ".type" => self.declared.push(unescaped(name)),
            ".globl" | ".global" | ".weak" => {
                self.declared.push(unescaped(name));
                self.file.exported.insert(unescaped(name));
            }
            ".set" | ".equ" => {
                let value = after.trim_start().strip_prefix(',').ok_or("expected `NAME, VALUE`")?;
                self.file.symbols.insert(unescaped(name), Symbol::Equated(value.to_owned()));
            }
            ".comm" | ".lcomm" => {
                let numbers: Option<Vec<i64>> = split_list(after).into_iter().skip(1).map(integer).collect();
                let section = numbers.and_then(|numbers| Section::common(self.assembly.files.len(), &numbers));
                self.assembly.sections.push(section.ok_or("expected `NAME, SIZE, ALIGNMENT`")?);
                self.define_at(name, Symbol::Data(self.assembly.sections.len() - 1, 0))?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Goes on in the section with this name and these flags.
    fn enter(&mut self, description: &str) {
        let parts = split_list(description);
        let (name, flags) = (parts[0].trim_matches('"'), &parts[1..]);
        let has = |letter, word| {
            flags.first().is_some_and(|it| it.starts_with('"') && it.contains(letter)) || flags.contains(&word)
        };
        let holds_code = name.starts_with(".text") || has('x', "#execinstr");
        let writable = name.starts_with(".data") || name.starts_with(".bss") || has('w', "#write");
        let (sections, file) = (&mut self.assembly.sections, self.assembly.files.len());
        self.section = *self.sections.entry_ref(name).or_insert_with(|| {
            (!holds_code).then(|| {
                sections.push(Section::new(file, writable));
                sections.len() - 1
            })
        });
        if name != ".text" {
            self.end_code();
        }
    }

    fn end_code(&mut self) {
        self.assembly.boundaries.push(self.assembly.statements.len());
    }

    fn define(&mut self, label: &str, section: Option<usize>) -> Result<(), String> {
        let in_data = section.map(|section| Symbol::Data(section, self.assembly.sections[section].size()));
        self.define_at(label, in_data.unwrap_or(Symbol::Code(self.assembly.statements.len())))
    }

    fn define_at(&mut self, label: &str, symbol: Symbol) -> Result<(), String> {
        // Numbered labels may repeat. No branch to one is understood.
        if label.parse::<u32>().is_err() && self.file.symbols.insert(unescaped(label), symbol).is_some() {
            return Err(format!("the label `{label}` is already defined"));
        }
        Ok(())
    }
}

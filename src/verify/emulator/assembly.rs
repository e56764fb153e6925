//! A file of assembly, divided into labels and statements.

use std::ops::Range;

use hashbrown::{HashMap, HashSet};

use crate::source::{Diagnostic, Fault, Source, Span};

/// Directives that change which text is assembled. Passing over one would emulate other code than the assembler makes.
const PREPROCESSING: [&str; 6] = [".macro", ".rept", ".rep", ".irp", ".irpc", ".include"];
/// Directives that the code before them does not run into.
const ENDINGS: [&str; 6] = [".size", ".section", ".pushsection", ".data", ".bss", ".rodata"];
/// Directives that declare the name of a function.
const DECLARATIONS: [&str; 4] = [".type", ".globl", ".global", ".weak"];
/// The beginnings of the other directives that add nothing to the code but `s_nop`s. Any other may be an instruction.
const HARMLESS: [&str; 15] = [
    ".amdgcn_",
    ".amdhsa_",
    ".cfi_",
    ".text",
    ".p2align",
    ".align",
    ".balign",
    ".set",
    ".protected",
    ".hidden",
    ".internal",
    ".loc",
    ".file",
    ".ident",
    ".addrsig",
];

/// A file of assembly: `llc`'s, ours, or written by hand.
///
/// Instructions are decoded only when their function is emulated, so one that is unknown spoils only that function.
#[derive(Clone, Debug)]
pub struct Assembly {
    name: String,
    statements: Vec<Statement>,
    /// The statement after each label.
    labels: HashMap<String, usize>,
    /// The statements that the one before cannot run into, in order.
    boundaries: Vec<usize>,
}

/// An instruction, or a directive that may stand for one.
#[derive(Clone, Debug)]
pub(super) struct Statement {
    line: usize,
    pub text: String,
}

impl Assembly {
    /// Reads a file. It fails on a label that is defined twice, on an unclosed comment, string or block of metadata,
    /// and on macros and conditional assembly.
    pub fn parse(source: Source) -> Result<Self, Diagnostic> {
        Self::read(&source).map_err(|fault| source.diagnose(fault))
    }

    /// Whether the file has a label of this name.
    pub fn defines(&self, name: &str) -> bool {
        self.labels.contains_key(name)
    }

    fn read(source: &Source) -> Result<Self, Fault> {
        let (mut statements, mut labels, mut boundaries) = (Vec::new(), HashMap::new(), Vec::new());
        let text = without_comments(source.text())?;
        let (mut declared, mut start) = (HashSet::new(), 0);
        for (index, line) in text.split_inclusive('\n').enumerate() {
            let span = Span::from(start + (line.len() - line.trim_start().len())..start + line.len());
            start += line.len();
            let mut rest = line.trim();
            while let Some((label, after)) = split_name(rest)
                && let Some(after) = after.trim_start().strip_prefix(':')
            {
                // Numbered labels may repeat. No branch to one is understood.
                if labels.insert(unescaped(label), statements.len()).is_some() && label.parse::<u32>().is_err() {
                    return Err(span.fault(format!("the label `{label}` is already defined")));
                }
                rest = after.trim_start();
            }
            match split_name(rest) {
                _ if rest.is_empty() => {}
                Some((word, _)) if PREPROCESSING.contains(&word) || word.starts_with(".if") => {
                    return Err(span.fault(format!("`{word}` is not supported; expand it first, with `llvm-mc`")));
                }
                Some((word, _)) if ENDINGS.contains(&word) => boundaries.push(statements.len()),
                Some((word, after)) if DECLARATIONS.contains(&word) => {
                    declared.extend(split_name(after.trim_start()).map(|(name, _)| name));
                }
                Some((word, _)) if HARMLESS.iter().any(|start| word.starts_with(start)) => {}
                _ => statements.push(Statement { line: index + 1, text: rest.to_owned() }),
            }
        }
        boundaries.extend(declared.into_iter().filter_map(|name| labels.get(&unescaped(name))));
        boundaries.sort_unstable();
        Ok(Self { name: source.name().to_owned(), statements, labels, boundaries })
    }

    /// The positions of a function's statements.
    pub(super) fn extent(&self, function: &str) -> Result<Range<usize>, String> {
        let start = self.label(function).ok_or_else(|| format!("{} does not define `{function}`", self.name))?;
        let next = self.boundaries.partition_point(|&boundary| boundary <= start);
        Ok(start..self.boundaries.get(next).copied().unwrap_or(self.statements.len()))
    }

    pub(super) fn label(&self, name: &str) -> Option<usize> {
        self.labels.get(name).copied()
    }

    pub(super) fn statement(&self, position: usize) -> &Statement {
        &self.statements[position]
    }

    /// A statement's place and text, for messages.
    pub(super) fn quote(&self, position: usize) -> String {
        let Statement { line, text } = self.statement(position);
        format!("`{}` ({}:{line})", text.split_whitespace().collect::<Vec<_>>().join(" "), self.name)
    }
}

pub(super) fn is_name_letter(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '.' | '$' | '@')
}

/// The name that a text starts with, bare or in quotes, and the rest.
pub(super) fn split_name(text: &str) -> Option<(&str, &str)> {
    match text.strip_prefix('"') {
        Some(_) => string_length(text).map(|length| (&text[1..length - 1], &text[length..])),
        None => {
            Some(text.split_at(text.find(|it| !is_name_letter(it)).unwrap_or(text.len()))).filter(|it| !it.0.is_empty())
        }
    }
}

/// A name as it is in the IR. In quotes, a backslash stands before a quote or another backslash.
fn unescaped(name: &str) -> String {
    name.split("\\\\").map(|part| part.replace("\\\"", "\"")).collect::<Vec<_>>().join("\\")
}

/// The text with spaces for its comments and its block of metadata, so that every place stays where it was.
fn without_comments(text: &str) -> Result<String, Fault> {
    let (mut kept, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(first) = rest.chars().next() {
        let here = Span::from(kept.len()..kept.len() + 1);
        let line = || rest.find('\n').unwrap_or(rest.len());
        let through = |end: &str| {
            let found = rest[2..].find(end).map(|at| 2 + at + end.len());
            found.ok_or_else(|| here.fault(format!("expected `{end}` after this")))
        };
        let (length, is_comment) = match first {
            ';' => (line(), true),
            '#' if kept.trim_end_matches([' ', '\t']).chars().next_back().is_none_or(|it| it == '\n') => (line(), true),
            '/' if rest.starts_with("//") => (line(), true),
            '/' if rest.starts_with("/*") => (through("*/")?, true),
            '.' if rest.starts_with(".amdgpu_metadata") => (through(".end_amdgpu_metadata")?, true),
            '"' => (string_length(&rest[..line()]).ok_or_else(|| here.fault("this string is never closed"))?, false),
            _ => (first.len_utf8(), false),
        };
        let piece;
        (piece, rest) = rest.split_at(length);
        match is_comment {
            true => kept.extend(piece.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' })),
            false => kept.push_str(piece),
        }
    }
    Ok(kept)
}

/// The bytes up to and with the quote that closes the one at the start.
fn string_length(text: &str) -> Option<usize> {
    let mut escaped = false;
    let closes = |byte| {
        let closes = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    };
    text.bytes().skip(1).position(closes).map(|at| at + 2)
}

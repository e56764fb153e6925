//! Input text, places in it, and errors that point at those places.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::tools::ToolError;

/// What stands between the cause of a [`Fault`] and its advice.
const HELP: &str = "\nhelp: ";

/// Why a file gave nothing.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// The file of this name cannot be read.
    #[error("cannot read {0}: {1}")]
    Io(String, std::io::Error),
    /// It is bitcode, and could not be turned into text.
    #[error("cannot read the bitcode of {0}: {1}")]
    Bitcode(String, ToolError),
    /// Its contents are wrong.
    #[error(transparent)]
    Invalid(#[from] Diagnostic),
}

/// A named text: IR, rules, an instruction table or assembly.
#[derive(Clone, Debug)]
pub struct Source {
    name: String,
    text: String,
}

impl Source {
    /// The longest text that a [`Span`] can point into, in bytes.
    pub const MAX_LEN: usize = u32::MAX as usize;

    /// Names a text. A leading byte-order mark is dropped.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        let mut text = text.into();
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        Self { name: name.into(), text }
    }

    /// Names the contents of a file, which must be UTF-8.
    pub fn from_bytes(name: impl Into<String>, bytes: Vec<u8>) -> Result<Self, Diagnostic> {
        match String::from_utf8(bytes) {
            Ok(text) => Ok(Self::new(name, text)),
            Err(error) => {
                let end = error.utf8_error().valid_up_to();
                let valid = Self::new(name, String::from_utf8_lossy(&error.as_bytes()[..end]));
                Err(valid.diagnose(Span::from(end..end).fault("this is not text in UTF-8")))
            }
        }
    }

    /// The name that errors show, usually a path.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Turns a fault in this text into an error that can be shown without it.
    pub fn diagnose(&self, fault: Fault) -> Diagnostic {
        self.diagnose_from(&mut (0, 1), fault)
    }

    /// The same for faults in the order of the text, in one pass over it.
    pub fn diagnose_all(&self, faults: Vec<Fault>) -> Vec<Diagnostic> {
        let mut cursor = (0, 1);
        faults.into_iter().map(|fault| self.diagnose_from(&mut cursor, fault)).collect()
    }

    /// The cursor is the start and the number of a line that is not after the fault.
    fn diagnose_from(&self, cursor: &mut (usize, usize), fault: Fault) -> Diagnostic {
        let start = self.text.floor_char_boundary(fault.span.start as usize);
        let line_start = self.text[..start].rfind('\n').map_or(0, |at| at + 1);
        *cursor = (line_start, cursor.1 + self.text[cursor.0..line_start].matches('\n').count());
        let excerpt = self.text[line_start..].lines().next().unwrap_or_default();
        let within = |at: usize| excerpt.floor_char_boundary(at.max(start) - line_start);
        let (message, help) = fault.message.split_once(HELP).unwrap_or((&fault.message, ""));
        Diagnostic {
            file: self.name.clone(),
            line: cursor.1,
            column: 1 + self.text[line_start..start].chars().count(),
            message: message.to_owned(),
            help: help.into(),
            marked: within(start)..within(fault.span.end as usize),
            excerpt: excerpt.to_owned(),
        }
    }
}

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Span {
    /// A fault at this place.
    pub fn fault(self, message: impl Into<String>) -> Fault {
        Fault { span: self, message: message.into() }
    }
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }
}

/// What is wrong and where, while the [`Source`] is still at hand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The place.
    pub span: Span,
    /// The cause.
    pub message: String,
}

impl Fault {
    /// Adds advice, which is shown under the line of source.
    pub fn with_help(self, help: &str) -> Self {
        self.span.fault([&self.message, HELP, help].concat())
    }
}

/// An error with its file, line, column and cause. It displays as one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// The name of the source.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
    /// The cause.
    pub message: String,
    help: Box<str>,
    excerpt: String,
    marked: Range<usize>,
}

impl Diagnostic {
    /// The error above its line of source, with the place underlined, and any advice.
    pub fn render(&self) -> String {
        self.render_with(&Renderer::plain())
    }

    /// The same with ANSI colours.
    pub fn render_in_colour(&self) -> String {
        self.render_with(&Renderer::styled())
    }

    fn render_with(&self, renderer: &Renderer) -> String {
        let mark = AnnotationKind::Primary.span(self.marked.clone());
        let snippet = Snippet::source(&self.excerpt).line_start(self.line).path(&self.file).annotation(mark);
        let help = (!self.help.is_empty()).then(|| Level::HELP.message(&*self.help));
        renderer.render(&[Level::ERROR.primary_title(&self.message).element(snippet).elements(help)])
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}: {}", self.file, self.line, self.column, self.message)
    }
}

impl std::error::Error for Diagnostic {}

/// `; did you mean …?` if one of `known` is close to `name`, and nothing otherwise.
pub(crate) fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let allowed = 1 + name.len() / 4;
    let alike = known.into_iter().filter(|word| word.len().abs_diff(name.len()) <= allowed);
    let nearest = alike.map(|word| (strsim::damerau_levenshtein(name, word), word)).min();
    match nearest {
        Some((distance, word)) if distance <= allowed => format!("; did you mean `{word}`?"),
        _ => String::new(),
    }
}

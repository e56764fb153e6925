//! The YAML that the assembler reads.

use std::collections::BTreeMap;
use std::fmt::{self, Formatter, Write};

pub enum Node {
    Number(u64),
    Flag(bool),
    Text(String),
    List(Vec<Node>),
    Map(Map),
}

pub type Map = BTreeMap<&'static str, Node>;

pub fn text(text: impl Into<String>) -> Node {
    Node::Text(text.into())
}

pub fn number(number: impl Into<u64>) -> Node {
    Node::Number(number.into())
}

impl Node {
    /// Writes YAML, after a key's colon or a list's dash.
    pub fn write(&self, f: &mut Formatter, indent: usize, follows_dash: bool) -> fmt::Result {
        match self {
            Self::Number(number) => writeln!(f, " {number}"),
            Self::Flag(flag) => writeln!(f, " {flag}"),
            Self::Text(text) => write_text(f, text),
            Self::List(items) if items.is_empty() => f.write_str(" []\n"),
            Self::List(items) => {
                f.write_char('\n')?;
                items.iter().try_for_each(|item| {
                    write!(f, "{:indent$}-", "")?;
                    item.write(f, indent + 2, true)
                })
            }
            Self::Map(map) => map.iter().enumerate().try_for_each(|(at, (key, value))| {
                match at {
                    0 if follows_dash => write!(f, " {key}:"),
                    0 => write!(f, "\n{:indent$}{key}:", ""),
                    _ => write!(f, "{:indent$}{key}:", ""),
                }?;
                value.write(f, indent + 2, false)
            }),
        }
    }
}

/// The assembler reads a scalar as a number or a truth value if it can, quoted or not, unless it has a tag.
fn write_text(f: &mut Formatter, text: &str) -> fmt::Result {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '.' | '-');
    let other_words = ["y", "n", "yes", "no", "on", "off", "true", "false", "null", "nan", "inf", "infinity"];
    let is_word = text.starts_with(|letter: char| letter.is_ascii_alphabetic() || letter == '_')
        && !other_words.iter().any(|word| text.eq_ignore_ascii_case(word));
    if is_word && text.chars().all(is_plain) {
        return writeln!(f, " {text}");
    }
    f.write_str(" !str \"")?;
    for letter in text.chars() {
        match letter {
            // The assembler splits the block into statements first, so nothing may look like a comment.
            _ if is_plain(letter) || matches!(letter, ' ' | '*' | '(' | ')') => f.write_char(letter),
            '\0'..='\x7f' => write!(f, "\\x{:02x}", u32::from(letter)),
            _ => write!(f, "\\U{:08x}", u32::from(letter)),
        }?;
    }
    f.write_str("\"\n")
}

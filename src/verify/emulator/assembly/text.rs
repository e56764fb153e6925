//! Comments, names and strings.

use crate::source::{Fault, Span};

const NOTE_START: &str = ".amdgpu_metadata";
const NOTE_END: &str = ".end_amdgpu_metadata";

pub fn is_name_letter(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '.' | '$' | '@')
}

/// The name that a text starts with, bare or in quotes, and the rest.
pub fn split_name(text: &str) -> Option<(&str, &str)> {
    match text.strip_prefix('"') {
        Some(_) => string_length(text).map(|length| (&text[1..length - 1], &text[length..])),
        None => {
            Some(text.split_at(text.find(|it| !is_name_letter(it)).unwrap_or(text.len()))).filter(|it| !it.0.is_empty())
        }
    }
}

/// A name as it is in the IR. In quotes, a backslash stands before a quote or another backslash.
pub fn unescaped(name: &str) -> String {
    name.split("\\\\").map(|part| part.replace("\\\"", "\"")).collect::<Vec<_>>().join("\\")
}

/// The text with spaces for its comments and its blocks of metadata, so that every place stays where it was; and the
/// insides of those blocks.
pub fn without_comments(text: &str) -> Result<(String, Vec<&str>), Fault> {
    let (mut kept, mut rest, mut notes) = (String::with_capacity(text.len()), text, Vec::new());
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
            '.' if rest.starts_with(NOTE_START) => (through(NOTE_END)?, true),
            '"' => (string_length(&rest[..line()]).ok_or_else(|| here.fault("this string is never closed"))?, false),
            _ => (first.len_utf8(), false),
        };
        let piece;
        (piece, rest) = rest.split_at(length);
        notes.extend(piece.strip_prefix(NOTE_START).and_then(|note| note.strip_suffix(NOTE_END)));
        match is_comment {
            true => kept.extend(piece.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' })),
            false => kept.push_str(piece),
        }
    }
    Ok((kept, notes))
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

/// The parts of a text between the commas that are outside brackets and strings.
pub fn split_list(text: &str) -> Vec<&str> {
    let (mut parts, mut start, mut at, mut depth) = (Vec::new(), 0, 0, 0);
    while let Some(&byte) = text.as_bytes().get(at) {
        match byte {
            b'"' => at += string_length(&text[at..]).map_or(0, |length| length - 1),
            b'(' => depth += 1,
            b')' => depth -= 1,
            b',' if depth == 0 => {
                parts.push(text[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
        at += 1;
    }
    parts.push(text[start..].trim());
    parts
}

/// The bytes of a string in quotes.
pub fn string_bytes(text: &str) -> Option<Vec<u8>> {
    let (mut bytes, mut rest) = (Vec::new(), text.strip_prefix('"')?.strip_suffix('"')?);
    while let Some((plain, escape)) = rest.split_once('\\') {
        let digits = |text: &str, radix, most| text.chars().take(most).take_while(|it| it.is_digit(radix)).count();
        let number = |digits, radix| u32::from_str_radix(digits, radix).ok().map(|value| value as u8);
        let (byte, length) = match *escape.as_bytes().first()? {
            b'0'..=b'7' => (number(&escape[..digits(escape, 8, 3)], 8)?, digits(escape, 8, 3)),
            b'x' => (number(&escape[1..][..digits(&escape[1..], 16, 8)], 16)?, 1 + digits(&escape[1..], 16, 8)),
            letter => (b"\x08\x0c\n\r\t\"\\"[b"bfnrt\"\\".iter().position(|&known| known == letter)?], 1),
        };
        bytes.extend(plain.bytes().chain([byte]));
        rest = &escape[length..];
    }
    bytes.extend(rest.bytes());
    Some(bytes)
}

/// An integer with no sign, in any of the assembler's bases.
pub fn integer(text: &str) -> Option<i64> {
    let (digits, radix) = match text.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (digits, 16),
        Some(("0b", digits)) => (digits, 2),
        _ => (text, if text.starts_with('0') { 8 } else { 10 }),
    };
    u64::from_str_radix(digits, radix).ok().map(u64::cast_signed)
}

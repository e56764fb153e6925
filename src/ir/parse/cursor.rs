//! Moving over tokens: the steps that every part of the grammar is made of.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use super::lexer::{Token, next_token, unescape};
use super::{Parser, Result};
use crate::ir::limits;
use crate::ir::{CLANG_LINES, UPGRADE_LINE};
use crate::source::{Fault, Span, suggestion};

/// What follows a sigil. `%5` and `%"5"` are different names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Name<'s> {
    Number(u32),
    Text(Cow<'s, str>),
}

impl Name<'_> {
    pub(super) fn boxed(&self) -> Box<str> {
        match self {
            Self::Number(number) => number.to_string().into(),
            Self::Text(text) => (**text).into(),
        }
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.boxed().escape_debug().fmt(f)
    }
}

/// Gives numbers to unnamed things. Written numbers may skip ahead, but never go back.
#[derive(Default)]
pub(super) struct Numbering {
    next: u64,
}

impl Numbering {
    /// The name of the next definition, which is `written` or else the next number.
    pub(super) fn assign<'s>(&mut self, written: Option<Name<'s>>, span: Span) -> Result<Name<'s>> {
        let number = match written {
            Some(Name::Number(number)) => number,
            Some(Name::Text(text)) if !text.is_empty() => return Ok(Name::Text(text)),
            _ => self.next.try_into().map_err(|_| span.fault("no number is left for this unnamed definition"))?,
        };
        if u64::from(number) < self.next {
            return Err(span.fault(format!("number {number} is out of order: the next free one is {}", self.next)));
        }
        self.next = u64::from(number) + 1;
        Ok(Name::Number(number))
    }
}

impl<'s> Parser<'s> {
    /// Moves to the next token, and returns the text of the one that it leaves.
    pub(super) fn advance(&mut self) -> &'s str {
        let left = self.text;
        self.previous_end = self.span.end;
        self.token = next_token(&mut self.lexer);
        self.span = self.lexer.span().into();
        self.text = self.lexer.slice();
        left
    }

    /// The token after the current one.
    pub(super) fn peek(&self) -> Token {
        next_token(&mut self.lexer.clone())
    }

    /// The text from `start` to the last token consumed.
    pub(super) fn since(&self, start: Span) -> Span {
        Span { start: start.start, end: self.previous_end.max(start.start) }
    }

    pub(super) fn text_at(&self, span: Span) -> &'s str {
        &self.lexer.source()[span.start as usize..span.end as usize]
    }

    /// The error for a token that is not `wanted`.
    #[cold]
    pub(super) fn expected(&self, wanted: &str) -> Fault {
        let found = match self.token {
            Token::End => Token::End.description().to_owned(),
            Token::Invalid if self.text.trim_start_matches(['%', '@', '$']).starts_with('"') => {
                "a quote that is never closed".to_owned()
            }
            _ => format!("`{}`", excerpt(self.text)),
        };
        // What fails at its first word is not IR of any age.
        let help = if self.previous_end == 0 { CLANG_LINES } else { UPGRADE_LINE };
        self.span.fault(format!("expected {wanted}, found {found}")).with_help(help)
    }

    pub(super) fn eat(&mut self, token: Token) -> bool {
        let found = self.token == token;
        if found {
            self.advance();
        }
        found
    }

    pub(super) fn expect(&mut self, token: Token) -> Result<&'s str> {
        if self.token == token { Ok(self.advance()) } else { Err(self.expected(token.description())) }
    }

    /// The current token if it is a word, and otherwise nothing that a keyword matches.
    pub(super) fn word(&self) -> &'s str {
        if self.token == Token::Word { self.text } else { "" }
    }

    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.text == word && self.eat(Token::Word)
    }

    pub(super) fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    /// Consumes a word that `meaning` knows.
    pub(super) fn eat_keyword<T>(&mut self, meaning: impl FnOnce(&'s str) -> Option<T>) -> Option<T> {
        let found = meaning(self.word())?;
        self.advance();
        Some(found)
    }

    pub(super) fn expect_keyword<T>(&mut self, wanted: &str, meaning: impl FnOnce(&'s str) -> Option<T>) -> Result<T> {
        self.eat_keyword(meaning).ok_or_else(|| self.expected(wanted))
    }

    /// Consumes a comma, unless it is the one before an instruction's metadata.
    pub(super) fn eat_operand_comma(&mut self) -> bool {
        self.token == Token::Comma && self.peek() != Token::MetadataName && self.eat(Token::Comma)
    }

    /// Reads items separated by commas, and the token that closes the list.
    pub(super) fn list<T>(&mut self, close: Token, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        if self.eat(close) {
            return Ok(items);
        }
        loop {
            items.push(item(self)?);
            if self.eat(close) {
                return Ok(items);
            }
            if !self.eat(Token::Comma) {
                return Err(self.expected(&format!("`,` or {}", close.description())));
            }
        }
    }

    pub(super) fn parenthesized<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(Token::OpenParen)?;
        let value = inner(self)?;
        self.expect(Token::CloseParen)?;
        Ok(value)
    }

    /// Reads one level deeper. Every recursion of the grammar goes through here, which bounds the stack.
    pub(super) fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == limits::NESTING {
            return Err(too_deep(self.span));
        }
        self.depth += 1;
        let value = inner(self);
        self.depth -= 1;
        value
    }

    /// Reads a decimal number that fits `T`.
    pub(super) fn number<T: FromStr>(&mut self) -> Result<T> {
        let span = self.span;
        self.expect(Token::Integer)?.parse().map_err(|_| span.fault("this number is out of range"))
    }

    pub(super) fn bytes(&mut self) -> Result<Cow<'s, [u8]>> {
        let quoted = self.expect(Token::String)?;
        Ok(unescape(&quoted[1..quoted.len() - 1]))
    }

    /// Reads a string that is only ever compared or shown, so that bytes outside UTF-8 may be replaced.
    pub(super) fn string(&mut self) -> Result<Box<str>> {
        Ok(String::from_utf8_lossy(&self.bytes()?).into())
    }

    /// Reads a string that may reach the output, and so must be kept exactly.
    pub(super) fn exact_string(&mut self) -> Result<Box<str>> {
        let span = self.span;
        Ok(utf8(self.bytes()?, span)?.into())
    }

    /// Reads a token that is a sigil and a name, or a label.
    pub(super) fn name(&mut self, token: Token) -> Result<Name<'s>> {
        let span = self.span;
        let text = self.expect(token)?;
        let text = if token == Token::Label { &text[..text.len() - 1] } else { &text[1..] };
        if let Some(quoted) = text.strip_prefix('"') {
            let name = utf8(unescape(&quoted[..quoted.len() - 1]), span)?;
            if name.contains('\0') {
                return Err(span.fault("a name cannot hold a zero byte"));
            }
            Ok(Name::Text(name))
        } else if text.bytes().all(|byte| byte.is_ascii_digit()) {
            text.parse().map(Name::Number).map_err(|_| span.fault("this number is out of range"))
        } else {
            Ok(Name::Text(text.into()))
        }
    }

    /// Reads the number after `align`.
    pub(super) fn alignment(&mut self) -> Result<u64> {
        let span = self.span;
        let align: u64 = self.number()?;
        if !align.is_power_of_two() || align > 1 << 32 {
            return Err(span.fault("an alignment must be a power of two, at most 2^32"));
        }
        Ok(align)
    }
}

/// The error for a word that is none of the `known` ones.
#[cold]
pub(super) fn unknown<'k>(noun: &str, word: &str, span: Span, known: impl IntoIterator<Item = &'k str>) -> Fault {
    let word = excerpt(word);
    span.fault(format!("unknown {noun} `{word}`{}", suggestion(&word, known))).with_help(UPGRADE_LINE)
}

/// As much of a token as an error should quote.
fn excerpt(token: &str) -> String {
    token.chars().take(40).map(|c| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c }).collect()
}

pub(super) fn too_deep(span: Span) -> Fault {
    span.fault(format!("this nests deeper than the limit of {} levels", limits::NESTING))
}

fn utf8(bytes: Cow<'_, [u8]>, span: Span) -> Result<Cow<'_, str>> {
    match bytes {
        Cow::Borrowed(bytes) => str::from_utf8(bytes).ok().map(Cow::Borrowed),
        Cow::Owned(bytes) => String::from_utf8(bytes).ok().map(Cow::Owned),
    }
    .ok_or_else(|| span.fault("these escapes do not form UTF-8, which a name or assembly text must be"))
}

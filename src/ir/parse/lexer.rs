//! Tokens, and the escapes within quotes.

use std::borrow::Cow;

use logos::{Lexer, Logos};

/// The kind of a token. Keywords and type names are all [`Token::Word`], told apart by their text.
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n]+")]
#[logos(subpattern name = r"[-a-zA-Z$._][-a-zA-Z$._0-9]*")]
#[logos(subpattern quoted = r#""[^"]*""#)]
pub(super) enum Token {
    #[regex(r"[a-zA-Z_][a-zA-Z0-9_]*")]
    Word,
    /// The label of a block, or the name of a field.
    #[regex(r"([-a-zA-Z$._0-9]+|(?&quoted)):")]
    Label,
    #[regex(r"%((?&name)|[0-9]+|(?&quoted))")]
    Local,
    #[regex(r"@((?&name)|[0-9]+|(?&quoted))")]
    Global,
    #[regex(r"\$((?&name)|(?&quoted))")]
    Comdat,
    #[regex(r"![-a-zA-Z$._\\][-a-zA-Z$._0-9\\]*")]
    MetadataName,
    #[regex(r"![0-9]+")]
    MetadataNumber,
    #[regex(r"#[0-9]+")]
    AttributeGroup,
    #[regex(r"#dbg_[a-z_]+")]
    DebugRecord,
    #[regex(r"\^[0-9]+")]
    SummaryId,
    #[regex(r"(?&quoted)")]
    String,
    #[regex(r"-?[0-9]+")]
    #[regex(r"[su]0x[0-9a-fA-F]+", priority = 20)]
    Integer,
    #[regex(r"[-+]?[0-9]+\.[0-9]*([eE][-+]?[0-9]+)?")]
    #[regex(r"0x[HKLMR]?[0-9a-fA-F]+")]
    Float,
    #[token("=")]
    Equals,
    #[token(",")]
    Comma,
    #[token("*")]
    Star,
    #[token("|")]
    Bar,
    #[token("!")]
    Bang,
    #[token("...")]
    Ellipsis,
    #[token("(")]
    OpenParen,
    #[token(")")]
    CloseParen,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    #[token("<")]
    OpenAngle,
    #[token(">")]
    CloseAngle,
    /// Dropped by [`next_token`]. Unoptimized, a logos `skip` would recurse once for each of a run of comments.
    #[regex(r";[^\r\n]*", allow_greedy = true)]
    #[token("/*", |lexer| lexer.remainder().find("*/").map(|at| lexer.bump(at + 2)))]
    Comment,
    /// Text that is no token. Nothing accepts it, so the parser reports what it expected there.
    Invalid,
    End,
}

impl Token {
    /// How an error asks for the token.
    pub(super) fn description(self) -> &'static str {
        match self {
            Self::Word => "a keyword",
            Self::Label => "a name followed by `:`",
            Self::Local => "a name that starts with `%`",
            Self::Global => "a name that starts with `@`",
            Self::Comdat => "a name that starts with `$`",
            Self::MetadataName => "a name that starts with `!`",
            Self::MetadataNumber => "a metadata node such as `!0`",
            Self::AttributeGroup => "an attribute group such as `#0`",
            Self::DebugRecord => "a debug record",
            Self::SummaryId => "a summary entry such as `^0`",
            Self::String => "a string",
            Self::Integer => "an integer",
            Self::Float => "a floating-point number",
            Self::Equals => "`=`",
            Self::Comma => "`,`",
            Self::Star => "`*`",
            Self::Bar => "`|`",
            Self::Bang => "`!`",
            Self::Ellipsis => "`...`",
            Self::OpenParen => "`(`",
            Self::CloseParen => "`)`",
            Self::OpenBracket => "`[`",
            Self::CloseBracket => "`]`",
            Self::OpenBrace => "`{`",
            Self::CloseBrace => "`}`",
            Self::OpenAngle => "`<`",
            Self::CloseAngle => "`>`",
            Self::Comment | Self::Invalid => "a token",
            Self::End => "the end of the file",
        }
    }
}

/// The next token that is not a comment.
pub(super) fn next_token(lexer: &mut Lexer<Token>) -> Token {
    lexer.find(|token| *token != Ok(Token::Comment)).map_or(Token::End, |token| token.unwrap_or(Token::Invalid))
}

/// Decodes `\\` and `\` with two hexadecimal digits. Any other backslash stands for itself.
pub(super) fn unescape(text: &str) -> Cow<'_, [u8]> {
    if !text.contains('\\') {
        return Cow::Borrowed(text.as_bytes());
    }
    let digit = |byte: &u8| char::from(*byte).to_digit(16).map(|digit| digit as u8);
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text.as_bytes();
    loop {
        let (byte, tail) = match rest {
            [] => return Cow::Owned(bytes),
            [b'\\', b'\\', tail @ ..] => (b'\\', tail),
            [b'\\', high, low, tail @ ..] if let (Some(high), Some(low)) = (digit(high), digit(low)) => {
                (high << 4 | low, tail)
            }
            [byte, tail @ ..] => (*byte, tail),
        };
        bytes.push(byte);
        rest = tail;
    }
}

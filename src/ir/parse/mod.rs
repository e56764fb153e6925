//! Reads text into a [`Module`] in one pass, typing each operation as it goes.
//!
//! There is one [`Parser`]; each file here gives it one part of the grammar. A name may be used before it is defined:
//! locals are resolved at the end of their function, and all else in [`resolve`] at the end of the file.

mod attributes;
mod body;
mod calls;
mod constants;
mod cursor;
mod globals;
mod instructions;
mod lexer;
mod literals;
mod memory;
mod metadata;
mod resolve;
mod types;
mod typing;

use std::sync::Arc;

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};
use logos::{Lexer, Logos};

use self::body::Body;
use self::cursor::{Name, Numbering};
use self::lexer::Token;
use self::resolve::{Deferred, Namespace};
use super::attribute::Group;
use super::module::Slot;
use super::{ComdatKind, ConstantId, DataLayout, GlobalId, MetadataId, Module, TypeId, Value};
use crate::source::{Fault, Source, Span};

type Result<T> = std::result::Result<T, Fault>;

/// Reads a module, all but its source.
pub(super) fn parse(text: &str) -> Result<Module> {
    if text.len() > Source::MAX_LEN {
        return Err(Span::default().fault("the file is larger than the limit of 4 GiB"));
    }
    let mut parser = Parser::new(text);
    parser.preamble()?;
    while parser.token != Token::End {
        parser.top_level_entity()?;
    }
    parser.resolve()
}

/// A value as it was written.
#[derive(Clone, Copy)]
struct Operand {
    value: Value,
    ty: TypeId,
    span: Span,
}

struct Parser<'s> {
    lexer: Lexer<'s, Token>,
    token: Token,
    text: &'s str,
    span: Span,
    previous_end: u32,
    depth: u32,

    module: Module,
    /// Where each type is first written.
    type_spans: Vec<Span>,
    constant_ids: HashTable<ConstantId>,
    hasher: DefaultHashBuilder,
    /// Where the module keeps each global that is defined so far.
    slots: Vec<Option<Slot>>,

    type_names: Namespace<'s, TypeId>,
    global_names: Namespace<'s, GlobalId>,
    global_numbering: Numbering,
    metadata_numbers: Namespace<'s, MetadataId>,
    attribute_groups: HashMap<Name<'s>, Group>,
    deferred: Deferred,
    body: Body<'s>,
}

impl<'s> Parser<'s> {
    fn new(text: &'s str) -> Self {
        let module = Module::empty();
        let mut parser = Self {
            lexer: Token::lexer(text),
            token: Token::End,
            text: "",
            span: Span::default(),
            previous_end: 0,
            depth: 0,
            type_spans: vec![Span::default(); module.types.ids().len()],
            module,
            constant_ids: HashTable::new(),
            hasher: DefaultHashBuilder::default(),
            slots: Vec::new(),
            type_names: Namespace::new("type", '%'),
            global_names: Namespace::new("global", '@'),
            global_numbering: Numbering::default(),
            metadata_numbers: Namespace::new("metadata", '!'),
            attribute_groups: HashMap::new(),
            deferred: Deferred::default(),
            body: Body::default(),
        };
        parser.advance();
        parser
    }

    /// Reads the lines that open a module. The data layout is thus known before any type.
    fn preamble(&mut self) -> Result<()> {
        loop {
            if self.eat_word("target") {
                self.target()?;
            } else if self.eat_word("source_filename") {
                self.expect(Token::Equals)?;
                self.bytes()?;
            } else {
                // As in `llc`, the target has the last word: the ABI and the hardware know only one layout.
                if self.module.triple().is_some_and(|triple| triple.starts_with("amdgcn")) {
                    self.module.data_layout = Arc::default();
                }
                return Ok(());
            }
        }
    }

    fn top_level_entity(&mut self) -> Result<()> {
        let start = self.span;
        match (self.token, self.word()) {
            (_, "define" | "declare") => self.function(),
            (_, "attributes") => self.attribute_group(),
            (_, word @ ("target" | "source_filename")) => {
                Err(self.span.fault(format!("`{word}` must come before all definitions and declarations")))
            }
            (_, "module") => {
                self.advance();
                self.expect_word("asm")?;
                let line = self.exact_string()?;
                self.module.assembly.push(line);
                Ok(())
            }
            (_, "uselistorder") => {
                self.advance();
                self.typed_constant()?;
                self.use_order(start)
            }
            (_, "uselistorder_bb") => {
                self.advance();
                self.function_and_block()?;
                self.use_order(start)
            }
            (Token::Global, _) => self.variable_or_alias(),
            (Token::Local, _) => self.type_definition(),
            (Token::Comdat, _) => self.comdat(),
            (Token::MetadataName, _) => self.named_metadata(),
            (Token::MetadataNumber, _) => self.metadata_definition(),
            (Token::SummaryId, _) => self.summary_entry(),
            _ => Err(self.expected("`define`, `declare` or another top-level entity of LLVM IR")),
        }
    }

    fn target(&mut self) -> Result<()> {
        let is_triple = self.eat_word("triple");
        if !is_triple && !self.eat_word("datalayout") {
            return Err(self.expected("`triple` or `datalayout`"));
        }
        self.expect(Token::Equals)?;
        let span = self.span;
        let text = self.string()?;
        if is_triple {
            self.module.triple = (!text.is_empty()).then_some((text, span));
        } else if !text.is_empty() {
            let malformed = |part: &str| span.fault(format!("malformed data layout at `{}`", part.escape_debug()));
            self.module.data_layout = Arc::new(DataLayout::parse(&text).map_err(malformed)?);
            self.module.states_data_layout = true;
        }
        Ok(())
    }

    fn comdat(&mut self) -> Result<()> {
        let span = self.span;
        let name = self.name(Token::Comdat)?;
        self.expect(Token::Equals)?;
        self.expect_word("comdat")?;
        let kind = self.expect_keyword("a selection kind such as `any`", ComdatKind::from_name)?;
        match Arc::make_mut(&mut self.module.comdats).insert(name.boxed(), kind) {
            None => Ok(()),
            Some(_) => Err(span.fault(format!("comdat `${name}` is defined twice"))),
        }
    }

    /// Reads and drops the permutation that ends a `uselistorder`.
    fn use_order(&mut self, start: Span) -> Result<()> {
        self.expect(Token::Comma)?;
        self.expect(Token::OpenBrace)?;
        self.list(Token::CloseBrace, Self::number::<u32>)?;
        self.module.use_list_orders.push(self.since(start));
        Ok(())
    }

    /// Reads and drops an entry of a ThinLTO summary.
    fn summary_entry(&mut self) -> Result<()> {
        self.advance();
        self.expect(Token::Equals)?;
        self.expect(Token::Label)?;
        self.summary_value()
    }

    fn summary_value(&mut self) -> Result<()> {
        self.eat(Token::Label);
        let close = match self.token {
            Token::OpenParen => Token::CloseParen,
            Token::OpenBracket => Token::CloseBracket,
            Token::Word if self.peek() == Token::SummaryId => {
                self.advance();
                return self.expect(Token::SummaryId).map(drop);
            }
            Token::Word | Token::Integer | Token::String | Token::SummaryId => {
                return self.expect(self.token).map(drop);
            }
            _ => return Err(self.expected("a value of a summary entry")),
        };
        self.advance();
        self.nested(|parser| parser.list(close, Self::summary_value)).map(drop)
    }
}

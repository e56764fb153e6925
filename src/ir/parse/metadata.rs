//! The grammar of metadata and debug records.

use std::sync::Arc;

use super::cursor::unknown;
use super::lexer::{Token, unescape};
use super::{Parser, Result};
use crate::ir::table::Table;
use crate::ir::{Attachments, Metadata, MetadataId, Value};

const SPECIALIZED_NODES: &[&str] = &[
    "DILocation",
    "DIExpression",
    "DILocalVariable",
    "DIDerivedType",
    "DISubprogram",
    "DILexicalBlock",
    "DIAssignID",
    "DIBasicType",
    "DICommonBlock",
    "DICompileUnit",
    "DICompositeType",
    "DIEnumerator",
    "DIFile",
    "DIFixedPointType",
    "DIGenericSubrange",
    "DIGlobalVariable",
    "DIGlobalVariableExpression",
    "DIImportedEntity",
    "DILabel",
    "DILexicalBlockFile",
    "DIMacro",
    "DIMacroFile",
    "DIModule",
    "DINamespace",
    "DIObjCProperty",
    "DIStringType",
    "DISubrange",
    "DISubrangeType",
    "DISubroutineType",
    "DITemplateTypeParameter",
    "DITemplateValueParameter",
    "GenericDINode",
];

/// A kind of attachment and its node.
pub(super) type Attachment = (Box<str>, MetadataId);

fn add(table: &mut Table<Metadata>, metadata: Metadata) -> MetadataId {
    MetadataId::new(table.push(metadata))
}

impl Parser<'_> {
    /// `!name = !{…}`
    pub(super) fn named_metadata(&mut self) -> Result<()> {
        let name = self.metadata_name()?;
        self.expect(Token::Equals)?;
        self.expect(Token::Bang)?;
        self.expect(Token::OpenBrace)?;
        let nodes = self.list(Token::CloseBrace, Self::node)?;
        Arc::make_mut(&mut self.module.named_metadata).entry(name).or_default().extend(nodes);
        Ok(())
    }

    /// `!0 = …`
    pub(super) fn metadata_definition(&mut self) -> Result<()> {
        let span = self.span;
        let number = self.name(Token::MetadataNumber)?;
        let id = self.metadata_numbers.define(number, span, |_| add(&mut self.module.metadata, Metadata::Null))?;
        self.expect(Token::Equals)?;
        self.eat_word("distinct");
        self.module.metadata[id.index()] = self.node_contents()?;
        Ok(())
    }

    fn metadata_name(&mut self) -> Result<Box<str>> {
        Ok(String::from_utf8_lossy(&unescape(&self.expect(Token::MetadataName)?[1..])).into())
    }

    /// Reads `!kind node`.
    pub(super) fn attachment(&mut self) -> Result<Attachment> {
        Ok((self.metadata_name()?, self.node()?))
    }

    /// Reads the attachments of a function, which no commas separate.
    pub(super) fn function_attachments(&mut self) -> Result<Attachments> {
        let mut attachments = Vec::new();
        while self.token == Token::MetadataName {
            attachments.push(self.attachment()?);
        }
        Ok(Attachments(attachments.into()))
    }

    /// Reads a node's number, or a node written in place.
    fn node(&mut self) -> Result<MetadataId> {
        if self.token != Token::MetadataNumber {
            let contents = self.node_contents()?;
            return Ok(add(&mut self.module.metadata, contents));
        }
        let span = self.span;
        let number = self.name(Token::MetadataNumber)?;
        Ok(self.metadata_numbers.mention(number, span, |_| add(&mut self.module.metadata, Metadata::Null)))
    }

    fn node_contents(&mut self) -> Result<Metadata> {
        self.nested(|parser| match parser.token {
            Token::MetadataName => parser.specialized_node(),
            Token::Bang => {
                parser.advance();
                parser.tuple()
            }
            _ => Err(parser.expected("a metadata node")),
        })
    }

    fn tuple(&mut self) -> Result<Metadata> {
        self.expect(Token::OpenBrace)?;
        let members = self.list(Token::CloseBrace, |parser| {
            if parser.eat_word("null") {
                Ok(add(&mut parser.module.metadata, Metadata::Null))
            } else {
                parser.metadata()
            }
        })?;
        Ok(Metadata::Tuple(members.into()))
    }

    /// Reads a node, a string or a constant.
    fn metadata(&mut self) -> Result<MetadataId> {
        let metadata = match self.token {
            Token::Bang if self.peek() == Token::String => {
                self.advance();
                Metadata::String(self.string()?)
            }
            Token::Bang | Token::MetadataName | Token::MetadataNumber => return self.node(),
            _ => Metadata::Constant(self.typed_constant()?),
        };
        Ok(add(&mut self.module.metadata, metadata))
    }

    /// Reads metadata within a function, where it may also name the function's values.
    pub(super) fn local_metadata(&mut self) -> Result<MetadataId> {
        let start = self.span;
        let metadata = match self.token {
            Token::MetadataName if self.text == "!DIArgList" => {
                self.advance();
                self.expect(Token::OpenParen)?;
                self.list(Token::CloseParen, Self::value_as_metadata)?;
                Metadata::Specialized("DIArgList", self.since(start))
            }
            Token::Bang | Token::MetadataName | Token::MetadataNumber => return self.metadata(),
            _ => self.value_as_metadata()?,
        };
        Ok(add(&mut self.module.metadata, metadata))
    }

    fn value_as_metadata(&mut self) -> Result<Metadata> {
        let ty = self.value_type()?;
        let operand = self.value(ty)?;
        if let Value::Constant(constant) = operand.value {
            return Ok(Metadata::Constant(constant));
        }
        self.body.metadata_uses.push((operand.value, operand.span));
        Ok(Metadata::Local(self.body.metadata_uses.len() as u32 - 1))
    }

    fn specialized_node(&mut self) -> Result<Metadata> {
        let start = self.span;
        let written = &self.advance()[1..];
        let Some(&name) = SPECIALIZED_NODES.iter().find(|name| **name == written) else {
            return Err(unknown("kind of metadata node", written, start, SPECIALIZED_NODES.iter().copied()));
        };
        self.expect(Token::OpenParen)?;
        self.list(Token::CloseParen, |parser| {
            if name != "DIExpression" {
                parser.expect(Token::Label)?;
            }
            parser.field_value()
        })?;
        Ok(Metadata::Specialized(name, self.since(start)))
    }

    fn field_value(&mut self) -> Result<()> {
        match self.token {
            Token::String => self.expect(Token::String).map(drop),
            Token::OpenBrace if self.peek() != Token::Word => self.tuple().map(drop),
            Token::Word | Token::Integer if !self.at_type_word() => {
                self.advance();
                while self.eat(Token::Bar) {
                    if !self.eat(Token::Integer) {
                        self.expect(Token::Word)?;
                    }
                }
                Ok(())
            }
            _ => self.metadata().map(drop),
        }
    }

    /// Reads `#dbg_value(…)` or one of its kin, and keeps only which values it names.
    pub(super) fn debug_record(&mut self) -> Result<()> {
        let start = self.span;
        let kind = self.advance();
        let wanted = match kind {
            "#dbg_label" => 2,
            "#dbg_value" | "#dbg_declare" | "#dbg_declare_value" => 4,
            "#dbg_assign" => 7,
            _ => return Err(unknown("debug record", kind, start, [])),
        };
        self.expect(Token::OpenParen)?;
        let count = self.list(Token::CloseParen, Self::local_metadata)?.len();
        if count != wanted {
            return Err(self.since(start).fault(format!("`{kind}` takes {wanted} operands, not {count}")));
        }
        Ok(())
    }
}

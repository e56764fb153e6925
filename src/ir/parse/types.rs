//! The grammar of types.

use super::lexer::Token;
use super::{Parser, Result};
use crate::ir::{FloatKind, Signature, Type, TypeId, limits};
use crate::source::{Fault, Span};

/// The longest that the type behind an alias such as `%v = type <4 x float>` may print. Aliases are expanded, so
/// without a bound a few lines could make a type too deep to walk or too long to show.
const ALIAS_LEN: usize = 256;

/// The types that are one word, other than integers and pointers.
fn simple_type(word: &str) -> Option<Type> {
    match word {
        "void" => Some(Type::Void),
        "label" => Some(Type::Label),
        "metadata" => Some(Type::Metadata),
        "token" => Some(Type::Token),
        "x86_amx" => Some(Type::X86Amx),
        _ => FloatKind::from_name(word).map(Type::Float),
    }
}

fn integer_digits(word: &str) -> Option<&str> {
    word.strip_prefix('i').filter(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
}

impl Parser<'_> {
    pub(super) fn intern_type(&mut self, ty: Type, span: Span) -> TypeId {
        let id = self.module.types.intern(ty);
        if id.index() == self.type_spans.len() {
            self.type_spans.push(span);
        }
        id
    }

    /// The type between backticks, for an error.
    pub(super) fn show(&self, ty: TypeId) -> String {
        format!("`{}`", self.module.display_type(ty))
    }

    /// Whether the current token is a word that starts a type.
    pub(super) fn at_type_word(&self) -> bool {
        let word = self.word();
        matches!(word, "ptr" | "target") || integer_digits(word).is_some() || simple_type(word).is_some()
    }

    /// Reads any type.
    pub(super) fn any_type(&mut self) -> Result<TypeId> {
        let start = self.span;
        let mut ty = self.base_type()?;
        loop {
            ty = match self.token {
                Token::OpenParen => self.nested(|parser| parser.function_type(ty, start))?,
                Token::Star => self.typed_pointer(ty, start)?,
                Token::Word if self.text == "addrspace" => self.typed_pointer(ty, start)?,
                _ => return Ok(ty),
            };
        }
    }

    /// Reads a type that a value can have.
    pub(super) fn value_type(&mut self) -> Result<TypeId> {
        let start = self.span;
        let ty = self.argument_type()?;
        if ty == TypeId::METADATA { Err(self.misplaced(ty, "a value", start)) } else { Ok(ty) }
    }

    /// Reads a type that a value can have, or `metadata`.
    pub(super) fn argument_type(&mut self) -> Result<TypeId> {
        let start = self.span;
        let ty = self.any_type()?;
        match self.module[ty] {
            Type::Void | Type::Label | Type::Function(_) => Err(self.misplaced(ty, "a value", start)),
            _ => Ok(ty),
        }
    }

    /// Reads a type that must have a size by the end of the file.
    pub(super) fn sized_type(&mut self) -> Result<TypeId> {
        let start = self.span;
        let ty = self.any_type()?;
        self.require_size(ty, self.since(start));
        Ok(ty)
    }

    pub(super) fn require_size(&mut self, ty: TypeId, span: Span) {
        if !matches!(self.module[ty], Type::Int(_) | Type::Float(_) | Type::Pointer(_) | Type::Vector { .. }) {
            self.deferred.sized_types.push((ty, span));
        }
    }

    fn misplaced(&self, ty: TypeId, place: &str, start: Span) -> Fault {
        self.since(start).fault(format!("{place} cannot have type {}", self.show(ty)))
    }

    fn base_type(&mut self) -> Result<TypeId> {
        let common = |word| match word {
            "i1" => Some(TypeId::I1),
            "i8" => Some(TypeId::I8),
            "i32" => Some(TypeId::I32),
            "i64" => Some(TypeId::I64),
            "float" => Some(TypeId::FLOAT),
            "double" => Some(TypeId::DOUBLE),
            _ => None,
        };
        if let Some(ty) = self.eat_keyword(common) {
            return Ok(ty);
        }
        let start = self.span;
        let ty = match self.token {
            Token::Local => return self.named_type(),
            Token::OpenBracket => self.nested(Self::array_type)?,
            Token::OpenBrace | Token::OpenAngle if self.at_struct_body() => self.struct_body(None)?,
            Token::OpenAngle => self.nested(Self::vector_type)?,
            _ => self.worded_type()?,
        };
        Ok(self.intern_type(ty, self.since(start)))
    }

    fn worded_type(&mut self) -> Result<Type> {
        let span = self.span;
        if self.eat_word("ptr") {
            Ok(Type::Pointer(self.address_space()?.unwrap_or(0)))
        } else if self.eat_word("target") {
            self.nested(Self::target_type)
        } else if let Some(digits) = self.eat_keyword(integer_digits) {
            let width = digits.parse().ok().filter(|width| (1..=limits::INTEGER_WIDTH).contains(width));
            width
                .map(Type::Int)
                .ok_or_else(|| span.fault(format!("an integer type has 1 to {} bits", limits::INTEGER_WIDTH)))
        } else {
            self.expect_keyword("a type", simple_type)
        }
    }

    /// Reads `addrspace(…)` if it is there.
    pub(super) fn address_space(&mut self) -> Result<Option<u32>> {
        if !self.eat_word("addrspace") {
            return Ok(None);
        }
        self.parenthesized(|parser| {
            let (span, layout) = (parser.span, &parser.module.data_layout);
            let space = match parser.text {
                "\"A\"" => layout.alloca_address_space,
                "\"G\"" => layout.global_address_space,
                "\"P\"" => layout.program_address_space,
                _ => {
                    let space = Some(parser.number()?).filter(|&space| space < 1 << 24);
                    return space.map(Some).ok_or_else(|| span.fault("an address space must fit 24 bits"));
                }
            };
            parser.advance();
            Ok(Some(space))
        })
    }

    /// Reads the end of an outdated pointer type such as `i8 addrspace(1)*`.
    fn typed_pointer(&mut self, pointee: TypeId, start: Span) -> Result<TypeId> {
        let space = self.address_space()?.unwrap_or(0);
        self.expect(Token::Star)?;
        if matches!(pointee, TypeId::VOID | TypeId::LABEL) || self.text_at(start) == "ptr" {
            return Err(self.since(start).fault("this is no pointer type: write `ptr`"));
        }
        Ok(self.intern_type(Type::Pointer(space), self.since(start)))
    }

    fn named_type(&mut self) -> Result<TypeId> {
        let span = self.span;
        let name = self.name(Token::Local)?;
        Ok(self.type_names.mention(name, span, |name| {
            self.type_spans.push(span);
            self.module.types.add_opaque(&name.boxed())
        }))
    }

    fn member_type(&mut self) -> Result<TypeId> {
        let start = self.span;
        let ty = self.value_type()?;
        match self.module[ty] {
            Type::Token | Type::X86Amx => Err(self.misplaced(ty, "a member of an aggregate", start)),
            _ => Ok(ty),
        }
    }

    fn array_type(&mut self) -> Result<Type> {
        self.advance();
        let len = self.number()?;
        self.expect_word("x")?;
        let element = self.member_type()?;
        self.expect(Token::CloseBracket)?;
        Ok(Type::Array { element, len })
    }

    fn vector_type(&mut self) -> Result<Type> {
        self.advance();
        let scalable = self.eat_word("vscale");
        if scalable {
            self.expect_word("x")?;
        }
        let span = self.span;
        let lanes = self.number()?;
        if !(1..=limits::LANES).contains(&lanes) {
            return Err(span.fault(format!("a vector has 1 to {} lanes", limits::LANES)));
        }
        self.expect_word("x")?;
        let start = self.span;
        let element = self.any_type()?;
        let Some(width) = self.module.bit_width(element).filter(|_| self.module.types.shape(element).is_none()) else {
            return Err(self.misplaced(element, "a lane of a vector", start));
        };
        if lanes * width > limits::VECTOR_WIDTH {
            return Err(self.since(span).fault(format!("a vector has at most {} bits", limits::VECTOR_WIDTH)));
        }
        self.expect(Token::CloseAngle)?;
        Ok(Type::Vector { element, lanes, scalable })
    }

    pub(super) fn at_struct_body(&self) -> bool {
        self.token == Token::OpenBrace || self.token == Token::OpenAngle && self.peek() == Token::OpenBrace
    }

    fn struct_body(&mut self, name: Option<Box<str>>) -> Result<Type> {
        let packed = self.eat(Token::OpenAngle);
        self.expect(Token::OpenBrace)?;
        let fields = self.nested(|parser| parser.list(Token::CloseBrace, Self::member_type))?.into();
        if packed {
            self.expect(Token::CloseAngle)?;
        }
        Ok(Type::Struct { name, fields, packed })
    }

    fn target_type(&mut self) -> Result<Type> {
        self.parenthesized(|parser| {
            let name = parser.string()?;
            let (mut types, mut integers) = (Vec::new(), Vec::new());
            while parser.eat(Token::Comma) {
                if parser.token == Token::Integer || !integers.is_empty() {
                    integers.push(parser.number()?);
                } else {
                    types.push(parser.any_type()?);
                }
            }
            Ok(Type::Target { name, types: types.into(), integers: integers.into() })
        })
    }

    fn function_type(&mut self, result: TypeId, start: Span) -> Result<TypeId> {
        let (parameters, variadic) = self.parameter_list(Self::argument_type)?;
        self.intern_signature(Signature { result, parameters: parameters.into(), variadic }, start)
    }

    /// Reads a list in parentheses, and whether `...` ends it.
    pub(super) fn parameter_list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<(Vec<T>, bool)> {
        self.expect(Token::OpenParen)?;
        let (mut items, mut variadic) = (Vec::new(), false);
        self.list(Token::CloseParen, |parser| {
            variadic = parser.eat(Token::Ellipsis);
            if !variadic {
                items.push(item(parser)?);
            } else if parser.token != Token::CloseParen {
                return Err(parser.expected("`)` after `...`"));
            }
            Ok(())
        })?;
        Ok((items, variadic))
    }

    /// The function type whose result is written at `start`.
    pub(super) fn intern_signature(&mut self, signature: Signature, start: Span) -> Result<TypeId> {
        if matches!(self.module[signature.result], Type::Function(_) | Type::Label | Type::Metadata) {
            return Err(start.fault(format!("a function cannot return {}", self.show(signature.result))));
        }
        Ok(self.intern_type(Type::Function(signature), start))
    }

    /// `%name = type …`
    pub(super) fn type_definition(&mut self) -> Result<()> {
        let span = self.span;
        let name = self.name(Token::Local)?;
        self.expect(Token::Equals)?;
        self.expect_word("type")?;
        if self.word() != "opaque" && !self.at_struct_body() {
            let target = self.base_type()?;
            if self.module.display_type(target).to_string().len() > ALIAS_LEN {
                return Err(span.fault(format!("an alias may stand for a type of at most {ALIAS_LEN} characters")));
            }
            if self.type_names.define(name, span, |_| target)? != target {
                return Err(span.fault("only a struct type may be used before its definition"));
            }
            return Ok(());
        }
        let text = name.boxed();
        let ty = self.type_names.define(name, span, |_| {
            self.type_spans.push(span);
            self.module.types.add_opaque(&text)
        })?;
        self.type_spans[ty.index()] = span;
        if !self.eat_word("opaque") {
            let body = self.struct_body(Some(text))?;
            self.module.types.set_body(ty, body);
        }
        Ok(())
    }
}

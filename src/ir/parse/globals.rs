//! The grammar of variables, aliases and the headers of functions.

use super::attributes::Place;
use super::cursor::Name;
use super::lexer::Token;
use super::{Parser, Result};
use crate::ir::module::Slot;
use crate::ir::{
    Alias, Attachments, Attribute, ConstantId, Function, GlobalId, Linkage, Parameter, Signature, Symbol, Type,
    UnnamedAddr, Variable, Visibility,
};
use crate::source::Span;

/// The words that open every kind of global.
struct Binding {
    linkage: Option<Linkage>,
    visibility: Visibility,
    dso_local: bool,
}

pub(super) fn add_slot(slots: &mut Vec<Option<Slot>>) -> GlobalId {
    slots.push(None);
    GlobalId::new(slots.len() - 1)
}

impl<'s> Parser<'s> {
    /// Reads a use of a global.
    pub(super) fn global_reference(&mut self) -> Result<GlobalId> {
        let span = self.span;
        let name = self.name(Token::Global)?;
        Ok(self.global_names.mention(name, span, |_| add_slot(&mut self.slots)))
    }

    fn binding(&mut self) -> Binding {
        let linkage = self.eat_keyword(Linkage::from_name);
        let dso_local = !self.eat_word("dso_preemptable") && self.eat_word("dso_local");
        let visibility = self.eat_keyword(Visibility::from_name).unwrap_or(Visibility::Default);
        self.eat_keyword(|word| matches!(word, "dllimport" | "dllexport").then_some(()));
        Binding { linkage, visibility, dso_local }
    }

    fn define_symbol(&mut self, name: Name<'s>, span: Span, binding: &Binding) -> Result<Symbol> {
        let name = self.global_numbering.assign(Some(name), span)?;
        let (text, numbered) = (name.boxed(), matches!(name, Name::Number(_)));
        let id = self.global_names.define(name, span, |_| add_slot(&mut self.slots))?;
        let (linkage, visibility) = (binding.linkage.unwrap_or(Linkage::External), binding.visibility);
        if linkage.is_local() && visibility != Visibility::Default {
            return Err(span.fault(format!("`{}` linkage needs default visibility", linkage.name())));
        }
        let stays_in_unit = visibility != Visibility::Default && linkage != Linkage::ExternWeak;
        let dso_local = binding.dso_local || linkage.is_local() || stays_in_unit;
        Ok(Symbol { numbered, linkage, visibility, dso_local, ..Symbol::external(id, text, span) })
    }

    /// Reads one of `section`, `partition`, `comdat` and `align`, if one is there.
    fn placement(&mut self, symbol: &mut Symbol) -> Result<bool> {
        let start = self.span;
        if self.eat_word("section") {
            symbol.section = Some(self.exact_string()?);
        } else if self.eat_word("partition") {
            self.bytes()?;
        } else if self.eat_word("align") {
            symbol.align = Some(self.alignment()?);
        } else if self.eat_word("comdat") {
            let name = match self.token {
                Token::OpenParen => self.parenthesized(|parser| parser.name(Token::Comdat))?.boxed(),
                _ => symbol.name.clone(),
            };
            self.deferred.comdats.push((name.clone(), self.since(start)));
            symbol.comdat = Some(name);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// `@name = …`
    pub(super) fn variable_or_alias(&mut self) -> Result<()> {
        let span = self.span;
        let name = self.name(Token::Global)?;
        self.expect(Token::Equals)?;
        let binding = self.binding();
        let mut symbol = self.define_symbol(name, span, &binding)?;
        symbol.thread_local = self.eat_word("thread_local");
        if symbol.thread_local && self.token == Token::OpenParen {
            let model = |word| matches!(word, "localdynamic" | "initialexec" | "localexec").then_some(());
            self.parenthesized(|parser| parser.expect_keyword("a thread-local model", model))?;
        }
        symbol.unnamed_addr = self.eat_keyword(UnnamedAddr::from_name);
        match self.word() {
            "alias" | "ifunc" => self.alias(symbol),
            _ => self.variable(symbol, matches!(binding.linkage, Some(Linkage::External | Linkage::ExternWeak))),
        }
    }

    fn variable(&mut self, mut symbol: Symbol, is_declaration: bool) -> Result<()> {
        symbol.address_space = self.address_space()?.unwrap_or(0);
        let externally_initialized = self.eat_word("externally_initialized");
        let constant = self.eat_word("constant");
        if !constant && !self.eat_word("global") {
            return Err(self.expected("`global` or `constant`"));
        }
        let start = self.span;
        let ty = self.value_type()?;
        if matches!(self.module[ty], Type::Token | Type::X86Amx | Type::Vector { scalable: true, .. }) {
            return Err(self.since(start).fault(format!("a global variable cannot have type {}", self.show(ty))));
        }
        let mut initializer = None;
        if !is_declaration {
            self.require_size(ty, self.since(start));
            initializer = Some(self.constant(ty)?);
        }
        let mut attachments = Vec::new();
        while self.eat(Token::Comma) {
            match self.word() {
                _ if self.token == Token::MetadataName => attachments.push(self.attachment()?),
                _ if self.eat_word("code_model") => _ = self.bytes()?,
                "no_sanitize_address" | "no_sanitize_hwaddress" | "sanitize_address_dyninit" | "sanitize_memtag" => {
                    self.advance();
                }
                _ if self.placement(&mut symbol)? => {}
                _ => return Err(self.expected("a property of a variable, such as `align`")),
            }
        }
        symbol.attachments = Attachments(attachments.into());
        let attributes = self.attributes(Place::Function)?;
        self.slots[symbol.id.index()] = Some(Slot::Variable(self.module.variables.len()));
        self.module.variables.push(Variable { symbol, ty, constant, externally_initialized, initializer, attributes });
        Ok(())
    }

    fn alias(&mut self, mut symbol: Symbol) -> Result<()> {
        let ifunc = self.advance() == "ifunc";
        let ty = self.any_type()?;
        self.expect(Token::Comma)?;
        let start = self.span;
        let target = match self.word() {
            "getelementptr" | "bitcast" | "addrspacecast" | "inttoptr" => self.untyped_expression()?,
            _ => self.typed_constant()?,
        };
        let Type::Pointer(space) = self.module[self.module[target].ty] else {
            return Err(self.since(start).fault("the target of an alias or ifunc must be a pointer"));
        };
        symbol.address_space = space;
        let mut attachments = Vec::new();
        while self.eat(Token::Comma) {
            if self.token == Token::MetadataName {
                attachments.push(self.attachment()?);
            } else {
                self.expect_word("partition")?;
                self.bytes()?;
            }
        }
        symbol.attachments = Attachments(attachments.into());
        self.slots[symbol.id.index()] = Some(Slot::Alias(self.module.aliases.len()));
        self.module.aliases.push(Alias { symbol, ty, target, ifunc });
        Ok(())
    }

    /// `define …` or `declare …`
    pub(super) fn function(&mut self) -> Result<()> {
        let start = self.span;
        let is_definition = self.advance() == "define";
        self.body.start();
        let mut attachments = if is_definition { Attachments::default() } else { self.function_attachments()? };
        let mut function = self.function_header()?;
        if is_definition {
            attachments = self.function_attachments()?;
            self.refuse_unknown_attribute()?;
            self.function_body(&mut function)?;
        }
        function.symbol.attachments = attachments;
        function.span = self.since(start);
        self.add_function(function);
        Ok(())
    }

    pub(super) fn add_function(&mut self, function: Function) {
        self.slots[function.symbol.id.index()] = Some(Slot::Function(self.module.functions.len()));
        self.module.functions.push(function);
    }

    fn function_header(&mut self) -> Result<Function> {
        let binding = self.binding();
        let convention = self.calling_convention()?;
        let return_attributes = self.attributes(Place::Result)?;
        let result_span = self.span;
        let result = self.any_type()?;
        let span = self.span;
        let name = self.name(Token::Global)?;
        let mut symbol = self.define_symbol(name, span, &binding)?;
        let (parameters, variadic) = self.parameter_list(Self::parameter)?;
        let parameter_types = parameters.iter().map(|parameter| parameter.ty).collect();
        let ty = self.intern_signature(Signature { result, parameters: parameter_types, variadic }, result_span)?;
        symbol.unnamed_addr = self.eat_keyword(UnnamedAddr::from_name);
        symbol.address_space = self.address_space()?.unwrap_or(self.module.data_layout.program_address_space);
        let attributes = self.attributes(Place::Function)?;
        symbol.align = attributes.own.iter().find_map(|attribute| match attribute {
            Attribute::Number("align", align) => Some(*align),
            _ => None,
        });
        while self.placement(&mut symbol)? {}
        Ok(Function {
            variadic,
            convention,
            attributes,
            return_attributes,
            gc: if self.eat_word("gc") { Some(self.string()?) } else { None },
            prefix: self.constant_after("prefix")?,
            prologue: self.constant_after("prologue")?,
            personality: self.constant_after("personality")?,
            ..Function::declaration(symbol, ty, result, parameters)
        })
    }

    fn constant_after(&mut self, word: &str) -> Result<Option<ConstantId>> {
        self.eat_word(word).then(|| self.typed_constant()).transpose()
    }

    fn parameter(&mut self) -> Result<Parameter> {
        let start = self.span;
        let ty = self.argument_type()?;
        let attributes = self.attributes(Place::Parameter)?;
        self.refuse_unknown_attribute()?;
        let name_span = self.span;
        let written = (self.token == Token::Local).then(|| self.name(Token::Local)).transpose()?;
        let name = self.body.define_argument(written, ty, name_span)?;
        Ok(Parameter { name, ty, attributes, span: self.since(start) })
    }
}

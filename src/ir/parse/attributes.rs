//! The grammar of attributes, attribute groups and calling conventions.
//!
//! Every attribute of LLVM 22 is kept by name. Any other word is an error, since it may be a misspelt `inreg`, or a
//! newer attribute that changes what the code means.

use std::sync::LazyLock;

use hashbrown::HashMap;

use super::cursor::unknown;
use super::lexer::Token;
use super::{Parser, Result};
use crate::ir::{Attribute, Attributes, CallingConvention, IntRange, Type};

/// Where a list of attributes stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Function,
    Parameter,
    Result,
}

/// What follows the name of an attribute.
#[derive(Clone, Copy)]
enum Syntax {
    Nothing,
    Alignment,
    Number,
    Type,
    SizedType,
    Range,
    FloatClasses,
    /// A list in parentheses that nothing here interprets.
    List,
    OptionalList,
}

const FUNCTION: &[Place] = &[Place::Function];
const PARAMETER: &[Place] = &[Place::Parameter];
const VALUE: &[Place] = &[Place::Parameter, Place::Result];
const FUNCTION_OR_PARAMETER: &[Place] = &[Place::Function, Place::Parameter];
const ANYWHERE: &[Place] = &[Place::Function, Place::Parameter, Place::Result];

const ATTRIBUTES: &[(Syntax, &[Place], &str)] = &[
    (
        Syntax::Nothing,
        FUNCTION,
        "alwaysinline argmemonly builtin cold convergent coro_elide_safe coro_only_destroy_when_complete \
         disable_sanitizer_instrumentation fn_ret_thunk_extern hot hybrid_patchable inaccessiblemem_or_argmemonly \
         inaccessiblememonly inlinehint jumptable minsize mustprogress naked nobuiltin nocallback nocf_check \
         nocreateundeforpoison nodivergencesource noduplicate noimplicitfloat noinline nomerge nonlazybind noprofile \
         norecurse noredzone noreturn nosanitize_bounds nosanitize_coverage nosync nounwind null_pointer_is_valid \
         optdebug optforfuzzing optnone optsize presplitcoroutine returns_twice safestack sanitize_address \
         sanitize_alloc_token sanitize_hwaddress sanitize_memory sanitize_memtag sanitize_numerical_stability \
         sanitize_realtime sanitize_realtime_blocking sanitize_thread sanitize_type shadowcallstack skipprofile \
         speculatable speculative_load_hardening ssp sspreq sspstrong strictfp willreturn",
    ),
    (
        Syntax::Nothing,
        PARAMETER,
        "allocalign allocptr dead_on_return dead_on_unwind immarg nest nocapture returned swiftasync swifterror \
         swiftself writable",
    ),
    (Syntax::Nothing, VALUE, "inreg noalias noext nonnull noundef signext zeroext"),
    (Syntax::Nothing, FUNCTION_OR_PARAMETER, "nofree readnone readonly writeonly"),
    (Syntax::Alignment, ANYWHERE, "align alignstack"),
    (Syntax::Number, VALUE, "dereferenceable dereferenceable_or_null"),
    (Syntax::Type, PARAMETER, "elementtype"),
    (Syntax::SizedType, PARAMETER, "byref byval inalloca sret"),
    (Syntax::SizedType, FUNCTION_OR_PARAMETER, "preallocated"),
    (Syntax::Range, VALUE, "range"),
    (Syntax::FloatClasses, VALUE, "nofpclass"),
    (Syntax::List, FUNCTION, "allockind allocsize memory vscale_range"),
    (Syntax::List, PARAMETER, "captures initializes"),
    (Syntax::OptionalList, FUNCTION, "uwtable"),
];

static BY_NAME: LazyLock<HashMap<&str, (Syntax, &[Place])>> = LazyLock::new(|| {
    let rows = ATTRIBUTES.iter();
    rows.flat_map(|&(syntax, places, names)| names.split(' ').map(move |name| (name, (syntax, places)))).collect()
});

/// The words within `memory(…)`, `captures(…)` and `uwtable(…)`.
const LIST_WORDS: &str = "none read write readwrite argmem: inaccessiblemem: errnomem: target_mem0: target_mem1: \
    address address_is_null provenance read_provenance ret: sync async";

const OTHER_CONVENTIONS: &str = "aarch64_sme_preservemost_from_x0 aarch64_sme_preservemost_from_x1 \
    aarch64_sme_preservemost_from_x2 aarch64_sve_vector_pcs aarch64_vector_pcs amdgpu_cs amdgpu_cs_chain \
    amdgpu_cs_chain_preserve amdgpu_es amdgpu_gfx amdgpu_gfx_whole_wave amdgpu_gs amdgpu_hs amdgpu_ls amdgpu_ps \
    amdgpu_vs anyregcc arm_aapcs_vfpcc arm_aapcscc arm_apcscc avr_intrcc avr_signalcc cfguard_checkcc \
    cheriot_compartmentcallcc cheriot_compartmentcalleecc cheriot_librarycallcc cxx_fast_tlscc ghccc graalcc \
    hhvm_ccc hhvmcc intel_ocl_bicc m68k_rtdcc msp430_intrcc preserve_allcc preserve_mostcc preserve_nonecc \
    ptx_device ptx_kernel riscv_vector_cc riscv_vls_cc spir_func spir_kernel swiftcc swifttailcc tailcc win64cc \
    x86_64_sysvcc x86_fastcallcc x86_intrcc x86_regcallcc x86_stdcallcc x86_thiscallcc x86_vectorcallcc";

fn named_convention(word: &str) -> Option<CallingConvention> {
    match word {
        "ccc" => Some(CallingConvention::C),
        "fastcc" => Some(CallingConvention::Fast),
        "coldcc" => Some(CallingConvention::Cold),
        "amdgpu_kernel" => Some(CallingConvention::AmdgpuKernel),
        // Every call comes by here, mostly with a type, so rule those out before searching.
        _ if !word.ends_with("cc") && !word.contains('_') => None,
        _ => OTHER_CONVENTIONS.split(' ').find(|name| *name == word).map(CallingConvention::Named),
    }
}

/// The mask of `llvm.is.fpclass` for a word within `nofpclass(…)`.
fn float_classes(word: &str) -> Option<u16> {
    Some(match word {
        "snan" => 0x001,
        "qnan" => 0x002,
        "ninf" => 0x004,
        "nnorm" => 0x008,
        "nsub" => 0x010,
        "nzero" => 0x020,
        "pzero" => 0x040,
        "psub" => 0x080,
        "pnorm" => 0x100,
        "pinf" => 0x200,
        "nan" => 0x003,
        "inf" => 0x204,
        "norm" => 0x108,
        "sub" => 0x090,
        "zero" => 0x060,
        "all" => 0x3ff,
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn calling_convention(&mut self) -> Result<CallingConvention> {
        let joined = |word: &str| word.strip_prefix("cc")?.parse().ok();
        let number = if self.eat_word("cc") { Some(self.number()?) } else { self.eat_keyword(joined) };
        let convention = match number {
            None => self.eat_keyword(named_convention).unwrap_or(CallingConvention::C),
            Some(0) => CallingConvention::C,
            Some(8) => CallingConvention::Fast,
            Some(9) => CallingConvention::Cold,
            Some(91) => CallingConvention::AmdgpuKernel,
            Some(number) => CallingConvention::Numbered(number),
        };
        if self.token == Token::OpenParen && convention == CallingConvention::Named("riscv_vls_cc") {
            self.parenthesized(Self::number::<u32>)?;
        }
        Ok(convention)
    }

    /// Reads as many attributes as there are.
    pub(super) fn attributes(&mut self, place: Place) -> Result<Attributes> {
        let (mut own, mut groups) = (Vec::new(), Vec::new());
        loop {
            match self.token {
                Token::AttributeGroup if place == Place::Function => {
                    // A group that is never defined is empty, as in LLVM.
                    let number = self.name(Token::AttributeGroup)?;
                    groups.push(self.attribute_groups.entry(number).or_default().clone());
                }
                Token::String => {
                    let key = self.string()?;
                    let value = if self.eat(Token::Equals) { self.string()? } else { Box::default() };
                    own.push(Attribute::String(key, value));
                }
                Token::Word if let Some((name, &(syntax, places))) = BY_NAME.get_key_value(self.text) => {
                    if !places.contains(&place) {
                        let place = match place {
                            Place::Function => "a function",
                            Place::Parameter => "a parameter",
                            Place::Result => "a result",
                        };
                        return Err(self.span.fault(format!("`{name}` does not apply to {place}")));
                    }
                    self.advance();
                    own.push(self.attribute(name, syntax)?);
                }
                _ => return Ok(Attributes { own: own.into(), groups: groups.into() }),
            }
        }
    }

    /// Refuses a word where only an attribute can be one.
    pub(super) fn refuse_unknown_attribute(&self) -> Result<()> {
        match self.word() {
            "" => Ok(()),
            word => Err(unknown("attribute", word, self.span, BY_NAME.keys().copied())),
        }
    }

    fn attribute(&mut self, name: &'static str, syntax: Syntax) -> Result<Attribute> {
        Ok(match syntax {
            Syntax::Alignment if self.token == Token::OpenParen => {
                Attribute::Number(name, self.parenthesized(Self::alignment)?)
            }
            Syntax::Alignment => {
                self.eat(Token::Equals);
                Attribute::Number(name, self.alignment()?)
            }
            Syntax::Number => Attribute::Number(name, self.parenthesized(Self::number)?),
            Syntax::Type => Attribute::Type(name, self.parenthesized(Self::any_type)?),
            Syntax::SizedType => Attribute::Type(name, self.parenthesized(Self::sized_type)?),
            Syntax::Range => Attribute::Range(Box::new(self.parenthesized(Self::range)?)),
            Syntax::FloatClasses => Attribute::NoFpClass(self.parenthesized(Self::float_class_mask)?),
            Syntax::Nothing => Attribute::Flag(name),
            Syntax::OptionalList if self.token != Token::OpenParen => Attribute::Flag(name),
            Syntax::List | Syntax::OptionalList => {
                let start = self.span;
                self.expect(Token::OpenParen)?;
                self.list(Token::CloseParen, Self::attribute_argument)?;
                let text = self.text_at(self.since(start));
                Attribute::Other(name, text[1..text.len() - 1].into())
            }
        })
    }

    fn attribute_argument(&mut self) -> Result<()> {
        let known = |text: &str| LIST_WORDS.split(' ').any(|word| word == text);
        if known(self.text) {
            self.eat(Token::Label);
        }
        match self.token {
            Token::OpenParen => self.integer_pair(64).map(drop),
            Token::Integer => self.number::<u32>().map(drop),
            Token::String => self.bytes().map(drop),
            _ => self.expect_keyword("an argument of the attribute", |word| known(word).then_some(())),
        }
    }

    fn range(&mut self) -> Result<IntRange> {
        let span = self.span;
        let ty = self.any_type()?;
        let Type::Int(width) = self.module[ty] else { return Err(span.fault("a range must have an integer type")) };
        let start = self.integer(width)?;
        self.expect(Token::Comma)?;
        let end = self.integer(width)?;
        if start == end && !start.is_zero() {
            return Err(self.since(span).fault("the bounds of a range must differ, unless both are zero"));
        }
        Ok(IntRange { start, end })
    }

    fn float_class_mask(&mut self) -> Result<u16> {
        let span = self.span;
        if self.token == Token::Integer {
            let mask = Some(self.number()?).filter(|mask| (1..=0x3ff).contains(mask));
            return mask.ok_or_else(|| span.fault("a mask of float classes is 1 to 1023"));
        }
        let mut mask = 0;
        while mask == 0 || self.token == Token::Word {
            mask |= self.expect_keyword("a float class such as `nan`", float_classes)?;
        }
        Ok(mask)
    }

    /// `attributes #0 = { … }`
    pub(super) fn attribute_group(&mut self) -> Result<()> {
        self.advance();
        let span = self.span;
        let number = self.name(Token::AttributeGroup)?;
        self.expect(Token::Equals)?;
        self.expect(Token::OpenBrace)?;
        let attributes = self.attributes(Place::Function)?;
        self.refuse_unknown_attribute()?;
        self.expect(Token::CloseBrace)?;
        if !attributes.groups.is_empty() {
            return Err(span.fault("an attribute group cannot hold another"));
        }
        let twice = |_| span.fault(format!("attribute group `#{number}` is defined twice"));
        self.attribute_groups.entry(number.clone()).or_default().set(attributes.own).map_err(twice)
    }
}

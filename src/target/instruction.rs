//! One entry of `isa/`.

use std::sync::Arc;

use smallvec::SmallVec;

use super::features::position;
use super::processor::COST_CLASSES;
use super::spelling::Spelling;
use super::{Counters, DualPlaces, Family, Features, Part, Register, Space};
use crate::ops::{Op, Type};
use crate::source::{Fault, Source, Span};
use crate::term::{Bindings, Checker, Helpers, InstId, NoInstructions, Options, Program, Sexp, Step, TermId, Terms};

/// An operand or a result of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Port {
    /// The bits that count, which are the lowest of their registers.
    pub ty: Type,
    /// Whether its lanes are floats.
    pub float: bool,
}

impl Port {
    /// Whether it is a lane mask or SCC.
    pub fn is_bit(self) -> bool {
        self.ty.bits() == 1
    }

    /// Whether a value of this width can be the operand. The upper word of an integer's pair may be missing, and then
    /// holds anything.
    pub fn takes(self, width: u32) -> bool {
        width.div_ceil(32) >= self.registers().into() || width == 32 && self.ty == Type::scalar(64) && !self.float
    }

    /// How many registers hold it, unless it is a bit.
    pub fn registers(self) -> u16 {
        self.ty.bits().div_ceil(32) as u16
    }
}

/// A machine instruction.
#[derive(Debug)]
pub struct Instruction {
    /// Its position in the table.
    pub id: InstId,
    /// The name in rules.
    pub name: String,
    /// The name in assembly, without an encoding's suffix. It differs from `name` for [`Family::MaskLogic`], `clamp`
    /// and the atomics that return by `glc`. A processor may spell it otherwise: see [`super::Processor::mnemonic`].
    pub mnemonic: String,
    /// Its encodings and effects.
    pub family: Family,
    /// The operands, in the order of the assembly.
    pub operands: SmallVec<[Port; Op::MAX_OPERANDS]>,
    /// The results. A second one is a bit.
    pub results: SmallVec<[Port; 2]>,
    /// How many of the results rules may use. The rest are only clobbered.
    pub usable_results: usize,
    /// From the operands to the results.
    pub meaning: Program,
    /// The meaning as terms, which is the left side of its plain selection rule.
    pub terms: Terms,
    /// The operands among `terms`.
    pub operand_terms: SmallVec<[TermId; Op::MAX_OPERANDS]>,
    /// The results among `terms`.
    pub result_terms: SmallVec<[TermId; 2]>,
    /// Whether only written rules select it.
    pub manual: bool,
    /// The instruction that gives the same results with the first two operands swapped.
    pub swapped: Option<InstId>,
    /// The register that its last operand always is. The assembly leaves it out.
    pub implicit: Option<Register>,
    /// Whether its last operand is its destination. The assembly leaves it out.
    pub tied: bool,
    /// The operand that is always a literal.
    pub literal: Option<usize>,
    /// Whether VOP3's `op_sel` picks its operands' halves. A 16-bit result then leaves the other half of its register
    /// as it was, where other instructions clear it.
    pub op_sel: bool,
    /// Whether its 32-bit operands take `neg` and `abs` although they are not floats.
    pub sign_modifiers: bool,
    /// Whether it is its mnemonic with the `clamp` bit set, which the short encoding lacks.
    pub clamp: bool,
    /// The memory that it reaches.
    pub space: Option<Space>,
    /// The half of a register that a `d16` store reads, or that a `d16` load writes while it keeps the other.
    pub half: Option<Part>,
    /// For an access to two places in LDS, the bytes that one unit of `offset0` and `offset1` stands for.
    pub pair_stride: Option<u32>,
    /// Whether an atomic has a destination, which gets the old value. Outside LDS it is then written with `glc`.
    pub returns: bool,
    /// The places that it can take in a pair that is issued as one.
    pub dual: Option<DualPlaces>,
    /// The LLVM intrinsic that is exactly this instruction.
    pub intrinsic: Option<String>,
    /// The features that a processor must have.
    pub needs: Features,
    /// The file of `isa/` that defines it.
    pub source: Arc<Source>,
    /// Its entry there.
    pub span: Span,
    pub(super) cost_class: usize,
    /// Whether it reads at most one SGPR or literal, however wide the constant bus is.
    pub(super) one_scalar: bool,
    /// Whether it lacks DPP where other long instructions have it.
    pub(super) lacks_dpp: bool,
    /// Whether it is a cache instruction that only a wait shows to be done.
    writes_back: bool,
    pub(super) spellings: Vec<Spelling>,
}

impl Instruction {
    /// Whether it has a long encoding that leaves the lane masks free, where `clamp` can stand.
    pub fn takes_clamp(&self) -> bool {
        self.literal.is_none() && self.implicit.is_none() && !self.is_dot_product()
    }

    /// Whether the unit for reciprocals, roots and other transcendental functions runs it.
    pub fn is_transcendental(&self) -> bool {
        COST_CLASSES[self.cost_class].ends_with("transcendental")
    }

    /// Whether it is `v_fma_mix` with a fixed choice of operands that are halves. The assembler takes all for halves.
    pub(super) fn is_mix(&self) -> bool {
        self.family == Family::Vop3 && self.name.starts_with("v_fma_mix")
    }

    /// Whether it is a dot product.
    pub fn is_dot_product(&self) -> bool {
        self.name.starts_with("v_dot")
    }

    /// The counters that it raises until it is done, where stores have none of their own.
    pub fn counters(&self) -> Counters {
        let (vm, lgkm, in_order) = match self.space {
            Some(Space::Global | Space::Stack | Space::Scratch) => (true, false, true),
            Some(Space::Flat) => (true, true, false),
            Some(Space::Local) => (false, true, true),
            Some(Space::Scalar) => (false, true, false),
            None if self.family == Family::Permute => (false, true, true),
            None if self.writes_back => (true, false, false),
            None => (false, self.family == Family::Signal && self.implicit == Some(Register::M0), false),
        };
        Counters { vm, vs: false, lgkm, in_order }
    }
}

const OPTIONS: [&str; 24] = [
    ":writes-back",
    ":no-dpp",
    ":dual",
    ":one-scalar",
    ":second",
    ":flag",
    ":manual",
    ":commutes",
    ":swapped",
    ":reads",
    ":tied",
    ":literal",
    ":op-sel",
    ":sign-modifiers",
    ":intrinsic",
    ":needs",
    ":cost",
    ":on-masks",
    ":clamped",
    ":space",
    ":half",
    ":pair-stride",
    ":returns",
    ":returning",
];

/// One of the instructions that an entry defines.
#[derive(Clone, Copy)]
pub(super) enum Variant<'s> {
    Plain,
    /// Its twin on lane masks, with this name.
    OnMasks(&'s str),
    /// Its twin with the `clamp` bit, with this meaning. Plain selection takes it even from a `:manual` entry.
    Clamped(&'s Sexp<'s>),
    /// The twin of an atomic that returns the old value, with this name.
    Returning(&'s str),
}

/// An `(inst …)` form, with the parts that refer to other entries.
pub(super) struct Entry<'s> {
    source: &'s Arc<Source>,
    form: &'s Sexp<'s>,
    options: Options<'s, 's>,
}

impl<'s> Entry<'s> {
    pub fn new(source: &'s Arc<Source>, form: &'s Sexp<'s>, arguments: &'s [Sexp<'s>]) -> Result<Self, Fault> {
        Ok(Self { source, form, options: Options::new(arguments, &OPTIONS)? })
    }

    pub fn swapped(&self) -> Result<Option<&'s Sexp<'s>>, Fault> {
        self.options.value(":swapped")
    }

    pub fn variants(&self) -> Result<impl Iterator<Item = Variant<'s>>, Fault> {
        let name = |option| self.options.value(option)?.map(|name| name.expect_atom("a name")).transpose();
        let (on_masks, returning) = (name(":on-masks")?, name(":returning")?.map(Variant::Returning));
        let clamped = self.options.value(":clamped")?.map(Variant::Clamped);
        Ok([Variant::Plain].into_iter().chain(on_masks.map(Variant::OnMasks)).chain(clamped).chain(returning))
    }

    pub fn instruction(
        &self,
        id: InstId,
        variant: Variant<'s>,
        helpers: &'s Helpers<'s>,
        features: &[String],
    ) -> Result<Instruction, Fault> {
        let (options, span) = (&self.options, self.form.span);
        let (mnemonic, family, operands, result) = match options.positional {
            [name, family, operands] => (name, family, operands, None),
            [name, family, operands, ty, meaning] => (name, family, operands, Some((ty, meaning))),
            _ => return Err(span.fault("expected `(inst NAME FAMILY (OPERAND…) [TYPE MEANING] OPTION…)`")),
        };
        let on_masks = matches!(variant, Variant::OnMasks(_));
        let (result, clamp) = match variant {
            Variant::Clamped(meaning) => (result.map(|(ty, _)| (ty, meaning)), true),
            _ => (result, false),
        };
        let operands = match on_masks {
            true => &operands.map_atoms(&|operand| Some(format!("{}:i1", operand.split_once(':')?.0))),
            false => operands,
        };
        let nonzero = result.map(|(_, meaning)| {
            Sexp::new_list(span, vec![Sexp::new_atom(span, "ne"), meaning.clone(), Sexp::new_atom(span, "0")])
        });

        let mut checker = Checker::new(helpers, &NoInstructions);
        let operand_terms: SmallVec<_> =
            operands.items().iter().map(|o| checker.pattern(o)).collect::<Result<_, _>>()?;
        let mut result_terms = SmallVec::<[TermId; 2]>::new();
        let second = options.value(":second")?;
        if let Some((ty, meaning)) = result {
            result_terms.push(checker.term(meaning)?);
            checker.ascribe(result_terms[0], if on_masks { "i1" } else { ty.expect_atom("a type")? }, meaning.span)?;
        }
        if let Some(bit) = second.or(options.value(":flag")?) {
            let bit = nonzero.as_ref().filter(|_| bit.atom() == Some("nonzero")).unwrap_or(bit);
            result_terms.push(checker.term(bit)?);
            checker.ascribe(result_terms[result_terms.len() - 1], "i1", bit.span)?;
        }
        let terms = checker.finish([])?;

        let mut bindings = Bindings::new(&terms);
        let port = |term: TermId, spelled: Option<&Sexp>| {
            let float =
                spelled.and_then(Sexp::atom).and_then(|text| text.rsplit(':').next()).is_some_and(|t| t.contains('f'));
            let ty = bindings.ty(terms[term].shape).ok_or_else(|| terms[term].span.fault("this needs a fixed type"))?;
            Ok(Port { ty, float })
        };
        let ports = operand_terms.iter().zip(operands.items()).map(|(&term, spelled)| port(term, Some(spelled)));
        let operands: SmallVec<[Port; Op::MAX_OPERANDS]> = ports.collect::<Result<_, Fault>>()?;
        let results = result_terms.iter().zip([result.map(|(ty, _)| ty), None]).map(|(&term, ty)| port(term, ty));
        let results: SmallVec<[Port; 2]> = results.collect::<Result<_, Fault>>()?;

        let mut meaning = Program::default();
        for (index, (term, port)) in operand_terms.iter().zip(&operands).enumerate() {
            bindings.values[term.index()] = Some(meaning.push(Step::Input { index, width: port.ty.bits() }));
        }
        for &term in &result_terms {
            let step = terms.build(term, &mut bindings, &mut meaning);
            meaning.output(step.ok_or_else(|| terms[term].span.fault("an operation here does not take these types"))?);
        }

        let mnemonic = mnemonic.expect_atom("a name")?;
        let cost_class = options.value(":cost")?.map(|class| position(class, "cost class", COST_CLASSES.into_iter()));
        let special = [
            ("vcc", Register::VCC),
            ("exec", Register::EXEC),
            ("exec_lo", Register { count: 1, ..Register::EXEC }),
            ("m0", Register::M0),
        ];
        let space = options.value(":space")?.map(|name| name.expect_one_of("space", &Space::NAMED)).transpose()?;
        let number = |option| options.value(option)?.map(Sexp::expect_u32).transpose();
        let places = [("either", Some(DualPlaces::Either)), ("second", Some(DualPlaces::Second)), ("never", None)];
        let dual = options.value(":dual")?.map(|name| name.expect_one_of("place in a pair", &places)).transpose()?;
        let needs = Features::read(options.values(":needs"), features)?;
        Ok(Instruction {
            id,
            name: match variant {
                Variant::Plain => mnemonic.to_owned(),
                Variant::OnMasks(name) | Variant::Returning(name) => name.to_owned(),
                Variant::Clamped(_) => format!("{mnemonic}_clamp"),
            },
            mnemonic: match variant {
                Variant::Returning(name) if space == Some(Space::Local) => name.to_owned(),
                _ => mnemonic.to_owned(),
            },
            family: if on_masks { Family::MaskLogic } else { family.expect_one_of("family", &Family::NAMED)? },
            operands,
            usable_results: usize::from(result.is_some()) + usize::from(second.is_some() && !clamp),
            results,
            meaning,
            terms,
            operand_terms,
            result_terms,
            manual: options.flag(":manual")? && !clamp,
            swapped: options.flag(":commutes")?.then_some(id),
            implicit: options.value(":reads")?.map(|name| name.expect_one_of("register", &special)).transpose()?,
            tied: options.flag(":tied")?,
            literal: number(":literal")?.map(|at| at as usize),
            op_sel: options.flag(":op-sel")?,
            sign_modifiers: options.flag(":sign-modifiers")?,
            clamp,
            space,
            half: number(":half")?.map(|half| Part::Half(half as u8)),
            pair_stride: number(":pair-stride")?,
            returns: options.flag(":returns")? || matches!(variant, Variant::Returning(_)),
            intrinsic: options.value(":intrinsic")?.and_then(Sexp::atom).map(str::to_owned),
            needs: if clamp { needs.union(Features::named("gfx8", true, features)) } else { needs },
            dual: dual.flatten().filter(|_| !clamp),
            one_scalar: options.flag(":one-scalar")?,
            writes_back: options.flag(":writes-back")?,
            lacks_dpp: options.flag(":no-dpp")?,
            spellings: Vec::new(),
            source: self.source.clone(),
            span,
            cost_class: cost_class.transpose()?.unwrap_or(0),
        })
    }
}

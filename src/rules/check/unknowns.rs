//! What has to be chosen before a rule becomes a claim about bits: types, parameters and some constants.

use fastrand::Rng;

use super::numbers;
use crate::ops::{Bits, Latitude, Op, Type};
use crate::rules::Rule;
use crate::rules::guard::Guard;
use crate::rules::rule::Definition;
use crate::term::{Bindings, Dim, Kind, Number, Program, Slot, StepId, Term, TermId};

/// The widths that every rule is tried at, if it allows them.
pub const USUAL_WIDTHS: [u32; 6] = [1, 8, 16, 24, 32, 64];
/// Those that legalization splits unevenly or more than once.
pub const WIDE_WIDTHS: [u32; 4] = [33, 48, 96, 128];
const ODD_WIDTHS: [u32; 8] = [2, 3, 4, 5, 12, 17, 40, 65];
const LANES: [u32; 5] = [1, 2, 3, 4, 7];

/// The most combinations of lanes and widths to look at.
const MAX_COMBINATIONS: usize = 6000;

/// Values for everything in [`Unknowns`]. One with only its types chosen is a *typing*.
#[derive(Clone, Debug)]
pub struct Instance {
    pub bindings: Bindings<StepId>,
    /// The value in each lane of some variables.
    pub constants: Vec<(TermId, Bits)>,
}

/// The unknowns of a rule.
pub struct Unknowns<'r> {
    pub rule: &'r Rule,
    pub lanes: Vec<Slot>,
    pub widths: Vec<Slot>,
    /// Left-side terms whose width follows from their operands'.
    derived: Vec<(Slot, &'r Term)>,
    /// Each with an operation that takes it.
    pub parameters: Vec<(Slot, &'r Term)>,
    /// The variables that are read as numbers.
    pub read: Vec<TermId>,
    /// Those of them that reach a type, a parameter or a function with no encoding, and so cannot be left open.
    pub pinned: Vec<TermId>,
    /// The integers written in the rule.
    pub literals: Vec<i128>,
}

fn slot(dim: Dim) -> Option<Slot> {
    match dim {
        Dim::Slot(slot) => Some(slot.into()),
        Dim::Fixed(_) => None,
    }
}

impl<'r> Unknowns<'r> {
    pub fn of(rule: &'r Rule) -> Self {
        let mut this = Self {
            rule,
            lanes: Vec::new(),
            widths: Vec::new(),
            derived: Vec::new(),
            parameters: Vec::new(),
            read: Vec::new(),
            pinned: Vec::new(),
            literals: Vec::new(),
        };
        this.left_terms().for_each(|(_, term)| this.add_slots(term));
        for (_, term) in rule.terms.iter() {
            let mut shapes = vec![term.shape];
            match &term.kind {
                Kind::Number(number) => this.scan(number, false),
                Kind::Op { own, parameter, .. } => {
                    shapes.push(*own);
                    this.scan(parameter, true);
                }
                _ => {}
            }
            shapes
                .iter()
                .flat_map(|shape| [shape.lanes, shape.width])
                .for_each(|dim| this.scan(&Number::Dim(dim), true));
        }
        rule.definitions.iter().for_each(|definition| this.scan(&definition.value, false));
        this.guards().filter_map(|guard| guard.inputs().1).for_each(|number| this.scan(number, false));
        this
    }

    /// The terms of the left side, operands first.
    pub fn left_terms(&self) -> impl Iterator<Item = (TermId, &'r Term)> + use<'r> {
        let left = self.rule.left;
        self.rule.terms.iter().take_while(move |&(id, _)| id <= left)
    }

    /// The guards that the rule may rest on. The others only save work.
    pub fn guards(&self) -> impl Iterator<Item = &'r Guard> + use<'r> {
        self.rule
            .guards
            .iter()
            .filter(|guard| !matches!(guard, Guard::Unless(_) | Guard::Uniform(_) | Guard::Structural(..)))
    }

    /// Whether matching gives the slot its value, so that a `:where` clause can only test it.
    fn is_matched(&self, slot: Slot) -> bool {
        self.is_in_type(slot) || self.parameters.iter().any(|&(known, _)| known == slot)
    }

    fn is_in_type(&self, slot: Slot) -> bool {
        self.lanes.contains(&slot) || self.widths.contains(&slot) || self.derived.iter().any(|&(at, _)| at == slot)
    }

    fn add_slots(&mut self, term: &'r Term) {
        let (own, parameter) = match term.kind {
            Kind::Op { own, parameter: Number::Dim(parameter), .. } => (own, Some(parameter)),
            Kind::Op { own, .. } => (own, None),
            _ => (term.shape, None),
        };
        let unseen = |this: &Self, dim| slot(dim).filter(|&slot| !this.is_in_type(slot));
        self.lanes.extend(unseen(self, own.lanes));
        match (unseen(self, own.width), &term.kind) {
            (Some(width), Kind::Bits | Kind::Op { op: Op::Concat, .. }) => self.derived.push((width, term)),
            (width, _) => self.widths.extend(width),
        }
        self.parameters.extend(parameter.and_then(|dim| unseen(self, dim)).map(|slot| (slot, term)));
        // A parameter that is also a width, or is named twice, is chosen once.
        for (slot, term) in std::mem::take(&mut self.parameters) {
            if !self.is_matched(slot) {
                self.parameters.push((slot, term));
            }
        }
    }

    /// Whether this `:where` clause gives its variable a value, rather than testing the one that it has.
    pub fn defines(&self, clause: &Definition) -> Option<Slot> {
        let Number::Dim(dim) = clause.variable else { return None };
        slot(dim).filter(|_| self.definition(dim).is_some_and(|first| std::ptr::eq(first, &clause.value)))
    }

    fn definition(&self, dim: Dim) -> Option<&'r Number> {
        slot(dim).filter(|&slot| !self.is_matched(slot))?;
        let mut definitions = self.rule.definitions.iter();
        definitions.find(|found| matches!(found.variable, Number::Dim(at) if at == dim)).map(|found| &found.value)
    }

    /// Notes what a number is computed from. It is `needed` if the rule cannot be built without its value.
    fn scan(&mut self, number: &Number, needed: bool) {
        match number {
            Number::Literal(value) if !self.literals.contains(value) => self.literals.push(*value),
            Number::Literal(_) => {}
            Number::Dim(dim) => self.definition(*dim).filter(|_| needed).into_iter().for_each(|n| self.scan(n, true)),
            Number::Value { of, .. } => {
                if !self.read.contains(of) && matches!(self.rule.terms[*of].kind, Kind::Variable(_)) {
                    self.read.push(*of);
                }
                if needed {
                    self.pin(*of);
                }
            }
            Number::Call(function, arguments) => {
                let needed = needed || numbers::encoding(function).is_none();
                arguments.iter().for_each(|argument| self.scan(argument, needed));
            }
        }
    }

    fn pin(&mut self, id: TermId) {
        let term = &self.rule.terms[id];
        if matches!(term.kind, Kind::Variable(_)) && !self.pinned.contains(&id) {
            self.pinned.push(id);
        }
        term.operands.iter().for_each(|&operand| self.pin(operand));
    }

    /// The typings that the left side and the guards on types allow, smallest first.
    pub fn typings(&self, rng: &mut Rng) -> Vec<Instance> {
        let near_literals = self.literals.iter().flat_map(|&n| (-1..=1).map(move |step| n.saturating_add(step)));
        let pointed_to = near_literals.filter(|n| (2..=256).contains(n)).map(|n| n as u32);
        let mut widths: Vec<u32> = [&USUAL_WIDTHS[..], &WIDE_WIDTHS, &ODD_WIDTHS].concat();
        widths.extend(pointed_to);
        widths.sort_unstable();
        widths.dedup();
        let mut typings = self.combinations(&LANES, &USUAL_WIDTHS, rng);
        typings.extend(self.combinations(&LANES, &widths, rng));
        if typings.is_empty() {
            typings = self.combinations(&Vec::from_iter(1..=64), &Vec::from_iter(1..=1024), rng);
        }
        typings.sort_by_cached_key(|typing| (self.size(typing), typing.bindings.slots.clone()));
        typings.dedup_by(|a, b| a.bindings.slots == b.bindings.slots);
        typings
    }

    /// The most lanes and the greatest width that a typing chooses.
    pub fn size(&self, typing: &Instance) -> (u32, u32) {
        let most = |slots: &[Slot]| slots.iter().map(|&slot| typing.bindings.slots[slot] as u32).max();
        (most(&self.lanes).unwrap_or(1), most(&self.widths).unwrap_or(0))
    }

    /// One type to stand for a typing: its most lanes and its greatest width, or what the root fixes.
    pub fn summary(&self, typing: &Instance) -> Type {
        let (bindings, root) = (&typing.bindings, &self.rule.terms[self.rule.left]);
        let own = if let Kind::Op { own, .. } = root.kind { own } else { root.shape };
        let (lanes, width) = self.size(typing);
        let width = if self.widths.is_empty() { bindings.dim(own.width) as u32 } else { width };
        Type::new(lanes.max(bindings.dim(own.lanes) as u32), width)
    }

    fn combinations(&self, lanes: &[u32], widths: &[u32], rng: &mut Rng) -> Vec<Instance> {
        let choices = || self.lanes.iter().map(|&at| (at, lanes)).chain(self.widths.iter().map(|&at| (at, widths)));
        let count = choices().fold(1usize, |count, (_, values)| count.saturating_mul(values.len()));
        let typing = |mut index: usize| {
            let mut bindings = Bindings::new(&self.rule.terms);
            for (slot, values) in choices() {
                let at = if count > MAX_COMBINATIONS { rng.u32(..values.len() as u32) as usize } else { index };
                bindings.slots[slot] = values[at % values.len()].into();
                index /= values.len();
            }
            for &(slot, term) in &self.derived {
                let bits: u32 = self.operand_widths(term, &bindings)?.iter().sum();
                bindings.slots[slot] = i128::from(bits) / bindings.dim(term.shape.lanes);
            }
            let allowed = self.types_pass_guards(&mut bindings) && self.is_well_typed(&bindings);
            allowed.then_some(Instance { bindings, constants: Vec::new() })
        };
        (0..count.min(MAX_COMBINATIONS)).filter_map(typing).collect()
    }

    fn operand_widths(&self, term: &Term, bindings: &Bindings<StepId>) -> Option<smallvec::SmallVec<[u32; 4]>> {
        term.operands.iter().map(|&operand| Some(bindings.ty(self.rule.terms[operand].shape)?.bits())).collect()
    }

    /// Whether an e-graph can hold the left side. It holds no resize that changes nothing.
    pub fn is_well_typed(&self, bindings: &Bindings<StepId>) -> bool {
        let check = |(id, term): (TermId, &Term)| {
            let (ty, widths) = (bindings.ty(term.shape)?, self.operand_widths(term, bindings)?);
            Some(match term.kind {
                Kind::Op { op, .. } => {
                    let operation = self.rule.terms.operation(id, bindings, &Program::default(), &widths)?;
                    let idle = op == Op::Slice && widths[0] == ty.bits();
                    operation.accepts(&widths) && operation.result_bits() == ty.bits() && !idle
                }
                Kind::Bits => widths[0] == ty.bits(),
                _ => true,
            })
        };
        self.left_terms().all(|term| check(term) == Some(true))
    }

    fn depends_only_on_types(&self, number: &Number) -> bool {
        match number {
            Number::Literal(_) => true,
            Number::Dim(dim) => match self.definition(*dim) {
                Some(value) => self.depends_only_on_types(value),
                None => slot(*dim).is_none_or(|slot| self.is_in_type(slot)),
            },
            Number::Value { .. } => false,
            Number::Call(_, arguments) => arguments.iter().all(|argument| self.depends_only_on_types(argument)),
        }
    }

    fn types_pass_guards(&self, bindings: &mut Bindings<StepId>) -> bool {
        let (terms, nothing) = (&self.rule.terms, Program::default());
        for definition in self.rule.definitions.iter().filter(|found| self.depends_only_on_types(&found.value)) {
            let Some(value) = terms.number(&definition.value, bindings, &nothing) else { return false };
            if let Some(slot) = self.defines(definition) {
                bindings.slots[slot] = value;
            }
        }
        self.guards().all(|guard| match guard {
            Guard::Holds(number) if self.depends_only_on_types(number) => {
                terms.number(number, bindings, &nothing).is_some_and(|value| value != 0)
            }
            _ => true,
        })
    }

    /// The values of an operation's parameter. Latitudes are a sample, as widths are.
    pub fn parameter_values(&self, term: &Term, typing: &Instance) -> Vec<i128> {
        let bits = |term: &Term| typing.bindings.ty(term.shape).map_or(0, |ty| i128::from(ty.bits()));
        match term.kind {
            Kind::Op { op: Op::Slice, .. } => (0..=bits(&self.rule.terms[term.operands[0]]) - bits(term)).collect(),
            Kind::Op { op: Op::Fcmp, .. } => (0..16).collect(),
            _ => {
                let named = self.literals.iter().filter_map(|&n| u16::try_from(n).ok()).filter(|&n| n > 6);
                let flags = [(false, false), (true, false), (false, true), (true, true)];
                let with_flags = |half_ulps| {
                    flags.map(|(reciprocal, approximate)| Latitude { half_ulps, reciprocal, approximate }.pack().into())
                };
                (0..=6).chain(named).flat_map(with_flags).collect()
            }
        }
    }

    /// The width of a variable's lanes.
    pub fn lane_width(&self, variable: TermId, typing: &Instance) -> u32 {
        typing.bindings.dim(self.rule.terms[variable].shape.width) as u32
    }
}

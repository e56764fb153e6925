//! What one instance of a rule claims: for all inputs and choices, the assumptions imply the goals.

use super::graph::Graph;
use super::numbers::{self, Arithmetic, NUMBER_BITS};
use super::unknowns::{Instance, Unknowns};
use crate::ops::{Bits, Domain, Exactness, FloatClasses, FloatMode, Format, Op, Operation, Type};
use crate::rules::Effect;
use crate::rules::guard::{Guard, Property};
use crate::rules::rule::Definition;
use crate::term::{Bindings, Builder, Dim, Kind, Number, Step, StepId, TermId};

/// Something that must hold.
#[derive(Clone, Copy, Debug)]
pub enum Goal {
    /// This bit is set.
    Holds(StepId),
    /// The loose operation of one step allows the value of another as its result.
    Allows { loose: StepId, result: StepId },
}

/// Two values that must agree, and the goals that say so.
pub struct Agreement {
    pub expected: StepId,
    pub found: StepId,
    /// The instruction whose value they are, with and without zeros in its unspecified bits. None for the two sides.
    pub instruction: Option<&'static str>,
    pub goals: Vec<Goal>,
}

pub struct Claim {
    pub instance: Instance,
    pub graph: Graph,
    /// Bits that are set where the rule fires.
    pub assumptions: Vec<StepId>,
    pub agreements: Vec<Agreement>,
    /// The float modes in which the rule fires, but for those that make no difference.
    pub modes: Vec<FloatMode>,
}

impl Claim {
    /// The claim, unless the rule can be seen never to fire on this instance.
    pub fn new(unknowns: &Unknowns, instance: Instance) -> Option<Self> {
        let rule = unknowns.rule;
        if !unknowns.is_well_typed(&instance.bindings) {
            return None;
        }
        let mut draft = Draft::new(unknowns, instance)?;
        for (meaning, result) in [(rule.left, rule.right)].into_iter().chain(rule.also) {
            let (expected, found) = (draft.build(meaning)?, draft.build(result)?);
            if draft.claim.graph.width(expected) != draft.claim.graph.width(found) {
                return None;
            }
            let lanes = draft.ty(meaning)?.lanes();
            draft.claim.agree(expected, found, (rule.effect == Effect::Refine).then_some(lanes), None);
        }
        let mut claim = draft.claim;
        let root = claim.agreements[0].found;
        let nested = claim.graph.filled.iter().filter(|filled| filled.value != root);
        let nested: Vec<_> = nested.map(|filled| (filled.with_zeros, filled.value, filled.instruction)).collect();
        for (expected, found, instruction) in nested {
            claim.agree(expected, found, None, Some(&instruction.name));
        }
        claim.drop_idle_modes();
        Some(claim)
    }

    /// The claim that the guards confine each of some variables to its list of values, which rises from 0.
    pub fn is_listed(unknowns: &Unknowns, instance: Instance, lists: &[(TermId, Vec<Bits>)]) -> Option<Self> {
        let mut draft = Draft::new(unknowns, instance)?;
        for (variable, values) in lists {
            let (lane, graph) = (draft.lanes(*variable)?[0], &mut draft.claim.graph);
            let dense = values.iter().zip(0..).take_while(|(bits, at)| bits.to_u128() == Some(*at)).count();
            let (is_small, yes) = (graph.apply_to(Op::Ule, lane, dense as i128 - 1), graph.constant(true.into()));
            let listed = values[dense..].iter().fold(is_small, |others, bits| {
                let value = graph.constant(bits.clone());
                let same = graph.apply(Op::Eq, &[lane, value]);
                graph.apply(Op::Or, &[others, same])
            });
            draft.claim.agree(yes, listed, None, None);
        }
        draft.claim.drop_idle_modes();
        Some(draft.claim)
    }

    pub fn goals(&self) -> impl Iterator<Item = Goal> {
        self.agreements.iter().flat_map(|agreement| agreement.goals.iter().copied())
    }

    /// The steps whose values decide the claim.
    pub fn roots(&self) -> impl Iterator<Item = StepId> {
        let of_goal = |goal| match goal {
            Goal::Holds(bit) => vec![bit],
            Goal::Allows { loose, result } => {
                self.graph.application(loose).into_iter().flat_map(|(_, operands)| operands).chain([result]).collect()
            }
        };
        self.assumptions.iter().copied().chain(self.goals().flat_map(of_goal))
    }

    /// Whether both sides came out as the same steps.
    pub fn is_trivial(&self) -> bool {
        self.goals().next().is_none()
    }

    /// Whether the right side brings in an approximation, and so is right only by virtue of its error bound.
    pub fn rests_on_accuracy(&self) -> bool {
        let in_left = self.graph.uses([self.agreements[0].expected]);
        self.graph.steps().iter().zip(in_left).any(|(step, uses)| {
            matches!(step, Step::Apply(operation, _) if uses == 0 && operation.op.exactness() == Exactness::Approximate)
        })
    }

    /// `refined` gives the lanes of a loose operation for which any allowed result will do.
    fn agree(&mut self, expected: StepId, found: StepId, refined: Option<u32>, instruction: Option<&'static str>) {
        let graph = &mut self.graph;
        let goals = if let Some(lanes) = refined {
            let pairs = graph.split(expected, lanes).into_iter().zip(graph.split(found, lanes));
            pairs.filter(|(a, b)| a != b).map(|(loose, result)| Goal::Allows { loose, result }).collect()
        } else {
            let holds = may_give(graph, &graph.uses([expected]), expected, found);
            Vec::from_iter(graph.as_constant(holds).is_none_or(|bit| bit.is_zero()).then_some(Goal::Holds(holds)))
        };
        self.agreements.push(Agreement { expected, found, instruction, goals });
    }

    fn drop_idle_modes(&mut self) {
        let mut formats = Vec::new();
        for step in self.graph.steps() {
            if let Step::Apply(Operation { op, ty, .. }, operands) = step
                && !matches!(op.domain(), Domain::Int | Domain::Sign)
                && *op != Op::Fpclass
            {
                let widths = [ty.width(), self.graph.width(operands[0])];
                formats.extend(widths.into_iter().filter_map(|width| Format::of_width(width, ty.has_bfloat())));
            }
        }
        let effect = |mode: &FloatMode| formats.iter().map(|&format| mode.flushes(format)).collect::<Vec<_>>();
        self.modes.sort_by_cached_key(effect);
        self.modes.dedup_by_key(|mode| effect(mode));
    }
}

/// A bit that says whether `expected` may have the value `found`. A NaN that arithmetic makes may be any quiet one, as
/// long as it is used once and only moved or given a sign on its way out.
fn may_give(graph: &mut Graph, uses: &[u32], expected: StepId, found: StepId) -> StepId {
    let Some((operation, operands)) = graph.application(expected).filter(|_| expected != found) else {
        return graph.apply(Op::Eq, &[expected, found]);
    };
    let ty = operation.ty;
    match operation.op {
        _ if uses[expected as usize] > 1 => graph.apply(Op::Eq, &[expected, found]),
        Op::Concat => {
            let low = graph.width(operands[0]);
            let parts = [graph.slice(found, 0, low), graph.slice(found, low, ty.width() - low)];
            let both = [0, 1].map(|at| may_give(graph, uses, operands[at], parts[at]));
            graph.apply(Op::And, &both)
        }
        Op::Select => {
            let [first, second] = [1, 2].map(|at| may_give(graph, uses, operands[at], found));
            graph.apply(Op::Select, &[operands[0], first, second])
        }
        Op::Fneg => {
            let negated = graph.lane(operation, &[found]);
            may_give(graph, uses, operands[0], negated)
        }
        Op::Fabs | Op::Copysign => {
            let negated = graph.lane(Operation::new(Op::Fneg, ty), &[found]);
            let either = [found, negated].map(|value| may_give(graph, uses, operands[0], value));
            let signs = [expected, found].map(|value| graph.slice(value, ty.width() - 1, 1));
            let both = [graph.apply(Op::Or, &either), graph.apply(Op::Eq, &signs)];
            graph.apply(Op::And, &both)
        }
        op if op.domain() == Domain::Float => {
            let quiet = [expected, found].map(|value| graph.is_in(ty, value, FloatClasses::QUIET_NAN));
            let either = [graph.apply(Op::Eq, &[expected, found]), graph.apply(Op::And, &quiet)];
            graph.apply(Op::Or, &either)
        }
        _ => graph.apply(Op::Eq, &[expected, found]),
    }
}

/// A number of the rule.
#[derive(Clone, Copy)]
enum Quantity {
    Known(i128),
    Open(StepId),
}

/// A claim while it is built. A method gives `None` where the rule would not fire.
struct Draft<'u> {
    unknowns: &'u Unknowns<'u>,
    claim: Claim,
    /// The values of the `:where` variables that depend on open constants.
    open: Vec<(Dim, StepId)>,
}

impl<'u> Draft<'u> {
    /// A claim with its assumptions and no goals.
    fn new(unknowns: &'u Unknowns, instance: Instance) -> Option<Self> {
        let modes = (0..4).map(|bits| FloatMode { flush_f32: bits & 1 != 0, flush_f16_f64: bits & 2 != 0 }).collect();
        let claim = Claim { instance, graph: Graph::default(), assumptions: Vec::new(), agreements: Vec::new(), modes };
        let mut this = Self { unknowns, claim, open: Vec::new() };
        for (id, _) in unknowns.rule.terms.iter().filter(|(_, term)| matches!(term.kind, Kind::Variable(_))) {
            this.bindings().values[id.index()] = Some(this.variable(id)?);
        }
        for definition in &unknowns.rule.definitions {
            this.define(definition)?;
        }
        for guard in unknowns.guards() {
            this.guard(guard)?;
        }
        let Claim { graph, assumptions, modes, .. } = &mut this.claim;
        let refuted = assumptions.iter().any(|&bit| graph.as_constant(bit).is_some_and(|bit| bit.is_zero()));
        assumptions.retain(|&bit| graph.as_constant(bit).is_none());
        (!refuted && !modes.is_empty()).then_some(this)
    }

    fn bindings(&mut self) -> &mut Bindings<StepId> {
        &mut self.claim.instance.bindings
    }

    fn ty(&self, term: TermId) -> Option<Type> {
        self.claim.instance.bindings.ty(self.unknowns.rule.terms[term].shape)
    }

    fn arithmetic(&mut self) -> Arithmetic<'_> {
        Arithmetic { graph: &mut self.claim.graph, assumptions: &mut self.claim.assumptions }
    }

    /// Each lane is an input of its own, unless the variable is read as a number and so the same in all.
    fn variable(&mut self, id: TermId) -> Option<StepId> {
        let (ty, Claim { graph, instance, .. }) = (self.ty(id)?, &mut self.claim);
        let lanes = match instance.constants.iter().find(|(variable, _)| *variable == id) {
            Some((_, bits)) => vec![graph.constant(bits.clone()); ty.lanes() as usize],
            None if self.unknowns.read.contains(&id) => vec![graph.input(ty.width()); ty.lanes() as usize],
            None => (0..ty.lanes()).map(|_| graph.input(ty.width())).collect(),
        };
        Some(graph.join(&lanes))
    }

    fn define(&mut self, clause: &Definition) -> Option<()> {
        match (self.unknowns.defines(clause), self.quantity(&clause.value)?) {
            (Some(slot), Quantity::Known(value)) => self.bindings().slots[slot] = value,
            (Some(slot), Quantity::Open(step)) => self.open.push((Dim::Slot(slot as u16), step)),
            (None, value) => {
                let (expected, value) = (self.number(&clause.variable)?, self.step(value));
                self.arithmetic().assume(Op::Eq, expected, value);
            }
        }
        Some(())
    }

    /// Builds a term as the saturator would, but for the literals that depend on open constants.
    fn build(&mut self, id: TermId) -> Option<StepId> {
        let terms = &self.unknowns.rule.terms;
        if let Some(built) = self.bindings().values[id.index()] {
            return Some(built);
        }
        for &operand in &terms[id].operands {
            self.build(operand)?;
        }
        if let Kind::Number(number) = &terms[id].kind
            && let Quantity::Open(number) = self.quantity(number)?
        {
            let (ty, graph) = (self.ty(id)?, &mut self.claim.graph);
            let lanes = vec![graph.resize(number, ty.width(), Op::Sext); ty.lanes() as usize];
            self.claim.instance.bindings.values[id.index()] = Some(graph.join(&lanes));
        }
        terms.build(id, &mut self.claim.instance.bindings, &mut self.claim.graph)
    }

    fn lanes(&mut self, term: TermId) -> Option<Vec<StepId>> {
        let (value, ty) = (self.build(term)?, self.ty(term)?);
        Some(self.claim.graph.split(value, ty.lanes()))
    }

    fn quantity(&mut self, number: &Number) -> Option<Quantity> {
        Some(match number {
            Number::Literal(value) => Quantity::Known(*value),
            Number::Dim(dim) => match self.open.iter().find(|(known, _)| known == dim) {
                Some(&(_, step)) => Quantity::Open(step),
                None => Quantity::Known(self.bindings().dim(*dim)),
            },
            Number::Value { of, signed } => {
                let lanes = self.lanes(*of)?;
                let Claim { graph, instance, .. } = &self.claim;
                if lanes.iter().all(|&lane| graph.as_constant(lane).is_some()) {
                    return self.unknowns.rule.terms.number(number, &instance.bindings, graph).map(Quantity::Known);
                }
                let mut arithmetic = self.arithmetic();
                lanes[1..].iter().for_each(|&lane| arithmetic.assume(Op::Eq, lanes[0], lane));
                Quantity::Open(arithmetic.value(lanes[0], *signed))
            }
            Number::Call(function, arguments) => {
                let arguments: Vec<_> = arguments.iter().map(|number| self.quantity(number)).collect::<Option<_>>()?;
                let known =
                    |argument: &Quantity| if let Quantity::Known(value) = *argument { Some(value) } else { None };
                if let Some(values) = arguments.iter().map(known).collect::<Option<Vec<_>>>() {
                    return function.apply(&values).map(Quantity::Known);
                }
                let arguments: Vec<_> = arguments.into_iter().map(|argument| self.step(argument)).collect();
                Quantity::Open(match numbers::encoding(function) {
                    Some(encode) => encode(&mut self.arithmetic(), &arguments),
                    None => self.claim.graph.input(NUMBER_BITS),
                })
            }
        })
    }

    fn step(&mut self, quantity: Quantity) -> StepId {
        match quantity {
            Quantity::Known(value) => self.arithmetic().literal(value),
            Quantity::Open(step) => step,
        }
    }

    fn number(&mut self, number: &Number) -> Option<StepId> {
        let quantity = self.quantity(number)?;
        Some(self.step(quantity))
    }

    fn guard(&mut self, guard: &Guard) -> Option<()> {
        match guard {
            Guard::Holds(number) => match self.quantity(number)? {
                Quantity::Known(value) => return (value != 0).then_some(()),
                Quantity::Open(step) => self.arithmetic().assume_nonzero(step),
            },
            Guard::Has(property, of, number) => {
                let number = self.number(number)?;
                self.arithmetic().assume_at_most(number, u64::MAX.into());
                for lane in self.lanes(*of)? {
                    let holds = has(&mut self.claim.graph, *property, lane, number)?;
                    self.claim.assumptions.push(holds);
                }
            }
            Guard::Disjoint(a, b) => {
                let both = [self.build(*a)?, self.build(*b)?];
                let common = self.claim.graph.apply(Op::And, &both);
                self.claim.assumptions.push(self.claim.graph.apply_to(Op::Eq, common, 0));
            }
            Guard::Flushes(width, wanted) => {
                if let Quantity::Known(width) = self.quantity(width)? {
                    let format = Format::of_width(width.try_into().ok()?, false)?;
                    self.claim.modes.retain(|mode| mode.flushes(format) == *wanted);
                }
            }
            Guard::Constant(_) | Guard::Uniform(_) | Guard::Structural(..) | Guard::Unless(_) => {}
        }
        Some(())
    }
}

/// A bit that says whether a lane has a property. The number is not negative.
fn has(graph: &mut Graph, property: Property, lane: StepId, number: StepId) -> Option<StepId> {
    let width = graph.width(lane);
    Some(match property {
        Property::ZeroBits => {
            let mask = graph.resize(number, width, Op::Zext);
            let masked = graph.apply(Op::And, &[lane, mask]);
            graph.apply_to(Op::Eq, masked, 0)
        }
        Property::Never => {
            Format::of_width(width, false)?;
            let classes = graph.resize(number, 32, Op::Zext);
            let is_in = graph.lane(Operation::new(Op::Fpclass, Type::scalar(width)), &[lane, classes]);
            graph.apply_to(Op::Eq, is_in, 0)
        }
        Property::FitsUnsigned | Property::FitsSigned => {
            let extension = if property == Property::FitsSigned { Op::Sext } else { Op::Zext };
            let fits = |graph: &mut Graph, bits: u32| {
                let low = if bits == 0 { graph.integer(1, 0) } else { graph.slice(lane, 0, bits.min(width)) };
                let extended = graph.resize(low, width, extension);
                graph.apply(Op::Eq, &[lane, extended])
            };
            if let Some(bits) = graph.as_constant(number) {
                return Some(fits(graph, bits.low_u64().min(width.into()) as u32));
            }
            let (number, always) = (graph.resize(number, u64::BITS, Op::Zext), fits(graph, width));
            (0..width).fold(always, |otherwise, bits| {
                let operands = [graph.apply_to(Op::Eq, number, bits.into()), fits(graph, bits), otherwise];
                graph.apply(Op::Select, &operands)
            })
        }
    })
}

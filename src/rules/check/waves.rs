//! Testing the rules whose operations look across lanes, on a whole wave under many masks.
//!
//! This is also where those operations get their meaning, since no value of one lane can give it.

use fastrand::Rng;
use hashbrown::HashMap;

use crate::ops::{Bits, Combiner, Domain, Env, FloatClasses, Format, Op, Operation, Role, Type};
use crate::rules::Rule;
use crate::rules::guard::Guard;
use crate::source::Diagnostic;
use crate::target::{Dpp, Feed, Inliner, Swizzle, addressed_lane};
use crate::term::{Bindings, Builder, Dim, Kind, Number, Program, Step, StepId, TermId};

const LANES: usize = 64;
const TRIALS: usize = 400;

/// Full, single lanes, alternating, and half empty. The others are random.
const MASKS: [u64; 7] =
    [u64::MAX, 1, 1 << 63, 0x5555_5555_5555_5555, 0xaaaa_aaaa_aaaa_aaaa, 0xffff_ffff, u64::MAX << 32];

type Lanes = Vec<Bits>;

/// Whether a rule has an operation that looks across lanes.
pub fn crosses_lanes(rule: &Rule) -> bool {
    rule.terms.iter().any(|(_, term)| matches!(term.kind, Kind::Op { op, .. } if op.domain() == Domain::Wave))
}

/// Fails with a counterexample, or if the rule was never seen to fire.
pub fn test(rule: &Rule) -> Result<(), Diagnostic> {
    let (mut rng, mut passed) = (Rng::with_seed(0), 0);
    for _ in 0..TRIALS {
        let exec = MASKS.get(passed).copied().unwrap_or_else(|| rng.u64(..) & rng.u64(..) | 1 << rng.u32(..64));
        let Some(trial) = Trial::new(rule, exec, &mut rng)? else { continue };
        let mut wave = Wave { program: &trial.program, inputs: &trial.inputs, exec, known: HashMap::new() };
        let [expected, found] = trial.sides.map(|side| wave.value(side, false));
        let is_nan = |bits: &Bits| {
            let format = Format::of_width(bits.width(), false).filter(|_| trial.floats);
            format.is_some_and(|format| format.classify(bits.low_u64()).meets(FloatClasses::NAN))
        };
        let differs =
            |&lane: &usize| expected[lane] != found[lane] && !(is_nan(&expected[lane]) && is_nan(&found[lane]));
        if let Some(lane) = active(exec).find(differs) {
            let (left, right) = (&expected[lane], &found[lane]);
            let place = format!("with EXEC {exec:#x}, lane {lane} gets {left} on the left and {right} on the right");
            return Err(rule.diagnose(format!("the rule `{}` is false: {place}", rule.name)));
        }
        passed += 1;
        if passed == 4 * MASKS.len() {
            return Ok(());
        }
    }
    if passed > 0 { Ok(()) } else { Err(rule.diagnose(format!("no wave was found on which `{}` fires", rule.name))) }
}

fn active(exec: u64) -> impl Iterator<Item = usize> {
    (0..LANES).filter(move |lane| exec >> lane & 1 == 1)
}

/// Both sides at some types and parameters, and what each lane gives them.
struct Trial {
    program: Program,
    sides: [StepId; 2],
    inputs: Vec<Lanes>,
    floats: bool,
}

impl Trial {
    fn new(rule: &Rule, exec: u64, rng: &mut Rng) -> Result<Option<Self>, Diagnostic> {
        let (terms, mut builder) = (&rule.terms, Inliner::default());
        let mut bindings = Bindings::new(terms);
        bindings.slots.fill(if rng.bool() { 32 } else { 64 });
        // The variables that hold EXEC, and the others that are the same in all lanes.
        let (mut masks, mut uniform): (Vec<TermId>, Vec<TermId>) = Default::default();
        for (_, term) in terms.iter() {
            if let Dim::Slot(lanes) = term.shape.lanes {
                bindings.slots[usize::from(lanes)] = 1;
            }
            let Kind::Op { op, parameter, .. } = &term.kind else { continue };
            if let &Number::Dim(Dim::Slot(slot)) = parameter {
                bindings.slots[usize::from(slot)] = match op {
                    Op::Dpp => rng.i128(0..0x144) | rng.i128(0..0x200) << 12,
                    Op::Swizzle => rng.i128(0..1 << 16),
                    Op::CountBelow | Op::ReadLane | Op::Permute => rng.i128(0..2),
                    _ => rng.i128(0..12),
                };
            }
            let roles = op.operands().iter().zip(&term.operands);
            masks.extend(
                roles.filter(|&(&role, _)| role == Role::Mask || *op == Op::FirstActive).map(|(_, &mask)| mask),
            );
            uniform.extend(
                term.operands
                    .get(usize::from(*op == Op::ReadLane))
                    .filter(|_| matches!(op, Op::ReadLane | Op::LaneBit)),
            );
        }
        for definition in &rule.definitions {
            let (&Number::Dim(Dim::Slot(slot)), Some(value)) =
                (&definition.variable, terms.number(&definition.value, &bindings, &builder))
            else {
                return Ok(None);
            };
            bindings.slots[usize::from(slot)] = value;
        }
        for guard in &rule.guards {
            match guard {
                Guard::Holds(number) if terms.number(number, &bindings, &builder).is_none_or(|holds| holds == 0) => {
                    return Ok(None);
                }
                Guard::Uniform(variable) => uniform.push(*variable),
                Guard::Holds(_) | Guard::Unless(_) | Guard::Structural(..) => {}
                _ => {
                    return Err(
                        rule.diagnose("a rule that looks across lanes takes only numbers and `uniform` as guards")
                    );
                }
            }
        }
        let mut widths = Vec::new();
        for (id, term) in terms.iter().filter(|(_, term)| matches!(term.kind, Kind::Variable(_))) {
            let Some(width) = bindings.ty(term.shape).map(Type::bits) else { return Ok(None) };
            bindings.values[id.index()] = Some(builder.0.push(Step::Input { index: widths.len(), width }));
            widths.push((id, width));
        }
        let [Some(left), Some(right)] =
            [rule.left, rule.right].map(|side| terms.build(side, &mut bindings, &mut builder))
        else {
            return Ok(None);
        };
        let combiners = builder
            .0
            .steps()
            .iter()
            .filter_map(|step| if let Step::Apply(operation, _) = step { operation.combiner() } else { None });
        let combiners: Vec<Combiner> = combiners.collect();
        let input = |(id, width): (TermId, u32)| match () {
            () if masks.contains(&id) => vec![Bits::new(width, exec.into()); LANES],
            () if uniform.contains(&id) => vec![sample(width, &combiners, rng); LANES],
            () => (0..LANES).map(|_| sample(width, &combiners, rng)).collect(),
        };
        let (inputs, floats) =
            (widths.into_iter().map(input).collect(), combiners.iter().any(|it| it.op().domain() == Domain::Float));
        Ok((builder.width(left) == builder.width(right)).then_some(Self {
            program: builder.0,
            sides: [left, right],
            inputs,
            floats,
        }))
    }
}

fn sample(width: u32, combiners: &[Combiner], rng: &mut Rng) -> Bits {
    match (Format::of_width(width, false), rng.u8(..8)) {
        // Small integers have the same sum in any order.
        (Some(format), _) if combiners.contains(&Combiner::Fsum) => {
            Bits::new(width, format.from_f64(rng.i16(-999..999).into()).into())
        }
        (_, 0) => Bits::ones(width).lshr(rng.u32(..width)),
        (_, 1) => Bits::ones(width).shl(rng.u32(..width)),
        (_, 2) => Bits::new(width, rng.u128(..)).or(&Bits::ones(width).lshr(1).shl(rng.u32(..width))),
        _ => Bits::new(width, rng.u128(..)),
    }
}

struct Wave<'a> {
    program: &'a Program,
    inputs: &'a [Lanes],
    exec: u64,
    known: HashMap<(StepId, bool), Lanes>,
}

impl Wave<'_> {
    /// A step in each lane, computed with all lanes active or only with those of EXEC.
    fn value(&mut self, step: StepId, whole: bool) -> Lanes {
        if let Some(known) = self.known.get(&(step, whole)) {
            return known.clone();
        }
        let mut lanes = match &self.program.steps()[step as usize] {
            Step::Input { index, .. } => self.inputs[*index].clone(),
            Step::Constant(bits) => vec![bits.clone(); LANES],
            Step::Apply(operation, operands) => {
                let inner = operation.mode_of_operand().unwrap_or(whole);
                let operands: Vec<Lanes> = operands.iter().map(|&operand| self.value(operand, inner)).collect();
                let exec = if whole { u64::MAX } else { self.exec };
                let lane = |lane| match operation.op.domain() {
                    Domain::Wave => across(*operation, &operands, lane, exec),
                    _ => operation
                        .eval(&Vec::from_iter(operands.iter().map(|lanes| lanes[lane].clone())), &Env::default()),
                };
                (0..LANES).map(lane).collect()
            }
        };
        // What was computed for the active lanes is not in the others.
        if matches!(self.program.steps()[step as usize], Step::Apply(Operation { op: Op::Active, .. }, _)) {
            active(!self.exec).for_each(|lane| lanes[lane] = lanes[lane].not());
        }
        self.known.insert((step, whole), lanes.clone());
        lanes
    }
}

/// The result in one lane, where `exec` holds the lanes that run.
fn across(operation: Operation, operands: &[Lanes], lane: usize, exec: u64) -> Bits {
    let (Operation { op, ty, parameter }, width) = (operation, operation.ty.bits());
    let number = |operand: usize, lane: usize| operands[operand][lane].low_u64();
    let read = |operand: usize, from: u32| {
        if exec >> from & 1 == 1 { operands[operand][from as usize].clone() } else { Bits::zero(width) }
    };
    match (op, operation.combiner()) {
        (_, Some(combiner)) => {
            let end = match op {
                Op::WaveReduce | Op::LoopReduce => LANES,
                Op::WaveScan => lane + 1,
                _ => lane,
            };
            let combine = |all, lane: usize| {
                Operation::new(combiner.op(), ty).eval(&[all, operands[0][lane].clone()], &Env::default())
            };
            active(number(1, lane))
                .take_while(|&lane| lane < end)
                .fold(combiner.identity(width).expect("it was accepted"), combine)
        }
        (Op::CountBelow, _) => {
            operation.count_below(&[operands[0][lane].clone(), operands[1][lane].clone()], lane as u32)
        }
        (Op::LaneBit, _) => Bits::new(1, (number(0, lane) >> lane & 1).into()),
        (Op::FirstActive, _) => Bits::new(1, (active(number(0, lane)).next() == Some(lane)).into()),
        (Op::Dpp, _) => match Dpp::from_parameter(parameter).map_or(Feed::Skipped, |dpp| dpp.feed(lane as u32, exec)) {
            Feed::Lane(from) => read(1, from),
            Feed::Zero => Bits::zero(width),
            Feed::Skipped => operands[0][lane].clone(),
        },
        (Op::ReadLane, _) => operands[0][number(1, lane) as usize % LANES].clone(),
        (Op::Swizzle, _) => read(0, Swizzle(parameter as u16).source(lane as u32)),
        (Op::Permute, _) if parameter == 1 => read(1, addressed_lane(number(0, lane) as u32)),
        (Op::Permute, _) => {
            let sender = active(exec).filter(|&from| addressed_lane(number(0, from) as u32) as usize == lane).last();
            sender.map_or(Bits::zero(width), |from| read(1, from as u32))
        }
        _ => operands[0][lane].clone(),
    }
}

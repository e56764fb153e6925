//! Checking the rules whose operations look across lanes, on a whole wave.
//!
//! A wave of 32 lanes is taken as one of 64 whose upper half is never active.

mod evaluate;
mod products;
mod sides;

use fastrand::Rng;
use hashbrown::HashMap;

use super::{Obstacle, Verdict};
use crate::ops::{Bits, Combiner, Domain, FloatClasses, Format, Op};
use crate::rules::Rule;
use crate::source::Diagnostic;
use crate::target::Processor;
use crate::term::Kind;
use evaluate::Wave;
use sides::{Input, Sides};

const LANES: usize = 64;
const TRIALS: usize = 400;

/// Full, single lanes, alternating, and half empty. The others are random.
const MASKS: [u64; 7] =
    [u64::MAX, 1, 1 << 63, 0x5555_5555_5555_5555, 0xaaaa_aaaa_aaaa_aaaa, 0xffff_ffff, u64::MAX << 32];

/// Whether a rule has an operation that looks across lanes.
pub fn crosses_lanes(rule: &Rule) -> bool {
    rule.terms.iter().any(|(_, term)| matches!(term.kind, Kind::Op { op, .. } if op.domain() == Domain::Wave))
}

/// Tests a rule, and proves it if it only regroups what lanes are combined.
pub fn verdict(rule: &Rule) -> Result<Verdict, Diagnostic> {
    test(rule)?;
    Ok(products::prove(rule, lanes_of(rule)).map_or(Verdict::Tested(Obstacle::Lanes), Verdict::Proved))
}

/// Fails with a counterexample, or if the rule was never seen to fire.
pub fn test(rule: &Rule) -> Result<(), Diagnostic> {
    let (mut rng, mut passed, lanes) = (Rng::with_seed(0), 0, lanes_of(rule));
    for _ in 0..TRIALS {
        let exec = MASKS.get(passed).copied().unwrap_or_else(|| rng.u64(..) & rng.u64(..) | 1 << rng.u32(..64));
        let exec = if lanes == LANES { exec } else { (exec | exec >> lanes) & u64::MAX >> lanes };
        let width = if rng.bool() { 32 } else { 64 };
        let parameter = |op| match op {
            Op::Dpp => rng.i128(0..0x170) | rng.i128(0..0x200) << 12,
            Op::Swizzle => rng.i128(0..1 << 16),
            Op::CountBelow | Op::ReadLane | Op::Permute => rng.i128(0..2),
            _ => rng.i128(0..12),
        };
        let Some(sides) = Sides::of(rule, width, parameter)? else { continue };
        let combiners: Vec<Combiner> = sides.combiners().collect();
        let input = |&(input, width): &(Input, u32)| match input {
            Input::Exec => vec![Bits::new(width, exec.into()); LANES],
            Input::Uniform => vec![sample(width, &combiners, &mut rng); LANES],
            Input::Varying => (0..LANES).map(|_| sample(width, &combiners, &mut rng)).collect(),
        };
        let inputs: Vec<_> = sides.inputs.iter().map(input).collect();
        let mut wave = Wave { program: &sides.program, inputs: &inputs, exec, known: HashMap::new() };
        let [expected, found] = sides.roots.map(|side| wave.value(side, false));
        let floats = combiners.iter().any(|it| it.op().domain() == Domain::Float);
        let is_nan = |bits: &Bits| {
            let format = Format::of_width(bits.width(), false).filter(|_| floats);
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

/// The most lanes of a wave on which a rule may fire.
fn lanes_of(rule: &Rule) -> usize {
    let able = Processor::all().iter().filter(|processor| processor.features.contains(rule.needs));
    able.map(|processor| processor.lanes as usize).max().unwrap_or(LANES)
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

//! The arguments of a wave's lanes, and which lanes are active.

use fastrand::Rng;
use hashbrown::HashMap;

use super::buffers::Buffers;
use super::inputs::{Landmark, Sampler, Temper, into_range, pick};
use super::subject::Subject;
use super::value::{Scalar, Shape};
use crate::ir::{Function, Parameter};
use crate::ops::{Bits, Format};
use crate::target::Space;

/// A wave tries only one value of an `inreg` argument, so where there is one, this many waves of a few lanes follow.
const SPARSE_WAVES: u32 = 15;

/// The masks of the calls that stand for one wave. Every other wave is full, and the rest have a run or a random set.
pub(super) fn entry_masks(function: &Function, lanes: u32, wave: u32, rng: &mut Rng) -> Vec<u64> {
    let all = u64::MAX >> (u64::BITS - lanes);
    let first = match wave % 8 {
        1 => all >> rng.u32(1..lanes),
        5 => all << rng.u32(1..lanes) & all,
        3 | 7 => rng.u64(1..=all),
        _ => all,
    };
    let sparse = if function.parameters.iter().any(is_uniform) { SPARSE_WAVES } else { 0 };
    [first].into_iter().chain((0..sparse).map(|_| 1 << rng.u32(..lanes) | 1 << rng.u32(..lanes))).collect()
}

fn is_uniform(parameter: &Parameter) -> bool {
    parameter.attributes.has("inreg")
}

/// Values for some scalars, by parameter and position in it.
type Plan = HashMap<(usize, usize), Bits>;

/// Draws the arguments of one wave.
pub(super) struct Arguments<'a> {
    subject: &'a Subject<'a>,
    sampler: &'a Sampler,
    /// The memory behind the pointers so far.
    pub buffers: Buffers<'a>,
    /// Which parameters all lanes share, and their values once one lane has them.
    is_shared: Vec<bool>,
    uniform: Vec<Option<Bits>>,
}

impl<'a> Arguments<'a> {
    pub fn new(subject: &'a Subject<'a>, sampler: &'a Sampler, buffers: Buffers<'a>) -> Self {
        let is_shared = subject.function.parameters.iter().map(is_uniform).collect();
        Self { subject, sampler, buffers, is_shared, uniform: vec![None; subject.parameters.len()] }
    }

    /// Makes all lanes share the first pointer too, so that their atomics on it race.
    pub fn contend(&mut self) {
        let is_pointer = |shape: &Shape| matches!(shape.scalars().next(), Some(Scalar::Pointer(_)));
        if let Some(at) = self.subject.parameters.iter().position(is_pointer) {
            self.is_shared[at] = true;
        }
    }

    /// Makes the shared arguments of one lane those of all that follow.
    pub fn share(&mut self, arguments: &[Bits]) {
        self.uniform =
            self.is_shared.iter().zip(arguments).map(|(shared, bits)| shared.then(|| bits.clone())).collect();
    }

    /// Now and then, scalars that go together: the operands of a hard division, or zeros in all lanes but one, which
    /// leave few roundings to account for.
    fn plan(&self, rng: &mut Rng) -> Plan {
        let scalars = || {
            let shapes = self.subject.parameters.iter().enumerate();
            shapes.flat_map(|(at, shape)| shape.scalars().enumerate().map(move |(position, it)| ((at, position), it)))
        };
        let mut plan = Plan::new();
        match rng.u32(..8) {
            0..3 if self.sampler.divides => {
                for ((at, position), scalar) in scalars() {
                    let Scalar::Integer(width) = scalar else { continue };
                    if !plan.contains_key(&(at, position)) {
                        let next = self.subject.parameters.get(at + 1).and_then(|shape| shape.scalars().nth(position));
                        let has_divisor = next == Some(scalar);
                        let [dividend, divisor] = self.sampler.hard_division(width, has_divisor, rng);
                        plan.insert((at, position), dividend);
                        plan.extend(has_divisor.then_some(((at + 1, position), divisor)));
                    }
                }
            }
            3 => {
                let kept = rng.u32(..=scalars().map(|((_, position), _)| position as u32).max().unwrap_or(0)) as usize;
                let others = scalars().filter(|((_, position), _)| *position != kept);
                plan.extend(others.map(|(place, scalar)| (place, Bits::zero(scalar.width()))));
            }
            _ => {}
        }
        plan
    }

    /// The arguments of one lane.
    pub fn draw(&mut self, temper: Temper, rng: &mut Rng) -> Vec<Bits> {
        let Subject { function, parameters, .. } = self.subject;
        let shared = parameters.iter().zip(&self.uniform).filter_map(|(shape, bits)| Some(shape.split(bits.as_ref()?)));
        let mut numbers: Vec<Landmark> =
            shared.flatten().filter(|(scalar, _)| !matches!(scalar, Scalar::Pointer(_))).collect();

        // Pointers come last, so that what they point to can hold the numbers.
        let mut drawn: Vec<Vec<Result<Bits, Space>>> = Vec::with_capacity(parameters.len());
        let planned = if temper == Temper::Wild { self.plan(rng) } else { Plan::new() };
        for (at, (shape, parameter)) in parameters.iter().zip(&function.parameters).enumerate() {
            let uniform = &self.uniform[at];
            let number = |(position, scalar)| {
                if let Scalar::Pointer(space) = scalar {
                    return Err(space);
                }
                let planned = planned.get(&(at, position)).cloned();
                let mut bits = planned.unwrap_or_else(|| self.sampler.draw(scalar, &numbers, temper, rng));
                if let Some(range) = parameter.attributes.range() {
                    bits = into_range(bits, range, rng);
                }
                if self.subject.passes_as_float(at)
                    && scalar == Scalar::Float(Format::F16)
                    && Format::F16.is_nan(bits.low_u64())
                {
                    bits = bits.and(&Bits::new(16, 0xfc00));
                }
                numbers.push((scalar, bits.clone()));
                Ok(bits)
            };
            drawn.push(match uniform {
                Some(bits) => vec![Ok(bits.clone())],
                None => shape.scalars().enumerate().map(number).collect(),
            });
        }

        let may_alias = !function.parameters.iter().any(|parameter| parameter.attributes.has("noalias"));
        let mut pointers = Vec::new();
        let mut pointer = |space: Space| {
            let earlier = pick(&pointers, rng).filter(|&&(known, _)| known == space && may_alias && rng.u32(..8) == 0);
            let address = earlier.map_or_else(|| self.buffers.allocate(space, &numbers, rng), |&(_, address)| address);
            pointers.push((space, address));
            Bits::new(Scalar::Pointer(space).width(), address.into())
        };
        drawn.into_iter().map(|parts| Bits::join(parts.into_iter().map(|it| it.unwrap_or_else(&mut pointer)))).collect()
    }
}

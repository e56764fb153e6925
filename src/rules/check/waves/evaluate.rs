//! The meaning of the operations that look across lanes, which no value of one lane can give.

use hashbrown::HashMap;

use super::{LANES, active};
use crate::ops::{Bits, Domain, Env, Op, Operation};
use crate::target::{Dpp, Feed, RowPermute, Swizzle, addressed_lane};
use crate::term::{Program, Step, StepId};

pub type Lanes = Vec<Bits>;

pub struct Wave<'a> {
    pub program: &'a Program,
    pub inputs: &'a [Lanes],
    pub exec: u64,
    pub known: HashMap<(StepId, bool), Lanes>,
}

impl Wave<'_> {
    /// A step in each lane, computed with all lanes active or only with those of EXEC.
    pub fn value(&mut self, step: StepId, whole: bool) -> Lanes {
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
        (Op::RowPermute, _) => match RowPermute::from_parameter(parameter).feed(lane as u32, number(2, lane), exec) {
            Feed::Lane(from) => operands[1][from as usize].clone(),
            Feed::Zero => Bits::zero(width),
            Feed::Skipped => operands[0][lane].clone(),
        },
        (Op::OtherHalf, _) => operands[0][lane ^ 32].clone(),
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

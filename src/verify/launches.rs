//! The inputs of a kernel: launches.

use fastrand::Rng;
use hashbrown::HashSet;

use super::Verdict;
use super::arguments::Arguments;
use super::buffers::Buffers;
use super::comparison::{Comparison, Party, is_telling};
use super::dispatch::{Dispatch, Item};
use super::inputs::{Temper, pick};
use super::interpreter::{Edge, Outcome, Scene, Stop};
use super::memory::{Block, Region};
use super::value::Scalar;
use crate::ops::Bits;

/// The work-items of a work-group and the work-groups of each launch, in turn. The small ones come first, since they
/// are quick to explain; most have a wave that is partly filled.
const SIZES: [(u32, u32); 16] = [
    (1, 1),
    (3, 1),
    (2, 2),
    (12, 1),
    (64, 1),
    (30, 2),
    (96, 1),
    (4, 1),
    (64, 2),
    (130, 1),
    (8, 3),
    (1, 1),
    (48, 1),
    (256, 1),
    (20, 1),
    (70, 2),
];

/// The tempers of the arguments and of memory, which attempts take in turn.
const TEMPERS: [(Temper, Temper); 6] = [
    (Temper::Wild, Temper::Wild),
    (Temper::Roomy, Temper::Wild),
    (Temper::Roomy, Temper::Tiny),
    (Temper::Roomy, Temper::Tame),
    (Temper::Tame, Temper::Wild),
    (Temper::Tame, Temper::Tame),
];
/// How often inputs are drawn for one launch.
const ATTEMPTS: u32 = 40;
/// Of so many that store something, the best is taken if none takes a new edge.
const CANDIDATES: u32 = 4;
/// After this many runs that are too long, a launch is given up.
const PATIENCE: u32 = 4;

/// What the launches so far have come to.
#[derive(Default)]
pub(super) struct Coverage {
    edges: HashSet<Edge>,
    /// The arguments of those that stored something. Most inputs leave a kernel at its first test of bounds.
    fruitful: Vec<Vec<Bits>>,
}

/// The inputs of one launch.
struct Inputs<'a> {
    dispatch: Dispatch,
    buffers: Buffers<'a>,
    blocks: Vec<Block>,
    /// What the host passes, and what the parameters are in each work-item.
    passed: Item,
    items: Vec<Item>,
}

impl Inputs<'_> {
    fn scene(&self) -> Scene<'_> {
        Scene { dispatch: &self.dispatch, memory: &self.buffers, blocks: &self.blocks }
    }
}

impl<'a> Comparison<'a> {
    /// Compares one launch. The error is a verdict that more launches would not change.
    pub fn launch(&mut self, number: u32, coverage: &mut Coverage, rng: &mut Rng) -> Result<(), Verdict> {
        let ((mut size, mut groups), mut overlong) = (SIZES[number as usize % SIZES.len()], 0);
        let (mut best, mut candidates) = (None::<(Inputs, Outcome)>, 0);
        for attempt in 0..ATTEMPTS {
            let tempers = TEMPERS[(number % 4 + attempt) as usize % TEMPERS.len()];
            let inputs = self.draw_launch(
                self.subject.grids.draw(size, groups, rng).on(self.subject.processor),
                tempers,
                coverage,
                rng,
            );
            match self.interpret(&inputs.items, inputs.scene())? {
                Ok(outcome) if is_telling(&outcome) => {
                    let merit = |it: &Outcome| (self.works(it), !it.edges.is_subset(&coverage.edges), it.edges.len());
                    let (works, is_new, _) = merit(&outcome);
                    let is_enough = works && is_new || outcome.edges.is_empty();
                    candidates += u32::from(works);
                    if best.as_ref().is_none_or(|(_, best)| merit(best) < merit(&outcome)) {
                        best = Some((inputs, outcome));
                    }
                    if is_enough || candidates == CANDIDATES {
                        break;
                    }
                }
                Err(Stop::Trap(freedom)) if attempt % 8 == 0 && inputs.items.len() == 1 => {
                    self.expect_trap(&inputs.passed, freedom, inputs.scene(), &mut rng.fork())?;
                }
                Err(Stop::Race) if groups > 1 => groups = 1,
                // Races and undefined behaviour may come of the arguments or of the grid, so both are changed in turn.
                Err(Stop::Race) if attempt % 3 == 2 => size = size.div_ceil(4),
                Err(Stop::Undefined | Stop::Trap(_)) if attempt % 5 == 4 && best.is_none() => {
                    (size, groups) = (size.div_ceil(4), 1);
                }
                Err(Stop::TooLong) => {
                    overlong += 1;
                    match overlong {
                        PATIENCE => break,
                        2.. => (size, groups) = (size.div_ceil(4), 1),
                        _ => {}
                    }
                }
                Ok(_) | Err(_) => {}
            }
        }
        let Some((mut inputs, expected)) = best else { return Ok(()) };
        coverage.edges.extend(&expected.edges);
        coverage.fruitful.extend(self.works(&expected).then(|| inputs.passed.arguments.clone()));
        let party = Party { items: std::mem::take(&mut inputs.items), expected };
        self.compare(&mut [party], std::slice::from_ref(&inputs.passed), inputs.scene(), rng)
    }

    /// Whether a launch gets as far as a store to global memory, or there is none to get to.
    fn works(&self, outcome: &Outcome) -> bool {
        outcome.written.keys().next().is_some_and(|first| first.region == Region::Global) || !self.may_store
    }

    fn draw_launch(
        &self,
        mut dispatch: Dispatch,
        tempers: (Temper, Temper),
        coverage: &Coverage,
        rng: &mut Rng,
    ) -> Inputs<'a> {
        let (subject, sampler) = (self.subject, self.sampler);
        let buffers = Buffers::for_launch(sampler, tempers.1, subject.furnish(&mut dispatch), rng.u64(..));
        let mut drawer = Arguments::new(subject, sampler, buffers);
        let mut arguments = drawer.draw(tempers.0, rng);
        if let Some(earlier) = pick(&coverage.fruitful, rng).filter(|_| !coverage.edges.is_empty() && rng.bool()) {
            for ((argument, earlier), shape) in arguments.iter_mut().zip(earlier).zip(&subject.parameters) {
                if !shape.scalars().any(|scalar| matches!(scalar, Scalar::Pointer(_))) && rng.u32(..4) > 0 {
                    argument.clone_from(earlier);
                }
            }
        }
        let (blocks, parameters) = subject.stage(&dispatch, &arguments, &drawer.buffers);
        let items = dispatch.work_items().map(|at| Item { at, arguments: parameters.clone() }).collect();
        let passed = Item { at: dispatch.work_item(0, 0), arguments };
        Inputs { dispatch, buffers: drawer.buffers, blocks, passed, items }
    }
}

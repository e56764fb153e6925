//! The inputs of a kernel: launches.

use fastrand::Rng;

use super::Verdict;
use super::arguments::Arguments;
use super::buffers::Buffers;
use super::comparison::{Comparison, Party, is_telling};
use super::dispatch::Item;
use super::inputs::Temper;
use super::interpreter::{Scene, Stop};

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
const TEMPERS: [(Temper, Temper); 5] = [
    (Temper::Wild, Temper::Wild),
    (Temper::Roomy, Temper::Wild),
    (Temper::Roomy, Temper::Tame),
    (Temper::Tame, Temper::Wild),
    (Temper::Tame, Temper::Tame),
];
/// How often inputs are drawn for one launch, until the IR stores something that it determines.
const ATTEMPTS: u32 = 30;
/// After this many runs that are too long, a launch is given up.
const PATIENCE: u32 = 4;

impl Comparison<'_> {
    /// Compares one launch. The error is a verdict that more launches would not change.
    pub fn launch(&mut self, number: u32, rng: &mut Rng) -> Result<(), Verdict> {
        let (subject, sampler) = (self.subject, self.sampler);
        let ((mut size, mut groups), mut overlong) = (SIZES[number as usize % SIZES.len()], 0);
        for attempt in 0..ATTEMPTS {
            let (temper, memory_temper) = TEMPERS[(number % 4 + attempt) as usize % TEMPERS.len()];
            let mut dispatch = subject.grids.draw(size, groups, rng);
            let buffers = Buffers::for_launch(sampler, memory_temper, subject.furnish(&mut dispatch), rng.u64(..));
            let mut drawer = Arguments::new(subject, sampler, buffers);
            let passed = [Item {
                at: dispatch.work_items().next().expect("a group is not empty"),
                arguments: drawer.draw(temper, rng),
            }];
            let (blocks, arguments) = subject.stage(&dispatch, &passed[0].arguments, &drawer.buffers);
            let items: Vec<Item> = dispatch.work_items().map(|at| Item { at, arguments: arguments.clone() }).collect();
            let scene = Scene { dispatch: &dispatch, memory: &drawer.buffers, blocks: &blocks };
            let stop = match self.interpret(&items, scene)? {
                Ok(expected) if expected.written.is_empty() && self.may_store && attempt + 1 < ATTEMPTS => {
                    // That a launch stores nothing is worth comparing too, but not in place of one that does.
                    if attempt == 0 {
                        self.compare(&mut [Party { items, expected }], &passed, scene, &mut rng.fork())?;
                    }
                    continue;
                }
                Ok(expected) if is_telling(&expected) => {
                    return self.compare(&mut [Party { items, expected }], &passed, scene, rng);
                }
                Ok(_) => continue,
                Err(stop) => stop,
            };
            overlong += u32::from(matches!(stop, Stop::TooLong));
            match stop {
                _ if overlong == PATIENCE => break,
                Stop::Trap(freedom) if attempt % 8 == 0 && items.len() == 1 => {
                    self.expect_trap(&passed[0], freedom, scene, &mut rng.fork())?;
                }
                Stop::Race if groups > 1 => groups = 1,
                // Races and undefined behaviour may come of the arguments or of the grid, so both are changed in turn.
                Stop::Race if attempt % 2 == 1 => size = size.div_ceil(4),
                Stop::Undefined | Stop::Trap(_) if attempt % 5 == 4 => (size, groups) = (size.div_ceil(4), 1),
                Stop::TooLong if overlong > 1 => (size, groups) = (size.div_ceil(4), 1),
                _ => {}
            }
        }
        Ok(())
    }
}

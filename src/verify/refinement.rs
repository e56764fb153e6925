//! Runs two versions of a function's IR on the same inputs, in one work-item.

use fastrand::Rng;

use super::Assembly;
use super::buffers::Buffers;
use super::dispatch::{Item, WorkItem};
use super::grid::Grids;
use super::inputs::{Landmark, Sampler, Temper, into_range};
use super::interpreter::{Choices, Datum, Globals, Interpreter, Outcome, Policy, Scene, Stop, Turns};
use super::memory::LOCAL_BYTES;
use super::reach::Reach;
use super::value::{Scalar, Shape};
use crate::ir::{Denormals, Function, Module};
use crate::ops::{Bits, FloatMode};
use crate::source::Source;

/// Whether a new version of a function does only what the old one may do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refined {
    /// It does, on every input for which the old one is defined; there was at least one.
    Yes,
    /// An input and what the two give.
    No(String),
    /// Why they could not be compared.
    Unknown(String),
}

/// Tests a function of `new` against the one of its name in `old`, on so many seeded inputs.
///
/// Both modules must have the same globals and signatures. Loose operations take their reference results.
pub fn refines(old: &Module, new: &Module, name: &str, inputs: u32) -> Refined {
    compare(old, new, name, inputs).unwrap_or_else(Refined::Unknown)
}

fn compare(module: &Module, new: &Module, name: &str, inputs: u32) -> Result<Refined, String> {
    let function = module.definition(name)?;
    let mode = Denormals::of(function).float_mode().ok_or("the interpreter does not support its denormal mode")?;
    let shapes: Vec<Shape> = function.parameters.iter().map(|it| Shape::of(module, it.ty)).collect::<Result<_, _>>()?;
    let reach = Reach::new(module, function);
    let new_reach = counterpart(&reach, new).ok_or("the modules have different globals")?;
    let (old, new) = (interpreter(module, &reach, mode), interpreter(new, &new_reach, mode));
    let (sampler, grids) = (Sampler::new(module, &reach, Vec::new()), Grids::new(module, &reach));
    let choices = Choices { policy: &Policy::all(&old)[0], turns: Turns::Ascending, script: None, perturbation: 0 };

    let (mut rng, mut verdict) = (Rng::with_seed(0), Err("the old function is undefined on every input".to_owned()));
    for temper in [Temper::Wild, Temper::Tame].into_iter().cycle().take(inputs as usize) {
        let dispatch = grids.draw(1, 1, &mut rng);
        let mut memory = Buffers::for_call(&sampler, temper, 0..LOCAL_BYTES, rng.u64(..));
        let arguments = draw(function, &shapes, (&sampler, temper), &mut memory, &mut rng);
        let items = [Item { at: WorkItem::ANY, arguments }];
        let scene =
            Scene { dispatch: &dispatch, memory: &memory, blocks: &[dispatch.hidden_block(), dispatch.packet()] };
        let difference = match old.run(&items, scene, choices).map(|it| (it, new.run(&items, scene, choices))) {
            Err(Stop::Unsupported(what)) | Ok((_, Err(Stop::Unsupported(what)))) => {
                return Err(format!("the interpreter does not support {what}"));
            }
            Err(_) => continue,
            Ok((_, Err(stop))) => Some(format!("only the new function stops, with {stop:?}")),
            Ok((expected, Ok(found))) => difference(&expected, &found),
        };
        if let Some(difference) = difference {
            return Ok(Refined::No(format!("for {:?}, {difference}", items[0].arguments)));
        }
        verdict = Ok(Refined::Yes);
    }
    verdict
}

/// The same globals in another module, so that they get the same addresses even if fewer are used.
fn counterpart<'m>(reach: &Reach, module: &'m Module) -> Option<Reach<'m>> {
    let variable = |name: &str| module.variables().iter().find(|it| *it.symbol.name == *name);
    Some(Reach {
        functions: reach.functions.iter().map(|it| module.function(it.name())).collect::<Option<_>>()?,
        variables: reach.variables.iter().map(|it| variable(&it.symbol.name)).collect::<Option<_>>()?,
        candidates: Vec::new(),
    })
}

fn interpreter<'m>(module: &'m Module, reach: &Reach<'m>, mode: FloatMode) -> Interpreter<'m> {
    let no_code = Assembly::parse(Source::new("", "")).expect("nothing is well formed");
    Interpreter::new(module, reach, Globals::new(module, reach, &no_code, true), mode, &|_| Some(&[]))
}

fn draw(
    function: &Function,
    shapes: &[Shape],
    (sampler, temper): (&Sampler, Temper),
    memory: &mut Buffers,
    rng: &mut Rng,
) -> Vec<Bits> {
    let (mut arguments, mut numbers) = (Vec::new(), Vec::<Landmark>::new());
    for (parameter, shape) in function.parameters.iter().zip(shapes) {
        arguments.push(Bits::join(shape.scalars().map(|scalar| {
            if let Scalar::Pointer(space) = scalar {
                return Bits::new(scalar.width(), memory.allocate(space, &numbers, rng).into());
            }
            let mut bits = sampler.draw(scalar, &numbers, temper, rng);
            if let Some(range) = parameter.attributes.range() {
                bits = into_range(bits, range, rng);
            }
            numbers.push((scalar, bits.clone()));
            bits
        })));
    }
    arguments
}

fn difference(expected: &Outcome, found: &Outcome) -> Option<String> {
    if !expected.written.keys().eq(found.written.keys()) {
        return Some("they store to different places".to_owned());
    }
    let results = expected.results.iter().zip(&found.results);
    results.chain(expected.written.values().zip(found.written.values())).find_map(|(old, new): (&Datum, &Datum)| {
        (!old.covers(new)).then(|| format!("the old function gives {old:?} and the new one {new:?}"))
    })
}

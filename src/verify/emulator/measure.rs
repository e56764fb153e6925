//! What can be told of a function's code without running it.

use hashbrown::HashMap;

use super::decode::{Action, Decoded, Place};
use super::{Assembly, Code};
use crate::ir::{Function, Module};
use crate::target::symbol::Name;
use crate::target::{CostModel, File, Issued, Processor, Register, in_loops};

/// The instructions of a function that some path reaches, without those of its callees.
#[derive(Clone, Debug)]
pub struct Measured {
    processor: &'static Processor,
    issued: Vec<Issued>,
    /// The longest chain of instructions that each read a result of the one before, by latency, with the code taken
    /// once in the order of its text.
    pub critical_path: u64,
    /// The VGPRs, from 0 to the highest that it names.
    pub vgprs: u16,
    /// The same for the AGPRs.
    pub agprs: u16,
    /// The same for the SGPRs that have a number.
    pub sgprs: u16,
    /// The waves that a SIMD holds with these registers.
    pub occupancy: u32,
    /// Its instructions, and a label at each that is jumped to.
    pub text: String,
}

impl Measured {
    /// Its price under a model.
    pub fn price(&self, model: &dyn CostModel) -> u64 {
        self.issued.iter().map(|issued| issued.price(model, self.processor)).sum()
    }
}

impl Assembly {
    /// Reads a function's code. `latency` gives the prices for the critical path. The error says what is not understood.
    pub fn measure(
        &self,
        module: &Module,
        function: &Function,
        processor: &'static Processor,
        latency: &dyn CostModel,
    ) -> Result<Measured, String> {
        // What other files define is taken to be far away, as a linker must assume.
        let externals =
            module.references().from(function.symbol.id).all().map(|id| (Name::of(module, id).0.to_string(), 1 << 30));
        let name = Name::of(module, function.symbol.id).0;
        let code = Code::new(self, processor, &name, [].into_iter(), externals.collect())?;
        let (routine, extent) = (code.routine(code.entry)?, self.extent(code.entry));
        let looping = in_loops(extent.len(), |at| routine.successors(extent.start + at).map(|to| to - extent.start));
        let issue = |(at, decoded): (usize, &Decoded)| {
            let is_second = self.statement(at).is_second;
            let turns = if let Action::Nop(states) = decoded.action { states } else { u32::from(!is_second) };
            Issued {
                instruction: decoded.access.instruction,
                bytes: decoded.bytes,
                turns,
                in_loop: looping[at - extent.start],
            }
        };
        // The address to return to would hide how few SGPRs a function needs of its own.
        let own = || routine.decoded().filter(|(_, it)| !matches!(it.action, Action::Jump));
        let registers = || own().flat_map(|(_, it)| it.access.reads.iter().chain(&it.access.writes));
        let end = |is: &dyn Fn(&Register) -> bool| registers().filter(|it| is(it)).map(|it| it.numbers().end).max();
        let vgprs = end(&|it| it.file == File::Vector && !it.is_accumulator()).unwrap_or(0);
        let agprs = end(&|it| it.is_accumulator()).map_or(0, |end| end - Register::FIRST_AGPR);
        let sgprs = end(&|it| it.file == File::Scalar && it.first < processor.platform().numbered_sgprs).unwrap_or(0);
        let named = processor.named_sgprs(registers().any(|it| it.overlaps(Register::VCC)), false);

        let mut labels = HashMap::new();
        for (at, decoded) in routine.decoded() {
            if let (Action::Branch(label), Some(target)) = (&decoded.action, routine.step(at).and_then(|it| it.target))
            {
                labels.insert(target, label);
            }
        }
        let mut text = String::new();
        for (at, _) in routine.decoded() {
            text.extend(labels.get(&at).map(|label| format!("{label}:\n")));
            let statement = Some(self.statement(at)).filter(|statement| !statement.is_second);
            text.extend(
                statement.map(|it| format!("  {}\n", it.text.split_whitespace().collect::<Vec<_>>().join(" "))),
            );
        }
        Ok(Measured {
            processor,
            issued: routine.decoded().map(issue).collect(),
            critical_path: critical_path(routine.decoded().map(|(_, it)| it), |it| {
                latency.price(processor, it.access.instruction)
            }),
            vgprs,
            agprs,
            sgprs,
            occupancy: processor.occupancy(processor.vector_registers(vgprs, agprs), sgprs + named),
            text,
        })
    }
}

fn critical_path<'a>(code: impl Iterator<Item = &'a Decoded>, latency: impl Fn(&Decoded) -> u32) -> u64 {
    // When each register is ready. `None` is SCC.
    let (mut ready, mut longest) = (HashMap::new(), 0);
    let units = |registers: &[Register], has_scc: bool| {
        let numbered =
            registers.iter().flat_map(|it| it.numbers().map(|number| Some((it.file == File::Vector, number))));
        numbered.chain(has_scc.then_some(None)).collect::<Vec<_>>()
    };
    for decoded in code {
        let reads = units(&decoded.access.reads, decoded.operands.iter().any(|it| matches!(it.place, Place::Scc)));
        let writes = units(&decoded.access.writes, decoded.results.iter().any(|it| matches!(it, Place::Scc)));
        let done = reads.iter().filter_map(|unit| ready.get(unit)).max().unwrap_or(&0) + u64::from(latency(decoded));
        ready.extend(writes.into_iter().map(|unit| (unit, done)));
        longest = done.max(longest);
    }
    longest
}

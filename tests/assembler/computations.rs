//! The instructions that compute, with every kind of operand in every encoding.

use wavesat::ops::{Bits, Format};
use wavesat::target::{
    Dpp, DppControl, DualHalf, DualOperand, Encoding, Family, File, Instruction, Isa, Modifiers, Origin, Part, Port,
    Processor, Register, Source,
};

use super::{Claims, last};

/// It is no inline constant, and fits every operand.
const LITERAL: u32 = 0x41;

struct Printer<'a> {
    processor: &'a Processor,
    instruction: &'a Instruction,
    encoding: Encoding,
}

impl Printer<'_> {
    /// Whether an operand is written out.
    fn is_named(&self, at: usize) -> bool {
        let Instruction { operands, tied, implicit, family, .. } = self.instruction;
        let is_scc = operands[at].is_bit() && *family == Family::Salu;
        !is_scc && (at + 1 < operands.len() || !*tied && implicit.is_none())
    }

    fn register(&self, file: File, port: Port, skipped: u16, part: Part) -> String {
        let Self { processor, instruction, encoding } = *self;
        if port.is_bit() && processor.needs_vcc(instruction, encoding) {
            return processor.vcc().to_string();
        }
        let half = if file == File::Vector { processor.half_suffix(instruction, port, part) } else { "" };
        let skipped = if encoding == Encoding::Short && !half.is_empty() { skipped + 16 } else { skipped };
        let count = if port.is_bit() { processor.mask_words() } else { port.registers() };
        format!("{}{half}", last(processor, file, count, skipped))
    }

    /// The last inline constant that the port has: 1/2π, 4.0 or 64.
    fn inline(&self, port: Port) -> Option<String> {
        let width = port.ty.width();
        let format = [Format::F16, Format::F32, Format::F64].into_iter().find(|it| port.float && it.width() == width);
        let floats = format.into_iter().flat_map(|it| [0.159_154_943_091_895_32, 4.0].map(|value| it.from_f64(value)));
        let mut lanes = floats.chain([64]).map(|bits| Bits::new(width, bits.into()));
        lanes.find_map(|lane| self.processor.inline(&lane, port)).map(|inline| inline.to_string())
    }

    fn operand(&self, at: usize, Source { origin, modifiers }: Source) -> Option<String> {
        let port = self.instruction.operands[at];
        let text = match origin {
            Origin::Vgpr => self.register(File::Vector, port, at as u16 + 1, modifiers.part),
            Origin::Sgpr(_) => self.register(File::Scalar, port, at as u16 + 1, modifiers.part),
            Origin::Literal(bits) => format!("{bits:#x}"),
            Origin::Inline | Origin::Scc => self.inline(port)?,
        };
        Some(match modifiers {
            _ if self.encoding == Encoding::Packed => text,
            Modifiers { sext: true, .. } => format!("sext({text})"),
            Modifiers { abs: true, .. } => format!("|{text}|"),
            Modifiers { neg: true, .. } => format!("-{text}"),
            _ => text,
        })
    }

    fn line(&self, sources: &[Source], destination: Part) -> Option<String> {
        let Self { processor, instruction, encoding } = *self;
        let is_vector = instruction.family.is_vector_alu();
        let is_written = |&(at, port): &(usize, &Port)| {
            is_vector || !port.is_bit() || instruction.family == Family::MaskLogic && at == 0
        };
        let result = |(_, &port): (usize, &Port)| {
            self.register(if is_vector && !port.is_bit() { File::Vector } else { File::Scalar }, port, 0, Part::Whole)
        };
        let mut items: Vec<String> = instruction.results.iter().enumerate().filter(is_written).map(result).collect();
        let named: Vec<(usize, Source)> =
            sources.iter().copied().enumerate().filter(|&(at, _)| self.is_named(at)).collect();
        for &(at, source) in &named {
            items.push(self.operand(at, source)?);
        }
        let list = |name: &str, usual: bool, extra: &str, bit: fn(Modifiers) -> bool| {
            let bits: Vec<bool> = named.iter().map(|(_, source)| bit(source.modifiers)).collect();
            let digits: Vec<&str> = bits.iter().map(|&bit| if bit { "1" } else { "0" }).collect();
            bits.contains(&!usual).then(|| format!("{name}:[{}{extra}]", digits.join(",")))
        };
        let fixed = processor.fixed_option(instruction).map(str::to_owned);
        let clamp = instruction.clamp.then(|| "clamp".to_owned());
        let is_upper = |modifiers: Modifiers| modifiers.part == Part::Half(1);
        let options = match encoding {
            Encoding::Long => vec![list("op_sel", false, ",0", is_upper), fixed, clamp],
            Encoding::Packed => vec![
                list("op_sel", false, "", is_upper),
                list("op_sel_hi", true, "", |modifiers| !modifiers.upper_from_low),
                list("neg_lo", false, "", |modifiers| modifiers.neg),
                list("neg_hi", false, "", |modifiers| modifiers.neg_upper),
                fixed,
                clamp,
            ],
            Encoding::Sdwa => {
                let placed = (instruction.family != Family::Vopc).then(|| format!("dst_sel:{}", selector(destination)));
                let parts = sources.iter().take(2).enumerate();
                let parts = parts.map(|(at, source)| Some(format!("src{at}_sel:{}", selector(source.modifiers.part))));
                [clamp, placed].into_iter().chain(parts).collect()
            }
            Encoding::Dpp(dpp) => vec![fixed, Some(dpp.to_string())],
            Encoding::Plain | Encoding::Short => Vec::new(),
        };
        let (mnemonic, suffix) = (processor.mnemonic(instruction), processor.suffix(instruction, encoding));
        let options: Vec<String> = options.into_iter().flatten().collect();
        Some(format!("{mnemonic}{suffix} {} {}", items.join(", "), options.join(" ")))
    }
}

fn selector(part: Part) -> String {
    match part {
        Part::Whole => "DWORD".to_owned(),
        Part::Byte(index) => format!("BYTE_{index}"),
        Part::Half(index) => format!("WORD_{index}"),
    }
}

/// Every mix of origins, the plainest first, and then each modifier on each operand.
fn operand_tuples(processor: &Processor, instruction: &Instruction) -> Vec<Vec<Source>> {
    let printer = Printer { processor, instruction, encoding: Encoding::Plain };
    let mut tuples = vec![Vec::new()];
    for (at, &port) in instruction.operands.iter().enumerate() {
        let sgpr = Origin::Sgpr(at as u64);
        let mut origins = vec![Origin::Vgpr, sgpr, Origin::Inline, Origin::Literal(LITERAL)];
        origins.retain(|&origin| match origin {
            _ if instruction.literal == Some(at) => origin == Origin::Literal(LITERAL),
            Origin::Vgpr => instruction.family.is_vector_alu() && !port.is_bit(),
            Origin::Sgpr(_) => true,
            Origin::Literal(_) if port.ty.lanes() > 1 && port.registers() > 1 => false,
            _ => printer.is_named(at) && !port.is_bit(),
        });
        let extend =
            |tuple: &Vec<Source>, origin| [&tuple[..], &[Source { origin, modifiers: Modifiers::default() }]].concat();
        tuples = tuples.iter().flat_map(|tuple| origins.iter().map(|&origin| extend(tuple, origin))).collect();
    }
    let plain = Modifiers::default();
    for (at, port) in
        instruction.operands.iter().enumerate().filter(|&(at, port)| printer.is_named(at) && !port.is_bit())
    {
        let mut changes = vec![
            Modifiers { neg: true, ..plain },
            Modifiers { abs: true, ..plain },
            Modifiers { part: Part::Half(1), ..plain },
            Modifiers { part: Part::Byte(3), sext: true, ..plain },
        ];
        changes.extend((port.ty.lanes() > 1).then_some(Modifiers {
            upper_from_low: true,
            neg_upper: port.float,
            ..plain
        }));
        for (modifiers, origin) in
            changes.into_iter().flat_map(|it| [(it, Origin::Vgpr), (it, Origin::Sgpr(at as u64))])
        {
            let mut tuple = tuples[0].clone();
            tuple[at] = Source { origin, modifiers };
            tuples.push(tuple);
        }
    }
    tuples
}

pub fn add(processor: &Processor, instruction: &Instruction, claims: &mut Claims) {
    let tuples = operand_tuples(processor, instruction);
    let mut add = |encoding, sources: &[Source], destination, is_legal| {
        let line = Printer { processor, instruction, encoding }.line(sources, destination);
        line.into_iter().for_each(|line| claims.add(line, is_legal));
    };
    let encodings = processor.encodings(instruction);
    if !processor.has(instruction) {
        let possible = encodings.iter().filter(|&&it| processor.accepts(instruction, it, &tuples[0], Part::Whole));
        return possible.for_each(|&encoding| add(encoding, &tuples[0], Part::Whole, false));
    }
    let dpp = |control| Encoding::Dpp(Dpp { control, row_mask: 15, bank_mask: 15, bound_ctrl: true });
    let mut has_any = false;
    for sources in &tuples {
        for &encoding in encodings {
            for destination in [Part::Whole, Part::Byte(3)] {
                if processor.accepts(instruction, encoding, sources, destination) {
                    add(encoding, sources, destination, true);
                    has_any = true;
                }
            }
        }
        if processor.accepts_dpp(instruction, sources) {
            add(dpp(DppControl::RowMirror), sources, Part::Whole, true);
        }
    }
    assert!(has_any, "no operands are legal for {} on {}", instruction.name, processor.name);
    if instruction.name == "v_mov_b32" {
        DppControl::all().for_each(|control| add(dpp(control), &tuples[0], Part::Whole, processor.has_dpp(control)));
        add(Encoding::Sdwa, &tuples[0], Part::Whole, encodings.contains(&Encoding::Sdwa));
    }
    if instruction.family.has_short_encoding()
        && !processor.family(instruction).has_short_encoding()
        && !instruction.clamp
    {
        add(Encoding::Short, &tuples[0], Part::Whole, false);
    }
}

/// Every two instructions that may be a pair, with registers in the same banks and in others.
pub fn add_pairs(processor: &Processor, claims: &mut Claims) {
    let duals = || Isa::get().instructions().iter().filter(|it| it.dual.is_some() && processor.has(it));
    let vgpr = |number| DualOperand::Register(Register::vector(number, 1));
    let operands = |instruction: &Instruction, destination: u16, first: DualOperand, base: u16| -> Vec<DualOperand> {
        let operand = |(at, port): (usize, &Port)| match at {
            0 => first,
            _ if instruction.literal == Some(at) => DualOperand::Literal(LITERAL),
            _ if port.is_bit() => DualOperand::Register(processor.vcc()),
            2 if instruction.tied => vgpr(destination),
            _ => vgpr(base),
        };
        instruction.operands.iter().enumerate().map(operand).collect()
    };
    let text = |half: DualHalf| {
        let named = half.operands.iter().take(if half.instruction.literal.is_some() { 3 } else { 2 });
        let named = named.map(|operand| match operand {
            DualOperand::Register(register) => format!(", {register}"),
            DualOperand::Inline => ", 1".to_owned(),
            DualOperand::Literal(bits) => format!(", {bits:#x}"),
        });
        format!("{} v{}{}", processor.dual_mnemonic(half.instruction), half.destination, named.collect::<String>())
    };
    let sgpr = |number| DualOperand::Register(Register::scalar(number, 1));
    let mut variants = vec![(1, [vgpr(4), vgpr(5)], 9), (2, [vgpr(4), vgpr(5)], 9), (1, [vgpr(4), vgpr(12)], 9)];
    variants.extend([10, 12].map(|base| (1, [vgpr(4), DualOperand::Inline], base)));
    variants.extend([(1, [sgpr(0), sgpr(1)], 9), (1, [sgpr(0), DualOperand::Literal(LITERAL + 1)], 9)]);
    variants.truncate(if processor.has_dual_issue() { variants.len() } else { 1 });
    for (one, other) in duals().flat_map(|one| duals().map(move |other| (one, other))) {
        for &(destination, [a, b], base) in &variants {
            let both = [operands(one, 0, a, 8), operands(other, destination, b, base)];
            let first = DualHalf { instruction: one, destination: 0, operands: &both[0] };
            let second = DualHalf { instruction: other, destination, operands: &both[1] };
            let is_legal = processor.has_dual_issue() && processor.dual_conflict(first, second).is_none();
            claims.add(format!("{} :: {}", text(first), text(second)), is_legal);
        }
    }
}

//! A header for HIP, in which each function's code is inline assembly.

mod names;
mod types;

use std::collections::{BTreeSet, HashMap};
use std::fmt::{self, Display, Formatter, Write};

use self::types::{Variable, words_of};
use crate::codegen::{Embedded, Listing, Operand, Role};
use crate::ir::{Function, GlobalId, Module};
use crate::target::abi::{Extension, Interface, Piece};
use crate::target::{File, Processor, Register};

/// These see which lanes are active, although their instructions may be plain comparisons.
const VOTES: [&str; 3] = ["amdgcn.ballot", "amdgcn.icmp", "amdgcn.fcmp"];

/// The functions of one processor. It displays as the header.
#[derive(Clone, Debug)]
pub struct Header {
    processor: &'static Processor,
    typedefs: BTreeSet<String>,
    /// The function that has each name.
    names: HashMap<String, GlobalId>,
    /// The signature and the body of each.
    functions: Vec<(String, String)>,
    /// The IR name of each function that cannot be inline assembly, and why.
    pub left_out: Vec<(String, &'static str)>,
}

impl Header {
    /// One with no functions.
    pub fn new(processor: &'static Processor) -> Self {
        let (typedefs, names, functions, left_out) = Default::default();
        Self { processor, typedefs, names, functions, left_out }
    }

    /// Whether it has no functions.
    pub fn is_empty(&self) -> bool {
        self.functions.is_empty()
    }

    /// Whether it has this function.
    pub fn holds(&self, function: &Function) -> bool {
        self.names.get(&names::identifier(function.name())) == Some(&function.symbol.id)
    }

    /// Adds a function that is not a kernel, or notes why it is left out.
    pub fn add(&mut self, module: &Module, function: &Function, listing: &Listing) {
        if let Err(cause) = self.try_add(module, function, listing) {
            self.left_out.push((function.name().to_owned(), cause));
        }
    }

    fn try_add(&mut self, module: &Module, function: &Function, listing: &Listing) -> Result<(), &'static str> {
        let mentions = module.references().from(function.symbol.id);
        if mentions.all().next().is_some() || mentions.calls_indirectly {
            return Err("it calls a function or names a global");
        }
        let interface = Interface::of(module, function, self.processor).expect("the function has been compiled");
        if interface.stack_bytes > 0 || interface.result_pointer.is_some() {
            return Err("its arguments or its result are on the stack");
        }
        let typed = function.parameters.iter().zip(&interface.parameters);
        let parameters = Variable::all(module, "x", typed.map(|(it, fields)| (it.ty, &fields[..])))?;
        let results = Variable::all(module, "y", [(function.return_type, &interface.result[..])])?;
        let arguments: Vec<Register> = parameters.iter().flat_map(|it| it.pieces).map(register).collect();
        let mut code = listing.embedded(&arguments)?;
        code.has_effects |=
            function.instructions.iter().filter_map(|it| module.intrinsic(it)).any(|it| VOTES.contains(&it));

        let name = names::identifier(function.name());
        if *self.names.entry(name.clone()).or_insert(function.symbol.id) != function.symbol.id {
            return Err("another function has the same name in C++");
        }
        let mut list: Vec<String> = parameters.iter().map(|it| it.declared("")).collect();
        let returned = match &results[..] {
            [only] => &only.ty,
            several => {
                list.extend(several.iter().map(|it| it.declared("&")));
                "void"
            }
        };
        let signature = format!("{returned} {name}({})", list.join(", "));
        self.typedefs.extend(parameters.iter().chain(&results).filter_map(|it| it.typedef.clone()));
        let body = Body { processor: self.processor, parameters, results, code };
        self.functions.push((signature, body.to_string()));
        Ok(())
    }
}

impl Display for Header {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "// Written by wavesat for {}. A caller's float modes must be those of the IR.",
            self.processor.name
        )?;
        for (name, cause) in &self.left_out {
            writeln!(f, "// {} is left out: {cause}.", names::identifier(name))?;
        }
        f.write_str("\n#pragma once\n\n")?;
        self.typedefs.iter().try_for_each(|typedef| writeln!(f, "{typedef}"))?;
        writeln!(f, "{}#if defined(__{}__)", if self.typedefs.is_empty() { "" } else { "\n" }, self.processor.name)?;
        for (signature, body) in &self.functions {
            writeln!(f, "\n__attribute__((device, always_inline)) inline {signature} {{\n{body}}}")?;
        }
        f.write_str("\n#elif !defined(__HIP_DEVICE_COMPILE__)\n\n// The pass for the host reads the callers too.\n")?;
        self.functions.iter().try_for_each(|(signature, _)| writeln!(f, "__attribute__((device)) {signature};"))?;
        f.write_str("\n#endif\n")
    }
}

/// The statements of a function: from its parameters to words, the assembly, and from words to its results.
struct Body<'a> {
    processor: &'static Processor,
    parameters: Vec<Variable<'a>>,
    results: Vec<Variable<'a>>,
    code: Embedded,
}

impl Body<'_> {
    /// What a register holds at the start.
    fn argument(&self, wanted: Register) -> String {
        let mut pieces = self.parameters.iter().flat_map(|owner| owner.pieces.iter().map(move |piece| (owner, piece)));
        let Some((owner, piece)) = pieces.find(|(_, piece)| register(piece) == wanted) else { return "0u".to_owned() };
        let (mut word, spare) = (format!("{}[{}]", words_of(owner), piece.at / 32), 32 - piece.width);
        if piece.at % 32 > 0 {
            word = format!("({word} >> {})", piece.at % 32);
        }
        match piece.extension {
            Extension::Zero if spare > 0 => word = format!("({word} & {:#x})", u32::MAX >> spare),
            Extension::Sign if spare > 0 => word = format!("unsigned(int({word} << {spare}) >> {spare})"),
            _ => {}
        }
        if wanted.file == File::Scalar { format!("unsigned(__builtin_amdgcn_readfirstlane({word}))") } else { word }
    }

    fn input(&self, registers: Register) -> String {
        match &registers.singles().map(|word| self.argument(word)).collect::<Vec<_>>()[..] {
            [low, high] => format!("{low} | (unsigned long long){high} << 32"),
            words => words.concat(),
        }
    }

    /// What a register holds at the end.
    fn result(&self, wanted: Register) -> String {
        match self.code.operands.iter().find(|it| it.role != Role::Read && it.registers.overlaps(wanted)) {
            Some(operand) if operand.registers.count == 1 => temporary(operand),
            Some(pair) => format!("unsigned({} >> {})", temporary(pair), 32 * (wanted.first - pair.registers.first)),
            None => self.argument(wanted),
        }
    }

    fn assembly(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Embedded { lines, operands, clobbers, has_effects } = &self.code;
        let (mut outputs, mut inputs) = (Vec::new(), Vec::new());
        for operand @ &Operand { registers, role, is_pinned } in operands {
            let ty = if registers.count == 1 { "unsigned" } else { "unsigned long long" };
            let class = if registers.file == File::Vector { "v" } else { "s" };
            let class = if is_pinned { format!("{{{registers}}}") } else { class.to_owned() };
            match role {
                Role::Written => writeln!(f, "    {ty} {};", temporary(operand))?,
                Role::Updated => writeln!(f, "    {ty} {} = {};", temporary(operand), self.input(registers))?,
                Role::Read => inputs.push(format!("\"{class}\"({})", self.input(registers))),
            }
            let mode = if role == Role::Written { '=' } else { '+' };
            outputs.extend((role != Role::Read).then(|| format!("\"{mode}&{class}\"({})", temporary(operand))));
        }
        writeln!(f, "    __asm__{}(", if *has_effects { " volatile" } else { "" })?;
        for (at, line) in lines.iter().enumerate() {
            writeln!(f, "        \"{line}{}\"", if at + 1 < lines.len() { "\\n\\t" } else { "" })?;
        }
        let clobbers: Vec<String> = clobbers.iter().map(|name| format!("\"{name}\"")).collect();
        let lists =
            [outputs, inputs, clobbers].map(|list| format!("        : {}", list.join(", ")).trim_end().to_owned());
        writeln!(f, "{});", lists.join("\n"))
    }
}

impl Display for Body<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let lanes = self.processor.lanes;
        // No macro tells the size of a wave. The test folds away.
        if self.processor.with_lanes(96 - lanes).is_some() {
            writeln!(f, "    if (__builtin_amdgcn_wavefrontsize() != {lanes}) __builtin_trap();")?;
        }
        for parameter @ Variable { name, .. } in &self.parameters {
            let (words, count) = (words_of(parameter), parameter.words());
            writeln!(
                f,
                "    unsigned {words}[{count}] = {{}};\n    __builtin_memcpy({words}, &{name}, {});",
                parameter.bytes()
            )?;
        }
        if !self.code.lines.is_empty() {
            self.assembly(f)?;
        }
        for result @ Variable { name, .. } in &self.results {
            let mut words = vec![String::new(); result.words() as usize];
            for piece in result.pieces {
                let (word, value) = (&mut words[piece.at as usize / 32], self.result(register(piece)));
                word.push_str(if word.is_empty() { "" } else { " | " });
                match (piece.width, piece.at % 32) {
                    (32, _) => word.push_str(&value),
                    (width, 0) => write!(word, "({value} & {:#x})", u32::MAX >> (32 - width))?,
                    (width, shift) => write!(word, "({value} & {:#x}) << {shift}", u32::MAX >> (32 - width))?,
                }
            }
            writeln!(f, "    unsigned {}[{}] = {{{}}};", words_of(result), words.len(), words.join(", "))?;
            let start = if self.results.len() == 1 { result.declared("") } else { name.clone() };
            writeln!(
                f,
                "    {start} = {{}};\n    __builtin_memcpy(&{name}, {}, {});",
                words_of(result),
                result.bytes()
            )?;
        }
        if let [only] = &self.results[..] { writeln!(f, "    return {};", only.name) } else { Ok(()) }
    }
}

fn register(piece: &Piece) -> Register {
    piece.location.register().expect("nothing is on the stack")
}

/// The variable of an operand that is written.
fn temporary(operand: &Operand) -> String {
    Register { count: 1, ..operand.registers }.to_string()
}

//! The assembly file round the functions' instructions: symbols, sections, data, kernel descriptors and metadata.

mod data;
mod descriptor;
mod hidden;
mod link;
mod metadata;
mod resources;
mod sections;
mod selection;
mod symbols;
mod yaml;

use std::fmt::{self, Write};

use hashbrown::HashMap;

pub use link::link;
pub use selection::{everything, needed_by};

use crate::codegen::Usage;
use crate::ir::{Function, Global, GlobalId, Module};
use crate::source::{Fault, Span};
use crate::target::kernel::code_object_version;
use crate::target::symbol::Name;
use crate::target::{LocalMemory, Padding, Target};
use descriptor::Kernel;
use resources::Resources;
use sections::{Section, Sections};

/// The alignment that the hardware needs for the first instruction of a kernel.
const KERNEL_ALIGNMENT: u64 = 256;

/// A compiled function.
#[derive(Clone, Debug)]
pub struct Code {
    /// Its lines of assembly.
    pub text: String,
    /// What they need.
    pub usage: Usage,
}

/// An assembly file, and what had to be left out of it.
#[derive(Clone, Debug)]
pub struct Written {
    /// The text.
    pub assembly: String,
    /// Why each global is left out, apart from the functions that came without code. A message is a whole clause.
    pub left_out: HashMap<GlobalId, Fault>,
}

/// The code object version of a module, or what makes all of the module impossible to write.
pub fn version(module: &Module) -> Result<u64, Fault> {
    let start = Span::default();
    if module.assembly().iter().any(|line| !line.trim().is_empty()) {
        return Err(start.fault("`module asm` is not supported yet"));
    }
    match code_object_version(module) {
        version @ 4..=6 => Ok(version),
        other => Err(start.fault(format!("code object version {other} is not supported; there are 4, 5 and 6"))),
    }
}

/// What goes into one file.
pub struct Object<'a> {
    /// The module.
    pub module: &'a Module,
    /// The processor and its modes.
    pub target: Target,
    /// The module's [`version`].
    pub version: u64,
    /// The layout that the code was compiled with.
    pub local_memory: &'a LocalMemory,
    /// What to define or declare: [`everything`], or what is [`needed_by`] a function.
    pub globals: &'a [GlobalId],
    /// The code of each function among them that did compile.
    pub code: &'a HashMap<GlobalId, Code>,
}

impl Object<'_> {
    /// Writes the file.
    pub fn write(&self) -> Written {
        let mut left_out = HashMap::new();
        let mut sections = Sections::new();
        let mut definitions = HashMap::new();
        let resources = Resources::of_kernels(self);
        for id in self.defined() {
            match self.definition(id, &mut sections, resources.get(&id)) {
                Ok(Some(definition)) => _ = definitions.insert(id, definition),
                Ok(None) => {}
                Err(fault) => _ = left_out.insert(id, fault),
            }
        }
        left_out.extend(symbols::clashes(self, &sections));
        definitions.retain(|id, _| !left_out.contains_key(id));
        let missing: Vec<_> = self.defined().filter(|id| !definitions.contains_key(id)).collect();
        left_out.extend(selection::dependents(self.module, self.globals, &missing));
        definitions.retain(|id, _| !left_out.contains_key(id));
        let assembly = fmt::from_fn(|f| self.print(f, &definitions, &sections)).to_string();
        Written { assembly, left_out }
    }

    fn defined(&self) -> impl Iterator<Item = GlobalId> {
        self.globals.iter().copied().filter(|&id| selection::is_defined(self.module, id))
    }

    fn definition<'s>(
        &'s self,
        id: GlobalId,
        sections: &mut Sections,
        resources: Option<&Resources>,
    ) -> Result<Option<Definition<'s>>, Fault> {
        let (module, global) = (self.module, self.module.global(id));
        symbols::check(module, id)?;
        Ok(Some(match global {
            Global::Function(function) => {
                let Some(code) = self.code.get(&id) else { return Ok(None) };
                let kernel = resources.map(|&resources| Kernel::new(self, function, &code.usage, resources));
                let kernel = kernel.transpose()?.map(Box::new);
                Definition::Function { function, code, kernel, section: sections.of_function(module, function)? }
            }
            Global::Variable(variable) => {
                let image = data::Image::of(module, variable)?;
                Definition::Variable { section: sections.of_variable(module, variable, &image)?, image }
            }
            Global::Alias(alias) => Definition::Alias(data::Address::of_alias(module, alias)?),
        }))
    }

    fn print(
        &self,
        f: &mut fmt::Formatter,
        definitions: &HashMap<GlobalId, Definition>,
        sections: &Sections,
    ) -> fmt::Result {
        let (module, target) = (self.module, format!("amdgcn-amd-amdhsa--{}", self.target));
        writeln!(f, "\t.amdgcn_target \"{target}\"\n\t.amdhsa_code_object_version {}\n\t.text", self.version)?;
        let (mut current, mut kernels) = (Section::text(), Vec::new());
        let mut enter = |f: &mut fmt::Formatter, section: &Section| match current == *section {
            true => Ok(()),
            false => {
                current = section.clone();
                sections.enter(f, section)
            }
        };
        for (number, &id) in self.globals.iter().enumerate() {
            let Some(definition) = definitions.get(&id) else {
                symbols::declare(f, module, id)?;
                continue;
            };
            let (name, symbol) = (Name::of(module, id), module.global(id).symbol());
            f.write_char('\n')?;
            match definition {
                Definition::Function { function, code, kernel, section } => {
                    enter(f, section)?;
                    let least = if function.is_kernel() { KERNEL_ALIGNMENT } else { 4 };
                    symbols::define(f, module, id, "function", symbol.align.unwrap_or(1).max(least))?;
                    writeln!(f, "{}.Lfunc_end{number}:\n\t.size\t{name}, .Lfunc_end{number}-{name}", code.text)?;
                    if let Some(kernel) = kernel {
                        enter(f, &Section::read_only())?;
                        kernel.write_descriptor(f)?;
                        kernels.push(&**kernel);
                    }
                }
                Definition::Variable { image, section: None } => symbols::common(f, module, id, image)?,
                Definition::Variable { image, section: Some(section) } => {
                    enter(f, section)?;
                    symbols::define(f, module, id, "object", image.align)?;
                    writeln!(f, "{}\t.size\t{name}, {}", image.display(module), image.size)?;
                }
                Definition::Alias(address) => symbols::alias(f, module, id, address)?,
            }
        }
        if let Some(Padding { align, words, word }) = self.target.processor.platform().padding {
            writeln!(f, "\n\t.text\n\t.p2alignl\t{align}, {word:#x}\n\t.fill\t{words}, 4, {word:#x}")?;
        }
        f.write_str("\n\t.section\t\".note.GNU-stack\",\"\",@progbits\n")?;
        metadata::write(f, module, &target, self.version, &kernels)
    }
}

enum Definition<'a> {
    Function {
        function: &'a Function,
        code: &'a Code,
        kernel: Option<Box<Kernel<'a>>>,
        section: Section,
    },
    /// A common variable has no section.
    Variable {
        image: data::Image,
        section: Option<Section>,
    },
    Alias(data::Address),
}

fn unsupported(span: Span, construct: impl fmt::Display) -> Fault {
    span.fault(format!("{construct} is not supported yet"))
}

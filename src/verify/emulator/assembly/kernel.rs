//! What the assembly says of a kernel: its descriptor, and its entry in the metadata note.

use yaml_rust2::parser::Parser;
use yaml_rust2::{Event, Yaml, YamlLoader};

use super::{Assembly, Externals, Scope};

/// The fields of a descriptor that are not 0 unless they are stated.
const DEFAULTS: [(&str, u32); 7] = [
    ("system_sgpr_workgroup_id_x", 1),
    ("reserve_vcc", 1),
    ("reserve_flat_scratch", 1),
    ("reserve_xnack_mask", 1),
    ("float_denorm_mode_16_64", 3),
    ("dx10_clamp", 1),
    ("ieee_mode", 1),
];

/// The SGPRs that a wave is given above the numbered ones. The named pairs lie in a fixed order there.
pub(super) fn extra_sgprs(vcc: bool, flat_scratch: bool, xnack: bool) -> u32 {
    [(flat_scratch, 6), (xnack, 4), (vcc, 2)].into_iter().find(|&(used, _)| used).map_or(0, |(_, count)| count)
}

/// The fields of an `.amdhsa_kernel`.
pub struct Descriptor(Vec<(String, u32)>);

impl Descriptor {
    /// A field, named without `.amdhsa_`, if it is stated.
    pub fn stated(&self, field: &str) -> Option<u32> {
        self.0.iter().find(|(name, _)| name == field).map(|&(_, value)| value)
    }

    pub fn get(&self, field: &str) -> u32 {
        let default = || DEFAULTS.iter().find(|(name, _)| *name == field).map_or(0, |&(_, value)| value);
        self.stated(field).unwrap_or_else(default)
    }

    pub fn has(&self, field: &str) -> bool {
        self.get(field) != 0
    }
}

/// An argument as the runtime is told of it.
#[derive(Clone, Debug)]
pub struct NotedArgument {
    pub offset: u32,
    pub size: u32,
    /// Its `.value_kind`.
    pub kind: String,
}

/// One of `amdhsa.kernels`.
#[derive(Clone, Debug)]
pub struct Note {
    pub arguments: Vec<NotedArgument>,
    pub kernarg_size: u32,
    pub local_size: u32,
    pub private_size: u32,
    pub max_group_size: u32,
    pub vgprs: u32,
    pub sgprs: u32,
    pub uses_dynamic_stack: bool,
}

impl Note {
    /// Each kernel of a block of metadata, by the symbol of its descriptor. The error names what its entry lacks.
    pub(super) fn read_all(text: &str) -> Vec<(String, Result<Self, String>)> {
        let documents =
            is_modest(text.trim()).then(|| YamlLoader::load_from_str(text.trim()).ok()).flatten().unwrap_or_default();
        let kernels = documents.iter().filter_map(|document| document["amdhsa.kernels"].as_vec()).flatten();
        kernels.filter_map(|kernel| Some((kernel[".symbol"].as_str()?.to_owned(), Self::read(kernel)))).collect()
    }

    fn read(kernel: &Yaml) -> Result<Self, String> {
        let number = |map: &Yaml, key: &str| {
            map[key].as_i64().and_then(|number| u32::try_from(number).ok()).ok_or_else(|| key.to_owned())
        };
        let argument = |map: &Yaml| {
            let kind = map[".value_kind"].as_str().ok_or(".value_kind")?.to_owned();
            Ok(NotedArgument { offset: number(map, ".offset")?, size: number(map, ".size")?, kind })
        };
        Ok(Self {
            arguments: kernel[".args"].as_vec().into_iter().flatten().map(argument).collect::<Result<_, String>>()?,
            kernarg_size: number(kernel, ".kernarg_segment_size")?,
            local_size: number(kernel, ".group_segment_fixed_size")?,
            private_size: number(kernel, ".private_segment_fixed_size")?,
            max_group_size: number(kernel, ".max_flat_workgroup_size")?,
            vgprs: number(kernel, ".vgpr_count")?,
            sgprs: number(kernel, ".sgpr_count")?,
            uses_dynamic_stack: kernel[".uses_dynamic_stack"].as_bool() == Some(true),
        })
    }
}

/// Whether YAML is safe to load. The loader recurses on nesting and copies what an alias names, and metadata needs
/// five levels and no alias.
fn is_modest(text: &str) -> bool {
    let (mut parser, mut depth) = (Parser::new_from_str(text), 0);
    while depth < 32 {
        match parser.next_token() {
            Ok((Event::SequenceStart(..) | Event::MappingStart(..), _)) => depth += 1,
            Ok((Event::SequenceEnd | Event::MappingEnd, _)) => depth -= 1,
            Ok((Event::StreamEnd, _)) => return true,
            Ok((Event::Alias(_), _)) | Err(_) => break,
            Ok(_) => {}
        }
    }
    false
}

impl Assembly {
    /// The error says what is missing or cannot be read.
    pub(in crate::verify::emulator) fn kernel(&self, name: &str) -> Result<(Descriptor, &Note), String> {
        let in_file = |file: usize| Some((file, self.files[file].descriptors.get(name)?));
        let (file, fields) =
            (0..self.files.len()).rev().find_map(in_file).ok_or_else(|| format!("`{name}` has no `.amdhsa_kernel`"))?;
        let scope = Scope { assembly: self, externals: &Externals::new(), file, place: 0 };
        let mut fields: Vec<(&String, &String)> = fields.iter().collect();
        fields.sort_unstable();
        let field = |(field, text): (&String, &String)| {
            let value = scope.evaluate(text).and_then(|it| it.try_into().map_err(|_| "is out of range".to_owned()));
            Ok((field.clone(), value.map_err(|cause| format!("`.amdhsa_{field}` of `{name}` {cause}"))?))
        };
        let descriptor = Descriptor(fields.into_iter().map(field).collect::<Result<_, String>>()?);
        match self.files[file].notes.get(&format!("{name}.kd")) {
            Some(Ok(note)) => Ok((descriptor, note)),
            Some(Err(key)) => Err(format!("the metadata of `{name}` lacks `{key}`")),
            None => Err(format!("no metadata that can be read has `.symbol: {name}.kd`")),
        }
    }
}

//! The data layout: how large types are and how they are aligned.

use std::collections::BTreeMap;

use super::table::Table;
use super::{Type, TypeId, Types, limits};

/// The layout of a module that states none.
const AMDGPU: &str = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-\
    p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-\
    v1024:1024-v2048:2048-n32:64-S32-A5-G1";

/// What holds wherever a layout string is silent.
const BASELINE: &str = "p:64:64-i8:8-i16:16-i32:32-i64:32:64-f16:16-f32:32-f64:64-f128:128-v64:64-v128:128-a:0:64";

/// A module's `target datalayout`. The default is AMDGPU's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataLayout {
    /// Whether the highest byte comes first in memory.
    pub big_endian: bool,
    /// The address space of the stack.
    pub alloca_address_space: u32,
    /// The address space of the variables that a compiler makes.
    pub global_address_space: u32,
    /// The address space of functions.
    pub program_address_space: u32,
    pointers: BTreeMap<u32, Pointer>,
    integers: BTreeMap<u32, Alignment>,
    floats: BTreeMap<u32, Alignment>,
    vectors: BTreeMap<u32, Alignment>,
    aggregates: Alignment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Pointer {
    width: u32,
    index_width: u32,
    alignment: Alignment,
}

/// In bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Alignment {
    abi: u64,
    preferred: u64,
}

/// How a type lies in memory, in bytes. For a scalable vector it is the layout when `vscale` is 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The distance between the elements of an array, padding included.
    pub size: u64,
    /// How much a store may overwrite.
    pub store_size: u64,
    /// The alignment that the ABI demands.
    pub align: u64,
    /// The alignment of a variable that states none.
    pub preferred_align: u64,
    /// Where each field of a struct starts.
    pub field_offsets: Box<[u64]>,
}

/// A type exceeds [`limits::TYPE_SIZE`].
pub(super) struct TooLarge;

impl Default for DataLayout {
    fn default() -> Self {
        Self::parse(AMDGPU).expect("the built-in layout is well formed")
    }
}

impl DataLayout {
    /// Reads a layout string. The error is the part of it that is malformed.
    pub(super) fn parse(text: &str) -> Result<Self, &str> {
        let mut layout = Self {
            big_endian: false,
            alloca_address_space: 0,
            global_address_space: 0,
            program_address_space: 0,
            pointers: BTreeMap::new(),
            integers: BTreeMap::new(),
            floats: BTreeMap::new(),
            vectors: BTreeMap::new(),
            aggregates: Alignment::natural(1),
        };
        for part in BASELINE.split('-').chain(text.split('-').filter(|_| !text.is_empty())) {
            layout.apply(part).ok_or(part)?;
        }
        Ok(layout)
    }

    fn apply(&mut self, part: &str) -> Option<()> {
        let (letter, rest) = part.split_at_checked(1)?;
        let fields: Vec<&str> = rest.split(':').collect();
        let number = |text: &str| text.parse().ok().filter(|&number: &u32| number < 1 << 24);
        let width = |text: &str| number(text).filter(|&width| width > 0);
        match (letter, fields.as_slice()) {
            ("e" | "E", [""]) => self.big_endian = letter == "E",
            ("A", [space]) => self.alloca_address_space = number(space)?,
            ("G", [space]) => self.global_address_space = number(space)?,
            ("P", [space]) => self.program_address_space = number(space)?,
            ("i", [bits, rest @ ..]) => _ = self.integers.insert(width(bits)?, Alignment::parse(rest)?),
            ("f", [bits, rest @ ..]) => _ = self.floats.insert(width(bits)?, Alignment::parse(rest)?),
            ("v", [bits, rest @ ..]) => _ = self.vectors.insert(width(bits)?, Alignment::parse(rest)?),
            ("a", ["" | "0", "0", rest @ ..]) => self.aggregates = Alignment::parse(&[&["8"], rest].concat())?,
            ("a", ["" | "0", rest @ ..]) => self.aggregates = Alignment::parse(rest)?,
            ("p", [space, bits, rest @ ..]) if rest.len() <= 3 => {
                // Letters before the number mark pointers whose bits are unstable or not all there is to them.
                let space = space.trim_start_matches(['u', 'e']);
                let space = if space.is_empty() { 0 } else { number(space)? };
                let bits = width(bits).filter(|&bits| bits <= limits::INTEGER_WIDTH)?;
                let index_width = rest.get(2).map_or(Some(bits), |text| width(text)).filter(|&index| index <= bits)?;
                let alignment = Alignment::parse(&rest[..rest.len().min(2)])?;
                self.pointers.insert(space, Pointer { width: bits, index_width, alignment });
            }
            // The rest does not change where anything lies in memory.
            ("n", ["i", numbers @ ..] | numbers) => numbers.iter().try_for_each(|text| width(text).map(drop))?,
            ("S", [bits]) => _ = number(bits)?,
            ("F", [text]) => _ = width(text.strip_prefix(['i', 'n'])?)?,
            ("m", ["", "e" | "l" | "m" | "o" | "x" | "w" | "a"]) | ("s", _) => {}
            _ => return None,
        }
        Some(())
    }

    fn pointer(&self, address_space: u32) -> &Pointer {
        self.pointers.get(&address_space).unwrap_or_else(|| &self.pointers[&0])
    }

    /// The bits of a pointer.
    pub fn pointer_width(&self, address_space: u32) -> u32 {
        self.pointer(address_space).width
    }

    /// The bits in which `getelementptr` computes an offset.
    pub fn index_width(&self, address_space: u32) -> u32 {
        self.pointer(address_space).index_width
    }

    /// The bits of an integer, float or pointer, or of a vector of them.
    pub(super) fn bit_width(&self, types: &Types, ty: TypeId) -> Option<u32> {
        match types[ty] {
            Type::Int(width) => Some(width),
            Type::Float(kind) => Some(kind.width()),
            Type::Pointer(space) => Some(self.pointer_width(space)),
            Type::Vector { element, lanes, .. } => Some(self.bit_width(types, element)? * lanes),
            _ => None,
        }
    }

    /// The layout of a type, given those of its members; `None` if it has no size.
    pub(super) fn lay_out(
        &self,
        types: &Types,
        ty: TypeId,
        known: &Table<Option<Layout>>,
    ) -> Result<Option<Layout>, TooLarge> {
        let bits = self.bit_width(types, ty).unwrap_or(0);
        let bytes = u64::from(bits.div_ceil(8));
        let listed = |table: &BTreeMap<u32, Alignment>| table.get(&bits).copied().unwrap_or(Alignment::natural(bytes));
        let within_limit = |size: Option<u64>| size.filter(|&size| size <= limits::TYPE_SIZE).ok_or(TooLarge);
        let mut field_offsets = Vec::new();
        let (store_size, alignment) = match &types[ty] {
            Type::Int(_) => {
                let nearest = self.integers.range(bits..).next().or(self.integers.last_key_value());
                (bytes, *nearest.expect("the baseline lists integers").1)
            }
            Type::Float(_) => (bytes, listed(&self.floats)),
            Type::Vector { .. } => (bytes, listed(&self.vectors)),
            Type::Pointer(space) => (bytes, self.pointer(*space).alignment),
            Type::X86Amx => (1024, Alignment::natural(64)),
            // Only its own target knows how large such a type is. Most are handles, laid out as pointers.
            Type::Target { .. } => return self.lay_out(types, TypeId::PTR, known),
            Type::Array { element, len } => {
                let Some(element) = &known[element.index()] else { return Ok(None) };
                let alignment = Alignment { abi: element.align, preferred: element.preferred_align };
                (within_limit(element.size.checked_mul(*len))?, alignment)
            }
            Type::Struct { fields, packed, .. } => {
                let (mut end, mut align) = (0u64, 1);
                for field in fields {
                    let Some(field) = &known[field.index()] else { return Ok(None) };
                    let field_align = if *packed { 1 } else { field.align };
                    let offset = end.next_multiple_of(field_align);
                    field_offsets.push(offset);
                    end = within_limit(offset.checked_add(field.size))?;
                    align = align.max(field_align);
                }
                let abi = if *packed { 1 } else { align.max(self.aggregates.abi) };
                (end.next_multiple_of(align), Alignment { abi, preferred: align.max(self.aggregates.preferred) })
            }
            Type::Void | Type::Label | Type::Metadata | Type::Token | Type::Opaque(_) | Type::Function(_) => {
                return Ok(None);
            }
        };
        Ok(Some(Layout {
            size: store_size.next_multiple_of(alignment.abi),
            store_size,
            align: alignment.abi,
            preferred_align: alignment.preferred,
            field_offsets: field_offsets.into(),
        }))
    }
}

impl Alignment {
    fn natural(size: u64) -> Self {
        Self { abi: size.next_power_of_two(), preferred: size.next_power_of_two() }
    }

    /// Reads `abi[:preferred]`, in bits.
    fn parse(fields: &[&str]) -> Option<Self> {
        let bytes = |text: &str| {
            text.parse().ok().filter(|bits: &u16| bits.is_power_of_two() && *bits >= 8).map(|bits| u64::from(bits / 8))
        };
        let (abi, preferred) = (bytes(fields.first()?)?, bytes(fields.last()?)?);
        (fields.len() <= 2 && abi <= preferred).then_some(Self { abi, preferred })
    }
}

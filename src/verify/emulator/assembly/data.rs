//! The sections that hold data.

use super::text::{integer, split_list, string_bytes};
use super::{Assembly, Externals, Scope};
use crate::verify::memory::DATA;

/// Directives that list numbers, with the bytes of each.
const NUMBERS: [(&str, u64); 9] = [
    (".byte", 1),
    (".short", 2),
    (".hword", 2),
    (".2byte", 2),
    (".long", 4),
    (".int", 4),
    (".4byte", 4),
    (".quad", 8),
    (".8byte", 8),
];
/// A load that is widened to its alignment may reach this far past the data that it is for.
const OVERHANG: u64 = 64;
/// The most bytes that one directive may add, and the greatest alignment.
const MAX_FILL: u64 = 1 << 32;

#[derive(Clone, Debug)]
enum Chunk {
    Bytes(Vec<u8>),
    Fill(u8),
    /// An expression with symbols, whose value is known only once all sections are placed.
    Expression(String),
    /// All that follows a directive which is not known.
    Unknown(String),
}

#[derive(Clone, Debug)]
pub(super) struct Section {
    file: usize,
    writable: bool,
    pub address: u64,
    align: u64,
    /// Each with the offset at which it ends.
    chunks: Vec<(u64, Chunk)>,
}

/// A byte of a section.
pub struct Stored {
    /// `None` just past the end.
    pub byte: Option<u8>,
    pub writable: bool,
}

impl Section {
    pub fn new(file: usize, writable: bool) -> Self {
        Self { file, writable, address: 0, align: 1, chunks: Vec::new() }
    }

    /// The section of a common symbol with this size and this logarithm of its alignment.
    pub fn common(file: usize, numbers: &[i64]) -> Option<Self> {
        let mut section = Self::new(file, true);
        section.align_to(1u64.checked_shl(numbers.get(1).map_or(Some(0), |&log| log.try_into().ok())?)?)?;
        section.fill(*numbers.first()? as u64, 0).map(|()| section)
    }

    pub fn size(&self) -> u64 {
        self.chunks.last().map_or(0, |&(end, _)| end)
    }

    /// Gives it an address from `free` up that has its alignment and no more. Returns what is free after it.
    pub fn place(&mut self, free: u64) -> u64 {
        self.address = free.next_multiple_of(2 * self.align) + self.align;
        self.address + self.size() + OVERHANG
    }

    /// Adds what a directive says, if it is known.
    pub fn add(&mut self, directive: &str, text: &str) -> Option<()> {
        let values = split_list(text);
        let count = || integer(values[0]).map(i64::cast_unsigned);
        match directive {
            ".p2align" => self.align_to(1u64.checked_shl(count()?.try_into().ok()?)?)?,
            ".align" | ".balign" => self.align_to(count()?)?,
            ".zero" | ".space" | ".skip" => {
                self.fill(count()?, values.get(1).map_or(Some(0), |it| integer(it))? as u8)?
            }
            ".ascii" | ".asciz" | ".string" => {
                for value in values {
                    self.extend(&string_bytes(value)?);
                    self.extend(if directive == ".ascii" { &[] } else { &[0] });
                }
            }
            _ => {
                let &(_, size) = NUMBERS.iter().find(|(name, _)| *name == directive)?;
                for value in values {
                    match integer(value) {
                        Some(number) => self.extend(&number.to_le_bytes()[..size as usize]),
                        None => self.push(size, Chunk::Expression(value.to_owned())),
                    }
                }
            }
        }
        Some(())
    }

    /// Notes a directive that is not known, after which nothing is where it seems to be.
    pub fn spoil(&mut self, quote: String) {
        self.push(1, Chunk::Unknown(quote));
    }

    fn align_to(&mut self, align: u64) -> Option<()> {
        self.align = self.align.max(Some(align).filter(|align| align.is_power_of_two() && *align <= MAX_FILL)?);
        self.fill(self.size().next_multiple_of(align) - self.size(), 0)
    }

    fn fill(&mut self, count: u64, byte: u8) -> Option<()> {
        (count <= MAX_FILL).then(|| self.push(count, Chunk::Fill(byte)))
    }

    fn extend(&mut self, bytes: &[u8]) {
        match self.chunks.last_mut() {
            Some((end, Chunk::Bytes(earlier))) => {
                earlier.extend(bytes);
                *end += bytes.len() as u64;
            }
            _ => self.push(bytes.len() as u64, Chunk::Bytes(bytes.to_vec())),
        }
    }

    fn push(&mut self, size: u64, chunk: Chunk) {
        match self.chunks.last_mut() {
            Some((end, Chunk::Unknown(_))) => *end += size,
            _ => self.chunks.push((self.size() + size, chunk)),
        }
    }
}

impl Assembly {
    /// What the data holds at an address, if it reaches there. The error completes a sentence about the access.
    pub(in crate::verify::emulator) fn data(
        &self,
        address: u64,
        externals: &Externals,
    ) -> Result<Option<Stored>, String> {
        let before = self.sections.partition_point(|section| section.address <= address);
        let Some(section) = self.sections[..before].last().filter(|_| DATA.contains(&address)) else { return Ok(None) };
        let (offset, writable) = (address - section.address, section.writable);
        let at = section.chunks.partition_point(|&(end, _)| end <= offset);
        let start = at.checked_sub(1).map_or(0, |before| section.chunks[before].0);
        let byte = match section.chunks.get(at).map(|(_, chunk)| chunk) {
            None => {
                let overhangs = address < (section.address + start).next_multiple_of(OVERHANG);
                return Ok(overhangs.then_some(Stored { byte: None, writable }));
            }
            Some(Chunk::Bytes(bytes)) => bytes[(offset - start) as usize],
            Some(Chunk::Fill(byte)) => *byte,
            Some(Chunk::Expression(text)) => {
                let scope = Scope { assembly: self, externals, file: section.file, place: section.address + start };
                let value = scope.evaluate(text).map_err(|cause| format!("reaches data that {cause}"))?;
                value.to_le_bytes()[(offset - start) as usize]
            }
            Some(Chunk::Unknown(quote)) => return Err(format!("reaches data after {quote}, which is not known")),
        };
        Ok(Some(Stored { byte: Some(byte), writable }))
    }
}

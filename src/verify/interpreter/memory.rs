//! Memory as the IR sees it, and who has reached each byte.

use std::collections::BTreeMap;
use std::ops::Range;

use hashbrown::HashMap;

use super::datum::{Byte, Datum};
use super::globals::{GAP, Globals, MADE_UP_GLOBAL, MADE_UP_SEGMENT};
use super::{Scene, Stop};
use crate::verify::dispatch::WorkItem;
use crate::verify::memory::{Address, Region};

/// How a run has reached a byte.
#[derive(Clone, Copy)]
pub struct Touch {
    pub writes: bool,
    pub only_atomically: bool,
}

/// How an instruction reaches memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    Plain,
    Atomic,
    /// It promises that nobody ever writes there.
    Invariant,
}

/// A byte with whether it is part of an address that only the interpreter has.
#[derive(Clone, Copy)]
pub struct Content {
    pub byte: Byte,
    pub is_made_up: bool,
}

impl From<Byte> for Content {
    fn from(byte: Byte) -> Self {
        Self { byte, is_made_up: false }
    }
}

impl Content {
    /// The byte as a number, which is what the assembly has.
    pub fn as_number(self) -> Byte {
        if self.is_made_up { self.byte.blurred() } else { self.byte }
    }
}

/// Who has made one kind of access to a byte, as far as a later access could race with it.
#[derive(Clone, Copy, Default)]
enum Visitors {
    #[default]
    Nobody,
    /// One work-item or several, of one group, after so many barriers.
    Group {
        group: u32,
        phase: u32,
        only: Option<u32>,
    },
    SeveralGroups,
}

impl Visitors {
    fn race_with(self, item: WorkItem, now: u32) -> bool {
        match self {
            Self::Nobody => false,
            Self::Group { group, phase, only } => group != item.group || phase == now && only != Some(item.flat),
            Self::SeveralGroups => true,
        }
    }

    fn add(&mut self, item: WorkItem, phase: u32) {
        *self = match *self {
            Self::SeveralGroups => Self::SeveralGroups,
            Self::Group { group, .. } if group != item.group => Self::SeveralGroups,
            _ => Self::Group { group: item.group, phase, only: (!self.race_with(item, phase)).then_some(item.flat) },
        };
    }

    fn exist(self) -> bool {
        !matches!(self, Self::Nobody)
    }
}

struct Cell {
    content: Content,
    is_constant: bool,
    /// Whether it outlives the run at an address that the assembly has too.
    is_seen: bool,
    /// By plain accesses, and by atomic ones.
    readers: [Visitors; 2],
    writers: [Visitors; 2],
}

impl Cell {
    fn is_written(&self) -> bool {
        self.writers.iter().any(|writers| writers.exist())
    }
}

pub struct Memory<'a> {
    globals: &'a Globals<'a>,
    scene: Scene<'a>,
    cells: HashMap<Address, Cell>,
    /// What each work-item has on its stack, lowest first.
    stacks: HashMap<u32, Vec<Range<u64>>>,
    /// How many barriers the running work-group has passed.
    pub phase: u32,
    /// Whether an atomic has raced with another.
    pub is_contended: bool,
}

impl<'a> Memory<'a> {
    pub fn new(globals: &'a Globals<'a>, scene: Scene<'a>) -> Self {
        Self { globals, scene, cells: HashMap::new(), stacks: HashMap::new(), phase: 0, is_contended: false }
    }

    /// Puts an object on a work-item's stack, and returns its address.
    pub fn allocate(&mut self, item: WorkItem, size: u64, align: u64) -> Result<u64, Stop> {
        let stack = self.stacks.entry(item.number()).or_default();
        let start = stack.last().map_or(MADE_UP_SEGMENT.start, |top| top.end + GAP).next_multiple_of(align);
        stack.push(start..start.checked_add(size).filter(|&end| end < MADE_UP_SEGMENT.end).ok_or(Stop::TooLong)?);
        Ok(start)
    }

    pub fn objects(&self, item: WorkItem) -> usize {
        self.stacks.get(&item.number()).map_or(0, Vec::len)
    }

    /// Frees all but the first `kept` objects of a stack.
    pub fn release(&mut self, item: WorkItem, kept: usize) {
        let freed = self.stacks.get_mut(&item.number()).map(|stack| stack.split_off(kept));
        freed.into_iter().flatten().for_each(|object| self.forget(Region::Private(item.number()), object));
    }

    /// Makes the object on a stack that holds an address undefined again.
    pub fn reset(&mut self, address: Address) {
        if let Some(object) = self.object_at(address) {
            self.forget(address.region, object);
        }
    }

    fn forget(&mut self, region: Region, offsets: Range<u64>) {
        if offsets.end - offsets.start < self.cells.len() as u64 {
            offsets.for_each(|offset| _ = self.cells.remove(&Address { region, offset }));
        } else {
            self.cells.retain(|address, _| address.region != region || !offsets.contains(&address.offset));
        }
    }

    fn object_at(&self, address: Address) -> Option<Range<u64>> {
        let Region::Private(item) = address.region else { return None };
        self.stacks.get(&item)?.iter().find(|object| object.contains(&address.offset)).cloned()
    }

    fn first_cell(&self, address: Address) -> Result<Cell, Stop> {
        let in_block = || self.scene.blocks.iter().find_map(|block| block.byte(address.offset));
        let (byte, is_constant, is_seen) = match address.region {
            _ if self.object_at(address).is_some() => (Byte::UNDEF, false, false),
            region if let Some((variable, offset)) = self.globals.variable_at(address) => {
                let byte = self.globals.initial_byte(variable, offset).map_err(Stop::Unsupported)?;
                (byte, variable.constant, region == Region::Global)
            }
            Region::Global if let Some(byte) = in_block() => (byte.map_or(Byte::UNDEF, Byte::from), true, false),
            _ => (self.scene.memory.byte(address).ok_or(Stop::Undefined)?.into(), false, true),
        };
        Ok(Cell {
            content: byte.into(),
            is_constant,
            is_seen,
            readers: Default::default(),
            writers: Default::default(),
        })
    }

    fn with_cell<T>(&mut self, address: Address, visit: impl FnOnce(&mut Cell) -> T) -> Result<T, Stop> {
        if let Some(cell) = self.cells.get_mut(&address) {
            return Ok(visit(cell));
        }
        let cell = self.first_cell(address)?;
        Ok(visit(self.cells.entry(address).or_insert(cell)))
    }

    pub fn read(&mut self, address: Address, item: WorkItem, manner: Manner) -> Result<Content, Stop> {
        let (phase, is_atomic) = (self.phase, manner == Manner::Atomic);
        let (content, [plain, atomic]) = self.with_cell(address, |cell| {
            cell.is_constant |= manner == Manner::Invariant;
            cell.readers[usize::from(is_atomic)].add(item, phase);
            let races = cell.writers.map(|writers| writers.race_with(item, phase));
            if cell.is_constant && cell.is_written() { Err(Stop::Undefined) } else { Ok((cell.content, races)) }
        })??;
        self.is_contended |= atomic;
        if plain || atomic && !is_atomic { Err(Stop::Race) } else { Ok(content) }
    }

    pub fn write(&mut self, address: Address, item: WorkItem, manner: Manner, content: Content) -> Result<(), Stop> {
        if address.region == Region::Global && MADE_UP_GLOBAL.contains(&address.offset) {
            return Err(Stop::Unsupported("a store to a variable that has no symbol in the assembly".to_owned()));
        }
        let (phase, is_atomic) = (self.phase, manner == Manner::Atomic);
        self.is_contended |= self.with_cell(address, |cell| {
            let races = |visitors: Visitors| visitors.race_with(item, phase);
            let ([read, atomically_read], [written, atomically_written]) =
                (cell.readers.map(races), cell.writers.map(races));
            let meets_atomic = atomically_read || atomically_written;
            if cell.is_constant {
                return Err(Stop::Undefined);
            }
            if read || if is_atomic { written } else { meets_atomic } {
                return Err(Stop::Race);
            }
            // Of two plain stores that race, either may come last.
            let Content { byte, is_made_up } = cell.content;
            cell.content = match written {
                true => Content { byte: content.byte.either(byte), is_made_up: is_made_up || content.is_made_up },
                false => content,
            };
            cell.writers[usize::from(is_atomic)].add(item, phase);
            Ok(meets_atomic)
        })??;
        Ok(())
    }

    /// The bytes that were stored where others see them.
    pub fn written(&self) -> BTreeMap<Address, Datum> {
        let seen = self.cells.iter().filter(|(_, cell)| cell.is_seen && cell.is_written());
        seen.map(|(&address, cell)| (address, Datum::from(&[cell.content.as_number()][..]))).collect()
    }

    pub fn touched(&self) -> Vec<(Address, Touch)> {
        let touch = |cell: &Cell| Touch {
            writes: cell.is_written(),
            only_atomically: !cell.readers[0].exist() && !cell.writers[0].exist(),
        };
        self.cells.iter().filter(|(_, cell)| cell.is_seen).map(|(&address, cell)| (address, touch(cell))).collect()
    }
}

//! The registers of a wave.

use fastrand::Rng;

use crate::ops::Bits;
use crate::target::{File, Processor, Register};

/// The most lanes of a wave.
pub const LANES: usize = 64;
pub const VGPRS: u16 = 256;
/// The numbers of SGPRs, up to and with EXEC.
pub const SGPRS: u16 = 128;

/// The lanes that are set in a mask, lowest first.
pub fn lanes_of(mask: u64) -> impl Iterator<Item = usize> {
    (0..LANES).filter(move |lane| mask >> lane & 1 == 1)
}

#[derive(Clone)]
pub struct Registers {
    /// The lanes of the wave.
    pub lanes: u32,
    /// AGPRs follow the VGPRs, where there are any.
    pub vgprs: Vec<[u32; LANES]>,
    pub sgprs: [u32; SGPRS as usize],
    pub scc: bool,
}

impl Registers {
    /// Registers full of garbage.
    pub fn random(processor: &Processor, rng: &mut Rng) -> Self {
        let vgprs = if processor.has_feature("agprs") { 2 * VGPRS } else { VGPRS };
        let mut registers = Self {
            lanes: processor.lanes,
            vgprs: (0..vgprs).map(|_| std::array::from_fn(|_| rng.u32(..))).collect(),
            sgprs: std::array::from_fn(|_| rng.u32(..)),
            scc: rng.bool(),
        };
        // Garbage would nearly always let an access pass.
        if processor.has_feature("m0-limits-lds") {
            registers.set_mask(Register::M0, 0);
        }
        registers
    }

    /// What one lane sees in up to four registers.
    pub fn read(&self, register: Register, lane: usize) -> Bits {
        let word = |number: u16| match register.file {
            File::Vector => self.vgprs[usize::from(number)][lane],
            File::Scalar => self.sgprs[usize::from(number)],
        };
        let value = register.numbers().rev().fold(0, |high, number| high << 32 | u128::from(word(number)));
        Bits::new(32 * u32::from(register.count), value)
    }

    /// Sets up to four registers for one lane. A narrow value gets zeros above it.
    pub fn write(&mut self, register: Register, lane: usize, value: &Bits) {
        for (at, number) in register.numbers().map(usize::from).enumerate() {
            let word = (value.low_u128() >> (32 * at)) as u32;
            match register.file {
                File::Vector => self.vgprs[number][lane] = word,
                File::Scalar => self.sgprs[number] = word,
            }
        }
    }

    pub fn mask(&self, pair: Register) -> u64 {
        self.read(pair, 0).low_u64()
    }

    pub fn set_mask(&mut self, pair: Register, mask: u64) {
        self.write(pair, 0, &Bits::new(64, mask.into()));
    }

    /// The active lanes, a bit for each.
    pub fn exec(&self) -> u64 {
        self.mask(Register::EXEC) & u64::MAX >> (u64::BITS - self.lanes)
    }

    pub fn active_lanes(&self) -> impl Iterator<Item = usize> + use<> {
        lanes_of(self.exec())
    }
}

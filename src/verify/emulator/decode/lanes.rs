//! The options that say how lanes read each other.

use super::syntax::{Atom, Number};
use super::{Action, Decoder};
use crate::target::{Dpp, DppControl, Encoding, File, Origin, Part, RowPermute, Source, Swizzle};

/// How `ds_swizzle_b32`, a permute or a `v_permlane` moves values.
#[derive(Clone, Copy, Debug)]
pub enum Permutation {
    Fixed(Swizzle),
    /// Each lane names the one that it reads, by its first operand plus this.
    Gather(u32),
    /// Each lane names the one that it writes.
    Scatter(u32),
    /// With whether a lane that has nothing to read gets zero.
    Rows(RowPermute, bool),
    /// The halves of a wave of 64 lanes change places.
    Halves,
}

fn integers(atoms: &[Atom]) -> Option<Vec<i64>> {
    atoms.iter().map(|atom| if let Atom::Number(Number::Integer(value)) = atom { Some(*value) } else { None }).collect()
}

impl Decoder<'_> {
    /// The DPP modifier, if a control is among the options.
    pub fn read_dpp(&mut self) -> Result<Option<Dpp>, String> {
        let is_control =
            |name: &&str| ["quad_", "row_", "wave_"].iter().any(|it| name.starts_with(it)) && *name != "row_mask";
        let Some(name) = self.options.names().find(is_control) else { return Ok(None) };
        let values = self.options.take(name).and_then(|atoms| integers(&atoms));
        let text = values.map(|values| match values[..] {
            [] => name.to_owned(),
            [only] => format!("{name}:{only}"),
            _ => format!("{name}:{values:?}").replace(' ', ""),
        });
        let control =
            DppControl::all().find(|&control| self.processor.has_dpp(control) && Some(control.to_string()) == text);
        Ok(Some(Dpp {
            control: control.ok_or_else(|| format!("has a `{name}` that is not known"))?,
            row_mask: self.options.integer("row_mask", 0..16)?.unwrap_or(15) as u8,
            bank_mask: self.options.integer("bank_mask", 0..16)?.unwrap_or(15) as u8,
            // The assembler sets the bit for `bound_ctrl:0` too, which is how it used to be written.
            bound_ctrl: self.options.integer("bound_ctrl", 0..2)?.is_some(),
        }))
    }

    pub fn permute_rows(&mut self) -> Result<Action, String> {
        self.read_results(File::Vector)?;
        self.read_operands(None)?;
        self.check_encoding(&[Encoding::Long], Part::Whole)?;
        let is_vgpr = |source: &Source| source.origin == Origin::Vgpr;
        let [reads_inactive, bound_ctrl] =
            self.options.bits("op_sel")?.map_or([false; 2], |it| [it & 1 != 0, it & 2 != 0]);
        let crosses = self.instruction.name.contains('x');
        Ok(Action::Permute(match self.sources().iter().map(is_vgpr).collect::<Vec<_>>()[..] {
            [true] => Permutation::Halves,
            [true, false, false, _] => Permutation::Rows(RowPermute { crosses, reads_inactive }, bound_ctrl),
            _ => return Err("needs a VGPR to move, and no VGPRs to pick lanes".to_owned()),
        }))
    }

    pub fn permute(&mut self) -> Result<Action, String> {
        let instruction = self.instruction;
        self.read_results(File::Vector)?;
        instruction.operands.iter().try_for_each(|&port| self.read_vgprs(port))?;
        let offset = match self.options.take("swizzle") {
            Some(atoms) => {
                swizzle(&atoms)
                    .filter(|_| instruction.operands.len() == 1)
                    .ok_or("has a `swizzle` that is not known")?
                    .0
            }
            None => self.options.integer("offset", 0..1 << 16)?.unwrap_or(0) as u16,
        };
        Ok(Action::Permute(match &*instruction.name {
            "ds_bpermute_b32" => Permutation::Gather(offset.into()),
            "ds_permute_b32" => Permutation::Scatter(offset.into()),
            _ => Permutation::Fixed(Swizzle(offset)),
        }))
    }
}

/// The pattern that the assembler's `swizzle(…)` stands for.
fn swizzle(atoms: &[Atom]) -> Option<Swizzle> {
    let [Atom::Name(mode), rest @ ..] = atoms else { return None };
    if let ("BITMASK_PERM", [Atom::Name(letters)]) = (*mode, rest) {
        let bits = |set: &str| letters.chars().fold(0, |high: u8, letter| high << 1 | u8::from(set.contains(letter)));
        let is_valid = letters.len() == 5 && bits("01pi") == 31;
        return is_valid.then(|| Swizzle::bitwise(bits("pi"), bits("1"), bits("i")));
    }
    let numbers: Vec<u8> = integers(rest)?.into_iter().map(|it| it.try_into().ok()).collect::<Option<_>>()?;
    Some(match (*mode, &numbers[..]) {
        ("QUAD_PERM", [0..4, 0..4, 0..4, 0..4]) => {
            Swizzle(numbers.iter().rev().fold(0x80, |high, &it| high << 2 | u16::from(it)))
        }
        ("SWAP", &[size @ (1 | 2 | 4 | 8 | 16)]) => Swizzle::bitwise(31, 0, size),
        ("REVERSE", &[size @ (2 | 4 | 8 | 16 | 32)]) => Swizzle::bitwise(31, 0, size - 1),
        ("BROADCAST", &[size @ (2 | 4 | 8 | 16 | 32), lane]) if lane < size => Swizzle::bitwise(32 - size, lane, 0),
        ("ROTATE", &[right @ 0..2, by @ 0..32]) => Swizzle(0xc000 | Swizzle::bitwise(0, by, right).0),
        ("FFT", &[mask @ 0..32]) => Swizzle(0xe000 | u16::from(mask)),
        _ => return None,
    })
}

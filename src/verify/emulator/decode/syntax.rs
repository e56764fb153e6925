//! The text of one instruction: its mnemonic, operands and options, before any is given a meaning.
//!
//! Errors here and in decoding complete a sentence about the instruction.

use crate::target::{File, Modifiers, Register};
use crate::verify::emulator::assembly::text::{integer, is_name_letter, split_list, split_name};
use crate::verify::emulator::registers::VGPRS;

/// Options that are a bare word.
const FLAGS: [&str; 11] =
    ["clamp", "glc", "slc", "dlc", "sc0", "sc1", "nt", "addr64", "offen", "row_mirror", "row_half_mirror"];
/// Options that are written as calls.
const CALLS: [&str; 9] =
    ["instid0", "instskip", "instid1", "vmcnt", "expcnt", "lgkmcnt", "hwreg", "sendmsg", "gpr_idx"];
/// The number of `ttmp0`, and how many of the trap handler's registers are known.
const TRAP_TEMPORARIES: (u16, u16) = (108, 12);

/// A number as written. What it stands for depends on the operand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i64),
    Float(f64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Atom<'t> {
    Register(Register),
    /// The lower or the upper half of a VGPR.
    Half(Register, u8),
    Number(Number),
    /// A label, `off`, or the value of an option.
    Name(&'t str),
    /// Anything with symbols that is more than a name.
    Expression(&'t str),
}

/// An operand with its `neg`, `abs` and `sext`.
#[derive(Clone, Copy, Debug)]
pub struct Written<'t> {
    pub atom: Atom<'t>,
    pub modifiers: Modifiers,
}

/// The options after the operands. Reading one removes it, so that what is left over can be refused.
#[derive(Default)]
pub struct Options<'t>(Vec<(&'t str, Vec<Atom<'t>>)>);

impl<'t> Options<'t> {
    pub fn take(&mut self, name: &str) -> Option<Vec<Atom<'t>>> {
        let at = self.0.iter().position(|(known, _)| *known == name)?;
        Some(self.0.remove(at).1)
    }

    /// Takes the options of `others` if each is here with the same values.
    pub fn take_all(&mut self, others: &Options) -> bool {
        let has_all =
            others.0.iter().all(|other| self.0.iter().any(|own| own.0 == other.0 && own.1[..] == other.1[..]));
        self.0.retain(|own| !has_all || others.0.iter().all(|other| own.0 != other.0));
        has_all
    }

    fn one<T>(&mut self, name: &str, read: impl Fn(Atom) -> Option<T>) -> Result<Option<T>, String> {
        let only = |values: Vec<Atom>| read(values[..].try_into().map(|[one]: [Atom; 1]| one).ok()?);
        self.take(name).map(|values| only(values).ok_or_else(|| format!("has a bad value for `{name}`"))).transpose()
    }

    pub fn flag(&mut self, name: &str) -> bool {
        self.take(name).is_some()
    }

    pub fn integer(&mut self, name: &str, range: std::ops::Range<i64>) -> Result<Option<i64>, String> {
        self.one(name, |atom| match atom {
            Atom::Number(Number::Integer(value)) if range.contains(&value) => Some(value),
            _ => None,
        })
    }

    pub fn word<T: Copy>(&mut self, name: &str, table: &[(&str, T)]) -> Result<Option<T>, String> {
        self.one(name, |atom| table.iter().find(|(word, _)| atom == Atom::Name(word)).map(|&(_, value)| value))
    }

    /// A list such as `[1,0,1]` as a mask, the first lowest.
    pub fn bits(&mut self, name: &str) -> Result<Option<u8>, String> {
        let mask = |values: Vec<Atom>| {
            values.iter().enumerate().try_fold(0, |mask, (at, value)| match value {
                Atom::Number(Number::Integer(bit @ 0..=1)) if at < 4 => Ok(mask | (*bit as u8) << at),
                _ => Err(format!("has a bad value for `{name}`")),
            })
        };
        self.take(name).map(mask).transpose()
    }

    pub fn names(&self) -> impl Iterator<Item = &'t str> {
        self.0.iter().map(|(name, _)| *name)
    }
}

pub struct Line<'t> {
    pub operands: Vec<Written<'t>>,
    pub options: Options<'t>,
}

impl<'t> Line<'t> {
    /// Reads what follows the mnemonic.
    pub fn parse(text: &'t str) -> Result<Self, String> {
        let (mut cursor, mut line) = (Cursor(text.trim()), Self { operands: Vec::new(), options: Options::default() });
        while !cursor.0.is_empty() {
            let rest = cursor.0;
            cursor.item(&mut line).ok_or_else(|| format!("cannot be read from `{rest}` on"))?;
            _ = cursor.eat(",") || cursor.eat("&") || cursor.0.starts_with("| inst") && cursor.eat("|");
        }
        Ok(line)
    }
}

/// The text that is still to be read, with no space before it.
#[derive(Clone, Copy)]
struct Cursor<'t>(&'t str);

impl<'t> Cursor<'t> {
    fn eat(&mut self, token: &str) -> bool {
        self.0.strip_prefix(token).map(|rest| self.0 = rest.trim_start()).is_some()
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    fn name(&mut self) -> Option<&'t str> {
        let (name, rest) = split_name(self.0)?;
        self.0 = rest.trim_start();
        Some(name)
    }

    fn item(&mut self, line: &mut Line<'t>) -> Option<()> {
        let mut ahead = *self;
        let option = match ahead.name() {
            Some(name) if FLAGS.contains(&name) => (name, Vec::new()),
            Some(name) if (CALLS.contains(&name) || name.starts_with("depctr_")) && ahead.eat("(") => {
                (name, ahead.list(")")?)
            }
            Some("offset") if ahead.eat(":swizzle(") => ("swizzle", ahead.list(")")?),
            Some(name) if ahead.eat(":") => (name, if ahead.eat("[") { ahead.list("]")? } else { vec![ahead.atom()?] }),
            _ => return self.operand().map(|operand| line.operands.push(operand)),
        };
        line.options.0.push(option);
        *self = ahead;
        Some(())
    }

    fn list(&mut self, close: &str) -> Option<Vec<Atom<'t>>> {
        let mut values = vec![self.atom()?];
        while self.eat(",") {
            values.push(self.atom()?);
        }
        self.expect(close).map(|()| values)
    }

    fn operand(&mut self) -> Option<Written<'t>> {
        let mut closers = Vec::new();
        let mut open = |cursor: &mut Self, opener: &str, closer: &'static str| {
            cursor.eat(opener).then(|| closers.push(closer)).is_some()
        };
        let neg = open(self, "neg(", ")") || !self.at_number() && self.eat("-");
        let abs = open(self, "abs(", ")") || open(self, "|", "|");
        let sext = open(self, "sext(", ")");
        let atom = self.atom()?;
        closers.into_iter().rev().try_for_each(|closer| self.expect(closer))?;
        Some(Written { atom, modifiers: Modifiers { neg, abs, sext, ..Modifiers::default() } })
    }

    fn at_number(self) -> bool {
        self.0.strip_prefix('-').unwrap_or(self.0).starts_with(|letter: char| letter.is_ascii_digit())
    }

    fn atom(&mut self) -> Option<Atom<'t>> {
        if self.at_number() {
            return self.number().map(Atom::Number);
        }
        let start = self.0;
        let name = self.name().filter(|name| !name.contains('@') && !self.0.starts_with(['+', '@']));
        let Some(name) = name else {
            let expression = split_list(start)[0];
            self.0 = start[expression.len()..].trim_start();
            return Some(Atom::Expression(expression)).filter(|_| !expression.is_empty());
        };
        if let Some((whole, half @ ("l" | "h"))) = name.split_once('.')
            && let Some(vgpr) = whole.strip_prefix('v').and_then(|number| registers("v", number, number))
        {
            return Some(Atom::Half(vgpr, u8::from(half == "h")));
        }
        Some(Atom::Register(match (name, name.split_at_checked(1)) {
            _ if let Some(register) = named_register(name) => register,
            ("v" | "s" | "a", _) if self.eat("[") => {
                let first = self.name()?;
                let last = if self.eat(":") { self.name()? } else { first };
                self.expect("]").and(registers(name, first, last))?
            }
            (_, Some((file @ ("v" | "s" | "a"), number))) if number.parse::<u64>().is_ok() => {
                registers(file, number, number)?
            }
            _ => return Some(Atom::Name(name)),
        }))
    }

    fn number(&mut self) -> Option<Number> {
        let negative = self.eat("-");
        let signs_exponent = |at: usize| !self.0.starts_with("0x") && self.0[..at].ends_with(['e', 'E']);
        let ends =
            |&(at, letter): &(usize, char)| !(is_name_letter(letter) || "+-".contains(letter) && signs_exponent(at));
        let (text, rest) = self.0.split_at(self.0.char_indices().find(ends).map_or(self.0.len(), |(at, _)| at));
        self.0 = rest.trim_start();
        let Some(value) = integer(text) else {
            let value: f64 = text.parse().ok().filter(|_| text.contains(['.', 'e', 'E']))?;
            return Some(Number::Float(if negative { -value } else { value }));
        };
        Some(Number::Integer(if negative { value.wrapping_neg() } else { value }))
    }
}

fn named_register(name: &str) -> Option<Register> {
    if let Some(number) = name.strip_prefix("ttmp").and_then(|number| number.parse::<u16>().ok()) {
        return (number < TRAP_TEMPORARIES.1).then(|| Register::scalar(TRAP_TEMPORARIES.0 + number, 1));
    }
    Register::NAMED.into_iter().find_map(|(known, register)| match name.strip_prefix(known)? {
        "" => Some(register),
        half @ ("_lo" | "_hi") if register.count == 2 && register.first <= Register::EXEC.first => {
            Some(Register::scalar(register.first + u16::from(half == "_hi"), 1))
        }
        _ => None,
    })
}

/// The registers from `first` to `last`, if some processor has them.
fn registers(letter: &str, first: &str, last: &str) -> Option<Register> {
    let (file, limit) = if letter == "s" { (File::Scalar, Register::VCC.first) } else { (File::Vector, VGPRS) };
    let (first, last): (u16, u16) = (first.parse().ok()?, last.parse().ok().filter(|&last| last < limit)?);
    let count = last.checked_sub(first)? + 1;
    Some(if letter == "a" { Register::accumulator(first, count) } else { Register { file, first, count } })
}

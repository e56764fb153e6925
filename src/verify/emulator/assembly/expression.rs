//! The assembler's expressions, and the relocations that the linker applies to them.

use hashbrown::HashMap;

use super::text::{integer, is_name_letter, split_name, unescaped};
use super::{Assembly, Symbol};
use crate::target::kernel::AGPR_ALIGN;
use crate::verify::memory::OFFSET_TABLE;

/// The deepest that brackets and symbols nest.
const MAX_DEPTH: u32 = 200;

type Binary = fn(i64, i64) -> Option<i64>;

/// Each operator with its precedence, which is the assembler's and not C's. A longer one comes before its beginning.
const OPERATORS: [(&str, u8, Binary); 18] = [
    ("||", 1, |a, b| Some((a != 0 || b != 0).into())),
    ("&&", 2, |a, b| Some((a != 0 && b != 0).into())),
    ("<<", 6, |a, b| a.checked_shl(b.try_into().ok()?)),
    (">>", 6, |a, b| a.cast_unsigned().checked_shr(b.try_into().ok()?).map(u64::cast_signed)),
    ("==", 3, |a, b| Some(-i64::from(a == b))),
    ("!=", 3, |a, b| Some(-i64::from(a != b))),
    ("<=", 3, |a, b| Some(-i64::from(a <= b))),
    (">=", 3, |a, b| Some(-i64::from(a >= b))),
    ("<", 3, |a, b| Some(-i64::from(a < b))),
    (">", 3, |a, b| Some(-i64::from(a > b))),
    ("+", 4, |a, b| Some(a.wrapping_add(b))),
    ("-", 4, |a, b| Some(a.wrapping_sub(b))),
    ("|", 5, |a, b| Some(a | b)),
    ("^", 5, |a, b| Some(a ^ b)),
    ("&", 5, |a, b| Some(a & b)),
    ("*", 6, |a, b| Some(a.wrapping_mul(b))),
    ("/", 6, i64::checked_div),
    ("%", 6, i64::checked_rem),
];

/// The addresses of the symbols that the IR only declares.
pub type Externals = HashMap<String, u64>;

/// The address that the global offset table holds in the entry around `address`. Every address has an entry.
pub fn table_entry(address: u64) -> Option<u64> {
    OFFSET_TABLE.contains(&address).then(|| (address - OFFSET_TABLE.start) / 8)
}

/// Where an expression stands.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub assembly: &'a Assembly,
    pub externals: &'a Externals,
    pub file: usize,
    /// The address of the bytes that it gives.
    pub place: u64,
}

impl Scope<'_> {
    /// The error completes a sentence about what holds the expression.
    pub fn evaluate(self, text: &str) -> Result<i64, String> {
        self.evaluate_with(text, &mut HashMap::new(), 0)
    }

    pub fn symbol(self, name: &str) -> Result<i64, String> {
        self.symbol_with(name, &mut HashMap::new(), 0)
    }

    fn evaluate_with(self, text: &str, known: &mut Known, depth: u32) -> Result<i64, String> {
        let mut parser = Parser { scope: self, rest: text.trim(), relocation: None, known, depth };
        let value = parser.expression(0)?;
        let unreadable = || format!("has the expression `{}`, which cannot be read", text.trim());
        let (kind, word) = parser.relocation.map_or(("abs64", ""), |it| it.split_once('@').unwrap_or((it, "")));
        let value = match kind {
            _ if !parser.rest.is_empty() => return Err(unreadable()),
            "abs32" | "abs64" => value,
            "rel32" | "rel64" | "gotpcrel32" => value.wrapping_sub(self.place.cast_signed()),
            _ => return Err(unreadable()),
        };
        match word {
            "" => Ok(value),
            "lo" => Ok(value & 0xffff_ffff),
            "hi" => Ok(value >> 32 & 0xffff_ffff),
            _ => Err(unreadable()),
        }
    }

    fn symbol_with(self, name: &str, known: &mut Known, depth: u32) -> Result<i64, String> {
        let Some((file, symbol)) = self.assembly.find(Some(self.file), name) else {
            let external = self.externals.get(name).map(|address| address.cast_signed());
            return external.ok_or_else(|| format!("has the symbol `{name}`, which is not known"));
        };
        match symbol {
            Symbol::Code(position) => Ok(self.assembly.address(*position).cast_signed()),
            Symbol::Data(section, offset) => Ok((self.assembly.sections[*section].address + offset).cast_signed()),
            Symbol::Equated(_) if let Some(&value) = known.get(&(file, name.to_owned())) => Ok(value),
            Symbol::Equated(text) => {
                let value = Self { file, ..self }.evaluate_with(text, known, depth)?;
                known.insert((file, name.to_owned()), value);
                Ok(value)
            }
        }
    }
}

/// The values of `.set` symbols so far. Those of a call graph would otherwise be worked out once for each path.
type Known = HashMap<(usize, String), i64>;

struct Parser<'a, 't> {
    scope: Scope<'a>,
    rest: &'t str,
    /// What follows the `@` after a symbol. It applies to the whole expression.
    relocation: Option<&'t str>,
    known: &'a mut Known,
    depth: u32,
}

impl Parser<'_, '_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn unreadable(&self) -> String {
        format!("has an expression that cannot be read from `{}` on", self.rest)
    }

    fn expression(&mut self, above: u8) -> Result<i64, String> {
        let mut value = self.operand()?;
        while let Some((token, precedence, apply)) = OPERATORS.into_iter().find(|it| self.rest.starts_with(it.0))
            && precedence > above
        {
            self.eat(token);
            value = apply(value, self.expression(precedence)?).ok_or("has an expression with no value")?;
        }
        Ok(value)
    }

    fn operand(&mut self) -> Result<i64, String> {
        self.depth += 1;
        let value = match () {
            () if self.depth > MAX_DEPTH => return Err("has an expression that nests too deeply".to_owned()),
            () if self.eat("-") => self.operand()?.wrapping_neg(),
            () if self.eat("~") => !self.operand()?,
            () if self.eat("!") => (self.operand()? == 0).into(),
            () if self.eat("(") => match self.arguments()?[..] {
                [only] => only,
                _ => return Err(self.unreadable()),
            },
            () => self.word()?,
        };
        self.depth -= 1;
        Ok(value)
    }

    fn arguments(&mut self) -> Result<Vec<i64>, String> {
        let mut values = vec![self.expression(0)?];
        while self.eat(",") {
            values.push(self.expression(0)?);
        }
        self.eat(")").then_some(values).ok_or_else(|| self.unreadable())
    }

    /// A number, a symbol or a call.
    fn word(&mut self) -> Result<i64, String> {
        let is_quoted = self.rest.starts_with('"');
        let (mut name, mut rest) = split_name(self.rest).ok_or_else(|| self.unreadable())?;
        if let Some(at) = name.find('@').filter(|_| !is_quoted) {
            (name, rest) = self.rest.split_at(at);
        }
        let (suffix, rest) = rest.split_at(rest.find(|letter| !is_name_letter(letter)).unwrap_or(rest.len()));
        self.rest = rest.trim_start();
        self.relocation = suffix.strip_prefix('@').or(self.relocation);
        if let Some(number) = integer(name).filter(|_| !is_quoted) {
            return Ok(number);
        }
        if self.eat("(") {
            return call(name, &self.arguments()?).ok_or_else(|| format!("has a call of `{name}` that is not known"));
        }
        let value = self.scope.symbol_with(&unescaped(name), self.known, self.depth)?;
        let entry = value.wrapping_mul(8).wrapping_add(OFFSET_TABLE.start.cast_signed());
        Ok(if suffix.starts_with("@gotpcrel") { entry } else { value })
    }
}

/// The functions with which `llc` sums up the resources of a call graph.
fn call(name: &str, arguments: &[i64]) -> Option<i64> {
    match (name, arguments) {
        ("max", _) => arguments.iter().copied().max(),
        ("totalnumvgprs", &[0, vgprs]) => Some(vgprs),
        ("totalnumvgprs", &[agprs, vgprs]) => call("alignto", &[vgprs, AGPR_ALIGN.into()])?.checked_add(agprs),
        ("or", _) => arguments.iter().copied().reduce(|some, other| some | other),
        ("alignto", &[value, unit]) => {
            value.cast_unsigned().checked_next_multiple_of(unit as u64).map(u64::cast_signed)
        }
        ("extrasgprs", &[vcc, flat_scratch, xnack]) => {
            Some(super::kernel::extra_sgprs(vcc != 0, flat_scratch != 0, xnack != 0).into())
        }
        _ => None,
    }
}

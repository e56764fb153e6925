//! S-expressions with places, and the `each` templates that repeat them.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use crate::source::{Fault, Span, suggestion};

/// The deepest nesting of lists.
const MAX_DEPTH: usize = 100;
/// The most forms that the templates of one file may yield.
const MAX_FORMS: usize = 100_000;
/// The longest word that `each` fills in, or fills in with.
const MAX_WORD: usize = 256;

/// An atom or a list.
#[derive(Clone, Debug)]
pub struct Sexp<'a> {
    /// Where it was written.
    pub span: Span,
    shape: Shape<'a>,
}

#[derive(Clone, Debug)]
enum Shape<'a> {
    Atom(Cow<'a, str>),
    List(Arc<[Sexp<'a>]>),
}

impl<'a> Sexp<'a> {
    /// Reads the top-level forms of a file and expands its templates.
    ///
    /// `(each (x y) ((a 1) (b 2)) FORM…)` repeats the forms for each row, with `{x}` and `{y}` replaced inside atoms.
    /// A single name and its values need no inner parentheses.
    pub fn read(text: &'a str) -> Result<Vec<Self>, Fault> {
        let (mut forms, mut repetitions) = (Vec::new(), 0);
        for form in parse(text)? {
            form.expand_into(&mut forms, &mut repetitions)?;
        }
        Ok(forms)
    }

    /// An atom.
    pub fn new_atom(span: Span, text: impl Into<Cow<'a, str>>) -> Self {
        Self { span, shape: Shape::Atom(text.into()) }
    }

    /// A list.
    pub fn new_list(span: Span, items: Vec<Self>) -> Self {
        Self { span, shape: Shape::List(items.into()) }
    }

    /// The text, if this is an atom.
    pub fn atom(&self) -> Option<&str> {
        match &self.shape {
            Shape::Atom(text) => Some(text),
            Shape::List(_) => None,
        }
    }

    /// The items, if this is a list.
    pub fn list(&self) -> Option<&[Self]> {
        match &self.shape {
            Shape::Atom(_) => None,
            Shape::List(items) => Some(items),
        }
    }

    /// The items of a list, or an atom as a list of one.
    pub fn items(&self) -> &[Self] {
        self.list().unwrap_or(std::slice::from_ref(self))
    }

    /// The name and arguments of `(name argument…)`.
    pub fn call(&self) -> Option<(&str, &[Self])> {
        let (head, arguments) = self.list()?.split_first()?;
        Some((head.atom()?, arguments))
    }

    /// The text of an atom that stands for `what`.
    pub fn expect_atom(&self, what: &str) -> Result<&str, Fault> {
        self.atom().ok_or_else(|| self.span.fault(format!("expected {what}, found a list")))
    }

    /// A small unsigned number.
    pub fn expect_u32(&self) -> Result<u32, Fault> {
        self.atom().and_then(|text| text.parse().ok()).ok_or_else(|| self.span.fault("expected a number"))
    }

    /// The value that a table gives this atom.
    pub fn expect_one_of<T: Copy>(&self, what: &str, table: &[(&str, T)]) -> Result<T, Fault> {
        let name = self.expect_atom(what)?;
        let found = table.iter().find(|(known, _)| *known == name).map(|&(_, value)| value);
        found.ok_or_else(|| self.unknown(what, name, table.iter().map(|(known, _)| *known)))
    }

    /// The fault for a name that is none of `known`.
    pub fn unknown<'k>(&self, what: &str, name: &str, known: impl IntoIterator<Item = &'k str>) -> Fault {
        self.span.fault(format!("unknown {what} `{name}`{}", suggestion(name, known)))
    }

    /// A copy in which `replace` may change each atom.
    pub fn map_atoms(&self, replace: &impl Fn(&str) -> Option<String>) -> Self {
        self.changed_by(replace).unwrap_or_else(|| self.clone())
    }

    /// Nothing if no atom changes, so that such lists are shared.
    fn changed_by(&self, replace: &impl Fn(&str) -> Option<String>) -> Option<Self> {
        let shape = match &self.shape {
            Shape::Atom(text) => Shape::Atom(replace(text)?.into()),
            Shape::List(items) => {
                let (at, first) =
                    items.iter().enumerate().find_map(|(at, item)| Some((at, item.changed_by(replace)?)))?;
                let rest = items[at + 1..].iter().map(|item| item.map_atoms(replace));
                Shape::List(items[..at].iter().cloned().chain([first]).chain(rest).collect())
            }
        };
        Some(Self { span: self.span, shape })
    }

    fn expand_into(self, forms: &mut Vec<Self>, repetitions: &mut usize) -> Result<(), Fault> {
        if forms.len().max(*repetitions) >= MAX_FORMS {
            return Err(self.span.fault(format!("a file may expand to at most {MAX_FORMS} forms")));
        }
        let Some(("each", arguments)) = self.call() else {
            forms.push(self);
            return Ok(());
        };
        let [names, rows, body @ ..] = arguments else {
            return Err(self.span.fault("expected `(each NAMES ROWS FORM…)`"));
        };
        let holes: Vec<&str> = names.items().iter().map(|name| name.expect_atom("a name")).collect::<Result<_, _>>()?;
        for row in rows.items() {
            let values = row.items().iter().map(|value| value.expect_atom("a word")).collect::<Result<Vec<_>, _>>()?;
            if values.len() != holes.len() {
                return Err(row.span.fault(format!("expected {} values, found {}", holes.len(), values.len())));
            }
            *repetitions += 1;
            for form in body {
                form.map_atoms(&|word| fill(word, &holes, &values)).expand_into(forms, repetitions)?;
            }
        }
        Ok(())
    }
}

/// The word with values for its `{holes}`, if it has any.
fn fill(word: &str, holes: &[&str], values: &[&str]) -> Option<String> {
    // A value may have holes too, and so double a word again and again.
    if word.len() > MAX_WORD || !word.bytes().any(|byte| byte == b'{') {
        return None;
    }
    let mut pieces = word.split('{');
    let mut filled = pieces.next()?.to_owned();
    for piece in pieces {
        let found = piece
            .split_once('}')
            .and_then(|(hole, rest)| Some([values[holes.iter().position(|&it| it == hole)?], rest]));
        filled.extend(found.filter(|[value, _]| value.len() <= MAX_WORD).unwrap_or(["{", piece]));
    }
    Some(filled)
}

impl fmt::Display for Sexp<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.shape {
            Shape::Atom(text) => f.write_str(text),
            Shape::List(items) => write!(f, "({})", items.iter().map(Self::to_string).collect::<Vec<_>>().join(" ")),
        }
    }
}

fn parse(text: &str) -> Result<Vec<Sexp<'_>>, Fault> {
    let bytes = text.as_bytes();
    // The items read so far at every level, and where each open list began in the text and among the items.
    let mut items: Vec<Sexp> = Vec::new();
    let mut open: Vec<(usize, usize)> = Vec::new();
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        at += 1;
        let here = Span::from(start..at);
        let until = |ends: fn(u8) -> bool| bytes[at..].iter().position(|&b| ends(b)).map_or(bytes.len(), |n| at + n);
        match byte {
            b';' => at = until(|b| b == b'\n' || b == b'\r'),
            b'(' if open.len() == MAX_DEPTH => return Err(here.fault(format!("lists may nest {MAX_DEPTH} deep"))),
            b'(' => open.push((start, items.len())),
            b')' => {
                let (start, first) = open.pop().ok_or_else(|| here.fault("this `)` closes nothing"))?;
                let shape = Shape::List(items.drain(first..).collect());
                items.push(Sexp { span: (start..at).into(), shape });
            }
            _ if byte.is_ascii_whitespace() => {}
            _ => {
                at = until(|b| b.is_ascii_whitespace() || matches!(b, b'(' | b')' | b';'));
                items.push(Sexp::new_atom((start..at).into(), &text[start..at]));
            }
        }
    }
    match open.first() {
        Some(&(start, _)) => Err(Span::from(start..start + 1).fault("this `(` is never closed")),
        None => Ok(items),
    }
}

/// The arguments of a form: some by position, then `:key value…` options.
pub struct Options<'s, 'a> {
    /// The arguments before the first key.
    pub positional: &'s [Sexp<'a>],
    keyed: &'s [Sexp<'a>],
}

impl<'s, 'a> Options<'s, 'a> {
    /// Splits `arguments`, refusing keys that are not `known` or are given twice.
    pub fn new(arguments: &'s [Sexp<'a>], known: &[&str]) -> Result<Self, Fault> {
        let Self { positional, keyed } = Self::unchecked(arguments);
        for (at, item) in keyed.iter().enumerate() {
            let Some(key) = item.atom().filter(|text| text.starts_with(':')) else { continue };
            if !known.contains(&key) {
                return Err(item.unknown("option", key, known.iter().copied()));
            }
            if keyed[..at].iter().any(|earlier| earlier.atom() == Some(key)) {
                return Err(item.span.fault(format!("`{key}` is given twice")));
            }
        }
        Ok(Self { positional, keyed })
    }

    /// Splits `arguments`, whatever their keys.
    pub fn unchecked(arguments: &'s [Sexp<'a>]) -> Self {
        let (positional, keyed) = arguments.split_at(Self::next_key(arguments));
        Self { positional, keyed }
    }

    fn next_key(items: &[Sexp]) -> usize {
        items.iter().position(|item| item.atom().is_some_and(|text| text.starts_with(':'))).unwrap_or(items.len())
    }

    fn find(&self, key: &str) -> Option<(Span, &'s [Sexp<'a>])> {
        let at = self.keyed.iter().position(|item| item.atom() == Some(key))?;
        let rest = &self.keyed[at + 1..];
        Some((self.keyed[at].span, &rest[..Self::next_key(rest)]))
    }

    /// Whether a key that takes no value is given.
    pub fn flag(&self, key: &str) -> Result<bool, Fault> {
        match self.find(key) {
            Some((_, [extra, ..])) => Err(extra.span.fault(format!("`{key}` takes no value"))),
            found => Ok(found.is_some()),
        }
    }

    /// The values of a key; none if it is absent.
    pub fn values(&self, key: &str) -> &'s [Sexp<'a>] {
        self.find(key).map_or(&[], |(_, values)| values)
    }

    /// The single value of a key, if it is given.
    pub fn value(&self, key: &str) -> Result<Option<&'s Sexp<'a>>, Fault> {
        match self.find(key) {
            None => Ok(None),
            Some((_, [value])) => Ok(Some(value)),
            Some((span, _)) => Err(span.fault(format!("`{key}` takes one value"))),
        }
    }

    /// The single value of a key that `form` must have.
    pub fn required(&self, key: &str, form: &Sexp) -> Result<&'s Sexp<'a>, Fault> {
        self.value(key)?.ok_or_else(|| form.span.fault(format!("`{key}` is missing")))
    }
}

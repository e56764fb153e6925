//! Applying findings to the text of a module.

use std::fmt::Write;
use std::ops::Range;

use hashbrown::HashMap;

use super::spelling::write_constant;
use super::walk::Findings;
use crate::ir::{InstId, Module, TypeId, Value};
use crate::source::Span;

/// Collects changes to the text, and then makes them in one pass.
pub struct Editor<'m> {
    module: &'m Module,
    /// Each piece of the text that goes, and the piece of `insertions` that comes in its place.
    edits: Vec<(Span, Range<usize>)>,
    insertions: String,
}

impl<'m> Editor<'m> {
    pub fn new(module: &'m Module) -> Self {
        Self { module, edits: Vec::new(), insertions: String::new() }
    }

    pub fn function(&mut self, findings: &Findings, live: &[bool]) {
        if !live.contains(&false) {
            return;
        }
        let function = findings.function;
        let numbers = self.pin_numbers(findings, live);
        for (instruction, &is_live) in function.instructions.iter().zip(live) {
            if !is_live {
                self.delete(instruction.span);
                continue;
            }
            for (at, &operand) in instruction.operands.iter().enumerate() {
                self.substitute(findings, &numbers, operand, function.operand_span(instruction, at));
            }
        }
        for &(value, span) in &function.metadata_uses {
            match findings.resolve(value) {
                Value::Instruction(id) if !live[id.index()] && findings.printable(value).is_none() => {
                    self.replace(span, |out| out.write_str("poison"));
                }
                _ => self.substitute(findings, &numbers, value, span),
            }
        }
    }

    fn substitute(&mut self, findings: &Findings, numbers: &HashMap<InstId, u64>, value: Value, span: Span) {
        let (module, function) = (self.module, findings.function);
        match (findings.printable(value), findings.resolve(value)) {
            (Some(known), _) => self.replace(span, |out| write_constant(out, module, known, findings.type_of(value))),
            (None, same) if same == value => {}
            (None, Value::Argument(at)) => {
                let parameter = &function.parameters[at as usize];
                let text = module.text(parameter.span);
                self.replace(span, |out| match text.strip_suffix('"').and_then(|rest| rest.rfind("%\"")) {
                    // A named type may end the text of a parameter that has no name.
                    Some(start)
                        if !is_number(&parameter.name) || text[start + 2..text.len() - 1] == *parameter.name =>
                    {
                        out.write_str(&text[start..])
                    }
                    _ => write!(out, "%{}", parameter.name),
                });
            }
            (None, Value::Instruction(id)) => self.replace(span, |out| match numbers.get(&id) {
                Some(number) => write!(out, "%{number}"),
                None => out.write_str(leading_name(module.text(function[id].span))),
            }),
            (None, Value::Constant(_)) => unreachable!("a constant is found as one, not as the same as one"),
        }
    }

    /// Writes out the numbers of unnamed values and blocks, which would shift as earlier ones go. Returns the former.
    fn pin_numbers(&mut self, findings: &Findings, live: &[bool]) -> HashMap<InstId, u64> {
        let (module, function) = (self.module, findings.function);
        let (mut numbers, mut has_shifted) = (HashMap::new(), false);
        let is_quoted_name = |name: &str, span| module.text(span).ends_with(&format!("%\"{name}\""));
        let numbered =
            function.parameters.iter().filter(|it| is_number(&it.name) && !is_quoted_name(&it.name, it.span));
        let mut next = numbered.filter_map(|it| it.name.parse::<u64>().ok()).next_back().map_or(0, |last| last + 1);
        for block in &function.blocks {
            let label = module.text(block.span).strip_suffix(':');
            match label {
                Some(label) if is_number(label) => next = label.parse().map_or(next, |number: u64| number + 1),
                Some(label) if label != "\"\"" => {}
                _ => {
                    if has_shifted {
                        let end = if label.is_some() { block.span.end } else { block.span.start };
                        self.replace(Span { end, ..block.span }, |out| write!(out, "{next}: "));
                    }
                    next += 1;
                }
            }
            for id in block.instructions().filter(|&id| function[id].ty != TypeId::VOID) {
                let span = function[id].span;
                let name = leading_name(module.text(span));
                match name.strip_prefix('%') {
                    Some(name) if is_number(name) => next = name.parse().unwrap_or(next),
                    Some(name) if name != "\"\"" => continue,
                    _ => {
                        numbers.insert(id, next);
                        if has_shifted && live[id.index()] {
                            let equals = if name.is_empty() { " = " } else { "" };
                            let old = Span { end: span.start + name.len() as u32, ..span };
                            self.replace(old, |out| write!(out, "%{next}{equals}"));
                        }
                    }
                }
                has_shifted |= !live[id.index()];
                next += 1;
            }
        }
        numbers
    }

    fn replace(&mut self, span: Span, write: impl FnOnce(&mut String) -> std::fmt::Result) {
        let start = self.insertions.len();
        write(&mut self.insertions).expect("only what can be spelled is written");
        self.edits.push((span, start..self.insertions.len()));
    }

    /// Deletes a piece of text, and with it a line that holds nothing else but a comment.
    fn delete(&mut self, span: Span) {
        let text = self.module.source().text();
        let before = text[..span.start as usize].trim_end_matches([' ', '\t']);
        let mut after = text[span.end as usize..].trim_start_matches([' ', '\t']);
        if after.starts_with(';') {
            after = after.trim_start_matches(|c| c != '\r' && c != '\n');
        }
        let next_line = after.strip_prefix("\r\n").or(after.strip_prefix('\n'));
        match next_line.filter(|_| before.ends_with('\n')) {
            Some(rest) => self.edits.push(((before.len()..text.len() - rest.len()).into(), 0..0)),
            None => self.edits.push((span, 0..0)),
        }
    }

    pub fn finish(mut self) -> String {
        // A permutation of uses no longer fits once any have come or gone.
        if !self.edits.is_empty() {
            self.module.use_list_orders().iter().for_each(|&span| self.delete(span));
        }
        self.edits.sort_by_key(|(span, _)| (span.start, span.end));
        let text = self.module.source().text();
        let (mut out, mut copied) = (String::with_capacity(text.len()), 0);
        for (span, insertion) in self.edits {
            // A label for a block lies within the line of a first instruction that goes.
            let is_label = span.start == span.end;
            if span.start as usize >= copied {
                out.push_str(&text[copied..span.start as usize]);
                copied = span.end as usize;
            } else if !is_label {
                continue;
            }
            out.push_str(&self.insertions[insertion]);
        }
        out + &text[copied..]
    }
}

fn is_number(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_digit())
}

/// The `%name` that the text of an instruction starts with, or nothing.
fn leading_name(text: &str) -> &str {
    let length = match text.as_bytes() {
        [b'%', b'"', rest @ ..] => rest.iter().position(|&byte| byte == b'"').map(|end| end + 3),
        [b'%', rest @ ..] => {
            rest.iter().position(|byte| !byte.is_ascii_alphanumeric() && !b"-$._".contains(byte)).map(|end| end + 1)
        }
        _ => None,
    };
    &text[..length.unwrap_or(0)]
}

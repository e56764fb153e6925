//! A function's code as inline assembly, whose registers another compiler chooses.

use std::ops::Range;

use super::Listing;
use super::code::{Action, Argument, Issue, Op};
use super::hazards::{access, remedy};
use crate::target::abi::{self, Implicit};
use crate::target::{Cure, Encoding, Family, File, HazardWindow, Register};

/// While the text is printed, the SGPRs from this one up stand for the operands.
const FIRST_PLACEHOLDER: u16 = 1000;

/// What inline assembly does with an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Writes it, perhaps before the inputs are all read.
    Written,
    /// Reads it, and then writes it.
    Updated,
    /// Only reads it.
    Read,
}

/// An operand of inline assembly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    /// The one or two registers that it stands for in the function's own code.
    pub registers: Register,
    /// What is done with it.
    pub role: Role,
    /// Whether it must be that very register.
    pub is_pinned: bool,
}

/// The body of a function, with no entry and no return.
#[derive(Clone, Debug)]
pub struct Embedded {
    /// The instructions, in which `%0` is the first operand.
    pub lines: Vec<String>,
    /// The operands, in the order of their [roles](Role).
    pub operands: Vec<Operand>,
    /// What else it changes: `vcc`, `scc`, `memory`.
    pub clobbers: Vec<&'static str>,
    /// Whether it does more than compute on each lane by itself.
    pub has_effects: bool,
}

impl Listing {
    /// The code as inline assembly that is given the `arguments`, one register each. The error says why it cannot be.
    pub fn embedded(&self, arguments: &[Register]) -> Result<Embedded, &'static str> {
        self.check_embeddable(arguments)?;
        let touches_memory = self.ops.iter().any(|op| {
            op.action
                .instruction()
                .is_some_and(|it| it.space.is_some() || matches!(it.family, Family::Cache | Family::Barrier))
        }) || self.ops.iter().skip(1).any(|op| matches!(op.action, Action::WaitForStores));
        let mut body = Self { ops: self.body(touches_memory), ..self.clone() };
        let has = |test: &dyn Fn(&Op<Register>) -> bool| body.ops.iter().any(test);
        let is_scalar = |op: &Op<Register>| {
            op.action.instruction().is_some_and(|it| it.family.is_pure() && !it.family.is_vector_alu())
        };
        let clobbers = [("vcc", self.usage.vcc), ("scc", has(&is_scalar)), ("memory", touches_memory)];
        let has_effects = has(&|op| match op.action {
            Action::Compute { encoding: Encoding::Dpp(_), .. } | Action::Memory(..) => true,
            Action::Compute { instruction: it, .. } => {
                !it.family.is_pure() && !matches!(it.family, Family::Mixed | Family::Swap | Family::Hint | Family::Wait)
            }
            _ => false,
        });

        let operands = body.operands(arguments);
        body.rename(&operands);
        let numbered = |line: String| {
            let mut parts = line.trim().split_inclusive(|c: char| !c.is_ascii_alphanumeric()).map(|word| {
                let end = word.trim_end_matches(|c: char| !c.is_ascii_alphanumeric()).len();
                let number =
                    word[..end].strip_prefix('s').and_then(|it| it.parse::<u16>().ok()?.checked_sub(FIRST_PLACEHOLDER));
                number.map_or(word.to_owned(), |number| format!("%{number}{}", &word[end..]))
            });
            String::from_iter(&mut parts)
        };
        Ok(Embedded {
            lines: body.lines().map(|(line, _)| numbered(line)).collect(),
            operands,
            clobbers: clobbers.into_iter().filter_map(|(name, is_changed)| is_changed.then_some(name)).collect(),
            has_effects,
        })
    }

    fn check_embeddable(&self, arguments: &[Register]) -> Result<(), &'static str> {
        let context = Implicit::ALL.map(Implicit::register).into_iter().chain([abi::STACK_POINTER]);
        let mut context: Vec<_> =
            context.chain(self.processor.scratch_descriptor()).flat_map(Register::singles).collect();
        context.retain(|register| !arguments.contains(register));
        let follows_masks = HazardWindow::new(self.processor).follows_masks();
        if self.ops.iter().any(|op| matches!(op.action, Action::Label(_) | Action::Jump { .. })) {
            return Err("it has branches");
        }
        if self.usage.stack_bytes > 0 || self.usage.agprs > 0 {
            return Err("it needs the stack, or more registers than a function may use without saving them");
        }
        for op in self.ops.iter().filter(|op| !matches!(op.action, Action::Return)) {
            if op.reads().any(|read| context.iter().any(|it| it.overlaps(read))) {
                return Err("it reads an id, a pointer or a stack that only the ABI passes; make that an argument");
            }
            if op.results.iter().any(|it| it.overlaps(Register::EXEC) || it.overlaps(Register::M0)) {
                return Err("it writes EXEC or M0, which LLVM reserves");
            }
            if follows_masks && op.results.iter().any(|it| it.file == File::Scalar) {
                return Err("it writes an SGPR, which in this mode is a hazard if the caller has used that as a mask");
            }
            context.retain(|it| !op.results.iter().any(|written| written.overlaps(*it)));
        }
        Ok(())
    }

    /// The ops between the entry and the return, with what keeps them safe among unknown others.
    fn body(&self, touches_memory: bool) -> Vec<Op<Register>> {
        // LLVM waits for the operands. It does not count accesses in here, so all of them must be done at the end.
        let is_entry = |op: &&Op<Register>| !touches_memory && matches!(op.action, Action::Wait([None, None]));
        let kept = self.ops.iter().skip_while(is_entry).filter(|op| !matches!(op.action, Action::Return));
        let mut ops: Vec<_> = kept.cloned().collect();
        if touches_memory && self.processor.has_feature("store-counter") {
            ops.push(Op::new(Action::WaitForStores, &[], &[]));
        }
        let states = |op: &Op<Register>| match op.action {
            Action::Idle(states) => vec![None; states as usize],
            _ => vec![access(op)],
        };
        let run: Vec<_> = ops.iter().flat_map(states).collect();
        let Some(first) = run.iter().flatten().next() else { return ops };
        let first_vector = run.iter().flatten().find(|it| it.reads.iter().any(|read| read.file == File::Vector));
        let before = self.processor.cures_on_entry(&run).into_iter();
        let after = Some(self.processor.wait_states_on_exit(&run)).filter(|&states| states > 0).map(Cure::WaitStates);
        let cure = |cure| remedy(cure, first_vector.unwrap_or(first));
        before.map(cure).chain(ops).chain(after.map(cure)).collect()
    }

    /// An operand for each register or pair. Text cannot name half of an operand, so a tuple that is also used in parts
    /// is pinned. So is what an encoding limits to some numbers.
    fn operands(&self, arguments: &[Register]) -> Vec<Operand> {
        let named = |op: &Op<Register>| {
            let all = op.reads().chain(op.results.iter().copied());
            all.filter(|it| it.file == File::Vector || it.first < abi::SGPR_COUNT).collect::<Vec<_>>()
        };
        let mut all: Vec<Register> = self.ops.iter().flat_map(named).collect();
        all.sort_by_key(|it| (it.file, it.first, it.count));
        all.dedup();
        let issued = self.ops.chunk_by(|_, next| next.issue == Issue::Second).zip(self.lines());
        let limited = issued.filter(|(ops, (line, _))| ops.len() > 1 || line.contains(".l") || line.contains(".h"));
        let mut pinned: Vec<Register> =
            limited.flat_map(|(ops, _)| ops).flat_map(named).filter(|it| it.file == File::Vector).collect();
        let is_split =
            |one: &&Register| one.count > 2 || all.iter().any(|other| other != *one && other.overlaps(**one));
        pinned.extend(all.iter().filter(is_split));

        let mut operands = Vec::new();
        for &whole in &all {
            let is_pinned = pinned.iter().any(|it| it.overlaps(whole));
            for registers in if is_pinned { whole.singles().collect() } else { vec![whole] } {
                let is_argument = arguments.iter().any(|it| it.overlaps(registers));
                let roles: &[Role] = match self.first_writer(registers).map(|at| &self.ops[at]) {
                    None => &[Role::Read],
                    Some(_) if !is_argument => &[Role::Written],
                    // The argument gets an operand of its own, so that a caller who still needs it makes no copy.
                    Some(op) if !is_pinned && replaces_result(op) => &[Role::Written, Role::Read],
                    Some(_) => &[Role::Updated],
                };
                operands.extend(roles.iter().map(|&role| Operand { registers, role, is_pinned }));
            }
        }
        operands.sort_by_key(|it| (it.role, it.registers.file, it.registers.first));
        operands.dedup();
        operands
    }

    fn first_writer(&self, registers: Register) -> Option<usize> {
        self.ops.iter().position(|op| op.results.iter().any(|it| it.overlaps(registers)))
    }

    /// Puts placeholders for the operands that are not pinned.
    fn rename(&mut self, operands: &[Operand]) {
        let readers = |operand: &Operand| -> Range<usize> {
            let after_first = self.first_writer(operand.registers).map_or(usize::MAX, |at| at + 1);
            if operand.role == Role::Read { 0..after_first } else { 0..usize::MAX }
        };
        let free = operands.iter().zip(FIRST_PLACEHOLDER..).filter(|(it, _)| !it.is_pinned);
        let free: Vec<_> = free.map(|(it, number)| (it.registers, readers(it), Register::scalar(number, 1))).collect();
        for (at, op) in self.ops.iter_mut().enumerate() {
            for result in &mut op.results {
                *result = free.iter().find(|(own, ..)| own == result).map_or(*result, |found| found.2);
            }
            for (operand, _) in &mut op.operands {
                if let Argument::Register(read) = operand {
                    let found = free.iter().rfind(|(own, readers, _)| own == read && readers.contains(&at));
                    *read = found.map_or(*read, |found| found.2);
                }
            }
        }
    }
}

/// Whether nothing remains of what its destination held.
fn replaces_result(op: &Op<Register>) -> bool {
    matches!(op.action, Action::Compute { instruction, .. } if instruction.family.is_pure()) && !op.keeps_destination()
}

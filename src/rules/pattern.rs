//! A left side and its guards, compiled to a sequence of tests.

use smallvec::SmallVec;

use super::guard::Guard;
use super::rule::Definition;
use crate::ops::{Op, Role};
use crate::source::Fault;
use crate::term::{Dim, Kind, Number, Shape, TermId, Terms};

/// What to do with a number that matching comes across.
#[derive(Clone, Copy, Debug)]
pub(super) enum Expect {
    Bind(usize),
    Equal(Dim),
}

/// A core operation to find.
#[derive(Clone, Debug)]
pub(super) struct NodeTest {
    pub op: Op,
    /// Lanes and width; none for `slice` and `concat`, which have no shape of their own.
    pub shape: Option<(Expect, Expect)>,
    pub bfloat: bool,
    pub parameter: Expect,
    /// Each operand's term, and whether this binds it rather than repeats it.
    pub operands: SmallVec<[(TermId, bool); Op::MAX_OPERANDS]>,
    pub try_swapped: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Test {
    /// Tries each node in the class of a term.
    Node(TermId, NodeTest),
    /// The operand of a `bits` term is the same class.
    Alias {
        term: TermId,
        operand: TermId,
        binds: bool,
    },
    /// Finds the width of a term's lanes from that of its class.
    Width {
        term: TermId,
        lanes: Dim,
        width: Expect,
    },
    Literal(TermId),
    Define(Expect, Number),
    Guard(Guard),
}

/// The bit of an [`OpSet`] that stands for constants.
pub const CONSTANT: OpSet = 1 << 127;

/// A set of operations, one bit for each.
pub type OpSet = u128;

/// The kind of node that each operand of the root must hold, if any, as its position in an [`OpSet`].
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Needs {
    kinds: [Option<u8>; Op::MAX_OPERANDS],
    either_way: bool,
}

impl Needs {
    #[inline]
    pub fn are_met_by(&self, holdings: &[OpSet; Op::MAX_OPERANDS]) -> bool {
        let is_met = |need: usize, by: usize| self.kinds[need].is_none_or(|kind| holdings[by] >> kind & 1 != 0);
        (is_met(0, 0) && is_met(1, 1) || self.either_way && is_met(0, 1) && is_met(1, 0))
            && (2..Op::MAX_OPERANDS).all(|at| is_met(at, at))
    }
}

#[derive(Clone, Debug)]
pub(super) struct Pattern {
    pub needs: Needs,
    pub root: NodeTest,
    pub tests: Vec<Test>,
    /// So many of the first tests depend only on the root's [outline](super::Outline).
    pub outline_tests: usize,
}

/// A pattern that is still to be compiled.
impl Default for Pattern {
    fn default() -> Self {
        let parameter = Expect::Equal(Dim::Fixed(0));
        let root = NodeTest {
            op: Op::Slice,
            shape: None,
            bfloat: false,
            parameter,
            operands: SmallVec::new(),
            try_swapped: false,
        };
        Self { needs: Needs::default(), root, tests: Vec::new(), outline_tests: 0 }
    }
}

/// A test that waits for its inputs.
enum Pending {
    Width(TermId),
    Literal(TermId),
    Define(Definition),
    Guard(Guard),
}

struct Compiler<'t> {
    terms: &'t Terms,
    bound_terms: Vec<bool>,
    bound_slots: Vec<bool>,
    /// How often each term is mentioned in the left side and the conditions.
    mentions: Vec<u32>,
    pending: Vec<Pending>,
    /// Bound terms whose structure is still to be matched.
    open: Vec<TermId>,
    tests: Vec<Test>,
}

impl Pattern {
    pub fn compile(
        terms: &Terms,
        left: TermId,
        definitions: Vec<Definition>,
        guards: Vec<Guard>,
    ) -> Result<Self, Fault> {
        let Kind::Op { .. } = terms[left].kind else {
            return Err(terms[left].span.fault("a left side starts with a core operation"));
        };
        let constant = Some(CONSTANT.ilog2() as u8);
        let kind = |operand: &TermId| match terms[*operand].kind {
            Kind::Op { op, .. } => Some(op as u8),
            Kind::Number(_) | Kind::Float(_) => constant,
            _ => constant.filter(|_| guards.iter().any(|guard| matches!(guard, Guard::Constant(of) if of == operand))),
        };
        let kinds = std::array::from_fn(|at| terms[left].operands.get(at).and_then(kind));

        let mut compiler = Compiler {
            terms,
            bound_terms: vec![false; terms.count()],
            bound_slots: vec![false; terms.slots()],
            mentions: vec![0; terms.count()],
            pending: definitions
                .into_iter()
                .map(Pending::Define)
                .chain(guards.into_iter().map(Pending::Guard))
                .collect(),
            open: Vec::new(),
            tests: Vec::new(),
        };
        compiler.count_mentions(left);
        compiler.bound_terms[left.index()] = true;
        let root = compiler.node(left)?;
        let mut outline_slots = compiler.bound_slots.clone();
        compiler.flush();
        while let Some(term) = compiler.open.pop() {
            let test = match terms[term].kind {
                Kind::Bits => {
                    let (operand, binds) = compiler.bind(terms[term].operands[0], true);
                    Test::Alias { term, operand, binds }
                }
                _ => Test::Node(term, compiler.node(term)?),
            };
            compiler.tests.push(test);
            compiler.flush();
        }
        if !compiler.pending.is_empty() {
            return Err(terms[left].span.fault("the types of this left side depend on each other in a circle"));
        }
        let is_outlined = |term| term == left || terms[left].operands.iter().take(2).any(|&operand| operand == term);
        let (mut tests, others): (Vec<Test>, Vec<Test>) =
            compiler.tests.into_iter().partition(|test| test.is_of_outline(is_outlined, &mut outline_slots));
        let outline_tests = tests.len();
        tests.extend(others);
        Ok(Self { needs: Needs { kinds, either_way: root.try_swapped }, root, tests, outline_tests })
    }
}

impl Test {
    /// Whether it needs only these terms' widths and the `known` numbers. If so, what it binds becomes known.
    fn is_of_outline(&self, is_outlined: impl Fn(TermId) -> bool, known: &mut [bool]) -> bool {
        let has_dim = |dim: Dim| !matches!(dim, Dim::Slot(slot) if !known[usize::from(slot)]);
        let has_number = |number: &Number| {
            let mut all = true;
            number.walk(&mut |part| {
                all &= !matches!(part, Number::Value { .. }) && !matches!(part, Number::Dim(dim) if !has_dim(*dim));
            });
            all
        };
        let outcome = match self {
            Self::Width { term, lanes, width } if is_outlined(*term) && has_dim(*lanes) => width,
            Self::Define(variable, number) if has_number(number) => variable,
            Self::Guard(Guard::Holds(number)) => return has_number(number),
            _ => return false,
        };
        match *outcome {
            Expect::Bind(slot) => known[slot] = true,
            Expect::Equal(dim) => return has_dim(dim),
        }
        true
    }
}

impl Compiler<'_> {
    fn count_mentions(&mut self, left: TermId) {
        let mut mentioned = Vec::new();
        for (_, term) in self.terms.iter().take_while(|&(id, _)| id <= left) {
            mentioned.extend(&term.operands);
            if let Kind::Number(number) = &term.kind {
                mentioned.extend(variables_of(number));
            }
        }
        for pending in &self.pending {
            let (variables, number) = self.inputs(pending);
            mentioned.extend(variables.into_iter().chain(number.into_iter().flat_map(variables_of)));
        }
        mentioned.into_iter().for_each(|term: TermId| self.mentions[term.index()] += 1);
    }

    fn expect(&mut self, dim: Dim) -> Expect {
        match dim {
            Dim::Slot(slot) if !std::mem::replace(&mut self.bound_slots[usize::from(slot)], true) => {
                Expect::Bind(slot.into())
            }
            _ => Expect::Equal(dim),
        }
    }

    fn node(&mut self, id: TermId) -> Result<NodeTest, Fault> {
        let term = &self.terms[id];
        let Kind::Op { op, own, bfloat, parameter } = &term.kind else { unreachable!("only operations are opened") };
        let shape = (!op.is_structural()).then(|| (self.expect(own.lanes), self.expect(own.width)));
        let parameter = match parameter {
            Number::Dim(dim) => self.expect(*dim),
            Number::Literal(value) if let Ok(value) = (*value).try_into() => Expect::Equal(Dim::Fixed(value)),
            _ => return Err(term.span.fault("in a left side, a parameter is a number or a variable")),
        };
        if op.is_structural() {
            self.pending.push(Pending::Width(id));
        }
        // Swapping two variables that nothing else mentions would only find the same match again.
        let interchangeable = |operand: &TermId| {
            matches!(self.terms[*operand].kind, Kind::Variable(_)) && self.mentions[operand.index()] == 1
        };
        let try_swapped = op.commutes() && !term.operands[..2].iter().all(interchangeable);
        let typed = |role: &Role| !matches!(role, Role::Source | Role::Whole);
        let operands = term.operands.iter().zip(op.operands()).map(|(&term, role)| self.bind(term, !typed(role)));
        Ok(NodeTest { op: *op, shape, bfloat: *bfloat, parameter, operands: operands.collect(), try_swapped })
    }

    /// Notes that a term now has a class. Its width is still to be found if its user does not imply it.
    fn bind(&mut self, term: TermId, unknown_width: bool) -> (TermId, bool) {
        let first = !std::mem::replace(&mut self.bound_terms[term.index()], true);
        match self.terms[term].kind {
            _ if !first => {}
            Kind::Op { .. } | Kind::Bits => self.open.push(term),
            Kind::Number(_) | Kind::Float(_) => self.pending.push(Pending::Literal(term)),
            Kind::Variable(_) | Kind::Inst { .. } => {}
        }
        if first && unknown_width && !matches!(self.terms[term].kind, Kind::Op { .. }) {
            self.pending.insert(0, Pending::Width(term));
        }
        (term, first)
    }

    fn inputs<'p>(&'p self, pending: &'p Pending) -> (Vec<TermId>, Option<&'p Number>) {
        match pending {
            Pending::Width(_) => (Vec::new(), None),
            Pending::Literal(term) => match &self.terms[*term].kind {
                Kind::Number(number) => (vec![*term], Some(number)),
                _ => (vec![*term], None),
            },
            Pending::Define(definition) => (Vec::new(), Some(&definition.value)),
            Pending::Guard(guard) => guard.inputs(),
        }
    }

    fn has_dim(&self, dim: Dim) -> bool {
        !matches!(dim, Dim::Slot(slot) if !self.bound_slots[usize::from(slot)])
    }

    fn is_ready(&self, pending: &Pending) -> bool {
        if let Pending::Width(term) = pending {
            return self.has_dim(self.terms[*term].shape.lanes);
        }
        let has_term = |term: TermId| {
            let Shape { lanes, width } = self.terms[term].shape;
            self.bound_terms[term.index()] && self.has_dim(lanes) && self.has_dim(width)
        };
        let (terms, number) = self.inputs(pending);
        let mut ready = terms.into_iter().all(has_term);
        number.inspect(|number| {
            number.walk(&mut |part| match part {
                Number::Dim(dim) => ready &= self.has_dim(*dim),
                Number::Value { of, .. } => ready &= has_term(*of),
                _ => {}
            });
        });
        ready
    }

    /// Emits every test that has its inputs, so that a match fails as early as it can.
    fn flush(&mut self) {
        while let Some(at) = self.pending.iter().position(|pending| self.is_ready(pending)) {
            let test = match self.pending.remove(at) {
                Pending::Width(term) => {
                    let Shape { lanes, width } = self.terms[term].shape;
                    Test::Width { term, lanes, width: self.expect(width) }
                }
                Pending::Literal(term) => Test::Literal(term),
                Pending::Define(Definition { variable, value }) => {
                    let Number::Dim(dim) = variable else { unreachable!("`:where` names a variable") };
                    Test::Define(self.expect(dim), value)
                }
                Pending::Guard(guard) => Test::Guard(guard),
            };
            self.tests.push(test);
        }
    }
}

fn variables_of(number: &Number) -> Vec<TermId> {
    let mut variables = Vec::new();
    number.walk(&mut |part| {
        if let Number::Value { of, .. } = part {
            variables.push(*of);
        }
    });
    variables
}

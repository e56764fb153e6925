//! The classes of a function's values in the e-graph. Whatever is not understood here is a leaf.
//!
//! An instruction that is not poison has the bits of its class, whatever bits stand for the poison upstream of it.
//! The same does not go for `undef`: a value is chosen for it only if the instruction is then replaced.

use egg::Id;
use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};

use super::walk::{Finding, Findings};
use crate::intrinsics::{Expansion, Known, Step};
use crate::ir::{CastOp, Denormals, Flags, Input, InstId, Instruction, Meaning, Op as IrOp, TypeId, Value};
use crate::ops::{Bits, Domain, Exactness, Op, Operation, Type};
use crate::saturate::Equalities;

/// The most scalars and vectors in a struct or array that is followed.
const MAX_FIELDS: usize = 32;

/// The classes of a value's scalars and vectors.
type Fields = SmallVec<[Id; 2]>;

/// The e-graph of one function. It is made when the first instruction needs it.
#[derive(Default)]
pub struct Classes {
    graph: Option<Equalities>,
    of_values: HashMap<Value, Fields>,
}

impl Classes {
    /// Adds an instruction, given its constant operands, and says what can replace it.
    pub fn examine(&mut self, findings: &Findings, id: InstId, known: &[Option<Known>]) -> Option<Finding> {
        let (module, instruction) = (findings.module, &findings.function[id]);
        let is_computed = match instruction.op {
            IrOp::FNeg | IrOp::Binary(_) | IrOp::Cast(_) | IrOp::ICmp(_) | IrOp::FCmp(_) | IrOp::Select => true,
            IrOp::ExtractElement | IrOp::InsertElement | IrOp::ShuffleVector => true,
            IrOp::ExtractValue(_) | IrOp::InsertValue(_) => true,
            IrOp::Call(ref call) => {
                let is_plain = call.bundles.is_empty() && !call.attributes.has("strictfp");
                is_plain && module.intrinsic(instruction).is_some() && known[1..].iter().any(Option::is_none)
            }
            _ => false,
        };
        let shapes = is_computed.then(|| shapes(findings, instruction.ty))??;
        let graph = self.graph.get_or_insert_with(Equalities::new);
        let mut lifter = Lifter { graph, of_values: &mut self.of_values, findings, id, instruction, known };
        if let Some(meaning) = module.meaning(findings.function, instruction) {
            return lifter.operation(&meaning);
        }
        let fields = lifter.moved().or_else(|| lifter.expanded())?;
        debug_assert!(fields.iter().map(|&it| lifter.graph.width(it)).eq(shapes.iter().map(|ty| ty.bits())));
        lifter.conclude(fields, 0)
    }
}

fn shapes(findings: &Findings, ty: TypeId) -> Option<Vec<Type>> {
    findings.module.fields(ty).ok().filter(|shapes| (1..=MAX_FIELDS).contains(&shapes.len()))
}

/// What to take for the `undef` lanes of an operand.
#[derive(Clone, Copy)]
enum Filling {
    Neighbour,
    Zeros,
    Ones,
    OtherOperand,
}

/// One instruction on its way into the e-graph.
struct Lifter<'a> {
    graph: &'a mut Equalities,
    of_values: &'a mut HashMap<Value, Fields>,
    findings: &'a Findings<'a>,
    id: InstId,
    instruction: &'a Instruction,
    known: &'a [Option<Known>],
}

impl<'a> Lifter<'a> {
    fn known(&self, value: Value) -> Option<&'a Known> {
        self.known[self.instruction.operands.iter().position(|&operand| operand == value)?].as_ref()
    }

    fn shape(&self, value: Value) -> Option<Type> {
        self.findings.module.shape(self.findings.type_of(value)).ok()
    }

    fn fields(&mut self, value: Value) -> Option<Fields> {
        let (ty, resolved) = (self.findings.type_of(value), self.findings.resolve(value));
        if let Some(fields) = self.of_values.get(&resolved).filter(|_| self.known(value).is_none()) {
            return Some(fields.clone());
        }
        let shapes = shapes(self.findings, ty)?;
        match self.known(value) {
            Some(known) => self.constant_fields(known, ty),
            None => {
                let leaves: Fields = shapes.iter().map(|shape| self.graph.leaf(shape.bits())).collect();
                // An expression could hold `undef`, which may differ at each use.
                if resolved.as_constant().is_none() {
                    self.of_values.insert(resolved, leaves.clone());
                }
                Some(leaves)
            }
        }
    }

    /// A poison lane takes the bits of a neighbour, so that the rest may be one number. `undef` is a new leaf.
    fn constant_fields(&mut self, known: &Known, ty: TypeId) -> Option<Fields> {
        let module = self.findings.module;
        let Ok(shape) = module.shape(ty) else {
            let members = (0..).map_while(|at: u32| Some((at, module.types().member(ty, at.into())?)));
            let fields = members.map(|(at, ty)| self.constant_fields(&known.member(module, at, ty)?, ty));
            return Some(fields.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect());
        };
        if known.all(&|lane| matches!(lane, Known::Number(_) | Known::Poison)) {
            return Some(smallvec![self.graph.constant(filled(known, shape, None)?)]);
        }
        let lane = |at| match known.lane(at).number() {
            Some(bits) => self.graph.constant(bits.clone()),
            None => self.graph.leaf(shape.width()),
        };
        let lanes: Vec<Id> = (0..shape.lanes()).map(lane).collect();
        Some(smallvec![self.graph.join(&lanes)])
    }

    fn single(&mut self, value: Value) -> Option<Id> {
        self.shape(value).and_then(|_| Some(self.fields(value)?[0]))
    }

    fn operation(&mut self, meaning: &Meaning) -> Option<Finding> {
        let (operation, types) = (meaning.operation, self.findings.module.types());
        let operands = &self.instruction.operands;
        // Pointers with equal bits may point into different objects, so no choice may rest on their comparison.
        let compares_pointers = matches!(self.instruction.op, IrOp::ICmp(_))
            && types.address_space(self.findings.type_of(operands[0])).is_some()
            && self.findings.resolve(operands[0]) != self.findings.resolve(operands[1]);
        // LLVM lets other arithmetic pass a signaling NaN on, so only `canonicalize` is sure to quiet one.
        if compares_pointers || operation.op == Op::Canonicalize || !self.is_exact(operation) {
            return None;
        }
        let has_undef = |known: &Known| !known.all(&|lane| *lane != Known::Undef);
        if self.known.iter().flatten().any(has_undef) {
            let fillings = [Filling::Neighbour, Filling::Zeros, Filling::Ones, Filling::OtherOperand];
            let findings = fillings.into_iter().filter_map(|filling| {
                let inputs = self.inputs(meaning, Some(filling))?;
                let class = self.graph.add(operation, &inputs);
                self.replacement(class, 0)
            });
            return findings.min_by_key(|finding| matches!(finding, Finding::Same(_)));
        }
        let inputs = self.inputs(meaning, None)?;
        let earlier = self.graph.node_count();
        let class = self.graph.add(operation, &inputs);
        self.conclude(smallvec![class], earlier)
    }

    /// Whether the e-graph's meaning of an operation is the function's on every target.
    fn is_exact(&self, operation: Operation) -> bool {
        let function = self.findings.function;
        matches!(operation.op.domain(), Domain::Int | Domain::Sign)
            || operation.op.exactness() != Exactness::Approximate
                && !Denormals::of(function).affect(operation)
                && !function.attributes.has("strictfp")
    }

    fn inputs(&mut self, meaning: &Meaning, filling: Option<Filling>) -> Option<Fields> {
        let class = |(at, input): (usize, &Input)| match *input {
            Input::Constant(ref bits) => Some(self.graph.constant(bits.clone())),
            Input::Value(value) => {
                let (Some(known), Some(filling)) = (self.known(value), filling) else { return self.single(value) };
                let shape = self.shape(value)?;
                let lane = match (filling, meaning.inputs.get(at ^ 1)) {
                    (Filling::OtherOperand, Some(&Input::Value(other)))
                        if *known == Known::Undef && self.shape(other) == Some(shape) =>
                    {
                        return self.single(other);
                    }
                    (Filling::Zeros, _) => Some(Bits::zero(shape.width())),
                    (Filling::Ones, _) => Some(Bits::ones(shape.width())),
                    _ => None,
                };
                Some(self.graph.constant(filled(known, shape, lane)?))
            }
        };
        meaning.inputs.iter().enumerate().map(class).collect()
    }

    fn expanded(&mut self) -> Option<Fields> {
        let (module, instruction) = (self.findings.module, self.instruction);
        // The expansions of these are AMDGPU's choice, or drop what other passes must see.
        let name = module.intrinsic(instruction)?;
        let is_hint = name.starts_with("expect") || matches!(name, "arithmetic.fence" | "is.constant");
        if is_hint || name == "powi" || module.types().address_space(instruction.ty).is_some() {
            return None;
        }
        let expansion = Expansion::of(module, self.findings.function, instruction)?;
        let mut classes: Vec<Id> = Vec::with_capacity(expansion.steps.len());
        for step in expansion.steps {
            classes.push(match step {
                Step::Argument(value) => self.single(value)?,
                Step::Constant(bits) => self.graph.constant(bits),
                Step::Apply(operation, operands) if self.is_exact(operation) && !operation.op.is_loose() => {
                    let operands: Fields = operands.iter().map(|&step| classes[step as usize]).collect();
                    self.graph.add(operation, &operands)
                }
                Step::Apply(..) | Step::Machine { .. } => return None,
            });
        }
        Some(expansion.results.iter().map(|&step| classes[step as usize]).collect())
    }

    /// The result of an instruction that only moves bits.
    fn moved(&mut self) -> Option<Fields> {
        let (module, instruction) = (self.findings.module, self.instruction);
        let operands = &instruction.operands;
        let index = |at: usize| self.known[at].as_ref()?.number()?.to_u128()?.try_into().ok();
        let class = match &instruction.op {
            IrOp::Cast(CastOp::Bitcast) => {
                let keeps_lanes = self.shape(operands[0])?.lanes() == module.shape(instruction.ty).ok()?.lanes();
                let is_little_endian = module.knows_data_layout() && !module.data_layout().big_endian;
                (keeps_lanes || is_little_endian).then(|| self.single(operands[0]))??
            }
            IrOp::ExtractElement => self.lane(operands[0], index(1)?)?,
            IrOp::InsertElement => {
                let (new, count) = (index(2)?, self.shape(operands[0])?.lanes());
                let lane = |at| if at == new { self.single(operands[1]) } else { self.lane(operands[0], at) };
                let lanes: Vec<Id> = (0..count).map(lane).collect::<Option<_>>()?;
                self.graph.join(&lanes)
            }
            IrOp::ShuffleVector => {
                let count = self.shape(operands[0])?.lanes();
                // A poison lane takes what is likeliest to be in place already.
                let lanes = (0..).zip(module.shuffle_mask(instruction)).map(|(at, from)| from.unwrap_or(at % count));
                let lanes = lanes.map(|from| self.lane(operands[(from / count) as usize], from % count));
                let lanes: Vec<Id> = lanes.collect::<Option<_>>()?;
                self.graph.join(&lanes)
            }
            IrOp::ExtractValue(path) => {
                let fields = self.fields(operands[0])?;
                let first = module.first_field(self.findings.type_of(operands[0]), path).ok()?;
                return Some(fields[first..][..module.fields(instruction.ty).ok()?.len()].into());
            }
            IrOp::InsertValue(path) => {
                let (mut fields, member) = (self.fields(operands[0])?, self.fields(operands[1])?);
                fields[module.first_field(instruction.ty, path).ok()?..][..member.len()].copy_from_slice(&member);
                return Some(fields);
            }
            _ => return None,
        };
        Some(smallvec![class])
    }

    fn lane(&mut self, vector: Value, at: u32) -> Option<Id> {
        let shape = self.shape(vector).filter(|shape| at < shape.lanes())?;
        if let Some(known) = self.known(vector) {
            let scalar = self.findings.module.types().scalar(self.findings.type_of(vector));
            return Some(self.constant_fields(known.lane(at), scalar)?[0]);
        }
        let whole = self.single(vector)?;
        Some(self.graph.slice(whole, at * shape.width(), shape.width()))
    }

    /// Replaces the instruction if it can be, and otherwise notes its classes for its users.
    fn conclude(&mut self, fields: Fields, earlier: usize) -> Option<Finding> {
        let (module, instruction) = (self.findings.module, self.instruction);
        if module.shape(instruction.ty).is_ok()
            && let Some(finding) = self.replacement(fields[0], earlier)
        {
            return Some(finding);
        }
        // Later passes may give an instruction with these other bits than its class has.
        let latitude = Flags::REASSOC | Flags::NSZ | Flags::ARCP | Flags::CONTRACT | Flags::AFN;
        if !instruction.flags.intersects(latitude) && module.fpmath(instruction).is_none() {
            self.of_values.insert(Value::Instruction(self.id), fields);
        }
        None
    }

    /// What can stand for a scalar or vector of this class. The e-graph had `earlier` nodes before it, if that is known.
    fn replacement(&self, class: Id, earlier: usize) -> Option<Finding> {
        let (graph, module) = (&*self.graph, self.findings.module);
        [class].into_iter().chain(graph.refinement(class)).find_map(|class| {
            if let Some(bits) = graph.as_constant(class) {
                return Some(Finding::Constant(Known::from_bits(module, self.instruction.ty, bits)));
            }
            let is_in_class = |value| self.of_values.get(&value).is_some_and(|it| graph.are_equal(it[0], class));
            let may_have_value = earlier == 0 || graph.may_predate(class, earlier);
            may_have_value.then(|| self.findings.poison_source(self.id, is_in_class).map(Finding::Same))?
        })
    }
}

/// The bits of a scalar or vector with `filling`, or else a neighbour or zero, in the lanes that are arbitrary.
fn filled(known: &Known, shape: Type, filling: Option<Bits>) -> Option<Bits> {
    let lanes = || (0..shape.lanes()).map(|at| known.lane(at));
    let filling = filling.or_else(|| lanes().find_map(Known::number).cloned()).unwrap_or(Bits::zero(shape.width()));
    let bits = lanes().map(|lane| if lane.is_arbitrary() { Some(filling.clone()) } else { lane.number().cloned() });
    Some(Bits::join(bits.collect::<Option<Vec<_>>>()?))
}

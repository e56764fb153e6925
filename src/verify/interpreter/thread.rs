//! One work-item on its way through a function and those that it calls.

use hashbrown::HashSet;

use super::access::Target;
use super::body::{Body, Meeting};
use super::datum::Datum;
use super::frame::Frame;
use super::memory::{Manner, Memory};
use super::pointers::as_number;
use super::{Choices, Edge, Freedom, Interpreter, Stop};
use crate::ir::{Attributes, ConstantKind, Function, InstId, Op, TypeId};
use crate::ops::{Bits, Env};
use crate::target::{Space, space};
use crate::verify::dispatch::{Dispatch, Item, WorkItem};
use crate::verify::memory::Address;
use crate::verify::value::{Scalar, Shape};

/// The most calls that are in progress at once.
const MAX_DEPTH: usize = 64;

pub enum State {
    Running,
    /// At the current instruction, with the [progress](Frame::progress) of every call.
    Waiting(Meeting, Vec<u32>),
    Returned(Datum),
}

pub struct Thread<'a> {
    pub interpreter: &'a Interpreter<'a>,
    pub dispatch: &'a Dispatch,
    pub at: WorkItem,
    pub state: State,
    pub steps: usize,
    /// The freedom upstream of a branch or a store, and so of all that follows.
    pub freedom: Freedom,
    pub edges: HashSet<Edge>,
    frames: Vec<Frame<'a>>,
}

impl<'a> Thread<'a> {
    pub fn new(
        interpreter: &'a Interpreter<'a>,
        item: &Item,
        dispatch: &'a Dispatch,
        choices: Choices<'a>,
        memory: &mut Memory,
    ) -> Result<Self, Stop> {
        let mut thread = Self {
            interpreter,
            dispatch,
            at: item.at,
            state: State::Running,
            steps: 0,
            freedom: None,
            edges: HashSet::new(),
            frames: Vec::new(),
        };
        let arguments = item.arguments.iter().map(|bits| (bits.clone().into(), None)).collect();
        thread.enter(&interpreter.bodies[0], arguments, choices, memory)?;
        Ok(thread)
    }

    pub fn frame(&self) -> &Frame<'a> {
        self.frames.last().expect("a work-item that has returned does not run")
    }

    pub fn frame_mut(&mut self) -> &mut Frame<'a> {
        self.frames.last_mut().expect("a work-item that has returned does not run")
    }

    /// The functions whose calls are in progress.
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.frames.iter().map(|frame| frame.body.function)
    }

    /// Whether it is defined which lanes are here together.
    pub fn is_in_step(&self) -> bool {
        self.frames.iter().all(|frame| frame.body.order.is_reducible)
    }

    /// Gives the instruction at which it waits a result.
    pub fn resume(&mut self, result: Datum) -> Result<(), Stop> {
        self.state = State::Running;
        self.frame_mut().finish(result)
    }

    /// Runs until it has to wait for others, or has returned.
    pub fn advance(&mut self, memory: &mut Memory) -> Result<(), Stop> {
        while matches!(self.state, State::Running) {
            self.steps += 1;
            if self.steps > self.interpreter.step_limit {
                return Err(Stop::TooLong);
            }
            self.step(memory)?;
        }
        Ok(())
    }

    fn step(&mut self, memory: &mut Memory) -> Result<(), Stop> {
        self.frame_mut().begin();
        let (id, body) = (self.frame().current(), self.frame().body);
        let instruction = &body.function[id];
        if instruction.ty == TypeId::VOID {
            self.freedom = self.freedom.or(self.frame().freedom);
        }
        if let Some(meeting) = body.instructions[id.index()].meeting {
            self.state = State::Waiting(meeting, self.frames.iter().flat_map(Frame::progress).collect());
            return Ok(());
        }
        let result = match &instruction.op {
            Op::Ret => return self.leave(memory),
            op if op.is_terminator() => {
                let to = self.frame_mut().branch()?;
                self.edges.extend((instruction.labels.len() > 1).then_some((instruction.span.start, to)));
                return Ok(());
            }
            Op::Load(access) => self.load(id, access, memory)?,
            Op::Store(access) => self.store(id, access, memory).map(|()| Datum::undef(0))?,
            // Work-items run one after another, which is an order that every fence allows.
            Op::Fence(..) => Datum::undef(0),
            Op::Alloca { allocated, align } => self.alloca(id, *allocated, *align, memory)?,
            _ if let Some(result) = self.frame_mut().pure(id)? => result,
            Op::Call(_) if let Some(name) = body.module.intrinsic(instruction) => self.service(id, name, memory)?,
            Op::Call(_) => match instruction.operands[0].as_constant().map(|callee| &body.module[callee].kind) {
                Some(ConstantKind::InlineAsm(assembly)) => self.inline_assembly(id, assembly)?,
                _ => return self.call(id, memory),
            },
            _ => return Err(self.frame().unsupported(id)),
        };
        self.frame_mut().finish(result)
    }

    fn alloca(&self, id: InstId, allocated: TypeId, align: u64, memory: &mut Memory) -> Result<Datum, Stop> {
        let (frame, body) = (self.frame(), self.frame().body);
        let is_private = body.module.types().address_space(body.function[id].ty) == Some(space::PRIVATE);
        let layout = body.module.layout(allocated).filter(|_| is_private).ok_or_else(|| frame.unsupported(id))?;
        let count = body.function[id].operands.first().map(|&count| frame.certain(count)).transpose()?;
        let size = layout.size.saturating_mul(count.map_or(1, |count| count.low_u64()));
        Ok(Bits::new(32, memory.allocate(self.at, size, align)?.into()).into())
    }

    fn call(&mut self, id: InstId, memory: &mut Memory) -> Result<(), Stop> {
        let (frame, interpreter) = (self.frame(), self.interpreter);
        let instruction = &frame.body.function[id];
        let site = instruction.call().expect("it is a call");
        // Functions with no code share their address with the next, so a name is the better guide.
        let callee = match frame.body.module.callee(instruction) {
            Some(callee) => callee,
            None => interpreter
                .globals
                .function_at(frame.certain(instruction.operands[0])?.low_u64())
                .ok_or(Stop::Undefined)?,
        };
        let body = interpreter.positions.get(&callee.symbol.id).filter(|_| !callee.variadic);
        let body = &interpreter.bodies[*body.ok_or_else(|| frame.unsupported(id))?];
        let passing =
            |attributes: &Attributes| ["inreg", "byval", "zeroext", "signext"].map(|name| attributes.has(name));
        let is_direct = instruction.operands[0].as_constant().is_some();
        let mut parameters = callee.parameters.iter().zip(&site.argument_attributes);
        let passes_alike = is_direct
            || parameters.all(|(parameter, stated)| passing(&parameter.attributes) == passing(stated))
                && passing(&callee.return_attributes) == passing(&site.return_attributes);
        if (callee.ty, callee.convention) != (site.ty, site.convention) || !passes_alike {
            return Err(Stop::Undefined);
        }
        let arguments = instruction.arguments().iter().map(|&it| Ok((frame.value(it)?.clone(), frame.freedom_of(it))));
        let (arguments, choices) = (arguments.collect::<Result<_, Stop>>()?, frame.choices);
        self.freedom = self.freedom.or(frame.freedom_of(instruction.operands[0]));
        self.enter(body, arguments, choices, memory)
    }

    fn enter(
        &mut self,
        body: &'a Body<'a>,
        mut arguments: Vec<(Datum, Freedom)>,
        choices: Choices<'a>,
        memory: &mut Memory,
    ) -> Result<(), Stop> {
        if self.frames.len() == MAX_DEPTH {
            return Err(Stop::TooLong);
        }
        let objects = memory.objects(self.at);
        for (parameter, (pointer, _)) in body.function.parameters.iter().zip(&mut arguments) {
            let Some(layout) = parameter.attributes.ty("byval").and_then(|ty| body.module.layout(ty)) else { continue };
            if body.module.types().address_space(parameter.ty) != Some(space::PRIVATE) {
                return Err(Stop::Unsupported("a `byval` argument outside the stack".to_owned()));
            }
            let copy =
                memory.allocate(self.at, layout.size, parameter.attributes.number("align").unwrap_or(layout.align))?;
            let target = |pointer| Target { start: Address::of(Space::Stack, pointer, self.at), manner: Manner::Plain };
            let (to, from) = (target(copy), target(pointer.certain().ok_or(Stop::Undefined)?.low_u64()));
            self.copy(to, from, layout.size, memory)?;
            *pointer = Bits::new(32, copy.into()).into();
        }
        let env = Env { perturbation: choices.perturbation, ..self.interpreter.mode.into() };
        self.frames.push(Frame::new(body, arguments, choices, env, objects)?);
        Ok(())
    }

    fn leave(&mut self, memory: &mut Memory) -> Result<(), Stop> {
        let frame = self.frames.pop().expect("a call is in progress");
        let returned = frame.body.function[frame.current()].operands.first().copied();
        let result = returned.map_or(Ok(Datum::undef(0)), |value| frame.value(value).cloned())?;
        let result = frame.body.result.enforce(result)?;
        memory.release(self.at, frame.objects);
        if let Some(caller) = self.frames.last_mut() {
            return caller.finish(result);
        }
        let shape = returned.map(|value| frame.shape_of(value)).transpose()?;
        self.state = State::Returned(shape.map_or(result.clone(), |shape| as_numbers(&shape, &result)));
        Ok(())
    }
}

/// A value as far as the assembly must give the same bits.
fn as_numbers(shape: &Shape, value: &Datum) -> Datum {
    if !shape.scalars().any(|scalar| matches!(scalar, Scalar::Pointer(_))) {
        return value.clone();
    }
    Datum::join(shape.scalars().scan(0, |at, scalar| {
        *at += scalar.width();
        let space = if let Scalar::Pointer(space) = scalar { Some(space) } else { None };
        Some(as_number(space, &value.slice(*at - scalar.width(), scalar.width())))
    }))
}

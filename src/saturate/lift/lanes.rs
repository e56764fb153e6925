//! Lifting what looks across the lanes of a wave. Each such operation takes its block's EXEC, and so stays there.

use egg::{Id, Language};
use hashbrown::{HashMap, HashSet};
use smallvec::{SmallVec, smallvec};

use super::Lifted;
use super::effects::Role;
use crate::ir::{self, Function, InstId, Module, Value};
use crate::ops::{Bits, Domain, Env, Op, Operation, Type};
use crate::saturate::node::Head;
use crate::saturate::{Given, Leaf, Origin, Place, Point};
use crate::source::Fault;
use crate::target::{Dpp, DppControl, Swizzle, addressed_lane};
use crate::term::Builder;

/// The most operations in an address that is tried for a fixed pattern.
const MAX_PATTERN: u32 = 32;

/// A reduction or a scan.
pub struct WaveSite {
    pub instruction: InstId,
    pub class: Id,
    /// How many nodes there were before it.
    pub first_node: usize,
}

fn is_whole_wave(name: &str) -> bool {
    matches!(name, "amdgcn.strict.wwm" | "amdgcn.wwm")
}

/// The instructions that run with every lane active. The fault is for one that cannot.
pub fn whole_wave_instructions(module: &Module, function: &Function) -> Result<HashSet<InstId>, Fault> {
    let ends = function.instruction_ids().filter(|&id| module.intrinsic(&function[id]).is_some_and(is_whole_wave));
    // Each with whether it lies behind something that only the active lanes run.
    let mut pending: Vec<(InstId, bool)> = ends.map(|id| (id, false)).collect();
    let mut seen = HashSet::new();
    while let Some((id, is_behind)) = pending.pop() {
        let (instruction, name) = (&function[id], module.intrinsic(&function[id]));
        if !seen.insert((id, is_behind)) || is_behind && name.is_some_and(is_whole_wave) {
            continue;
        }
        let is_pinned = matches!(
            name,
            Some("amdgcn.ballot" | "amdgcn.icmp" | "amdgcn.fcmp" | "amdgcn.readfirstlane" | "read_register")
        ) || matches!(instruction.op, ir::Op::Phi)
            || instruction.op.access().is_some()
            || instruction.call().is_some() && name.is_none();
        let operands = match name {
            Some("amdgcn.set.inactive") if is_behind => {
                return Err(instruction.span.fault("whole-wave mode through a phi, memory, a ballot or a call"));
            }
            Some("amdgcn.set.inactive") => &instruction.operands[2..],
            _ => &instruction.operands[..],
        };
        let made =
            operands.iter().filter_map(|&value| if let Value::Instruction(made) = value { Some(made) } else { None });
        pending.extend(made.map(|made| (made, is_behind || is_pinned)));
    }
    Ok(seen.into_iter().filter(|&(_, is_behind)| !is_behind).map(|(id, _)| id).collect())
}

impl Lifted<'_> {
    /// The result of a call of an intrinsic that looks across lanes.
    pub(super) fn cross_lane(&mut self, id: InstId, name: &str) -> Result<Option<Id>, String> {
        let (module, arguments) = (self.module, self.function[id].arguments());
        let number = |at: usize| {
            arguments.get(at).and_then(|&value| module.scalar_bits(value)).map_or(0, |bits| bits.low_u64() as u32)
        };
        let families = [
            "mbcnt.",
            "ds.",
            "read",
            "writelane",
            "update.dpp",
            "mov.dpp",
            "set.inactive",
            "inverse.ballot",
            "permlane",
        ];
        let short =
            name.strip_prefix("amdgcn.").filter(|short| families.iter().any(|family| short.starts_with(family)));
        if short.is_none() && !name.starts_with("wavesat.") && !is_whole_wave(name) {
            return Ok(None);
        }
        let classes =
            arguments.iter().map(|&argument| self.single(argument)).collect::<Result<SmallVec<[Id; 6]>, _>>()?;
        let (exec, processor) = (self.exec(), self.graph.settings.processor);
        Ok(match (short.unwrap_or(name), &classes[..]) {
            ("mbcnt.lo" | "mbcnt.hi", &[mask, sum]) => {
                self.across(Op::CountBelow, sum, name.ends_with("hi").into(), &[mask, sum])
            }
            ("readfirstlane", &[value]) => Some(self.first_lane(value)),
            ("readlane", &[value, _]) if self.is_uniform(value) => Some(value),
            ("readlane", &[value, lane]) => {
                let (lane, whole) = (self.first_lane(lane), self.whole_wave.contains(&id).into());
                self.by_words(&[value], |this, words| {
                    this.across(Op::ReadLane, words[0], whole, &[words[0], lane, exec])
                })
            }
            ("writelane", &[value, lane, old]) => {
                let (value, lane, one) = (self.first_lane(value), self.first_lane(lane), self.number(64, 1));
                let lane = self.resize(Op::Zext, lane, 64);
                let bit = self.apply(Op::Shl, one, &[one, lane]);
                self.across(Op::LaneBit, bit, 0, &[bit])
                    .map(|is_own| self.apply(Op::Select, old, &[is_own, value, old]))
            }
            ("inverse.ballot", &[mask]) => {
                let mask = self.first_lane(mask);
                let mask = self.resize(Op::Zext, mask, 64);
                self.across(Op::LaneBit, mask, 0, &[mask])
            }
            ("update.dpp", &[old, value, ..]) => self.dpp(old, value, [2, 3, 4, 5].map(number)),
            ("mov.dpp", &[value, ..]) => self.dpp(value, value, [1, 2, 3, 4].map(number)),
            ("permlane16" | "permlanex16", &[old, value, low, high, ..]) if processor.has_feature("permlane") => {
                let picks = [self.first_lane(low), self.first_lane(high)];
                let (picks, parameter) = (self.graph.join(&picks), u32::from(name.contains('x')) | number(4) << 1);
                // With `bound_ctrl`, a lane whose source is inactive gets zero.
                let old = if number(5) == 1 { self.number(self.graph.width(old), 0) } else { old };
                self.by_words(&[old, value], |this, words| {
                    this.across(Op::RowPermute, words[0], parameter, &[words[0], words[1], picks, exec])
                })
            }
            ("permlane64", &[value]) if processor.has_feature("permlane64") => match processor.lanes {
                64 => self.by_words(&[value], |this, words| this.across(Op::OtherHalf, words[0], 0, &[words[0], exec])),
                _ => Some(value),
            },
            ("ds.swizzle", &[value, _]) => {
                let swizzle = Swizzle(number(1) as u16);
                self.shuffle(value, |lane| swizzle.source(lane))
                    .or_else(|| self.across(Op::Swizzle, value, swizzle.0.into(), &[value, exec]))
            }
            ("ds.bpermute", &[address, value]) => {
                let within = if processor.has_feature("half-wave-permute") { 31 } else { 63 };
                let source =
                    |(bits, lane): (&Bits, u32)| lane & !within | addressed_lane(bits.low_u64() as u32) & within;
                let sources: Option<Vec<u32>> =
                    self.in_each_lane(address).map(|all| all.iter().zip(0..).map(source).collect());
                let fixed = sources.and_then(|sources| self.shuffle(value, |lane| sources[lane as usize]));
                fixed.or_else(|| self.across(Op::Permute, value, 1, &[address, value, exec]))
            }
            ("ds.permute", &[address, value]) => self.across(Op::Permute, value, 0, &[address, value, exec]),
            ("set.inactive", &[value, other]) => {
                let parts = self.across(Op::LaneBit, exec, 0, &[exec]).zip(self.across(Op::Active, value, 0, &[value]));
                parts.map(|(is_active, own)| self.apply(Op::Select, value, &[is_active, own, other]))
            }
            ("amdgcn.strict.wwm" | "amdgcn.wwm", &[value]) => self.across(Op::WholeWave, value, 0, &[value, exec]),
            ("wavesat.first.active", []) => self.across(Op::FirstActive, exec, 0, &[exec]),
            ("wavesat.reduce" | "wavesat.prefix", &[operand, _]) => {
                let op = if name.ends_with("reduce") { Op::WaveReduce } else { Op::WavePrefix };
                let first_node = self.graph.graph.nodes().len();
                let class = self.across(op, operand, number(1), &[operand, exec]);
                self.wave_sites.extend(class.map(|class| WaveSite { instruction: id, class, first_node }));
                class
            }
            _ => None,
        })
    }

    /// The active lanes of the current block.
    pub(super) fn exec(&mut self) -> Id {
        let width = self.graph.settings.processor.lanes;
        let leaf = Leaf { place: Place::Sgpr, width, point: Point::start_of(self.block()), origin: Origin::Exec };
        match self.exec.filter(|&exec| self.graph.class(exec).earliest == leaf.point) {
            Some(known) => known,
            None => {
                let (_, exec) = self.new_leaf(leaf, true);
                let exec = self.resize(Op::Zext, exec, 64);
                *self.exec.insert(exec)
            }
        }
    }

    /// Adds an operation whose own width is that of `typed`, if it takes these operands.
    fn across(&mut self, op: Op, typed: Id, parameter: u32, operands: &[Id]) -> Option<Id> {
        let operation = Operation { op, ty: Type::scalar(self.graph.width(typed)), parameter };
        let widths: SmallVec<[u32; 3]> = operands.iter().map(|&operand| self.graph.width(operand)).collect();
        operation.accepts(&widths).then(|| self.graph.add(operation, operands))
    }

    /// Applies something to the first word of each value, then to the second, and so on.
    fn by_words(&mut self, values: &[Id], mut apply: impl FnMut(&mut Self, &[Id]) -> Option<Id>) -> Option<Id> {
        let width = self.graph.width(values[0]);
        let word = |at| {
            let parts = values.iter().map(|&value| self.graph.slice(value, at, (width - at).min(32)));
            let words: SmallVec<[Id; 2]> =
                parts.collect::<SmallVec<[Id; 2]>>().into_iter().map(|part| self.resize(Op::Zext, part, 32)).collect();
            apply(self, &words)
        };
        let words: Vec<Id> = (0..width).step_by(32).map(word).collect::<Option<_>>()?;
        let words = self.graph.join(&words);
        Some(self.graph.slice(words, 0, width))
    }

    fn dpp(&mut self, old: Id, value: Id, [code, rows, banks, zeros]: [u32; 4]) -> Option<Id> {
        let parameter = (code < 1 << 12).then_some(code | (rows & 15) << 12 | (banks & 15) << 16 | zeros << 20)?;
        let (exec, processor) = (self.exec(), self.graph.settings.processor);
        Dpp::from_parameter(parameter).filter(|dpp| processor.has_dpp(dpp.control))?;
        self.by_words(&[old, value], |this, words| {
            this.across(Op::Dpp, words[0], parameter, &[words[0], words[1], exec])
        })
    }

    /// A value from other lanes as DPP, if that has the pattern. It too reads zero from an inactive lane.
    fn shuffle(&mut self, value: Id, source: impl Fn(u32) -> u32) -> Option<Id> {
        let lanes = self.graph.settings.processor.lanes;
        let fits = |code: &u32| {
            DppControl::from_code(*code).is_some_and(|it| (0..lanes).all(|lane| it.source(lane) == Some(source(lane))))
        };
        let zero = self.number(32, 0);
        (0..0x200).filter(fits).find_map(|code| self.dpp(zero, value, [code, 15, 15, 1]))
    }

    /// What a class is in each lane, if it depends on nothing but the lane's number.
    fn in_each_lane(&self, class: Id) -> Option<Vec<Bits>> {
        let mut steps = 0..MAX_PATTERN;
        self.evaluate(class, &mut HashMap::new(), &mut steps)
    }

    fn evaluate(
        &self,
        class: Id,
        known: &mut HashMap<Id, Vec<Bits>>,
        steps: &mut std::ops::Range<u32>,
    ) -> Option<Vec<Bits>> {
        let lanes = self.graph.settings.processor.lanes as usize;
        if let Some(found) =
            self.graph.as_constant(class).map(|bits| vec![bits.clone(); lanes]).or_else(|| known.get(&class).cloned())
        {
            return Some(found);
        }
        // The node that the class was made for leads back to older classes only.
        let node = self.graph.graph.id_to_node(class);
        let Head::Op(operation) = node.head else { return None };
        steps.next().filter(|_| {
            operation.op == Op::CountBelow || operation.op.domain() == Domain::Int && !operation.op.is_loose()
        })?;
        let operands: Vec<Vec<Bits>> =
            node.children().iter().map(|&operand| self.evaluate(operand, known, steps)).collect::<Option<_>>()?;
        let lane = |lane: usize| {
            let own: SmallVec<[Bits; 3]> = operands.iter().map(|all| all[lane].clone()).collect();
            if operation.op == Op::CountBelow {
                operation.count_below(&own, lane as u32)
            } else {
                operation.eval(&own, &Env::default())
            }
        };
        Some(known.entry(class).or_insert((0..lanes).map(lane).collect()).clone())
    }

    /// The active lanes in which a bit is set.
    pub(super) fn ballot(&mut self, condition: Id) -> Id {
        if let Some(bit) = self.graph.as_constant(condition) {
            return if bit.is_zero() { self.number(64, 0) } else { self.exec() };
        }
        let operands: SmallVec<[Given; 2]> = smallvec![Given::Use(self.new_use(condition, Place::Mask)), Given::Exec];
        let processor = self.graph.settings.processor;
        let outcome = Some((Place::Sgpr, processor.lanes, true));
        let mask = self.add_single(&processor.on_masks("s_and_b64").name, Role::Free, &operands, outcome);
        self.resize(Op::Zext, mask.expect("it has a result"), 64)
    }

    /// A value as the lowest active lane has it.
    pub(super) fn first_lane(&mut self, value: Id) -> Id {
        if self.is_uniform(value) {
            return value;
        }
        let read = |this: &mut Self, words: &[Id]| {
            let operand = Given::Use(this.new_use(words[0], Place::Vgpr));
            this.add_single("v_readfirstlane_b32", Role::Free, &[operand], Some((Place::Sgpr, 32, true)))
        };
        self.by_words(&[value], read).expect("each word has a result")
    }
}

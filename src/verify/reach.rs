//! The functions and variables that running one function may come to.

use hashbrown::HashSet;

use crate::ir::{ConstantId, ConstantKind, Function, Global, Instruction, Module, Op, Variable};

pub(super) struct Reach<'m> {
    /// The function itself comes first. Declarations are among the rest, but intrinsics are not.
    pub functions: Vec<&'m Function>,
    pub variables: Vec<&'m Variable>,
    /// The functions whose type is that of a call through a pointer, so that a pointer argument may be one of them.
    pub candidates: Vec<&'m Function>,
}

impl<'m> Reach<'m> {
    pub fn new(module: &'m Module, root: &'m Function) -> Self {
        let mut reach = Self { functions: Vec::new(), variables: Vec::new(), candidates: Vec::new() };
        let (mut globals, mut constants) = (vec![root.symbol.id], Vec::<ConstantId>::new());
        let (mut seen_globals, mut seen_constants, mut seen_types) = (HashSet::new(), HashSet::new(), HashSet::new());
        while let Some(id) = globals.pop() {
            match module.global(id) {
                _ if !seen_globals.insert(id) => {}
                Global::Function(function) if function.intrinsic().is_some() => {}
                Global::Function(function) => {
                    reach.functions.push(function);
                    for instruction in &function.instructions {
                        constants.extend(instruction.operands.iter().filter_map(|operand| operand.as_constant()));
                        if let Op::Call(call) = &instruction.op
                            && instruction.operands[0].as_constant().is_none()
                            && seen_types.insert(call.ty)
                        {
                            let fits = |it: &&Function| (it.ty, it.convention) == (call.ty, call.convention);
                            // A local function whose address is not taken may have been compiled for its callers alone.
                            let fitting = module.definitions().filter(fits).filter(|it| !it.symbol.linkage.is_local());
                            for candidate in fitting {
                                reach.candidates.push(candidate);
                                globals.push(candidate.symbol.id);
                            }
                        }
                    }
                }
                Global::Variable(variable) => {
                    reach.variables.push(variable);
                    constants.extend(variable.initializer);
                }
                Global::Alias(alias) => constants.push(alias.target),
            }
            while let Some(id) = constants.pop() {
                match &module[id].kind {
                    ConstantKind::Int(_) | ConstantKind::Float(_) => {}
                    _ if !seen_constants.insert(id) => {}
                    ConstantKind::Global(global) => globals.push(*global),
                    ConstantKind::Aggregate(parts) => constants.extend(parts),
                    ConstantKind::Splat(lane) => constants.push(*lane),
                    ConstantKind::Expression(expression) => constants.extend(&expression.operands),
                    _ => {}
                }
            }
        }
        reach
    }

    pub fn root(&self) -> &'m Function {
        self.functions[0]
    }

    pub fn definitions(&self) -> impl Iterator<Item = &'m Function> {
        self.functions.iter().copied().filter(|function| !function.is_declaration())
    }

    pub fn instructions(&self) -> impl Iterator<Item = &'m Instruction> {
        self.functions.iter().flat_map(|function| &function.instructions)
    }
}

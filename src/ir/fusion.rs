//! Products and sums, and roots and reciprocals, that `contract` allows to be computed as one.

use hashbrown::HashSet;

use super::{BinaryOp, Flags, Function, InstId, Instruction, Module, Op, Site, Value};

/// A sum with a product that is one of its operands.
#[derive(Clone, Copy, Debug)]
pub struct Fusion {
    /// The product.
    pub product: InstId,
    /// The factors, then the addend.
    pub operands: [Value; 3],
    /// Which of them is negated.
    pub negated: Option<usize>,
}

fn is_contractible(instruction: &Instruction, ops: &[BinaryOp]) -> bool {
    instruction.flags.contains(Flags::CONTRACT) && matches!(instruction.op, Op::Binary(op) if ops.contains(&op))
}

fn is_sum(instruction: &Instruction) -> bool {
    is_contractible(instruction, &[BinaryOp::FAdd, BinaryOp::FSub])
}

impl Fusion {
    /// That of an instruction with its first or second operand, if both allow it.
    pub fn of(function: &Function, sum: &Instruction, side: usize) -> Option<Self> {
        let &Value::Instruction(product) = sum.operands.get(side).filter(|_| is_sum(sum))? else { return None };
        is_contractible(&function[product], &[BinaryOp::FMul]).then(|| Self {
            product,
            operands: [function[product].operands[0], function[product].operands[1], sum.operands[1 - side]],
            negated: matches!(sum.op, Op::Binary(BinaryOp::FSub)).then_some(if side == 0 { 2 } else { 0 }),
        })
    }

    /// Where the `fmuladd` of a sum and its operand on one side comes from. A refinement there says that they are fused.
    pub fn site(sum: InstId, side: usize) -> Site {
        (sum, 1 + side as u32)
    }

    /// The products that fusing would not save: something uses them that is no such sum in their own block.
    pub fn needed_products(function: &Function) -> HashSet<InstId> {
        let mut needed = HashSet::new();
        for user in &function.instructions {
            for &operand in &user.operands {
                if let Value::Instruction(id) = operand
                    && is_contractible(&function[id], &[BinaryOp::FMul])
                    && !(is_sum(user) && user.block == function[id].block && user.operands[0] != user.operands[1])
                {
                    needed.insert(id);
                }
            }
        }
        needed
    }
}

impl Module {
    /// The `x` of a scalar `1 / sqrt(x)` whose two instructions may be computed as one, and where that `rsqrt` comes
    /// from. Like `llc`, this leaves `float` alone, for which the instruction is too rough.
    pub fn inverted_root(&self, function: &Function, id: InstId) -> Option<(Value, Site)> {
        let quotient = Some(&function[id]).filter(|it| is_contractible(it, &[BinaryOp::FDiv]))?;
        let &[one, Value::Instruction(root)] = &quotient.operands[..] else { return None };
        let ty = self.shape(quotient.ty).ok().filter(|ty| ty.lanes() == 1 && ty.width() != 32 && !ty.has_bfloat())?;
        let is_one = self.constant_bits(one.as_constant()?)?.low_u64() == ty.format()?.from_f64(1.0);
        let root = &function[root];
        (is_one && root.flags.contains(Flags::CONTRACT) && self.intrinsic(root) == Some("sqrt"))
            .then(|| (root.arguments()[0], (id, 1)))
    }
}

//! The table of core operations.

use super::Format;

/// The type of an operand or result, given the operation's own type. All but `Whole` have its lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The operation's own type.
    Own,
    /// Another width: what a conversion converts from.
    Source,
    /// One bit.
    Bit,
    /// 32 bits.
    Word,
    /// Bits of any shape.
    Whole,
    /// The active lanes of a block, in 64 bits.
    Mask,
}

/// What the lanes of the operands and of the result hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    /// Integers, or plain bits.
    Int,
    /// Floats whose bits are kept: only the sign changes.
    Sign,
    /// Floats in and out. A NaN that comes out is quiet, with an arbitrary sign and payload.
    Float,
    /// Floats in, integers out.
    FromFloat,
    /// Integers in, floats out.
    ToFloat,
    /// Bits, of other lanes of the wave too. The evaluator of one lane does not take these.
    Wave,
}

/// How many results are right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exactness {
    /// One.
    Exact,
    /// Several, and the compiler chooses.
    Loose,
    /// One that only the hardware knows, within a documented error. Never folded.
    Approximate,
}

struct Row {
    name: &'static str,
    operands: &'static [Role],
    result: Role,
    domain: Domain,
    exactness: Exactness,
}

macro_rules! operations {
    ($($(#[$doc:meta])* $op:ident $name:literal ($($operand:ident)*) $result:ident $domain:ident $exactness:ident;)*) => {
        /// A core operation. All but `Slice` and `Concat` work lane by lane.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Op {
            $(#[doc = concat!("`", $name, "`.")] $(#[$doc])* $op,)*
        }

        impl Op {
            /// Every operation, in the order of `op as usize`.
            pub const ALL: &[Self] = &[$(Self::$op),*];

            /// The operation that rules call `name`.
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$op),)*
                    _ => None,
                }
            }
        }

        static ROWS: &[Row] = &[$(Row {
            name: $name,
            operands: &[$(Role::$operand),*],
            result: Role::$result,
            domain: Domain::$domain,
            exactness: Exactness::$exactness,
        }),*];
    };
}

operations! {
    /// The bits from the parameter up. A scalar `trunc` is the slice at 0.
    Slice "slice" (Whole) Own Int Exact;
    /// The first operand in the low bits, the second above it.
    Concat "concat" (Whole Whole) Own Int Exact;
    Select "select" (Bit Own Own) Own Int Exact;
    Zext "zext" (Source) Own Int Exact;
    Sext "sext" (Source) Own Int Exact;
    /// Truncates each lane of a vector.
    Narrow "narrow" (Source) Own Int Exact;

    And "and" (Own Own) Own Int Exact;
    Or "or" (Own Own) Own Int Exact;
    Xor "xor" (Own Own) Own Int Exact;
    /// Shifts read the low bits of the amount, as the hardware does: enough to count to the width, and at least four.
    Shl "shl" (Own Own) Own Int Exact;
    Lshr "lshr" (Own Own) Own Int Exact;
    Ashr "ashr" (Own Own) Own Int Exact;
    Fshl "fshl" (Own Own Own) Own Int Exact;
    Fshr "fshr" (Own Own Own) Own Int Exact;
    Ctpop "ctpop" (Own) Own Int Exact;
    /// The width for zero.
    Ctlz "ctlz" (Own) Own Int Exact;
    /// The width for zero.
    Cttz "cttz" (Own) Own Int Exact;
    /// Anything for zero.
    CtlzNonzero "ctlz_nonzero" (Own) Own Int Loose;
    /// Anything for zero.
    CttzNonzero "cttz_nonzero" (Own) Own Int Loose;
    Bitreverse "bitreverse" (Own) Own Int Exact;
    Bswap "bswap" (Own) Own Int Exact;

    Add "add" (Own Own) Own Int Exact;
    Sub "sub" (Own Own) Own Int Exact;
    /// The sum with a carry in.
    Addc "addc" (Own Own Bit) Own Int Exact;
    /// The carry out of `addc`.
    Carry "carry" (Own Own Bit) Bit Int Exact;
    /// The difference with a borrow in.
    Subb "subb" (Own Own Bit) Own Int Exact;
    /// The borrow out of `subb`.
    Borrow "borrow" (Own Own Bit) Bit Int Exact;
    /// This and the next three saturate.
    UaddSat "uadd_sat" (Own Own) Own Int Exact;
    SaddSat "sadd_sat" (Own Own) Own Int Exact;
    UsubSat "usub_sat" (Own Own) Own Int Exact;
    SsubSat "ssub_sat" (Own Own) Own Int Exact;
    Mul "mul" (Own Own) Own Int Exact;
    /// The high half of the unsigned product.
    Umulh "umulh" (Own Own) Own Int Exact;
    /// The high half of the signed product.
    Smulh "smulh" (Own Own) Own Int Exact;
    /// Anything for a zero divisor, like the other divisions.
    Udiv "udiv" (Own Own) Own Int Loose;
    Urem "urem" (Own Own) Own Int Loose;
    /// Anything also for the least number over -1.
    Sdiv "sdiv" (Own Own) Own Int Loose;
    Srem "srem" (Own Own) Own Int Loose;
    Abs "abs" (Own) Own Int Exact;
    Umin "umin" (Own Own) Own Int Exact;
    Umax "umax" (Own Own) Own Int Exact;
    Smin "smin" (Own Own) Own Int Exact;
    Smax "smax" (Own Own) Own Int Exact;

    Eq "eq" (Own Own) Bit Int Exact;
    Ne "ne" (Own Own) Bit Int Exact;
    Ult "ult" (Own Own) Bit Int Exact;
    Ule "ule" (Own Own) Bit Int Exact;
    Slt "slt" (Own Own) Bit Int Exact;
    Sle "sle" (Own Own) Bit Int Exact;

    Fneg "fneg" (Own) Own Sign Exact;
    Fabs "fabs" (Own) Own Sign Exact;
    Copysign "copysign" (Own Own) Own Sign Exact;
    Canonicalize "canonicalize" (Own) Own Float Exact;
    Fadd "fadd" (Own Own) Own Float Exact;
    Fsub "fsub" (Own Own) Own Float Exact;
    Fmul "fmul" (Own Own) Own Float Exact;
    Fma "fma" (Own Own Own) Own Float Exact;
    /// `fma` times a power of two, rounded once.
    FmaScaled "fma_scaled" (Own Own Own Word) Own Float Exact;
    /// Fused or not.
    Fmuladd "fmuladd" (Own Own Own) Own Float Loose;
    Fdiv "fdiv" (Own Own) Own Float Exact;
    /// Within the [`Latitude`](super::Latitude) in the parameter.
    FdivLoose "fdiv_loose" (Own Own) Own Float Loose;
    Sqrt "sqrt" (Own) Own Float Exact;
    /// Within the [`Latitude`](super::Latitude) in the parameter.
    SqrtLoose "sqrt_loose" (Own) Own Float Loose;
    /// The reciprocal of the square root, as accurate as `llc`'s.
    Rsqrt "rsqrt" (Own) Own Float Loose;
    /// As accurate as `llc`'s.
    Exp2 "exp2" (Own) Own Float Loose;
    /// As accurate as `llc`'s.
    Log2 "log2" (Own) Own Float Loose;
    /// This and the next three are as accurate as `llc`'s.
    Exp "exp" (Own) Own Float Loose;
    Exp10 "exp10" (Own) Own Float Loose;
    Log "log" (Own) Own Float Loose;
    Log10 "log10" (Own) Own Float Loose;
    /// Or `hw_exp2` of the exponent times `hw_log2` of the base, in f32, where zero times anything is +0.
    Pow "pow" (Own Own) Own Float Loose;
    /// Or `hw_sin` of the product with 1/2π.
    Sin "sin" (Own) Own Float Loose;
    /// Or `hw_cos` of the product with 1/2π.
    Cos "cos" (Own) Own Float Loose;
    /// Only the exact remainder is allowed, which is what `llc` 22 computes, with a loop.
    Frem "frem" (Own Own) Own Float Loose;
    Floor "floor" (Own) Own Float Exact;
    Ceil "ceil" (Own) Own Float Exact;
    /// Rounds toward zero.
    Ftrunc "ftrunc" (Own) Own Float Exact;
    /// Rounds to nearest, ties to even.
    Rint "rint" (Own) Own Float Exact;
    /// Rounds to nearest, ties away from zero.
    Round "round" (Own) Own Float Exact;
    /// `x - floor(x)`, kept below 1.
    Fract "fract" (Own) Own Float Exact;
    Ldexp "ldexp" (Own Word) Own Float Exact;
    /// In [0.5, 1) with the operand's sign; zeros and infinities are kept.
    FrexpMant "frexp_mant" (Own) Own Float Exact;
    /// 0 for zeros, infinities and NaNs.
    FrexpExp "frexp_exp" (Own) Word FromFloat Exact;
    /// Ignores a quiet NaN, gives a NaN for a signaling one, and takes -0 as below +0.
    FminIeee "fmin_ieee" (Own Own) Own Float Exact;
    FmaxIeee "fmax_ieee" (Own Own) Own Float Exact;
    /// Ignores a quiet NaN, and may ignore a signaling one.
    Minnum "minnum" (Own Own) Own Float Loose;
    Maxnum "maxnum" (Own Own) Own Float Loose;
    /// Gives a NaN for any NaN, and takes -0 as below +0.
    Minimum "minimum" (Own Own) Own Float Exact;
    Maximum "maximum" (Own Own) Own Float Exact;
    /// Ignores any NaN, and takes -0 as below +0.
    Minimumnum "minimumnum" (Own Own) Own Float Exact;
    Maximumnum "maximumnum" (Own Own) Own Float Exact;
    /// The parameter is the set of true outcomes: 1 equal, 2 greater, 4 less, 8 unordered.
    Fcmp "fcmp" (Own Own) Bit FromFloat Exact;
    /// Whether the float is in the [`FloatClasses`](super::FloatClasses) of the second operand.
    Fpclass "fpclass" (Own Word) Bit FromFloat Exact;

    Fpext "fpext" (Source) Own Float Exact;
    Fptrunc "fptrunc" (Source) Own Float Exact;
    Sitofp "sitofp" (Source) Own ToFloat Exact;
    Uitofp "uitofp" (Source) Own ToFloat Exact;
    /// Anything when out of range.
    Fptosi "fptosi" (Source) Own FromFloat Loose;
    Fptoui "fptoui" (Source) Own FromFloat Loose;
    /// Saturates, and gives 0 for a NaN.
    FptosiSat "fptosi_sat" (Source) Own FromFloat Exact;
    FptouiSat "fptoui_sat" (Source) Own FromFloat Exact;

    /// `v_rcp`. At 32 bits, this and its kin flush subnormals in and out.
    HwRcp "hw_rcp" (Own) Own Float Approximate;
    HwRsq "hw_rsq" (Own) Own Float Approximate;
    HwSqrt "hw_sqrt" (Own) Own Float Approximate;
    HwExp2 "hw_exp2" (Own) Own Float Approximate;
    HwLog2 "hw_log2" (Own) Own Float Approximate;
    /// The sine of so many turns. Unlike the above, this and `hw_cos` flush only by the mode.
    HwSin "hw_sin" (Own) Own Float Approximate;
    HwCos "hw_cos" (Own) Own Float Approximate;

    /// The active lanes, combined by the [`Combiner`](super::Combiner) in the parameter.
    WaveReduce "wave_reduce" (Own Mask) Own Wave Loose;
    /// The same for those up to each lane.
    WaveScan "wave_scan" (Own Mask) Own Wave Loose;
    /// The same for those below each lane.
    WavePrefix "wave_prefix" (Own Mask) Own Wave Loose;
    /// This and the next are done by a loop over the lanes, which is made once extraction has chosen it.
    LoopReduce "loop_reduce" (Own Mask) Own Wave Exact;
    LoopPrefix "loop_prefix" (Own Mask) Own Wave Exact;
    /// The second operand, plus the bits of the first that stand for lower lanes. The parameter says which word of a
    /// mask that is.
    CountBelow "count_below" (Own Own) Own Wave Exact;
    /// The lane's own bit of a mask.
    LaneBit "lane_bit" (Own) Bit Wave Exact;
    /// Whether the lane is the lowest of a mask.
    FirstActive "first_active" (Own) Bit Wave Exact;
    /// The operand, computed with every lane active.
    WholeWave "whole_wave" (Own Mask) Own Wave Exact;
    /// The operand, computed for the block's own lanes. The others hold anything.
    Active "active" (Own) Own Wave Exact;
    /// The second operand from another lane, or else the first. From the low bits up the parameter has the control in
    /// 12, the masks of rows and of banks in 4 each, and `bound_ctrl`.
    Dpp "dpp" (Own Own Mask) Own Wave Exact;
    /// The second operand from the lane of a row that a nibble of the third names, or else the first. The parameter has
    /// a bit for the other row of a pair, and one for reading inactive lanes.
    RowPermute "row_permute" (Own Own Whole Mask) Own Wave Exact;
    /// The value from 32 lanes away.
    OtherHalf "other_half" (Own Mask) Own Wave Exact;
    /// One lane's value. With the parameter 1 that is computed with every lane active.
    ReadLane "read_lane" (Own Word Mask) Own Wave Exact;
    /// `ds_swizzle_b32` with the parameter as its pattern.
    Swizzle "swizzle" (Own Mask) Own Wave Exact;
    /// The second operand, sent to the lane that the first addresses, or with the parameter 1 taken from there.
    Permute "permute" (Word Own Mask) Own Wave Exact;
}

impl Op {
    /// The most operands of an operation or an instruction.
    pub const MAX_OPERANDS: usize = 4;

    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// The name in rules.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// The operands' types.
    pub fn operands(self) -> &'static [Role] {
        self.row().operands
    }

    /// The result's type.
    pub fn result(self) -> Role {
        self.row().result
    }

    /// What the lanes hold.
    pub fn domain(self) -> Domain {
        self.row().domain
    }

    /// How many results are right.
    pub fn exactness(self) -> Exactness {
        self.row().exactness
    }

    /// Whether the compiler chooses among several results.
    pub fn is_loose(self) -> bool {
        self.exactness() == Exactness::Loose
    }

    /// Whether it only rearranges bits, with no regard to lanes.
    pub fn is_structural(self) -> bool {
        matches!(self, Self::Slice | Self::Concat)
    }

    /// Whether a number stands before its operands.
    pub fn has_parameter(self) -> bool {
        use Op::*;
        matches!(
            self,
            Slice | Fcmp | FdivLoose | SqrtLoose | CountBelow | Dpp | RowPermute | ReadLane | Swizzle | Permute
        ) || self.combines()
    }

    /// Whether it is a reduction or a scan.
    pub fn combines(self) -> bool {
        matches!(self, Self::WaveReduce | Self::WaveScan | Self::WavePrefix | Self::LoopReduce | Self::LoopPrefix)
    }

    /// The operations that need no more than one lane of the wave.
    pub fn within_lane() -> impl Iterator<Item = Self> + Clone {
        Self::ALL.iter().copied().filter(|op| op.domain() != Domain::Wave)
    }

    /// Whether its first two operands can be swapped.
    pub fn commutes(self) -> bool {
        use Op::*;
        matches!(self, And | Or | Xor | Add | Addc | Carry | Mul | Umulh | Smulh | Umin | Umax | Smin | Smax | Eq | Ne)
            || matches!(self, Fadd | Fmul | Fma | Fmuladd | FminIeee | FmaxIeee | Minnum | Maxnum)
            || matches!(self, UaddSat | SaddSat | Minimum | Maximum | Minimumnum | Maximumnum)
    }

    /// Whether it flushes subnormals of this format whatever the mode.
    pub fn always_flushes(self, format: Format) -> bool {
        format == Format::F32 && matches!(self, Self::HwRcp | Self::HwRsq | Self::HwSqrt | Self::HwExp2 | Self::HwLog2)
    }

    /// Whether operands or results of this role are floats.
    pub fn is_float(self, role: Role) -> bool {
        match (role, self.domain()) {
            (Role::Own, Domain::FromFloat) => self.result() != Role::Own,
            (Role::Own, Domain::ToFloat) | (Role::Source, Domain::FromFloat) => true,
            (Role::Own | Role::Source, Domain::Sign | Domain::Float) => true,
            _ => false,
        }
    }
}

//! The kinds of instruction, and the memories that they reach.

/// How an instruction is encoded, and what it does besides computing its meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Vector, one operand; also encoded as VOP3 and SDWA.
    Vop1,
    /// Vector, two operands and perhaps lane masks; also encoded as VOP3 and SDWA.
    Vop2,
    /// A vector comparison; also encoded as VOP3 and SDWA.
    Vopc,
    /// Vector, in the long encoding only.
    Vop3,
    /// Vector, on pairs of 16 bits.
    Vop3p,
    /// Scalar. Its one-bit operands and results are SCC, which is not written out.
    Salu,
    /// Scalar logic on lane masks, seen as one bit for each lane.
    MaskLogic,
    /// Its meaning is the new EXEC, and its destination gets the old one.
    SaveExec,
    /// Copies the lowest active lane of a VGPR to an SGPR.
    FirstLane,
    /// Copies one lane of a VGPR to an SGPR, whatever EXEC holds.
    ReadLane,
    /// Copies an SGPR to one lane of a VGPR, whatever EXEC holds.
    WriteLane,
    /// Exchanges two VGPRs.
    Swap,
    /// Sets bits of the float mode.
    SetMode,
    /// Its meaning says whether it jumps to its label.
    Branch,
    /// Jumps to the address in its operand.
    Return,
    /// Its operand is read from memory.
    Load,
    /// Its operand is written to memory.
    Store,
    /// Its first operand is what was in memory, and its meaning what is there afterwards.
    Atomic,
    /// Writes back or empties a cache.
    Cache,
    /// Moves a VGPR between lanes through the LDS unit, which stores nothing.
    Permute,
    /// Moves a VGPR between the lanes of a row or between rows, in the vector ALU.
    PermuteRows,
    /// Moves a VGPR to or from an AGPR.
    AccumulatorMove,
    /// Computes on each active lane, with the lane's own number as its last operand.
    CountLanes,
    /// Vector, on floats of which `op_sel_hi` says whether each has 16 bits or 32.
    Mixed,
    /// Makes VGPR operands of the instructions that follow relative to its operand, or without one, ends that.
    SetIndex,
    /// Copies registers, with M0 added to the number of its source.
    RelativeSource,
    /// Copies registers, with M0 added to the number of its destination.
    RelativeDestination,
    /// Reads bits of a hardware register.
    GetMode,
    /// Reads a clock.
    Clock,
    /// Its destination gets the address of the next instruction.
    GetPc,
    /// Jumps to the address in its operand, and its destination gets that of the next instruction.
    Call,
    /// Ends the wave.
    End,
    /// Waits for the other waves of the work-group.
    Barrier,
    /// Tells something outside the wave: the scheduler, the host or the trap handler.
    Signal,
    /// Waits for memory instructions.
    Wait,
    /// Bears on when instructions issue, and on nothing that they compute.
    Hint,
    /// Passes wait states.
    Nop,
}

impl Family {
    pub(super) const NAMED: [(&str, Self); 36] = [
        ("vop1", Self::Vop1),
        ("vop2", Self::Vop2),
        ("vopc", Self::Vopc),
        ("vop3", Self::Vop3),
        ("vop3p", Self::Vop3p),
        ("salu", Self::Salu),
        ("saveexec", Self::SaveExec),
        ("first-lane", Self::FirstLane),
        ("read-lane", Self::ReadLane),
        ("write-lane", Self::WriteLane),
        ("swap", Self::Swap),
        ("set-mode", Self::SetMode),
        ("branch", Self::Branch),
        ("return", Self::Return),
        ("load", Self::Load),
        ("store", Self::Store),
        ("atomic", Self::Atomic),
        ("cache", Self::Cache),
        ("permute", Self::Permute),
        ("permute-rows", Self::PermuteRows),
        ("accumulator-move", Self::AccumulatorMove),
        ("hint", Self::Hint),
        ("count-lanes", Self::CountLanes),
        ("mixed", Self::Mixed),
        ("set-index", Self::SetIndex),
        ("relative-source", Self::RelativeSource),
        ("relative-destination", Self::RelativeDestination),
        ("get-mode", Self::GetMode),
        ("clock", Self::Clock),
        ("get-pc", Self::GetPc),
        ("call", Self::Call),
        ("end", Self::End),
        ("barrier", Self::Barrier),
        ("signal", Self::Signal),
        ("wait", Self::Wait),
        ("nop", Self::Nop),
    ];

    /// Whether it computes on each active lane. Its one-bit operands and results are then lane masks.
    pub fn is_vector_alu(self) -> bool {
        self.has_short_encoding() || matches!(self, Self::Vop3 | Self::Vop3p)
    }

    /// Whether the vector ALU executes it, as it also does the moves between lanes and SGPRs.
    pub fn runs_on_vector_alu(self) -> bool {
        self.is_vector_alu()
            || matches!(
                self,
                Self::FirstLane
                    | Self::ReadLane
                    | Self::WriteLane
                    | Self::Swap
                    | Self::CountLanes
                    | Self::Mixed
                    | Self::PermuteRows
                    | Self::AccumulatorMove
            )
    }

    /// Whether it has a 32-bit encoding, and so `_e32`, `_e64` and `_sdwa` forms.
    pub fn has_short_encoding(self) -> bool {
        matches!(self, Self::Vop1 | Self::Vop2 | Self::Vopc)
    }

    /// Whether it does nothing but compute, so that rules may select it.
    pub fn is_pure(self) -> bool {
        self.is_vector_alu() || matches!(self, Self::Salu | Self::MaskLogic)
    }

    /// Whether it reads or writes memory.
    pub fn is_memory(self) -> bool {
        matches!(self, Self::Load | Self::Store | Self::Atomic)
    }
}

/// The memory that an instruction reaches, and so how it is addressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// Global memory, at an address for each lane.
    Global,
    /// Global memory, LDS or the stack, as each lane's address says.
    Flat,
    /// LDS.
    Local,
    /// Each lane's own scratch memory, through its buffer descriptor.
    Stack,
    /// The same memory, at an offset for each lane with no descriptor.
    Scratch,
    /// Global memory, at one address for the wave, to SGPRs.
    Scalar,
}

impl Space {
    pub(super) const NAMED: [(&str, Self); 6] = [
        ("global", Self::Global),
        ("flat", Self::Flat),
        ("local", Self::Local),
        ("stack", Self::Stack),
        ("scratch", Self::Scratch),
        ("scalar", Self::Scalar),
    ];
}

/// The counters of `s_waitcnt` that an instruction raises until it is done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counters {
    /// Whether it raises `vmcnt`.
    pub vm: bool,
    /// Whether it raises `vscnt`, which `s_waitcnt_vscnt` waits for.
    pub vs: bool,
    /// Whether it raises `lgkmcnt`.
    pub lgkm: bool,
    /// Whether it ends after all earlier instructions of its counter that are in order too. If not, only a wait for
    /// zero shows that it is done, and a wait for another instruction must not count on it.
    pub in_order: bool,
}

//! Unification of widths and lane counts.

use super::{Dim, Shape};

#[derive(Clone, Copy)]
enum Cell {
    /// `given` says that matching or a `:where` clause will supply the value.
    Open {
        given: bool,
    },
    Same(Dim),
}

/// The number variables of terms being checked.
#[derive(Default)]
pub(super) struct Dimensions {
    cells: Vec<Cell>,
}

impl Dimensions {
    pub fn fresh(&mut self) -> Dim {
        self.cells.push(Cell::Open { given: false });
        Dim::Slot(self.cells.len() as u16 - 1)
    }

    pub fn fresh_shape(&mut self) -> Shape {
        Shape { lanes: self.fresh(), width: self.fresh() }
    }

    pub fn resolve(&self, mut dim: Dim) -> Dim {
        while let Dim::Slot(slot) = dim
            && let Cell::Same(other) = self.cells[usize::from(slot)]
        {
            dim = other;
        }
        dim
    }

    /// Makes two dimensions equal, or returns the numbers that clash.
    pub fn unify(&mut self, a: Dim, b: Dim) -> Result<(), (u32, u32)> {
        match (self.resolve(a), self.resolve(b)) {
            (a, b) if a == b => Ok(()),
            (Dim::Fixed(a), Dim::Fixed(b)) => Err((a, b)),
            (other, open @ Dim::Slot(slot)) | (open @ Dim::Slot(slot), other) => {
                if self.is_known(open) {
                    self.give(other);
                }
                self.cells[usize::from(slot)] = Cell::Same(other);
                Ok(())
            }
        }
    }

    /// Notes that the value will be supplied.
    pub fn give(&mut self, dim: Dim) {
        if let Dim::Slot(slot) = self.resolve(dim) {
            self.cells[usize::from(slot)] = Cell::Open { given: true };
        }
    }

    pub fn is_known(&self, dim: Dim) -> bool {
        match self.resolve(dim) {
            Dim::Fixed(_) => true,
            Dim::Slot(slot) => matches!(self.cells[usize::from(slot)], Cell::Open { given: true }),
        }
    }

    /// Fixes a dimension that nothing else settles.
    pub fn default_to(&mut self, dim: Dim, value: u32) {
        if let (false, Dim::Slot(slot)) = (self.is_known(dim), self.resolve(dim)) {
            self.cells[usize::from(slot)] = Cell::Same(Dim::Fixed(value));
        }
    }
}

/// Renumbers the variables that are left after unification from 0.
pub(super) struct Renumbering<'d> {
    pub dimensions: &'d Dimensions,
    pub slots: Vec<u16>,
}

impl Renumbering<'_> {
    pub fn dim(&mut self, dim: Dim) -> Dim {
        let slot = match self.dimensions.resolve(dim) {
            Dim::Slot(slot) => slot,
            fixed => return fixed,
        };
        let position = self.slots.iter().position(|&seen| seen == slot).unwrap_or_else(|| {
            self.slots.push(slot);
            self.slots.len() - 1
        });
        Dim::Slot(position as u16)
    }

    pub fn shape(&mut self, shape: Shape) -> Shape {
        Shape { lanes: self.dim(shape.lanes), width: self.dim(shape.width) }
    }
}

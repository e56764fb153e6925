//! Lifting arguments and results: whole registers in, pieces of values out.

use egg::Id;

use super::{Fields, Lifted};
use crate::facts::Facts;
use crate::ir::Attributes;
use crate::ops::{Bits, FloatClasses, Op, Type};
use crate::saturate::{Place, Point};
use crate::target::File;
use crate::target::abi::{Extension, Piece};
use crate::term::Builder;

impl Lifted<'_> {
    pub(super) fn lift_arguments(&mut self) {
        let parameters = std::mem::take(&mut self.interface.parameters);
        for (fields, parameter) in parameters.iter().zip(&self.function.parameters) {
            let mut classes = Fields::new();
            for field in fields {
                let pieces: Vec<Id> = field.pieces.iter().map(|piece| self.argument_piece(piece)).collect();
                let class = self.join(&pieces);
                self.assume_attributes(class, field.ty, &parameter.attributes);
                classes.push(class);
            }
            self.arguments.push(classes);
        }
        self.interface.parameters = parameters;
    }

    fn argument_piece(&mut self, piece: &Piece) -> Id {
        let register = piece.location.register().expect("the stack is refused");
        let place = if register.file == File::Vector { Place::Vgpr } else { Place::Sgpr };
        let (_, register) = self.new_leaf(place, 32, Point::default(), Some(register));
        let count = 1i128 << piece.width;
        let range = match piece.extension {
            Extension::Zero => Some(0..count),
            Extension::Sign => Some(-count / 2..count / 2),
            Extension::Unspecified => None,
        };
        if let Some(range) = range {
            self.graph.assume(register, &Facts::in_range(&Bits::signed(32, range.start), &Bits::signed(32, range.end)));
        }
        self.graph.slice(register, 0, piece.width)
    }

    /// Without `noundef`, a value that breaks these attributes is only poison, and `freeze` may bring its bits back.
    fn assume_attributes(&mut self, class: Id, ty: Type, attributes: &Attributes) {
        if !attributes.has("noundef") || ty.has_bfloat() {
            return;
        }
        if let Some(range) = attributes.range().filter(|_| ty.lanes() == 1) {
            self.graph.assume(class, &Facts::in_range(&range.start, &range.end));
        }
        if attributes.nofpclass() != 0 {
            self.graph.assume(class, &Facts::of_floats(ty.bits(), ty.width(), !FloatClasses(attributes.nofpclass())));
        }
    }

    pub(super) fn lift_result(&mut self, classes: &[Id]) {
        for (field, &class) in std::mem::take(&mut self.interface.result).iter().zip(classes) {
            for piece in &field.pieces {
                let bits = self.graph.slice(class, piece.at, piece.width);
                let register = match piece.extension {
                    Extension::Zero => self.resize(Op::Zext, bits, 32),
                    Extension::Sign => self.resize(Op::Sext, bits, 32),
                    Extension::Unspecified => bits,
                };
                debug_assert!(self.graph.width(register) <= 32);
                let value = self.new_use(register, Place::Vgpr);
                self.skeleton.results.extend(piece.location.register().map(|register| (register, value)));
            }
        }
    }
}

//! The arithmetic of `getelementptr`.

use smallvec::SmallVec;

use super::{Module, Type, TypeId, Value};

/// A number of bytes: a constant, plus each index times its stride. All of it wraps, and indices are signed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Offset {
    /// The constant.
    pub constant: i64,
    /// The indices that are not plain numbers.
    pub scaled: SmallVec<[(Value, u64); 2]>,
}

impl Module {
    /// What a `getelementptr` over `ty` adds to a pointer that is no vector. Scalable types give nothing.
    pub fn offset(&self, mut ty: TypeId, indices: impl IntoIterator<Item = Value>) -> Option<Offset> {
        let mut offset = Offset::default();
        for (position, index) in indices.into_iter().enumerate() {
            let number = self.scalar_bits(index).map(|bits| bits.sext(bits.width().max(64)).low_u64() as i64);
            match &self[ty] {
                _ if position == 0 => {}
                Type::Struct { fields, .. } => {
                    let field = usize::try_from(number?).ok()?;
                    offset.constant = offset.constant.wrapping_add_unsigned(self.layout(ty)?.field_offsets[field]);
                    ty = fields[field];
                    continue;
                }
                Type::Array { element, .. } => ty = *element,
                Type::Vector { element, .. } if self.is_packed_like_an_array(*element) => ty = *element,
                _ => return None,
            }
            if self.types().shape(ty).is_some_and(|(_, scalable)| scalable) {
                return None;
            }
            let stride = self.layout(ty)?.size;
            match number {
                Some(number) => offset.constant = offset.constant.wrapping_add(number.wrapping_mul(stride as i64)),
                None => offset.scaled.push((index, stride)),
            }
        }
        Some(offset)
    }

    fn is_packed_like_an_array(&self, lane: TypeId) -> bool {
        self.layout(lane).map(|layout| layout.size * 8) == self.bit_width(lane).map(u64::from)
    }

    /// Where each member of a struct or array starts, with its type; nothing for other types.
    pub fn members(&self, ty: TypeId) -> impl Iterator<Item = (u64, TypeId)> {
        (0..).map_while(move |index| {
            let member = self.types().member(ty, index)?;
            let offset = self.layout(ty)?.field_offsets.get(index as usize).copied();
            Some((offset.or_else(|| Some(index * self.layout(member)?.size))?, member))
        })
    }
}

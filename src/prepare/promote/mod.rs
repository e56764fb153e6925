//! Allocas become SSA values.
//!
//! An alloca is seen as rows of equal length, where each access has a constant position within a row and only the row
//! may vary. Without a variable index there is one row. The edges of the accesses cut the rows into columns, and each
//! column is a variable: a scalar for one row, and a vector with a lane for each of several.

mod pointers;
mod ssa;

use super::build::{align_after, store_size};
use crate::ir::{BinaryOp, BlockId, CastOp, ConstantKind, Draft, Editor, Flags, Outcome, Type, TypeId, Value};
use crate::ops;
use crate::target::Processor;
use crate::target::kernel::Limits;
use pointers::{Alloca, Use};
use ssa::Variables;

/// The most bytes of one alloca with a variable index, as in `llc`.
const MAX_INDEXED_BYTES: u64 = 128;

/// Gives whether there was any to promote.
pub fn promote(draft: &mut Draft, processor: &Processor) -> bool {
    let (module, function) = (draft.module(), draft.function());
    let mut allocas = pointers::promotable_allocas(module, function);
    if allocas.is_empty() {
        return false;
    }
    // `llc` gives them a quarter of the VGPRs. A kernel gets half here, as `llc` moves the rest to LDS.
    let vgprs = Limits::of(module, function, processor).vgprs / if function.is_kernel() { 2 } else { 4 };
    let mut room = 4 * u64::from(vgprs);
    allocas.sort_by_key(|alloca| alloca.size);
    allocas.retain(|alloca| {
        let needed = if alloca.stride.is_some() { alloca.size } else { 0 };
        let fits = needed <= room.min(MAX_INDEXED_BYTES) && most_lanes(alloca) <= ops::Type::MAX_LANES.into();
        room -= if fits { needed } else { 0 };
        fits
    });
    if allocas.is_empty() {
        return false;
    }
    draft.edit(|editor| {
        let mut variables = Variables::new(editor);
        let grids: Vec<Grid> = allocas.iter().map(|alloca| Grid::new(editor, alloca, &mut variables)).collect();
        let mut uses: Vec<Option<(&Grid, &Use)>> = vec![None; editor.function.instructions.len()];
        for (alloca, grid) in allocas.iter().zip(&grids) {
            alloca.uses.iter().for_each(|it| uses[it.id.index()] = Some((grid, it)));
            // With the alloca at address 0, each pointer into it is an offset.
            let null = editor.constant(editor.function[alloca.id].ty, ConstantKind::Zero);
            editor.replace(alloca.id, Value::Constant(null));
            alloca.pointers.iter().for_each(|&pointer| editor.instruction(pointer).flags = Flags::NONE);
        }
        editor.rewrite(|editor, id| match uses[id.index()] {
            Some((grid, it)) if it.is_store => {
                grid.store(editor, it, &mut variables);
                Outcome::Remove
            }
            Some((grid, it)) => Outcome::Replace(grid.load(editor, it, &mut variables)),
            None => Outcome::Keep,
        });
        variables.complete_phis(editor);
    });
    true
}

/// A bound on the lanes of the vectors that hold an alloca's rows, and of those that its accesses are cut up as.
fn most_lanes(alloca: &Alloca) -> u64 {
    let edges = alloca.uses.iter().flat_map(|it| [it.offset.unsigned_abs(), it.size]).chain(alloca.stride);
    let (unit, rows) = (edges.fold(4, align_after), alloca.stride.map_or(1, |stride| alloca.size.div_ceil(stride)));
    alloca.uses.iter().map(|it| it.size / unit).fold(rows, u64::max)
}

struct Grid {
    /// The length of a row, if there are several.
    stride: Option<u64>,
    /// In the order of their offsets.
    columns: Vec<Column>,
}

#[derive(Clone, Copy)]
struct Column {
    start: i64,
    size: u64,
    /// The type of one row's part.
    ty: TypeId,
    variable: usize,
}

impl Grid {
    fn new(editor: &mut Editor, alloca: &Alloca, variables: &mut Variables) -> Self {
        let stride = alloca.stride;
        let within_row = |offset: i64| stride.map_or(offset, |stride| offset.rem_euclid(stride as i64));
        let mut edges: Vec<i64> = alloca.uses.iter().flat_map(|it| [it.offset, it.end()]).map(within_row).collect();
        if let Some(stride) = stride {
            edges.extend([0, stride as i64]);
        }
        edges.sort_unstable();
        edges.dedup();
        let mut extents: Vec<(i64, u64)> = edges.windows(2).map(|pair| (pair[0], pair[1].abs_diff(pair[0]))).collect();
        if stride.is_some() {
            let lanes = |(start, size): (i64, u64)| {
                let lane = if size == 8 { size } else { align_after(4, size) };
                (0..size).step_by(lane as usize).map(move |at| (start + at as i64, lane))
            };
            extents = extents.into_iter().flat_map(lanes).collect();
        }
        let unset = |(start, size)| Column { start, size, ty: TypeId::VOID, variable: 0 };
        let mut grid = Self { stride, columns: extents.into_iter().map(unset).collect() };

        let mut writers: Vec<Option<Vec<BlockId>>> = vec![None; grid.columns.len()];
        for it in &alloca.uses {
            let parts = grid.parts(it);
            for &(column, _) in &parts {
                writers[column].get_or_insert_default().extend(it.is_store.then_some(editor.function[it.id].block));
            }
            // A column keeps the type that it is used with. Pointers come first, so that their origins stay known.
            let is_whole = parts.len() == 1 && u64::from(editor.width(it.ty)) == 8 * it.size;
            let column = &mut grid.columns[parts[0].0];
            let is_better = column.ty == TypeId::VOID || matches!(editor.module[it.ty], Type::Pointer(_));
            if is_whole && is_better && (stride.is_none() || editor.module.types().shape(it.ty).is_none()) {
                column.ty = it.ty;
            }
        }
        for (column, writers) in grid.columns.iter_mut().zip(writers) {
            let Some(writers) = writers else { continue };
            if column.ty == TypeId::VOID {
                column.ty = editor.type_of_size(column.size);
            }
            let rows = stride.map(|stride| alloca.size.div_ceil(stride) as u32);
            column.variable =
                variables.add(rows.map_or(column.ty, |rows| editor.vector_type(column.ty, rows)), writers);
        }
        grid
    }

    /// The columns that an access covers, each with how many rows it lies after the first byte.
    fn parts(&self, access: &Use) -> Vec<(usize, i64)> {
        let start = self.stride.map_or(access.offset, |stride| access.offset.rem_euclid(stride as i64));
        let (mut column, mut row) = (self.columns.partition_point(|column| column.start < start), 0);
        let (mut parts, mut covered) = (Vec::new(), 0);
        while covered < access.size {
            parts.push((column, row));
            covered += self.columns[column].size;
            (column, row) = if column + 1 == self.columns.len() { (0, row + 1) } else { (column + 1, row) };
        }
        parts
    }

    /// The same columns, each with its lane if there are several rows.
    fn cells(&self, editor: &mut Editor, access: &Use) -> Vec<(Column, Option<Value>)> {
        let varying = self.stride.filter(|_| access.varies).map(|stride| {
            let pointer = editor.function[access.id].operands[usize::from(access.is_store)];
            let offset = editor.cast(CastOp::PtrToInt, pointer, TypeId::I32);
            editor.with_number(BinaryOp::LShr, offset, stride.ilog2().into())
        });
        let cell = |(column, row): (usize, i64)| {
            let lane = self.stride.map(|stride| match varying {
                Some(first) if row == 0 => first,
                Some(first) => editor.with_number(BinaryOp::Add, first, row),
                None => editor.number(TypeId::I32, access.offset.div_euclid(stride as i64) + row),
            });
            (self.columns[column], lane)
        };
        self.parts(access).into_iter().map(cell).collect()
    }

    fn load(&self, editor: &mut Editor, access: &Use, variables: &mut Variables) -> Value {
        let cells = self.cells(editor, access);
        let read = |(column, lane): (Column, Option<Value>)| {
            let value = variables.read(editor, column.variable);
            lane.map_or(value, |lane| editor.lane(value, lane))
        };
        let parts: Vec<Value> = cells.into_iter().map(read).collect();
        regroup(editor, &parts, &[access.ty])[0]
    }

    fn store(&self, editor: &mut Editor, access: &Use, variables: &mut Variables) {
        let cells = self.cells(editor, access);
        let types: Vec<TypeId> = cells.iter().map(|(column, _)| column.ty).collect();
        let parts = regroup(editor, &[editor.function[access.id].operands[0]], &types);
        for ((column, lane), part) in cells.into_iter().zip(parts) {
            let value = lane.map_or(part, |lane| {
                let rows = variables.read(editor, column.variable);
                editor.with_lane(rows, lane, part)
            });
            variables.write(editor.block, column.variable, value);
        }
    }
}

/// The bytes of `values`, side by side as in memory, as values of other types.
fn regroup(editor: &mut Editor, values: &[Value], types: &[TypeId]) -> Vec<Value> {
    if let (&[value], &[ty]) = (values, types) {
        return vec![editor.reinterpret(value, ty)];
    }
    let all_types = values.iter().map(|&value| editor.type_of(value)).chain(types.iter().copied());
    let unit = all_types.fold(4, |unit, ty| align_after(unit, store_size(editor.module, ty)));
    let unit_type = editor.type_of_size(unit);
    let mut units = Vec::new();
    for &value in values {
        let count = store_size(editor.module, editor.type_of(value)) / unit;
        let ty = if count == 1 { unit_type } else { editor.vector_type(unit_type, count as u32) };
        let whole = editor.reinterpret(value, ty);
        for at in 0..count {
            let index = editor.number(TypeId::I32, at as i64);
            units.push(if count == 1 { whole } else { editor.lane(whole, index) });
        }
    }
    let mut rest = &units[..];
    let join = |&ty: &TypeId| {
        let own;
        (own, rest) = rest.split_at((store_size(editor.module, ty) / unit) as usize);
        let whole = if let &[only] = own { only } else { editor.vector(own) };
        editor.reinterpret(whole, ty)
    };
    types.iter().map(join).collect()
}

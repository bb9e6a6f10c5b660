//! A sparse matrix as the arrays of `scipy.sparse.save_npz`.

use super::catalog::{Catalog, unlike};
use super::join;
use super::parts::Part;
use crate::backend::scale::contiguous;
use crate::formats::error::{Flaw, Problem};
use crate::formats::npy::{self, Kind};
use crate::value::{
    DType, Element, Matrix, Memory, OutOfMemory, Pattern, Range, Scalar, Sparse, Value,
    with_element,
};
use std::cell::Cell;

/// How many more rows than entries CSR is written for. It takes room for every row.
const MAX_SPARE_ROWS: usize = 1 << 20;

pub fn parts(sparse: &Sparse, memory: &Memory) -> Result<Vec<(&'static str, Part)>, OutOfMemory> {
    let (pattern, shape) = (sparse.pattern(), sparse.shape());
    let indices = |len, indices: &mut dyn Iterator<Item = usize>| {
        let column = memory.build::<i64, OutOfMemory>(len, 1, |out| {
            out.iter_mut().zip(indices).for_each(|(out, index)| *out = index as i64);
            Ok(())
        });
        column.map(Part::vector)
    };
    let columns = indices(pattern.len(), &mut pattern.columns().iter().copied())?;
    let (format, places) = if shape[0] > pattern.len() + MAX_SPARE_ROWS {
        let rows = indices(pattern.len(), &mut pattern.positions().map(|[row, _]| row))?;
        ("coo", [("row", rows), ("col", columns)])
    } else {
        let mut filled = 0;
        let mut starts = (0..).map(|row| {
            let start = pattern.starts()[filled];
            filled += usize::from(pattern.filled_rows().get(filled) == Some(&row));
            start
        });
        ("csr", [("indices", columns), ("indptr", indices(shape[0] + 1, &mut starts)?)])
    };
    let common = [
        ("format", Part::Text(format.into())),
        ("shape", indices(2, &mut shape.into_iter())?),
        ("data", Part::vector(sparse.values().clone())),
    ];
    Ok(common.into_iter().chain(places).collect())
}

/// A 1-D sparse array is a column unless `wants_row`.
pub fn load(
    file: &mut Catalog,
    name: &str,
    dtype: DType,
    wants_row: bool,
) -> Result<Sparse, Problem> {
    let format = file.string(&join(name, "format"))?;
    let mut arrays = Arrays { file, name };
    let (sizes, shape) = arrays.shape()?;
    // Repeats add up before a value is narrowed, and stored bools stay bools, as in SciPy.
    let summed = match arrays.file.header(&join(name, "data"))?.stored.kind {
        Kind::Bool => DType::Bool,
        _ if dtype.is_float() => dtype,
        _ => DType::I64,
    };
    let data = arrays.flat("data", summed)?;
    let sparse = match (if let Value::Str(text) = &format { &**text } else { "" }, sizes.len()) {
        ("coo", _) => arrays.coordinates(&sizes, shape, data)?,
        ("csr", 1) | ("csc", 2) => arrays.compressed(shape, data, 1)?,
        ("csr" | "bsr", 2) => arrays.compressed(shape, data, 0)?,
        ("dia", 2) => arrays.diagonals(shape, data)?,
        (format, rank) => {
            let problem = format!("is {format:?}, which is no sparse format of {rank} dimensions");
            return Err(arrays.flaw("format", &problem));
        }
    };
    let memory = &file.context.memory;
    let sparse = narrowed(sparse, dtype, memory).map_err(|e| e.about(&join(name, "data")))?;
    Ok(if wants_row && sizes.len() == 1 { sparse.transposed(memory)? } else { sparse })
}

fn narrowed(sparse: Sparse, dtype: DType, memory: &Memory) -> Result<Sparse, Problem> {
    if sparse.dtype() == dtype {
        return Ok(sparse);
    }
    let mut values = memory.matrix(dtype, sparse.values().numel(), 1)?;
    for (k, value) in sparse.values().scalars().enumerate() {
        let held = with_element!(dtype, T => crate::formats::convert::<T>(value).map(T::to_scalar));
        values.set(k, 0, held.ok_or_else(|| npy::unfit(k, value, dtype))?);
    }
    Ok(Sparse::new(sparse.pattern().clone(), values, memory)?)
}

/// An array's entries as a contiguous column, and its shape in the file.
type Flat = (Matrix, Vec<usize>);

struct Arrays<'f, 'a> {
    file: &'f mut Catalog<'a>,
    name: &'f str,
}

fn ints(column: &Matrix) -> &[i64] {
    column.as_slice().unwrap_or_default()
}

impl Arrays<'_, '_> {
    fn flaw(&self, key: &str, problem: &str) -> Problem {
        Flaw::new(format!("the sparse matrix's `{}` {problem}", join(self.name, key))).into()
    }

    fn flat(&mut self, key: &str, dtype: DType) -> Result<Flat, Problem> {
        let name = join(self.name, key);
        let header = self.file.header(&name)?;
        if key != "data" && !matches!(header.stored.kind, Kind::Signed | Kind::Unsigned) {
            return Err(unlike(&name, &header, "an array of integers"));
        }
        let matrix =
            contiguous(&self.file.matrix(&name, &header, dtype, true)?, self.file.context)?;
        let column = matrix.reshaped(header.numel(), 1).expect("it is contiguous");
        Ok((column, header.shape))
    }

    /// The array's sizes, and those of the matrix that it becomes.
    fn shape(&mut self) -> Result<(Vec<usize>, [usize; 2]), Problem> {
        let (sizes, _) = self.flat("shape", DType::I64)?;
        let sizes = ints(&sizes);
        let numel = sizes.iter().try_fold(1, |numel: i64, &size| numel.checked_mul(size.max(1)));
        if sizes.is_empty() || sizes.iter().any(|&size| size < 0) || numel.is_none() {
            return Err(self.flaw("shape", "is not one that a matrix can have"));
        }
        if sizes.len() > 2 && !self.file.flatten {
            return Err(self.flaw("shape", "has more than two sizes, which needs `flatten=true`"));
        }
        let sizes = Vec::from_iter(sizes.iter().map(|&size| size as usize));
        let shape = [sizes[0], sizes[1..].iter().product()];
        Ok((sizes, shape))
    }

    fn check_range(&self, key: &str, indices: &[i64], size: usize) -> Result<(), Problem> {
        match indices.iter().find(|index| !(0..size as i64).contains(index)) {
            Some(index) => Err(self.flaw(key, &format!("has {index}, outside 0..{size}"))),
            None => Ok(()),
        }
    }

    fn coordinates(
        &mut self,
        sizes: &[usize],
        shape: [usize; 2],
        (values, _): Flat,
    ) -> Result<Sparse, Problem> {
        let (count, rank) = (values.numel(), sizes.len());
        let is_stacked = self.file.has(&join(self.name, "coords"));
        let keys: &[_] = if is_stacked { &["coords"] } else { &["row", "col"] };
        let mut axes = Vec::new();
        for key in keys {
            let (all, found) = self.flat(key, DType::I64)?;
            if if is_stacked { found != [rank, count] } else { found != [count] || rank != 2 } {
                return Err(self.flaw(key, "does not fit its `data` and `shape`"));
            }
            for axis in 0..rank / keys.len() {
                let indices = all.clone().slice(Range::new(axis * count, count), Range::new(0, 1));
                self.check_range(key, ints(&indices), sizes[axes.len()])?;
                axes.push(indices);
            }
        }
        let axes = Vec::from_iter(axes.iter().map(ints));
        let position = |k: usize| {
            let later = axes.iter().zip(sizes).skip(1);
            [axes[0][k] as usize, later.fold(0, |col, (axis, size)| col * size + axis[k] as usize)]
        };
        self.assemble(shape, &position, values)
    }

    /// CSR, CSC or BSR: `indptr` says where each lane along `axis` starts among the blocks.
    fn compressed(
        &mut self,
        shape: [usize; 2],
        (values, found): Flat,
        axis: usize,
    ) -> Result<Sparse, Problem> {
        let (stored, block) = match found[..] {
            [stored] => (stored, [1, 1]),
            [stored, rows @ (1..), cols @ (1..)]
                if shape[0].is_multiple_of(rows) && shape[1].is_multiple_of(cols) =>
            {
                (stored, [rows, cols])
            }
            _ => return Err(self.flaw("data", "does not fit its `shape`")),
        };
        let [lanes, across] = [axis, 1 - axis].map(|axis| shape[axis] / block[axis]);
        let (starts, indices) =
            (self.flat("indptr", DType::I64)?, self.flat("indices", DType::I64)?);
        let (starts, indices) = (ints(&starts.0), ints(&indices.0));
        if indices.len() != stored {
            return Err(self.flaw("indices", "and its `data` differ in length"));
        }
        if starts.len() != lanes + 1 {
            return Err(self.flaw("indptr", "does not fit its `shape`"));
        }
        if starts[0] != 0 || !starts.is_sorted() || starts[lanes] > stored as i64 {
            return Err(self.flaw("indptr", &format!("does not rise from 0 to at most {stored}")));
        }
        let (used, area, lane) = (starts[lanes] as usize, block[0] * block[1], Cell::new(0));
        self.check_range("indices", &indices[..used], across)?;
        let position = |k: usize| {
            let (place, inner) = ((k / area) as i64, k % area);
            if !(starts[lane.get()]..starts[lane.get() + 1]).contains(&place) {
                lane.set(starts.partition_point(|&start| start <= place) - 1);
            }
            let mut corner = [indices[place as usize] as usize; 2];
            corner[axis] = lane.get();
            [corner[0] * block[0] + inner / block[1], corner[1] * block[1] + inner % block[1]]
        };
        self.assemble(shape, &position, values.slice(Range::new(0, used * area), Range::new(0, 1)))
    }

    /// Each row of `data` is a diagonal, indexed by column.
    fn diagonals(&mut self, shape: [usize; 2], data: Flat) -> Result<Sparse, Problem> {
        let ((mut values, found), (offsets, _)) = (data, self.flat("offsets", DType::I64)?);
        let offsets = ints(&offsets);
        let width = match found[..] {
            [count, width] if count == offsets.len() => width,
            _ => return Err(self.flaw("data", "does not have a row for each of its `offsets`")),
        };
        let place = |k: usize| {
            let col = k % width;
            let row = usize::try_from((col as i64).checked_sub(offsets[k / width])?).ok()?;
            (row < shape[0] && col < shape[1]).then_some([row, col])
        };
        // What lies outside the matrix is padding, and becomes a 0 that is added to the first entry.
        for k in (0..values.numel()).filter(|&k| place(k).is_none()) {
            values.set(k, 0, Scalar::Int(0));
        }
        let count = if shape.contains(&0) { 0 } else { values.numel() };
        let values = values.slice(Range::new(0, count), Range::new(0, 1));
        self.assemble(shape, &|k| place(k).unwrap_or_default(), values)
    }

    /// Entries that are in order already need no room for sorting.
    fn assemble(
        &self,
        shape: [usize; 2],
        position: &dyn Fn(usize) -> [usize; 2],
        values: Matrix,
    ) -> Result<Sparse, Problem> {
        let (context, positions) = (self.file.context, (0..values.numel()).map(position));
        context.interrupt.check()?;
        if !positions.clone().is_sorted_by(|a, b| a < b) {
            return Ok(Sparse::from_entries(shape, position, &values, &context.memory)?);
        }
        context.interrupt.check()?;
        let mut pattern = Pattern::new(shape, values.numel(), &context.memory)?;
        positions.for_each(|[row, col]| pattern.push(row, col));
        Ok(Sparse::new(pattern.into(), values, &context.memory)?)
    }
}

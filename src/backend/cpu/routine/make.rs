//! Matrices made from scalars, or from a few entries of another.

use super::job::Job;
use super::require;
use super::strided::{Grid, entries, entries_mut};
use crate::backend::Fault;
use crate::backend::routine::column;
use crate::value::{DType, Element, Matrix, Value, with_element};
use std::ops::{Range, RangeInclusive};

pub fn literal(
    job: Job,
    dtype: DType,
    shape: [usize; 2],
    values: &[Value],
) -> Result<Matrix, Fault> {
    require(shape[0].checked_mul(shape[1]) == Some(values.len()), "a literal lacks entries")?;
    let mut matrix = job.matrix(dtype, shape)?;
    with_element!(dtype, T => for (entry, value) in entries_mut(&mut matrix).iter_mut().zip(values) {
        let Value::Scalar(value) = *value else {
            return Err(Fault::Malformed("a literal's entries are scalars"));
        };
        *entry = T::from_scalar(value);
    });
    Ok(matrix)
}

/// Searches the entries as they will be computed: dividing would sometimes count `end` itself.
pub fn range_count(start: f64, end: f64, step: f64) -> Result<i64, Fault> {
    crate::ops::range_count(start, end, step).ok_or(match step == 0.0 || !step.is_finite() {
        true => Fault::RangeStep(step),
        false => Fault::RangeLength { start, end, step },
    })
}

pub fn zeros(job: Job, dtype: DType, shape: [usize; 2]) -> Result<Matrix, Fault> {
    with_element!(dtype, T => job.fill(shape, &|_, out| {
        out.fill(T::default());
        Ok(())
    }))
}

pub fn diag(job: Job, vector: &Matrix) -> Result<Matrix, Fault> {
    let vector = column(vector)?;
    let size = vector.rows();
    let mut matrix = zeros(job, vector.dtype(), [size, size])?;
    with_element!(vector.dtype(), T => {
        let (source, out) = (Grid::<T>::of(&vector), entries_mut(&mut matrix));
        (0..size).for_each(|k| out[k * size + k] = source.at(k, 0));
    });
    Ok(matrix)
}

/// Zeros outside the given diagonals.
pub fn band(job: Job, matrix: &Matrix, kept: RangeInclusive<i64>) -> Result<Matrix, Fault> {
    let mut band = job.copy(matrix)?;
    let cols = matrix.cols();
    let edge =
        |row: i64, diagonal: i64| row.saturating_add(diagonal).clamp(0, cols as i64) as usize;
    with_element!(matrix.dtype(), T => {
        for (out, row) in entries_mut(&mut band).chunks_exact_mut(cols.max(1)).zip(0..) {
            out[..edge(row, *kept.start())].fill(T::default());
            out[edge(row + 1, *kept.end())..].fill(T::default());
        }
    });
    Ok(band)
}

pub fn whole_numbers(job: Job, matrix: &Matrix) -> Result<Matrix, Fault> {
    fn convert<T: Element + Into<f64>>(job: Job, matrix: &Matrix) -> Result<Matrix, Fault> {
        let (source, cols) = (entries::<T>(matrix), matrix.cols());
        job.fill(matrix.shape(), &|start, out: &mut [i64]| {
            for (out, position) in out.iter_mut().zip(start..) {
                let value: f64 = source[position].into();
                *out = value as i64;
                // 2^63 saturates to the largest int, which rounds back to it.
                if *out as f64 != value || *out == i64::MAX {
                    return Err(Fault::NotWhole {
                        value,
                        row: position / cols,
                        col: position % cols,
                    });
                }
            }
            Ok(())
        })
    }
    let matrix = &job.contiguous(matrix)?;
    if matrix.dtype() == DType::F32 {
        convert::<f32>(job, matrix)
    } else {
        convert::<f64>(job, matrix)
    }
}

pub fn one_hot(job: Job, dtype: DType, labels: &Matrix, classes: usize) -> Result<Matrix, Fault> {
    let labels = job.contiguous(&column(labels)?)?;
    let labels = entries::<i64>(&labels);
    let is_outside = |&label: &i64| label as u64 >= classes as u64;
    let search = |part: Range<usize>| Some(part.start + labels[part].iter().position(is_outside)?);
    if let Some(position) = job.first(labels.len(), &search)? {
        return Err(Fault::Label { label: labels[position], classes });
    }
    let mut matrix = job.matrix(dtype, [labels.len(), classes])?;
    with_element!(dtype, T => job.row_chunks(entries_mut(&mut matrix), classes, &|first, out| {
        out.fill(T::default());
        for (row, &label) in out.chunks_exact_mut(classes).zip(&labels[first..]) {
            row[label as usize] = T::from_int(1);
        }
        Ok(())
    }))?;
    Ok(matrix)
}

//! Runs a kernel over a few entries, where planning a pass would cost more than the work. Every
//! result is computed on the stack before any matrix is written, so no overlap matters.

use super::Grid;
use super::NARROW;
use super::loops::{CHUNK, Place};
use super::tiles::{CacheLine, fill};
use crate::backend::cpu::kernel::program::{Program, Total};
use crate::backend::cpu::kernel::rect::Rect;
use crate::backend::cpu::kernel::reducer::Fan;
use crate::backend::cpu::kernel::results::{scalar_result, whole_result};
use crate::backend::operands::Region;
use crate::backend::{Context, Fault, Slots};
use crate::ops::Axis;
use crate::value::{DType, Matrix, Scalar, Value};
use std::mem::MaybeUninit;

const ENTRIES: usize = 128;
const REGISTERS: usize = 64;
const LINES: usize = 180;

/// Gives false, and changes nothing, when this is work for a pass or something is amiss.
#[inline]
pub fn run(program: &Program, slots: &mut impl Slots, context: &Context) -> Result<bool, Fault> {
    let Some((shape, region)) = program.signature.accepts(slots) else { return Ok(false) };
    let len = shape[0] * shape[1];
    if !(1..=ENTRIES).contains(&len) {
        return Ok(false);
    }
    // An aggregate's results get a register too.
    let (lines, registers) = (len.div_ceil(8), program.registers + program.totals.len());
    if registers > REGISTERS || registers * lines > LINES {
        return Ok(false);
    }
    let mut scratch = [const { MaybeUninit::<CacheLine>::uninit() }; LINES];
    let scratch = scratch.as_mut_ptr();
    let own = |register: usize| scratch.wrapping_add(register * lines).cast::<u8>();
    let mut places = [const { MaybeUninit::<Place>::uninit() }; REGISTERS];

    for (register, load) in program.loads.iter().enumerate() {
        let mut place = Place::whole(own(register));
        let grid = match (load.operand, region) {
            (Some(operand), _) => slots.matrix(operand).map(Grid::reading),
            (None, Some(Region { operand, ranges })) => {
                slots.matrix(operand).map(|target| Grid::reading(target).slice(ranges))
            }
            (None, None) => return Ok(false),
        };
        match grid {
            Some(grid) if grid.layout.is_dense(shape) => place.first = grid.first(),
            // SAFETY: `accepts` matched the type and shape, and a register has room for `len` words.
            Some(grid) => unsafe {
                grid.copy_few(grid.register(place.first, Rect::whole(shape)), shape)
            },
            None => {
                let Some(value) = load.operand.and_then(|at| slots.scalar(at)) else {
                    return Ok(false);
                };
                if !load.is_aggregated() {
                    place.mask = 0;
                }
                let count = if place.mask == 0 { len.min(CHUNK) } else { len };
                // SAFETY: as above.
                unsafe { fill(place.first, load.dtype, value, count) };
            }
        }
        places[register].write(place);
    }
    for step in &program.steps {
        places[step.result].write(Place::whole(own(step.result)));
        // SAFETY: the program is well typed, and writes each register before reading it.
        unsafe {
            let [a, b, c] = step.operands.map(|register| places[register].assume_init_ref());
            step.run.0(own(step.result), a, b, c, len);
        }
    }
    for (total, register) in program.totals.iter().zip(program.registers..) {
        // SAFETY: the first register holds `len` entries, and the second has room for as many.
        unsafe {
            let entries = places[total.register].assume_init_ref().first;
            aggregate(
                total,
                shape,
                std::slice::from_raw_parts(entries, len * total.entry_bytes),
                own(register),
            );
        }
    }

    let mut kept = match (region, program.stores.first()) {
        (Some(region), _) => slots.take(region.operand),
        (None, Some(store)) => {
            let reusable = |&operand: &usize| {
                slots.is_spent(operand)
                    && slots.matrix(operand).is_some_and(|old| is_reusable(old, store.dtype))
            };
            program.signature.operands().find(reusable).and_then(|operand| slots.take(operand))
        }
        (None, None) => None,
    };
    slots.release();
    for store in &program.stores {
        let ranges = store.target.and(region).map(|region| region.ranges);
        let mut matrix = match kept.take_if(|_| ranges.is_some() == region.is_some()) {
            Some(matrix) => matrix,
            None => context.memory.matrix(store.dtype, shape[0], shape[1])?,
        };
        let grid = Grid::writing(&mut matrix);
        let grid = ranges.map_or(grid, |ranges| grid.slice(ranges));
        // SAFETY: both have this shape and type, and the matrix has one holder.
        unsafe { grid.register(own(store.register), Rect::whole(shape)).copy_few(grid, shape) };
        slots.put(store.output, Value::Matrix(matrix));
    }
    for (total, register) in program.totals.iter().zip(program.registers..) {
        let results = own(register);
        let [rows, cols] = match total.axis {
            Axis::EachRow => [shape[0], 1],
            Axis::EachColumn => [1, shape[1]],
            Axis::Whole | Axis::Both => {
                // SAFETY: `aggregate` left a scalar there.
                let result = unsafe { results.cast::<Scalar>().read() };
                slots.put(total.output, whole_result(total, result, context)?);
                continue;
            }
        };
        let mut vector = context.memory.matrix(total.dtype, rows, cols)?;
        // SAFETY: `aggregate` left a word for each entry of the new vector.
        unsafe {
            let words = std::slice::from_raw_parts(results.cast(), rows * cols);
            total.narrow.apply(words, Grid::writing(&mut vector));
        }
        slots.put(total.output, Value::Matrix(vector));
    }
    Ok(true)
}

#[inline]
fn is_reusable(matrix: &Matrix, dtype: DType) -> bool {
    matrix.dtype() == dtype
        && matrix.holders() == 1
        && matrix.is_contiguous()
        && matrix.buffer_len() / 2 <= matrix.numel()
}

/// Writes the `Scalar` of a whole aggregate, or else a word for each row or column.
unsafe fn aggregate(total: &Total, shape: [usize; 2], entries: &[u8], results: *mut u8) {
    let (len, block) = (shape[0] * shape[1], Rect::whole(shape));
    let count = match total.axis {
        Axis::EachRow => shape[1],
        Axis::EachColumn => shape[0],
        Axis::Whole | Axis::Both => len,
    };
    let axis = if count == len { Axis::Whole } else { total.axis };
    if axis == Axis::EachRow && count <= NARROW {
        let mut words = [const { MaybeUninit::uninit() }; ENTRIES];
        let rows = total.reducer.rows(entries, count, &mut words);
        // SAFETY: there are no more rows than entries.
        return unsafe {
            results.cast::<u64>().copy_from_nonoverlapping(words.as_ptr().cast(), rows)
        };
    }
    let fan = Fan { axis, block, cols: shape[1], layers: 1 };
    let mut states = total.reducer.start(&fan);
    total.reducer.absorb(&mut states, &fan, block, entries);
    if total.axis == Axis::Whole {
        // SAFETY: a register has room for at least a cache line.
        return unsafe { results.cast::<Scalar>().write(scalar_result(total, Some(&states), len)) };
    }
    total.reducer.finish(&mut states, count);
    // SAFETY: there are no more rows or columns than entries.
    unsafe { results.cast::<u64>().copy_from_nonoverlapping(states.as_ptr(), states.len()) };
}

//! Matrix products: the vendor's where there is one, and our own kernels elsewhere.

use super::call::Call;
use crate::backend::Fault;
use crate::backend::gpu::fused::materialize;
use crate::backend::gpu::{Block, Device};
use crate::backend::routine::product_shape;
use crate::value::{Matrix, Range};
use std::sync::Arc;

const TEXT: &str = include_str!("product.c");
/// The depth is cut until about this many groups have work. The cuts set the rounding, so they
/// do not depend on how large the device is.
const ENOUGH_GROUPS: usize = 1024;
/// A part of the depth gives each thread at least this many terms.
const FEWEST_TERMS: usize = 64;
const MANY_ENTRIES: usize = 8192;

pub fn matmul(device: &Device, a: &Matrix, b: &Matrix) -> Result<Matrix, Fault> {
    let (result, out) = device.matrix(a.dtype(), product_shape(a, b)?)?;
    if result.numel() == 0 {
        return Ok(result);
    }
    device.count_terms(result.numel().saturating_mul(a.cols()));
    let by_vendor = a.cols() > 0 && device.has_product(a.dtype());
    let (a, b) = (&prepared(device, a, by_vendor)?, &prepared(device, b, by_vendor)?);
    if !(by_vendor && device.product(a, b, &out)?) {
        let product = Product { device, a, b, out: &out, mends: false };
        // Tiles would be mostly empty.
        if a.rows().min(b.cols()) <= 4 || result.numel() <= 256 {
            product.thin("TERMS")?;
        } else {
            product.tiled()?;
        }
    }
    Ok(result)
}

/// Without the terms whose factor from `a` (`side` 0) or from `b` (1) is 0.
pub fn zero_wins(device: &Device, a: &Matrix, b: &Matrix, side: usize) -> Result<Matrix, Fault> {
    let result = matmul(device, a, b)?;
    if result.numel() > 0 {
        let out = device.reading(&result)?;
        let factor = ["ZERO_WINS AT(a, row, k)", "ZERO_WINS AT(b, k, col)"][side];
        Product { device, a, b, out: &out, mends: true }.thin(factor)?;
    }
    Ok(result)
}

/// BLAS wants the entries of each row, or of each column, to be adjacent. A broadcast is written
/// out for our kernels too, so that memory bounds the depth of a launch that cannot be stopped.
fn prepared(device: &Device, matrix: &Matrix, for_blas: bool) -> Result<Matrix, Fault> {
    let adjacent = (0..2).any(|axis| matrix.strides()[axis] == 1 || matrix.shape()[axis] == 1);
    match matrix.is_broadcast() || for_blas && !adjacent {
        true => materialize(device, matrix),
        false => Ok(matrix.clone()),
    }
}

#[derive(Clone, Copy)]
struct Product<'a> {
    device: &'a Device,
    a: &'a Matrix,
    b: &'a Matrix,
    out: &'a Arc<Block>,
    /// Whether only the entries of `out` that are NaN are written.
    mends: bool,
}

impl<'a> Product<'a> {
    fn tiled(self) -> Result<(), Fault> {
        let group = self.device.info().group_size;
        let [height, width] = [group / group.min(16), group.min(16)].map(|threads| 4 * threads);
        let tiles = self.a.rows().div_ceil(height) * self.b.cols().div_ceil(width);
        self.in_parts(&["TILED"], tiles, 4 * FEWEST_TERMS, |call| call)
    }

    /// For a result that is narrow or small. `terms` says what is summed.
    fn thin(self, terms: &str) -> Result<(), Fault> {
        let Self { device, a, b, out, mends } = self;
        let (group, count) = (device.info().group_size, a.rows() * b.cols());
        // The larger operand is the one whose reads must be coalesced.
        let larger = if a.rows() >= b.cols() { a.clone() } else { b.clone().transposed() };
        let by_step = larger.rows() == 1 || larger.strides()[1] < larger.strides()[0];
        // Few entries need mending, so when there are many, one thread is enough to look at each.
        let coalescing = if by_step && !(mends && count >= MANY_ENTRIES) { 32 } else { 1 };
        let team = (group / count.next_power_of_two()).max(coalescing);
        let team = team.min(group).min(a.cols().div_ceil(4).next_power_of_two());
        let names = ["THIN", terms, if mends { "MEND" } else { "EVERY_ENTRY" }];
        self.in_parts(&names, count.div_ceil(group / team), team * FEWEST_TERMS, |call| {
            call.words([team, by_step.into()]).memory(out)
        })
    }

    /// Runs a kernel that needs `tiles` groups, on parts of the depth if those are too few.
    fn in_parts(
        self,
        names: &[&str],
        tiles: usize,
        shortest: usize,
        operands: impl FnOnce(Call<'a>) -> Call<'a>,
    ) -> Result<(), Fault> {
        let Self { device, a, b, out, .. } = self;
        let (depth, count) = (a.cols(), a.rows() * b.cols());
        let part_len = depth.div_ceil(ENOUGH_GROUPS.div_ceil(tiles)).next_multiple_of(16);
        let part_len = part_len.max(shortest);
        let parts = depth.div_ceil(part_len).max(1);
        let partial = (parts > 1).then(|| device.matrix(a.dtype(), [parts, count])).transpose()?;
        let call = Call::new(device, TEXT, names, a.dtype());
        let call =
            call.memory(partial.as_ref().map_or(out, |(_, block)| block)).view(a)?.view(b)?;
        operands(call.words([a.rows(), depth, b.cols(), parts, part_len])).groups(tiles * parts)?;
        let Some((partial, _)) = partial else { return Ok(()) };
        // The sum of the parts is their product with a column of ones, which is never read.
        let ones = partial.clone().slice(Range::new(0, parts), Range::new(0, 1));
        Product { a: &partial.transposed(), b: &ones, ..self }.thin("OF_PARTS")
    }
}

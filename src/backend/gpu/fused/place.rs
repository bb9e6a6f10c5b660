//! Finds memory for a kernel's results: an operand's own where that cannot be seen, else new.

use super::pass::{Pass, Source, View};
use super::program::{Plan, Program};
use super::{copy, materialize};
use crate::backend::gpu::Device;
use crate::backend::operands::{self, BAD_INPUT, Region, Signature};
use crate::backend::{Fault, Values};
use crate::value::{DType, Matrix, Value};

pub fn run(device: &Device, plan: &Plan, args: &mut [Value]) -> Result<Values, Fault> {
    let (shape, region) = plan.signature.check(args)?;
    let mut results: Values = (0..plan.outputs).map(|_| Value::Empty).collect();
    if let Some(program) = &plan.first {
        bind(device, program, shape, region, args)?.launch(&mut results)?;
    }
    let pass = bind(device, &plan.main, shape, region, args)?;
    let mut placer = Placer { pass, args, staged: None };
    // The update goes first, or a store could take its target.
    let mut update = region.map(|region| placer.place_update(region)).transpose()?;
    for store in &plan.main.stores {
        let (matrix, view) = match update.take_if(|_| store.is_update) {
            Some(placed) => placed,
            None => placer.place_store(&plan.signature, store.dtype)?,
        };
        placer.pass.destinations.push(view);
        results[store.output] = matrix.into();
    }
    placer.pass.launch(&mut results)?;
    if let Some((entries, region)) = placer.staged {
        copy(device, &entries, region)?;
    }
    Ok(results)
}

fn bind<'a>(
    device: &'a Device,
    program: &'a Program,
    shape: [usize; 2],
    region: Option<Region>,
    args: &[Value],
) -> Result<Pass<'a>, Fault> {
    program.nodes.iter().try_for_each(|node| device.need(node.dtype))?;
    let mut pass = Pass::new(device, program, shape);
    for load in &program.loads {
        pass.sources.push(match (load.operand.map(|operand| &args[operand]), region) {
            (Some(Value::Scalar(value)), _) => Source::word(*value, load.dtype),
            (Some(Value::Matrix(matrix)), _) => Source::of(device, matrix)?,
            (None, Some(Region { operand, ranges: [rows, cols] })) => {
                Source::of(device, &operands::matrix(args, operand).clone().slice(rows, cols))?
            }
            _ => return Err(BAD_INPUT),
        });
    }
    Ok(pass)
}

struct Placer<'a> {
    pass: Pass<'a>,
    args: &'a mut [Value],
    /// An update computed apart from its region, which it was still reading.
    staged: Option<(Matrix, View)>,
}

impl Placer<'_> {
    /// The updated matrix, and where the pass writes.
    fn place_update(&mut self, region: Region) -> Result<(Matrix, View), Fault> {
        let (device, target) = (self.pass.device, operands::matrix(self.args, region.operand));
        let nearly_all = region.is_nearly_all_of(target);
        // Entries that are about to be overwritten are not worth uploading.
        let unread = target.device_copy().is_none() && region.shape() == target.shape();
        if unread || !operands::may_overwrite(self.args, target) {
            return self.replace(region);
        }
        let written = View::reading(device, target)?.slice(region.ranges);
        let overlapping = self.detach_broadcasts(&written)?;
        if overlapping && nearly_all {
            return self.replace(region);
        }
        let (target, _) = self.claim(region.operand)?;
        if !overlapping {
            return Ok((target, written));
        }
        let (entries, view) = View::of_new(device, target.dtype(), region.shape())?;
        self.staged = Some((entries, written));
        Ok((target, view))
    }

    /// Copies each broadcast row or column that the update would overwrite, as in `A -= A[0, :]`.
    /// Tells whether any other source overlaps `written`.
    fn detach_broadcasts(&mut self, written: &View) -> Result<bool, Fault> {
        let Pass { device, program, shape, .. } = self.pass;
        let mut overlapping = false;
        for (load, source) in program.loads.iter().zip(&mut self.pass.sources) {
            let (Some(operand), Source::View(view)) = (load.operand, source) else { continue };
            if !view.shares_buffer(written) || !written.layout.disturbs(view.layout, shape) {
                continue;
            }
            let matrix = operands::matrix(self.args, operand);
            if matrix.is_broadcast() {
                let line = materialize(device, &matrix.stored_part())?;
                *view =
                    View::reading(device, &line.broadcast(shape[0], shape[1]).ok_or(BAD_INPUT)?)?;
            } else {
                overlapping = true;
            }
        }
        Ok(overlapping)
    }

    /// A new matrix in the target's place, with the entries that the pass will not write.
    fn replace(&self, region: Region) -> Result<(Matrix, View), Fault> {
        let (device, old) = (self.pass.device, operands::matrix(self.args, region.operand));
        let (new, view) = View::of_new(device, old.dtype(), old.shape())?;
        for [rows, cols] in region.surroundings(old.shape()) {
            copy(device, &old.clone().slice(rows, cols), view.slice([rows, cols]))?;
        }
        Ok((new, view.slice(region.ranges)))
    }

    fn place_store(
        &mut self,
        signature: &Signature,
        dtype: DType,
    ) -> Result<(Matrix, View), Fault> {
        for operand in signature.operands() {
            let Value::Matrix(matrix) = &self.args[operand] else { continue };
            if matrix.device_copy().is_none()
                || !operands::may_hold_result(self.args, matrix, dtype)
            {
                continue;
            }
            let own = View::reading(self.pass.device, matrix)?;
            let mut views = self.pass.sources.iter().filter_map(Source::view);
            if views.all(|view| !view.shares_buffer(&own) || view.layout == own.layout) {
                return self.claim(operand);
            }
        }
        View::of_new(self.pass.device, dtype, self.pass.shape)
    }

    fn claim(&mut self, operand: usize) -> Result<(Matrix, View), Fault> {
        let mut matrix = operands::claim(self.args, operand);
        let view = View::writing(self.pass.device, &mut matrix)?;
        Ok((matrix, view))
    }
}

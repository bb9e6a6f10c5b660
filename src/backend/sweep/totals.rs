//! What some rows contribute to the results that cover all rows.

use super::Launch;
use crate::backend::cpu::routine::job::Job;
use crate::backend::cpu::routine::linalg::tall;
use crate::backend::cpu::routine::strided::{entries, entries_mut};
use crate::backend::cpu::unfinished::{self, Unfinished};
use crate::backend::routine::Operands;
use crate::backend::scale::Ranks;
use crate::backend::{Context, Fault, gpu};
use crate::ir::{Op, Part, Routine, Stage};
use crate::value::{DType, Element, Matrix, Threads, Value, with_element};

const GARBLED: Fault = Fault::Malformed("a sweep's totals do not match its stages");

pub enum Share {
    /// Of a kernel's aggregates.
    States(Unfinished),
    /// Of a product. It is contiguous, and has one holder.
    Sum(Matrix),
    /// Of a least-squares fit.
    Triangle(Matrix),
}

impl Share {
    pub fn sum(product: &mut [Value], context: &Context) -> Result<Self, Fault> {
        gpu::bring_to_host(product, &context.memory)?;
        let product = Operands(product).take_all()?.remove(0);
        let is_own = product.is_writable() && product.is_contiguous();
        let job = Job { threads: &Threads::one(), context };
        Ok(Self::Sum(if is_own { product } else { job.copy(&product)? }))
    }

    pub fn triangle(
        args: &mut [Value],
        threads: &Threads,
        context: &Context,
    ) -> Result<Self, Fault> {
        gpu::bring_to_host(args, &context.memory)?;
        let (job, args) = (Job { threads, context }, Operands(args));
        Ok(Self::Triangle(tall::reduce(job, args.matrix(0)?, args.matrix(1)?)?))
    }
}

/// A share for each stage that has totals; or none, for no rows.
#[derive(Default)]
pub struct Totals(Vec<Share>);

impl Launch<'_> {
    fn summing_stages(&self) -> impl Iterator<Item = &Stage> {
        let parts = &self.sweep.parts;
        self.sweep.stages.iter().filter(|stage| parts[stage.results.clone()].contains(&Part::All))
    }
}

impl Totals {
    pub fn new(shares: Vec<Share>) -> Self {
        Self(shares)
    }

    /// With those of the rows that follow.
    pub fn merge(mut self, later: Self, launch: Launch, context: &Context) -> Result<Self, Fault> {
        if self.0.is_empty() {
            return Ok(later);
        }
        for ((share, later), stage) in self.0.iter_mut().zip(later.0).zip(launch.summing_stages()) {
            match (share, later, &stage.op) {
                (Share::States(states), Share::States(later), Op::Kernel(kernel)) => {
                    unfinished::merge(kernel, states, &later)?;
                }
                (Share::Sum(sum), Share::Sum(later), _) => with_element!(sum.dtype(), T => {
                    let terms = entries_mut::<T>(sum).iter_mut().zip(entries::<T>(&later));
                    terms.for_each(|(sum, &term)| *sum = sum.plus(term));
                }),
                (Share::Triangle(own), Share::Triangle(later), _) => {
                    *own = tall::merge(Job { threads: &Threads::one(), context }, own, &later)?;
                }
                _ => return Err(GARBLED),
            }
        }
        Ok(self)
    }

    /// Those of all ranks' rows, on every rank.
    pub fn across(self, ranks: &Ranks, launch: Launch, context: &Context) -> Result<Self, Fault> {
        if launch.summing_stages().next().is_none() {
            return Ok(self);
        }
        let decode = |bytes: &[u8]| Self::decode(bytes, launch, context);
        let merge = |own: &[u8], later: &[u8]| {
            Ok(decode(own)?.merge(decode(later)?, launch, context)?.encode())
        };
        decode(&ranks.reduce(launch.extent.rows, self.encode(), &merge)?)
    }

    /// Each share's length, and then its bytes.
    fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for share in &self.0 {
            let own = match share {
                Share::States(states) => bytemuck::cast_slice(states),
                Share::Sum(matrix) | Share::Triangle(matrix) => matrix.entry_bytes(),
            };
            bytes.extend(own.len().to_ne_bytes());
            bytes.extend(own);
        }
        bytes
    }

    fn decode(mut bytes: &[u8], launch: Launch, context: &Context) -> Result<Self, Fault> {
        let (mut shares, has_rows) = (Vec::new(), !bytes.is_empty());
        for stage in launch.summing_stages().filter(|_| has_rows) {
            let (len, rest) = bytes.split_first_chunk().ok_or(GARBLED)?;
            let own;
            (own, bytes) = rest.split_at_checked(usize::from_ne_bytes(*len)).ok_or(GARBLED)?;
            let matrix = |dtype, rows, cols| -> Result<Matrix, Fault> {
                let mut matrix = context.memory.matrix(dtype, rows, cols)?;
                matrix.write_bytes(|entries| {
                    (entries.len() == own.len())
                        .then(|| entries.copy_from_slice(own))
                        .ok_or(GARBLED)
                })?;
                Ok(matrix)
            };
            let (dtype, [rows, cols]) = launch.extent.types[stage.results.start];
            shares.push(match stage.op {
                Op::Kernel(_) => Share::States(bytemuck::pod_collect_to_vec(own)),
                Op::Routine(Routine::Lstsq) => {
                    Share::Triangle(matrix(DType::F64, rows, rows + cols)?)
                }
                _ => Share::Sum(matrix(dtype, rows, cols)?),
            });
        }
        Ok(Self(shares))
    }

    /// Puts each result in its slot.
    pub fn finish(
        self,
        launch: Launch,
        slots: &mut [Value],
        threads: &Threads,
        context: &Context,
    ) -> Result<(), Fault> {
        let (job, Launch { sweep, extent }) = (Job { threads, context }, launch);
        for (share, stage) in self.0.into_iter().zip(launch.summing_stages()) {
            let results = &mut slots[stage.results.clone()];
            match (share, &stage.op) {
                (Share::States(states), Op::Kernel(kernel)) => {
                    let input = stage.args.iter().find(|&&slot| sweep.parts[slot].is_tall());
                    let shape = extent.types[*input.ok_or(GARBLED)?].1;
                    unfinished::finish(kernel, &states, shape, results, context)?;
                }
                // The copy counts against the session's memory, which a block's does not.
                (Share::Sum(sum), _) => results[0] = job.copy(&sum)?.into(),
                (Share::Triangle(triangle), _) => {
                    results[0] = tall::solve(job, &triangle, extent.rows, stage.dtype)?.into();
                }
                _ => return Err(GARBLED),
            }
        }
        Ok(())
    }
}

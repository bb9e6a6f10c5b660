//! Launches a program over bound operands, by the walk that suits their layouts.

use super::cut::{Cut, Lines, UNROLL, WARP};
use super::program::Program;
use super::source::{Access, MAX_PARAMS, Variant};
use super::totals::Totals;
use crate::backend::Fault;
use crate::backend::gpu::{Arg, Block, Device, DeviceError};
use crate::backend::layout::Layout;
use crate::ops::Axis;
use crate::value::{DType, Element, Matrix, Range, Scalar, Value, with_element};
use smallvec::SmallVec;
use std::sync::Arc;

/// The bytes for each entry of all tiles together that leave a kernel within 32 KiB of shared memory.
const TILE_BYTES: usize = 20;

/// A matrix's entries on the device, without a hold on its buffer.
#[derive(Clone)]
pub struct View {
    block: Arc<Block>,
    pub layout: Layout,
}

impl View {
    pub fn reading(device: &Device, matrix: &Matrix) -> Result<Self, Fault> {
        Ok(Self { block: device.reading(matrix)?, layout: Layout::of(matrix) })
    }

    pub fn writing(device: &Device, matrix: &mut Matrix) -> Result<Self, Fault> {
        let block =
            device.writing(matrix)?.ok_or(Fault::Malformed("a shared matrix is written"))?;
        Ok(Self { block, layout: Layout::of(matrix) })
    }

    pub fn of_new(
        device: &Device,
        dtype: DType,
        shape: [usize; 2],
    ) -> Result<(Matrix, Self), Fault> {
        let (matrix, block) = device.matrix(dtype, shape)?;
        let layout = Layout::of(&matrix);
        Ok((matrix, Self { block, layout }))
    }

    pub fn slice(&self, ranges: [Range; 2]) -> Self {
        Self { block: self.block.clone(), layout: self.layout.slice(ranges) }
    }

    pub fn shares_buffer(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.block, &other.block)
    }
}

pub enum Source {
    /// The bits of every entry.
    Word(u64),
    View(View),
}

impl Source {
    pub fn word(value: Scalar, dtype: DType) -> Self {
        Self::Word(match dtype {
            DType::F32 => f32::from_scalar(value).to_bits().into(),
            DType::F64 => f64::from_scalar(value).to_bits(),
            _ => with_element!(dtype, T => T::from_scalar(value).cast::<i64>() as u64),
        })
    }

    pub fn of(device: &Device, matrix: &Matrix) -> Result<Self, Fault> {
        Ok(match matrix.get(0, 0).filter(|_| matrix.span() == 1) {
            Some(entry) => Self::word(entry, matrix.dtype()),
            None => Self::View(View::reading(device, matrix)?),
        })
    }

    pub fn view(&self) -> Option<&View> {
        if let Self::View(view) = self { Some(view) } else { None }
    }
}

/// A kernel's arguments: all its pointers, and then all its words.
#[derive(Default)]
pub struct Arguments {
    pub memory: Vec<Arg>,
    pub words: Vec<u64>,
}

/// A destination shares no entry with a source, unless the two have one layout.
pub struct Pass<'a> {
    pub device: &'a Device,
    pub program: &'a Program,
    pub shape: [usize; 2],
    /// One for each of the program's loads.
    pub sources: SmallVec<[Source; 4]>,
    /// One for each of its stores.
    pub destinations: SmallVec<[View; 2]>,
}

impl<'a> Pass<'a> {
    pub fn new(device: &'a Device, program: &'a Program, shape: [usize; 2]) -> Self {
        Self { device, program, shape, sources: SmallVec::new(), destinations: SmallVec::new() }
    }

    /// Puts the aggregates in their places among `results`.
    pub fn launch(mut self, results: &mut [Value]) -> Result<(), Fault> {
        let (device, program, shape) = (self.device, self.program, self.shape);
        let flipped = self.prefers_columns();
        if flipped {
            self.flip();
        }
        let (mut variant, cut) = self.walk(flipped);
        let totals = Totals::place(device, program, shape, cut)?;

        let mut arguments = Arguments::default();
        let along =
            |[down, across]: [usize; 2]| if cut.across { [across, down] } else { [down, across] };
        let words = &mut arguments.words;
        words.extend([cut.length, cut.span, cut.blocks()].map(|size| size as u64));
        if !variant.flat {
            // How far a line, and a step along it, advance the position in the whole.
            let [line_at, step_at] = along(if flipped { [1, shape[1]] } else { [shape[1], 1] });
            let Cut { lines, width, lanes, across, .. } = cut;
            let sizes =
                [lines, cut.bands(), cut.segments(), width, lanes, across.into(), line_at, step_at];
            words.extend(sizes.map(|size| size as u64));
        }
        for source in
            self.sources.into_iter().chain(self.destinations.into_iter().map(Source::View))
        {
            match source {
                Source::Word(word) => words.push(word),
                Source::View(View { block, layout }) => {
                    arguments.memory.push(block.into());
                    words.push(layout.offset as u64);
                    if !variant.flat {
                        words.extend(along(layout.strides).map(|stride| stride as u64));
                    }
                }
            }
        }
        totals.bind(&mut arguments);

        let Arguments { memory: mut args, words } = arguments;
        if args.len() >= MAX_PARAMS {
            return Err(
                DeviceError::TooManyMatrices { count: args.len(), limit: MAX_PARAMS - 1 }.into()
            );
        }
        variant.words_in_memory = args.len() + words.len() > MAX_PARAMS;
        if variant.words_in_memory {
            let table = device.scratch(size_of_val(&words[..]))?;
            device.upload(&table, bytemuck::cast_slice(&words))?;
            args.push(table.into());
        } else {
            args.extend(words.into_iter().map(Arg::Word));
        }
        device.launch(&program.text(variant), cut.groups, &args)?;
        totals.finish(results)
    }

    fn views(&self) -> impl Iterator<Item = &View> {
        self.sources.iter().filter_map(Source::view).chain(&self.destinations)
    }

    /// Whether what is written, or else all that is read in full, lies column by column.
    fn prefers_columns(&self) -> bool {
        if !self.destinations.is_empty() {
            return self.destinations.iter().any(|view| view.layout.is_transposed());
        }
        let mut full = self.views().filter(|view| !view.layout.strides.contains(&0)).peekable();
        full.peek().is_some() && full.all(|view| view.layout.is_transposed())
    }

    fn flip(&mut self) {
        self.shape.reverse();
        for source in &mut self.sources {
            if let Source::View(view) = source {
                view.layout.strides.reverse();
            }
        }
        self.destinations.iter_mut().for_each(|view| view.layout.strides.reverse());
    }

    fn walk(&self, flipped: bool) -> (Variant, Cut) {
        let (totals, group) = (&self.program.totals, self.device.info().group_size);
        let [rows, cols] = self.shape;
        let by_row = self.program.axis().map(|axis| (axis == Axis::EachRow) != flipped);
        let flat = by_row.is_none()
            && self.views().all(|view| view.layout.is_dense(self.shape))
            && !(flipped && totals.iter().any(|total| total.fold.gives_position()));
        let mut lines =
            if by_row.unwrap_or(flat || rows < UNROLL) { Lines::Rows } else { Lines::Columns };

        let may_tile = lines == Lines::Columns && group >= WARP && rows.min(cols) >= WARP / 2;
        let mut room = if may_tile { TILE_BYTES } else { 0 };
        let accesses =
            self.sources.iter().zip(&self.program.loads).map(|(source, load)| match source {
                Source::Word(_) => Access::Word,
                Source::View(view) if view.layout.is_transposed() && load.dtype.bytes() <= room => {
                    (lines, room) = (Lines::Tiles, room - load.dtype.bytes());
                    Access::Tiled
                }
                Source::View(_) => Access::Direct,
            });
        let variant = Variant { flat, accesses: accesses.collect(), words_in_memory: false };
        let shape = if flat { [1, rows * cols] } else { self.shape };
        (variant, Cut::new(shape, lines, !totals.is_empty(), group))
    }
}

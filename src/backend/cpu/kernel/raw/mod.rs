//! The code that touches entries, and the only code that holds raw pointers.

mod grid;
pub mod loops;
mod prefetch;
pub mod small;
mod tiles;
mod transpose;

pub use grid::Grid;
pub use prefetch::fetch;
pub use tiles::{Destination, Source, finish_rows, run_tiles};
pub use transpose::{Columns, LANES, NARROW};

//! The code that touches entries, and the only code that holds raw pointers.

mod grid;
pub mod loops;
mod prefetch;
mod tiles;

pub use grid::Grid;
pub use prefetch::fetch;
pub use tiles::{Destination, Source, run_tiles};

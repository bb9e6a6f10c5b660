//! Routines that compare entries. They all work on integer keys that keep the entries' order.

#[cfg(target_arch = "x86_64")]
mod avx512;
mod key;
mod quantile;
mod search;
mod sort;

pub use quantile::quantile;
pub use search::{is_in, search_sorted};
pub use sort::{argsort, sort, unique};

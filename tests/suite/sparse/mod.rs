//! Sparse storage gives the dense results, in time and memory that follow the entries.

mod agreement;
mod errors;
mod scale;

const MODES: [&[&str]; 2] = [&[], &["--no-opt"]];

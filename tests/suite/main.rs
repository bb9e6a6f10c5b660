//! Tests that drive the `mx` command. They share one binary, which keeps the build short.

mod allocations;
mod builtins;
mod cases;
mod command;
mod costs;
#[cfg(all(target_os = "linux", feature = "cuda", feature = "opencl"))]
mod devices;
mod docs;
mod editors;
mod embedding;
mod gradients;
mod layers;
mod library;
mod limits;
mod messages;
mod planted;
mod plots;
#[cfg(unix)]
mod pty;
mod quantize;
mod random;
mod released;
mod repl;
mod scale;
mod sparse;
mod support;
#[cfg(unix)]
mod terminal;

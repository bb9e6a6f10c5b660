//! Tests that drive the `mx` command. They share one binary, which keeps the build short.

mod builtins;
mod cases;
mod command;
mod costs;
mod docs;
mod gradients;
mod docs;
mod layers;
mod limits;
mod messages;
mod planted;
mod plots;
#[cfg(unix)]
mod pty;
mod planted;
mod random;
mod repl;
mod support;
#[cfg(unix)]
mod terminal;

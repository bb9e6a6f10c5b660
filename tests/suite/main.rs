//! Tests that drive the `mx` command. They share one binary, which keeps the build short.

mod docs;
mod planted;
mod random;
mod cases;
mod command;
mod costs;
mod docs;
mod layers;
mod limits;
mod messages;
mod planted;
mod builtins;
mod support;

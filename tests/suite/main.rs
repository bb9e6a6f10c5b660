//! Tests that drive the `mx` command. They share one binary, which keeps the build short.

mod docs;
mod planted;
mod random;
mod support;

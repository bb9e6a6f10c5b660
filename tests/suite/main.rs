//! Tests that drive the `mx` command. They share one binary, which keeps the build short.

mod support;

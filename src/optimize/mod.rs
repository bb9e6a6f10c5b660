//! Passes over the instruction list, one file each.

//! The register machine that runs an instruction list.

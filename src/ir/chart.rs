//! The kinds of plot, and the limits that the checker and the executor both hold them to.

use crate::diagnostic::{Code, Diagnostic};
use crate::ops::named_enum;

named_enum! {
    Chart { Line "line", Scatter "scatter", Histogram "histogram", Heatmap "heatmap", }
}

impl Chart {
    pub const MAX_SERIES: usize = 100;
    pub const MAX_BINS: i64 = 1000;

    /// The empty path draws text, and `-` writes SVG to standard output.
    pub fn check_path(path: &str) -> Result<(), Diagnostic> {
        if matches!(path, "" | "-") || path.to_ascii_lowercase().ends_with(".svg") {
            return Ok(());
        }
        let message = format!("a plot is saved as SVG, so it cannot go in `{path}`");
        Err(Diagnostic::error(Code::BadValue, message).help("end the name with `.svg`"))
    }
}

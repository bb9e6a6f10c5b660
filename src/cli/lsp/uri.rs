//! Between paths and `file:` URIs.

use gen_lsp_types::Uri;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// `None` for what is not a file of this machine, such as a buffer without a name.
pub fn to_path(uri: &Uri) -> Option<PathBuf> {
    let rest = uri.0.strip_prefix("file:")?;
    let local = |rest: &&str| rest.starts_with('/');
    let encoded = match rest.strip_prefix("//") {
        Some(rest) => Some(rest.strip_prefix("localhost").unwrap_or(rest)).filter(local)?,
        None => rest,
    };
    let path = percent_decode_str(encoded).decode_utf8().ok()?;
    // On Windows a slash precedes the drive.
    Some(if cfg!(windows) { path.trim_start_matches('/') } else { &path }.into())
}

pub fn from_path(path: &Path) -> Uri {
    let text = path.to_string_lossy();
    let text = text.trim_start_matches(r"\\?\").replace(MAIN_SEPARATOR, "/");
    Uri(format!("file:///{}", utf8_percent_encode(text.trim_start_matches('/'), ESCAPED)))
}

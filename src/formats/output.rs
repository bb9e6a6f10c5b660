//! Replacing a file all at once, or not at all, and making its text in parallel.

use super::STREAM;
use super::error::Problem;
use crate::backend::Context;
use crate::files::Files;
use crate::value::Threads;
use cap_std::fs::{Dir, OpenOptions};
use rayon::prelude::*;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;
const DRAFT: &str = ".mx-";

const PIECE_ENTRIES: usize = 1 << 13;
/// How many entries are formatted before any is written.
const BATCH_ENTRIES: usize = 32 * PIECE_ENTRIES;

pub type Content<'a> = &'a dyn Fn(&mut dyn Write) -> Result<(), Problem>;

pub fn is_standard_output(path: &str) -> bool {
    path == STREAM || path == "/dev/stdout"
}

pub fn replace(
    path: &str,
    files: &Files,
    stdout: &mut dyn Write,
    content: Content,
) -> Result<(), Problem> {
    // Opening `/dev/stdout` afresh would put the table ahead of what `print` has buffered.
    if is_standard_output(path) {
        return content(stdout);
    }
    if let Files::ReadAnywhere = files {
        return content(&mut io::sink());
    }
    if let Some(directory) = files.gate(path.as_ref())? {
        return replace_within(directory, path.as_ref(), content);
    }
    let path = Path::new(path);
    let target =
        follow_links(path, |path| fs::read_link(path).ok().filter(|_| !is_descriptor(path)));
    let permissions = match Old::of(File::options().append(true).open(path))? {
        Some(Old { mut file, metadata }) if !metadata.is_file() || is_descriptor(&target) => {
            return content(&mut file);
        }
        old => old.map(|old| old.metadata.permissions()),
    };
    let create = |path: &Path| File::create_new(path);
    let mut draft = tempfile::Builder::new().prefix(DRAFT).make_in(folder(&target), create)?;
    write_draft(draft.as_file_mut(), permissions, content)?;
    draft.persist(&target).map_err(|failure| failure.error)?;
    Ok(())
}

/// The same steps, with every path resolved by `directory`, which `tempfile` cannot do.
fn replace_within(directory: &Dir, path: &Path, content: Content) -> Result<(), Problem> {
    let open = |path: &Path, options: &OpenOptions| {
        directory.open_with(path, options).map(cap_std::fs::File::into_std)
    };
    let (target, permissions) = match Old::of(open(path, OpenOptions::new().append(true)))? {
        Some(Old { mut file, metadata }) if !metadata.is_file() => return content(&mut file),
        Some(old) => (directory.canonicalize(path)?, Some(old.metadata.permissions())),
        None => (follow_links(path, |path| directory.read_link(path).ok()), None),
    };
    let name = folder(&target).join(format!("{DRAFT}{:x}", RandomState::new().hash_one(&target)));
    let mut draft = open(&name, OpenOptions::new().write(true).create_new(true))?;
    write_draft(&mut draft, permissions, content)
        .and_then(|()| Ok(directory.rename(&name, directory, &target)?))
        .inspect_err(|_| drop(directory.remove_file(&name)))
}

/// The file to be replaced. Opening it refuses one that is read-only, which a rename would not.
struct Old {
    metadata: fs::Metadata,
    file: File,
}

impl Old {
    fn of(opened: io::Result<File>) -> io::Result<Option<Self>> {
        match opened {
            Ok(file) => Ok(Some(Self { metadata: file.metadata()?, file })),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// `old` are the permissions of the file that the draft is to replace, if there is one.
fn write_draft(
    draft: &mut File,
    old: Option<fs::Permissions>,
    content: Content,
) -> Result<(), Problem> {
    let Some(permissions) = old else { return content(draft) };
    draft.set_permissions(permissions)?;
    content(draft)?;
    // Otherwise a power cut could lose the old content as well as the new.
    Ok(draft.sync_data()?)
}

/// Where a chain of symbolic links ends, whether or not a file is there.
fn follow_links(path: &Path, read_link: impl Fn(&Path) -> Option<PathBuf>) -> PathBuf {
    let mut path = path.to_path_buf();
    for _ in 0..MAX_LINKS {
        let Some(next) = read_link(&path) else { break };
        path = folder(&path).join(next);
    }
    path
}

/// Whether the path names a file that a process has open, as `/dev/fd/3` does.
fn is_descriptor(path: &Path) -> bool {
    let folder = folder(path).canonicalize();
    folder.is_ok_and(|folder| folder.starts_with("/proc") || folder.starts_with("/dev/fd"))
}

fn folder(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Writes the text of `len` entries, which `piece` makes a few at a time and in parallel.
pub fn write_pieces(
    out: &mut dyn Write,
    len: usize,
    piece: &(dyn Fn(Range<usize>) -> String + Sync),
    threads: &Threads,
    context: &Context,
) -> Result<(), Problem> {
    for start in (0..len).step_by(BATCH_ENTRIES) {
        context.interrupt.check()?;
        let starts = (start..len.min(start + BATCH_ENTRIES)).step_by(PIECE_ENTRIES);
        let piece = |start| piece(start..len.min(start + PIECE_ENTRIES));
        let pieces: Vec<String> = threads.run(len > 4 * PIECE_ENTRIES, |pooled| match pooled {
            true => Vec::from_iter(starts).into_par_iter().map(piece).collect(),
            false => starts.map(piece).collect(),
        });
        pieces.iter().try_for_each(|piece| out.write_all(piece.as_bytes()))?;
    }
    Ok(())
}

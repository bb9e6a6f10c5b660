//! Which files a script may reach. Whatever opens a path that a script wrote asks here.

use cap_std::fs::Dir;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub enum Files {
    /// All that the process may, and its standard input.
    #[cfg_attr(
        not(any(test, feature = "cli")),
        expect(dead_code, reason = "only the command asks")
    )]
    Anywhere,
    /// The same, but what is written is dropped, as another rank writes it.
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only the command asks"))]
    ReadAnywhere,
    #[default]
    Nowhere,
    /// The regular files under this directory, from which paths start.
    Within(Arc<Dir>),
}

impl Files {
    pub fn within(directory: &Path) -> io::Result<Self> {
        Ok(Self::Within(Dir::open_ambient_dir(directory, cap_std::ambient_authority())?.into()))
    }

    /// The directory through which `path` must be reached, if there is one. The path need not exist.
    pub fn gate(&self, path: &Path) -> io::Result<Option<&Dir>> {
        let directory = match self {
            Self::Anywhere | Self::ReadAnywhere => return Ok(None),
            Self::Nowhere => return Err(denied("no directory is granted to this script")),
            Self::Within(directory) => directory,
        };
        // This only words the refusal: every later use of `directory` is confined by itself.
        match directory.metadata(path) {
            Err(error)
                if error.kind() == ErrorKind::PermissionDenied
                    && error.raw_os_error().is_none() =>
            {
                Err(denied("a path must be relative, and stay inside the granted directory"))
            }
            // Opening a pipe could wait for ever.
            Ok(metadata) if !metadata.is_file() => Err(denied("it is not a regular file")),
            _ => Ok(Some(directory)),
        }
    }

    pub fn open(&self, path: &Path) -> io::Result<File> {
        match self.gate(path)? {
            Some(directory) => Ok(directory.open(path)?.into_std()),
            None => File::open(path),
        }
    }

    /// An absolute path that is the same for every way to reach one file.
    pub fn identify(&self, path: &Path) -> io::Result<PathBuf> {
        match self.gate(path)? {
            Some(directory) => Ok(Path::new("/").join(directory.canonicalize(path)?)),
            None => path.canonicalize(),
        }
    }

    /// Whether the script is run by the command, and not by an embedder.
    pub fn is_unconfined(&self) -> bool {
        matches!(self, Self::Anywhere | Self::ReadAnywhere)
    }

    pub fn allow_stdin(&self) -> io::Result<()> {
        if self.is_unconfined() { Ok(()) } else { Err(denied("an embedded script has none")) }
    }
}

fn denied(reason: &str) -> io::Error {
    io::Error::new(ErrorKind::PermissionDenied, reason)
}

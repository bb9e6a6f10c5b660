//! Runs the `mx` command in a folder of its own.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;
use tempfile::TempDir;

#[derive(Debug, PartialEq, Eq)]
pub struct Outcome {
    /// `None` when a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub struct Folder {
    directory: TempDir,
    environment: Vec<(&'static str, OsString)>,
}

impl Folder {
    pub fn new() -> Self {
        Self { directory: TempDir::new().unwrap(), environment: Vec::new() }
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    /// Sets an environment variable for what runs here.
    #[cfg_attr(not(unix), expect(dead_code))]
    pub fn setting(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.environment.push((name, value.into()));
        self
    }

    pub fn mx(&self, args: &[&str]) -> Outcome {
        self.mx_with_input(args, "")
    }

    /// Through a command such as `mpiexec -n 2`, if one is given.
    pub fn launch(&self, launcher: &[&str], args: &[&str]) -> Outcome {
        let line = [launcher, &[env!("CARGO_BIN_EXE_mx")], args].concat();
        self.execute(line[0], &line[1..], "")
    }

    pub fn mx_with_input(&self, args: &[&str], input: &str) -> Outcome {
        self.execute(env!("CARGO_BIN_EXE_mx"), args, input)
    }

    pub fn execute(&self, program: impl AsRef<OsStr>, args: &[&str], input: &str) -> Outcome {
        let mut command = assert_cmd::Command::new(program);
        // The timeout turns a hang into a failure; it measures nothing.
        command
            .current_dir(self.path())
            .envs(self.environment.iter().cloned())
            .args(args)
            .write_stdin(input)
            .timeout(Duration::from_secs(900));
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

/// Runs `script` as `test.mx`, with these flags.
pub fn run(script: &str, flags: &[&str]) -> Outcome {
    Folder::new().with("test.mx", script).mx(&[&["run", "test.mx"], flags].concat())
}

/// What a script that must succeed prints.
pub fn output(script: &str, flags: &[&str]) -> String {
    let outcome = run(script, flags);
    assert_eq!(outcome.status, Some(0), "{flags:?}\n{script}\n{}", outcome.stderr);
    outcome.stdout
}

/// A path in the repository.
pub fn repository(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// The files of one kind in a folder of the repository, by name.
pub fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(repository(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut found: Vec<_> =
        paths.filter(|path| path.extension() == Some(extension.as_ref())).collect();
    assert!(!found.is_empty(), "{folder} has no .{extension} file");
    found.sort();
    found
}

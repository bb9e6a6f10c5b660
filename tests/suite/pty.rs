//! Runs the `mx` command on a pseudo-terminal. It waits for text, never for a time.

use crate::support::Folder;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::pty::{Winsize, openpty};
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

/// The editor asks for bracketed paste exactly while it reads a line.
const EDITING: &str = "\x1b[?2004h";
const ENTERED: &str = "\x1b[?2004l";
/// Turns a hang into a failure; it measures nothing.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Pty {
    child: Child,
    master: File,
    unread: Vec<u8>,
}

impl Pty {
    /// History goes in `state`, inside the folder.
    pub fn start(folder: &Folder, args: &[&str], width: u16, color: bool) -> Pty {
        let pty = openpty(&Winsize { ws_row: 40, ws_col: width, ws_xpixel: 0, ws_ypixel: 0 }, None)
            .unwrap();
        // The copies are closed on `exec`, so that no child keeps its own terminal alive.
        let [master, slave] = [pty.master, pty.slave].map(|end| end.try_clone().unwrap());
        let slave = || slave.try_clone().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_mx"));
        command
            .args(args)
            .current_dir(folder.path())
            .stdin(slave())
            .stdout(slave())
            .stderr(slave());
        command.env("TERM", "xterm").env("NO_COLOR", if color { "" } else { "1" });
        command.env("XDG_STATE_HOME", folder.path().join("state"));
        // SAFETY: both calls are async-signal-safe. They make the terminal send Ctrl-C to the child.
        unsafe {
            command.pre_exec(|| {
                match libc::setsid() < 0 || libc::ioctl(0, libc::TIOCSCTTY as _, 0) < 0 {
                    true => Err(std::io::Error::last_os_error()),
                    false => Ok(()),
                }
            })
        };
        Pty { child: command.spawn().unwrap(), master: master.into(), unread: Vec::new() }
    }

    /// The REPL at its first prompt, 80 columns wide and without colour.
    pub fn repl(folder: &Folder) -> Pty {
        let mut pty = Pty::start(folder, &[], 80, false);
        pty.prompt();
        pty
    }

    pub fn send(&mut self, keys: &str) {
        self.master.write_all(keys.as_bytes()).unwrap();
    }

    /// Everything up to the next `text`, which is passed over.
    pub fn wait_for(&mut self, text: &str) -> String {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(at) = memchr::memmem::find(&self.unread, text.as_bytes()) {
                let before = String::from_utf8_lossy(&self.unread[..at]).into();
                self.unread.drain(..at + text.len());
                return before;
            }
            let mut watched = [PollFd::new(self.master.as_fd(), PollFlags::POLLIN)];
            let ready = poll(&mut watched, PollTimeout::try_from(PATIENCE).unwrap()).unwrap();
            let mut buffer = [0; 4096];
            let count = if ready > 0 { self.master.read(&mut buffer).unwrap_or(0) } else { 0 };
            assert!(
                count > 0 && Instant::now() < deadline,
                "no {text:?} in {:?}",
                String::from_utf8_lossy(&self.unread)
            );
            self.unread.extend(&buffer[..count]);
        }
    }

    /// What stays on the screen of all that is written before the next prompt.
    pub fn prompt(&mut self) -> String {
        let text = self.wait_for(EDITING);
        text.split("\r\n")
            .map(|line| line.rsplit("\r\x1b[K").next().unwrap())
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// Sends keys and Enter, and gives what the editor drew meanwhile.
    pub fn submit(&mut self, keys: &str) -> String {
        self.send(&format!("{keys}\r"));
        let drawn = self.wait_for(ENTERED);
        self.wait_for("\n");
        drawn
    }

    /// Sends keys and Enter, and gives the answer.
    pub fn enter(&mut self, keys: &str) -> String {
        self.submit(keys);
        self.prompt()
    }

    /// Types a line, abandons it, and gives the line as it was last drawn.
    pub fn try_out(&mut self, keys: &str) -> String {
        // Ctrl-L draws the line afresh.
        self.send(&format!("{keys}\x0c\x03"));
        let drawn = self.wait_for(ENTERED);
        self.prompt();
        let line = drawn.rsplit_once("mx> ").unwrap().1;
        line.split('\r').next().unwrap().into()
    }

    pub fn status(mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

//! The line editor and its history.

use super::assist::{self, Completion};
use super::{Line, input};
use crate::cli::terminal::{self, Terminal};
use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::{self, Hinter};
use rustyline::history::FileHistory;
use rustyline::validate::Validator;
use rustyline::{CompletionType, Config, Context};
use std::borrow::Cow;
use std::cell::RefCell;
use std::io;
use std::path::PathBuf;

const PROMPT: &str = "mx> ";
const GOES_ON: &str = "... ";
const HISTORY_ENTRIES: usize = 10_000;

pub struct Editor<'a, 't> {
    editor: rustyline::Editor<Helper<'a, 't>, FileHistory>,
    history: Option<PathBuf>,
}

/// `$XDG_STATE_HOME/mx/history`, by default under `~/.local/state`.
fn history_path() -> Option<PathBuf> {
    let given =
        std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(given.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("mx/history"))
}

impl<'a, 't> Editor<'a, 't> {
    pub fn new(terminal: &'a RefCell<&'t mut Terminal>) -> io::Result<Self> {
        let config = Config::builder()
            .completion_type(CompletionType::List)
            .max_history_size(HISTORY_ENTRIES);
        let editor = config.and_then(|config| rustyline::Editor::with_config(config.build()));
        let mut editor = editor.map_err(io::Error::other)?;
        editor.set_helper(Some(Helper { terminal, earlier: String::new() }));
        let history = history_path();
        // There is none at first; any other trouble is reported when it is written.
        let _ = history.as_ref().map(|path| editor.load_history(path));
        Ok(Self { editor, history })
    }

    /// `earlier` is the part of the input that has been entered already.
    pub fn read(&mut self, earlier: &str) -> io::Result<Line> {
        self.editor.helper_mut().into_iter().for_each(|helper| helper.earlier = earlier.into());
        match self.editor.readline(if earlier.is_empty() { PROMPT } else { GOES_ON }) {
            Ok(line) => Ok(Line::Text(line)),
            Err(ReadlineError::Interrupted) => Ok(Line::Cancel),
            Err(ReadlineError::Eof) => Ok(Line::End),
            // A key that is not UTF-8 costs the line, not the session.
            Err(ReadlineError::Io(cause)) if cause.kind() == io::ErrorKind::InvalidData => {
                Ok(Line::Cancel)
            }
            Err(cause) => Err(io::Error::other(cause)),
        }
    }

    /// Writes each entry at once, so that it outlives a session that is killed.
    pub fn remember(&mut self, text: &str) {
        let is_new = self.editor.add_history_entry(text.trim_end()).is_ok_and(|is_new| is_new);
        let Some(path) = self.history.as_ref().filter(|_| is_new) else { return };
        let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
        if let Err(cause) =
            folder.map_err(Into::into).and_then(|()| self.editor.append_history(path))
        {
            terminal::complain(&format!(
                "note: history is not kept in {}: {cause}\n",
                path.display()
            ));
            self.history = None;
        }
    }
}

struct Helper<'a, 't> {
    terminal: &'a RefCell<&'t mut Terminal>,
    earlier: String,
}

impl Helper<'_, '_> {
    /// The code or command that `line` ends, with the earlier lines that belong to it.
    fn last_part(&self, line: &str) -> String {
        input::parts(&format!("{}{line}", self.earlier)).pop().unwrap_or_default().into()
    }
}

impl rustyline::Helper for Helper<'_, '_> {}

impl Validator for Helper<'_, '_> {}

impl Completer for Helper<'_, '_> {
    type Candidate = Pair;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &Context,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        let (before, pair) =
            (&line[..cursor], |word: String| Pair { display: word.clone(), replacement: word });
        if before.rsplit('\n').next().is_some_and(|start| start.trim().is_empty()) {
            return Ok((cursor, vec![pair("    ".into())]));
        }
        Ok(match assist::complete(&self.terminal.borrow().session, &self.last_part(before)) {
            Completion::Words(len, words) => {
                (cursor.saturating_sub(len), words.into_iter().map(pair).collect())
            }
            Completion::Path(len) => {
                let start = cursor.saturating_sub(len);
                // After a quote, it neither stops at spaces nor escapes them.
                let quoted = format!("\"{}", &before[start..]);
                (start, FilenameCompleter::new().complete_path(&quoted, quoted.len())?.1)
            }
        })
    }
}

/// Shown after the line, and never inserted.
struct Hint(String);

impl hint::Hint for Hint {
    fn display(&self) -> &str {
        &self.0
    }

    fn completion(&self) -> Option<&str> {
        None
    }
}

impl Hinter for Helper<'_, '_> {
    type Hint = Hint;

    fn hint(&self, line: &str, cursor: usize, _: &Context) -> Option<Hint> {
        let part = self.last_part(line);
        let cursor = part.len().checked_sub(line.len() - cursor)?;
        let text = assist::hint(&mut self.terminal.borrow_mut().session, &part, cursor)?;
        let used = PROMPT.len() + console::measure_text_width(line.rsplit('\n').next()?) + 1;
        let room = terminal::width()?.checked_sub(used).filter(|&room| room > 8)?;
        let text = format!("  # {}", text.replace(char::is_control, " "));
        Some(Hint(console::truncate_str(&text, room, "…").into()))
    }
}

/// The editor leaves this out under `NO_COLOR`.
impl Highlighter for Helper<'_, '_> {
    fn highlight<'l>(&self, line: &'l str, _: usize) -> Cow<'l, str> {
        assist::highlight(&format!("{}{line}", self.earlier), self.earlier.len()).into()
    }

    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        format!("\x1b[2m{hint}\x1b[0m").into()
    }

    fn highlight_char(&self, _: &str, _: usize, kind: CmdKind) -> bool {
        kind == CmdKind::Other
    }
}

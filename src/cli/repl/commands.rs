//! The commands, which start with a colon.

use super::Repl;
use crate::backend::choice::Choice;
use crate::cli::doc;
use crate::cli::terminal::Failure;
use crate::diagnostic::{Code, Diagnostic, closest, counted};
use crate::session::{Options, Script, Session, inspect};
use crate::value::Bytes;
use crate::{formats, ir};
use std::path::{Path, PathBuf};
use std::time::Instant;

type Outcome = Result<(), Failure>;

#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    Nothing,
    Topic,
    Code,
    File,
    Device,
}

pub struct Command {
    pub name: &'static str,
    pub takes: Takes,
    pub help: &'static str,
    run: fn(&mut Repl, &str) -> Outcome,
}

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    Command { name: "help", takes: Takes::Topic, run: help, help: "list the commands and keys" },
    Command { name: "doc", takes: Takes::Topic, run: describe, help: "describe a function or module, or list them" },
    Command { name: "vars", takes: Takes::Nothing, run: variables, help: "list the variables: type, shape, bytes and device" },
    Command { name: "type", takes: Takes::Code, run: show_type, help: "show its type and shape, without running it" },
    Command { name: "ir", takes: Takes::Code, run: instructions, help: "show its instruction list, without running it" },
    Command { name: "explain", takes: Takes::Code, run: explain, help: "show its optimised plan, without running it" },
    Command { name: "time", takes: Takes::Code, run: time, help: "run it, and show how long that took" },
    Command { name: "load", takes: Takes::File, run: load, help: "run a script as one input, and keep what it defines" },
    Command { name: "save", takes: Takes::File, run: save, help: "write the inputs that worked as a script" },
    Command { name: "device", takes: Takes::Device, run: device, help: "show or change the device: cpu, cuda, opencl or auto" },
    Command { name: "reset", takes: Takes::Nothing, run: reset, help: "forget all variables, functions and imports" },
    Command { name: "quit", takes: Takes::Nothing, run: quit, help: "leave" },
];

const KEYS: &str = "
`ans` is the last value shown. An input goes on while a bracket is open.
Tab completes, Up and Ctrl-R recall, Ctrl-C stops or cancels, and Ctrl-D leaves.
";

/// A name may be cut short, as long as only one command starts with it.
pub fn find(name: &str) -> Option<&'static Command> {
    let mut found = starting_with(name);
    found.next().filter(|_| found.next().is_none())
}

pub fn starting_with(prefix: &str) -> impl Iterator<Item = &'static Command> {
    COMMANDS.iter().filter(move |command| command.name.starts_with(prefix))
}

impl Command {
    pub fn usage(&self) -> String {
        let argument = match self.takes {
            Takes::Nothing => "",
            Takes::Topic => " [NAME]",
            Takes::Code => " CODE",
            Takes::File => " FILE",
            Takes::Device => " [NAME]",
        };
        format!(":{}{argument}", self.name)
    }
}

impl Repl<'_> {
    pub(super) fn command(&mut self, name: &str, argument: &str) -> Outcome {
        let command = find(name).ok_or_else(|| self.terminal.fail(&unknown(name)))?;
        let argument = argument.trim();
        let problem = match (command.takes, argument) {
            (Takes::Nothing, text) if !text.is_empty() => "takes no argument",
            (Takes::Code, "") => "needs some code",
            (Takes::File, "") => "needs a file",
            _ => return (command.run)(self, argument),
        };
        let error = Diagnostic::error(Code::Arguments, format!("`:{}` {problem}", command.name));
        Err(self.terminal.fail(&error.help(format!("write `{}`", command.usage()))))
    }

    /// Catches what other prompts take for help or for leaving.
    pub(super) fn refuse_bare_command(&self, text: &str) -> Outcome {
        let word = text.trim().trim_end_matches("()");
        let habits = [
            ("?", ":doc NAME"),
            ("help(", ":doc NAME"),
            ("%time", ":time CODE"),
            ("%run", ":load FILE"),
        ];
        if let Some((_, meant)) =
            habits.iter().find(|(start, _)| word.len() > start.len() && word.starts_with(start))
            && !self.terminal.session.names().members(&[]).contains("help")
        {
            let error = Diagnostic::error(Code::Habit, "commands start with a colon");
            return Err(self.terminal.fail(&error.help(format!("write `{meant}`"))));
        }
        if word.starts_with("mx> ") || word.starts_with(">>> ") {
            return Err(self.terminal.fail(
                &Diagnostic::error(Code::Syntax, "this input starts with a prompt")
                    .help("paste only what follows it"),
            ));
        }
        match synonym(word).or_else(|| ["help", "quit"].into_iter().find(|own| *own == word)) {
            Some(meant) if !self.terminal.session.names().members(&[]).contains(word) => {
                let error = Diagnostic::error(Code::UnknownName, format!("unknown name `{word}`"));
                Err(self.terminal.fail(&error.help(format!("did you mean `:{meant}`?"))))
            }
            _ => Ok(()),
        }
    }
}

fn synonym(name: &str) -> Option<&'static str> {
    match name {
        "exit" => Some("quit"),
        "?" => Some("help"),
        "who" | "whos" => Some("vars"),
        "clear" => Some("reset"),
        _ => None,
    }
}

fn unknown(name: &str) -> Diagnostic {
    let mut near: Vec<_> = starting_with(name).map(|command| command.name).collect();
    if near.is_empty() {
        near.extend(synonym(name).or_else(|| closest(name, COMMANDS.iter().map(|own| own.name))));
    }
    let error = Diagnostic::error(Code::UnknownName, format!("there is no command `:{name}`"));
    match near.len() {
        1 | 2 => error.help(format!("did you mean `:{}`?", near.join("` or `:"))),
        _ => error.help("`:help` lists them"),
    }
}

fn help(repl: &mut Repl, topic: &str) -> Outcome {
    let line = |command: &Command| format!("{:15}{}\n", command.usage(), command.help);
    match topic.strip_prefix(':').map(|name| find(name).ok_or(name)) {
        Some(Ok(command)) => repl.terminal.print(&line(command)),
        Some(Err(name)) => Err(repl.terminal.fail(&unknown(name))),
        None if topic.is_empty() => {
            repl.terminal.print(&(COMMANDS.iter().map(line).collect::<String>() + KEYS))
        }
        None => describe(repl, topic),
    }
}

fn describe(repl: &mut Repl, name: &str) -> Outcome {
    let (names, path) = (repl.terminal.session.names(), name.split('.').collect::<Vec<_>>());
    let member = |member: &String| names.function(&[&path[..], &[member]].concat());
    let mut functions: Vec<_> = names.members(&path).iter().filter_map(member).collect();
    functions.extend(names.function(&path));
    let pages: Vec<_> = functions.into_iter().map(|function| function.manual).collect();
    let text = match doc::lookup(Some(name).filter(|name| !name.is_empty())) {
        _ if !pages.is_empty() => pages.join("\n"),
        found => found.map_err(|error| repl.terminal.fail(&error))?,
    };
    repl.terminal.print(&text)
}

fn variables(repl: &mut Repl, _: &str) -> Outcome {
    let variables = repl.terminal.session.variables();
    let widest =
        |length: fn(&inspect::Variable) -> usize| variables.iter().map(length).max().unwrap_or(0);
    let names = widest(|variable| variable.name.chars().count());
    let types = widest(|variable| variable.ty.chars().count()).min(40);
    let line = |inspect::Variable { name, ty, bytes, device }: &inspect::Variable| {
        format!("{name:names$}  {ty:types$}  {:>8}  {device}\n", Bytes(*bytes).to_string())
    };
    let table: String = variables.iter().map(line).collect();
    repl.terminal.print(if table.is_empty() { "no variables\n" } else { &table })
}

fn show_type(repl: &mut Repl, code: &str) -> Outcome {
    // On its own, an `if` is a statement.
    let code = if code.starts_with("if ") { &format!("({code})") } else { code };
    let (source, lowered) = repl.check(code, None)?;
    let Some(statement) = inspect::lone_value(source, code) else {
        let error = Diagnostic::error(Code::Arguments, "`:type` needs one expression");
        return Err(repl.terminal.fail(&error));
    };
    let ty = inspect::type_of(&statement, &lowered);
    repl.terminal.print(&format!("{}\n", ty.as_deref().unwrap_or("none")))
}

fn instructions(repl: &mut Repl, code: &str) -> Outcome {
    let (_, lowered) = repl.check(code, None)?;
    repl.terminal.print(&ir::text::print(&lowered.program, &repl.terminal.session.sources))
}

fn explain(repl: &mut Repl, code: &str) -> Outcome {
    let (_, lowered) = repl.check(code, None)?;
    repl.terminal.print(&repl.terminal.session.explain(lowered, false))
}

fn time(repl: &mut Repl, code: &str) -> Outcome {
    let start = Instant::now();
    repl.evaluate(code, None)?;
    repl.terminal.print(&format!("time: {:.2?}\n", start.elapsed()))
}

/// With or without quotes, and with `~/` for the home folder.
fn path(argument: &str) -> PathBuf {
    let text = argument.trim_matches('"');
    match (text.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => text.into(),
    }
}

/// `:load` and `:save` are for scripts, and are easily taken for the functions of those names.
fn refuse_data_file(repl: &Repl, path: &Path, command: &str, instead: &str) -> Outcome {
    let is_script = |extension: &std::ffi::OsStr| {
        ["mx", "mxir"].iter().any(|own| extension.eq_ignore_ascii_case(own))
    };
    if path.extension().is_none_or(is_script) {
        return Ok(());
    }
    let message = format!("`:{command}` is for scripts, whose names end in `.mx`");
    let help = format!(
        "for data, write `{}`",
        instead.replace("PATH", &format!("{:?}", path.display().to_string()))
    );
    Err(repl.terminal.fail(&Diagnostic::error(Code::File, message).help(help)))
}

fn load(repl: &mut Repl, file: &str) -> Outcome {
    let path = path(file);
    refuse_data_file(repl, &path, "load", "X = load(PATH)")?;
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("mxir")) {
        let error = Diagnostic::error(Code::File, "an instruction list defines nothing to keep");
        return Err(repl.terminal.fail(&error.help("run it with `mx run`")));
    }
    let text = repl.terminal.read_script(&path)?;
    repl.evaluate(&text, Some(&path))
}

fn save(repl: &mut Repl, file: &str) -> Outcome {
    let path = path(file);
    refuse_data_file(repl, &path, "save", "save(PATH, X)")?;
    let name = &path.display().to_string();
    let (text, mut doubts) = repl.log.transcript.script(path.parent().unwrap_or(Path::new("")));
    let files = &repl.terminal.session.context.files;
    formats::save_text(name, &text, files, &mut std::io::stdout()).map_err(|error| match error
        .lost_reader(name)
    {
        true => Failure::BrokenPipe,
        false => repl.terminal.fail(&error.into()),
    })?;
    if !formats::is_standard_output(name) {
        let count = counted(repl.log.transcript.len(), "input");
        repl.terminal.print(&format!("saved {count} to {name}\n"))?;
    }
    // A script is checked as a whole and before any data exists, which is stricter.
    let mut fresh = Session::new(&Options { optimize: false, ..Options::default() });
    fresh.context.files = repl.terminal.session.context.files.clone();
    let script = Script { path: Some(&path), ..Script::whole(name, &text) };
    let errors: Vec<_> = fresh.check(script).1.into_iter().filter(Diagnostic::is_error).collect();
    errors.iter().for_each(|error| repl.terminal.report(error, &fresh.sources));
    if !errors.is_empty() {
        doubts.push(format!("{name} will not run until the above is put right"));
    }
    doubts.iter().for_each(|doubt| crate::cli::terminal::complain(&format!("note: {doubt}\n")));
    Ok(())
}

fn device(repl: &mut Repl, name: &str) -> Outcome {
    if !name.is_empty() {
        let changed =
            Choice::named(name).and_then(|choice| repl.terminal.session.use_device(choice));
        changed.map_err(|error| repl.terminal.fail(&error))?;
    }
    let backend = &repl.terminal.session.backend;
    let text = match (backend.chosen(), backend.device()) {
        (Some(name), Some(device)) => format!("{name} ({})\n", device.info().model),
        _ => "cpu\n".into(),
    };
    repl.terminal.print(&text)
}

fn reset(repl: &mut Repl, _: &str) -> Outcome {
    repl.terminal.session.reset();
    *repl.log = Default::default();
    Ok(())
}

fn quit(repl: &mut Repl, _: &str) -> Outcome {
    repl.log.is_over = true;
    Ok(())
}

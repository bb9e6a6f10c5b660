//! The command line.

use super::Verb;
use super::devices::Request;
use crate::backend::Placement;
use crate::backend::choice::Choice;
use crate::backend::scale::Scale;
use crate::builtins;
use crate::check::standard_modules;
use crate::session::Options;
use clap::builder::PossibleValuesParser;
use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueHint};
use clap_complete::Shell;
use std::num::NonZeroUsize;
use std::path::PathBuf;

const MAX_THREADS: u64 = 1024;

pub struct Arguments {
    pub command: Command,
    pub options: Options,
    pub profile: bool,
    /// Without its ranks, which are started if `distributed`.
    pub scale: Scale,
    pub distributed: bool,
}

pub enum Command {
    Repl,
    Devices(Request),
    Doc(Option<String>),
    Lsp,
    Completions(Shell),
    Script(Verb, Source, Vec<(String, String)>),
}

pub enum Source {
    File(PathBuf),
    Code(String),
}

/// A matrix scripting language that checks shapes before it runs. With no arguments, the REPL.
#[derive(Parser)]
#[command(name = "mx", version)]
struct Line {
    #[command(subcommand)]
    command: Option<Named>,
    #[command(flatten)]
    script: ScriptLine,
    /// Where large work runs: cpu, cuda[:N], opencl[:N], or auto for a GPU when there is one
    /// [default: cpu]
    #[arg(long, global = true, value_name = "DEVICE")]
    device: Option<Choice>,
    /// The fewest entries that make work large enough for the device
    #[arg(long, global = true, value_name = "N", default_value_t = Placement::default().offload)]
    offload: usize,
    /// Let f32 products on CUDA round their operands to 11 bits, which is faster
    #[arg(long, global = true)]
    tf32: bool,
    /// Threads to compute on [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=MAX_THREADS))]
    threads: Option<u64>,
    /// Run one instruction at a time, without the optimiser
    #[arg(long, global = true)]
    no_opt: bool,
    /// Report time, memory and device traffic by source line, on standard error
    #[arg(long, global = true)]
    profile: bool,
    /// The most that values may take, such as 512M or 2G; tall matrices past it go to disk
    /// [default: the machine's memory, and no disk]
    #[arg(long, global = true, value_name = "SIZE", value_parser = bytes)]
    memory_limit: Option<usize>,
    /// Run as one of the ranks that mpiexec or srun has started
    #[arg(long, global = true)]
    distributed: bool,
    /// The fewest entries that make a tall matrix worth splitting between ranks
    #[arg(long, global = true, value_name = "N", default_value_t = Scale::DEFAULT_SPLIT)]
    split: usize,
    /// Send tall matrices of this size to disk even if they fit, so that small scripts test that
    #[arg(long, global = true, hide = true, value_name = "SIZE", value_parser = bytes)]
    spill: Option<usize>,
}

#[derive(Subcommand)]
enum Named {
    /// Run a script, or an instruction list (.mxir)
    Run(ScriptLine),
    /// Check names, types and shapes, without running or opening data
    Check {
        #[command(flatten)]
        script: ScriptLine,
        /// List each variable's type and shape
        #[arg(long)]
        shapes: bool,
    },
    /// Print the instruction list, before optimisation
    Ir(ScriptLine),
    /// Print the optimised plan: what is fused, and what runs in place
    Explain(ScriptLine),
    /// List the devices; or check and time the one that --device names, or else each of them
    Devices {
        /// Compare every kind of kernel with the CPU
        #[arg(long)]
        check: bool,
        /// Time some workloads, beside the device's own copy, and CuPy or PyTorch
        #[arg(long)]
        bench: bool,
    },
    /// Describe a built-in function or a library module; without a name, list them
    Doc { name: Option<String> },
    /// Serve an editor with the Language Server Protocol, on standard input and output
    Lsp {
        /// Editors pass this, and there is no other way
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Print a script that makes a shell complete mx's subcommands and flags
    Completions { shell: Shell },
}

#[derive(Args)]
struct ScriptLine {
    /// Take the script from this text, not from a file
    #[arg(short = 'e', value_name = "CODE", allow_hyphen_values = true, value_hint = ValueHint::Other)]
    code: Option<String>,
    /// The script, then what it reads with `arg`
    #[arg(value_name = "FILE [NAME=VALUE]", value_hint = ValueHint::FilePath)]
    words: Vec<String>,
}

impl Arguments {
    /// Exits with status 2 on a wrong command line.
    pub fn read() -> Self {
        let line = Line::parse();
        let is_bare = line.script.code.is_none() && line.script.words.is_empty();
        let command = match line.command {
            None if is_bare => Command::Repl,
            None if let [first, second, ..] = &line.script.words[..]
                && !second.contains('=')
                && let Some(meant) = crate::diagnostic::closest(
                    first,
                    Line::command().get_subcommands().map(|named| named.get_name()),
                ) =>
            {
                refuse(format!("there is no subcommand `{first}`; did you mean `{meant}`?"))
            }
            None => line.script.command(Verb::Run),
            Some(_) if !is_bare => refuse("the script goes after the subcommand".into()),
            Some(Named::Run(script)) => script.command(Verb::Run),
            Some(Named::Check { script, shapes }) => script.command(Verb::Check { shapes }),
            Some(Named::Ir(script)) => script.command(Verb::Ir),
            Some(Named::Explain(script)) => {
                script.command(Verb::Explain { distributed: line.distributed })
            }
            Some(Named::Devices { check, bench }) => {
                Command::Devices(Request { check, bench, choice: line.device })
            }
            Some(Named::Doc { name }) => Command::Doc(name),
            Some(Named::Lsp { .. }) => Command::Lsp,
            Some(Named::Completions { shell }) => Command::Completions(shell),
        };
        let threads = line.threads.and_then(|count| NonZeroUsize::new(count as usize));
        // Whatever examines a device must run on it, however small.
        let offload = if matches!(command, Command::Devices(_)) { 0 } else { line.offload };
        let placement =
            Placement { choice: line.device.unwrap_or_default(), offload, tf32: line.tf32 };
        if line.distributed && !matches!(command, Command::Script(..)) {
            refuse("--distributed needs a script".into());
        }
        let spill = line.spill.or(line.memory_limit.map(|_| usize::MAX)).filter(|_| cfg!(unix));
        Self {
            scale: Scale { spill, ranks: None, split: line.split },
            distributed: line.distributed,
            command,
            options: Options {
                optimize: !line.no_opt,
                threads,
                memory_limit: line.memory_limit,
                placement,
            },
            profile: line.profile,
        }
    }
}

impl ScriptLine {
    fn command(self, verb: Verb) -> Command {
        let mut words = self.words.into_iter();
        let file = || words.next().map(|file| Source::File(file.into()));
        let source = self
            .code
            .map(Source::Code)
            .or_else(file)
            .unwrap_or_else(|| refuse("name a script, or give one with -e CODE".into()));
        let mut pairs: Vec<(String, String)> = Vec::new();
        for word in words {
            match word.split_once('=') {
                Some((name, _)) if pairs.iter().any(|(given, _)| given == name) => {
                    refuse(format!("`{name}` is given twice"))
                }
                Some((name, value)) if !name.is_empty() => pairs.push((name.into(), value.into())),
                _ => refuse(format!(
                    "a script's arguments are written NAME=VALUE, and `{word}` is not"
                )),
            }
        }
        Command::Script(verb, source, pairs)
    }
}

pub fn completions(shell: Shell) -> String {
    let topics = builtins::all().map(|builtin| builtin.name());
    let topics = PossibleValuesParser::new(topics.chain(standard_modules().map(|(name, _)| name)));
    let whole = Line::command()
        .mut_subcommand("doc", |doc| doc.mut_arg("name", |name| name.value_parser(topics)));
    // As generated, zsh would take a subcommand for the script, and offer no flags after a script.
    let is_zsh = shell == Shell::Zsh;
    let offered =
        whole.get_arguments().filter(|own| !(own.is_hide_set() || is_zsh && own.is_positional()));
    // Without a hint, shells offer files.
    let hinted = offered.cloned().map(|own| match own.get_long() {
        Some("device") => own.value_parser(["cpu", "cuda", "opencl", "auto"]),
        Some(_) if own.get_action().takes_values() => own.value_hint(ValueHint::Other),
        _ => own,
    });
    let bare = clap::Command::new("mx").version(env!("CARGO_PKG_VERSION"));
    let mut command = bare.args(hinted).subcommands(whole.get_subcommands());
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "mx", &mut script);
    let script = String::from_utf8_lossy(&script);
    if !is_zsh {
        return script.into_owned();
    }
    script
        .replacen(r#"":: :_mx_commands""#, r#"":: :{_mx_commands; _files}""#, 1)
        .replace("'*::words", "'*:words")
}

fn refuse(message: String) -> ! {
    Line::command().error(ErrorKind::InvalidValue, message).exit()
}

fn bytes(text: &str) -> Result<usize, String> {
    let upper = text.to_uppercase();
    let number = upper.trim_end_matches(char::is_alphabetic);
    let unit = upper[number.len()..].trim_end_matches('B').trim_end_matches('I');
    match (
        number.trim().parse::<f64>(),
        ["", "K", "M", "G", "T"].iter().position(|own| *own == unit),
    ) {
        (Ok(number), Some(power)) if number > 0.0 => {
            Ok((number * 1024f64.powi(power as i32)) as usize)
        }
        _ => Err("expected a size such as 512M or 2G".into()),
    }
}

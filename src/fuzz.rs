//! What `tests/fuzz/run` feeds to the parsers. A panic here is a finding.

use crate::api::stop::Timer;
use crate::diagnostic::Code;
use crate::files::Files;
use crate::session::{Options, Script, Session, Stop, Streams};
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// A script that still runs then is interrupted; one that does not stop is a finding.
const PATIENCE: Duration = Duration::from_millis(if cfg!(test) { 600_000 } else { 100 });
static TIMER: LazyLock<Timer> = LazyLock::new(|| Timer::new(PATIENCE));

/// A table's length picks one.
const TABLE_OPTIONS: [&str; 8] = [
    "",
    r#", text="codes""#,
    r#", header=true, na=("-", -999)"#,
    r#", decimal=",", skip=1"#,
    ", dtype=i64, header=false",
    r#", sep=" ", dtype=f32"#,
    ", columns=(1, 0)",
    "",
];

/// Gives the code of the first error.
fn run(name: &str, text: &str, folder: &Path, optimize: bool) -> Option<Code> {
    let (threads, memory_limit) = (NonZeroUsize::new(1), Some(64 << 20));
    let mut session =
        Session::new(&Options { optimize, threads, memory_limit, ..Options::default() });
    session.context.files = Files::within(folder).unwrap();
    let interrupt = session.context.interrupt.flag();
    TIMER.add(Instant::now() + TIMER.limit, &interrupt).unwrap();

    let (lowered, mut messages) = session.check(Script::whole(name, text));
    let mut error = messages.iter().find(|message| message.is_error()).map(|error| error.code);
    let streams = Streams {
        stdin: &mut std::io::empty(),
        stdout: &mut std::io::sink(),
        width: None,
        warn: &mut |warning, sources| drop(warning.render(sources, false)),
        profile: None,
    };
    if let Some(Err(Stop::Error(failure))) = lowered.map(|lowered| session.run(lowered, streams)) {
        error = Some(failure.code);
        messages.push(failure);
    }
    TIMER.remove(&interrupt);
    for message in messages {
        let drawn = message.render(&session.sources, false);
        assert_ne!(message.code, Code::Internal, "{drawn}");
    }
    error
}

/// The optimiser neither adds nor loses an error.
fn program(name: &str, bytes: &[u8], folder: &Path) -> Option<Code> {
    let text = String::from_utf8_lossy(bytes);
    let errors = [true, false].map(|optimize| run(name, &text, folder, optimize));
    let ran_out = errors.iter().flatten().any(|code| code.number().starts_with("E08"));
    let may_differ = ran_out || text.contains("clock") || text.contains("save");
    assert!(may_differ || errors[0] == errors[1], "with and without the optimiser: {errors:?}");
    errors[0]
}

/// What loads is saved, and loads again as the same matrix.
fn data(name: &str, options: &str, bytes: &[u8], folder: &Path) -> Option<Code> {
    std::fs::write(folder.join(name), bytes).unwrap();
    let error = run("load.mx", &format!(r#"X = load("{name}"{options})"#), folder, true);
    let again = format!(
        r#"X = f64(load("{name}"{options}))
        if numel(X) > 0 and numel(X) < 10_000 {{
            save("again.{name}", X); Y = load("again.{name}")
            assert(all(X == Y or isnan(X) and isnan(Y)), "it differs")
        }}"#
    );
    let later = error.is_none().then(|| run("again.mx", &again, folder, true)).flatten();
    assert!(later.is_none_or(|code| code.number().starts_with("E08")), "saved again: {later:?}");
    error
}

fn target(name: &str, bytes: &[u8], folder: &Path) -> Option<Code> {
    match name {
        "script" => program("input.mx", bytes, folder),
        "mxir" => program("input.mxir", bytes, folder),
        "table" => data("t.csv", TABLE_OPTIONS[bytes.len() % TABLE_OPTIONS.len()], bytes, folder),
        "mtx" => data("t.mtx", "", bytes, folder),
        _ => panic!("there is no target {name}"),
    }
}

/// libFuzzer's entry point. `MX_FUZZ` names the target, and files go to the working directory.
#[cfg(fuzzing)]
#[unsafe(no_mangle)]
unsafe extern "C" fn LLVMFuzzerTestOneInput(first: *const u8, len: usize) -> std::ffi::c_int {
    // SAFETY: libFuzzer passes that many bytes.
    let bytes = unsafe { std::slice::from_raw_parts(first, len) };
    target(&std::env::var("MX_FUZZ").unwrap(), bytes, Path::new("."));
    0
}

#[test]
fn each_target_accepts_good_input_and_refuses_bad() {
    let folder = tempfile::tempdir().unwrap();
    for (name, good) in [
        ("script", "print([1, 2] @ [3; 4])"),
        ("mxir", "mxir 1\nfn @main() {\n  %0: int = const 1\n}\n"),
        ("table", "a,b\n1,2\n3,4.500\n"),
        ("mtx", "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 0.5\n"),
    ] {
        assert_eq!(target(name, good.as_bytes(), folder.path()), None, "{name}");
        let bad = format!("{good}\"(");
        assert!(target(name, bad.as_bytes(), folder.path()).is_some(), "{name}");
    }
}

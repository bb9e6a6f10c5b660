//! Runs scripts of unknown origin under limits, and gives them a function written in Rust.

use mx::ndarray::Array2;
use mx::{Error, Options, Session};
use std::time::Duration;

const SCRIPTS: [&str; 6] = [
    "mean(readings(100), axis=0)",
    "readings(10) @ readings(10)",
    "while true {}",
    "A = rand(1e5, 1e5)",
    r#"load("data.csv")"#,
    r#"print("the session still works")"#,
];

pub fn main() -> Result<(), Error> {
    let options = Options::new()
        .memory_limit(50 << 20)
        .time_limit(Some(Duration::from_millis(500)))
        .function("readings(count: int) -> f32[count, 2]", |args| {
            // What a host function allocates is counted only once it returns.
            let count @ 0..=10_000 = args.get::<i64>("count")? else {
                return Err("there are at most 10000 readings".into());
            };
            let reading = |(row, col)| (row * (col + 1)) as f32;
            Ok(Array2::from_shape_fn((count as usize, 2), reading).into())
        })?;

    let mut session = Session::new(&options);
    for script in SCRIPTS {
        match session.eval(script) {
            Ok(transcript) => print!("{}", transcript.printed),
            Err(error) => println!("{error}"),
        }
    }
    Ok(())
}

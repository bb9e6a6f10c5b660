//! Compiles a ridge regression once, and fits one penalty on each of eight threads.

use mx::ndarray::{Array2, array};
use mx::{Error, Options, Program};

const RIDGE: &str = "
w = solve(X' @ X + penalty * eye(d), X' @ y)
rmse = sqrt(mean((X @ w - y)^2))
";

pub fn main() -> Result<(), Error> {
    let inputs = [("X", "f64[n, d]"), ("y", "f64[n, 1]"), ("penalty", "float")];
    let program = Program::compile(&Options::new(), RIDGE, &inputs, &["w", "rmse"])?;

    let x = Array2::from_shape_fn((200, 3), |(row, col)| ((row * (col + 1)) as f64).cos());
    let y = x.dot(&array![[1.0], [-2.0], [0.5]]);

    let fit = |penalty: f64| {
        let mut outputs = program.run([x.view().into(), y.view().into(), penalty.into()])?;
        let (rmse, w) = (outputs.get::<f64>("rmse")?, outputs.take::<f64>("w")?);
        Ok(format!("penalty {penalty:>4}: rmse {rmse:.4}, weights {:.3}", w.t()))
    };
    std::thread::scope(|scope| {
        let penalties = [0.0, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0];
        for thread in penalties.map(|penalty| scope.spawn(move || fit(penalty))) {
            let line: Result<String, Error> = thread.join().expect("a run never panics");
            println!("{}", line?);
        }
        Ok(())
    })
}

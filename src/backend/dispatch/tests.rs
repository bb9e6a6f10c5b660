//! A device without `f64`, as many built into processors are.

use super::{Dispatcher, Placement};
use crate::backend::choice::Choice;
use crate::backend::gpu::driver::{Allocation, Compiled, Driver, Info, Param, Product, Settings};
use crate::backend::gpu::{Device, DeviceError};
use crate::backend::opencl;
use crate::session::{Options, Script, Session, Streams};
use std::sync::OnceLock;

type Outcome<T = ()> = Result<T, DeviceError>;

struct WithoutF64(Box<dyn Driver>, Info);

impl Driver for WithoutF64 {
    fn info(&self) -> &Info {
        &self.1
    }

    fn allocate(&self, bytes: usize) -> Outcome<Option<Allocation>> {
        self.0.allocate(bytes)
    }

    fn upload(&self, to: &Allocation, bytes: &[u8]) -> Outcome {
        self.0.upload(to, bytes)
    }

    fn download(&self, from: &Allocation, offset: usize, into: &mut [u8]) -> Outcome {
        self.0.download(from, offset, into)
    }

    fn copy(&self, from: &Allocation, to: &Allocation, bytes: usize) -> Outcome {
        self.0.copy(from, to, bytes)
    }

    fn compile(&self, source: &str) -> Outcome<Compiled> {
        self.0.compile(&format!("#define double forbidden\n{source}"))
    }

    fn launch(&self, kernel: &Compiled, groups: usize, params: &[Param]) -> Outcome {
        self.0.launch(kernel, groups, params)
    }

    fn product(&self, product: &Product) -> Outcome<bool> {
        self.0.product(product)
    }

    fn wait(&self) -> Outcome {
        self.0.wait()
    }
}

/// What is printed, the warnings, and the launches.
fn run(text: &str) -> (String, Vec<String>, usize) {
    let driver = (opencl::ENTRY.open)(0, Settings::default()).unwrap();
    let info = Info { has_f64: false, ..driver.info().clone() };
    let mut session = Session::new(&Options::default());
    session.backend = Dispatcher {
        placement: Placement { choice: Choice::OpenCl(0), ..Placement::default() },
        device: OnceLock::from(Device::new(Box::new(WithoutF64(driver, info)))).into(),
        ..Dispatcher::default()
    };
    let script = Script { name: "t", text, path: None, arguments: Vec::new(), interactive: false };
    let lowered = session.check(script).0.unwrap();
    let (mut printed, mut warnings) = (Vec::new(), Vec::new());
    let streams = Streams {
        stdin: &mut std::io::empty(),
        stdout: &mut printed,
        width: None,
        warn: &mut |warning, _| warnings.push(warning.message),
        profile: None,
    };
    assert!(session.run(lowered, streams).is_ok());
    (String::from_utf8(printed).unwrap(), warnings, session.backend.traffic().launches)
}

#[test]
#[ignore = "needs a device"]
fn work_in_f32_needs_no_f64() {
    let (printed, warnings, launches) =
        run("A = f32(reshape(range(40_000) % 4, 200, 200))\nprint(sum(A - mean(A)), max(A @ A))");
    assert_eq!((&*printed, warnings.len()), ("0 900\n", 0));
    assert!(launches >= 3);
}

#[test]
#[ignore = "needs a device"]
fn work_in_f64_goes_to_the_host_with_one_warning() {
    let (printed, warnings, _) = run("A = f32(reshape(range(40_000) % 2, 200, 200))
print(std(A, ddof=0), sum(f64(A) @ f64(A)), abs(mean(randn(200, 200, dtype=f32))) < 0.1)");
    assert_eq!(printed, "0.5 2000000 true\n");
    assert_eq!(warnings, ["opencl:0 has no `f64`, so work that needs it runs on the cpu"]);
}

use super::bench::{WORKLOADS, rate, time};
use super::check::{CASES, attempt, reference};
use super::compare::differences;
use super::*;
use crate::session::Options;

fn session() -> Session {
    Session::new(&Options::default())
}

fn compared(expected: &str, actual: &str) -> Vec<String> {
    let [expected, actual] = [expected, actual].map(|text| {
        let mut session = session();
        evaluate(&mut session, "test", text).unwrap();
        session
    });
    differences(&expected.variables, &actual.variables, &actual.context.memory).unwrap()
}

#[test]
fn the_scripts_agree_with_themselves_without_the_optimiser() {
    let (mut cpu, mut plain) =
        (session(), Session::new(&Options { optimize: false, ..Options::default() }));
    for case in CASES {
        for &dtype in case.dtypes {
            let (inputs, expected) = reference(&mut cpu, case, dtype).unwrap();
            assert!(expected.len() > inputs.len(), "{} sets nothing", case.name);
            let differences = attempt(&mut plain, case, inputs, &expected).unwrap();
            assert_eq!(differences, [""; 0], "{} in {dtype}", case.name);
        }
    }
}

#[test]
fn a_difference_is_named_and_placed() {
    assert_eq!(
        compared("p = (a = 1, b = list([1, 2; 3, 4]))", "p = (a = 1, b = list([1, 2; 5, 6]))"),
        ["p.b[0]: 2 of 4 differ; [1, 0] is 5.0, and 3.0 on the CPU"]
    );
    assert_eq!(compared("x = [1, 2]", "x = [1; 2]"), ["x: is 2×1 f64, and 1×2 f64 on the CPU"]);
    assert_eq!(compared("x = 1", "y = 1"), ["x: is not set as it is on the CPU"]);
}

#[test]
fn a_name_sets_the_tolerance() {
    for (name, expected, actual, agree) in [
        ("x", "[nan, inf]", "[-nan, inf]", true),
        ("x", "[0.0]", "[-0.0]", false),
        ("x", "1.0", "1 + eps", false),
        ("near", "1.0", "1 + 20 * eps", true),
        ("near", "1.0", "1 + 21 * eps", false),
        ("near", "[1, 1e-20]", "[1, 0]", false),
        ("near", "[inf]", "[1e308]", false),
        ("near", "[1]", "[nan]", false),
        ("near", "i64([9007199254740993])", "i64([9007199254740992])", false),
        ("T = f32; near", "1.0", "1 + 1e-6", true),
        ("T = f32; near", "1.0", "1 + 1e-5", false),
        ("summed", "[1, 1e-20]", "[1, 0]", true),
        ("summed", "[inf, 1]", "[inf, 1 + 1e-12]", false),
    ] {
        let found = compared(&format!("{name} = {expected}"), &format!("{name} = {actual}"));
        assert_eq!(found.is_empty(), agree, "{name}: {expected} against {actual}");
    }
}

#[test]
fn the_listing_gives_names_remedies_and_the_automatic_choice() {
    let info = |id: &str, is_gpu| Info {
        id: id.into(),
        model: "Model".into(),
        memory: 2_000_000_000,
        is_gpu,
        has_f64: !is_gpu,
        group_size: 256,
        units: 1,
        note: is_gpu.then(|| "it lacks a library".into()),
    };
    let missing = Diagnostic::error(Code::Device, "no driver").help("install one");
    let platforms = [
        ("cuda", Err(missing)),
        ("opencl", Ok(vec![info("opencl:0", false), info("opencl:1", true)])),
    ];
    let memory = Bytes(2_000_000_000);
    let expected = format!(
        "cpu       2 cores, f64\ncuda      none: no driver; install one\n\
         opencl:0  Model, {memory}, f64, not a GPU\nopencl:1  Model, {memory}, no f64; it lacks a library\n\
         `--device auto` picks opencl:1\n"
    );
    assert_eq!(listing(2, &platforms, "opencl:1"), expected);
}

#[test]
fn every_workload_runs_and_has_a_peer() {
    for workload in WORKLOADS {
        assert!(time(&mut session(), workload, 16).unwrap().is_finite());
        assert!(include_str!("peer.py").contains(&format!("\"{}\": ", workload.name)));
    }
}

#[test]
fn rates_come_from_the_least_traffic() {
    let words = |name, seconds| {
        let workload = WORKLOADS.iter().find(|workload| workload.name == name).unwrap();
        rate(workload, 1000, seconds, 20e9).split_whitespace().collect::<Vec<_>>().join(" ")
    };
    assert_eq!(words("chain", 0.0009), "17.8 GB/s 88% meets the 80% target");
    assert_eq!(words("chain", 0.001001), "16.0 GB/s 79% below the 80% target");
    assert_eq!(words("softmax", 0.003), "2.7 GB/s 13%");
    assert_eq!(words("matmul_f32", 0.01), "3.1 GFLOP/s");
}

#[test]
fn a_peer_is_read_among_other_output() {
    let found = peer::read("a warning here\nCuPy chain 0.5\nCuPy sum 2e-05\n").unwrap();
    assert_eq!((&*found.library, found.seconds.len(), found.seconds["sum"]), ("CuPy", 2, 2e-5));
    assert!(peer::read("").is_none());
}

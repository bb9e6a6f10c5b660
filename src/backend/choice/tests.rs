mod drivers;

use super::*;

#[test]
fn names_are_read_in_any_case_and_written_in_full() {
    let names = [("CPU", "cpu"), ("Auto", "auto"), ("cuda", "cuda:0"), ("OpenCL:12", "opencl:12")];
    for (given, full) in names {
        assert_eq!(given.parse::<Choice>().unwrap().to_string(), full);
    }
}

#[test]
fn other_names_are_refused() {
    for name in ["", "gpu", "cpu:0", "auto:1", "cuda:", "cuda:-1", "cuda:+1", "cuda:0:0", "cuda0"] {
        assert_eq!(name.parse::<Choice>(), Err(UnknownDevice(name.into())));
    }
}

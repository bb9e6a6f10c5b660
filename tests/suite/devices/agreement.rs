//! A device gives the CPU's answers, and these tests would notice if it did not.

use super::{logged, run_on, standin, succeeded, take_log};
use crate::cases::read_cases;
use crate::random::{Mode, run_alike};
use crate::support::{Folder, Outcome, repository};

fn kernel_set(device: &str, folder: &Folder) -> Outcome {
    folder.mx(&["devices", "--check", "--device", device])
}

fn random_scripts(device: &str, count: u64, folder: fn() -> Folder) {
    let args = &["run", "test.mx", "--device", device, "--offload", "0"];
    run_alike(count, true, folder, &[Mode { launcher: &[], args, rounds: true }]);
}

fn oclgrind() -> Folder {
    Folder::new()
        .setting("OCL_ICD_VENDORS", "/usr/lib/oclgrind/liboclgrind-rt-icd.so")
        .setting("OCLGRIND_DATA_RACES", "1")
}

/// The kernel set must fail when the stand-in plants this fault.
fn assert_caught(fault: &str) {
    let Outcome { status, stdout, stderr } =
        kernel_set("cuda", &standin().setting("STANDIN_FAULT", fault));
    assert!(status == Some(1) && stdout.contains("FAILED"), "{stdout}{stderr}");
}

/// A script has many kernels and little work, so PoCL had better not optimise them.
fn hasty_pocl() -> Folder {
    Folder::new()
        .setting("POCL_WORK_GROUP_METHOD", "loops")
        .setting("POCL_EXTRA_BUILD_FLAGS", "-cl-opt-disable")
}

device_tests! {
    fn the_kernel_set_agrees_on_opencl() {
        succeeded(kernel_set("opencl", &Folder::new()));
    }

    fn the_kernel_set_agrees_on_cuda_and_compiles_with_the_real_nvrtc() {
        let real = std::env::var("MX_TEST_NVRTC")
            .expect("MX_TEST_NVRTC must name the folder that has libnvrtc.so.13");
        let folder = standin().setting("STANDIN_REAL_NVRTC", real);
        succeeded(kernel_set("cuda", &folder));
        let log = take_log(&folder);
        let kernels = logged(&log, "compile");
        assert!(kernels.len() >= 150, "only {} kernels", kernels.len());
        assert!(kernels.iter().all(|options| options.contains("--fmad=false")));
        assert_eq!(logged(&log, "real"), ["sm_80", "sm_90"].repeat(kernels.len()));
        // ptxas may spill a register or two by choice. The kernels that compute every function at
        // once, one for each float type, spill more.
        let spills = logged(&log, "spilled").into_iter().map(|bytes| bytes.parse().unwrap());
        let large: Vec<usize> = spills.filter(|&bytes| bytes > 32).collect();
        assert!(large.len() <= 4, "{large:?}");
    }

    fn oclgrind_finds_nothing_in_the_kernel_set() {
        assert!(succeeded(oclgrind().mx(&["devices"])).contains("Oclgrind"));
        let mut outcome = kernel_set("opencl", &oclgrind());
        // Its compiler counts warnings aloud, whatever it is told.
        let reports = outcome.stderr.lines().filter(|line| !line.ends_with(" generated."));
        outcome.stderr = reports.collect::<Vec<_>>().join("\n");
        succeeded(outcome);
    }

    fn the_cases_hold_on_opencl() {
        for file in std::fs::read_dir(repository("tests/cases")).unwrap() {
            let path = format!("tests/cases/{}", file.unwrap().file_name().display());
            read_cases(&path).iter().for_each(|case| case.check(&["--device", "opencl"]));
        }
    }

    fn random_scripts_agree_on_cuda() {
        random_scripts("cuda", 12, standin);
    }

    fn random_scripts_agree_on_opencl() {
        random_scripts("opencl", 4, hasty_pocl);
    }

    fn swapped_cublas_operands_are_caught() {
        let script = "save(\"-\", gpu([1, 2; 3, 4]) @ [0, 1; 0, 0])";
        let product = |folder| succeeded(run_on("cuda", &folder, script, &[]));
        assert_ne!(product(standin().setting("STANDIN_FAULT", "operands")), product(standin()));
        assert_caught("operands");
    }

    fn a_missing_barrier_is_caught() {
        assert_caught("barrier");
    }

    fn an_overrun_is_caught() {
        // The pool rounds other sizes up, and so keeps the guard page further away.
        let folder = standin().setting("STANDIN_FAULT", "overrun");
        let said = run_on("cuda", &folder, "print(max(rand(256, 256)))", &[]).stderr;
        assert!(said.contains("a kernel went outside its allocation"), "{said}");
        assert_caught("overrun");
    }

    fn each_rule_of_the_standin_fires() {
        succeeded(standin().execute("python3", &[&repository("tests/devices/standin/rules.py")], ""));
    }
}

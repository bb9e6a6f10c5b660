//! Each failure gives its cause and its remedy, and a session lives on after it.

use super::{libraries, logged, run_on, standin, succeeded, take_log};
use crate::support::{Folder, Outcome};

/// The stand-in, with only these of its libraries.
fn only(names: &[&str]) -> Folder {
    let folder = standin();
    for name in names {
        let library = format!("{}/{name}", libraries());
        std::os::unix::fs::symlink(library, folder.path().join(name)).unwrap();
    }
    let path = folder.path().to_owned();
    folder.setting("LD_LIBRARY_PATH", path)
}

#[track_caller]
fn assert_says(stderr: &str, phrases: &[&str]) {
    assert!(phrases.iter().all(|phrase| stderr.contains(phrase)), "lacks {phrases:?}:\n{stderr}");
    assert!(!stderr.contains("stand-in:"), "{stderr}");
}

/// A script must not start, a session must go on, and neither may take the CPU for the device.
#[track_caller]
fn cannot_open(device: &str, folder: Folder, phrases: &[&str]) {
    let Outcome { status, stdout, stderr } = run_on(device, &folder, "print(1)", &[]);
    assert_eq!((status, &*stdout), (Some(1), ""), "{stderr}");
    assert_says(&stderr, phrases);
    let session = folder.mx_with_input(&[], &format!("x = 20\n:device {device}\n:device\nx + 1\n"));
    assert_eq!(session.stdout, "cpu\n21\n");
    assert_says(&session.stderr, phrases);
}

/// After `mistake`, `A` must be as it was, and the device must still work.
#[track_caller]
fn survives(device: &str, folder: &Folder, mistake: &str, phrases: &[&str]) {
    let input = format!("A = gpu([1, 2; 3, 4])\n{mistake}\nprint(device(A), sum(A * 2))\n");
    let session = folder.mx_with_input(&["--device", device, "--offload", "0"], &input);
    assert_eq!(session.stdout, format!("{device}:0 20\n"), "{mistake}\n{}", session.stderr);
    assert_says(&session.stderr, phrases);
}

fn place_under_auto(folder: Folder) -> String {
    succeeded(run_on("auto", &folder, "print(device(rand(3, 3) + 1))", &[]))
}

device_tests! {
    fn no_driver() {
        cannot_open("cuda", only(&[]), &["no CUDA driver", "install NVIDIA's driver"]);
    }

    fn no_gpu() {
        cannot_open("cuda", standin().setting("STANDIN_DEVICES", "0"), &["found no device", "nvidia-smi"]);
    }

    fn no_nvrtc() {
        cannot_open("cuda", only(&["libcuda.so.1"]), &["NVRTC", "pip install"]);
    }

    fn a_driver_too_old() {
        for (version, named) in [("11040", "11.4"), ("12080", "12.8")] {
            let folder = standin().setting("STANDIN_DRIVER_VERSION", version);
            cannot_open("cuda", folder, &[named, "too old", "update NVIDIA's driver"]);
        }
    }

    fn no_opencl_driver() {
        let folder = Folder::new().setting("OCL_ICD_VENDORS", "absent.icd");
        cannot_open("opencl", folder, &["no OpenCL driver", "install"]);
    }

    fn a_wrong_device_number() {
        let folder = standin().setting("STANDIN_DEVICES", "2");
        cannot_open("cuda:2", folder, &["no device cuda:2", "choose from `cuda:0`", "`cuda:1`"]);
        cannot_open("opencl:9", Folder::new(), &["no device opencl:9", "choose from `opencl:0`"]);
    }

    fn out_of_device_memory() {
        let folder = standin().setting("STANDIN_MEMORY", "10000000");
        let phrases = ["1000×1000 f64", "on cuda:0", "work in batches"];
        survives("cuda", &folder, "B = rand(1000, 1000); C = rand(1000, 1000)", &phrases);
        // What a failed input took is free again.
        let input = "B = rand(1000, 1000); C = rand(1000, 1000)\nmax(rand(1100, 1000)) < 1\n";
        assert_eq!(folder.mx_with_input(&["--device", "cuda"], input).stdout, "true\n");
    }

    fn batches_of_a_matrix_that_the_device_cannot_hold() {
        let folder = standin().setting("STANDIN_MEMORY", "2000000");
        let script = "X = randperm(400000); total = 0
            for i in 0..8 { total += sum(X[i * 50000:(i + 1) * 50000] * 2) }
            print(total, device(X[:50000] * 2))";
        assert_eq!(succeeded(run_on("cuda", &folder, script, &[])), "159999600000 cuda:0\n");
    }

    fn an_index_out_of_range_in_a_kernel() {
        let mistakes = ["B = A[i64(A[:, 0] * 9 - 9), :]", "A[i64(A[:, 0] * 9 - 9), :] = 7"];
        for (device, folder) in [("cuda", standin()), ("opencl", Folder::new())] {
            for mistake in mistakes {
                survives(device, &folder, mistake, &["18", "out of range"]);
            }
        }
    }

    fn a_kernel_that_faults_is_reported() {
        let folder = standin().setting("STANDIN_FAULT", "overrun");
        let input = "x = 20\nmax(rand(256, 256))\n:device cpu\nx + 1\n";
        let session = folder.mx_with_input(&["--device", "cuda"], input);
        assert_eq!(session.stdout, "cpu\n21\n", "{}", session.stderr);
        assert!(session.stderr.contains("cuda:0 failed"), "{}", session.stderr);
    }

    fn products_need_no_cublas() {
        let folder = only(&["libcuda.so.1", "libnvrtc.so.13"]);
        let script = "A = gpu([1, 2; 3, 4]); B = A @ A; print(device(B), sum(B))";
        assert_eq!(run_on("cuda", &folder, script, &[]).stdout, "cuda:0 54\n");
        assert!(logged(&take_log(&folder), "product").is_empty());
    }

    fn auto_takes_a_gpu_if_there_is_one() {
        assert_eq!(place_under_auto(standin()), "cuda:0\n");
        // PoCL is there, but is no GPU.
        assert_eq!(place_under_auto(only(&[])), "cpu\n");
        assert_eq!(place_under_auto(standin().setting("STANDIN_DEVICES", "0")), "cpu\n");
    }
}

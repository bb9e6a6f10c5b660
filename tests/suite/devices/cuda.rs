//! What mx asks of CUDA, as the stand-in's log tells it.

use super::{logged, run_on, standin, succeeded, take_log};
use crate::support::{Folder, output};
use mx::ndarray::Array2;
use std::path::{Path, PathBuf};

/// Work on one column is large for the first, and small for the second.
const ROWS: [usize; 2] = [20_000, 3_000];
const COLS: usize = 8;

const BY_HAND: &str = "w -= 0.5 * X' @ (sigmoid(X @ w) - y) / rows(X)";
const WITH_GRAD: &str = "w -= 0.5 * grad(loss)(w)";

/// Trains at the default offload, on data that starts on the host.
fn trains_without_transfers(step: &str, rows: usize) {
    let data = Folder::new();
    let make = format!(
        "X = randn({rows}, {COLS}); save(\"X.npy\", X); save(\"y.npy\", f64(X[:, 0] > X[:, 1]))"
    );
    succeeded(run_on("cpu", &data, &make, &[]));
    let script = format!(
        "X = load(\"{0}/X.npy\"); y = load(\"{0}/y.npy\")
         fn loss(w) {{ z = X @ w; mean(softplus(z) - y * z) }}
         w = zeros(cols(X), 1)
         for step in 0..100 {{ {step} }}
         print(loss(w))",
        data.path().display()
    );
    let folder = standin().with("test.mx", &script);
    let loss = |printed: String| printed.trim().parse::<f64>().unwrap();
    let found = loss(succeeded(folder.mx(&["run", "test.mx", "--device", "cuda"])));
    assert!(found < 0.3 && (found - loss(output(&script, &[]))).abs() < 1e-9, "{found}");

    let log = take_log(&folder);
    let mut uploads: Vec<usize> = logged(&log, "upload").iter().flat_map(|n| n.parse()).collect();
    uploads.sort_by(|a, b| b.cmp(a));
    let (data, rest) = uploads.split_at(2);
    assert_eq!(data, [8 * rows * COLS, 8 * rows]);
    // The first weights, and a constant or two that the host makes before the loop.
    let most = 8 * if rows == ROWS[0] { COLS } else { rows };
    assert!(rest.len() <= 3 && rest.iter().all(|&bytes| bytes <= most), "{uploads:?}");
    let (training, after) =
        log.split_at(log.iter().position(|line| line.starts_with("download")).unwrap());
    let downloads = logged(after, "download");
    assert!(
        matches!(downloads[..], [bytes] if bytes.parse::<usize>().unwrap() <= 16),
        "{downloads:?}"
    );
    let work = |log| logged(log, "launch").len() + logged(log, "product").len();
    assert!(work(training) >= 200 && work(after) == 0, "{log:?}");
    assert!(logged(training, "allocate").len() < 30, "memory is not reused");
}

fn files_under(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else { return vec![path.into()] };
    entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect()
}

fn share_a_device_between_threads() {
    let options = mx::Options::new().time_limit(None).device("cuda").unwrap();
    let work = |k: usize| {
        let mut session = mx::Session::new(&options);
        session.set("A", Array2::from_elem((150, 150), k as f64)).unwrap();
        session.eval("for step in 0..5 { A += 1 }; B = A @ A'").unwrap();
        (k, session)
    };
    let sessions = std::thread::scope(|scope| {
        [0, 1, 2, 3].map(|k| scope.spawn(move || work(k))).map(|thread| thread.join().unwrap())
    });
    // Each is used, and then dropped, by a thread that has made no call yet.
    for (k, mut session) in sessions {
        let read = std::thread::spawn(move || session.eval("print(device(B), max(B))").unwrap());
        assert_eq!(read.join().unwrap().printed, format!("cuda:0 {}\n", 150 * (k + 5) * (k + 5)));
    }
    std::thread::spawn(move || drop(options)).join().unwrap();
}

device_tests! {
    fn logistic_regression_by_hand_stays_on_the_device() {
        ROWS.into_iter().for_each(|rows| trains_without_transfers(BY_HAND, rows));
    }

    fn logistic_regression_with_grad_stays_on_the_device() {
        ROWS.into_iter().for_each(|rows| trains_without_transfers(WITH_GRAD, rows));
    }

    fn a_column_or_a_boundary_does_not_move_the_whole_matrix() {
        let script = "U = ones(1000, 1000) * rand(1, 1); total = 0.0
            for step in 0..3 {
                U = U / U[5, 5]
                for i in 0..100 { U[i, 0] = 2 }
                total += sum(sort(U[:, 0]))
            }
            print(total)";
        let folder = standin().with("test.mx", script);
        assert_eq!(succeeded(folder.mx(&["run", "test.mx", "--device", "cuda"])), "3300\n");
        let log = take_log(&folder);
        let moved = [logged(&log, "upload"), logged(&log, "download")].concat();
        assert!(moved.iter().flat_map(|bytes| bytes.parse::<usize>()).sum::<usize>() < 50_000);
    }

    fn the_disk_cache_is_used_and_survives_damage() {
        let folder = standin();
        let compilations = || {
            let script = "print(sum(gpu([1, 2; 3, 4]) * 3))";
            assert_eq!(succeeded(run_on("cuda", &folder, script, &[])), "30\n");
            logged(&take_log(&folder), "compile").len()
        };
        let kernels = compilations();
        assert!(kernels > 0 && compilations() == 0);
        let damages: [fn(&mut Vec<u8>); 3] = [
            Vec::clear,
            |bytes| bytes.truncate(bytes.len() / 2),
            |bytes| *bytes.iter_mut().nth_back(40).unwrap() ^= 1,
        ];
        for damage in damages {
            for entry in files_under(&folder.path().join("cache")) {
                let mut bytes = std::fs::read(&entry).unwrap();
                damage(&mut bytes);
                std::fs::write(entry, bytes).unwrap();
            }
            assert_eq!([compilations(), compilations()], [kernels, 0]);
        }
        // Machine code for one GPU is of no use to another.
        let folder = folder.setting("STANDIN_CAPABILITY", "90");
        succeeded(folder.mx(&["run", "test.mx", "--device", "cuda", "--offload", "0"]));
        assert_eq!(logged(&take_log(&folder), "compile").len(), kernels);
    }

    fn tf32_is_used_only_when_asked_for() {
        // TF32 has no room for the 1.
        let script = "A = gpu(f32([4097, 0; 0, 1])); print((A @ gpu(eye(2, dtype=f32)))[0, 0])";
        for (flags, kind, entry) in [(&[][..], "f32", "4097\n"), (&["--tf32"], "tf32", "4096\n")] {
            let folder = standin();
            assert_eq!(succeeded(run_on("cuda", &folder, script, flags)), entry);
            assert_eq!(logged(&take_log(&folder), "product"), [kind]);
        }
    }

    fn a_second_gpu_of_another_generation_works() {
        // The second is newer than NVRTC, so it needs PTX.
        for capability in ["75", "130"] {
            let folder =
                standin().setting("STANDIN_DEVICES", "2").setting("STANDIN_CAPABILITY", capability);
            let script = "A = gpu([1, 2; 3, 4]); print(device(A), sum(A @ A + 1))";
            assert_eq!(succeeded(run_on("cuda:1", &folder, script, &[])), "cuda:1 58\n");
        }
    }

    fn threads_share_a_device() {
        if std::env::var_os("STANDIN_LOG").is_some() {
            return share_a_device_between_threads();
        }
        // The library path is read when a process starts, so this test starts itself again.
        let (folder, name) = (standin(), "devices::cuda::threads_share_a_device");
        succeeded(folder.execute(std::env::current_exe().unwrap(), &[name, "--ignored"], ""));
        assert_eq!(logged(&take_log(&folder), "product").len(), 4);
    }
}

//! Holds the first device of each kind that the machine has to the contract of `Driver`.

use super::super::*;
use crate::backend::gpu::driver::{Allocation, Driver, Param, Product, Strided};
use crate::value::DType;
use bytemuck::{Pod, cast_slice, cast_slice_mut};

fn each_driver(test: impl Fn(&dyn Driver)) {
    let opened = [CUDA, OPENCL].map(|family| (family.entry?.open)(0, Settings::default()).ok());
    let tested = opened.iter().flatten().map(|driver| test(&**driver)).count();
    assert!(tested > 0, "no device was found");
}

fn whole(driver: &dyn Driver, kernel: &str) -> String {
    let dialect = include_str!("../../gpu/dialect.h");
    format!("#define GROUP {}\n{dialect}{kernel}", driver.info().group_size)
}

fn uploaded<T: Pod>(driver: &dyn Driver, entries: &[T]) -> Allocation {
    let memory = driver.allocate(size_of_val(entries)).unwrap().unwrap();
    driver.upload(&memory, cast_slice(entries)).unwrap();
    memory
}

fn downloaded<T: Pod>(driver: &dyn Driver, from: &Allocation, skip: usize, len: usize) -> Vec<T> {
    let mut entries = vec![T::zeroed(); len];
    driver.download(from, skip * size_of::<T>(), cast_slice_mut(&mut entries)).unwrap();
    entries
}

const ADD: &str = "KERNEL(GLOBAL i64 *sum, GLOBAL const i64 *term, i64 times, i64 count) {
    EACH(k, count) sum[k] += times * term[k];
}";

#[test]
#[ignore = "needs a device"]
fn an_upload_keeps_nothing_of_its_source() {
    each_driver(|driver| {
        for len in [2, 1000, 1 << 20] {
            let mut entries = Vec::from_iter(0..len as u32);
            let (first, second) = (uploaded(driver, &entries), uploaded(driver, &vec![0u32; len]));
            entries.fill(7);
            driver.copy(&first, &second, 4 * len).unwrap();
            drop(first);
            assert!(downloaded::<u32>(driver, &second, 1, len - 1).into_iter().eq(1..len as u32));
        }
    });
}

#[test]
#[ignore = "needs a device"]
fn long_queues_from_several_threads_run_in_order() {
    each_driver(|driver| {
        let kernel = driver.compile(&whole(driver, ADD)).unwrap();
        let work = |times: i64| {
            let [sum, term] = [(); 2].map(|()| uploaded(driver, &[0i64; 3]));
            for turn in 1..=300i64 {
                driver.upload(&term, cast_slice(&[turn; 3])).unwrap();
                let (times, count) = (Param::Word(times as u64), Param::Word(3));
                let params = [Param::Memory(&sum), Param::Memory(&term), times, count];
                driver.launch(&kernel, 1, &params).unwrap();
            }
            assert_eq!(downloaded::<i64>(driver, &sum, 0, 3), [times * 45_150; 3]);
            // A thread that has made no other call can free memory.
            std::thread::spawn(|| drop(sum)).join().unwrap();
        };
        std::thread::scope(|scope| {
            for times in [1, -2, 1 << 40] {
                scope.spawn(move || work(times));
            }
        });
    });
}

#[test]
#[ignore = "needs a device"]
fn a_product_and_a_sum_round_apart() {
    each_driver(|driver| {
        let source = "KERNEL(GLOBAL f32 *x) { EACH(k, 1) x[0] = x[0] * x[1] + x[2]; }";
        let kernel = driver.compile(&whole(driver, source)).unwrap();
        let x = uploaded(driver, &[1.0 + f32::EPSILON, 1.0 - f32::EPSILON, -1.0]);
        driver.launch(&kernel, 1, &[Param::Memory(&x)]).unwrap();
        assert_eq!(downloaded::<f32>(driver, &x, 0, 1), [0.0]);
    });
}

#[test]
#[ignore = "needs a device"]
fn a_device_outlives_a_bad_kernel_and_a_lack_of_room() {
    each_driver(|driver| {
        let refused = driver.compile(&whole(driver, "KERNEL(GLOBAL f32 *x) { x[0] = nonesuch; }"));
        assert!(
            matches!(refused, Err(DeviceError::Compile { log, .. }) if log.contains("nonesuch"))
        );
        assert!(driver.allocate(1 << 50).unwrap().is_none());
        assert_eq!(downloaded::<u8>(driver, &uploaded(driver, &[5u8]), 0, 1), [5]);
    });
}

#[test]
#[ignore = "needs a device"]
fn the_vendors_products_match_plain_loops() {
    each_driver(|driver| {
        let mut random = fastrand::Rng::with_seed(3);
        let entries = Vec::from_iter((0..128).map(|_| f64::from(random.i8(..))));
        let memory = &uploaded(driver, &entries);
        for _ in 0..300 {
            let [rows, depth, cols] = [(); 3].map(|()| random.usize(1..5));
            let [a, b] = [[rows, depth], [depth, cols]].map(|[rows, cols]| {
                let strides = [[cols, 1], [1, rows], [9, 1], [1, 9]][random.usize(..4)];
                Strided { memory, offset: random.usize(..60), strides }
            });
            let c = &uploaded(driver, &[f64::NAN; 16]);
            let product = Product { dtype: DType::F64, rows, depth, cols, a, b, c };
            let queued = driver.product(&product).unwrap();
            assert_eq!(queued, driver.info().id.starts_with("cuda"));
            let at = |of: Strided, i, j| entries[of.offset + i * of.strides[0] + j * of.strides[1]];
            let sum = |k| (0..depth).map(|l| at(a, k / cols, l) * at(b, l, k % cols)).sum::<f64>();
            let found = downloaded::<f64>(driver, c, 0, rows * cols);
            assert!(!queued || found.into_iter().eq((0..rows * cols).map(sum)));
        }
    });
}

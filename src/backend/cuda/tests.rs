use super::layout::{Call, Stored, plan};
use super::nvrtc::{Compiler, Target};
use crate::backend::gpu::driver::{Allocation, Product, Strided};
use crate::backend::gpu::{SetupError, Version};
use crate::value::DType;

fn planned(
    dtype: DType,
    [rows, depth, cols]: [usize; 3],
    strides: [[usize; 2]; 2],
) -> Option<Call> {
    let memory: &Allocation = &(Box::new(()) as _);
    let [a, b] = strides.map(|strides| Strided { memory, offset: 0, strides });
    plan(&Product { dtype, rows, depth, cols, a, b, c: memory })
}

/// Entry `[i, j]` of an operand of this shape, by the rules of reference BLAS.
fn entry(memory: &[i64], stored: Stored, shape: [i32; 2], [i, j]: [i32; 2]) -> i64 {
    assert!(stored.leading >= shape[usize::from(stored.transposed)]);
    let (row, col) = if stored.transposed { (j, i) } else { (i, j) };
    memory[(row + col * stored.leading) as usize]
}

fn reference_blas(call: Call, a: &[i64], b: &[i64]) -> Vec<i64> {
    match call {
        Call::Gemm { m, n, k, b: left, a: right } => {
            let term = |i, j, l| entry(b, left, [m, k], [i, l]) * entry(a, right, [k, n], [l, j]);
            (0..m * n).map(|at| (0..k).map(|l| term(at % m, at / m, l)).sum()).collect()
        }
        Call::Gemv { swapped, m, n, matrix, step } => {
            assert!(step > 0);
            let (entries, x) = if swapped { (b, a) } else { (a, b) };
            let shape = if matrix.transposed { [n, m] } else { [m, n] };
            let term = |i, l| entry(entries, matrix, shape, [i, l]) * x[(l * step) as usize];
            (0..shape[0]).map(|i| (0..shape[1]).map(|l| term(i, l)).sum()).collect()
        }
    }
}

#[test]
fn every_plan_multiplies_its_views() {
    let mut random = fastrand::Rng::with_seed(7);
    let [a, b] = [(); 2].map(|()| Vec::from_iter((0..64).map(|_| random.i64(-999..999))));
    let mut plans = 0;
    for _ in 0..20_000 {
        let sizes @ [rows, depth, cols] = [(); 3].map(|()| random.usize(1..5));
        let strides @ [s, t] =
            [[(); 2]; 2].map(|two| two.map(|()| [0, 1, 1, 1, 2, 3, 4, 7][random.usize(..8)]));
        let Some(call) = planned(DType::F32, sizes, strides) else { continue };
        let term = |i, j, l| a[i * s[0] + l * s[1]] * b[l * t[0] + j * t[1]];
        let sums =
            (0..rows * cols).map(|at| (0..depth).map(|l| term(at / cols, at % cols, l)).sum());
        assert_eq!(
            reference_blas(call, &a, &b),
            sums.collect::<Vec<i64>>(),
            "{sizes:?} {strides:?}"
        );
        plans += 1;
    }
    assert!(plans > 2000, "{plans}");
}

#[test]
fn whole_sliced_and_transposed_operands_have_plans() {
    let layouts = |rows, cols| [[cols, 1], [1, rows], [cols + 5, 1], [1, rows + 5]];
    for sizes @ [rows, depth, cols] in
        (0..8).map(|bits| [0, 1, 2].map(|at| 1 + (bits >> at & 1) * (at + 2)))
    {
        for (a, b) in
            layouts(rows, depth).into_iter().flat_map(|a| layouts(depth, cols).map(|b| (a, b)))
        {
            let call = planned(DType::F64, sizes, [a, b]).unwrap();
            assert_eq!(matches!(call, Call::Gemv { .. }), rows == 1 || cols == 1);
        }
    }
}

#[test]
fn what_blas_cannot_describe_has_no_plan() {
    let over = 1 << 31;
    assert_eq!(planned(DType::U8, [2, 2, 2], [[2, 1], [2, 1]]), None);
    assert_eq!(planned(DType::F32, [2, 2, 2], [[0, 1], [2, 1]]), None);
    assert_eq!(planned(DType::F32, [2, 2, 2], [[8, 2], [2, 1]]), None);
    assert_eq!(planned(DType::F32, [2, 2, 2], [[over, 1], [2, 1]]), None);
    assert_eq!(planned(DType::F32, [over, 2, 2], [[2, 1], [2, 1]]), None);
    assert_eq!(planned(DType::F32, [1, over, 1], [[over, 1], [1, 1]]), None);
}

#[test]
fn the_target_is_the_nearest_that_the_device_runs() {
    let version = Version(13, 0);
    let compiler = Compiler { version, driver: version, architectures: vec![75, 80, 90, 120] };
    assert_eq!(compiler.target(Version(9, 0)).unwrap(), Target::Cubin(90));
    assert_eq!(compiler.target(Version(10, 3)).unwrap(), Target::Ptx(90));
    assert_eq!(compiler.target(Version(13, 0)).unwrap(), Target::Ptx(120));
    assert!(matches!(compiler.target(Version(7, 0)), Err(SetupError::OldDevice { .. })));
}

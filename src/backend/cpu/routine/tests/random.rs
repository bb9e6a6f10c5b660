use super::*;
use crate::backend::cpu::routine::random::philox;
use Routine::*;

/// From Random123's `kat_vectors`.
#[test]
fn philox_gives_the_published_answers() {
    assert_eq!(philox([0; 4], [0; 2]), [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]);
    assert_eq!(philox([!0; 4], [!0; 2]), [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]);
    assert_eq!(
        philox([0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344], [0xa4093822, 0x299f31d0]),
        [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1]
    );
}

#[test]
fn the_first_draw_is_the_top_bits_of_the_first_block() {
    let mut runner = Runner::new(1);
    let expected = (0xe169c58d_6627e8d5_u64 >> 11) as f64 / 2f64.powi(53);
    assert_same(&runner.one(Uniform, args![1, 1]), &column(&[expected]));
    runner.run(Seed, args![0]).unwrap();
    runner.dtype = DType::F32;
    assert_same(&runner.one(Uniform, args![1, 1]), &column(&[0xe169c5 as f32 / 16777216.0]));
}

#[test]
fn draws_depend_on_the_seed_and_counter_alone() {
    let draws = [
        (Uniform, args![70_001, 2]),
        (Normal, args![70_001, 1]),
        (RandInt, args![70_001, 1, i64::MIN, 1]),
        (RandPerm, args![70_001]),
    ];
    for (routine, args) in draws {
        let (first, mut runner) = (Runner::new(1).one(routine, args.clone()), Runner::new(3));
        assert_same(&runner.one(routine, args.clone()), &first);
        assert_ne!(list::<f64>(&runner.one(routine, args.clone())), list::<f64>(&first));
        runner.run(Seed, args![1]).unwrap();
        assert_ne!(list::<f64>(&runner.one(routine, args.clone())), list::<f64>(&first));
        runner.run(Seed, args![0]).unwrap();
        assert_same(&runner.one(routine, args), &first);
    }
}

#[test]
fn draws_have_their_distributions() {
    let mut runner = Runner::new(2);
    let mut moments = |routine, args, expected: [f64; 4]| {
        let all = list::<f64>(&runner.one(routine, args));
        let moment = |power| all.iter().map(|x| x.powi(power)).sum::<f64>() / all.len() as f64;
        assert_close(&column(&[1, 2, 3, 4].map(moment)), &column(&expected), 0.02);
    };
    moments(Uniform, args![200_000, 1], [1.0 / 2.0, 1.0 / 3.0, 1.0 / 4.0, 1.0 / 5.0]);
    moments(Normal, args![200_000, 1], [0.0, 1.0, 0.0, 3.0]);
    moments(RandInt, args![200_000, 1, -1, 2], [0.0, 2.0 / 3.0, 0.0, 2.0 / 3.0]);

    // Scaling a word to 3 × 2^62 values without retries would hit every third one twice as often.
    let wide = list::<i64>(&runner.one(RandInt, args![30_000, 1, i64::MIN, 1i64 << 62]));
    let thirds = wide.iter().filter(|x| x.abs_diff(i64::MIN) % 3 == 0).count();
    assert!((9_600..10_400).contains(&thirds), "{thirds}");

    let mut counts = std::collections::HashMap::new();
    for _ in 0..6000 {
        *counts.entry(list::<i64>(&runner.one(RandPerm, args![3]))).or_insert(0) += 1;
    }
    assert_eq!(counts.len(), 6);
    for (order, count) in counts {
        assert!((0..3).all(|k| order.contains(&k)) && (880..1120).contains(&count));
    }
    assert!(runner.message(RandInt, args![1, 1, 3, 3]).contains("low < high"));
}

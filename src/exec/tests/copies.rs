//! What is copied, and what the profile says of it.

use super::*;

const N: usize = 100;
const ROW: usize = 8 * N;

/// Runs `body` on `%a`, an N×N matrix that nothing else holds. Also gives the bytes allocated.
fn on_matrix(body: &str) -> (Vec<Vec<f64>>, usize) {
    let mut bench = Bench::new("%a: f64[_, _], %n: int", body);
    let results = bench.run(vec![counting(N, N), (N as i64).into()]).unwrap();
    (all_entries(&results), bench.context.memory.requested())
}

fn expected(entry: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    (0..N * N).map(|index| entry(index / N, index % N)).collect()
}

#[test]
fn writes_through_loops_branches_and_calls_copy_nothing() {
    let (results, bytes) = on_matrix(
        "%r: f64[_, _] = loop %0, %n, %1, %a (%i: int, %m: f64[_, _]) {
            %early: bool = binary.lt %i, %3
            %next: f64[_, _] = if %early {
                %set: f64[_, _] = call @mark, %m, %i
                yield %set
            } else {
                %end: int = binary.add %i, %1
                %added: f64[_, _] = update.add %m, %half, %i, %end, %1, %0, %n, %1
                yield %added
            }
            yield %yes, %next
        }
        return %r
        }
        fn @mark(%m: f64[_, _], %i: int) {
        %r: f64[_, _] = set %m, %i, %i, %i
        return %r",
    );
    let entry = |i: usize, j| match (i * N + j) as f64 {
        old if i >= 3 => old + 0.5,
        _ if i == j => i as f64,
        old => old,
    };
    assert_eq!((&results[0], bytes), (&expected(entry), 0));
}

#[test]
fn a_matrix_that_is_still_needed_is_copied_once() {
    let (results, bytes) = on_matrix(
        "%r: f64[_, _] = loop %0, %n, %1, %a (%i: int, %m: f64[_, _]) {
            %next: f64[_, _] = set %m, %i, %0, %half
            yield %yes, %next
        }
        return %r, %a",
    );
    assert_eq!(results[0], expected(|i, j| if j == 0 { 0.5 } else { (i * N + j) as f64 }));
    assert_eq!((&results[1], bytes), (&expected(|i, j| (i * N + j) as f64), N * ROW));
}

#[test]
fn swapping_rows_copies_only_rows() {
    let (results, bytes) = on_matrix(
        "%first: f64[1, _] = slice %a, %0, %1, %1, %0, %n, %1
        %third: f64[1, _] = slice %a, %2, %3, %1, %0, %n, %1
        %b: f64[_, _] = update.assign %a, %third, %0, %1, %1, %0, %n, %1
        %c: f64[_, _] = update.assign %b, %first, %2, %3, %1, %0, %n, %1
        return %c",
    );
    let entry = |i, j| (if i <= 2 { 2 - i } else { i } * N + j) as f64;
    assert_eq!((&results[0], bytes), (&expected(entry), 2 * ROW));
}

#[test]
fn a_broadcast_view_and_a_view_in_a_list_cost_their_own_entries() {
    let (results, bytes) = on_matrix(
        "%row: f64[1, _] = slice %a, %1, %2, %1, %0, %n, %1
        %kept: list(f64[_, _]) = list.new %row
        %rows: f64[_, _] = broadcast.rows %row, %n, %n
        %r: f64[_, _] = update.sub %a, %rows
        return %r, %kept",
    );
    assert_eq!(results[0], expected(|i, _| (i * N) as f64 - N as f64));
    assert_eq!((results[1][1], bytes), (N as f64 + 1.0, 2 * ROW));
}

#[test]
fn values_are_freed_as_soon_as_they_are_dead() {
    let mut bench = Bench::new(
        "%n: int",
        "%unused: f64[_, _] = uniform %n, %n
        %other_branch: f64[_, _] = uniform %n, %n
        if %yes {
            %in_loop: f64[_, _] = uniform %n, %n
            loop %0, %2, %1 (%i: int) {
                %x: float = get %in_loop, %i, %i
                yield %yes
            }
            %last: f64[_, _] = uniform %n, %n
        } else {
            %rows: int = rows %other_branch
        }",
    );
    bench.run(vec![(N as i64).into()]).unwrap();
    assert_eq!(bench.context.memory.peak(), N * ROW);
}

#[test]
fn the_profile_charges_library_work_to_the_calling_line() {
    let mut bench = Bench::new(
        "%a: f64[_, _]",
        "%b: f64[_, _] = binary.add %a, %1
        %c: f64[_, _] = call @twice, %b
        return %a, %b, %c
        }
        fn @twice(%m: f64[_, _]) {
        %d: f64[_, _] = binary.add %m, %m
        %e: f64[_, _] = binary.add %d, %m
        return %e",
    );
    let library =
        bench.sources.add_library("library", &bench.sources.text(Default::default()).clone());
    for instruction in &mut bench.program.functions[1].body.instructions {
        instruction.site.span.source = library;
    }
    bench.profile = Some(Profile::default());
    bench.run(vec![counting(N, N)]).unwrap();
    let profile = bench.profile.unwrap();
    assert_eq!(
        (profile.total().kernels, profile.total().bytes),
        (3, bench.context.memory.requested())
    );
    let report = profile.report(&bench.sources);
    assert!(report.contains("80.0 kB        1  t:9   %b: f64"), "{report}");
    assert!(report.contains(" 2  t:10  %c: f64") && !report.contains("library"), "{report}");
    assert!(report.contains("peak matrix memory: "));
}

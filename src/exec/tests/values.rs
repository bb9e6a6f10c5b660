//! Views, containers and text.

use super::*;

#[test]
fn views_allocate_nothing() {
    let mut bench = Bench::new(
        "%a: f64[2, 3]",
        "%r: f64[3, 2] = reshape.by_row %a, %3, %2
        %t: f64[3, 2] = transpose %a
        %c: f64[2, 3] = reshape.by_column %t, %2, %3
        %s: f64[2, 1] = slice %a, %0, %2, %1, %1, %3, %2
        %b: f64[2, 2] = broadcast.columns %s, %2, %2
        return %r, %t, %c, %b",
    );
    let results = all_entries(&bench.run(vec![counting(2, 3)]).unwrap());
    assert_eq!(results[0], [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]);
    assert_eq!(results[1], [0.0, 3.0, 1.0, 4.0, 2.0, 5.0]);
    assert_eq!(results[2], [0.0, 2.0, 4.0, 1.0, 3.0, 5.0]);
    assert_eq!(results[3], [1.0, 1.0, 4.0, 4.0]);
    assert_eq!(bench.context.memory.requested(), 0);
}

#[test]
fn a_view_is_stored_when_it_must_be() {
    let results = run("%a: f64[2, 3] = const [0, 1, 2; 3, 4, 5]
        %c: f64[3, 2] = reshape.by_column %a, %3, %2
        %f: u8[2, 2] = fill %3, %2, %2
        %g: u8[2, 2] = set %f, %1, %0, %1
        return %c, %f, %g");
    let expected = [vec![0.0, 4.0, 3.0, 2.0, 1.0, 5.0], vec![3.0; 4], vec![3.0, 3.0, 1.0, 3.0]];
    assert_eq!(all_entries(&results), expected);
}

#[test]
fn entries_of_a_view_are_read_and_written_where_they_lie() {
    let mut bench = Bench::new(
        "%a: f64[3, 4]",
        "%s: f64[2, 2] = slice %a, %1, %3, %1, %0, %3, %2
        %t: f64[2, 2] = transpose %s
        %x: float = get %t, %1, %0
        %u: f64[2, 2] = set %t, %0, %1, %x
        %zeros: f64[2, 2] = fill %0, %2, %2
        %one: f64[2, 2] = set %zeros, %0, %1, %half
        %ints: i32[1, 2] = const [7, 8]
        %i: int = get %ints, %0, %1
        return %u, %one, %i",
    );
    let expected = [vec![4.0, 6.0, 6.0, 10.0], vec![0.0, 0.5, 0.0, 0.0], vec![8.0]];
    assert_eq!(all_entries(&bench.run(vec![counting(3, 4)]).unwrap()), expected);
}

#[test]
fn lists_are_values() {
    let results = run("%a: list(int) = list.new %1, %2
        %b: list(int) = list.append %a, %3
        %c: list(int), %old: int = list.swap %b, %0, %0
        %d: list(int), %last: int = list.pop %c
        %item: int = list.item %b, %1
        %len: int = list.len %d
        %all: pack = pack %old, %last, %item, %len
        return %a, %b, %d, %all");
    let expected = [vec![1.0, 2.0], vec![1.0, 2.0, 3.0], vec![0.0, 2.0], vec![1.0, 3.0, 2.0, 2.0]];
    assert_eq!(all_entries(&results), expected);
}

#[test]
fn adjoints_add_up_through_packs() {
    let results = run("%m: f32[1, 2] = const [1, 2]
        %l: list(f32[1, 2]) = list.new %m
        %p: pack = pack %half, %3, %l
        %zeros: pack = zeros_like %p
        %twice: pack = accumulate %p, %p
        %same: pack = accumulate %twice, %zeros
        %nothing: pack = placeholder
        %other: pack = accumulate %nothing, %same
        %x: float, %i: int, %items: list(f32[1, 2]) = unpack %other
        return %zeros, %other, %items");
    assert_eq!(all_entries(&results), [vec![0.0; 4], vec![1.0, 3.0, 2.0, 4.0], vec![2.0, 4.0]]);
}

#[test]
fn a_deep_tape_needs_no_deep_stack() {
    let results = run("%n: int = const 100000
        %first: pack = pack %half
        %tape: pack = loop %0, %n, %1, %first (%i: int, %inner: pack) {
            %outer: pack = pack %half, %inner
            yield %yes, %outer
        }
        %zeros: pack = zeros_like %tape
        %sum: pack = accumulate %zeros, %tape
        %x: float, %rest: pack = unpack %sum
        return %x");
    assert_eq!(entries(&results[0]), [0.5]);
}

#[test]
fn text_is_formatted_joined_and_printed() {
    let mut bench = Bench::new(
        "",
        r#"%x: string = format %half, spec=">6.2f"
        %y: string = format %yes
        %xy: string = binary.add %x, %y
        %line: string = concat %xy, %y, %x
        print %line"#,
    );
    bench.run(vec![]).unwrap();
    assert_eq!(bench.printed, b"  0.50truetrue  0.50\n");
}

#[test]
fn files_take_their_options_and_the_standard_streams() {
    let mut bench = Bench::new(
        "",
        r#"%stream: string = const "-"
        %b: string = const "b"
        %m: i64[_, _] = load %stream, column=%b
        save %stream, %m, name=%b"#,
    );
    bench.run(vec![]).unwrap();
    assert_eq!(bench.printed, b"b\n2\n4\n");
}

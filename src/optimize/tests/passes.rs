use super::{check, in_main, optimised, outline, read, read_with_sources};
use crate::ir::{Id, MAX_BLOCK_DEPTH, Renaming, Size, Type};
use crate::optimize::{Target, explain, run};

#[test]
fn constants_fold_but_errors_and_float_identities_stay() {
    check(
        "%big: int = const 9223372036854775807
        %p: int = binary.add %ten, %one
        %q: int = binary.add %big, %one
        %r: int = binary.floor_div %p, %zero
        %s: int = binary.mul %i, %one
        %nought: float = cast %zero
        %t: float = binary.add %x, %nought
        %yes: bool = binary.lt %ten, %p
        require %yes
        %u: float = if %yes {
          %e: float = unary.exp %t
          yield %e
        } else {
          yield %y
        }
        require %c
        require %c
        return %s, %u",
        "add floor_div add exp require",
    );
}

#[test]
fn a_flag_that_a_loop_never_changes_is_not_tested() {
    check(
        "%set: bool = const true
        %after: bool = loop %zero, %n, %one, %set (%j: int, %flag: bool) {
          %still: bool = const true
          yield %c, %still
        }
        require %after",
        "",
    );
}

#[test]
fn products_are_merged_but_not_across_a_clock_or_into_a_written_matrix() {
    let twice = |between: &str, after: &str| {
        format!("%p: M = matmul %a, %b\n{between}\n%q: M = matmul %a, %b\n{after}")
    };
    check(&twice("", "return %p, %q"), "matmul");
    check(&twice("%t: float = clock", "return %p, %q"), "matmul clock matmul");
    check(&twice("", "%r: M = set %q, %i, %i, %x\nreturn %p, %r"), "matmul matmul set");
}

#[test]
fn sizes_are_read_before_an_update_and_store_nothing() {
    check(
        "%e: M = unary.exp %b
        %t: M = transpose %e
        %w: M = set %a, %i, %i, %x
        %p: int = rows %t
        %q: int = rows %w
        return %p, %q, %w",
        "rows cols set",
    );
}

#[test]
fn a_derivative_leaves_no_packs_or_fills() {
    check(
        "%saved: pack = pack %a, %x
        %m: M, %s: float = unpack %saved
        %seed: M = fill %s, %i, %n
        %turned: M = transpose %seed
        %g: M = binary.mul %turned, %m
        %total: M = binary.add %g, %b
        return %total",
        "[store]",
    );
}

#[test]
fn a_placeholder_is_not_added_as_a_matrix() {
    check(
        "%none: M = placeholder\n%sum: M = accumulate %none, %a\nreturn %sum",
        "placeholder accumulate",
    );
}

#[test]
fn a_warning_does_not_stand_for_an_error() {
    check("require %c, code=\"W0005\"\nrequire %c\nrequire %c", "require require");
}

#[test]
fn invariant_work_runs_once_and_only_where_the_loop_would_run_it() {
    let looped = |end: &str, first: &str| {
        format!(
            "%r: M = loop %zero, {end}, %one, %b (%j: int, %m: M) {{
              {first}
              %s: float = unary.sqrt %x
              %t: M = transpose %a
              %p: M = matmul %t, %a
              %k: int = binary.add %i, %n
              %q: M = binary.mul %m, %s
              %next: M = matmul %p, %q
              yield %c, %next
            }}
            return %r"
        )
    };
    check(&looped("%n", ""), "lt if {sqrt transpose matmul add loop {[store] matmul}} {}");
    check(&looped("%ten", ""), "sqrt transpose matmul add loop {[store] matmul}");
    check(
        &looped("%ten", "%ok: bool = binary.lt %j, %n\nrequire %ok"),
        "sqrt transpose placeholder loop {lt require if {matmul add} {} [store] matmul}",
    );
    check(
        &looped("%ten", "%now: float = clock"),
        "loop {clock sqrt transpose matmul add [store] matmul}",
    );
}

#[test]
fn inlined_instructions_remember_their_calls() {
    let program = optimised(
        &(in_main("call @outer, %c")
            + "\nfn @outer(%p: bool) {\ncall @inner, %p\n}\nfn @inner(%q: bool) {\nrequire %q\n}"),
    );
    assert_eq!(outline(&program), "require");
    let outer = program.functions[0].body.instructions[0].site.inlined.as_ref().unwrap();
    let inner = outer.inner.as_ref().unwrap();
    assert_eq!((&*outer.function, &*inner.function), ("outer", "inner"));
    assert!(outer.span.start < inner.span.start && inner.inner.is_none());
}

#[test]
fn a_doubling_tree_of_calls_stays_small() {
    let mut text = in_main("%r: float = call @f0, %x\nreturn %r");
    for (level, next) in (0..40).zip(1..) {
        text += &format!(
            "\nfn @f{level}(%v: float) {{
            %p: float = call @f{next}, %v
            %q: float = call @f{next}, %p
            return %q
            }}"
        );
    }
    text += "\nfn @f40(%v: float) {\n%p: float = unary.sin %v\nreturn %p\n}";
    let mut size = 0;
    optimised(&text).functions.iter().for_each(|function| function.body.walk(&mut |_| size += 1));
    assert!((40..10_000).contains(&size), "{size}");
}

#[test]
fn inlining_keeps_to_the_depth_limit() {
    let nested =
        |depth, inside: &str| "if %c {\n".repeat(depth) + inside + &"\n} else {\n}".repeat(depth);
    let main = in_main(&nested(MAX_BLOCK_DEPTH - 5, "call @f, %c"));
    let text = format!("{main}\nfn @f(%c: bool) {{\n{}\n}}", nested(10, "require %c"));
    assert_eq!(optimised(&text).functions.len(), 2);
}

#[test]
fn a_copy_renames_the_sizes_in_its_types() {
    let mut program = read(
        "fn @main(%a: M) {\n%e: f64[%n, 1] = unary.exp %a\n%n: int = rows %e\nreturn %e, %n\n}",
    );
    let body = program.functions[0].body.clone();
    let mut renaming = Renaming::default();
    renaming.insert(body.params[0], body.params[0]);
    let copy = renaming.clone_block(&body, &mut program);
    let [matrix, rows]: [Id; 2] = copy.results[..].try_into().unwrap();
    assert!(!body.results.contains(&rows));
    assert!(matches!(program.ty(matrix), Type::Matrix(_, [size, _]) if *size == Size::from(rows)));
    assert_eq!(copy.free_values(), body.params);
}

#[test]
fn the_plan_shows_formulas_and_what_runs_in_place() {
    let (mut program, sources) = read_with_sources(
        "fn @main(%a: f64[3, 4], %b: f64[3, 4]) {
        %two: float = const 2.0
        %d: f64[3, 4] = binary.sub %a, %b
        %e: f64[3, 4] = binary.mul %two, %d
        %s: float = aggregate.sum.whole %d
        %t: f64[4, 3] = transpose %b
        %p: f64[3, 3] = matmul %e, %t
        return %s, %p
        }",
    );
    run(&mut program, true, Target::Cpu);
    assert_eq!(
        explain(&program, &sources, None, false, &|_, _| "on the cpu".into()),
        "test:4-6: 3 operations fused into one pass over 3×4 f64, on the cpu
  reads _1, _2
  with _3 = _1 - _2
  stores _4 = 2 * _3, in place of _1
  aggregates _5 = sum(_3)
test:8: _6 = matmul(_4, _2'), 3×3 f64, on the cpu
"
    );
}

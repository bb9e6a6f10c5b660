use super::{check, in_main, optimised, outline, read};
use crate::ir::Op;
use crate::optimize::{Target, run};

#[test]
fn without_optimisation_each_instruction_is_a_kernel() {
    let mut program = read(&in_main(
        "%p: M = binary.add %a, %x
        %unused: M = binary.add %a, %x
        %s: float = aggregate.sum.whole %p
        %t: float = binary.add %s, %s
        %q: M = update.add %p, %t, %zero, %i, %one, %zero, %n, %one",
    ));
    run(&mut program, false, Target::Cpu);
    assert_eq!(outline(&program), "[store] [store] [sum] add [update]");
}

#[test]
fn an_optimiser_step_is_one_pass_despite_its_checks() {
    check(
        "%w2: M, %m2: M = loop %zero, %n, %one, %a, %a (%j: int, %w: M, %m: M) {
          %g: M = binary.sub %w, %b
          %kept: M = binary.mul %x, %m
          %p: int = rows %g
          %q: int = rows %kept
          %same: bool = binary.eq %p, %q
          require %same
          %m1: M = binary.add %kept, %g
          %step: M = unary.sqrt %m1
          %w1: M = update.sub %w, %step
          yield %c, %w1, %m1
        }
        return %w2",
        "loop {rows rows eq require [store store]}",
    );
}

#[test]
fn aggregates_of_the_same_inputs_share_a_pass() {
    check(
        "%p: M = binary.squared_diff %a, %b
        %s1: float = aggregate.mean.whole %p
        %t1: float = binary.add %x, %s1
        %q: M = binary.sub %a, %b
        %tall: M = aggregate.max.rows %q
        %s2: float = aggregate.mean.whole %tall
        %t2: float = binary.add %t1, %s2
        %wide: M = aggregate.min.columns %b
        %s3: float = aggregate.sum.whole %wide
        %t3: float = binary.add %t2, %s3
        return %t3",
        "[mean max min] add [mean] add [sum] add",
    );
}

#[test]
fn a_softmax_stores_only_its_exponentials() {
    check(
        "%top: M = aggregate.max.rows %a
        %tops: M = broadcast.columns %top, %i, %n
        %d: M = binary.sub %a, %tops
        %e: M = unary.exp %d
        %kept: M = binary.mul %x, %a
        %sum: M = aggregate.sum.rows %e
        %sums: M = broadcast.columns %sum, %i, %n
        %p: M = binary.div %e, %sums
        %r: M = binary.add %kept, %p
        return %r",
        "[max] broadcast.columns [store sum] broadcast.columns [store]",
    );
}

#[test]
fn a_stencil_is_one_pass_that_follows_other_readers() {
    check(
        "%up: M = slice %a, %zero, %i, %one, %zero, %n, %one
        %down: M = slice %a, %one, %ten, %one, %zero, %n, %one
        %s: M = binary.add %up, %down
        %before: M = unary.exp %a
        %v: M = binary.mul %x, %s
        %r: M = update.add %a, %v, %zero, %i, %one, %zero, %n, %one
        %total: float = aggregate.sum.whole %before
        return %r, %total",
        "slice slice [store] [update] [sum]",
    );
}

#[test]
fn no_read_of_a_view_sinks_past_an_update() {
    check(
        "%g: M = binary.sub %a, %b
        %row: M = slice %a, %zero, %one, %one, %zero, %n, %one
        %s: float = aggregate.sum.whole %row
        %r: M = update.sub %a, %g
        return %r, %s",
        "slice [sum] [store]",
    );
}

#[test]
fn a_cheap_expression_is_recomputed_and_a_costly_one_stored() {
    let spread = |op: &str| {
        format!(
            "%d: M = binary.{op} %a, %b
            %mean: float = aggregate.mean.whole %d
            %e: M = binary.squared_diff %d, %mean
            %s: float = aggregate.sum.whole %e
            return %s"
        )
    };
    check(&spread("sub"), "[mean] [sum]");
    check(&spread("atan2"), "[store mean] [sum]");
}

#[test]
fn no_work_crosses_a_clock() {
    check(
        "%d: M = binary.sub %a, %b
        %s: float = aggregate.sum.whole %d
        %now: float = clock
        %t: float = aggregate.max.whole %d
        return %s, %t",
        "[store sum] clock [max]",
    );
}

#[test]
fn products_are_not_all_held_at_once() {
    check(
        "%p: M = matmul %a, %b
        %s: float = aggregate.sum.whole %p
        %q: M = matmul %b, %a
        %t: float = aggregate.sum.whole %q
        return %s, %t",
        "matmul [sum] matmul [sum]",
    );
}

#[test]
fn a_long_sum_is_cut_into_bounded_kernels() {
    let terms = (0..10_000).map(|k| format!("%s{}: M = binary.add %s{k}, %b\n", k + 1));
    let body = format!("%s0: M = unary.exp %a\n{}return %s10000", terms.collect::<String>());
    let instructions = &optimised(&in_main(&body)).functions[0].body.instructions;
    assert!(instructions.len() < 200);
    assert!(instructions.iter().all(|instruction| {
        matches!(&instruction.op, Op::Kernel(kernel) if kernel.nodes.len() < 200 && kernel.outputs.len() == 1)
    }));
}

use super::{in_main, outline, read};
use crate::ir::{self, Program};

fn pruned(text: &str, keep_matrices: bool) -> Program {
    let mut program = read(text);
    ir::prune(&mut program, keep_matrices);
    ir::verify(&program).unwrap();
    program
}

#[test]
fn what_may_fail_or_never_end_stays() {
    let text = in_main(
        "%p: float = binary.mul %x, %y
        %q: int = binary.mul %i, %n
        %r: int = cast %x
        %s: float = cast %i
        %t: float = get %a, %i, %i
        %u: M = binary.add %a, %b
        %forever: int = const 9223372036854775807
        loop %zero, %n, %one (%j: int) {
          yield %c
        }
        loop %zero, %n, %i (%k: int) {
          yield %c
        }
        loop %zero, %forever, %one (%l: int) {
          yield %c
        }",
    );
    assert_eq!(outline(&pruned(&text, false)), "mul cast get loop {} loop {}");
    assert_eq!(outline(&pruned(&text, true)), "mul cast get add loop {} loop {}");
}

#[test]
fn an_unread_tape_disappears_through_loops_and_branches() {
    let text = in_main(
        "%empty: list(float) = list.new
        %sum: float, %tape: list(float) = loop %zero, %n, %one, %x, %empty (%j: int, %s: float, %t: list(float)) {
          %s2: float, %t2: list(float) = if %c {
            %longer: list(float) = list.append %t, %s
            %more: float = binary.add %s, %y
            yield %more, %longer
          } else {
            yield %s, %t
          }
          yield %c, %s2, %t2
        }
        %rest: list(float) = loop %zero, %n, %one, %tape (%k: int, %u: list(float)) {
          %u2: list(float), %item: float = list.pop %u
          yield %c, %u2
        }
        return %sum",
    );
    assert_eq!(outline(&pruned(&text, true)), "loop {if {add} {}}");
}

#[test]
fn signatures_shrink_and_unreachable_functions_go() {
    let text = in_main(
        "call @unused, %x
        %p: float, %q: float = call @recursive, %x, %y
        return %p",
    ) + "
        fn @unused(%u: float) {
        }
        fn @recursive(%v: float, %w: float) {
          %e: float = unary.exp %w
          %f: float, %g: float = call @recursive, %v, %e
          %h: float = binary.add %f, %v
          return %h, %g
        }";
    let program = pruned(&text, false);
    assert_eq!(outline(&program), "call | call add");
    let [main, recursive] = [0, 1].map(|at| &program.functions[at].body);
    assert_eq!((main.params.len(), recursive.params.len(), recursive.results.len()), (7, 1, 1));
}

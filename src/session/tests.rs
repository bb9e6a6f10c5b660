use super::*;

fn diagnostics(text: &str) -> Vec<Diagnostic> {
    Session::new(&Options::default()).check(Script::whole("case.mx", text)).1
}

#[test]
fn every_offered_fix_removes_its_mistake() {
    let mut fixed = 0;
    for case in include_str!("../../tests/messages.cases").split("\n=== ").skip(1) {
        let (name, script) = case.split("\n--- ").next().unwrap().split_once('\n').unwrap();
        let found = diagnostics(script).pop().filter(|_| !script.starts_with("mxir"));
        for fix in found.into_iter().flat_map(|found| found.fixes) {
            let mut script = script.to_string();
            script.replace_range(fix.span.range(), &fix.replacement);
            assert_eq!(diagnostics(&script), [], "{name}: {script}");
            fixed += 1;
        }
    }
    assert!(fixed >= 15, "only {fixed} messages offer a fix");
}

#[test]
fn a_program_that_does_not_verify_is_reported_as_a_bug() {
    let mut sources = Sources::default();
    let source = sources.add(
        "case.mxir",
        "mxir 1\nfn @main() {\n  %0: int = const 1\n  %1: int = binary.add %0\n}\n",
    );
    let program = ir::text::parse(source, sources.text(source)).unwrap();
    insta::assert_snapshot!(
        "E0901",
        verify_own_work(&program).unwrap_err().render(&sources, false)
    );
}

#[test]
fn a_session_has_no_files_until_it_is_given_some() {
    let session = Session::new(&Options::default());
    assert!(session.context.files.open("Cargo.toml".as_ref()).is_err());
}

#[test]
fn derivatives_have_a_stated_limit() {
    let options = Options { memory_limit: Some(usize::MAX), ..Options::default() };
    let session = Session::new(&options);
    assert_eq!(session.may_differentiate(4_000_000), Ok(()));
    assert_eq!(session.may_differentiate(4_000_001).unwrap_err().code, Code::Limit);
}

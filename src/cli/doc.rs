//! `mx doc`.

use crate::builtins::{self, GROUPS};
use crate::check::standard_modules;
use crate::diagnostic::{Code, Diagnostic, SourceId, closest};
use crate::syntax::{self, ast::StatementKind};

pub fn lookup(name: Option<&str>) -> Result<String, Diagnostic> {
    let Some(name) = name else { return Ok(index()) };
    if let Some(builtin) = builtins::find(name) {
        return Ok(builtin.manual());
    }
    let library = library();
    let is_asked = |full: &str| full == name || full.split('.').any(|part| part == name);
    let pages: Vec<_> =
        library.iter().filter(|(full, _)| is_asked(full)).map(|(_, page)| page.as_str()).collect();
    if !pages.is_empty() {
        return Ok(pages.join("\n"));
    }
    let names = builtins::all()
        .map(|builtin| builtin.name())
        .chain(library.iter().map(|(full, _)| full.as_str()));
    let help = builtins::foreign_spelling(name)
        .map(String::from)
        .or_else(|| closest(name, names).map(|meant| format!("did you mean `{meant}`?")));
    let error =
        Diagnostic::error(Code::UnknownName, format!("there is no function or module `{name}`"));
    Err(error.help(help.unwrap_or("`mx doc` lists them all".into())))
}

fn index() -> String {
    let groups = GROUPS.iter().map(|(title, group)| {
        (title.to_string(), group.iter().map(|builtin| builtin.name().to_string()).collect())
    });
    let library = (
        "Library, after `import`".to_string(),
        library().into_iter().map(|(name, _)| name).collect(),
    );
    let section = |(title, names): (String, Vec<String>)| {
        let lines: String = names.chunks(8).map(|line| format!("  {}\n", line.join(" "))).collect();
        format!("{title}\n{lines}")
    };
    groups.chain([library]).map(section).collect::<Vec<_>>().join("\n")
}

/// `module.function` and its page, for each library function that has help text.
fn library() -> Vec<(String, String)> {
    let mut pages = Vec::new();
    for (module, text) in standard_modules() {
        for statement in syntax::parse(SourceId::default(), text).0.statements {
            if let StatementKind::Function(function) = statement.kind
                && let (Some(ident), false) = (&function.name, function.help.is_empty())
            {
                let signature =
                    text[ident.span.start as usize..function.body.span.start as usize].trim();
                pages.push((
                    format!("{module}.{}", ident.name),
                    format!("{module}.{signature}\n\n{}\n", function.help),
                ));
            }
        }
    }
    pages
}

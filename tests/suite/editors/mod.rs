//! `mx lsp`, and the files in `editors`.

mod client;
mod features;
mod protocol;

use crate::support::repository;
use std::collections::BTreeSet;

/// What follows each `start` in a file, up to `end`.
fn between(file: &str, start: &str, end: &str) -> Vec<String> {
    let text = std::fs::read_to_string(repository(file)).unwrap();
    text.split(start).skip(1).map(|rest| rest.split(end).next().unwrap().into()).collect()
}

fn words(lists: Vec<String>) -> BTreeSet<String> {
    let words = lists.iter().flat_map(|list| list.split(['|', ' ']));
    let is_keyword = |word: &&str| word.bytes().all(|byte| byte.is_ascii_lowercase());
    words.filter(is_keyword).map(String::from).collect()
}

#[test]
fn the_grammars_have_the_keywords_of_the_lexer() {
    let mut tokens = between("src/syntax/token.rs", "#[token(\"", "\"");
    // The first starts a string, and the second an f-string.
    tokens.retain(|token| !token.contains('\\'));
    let keywords = words(tokens);
    assert!(keywords.contains("while"));

    let grammar = "editors/vscode/mx.tmLanguage.json";
    assert_eq!(
        words(
            between(grammar, r#""\\b("#, ")")
                .into_iter()
                .filter(|list| !list.starts_with('?'))
                .collect()
        ),
        keywords
    );
    assert_eq!(words(between("editors/neovim/syntax/mx.vim", "syntax keyword ", "\n")), keywords);
}

#[test]
fn the_extension_names_files_that_are_json() {
    let read = |name: &str| {
        let text = std::fs::read_to_string(repository(&format!("editors/vscode/{name}"))).unwrap();
        serde_json::from_str::<serde_json::Value>(&text).unwrap()
    };
    let offers = &read("package.json")["contributes"];
    let grammar = &offers["grammars"][0];
    assert_eq!(read(grammar["path"].as_str().unwrap())["scopeName"], grammar["scopeName"]);
    let language = read(offers["languages"][0]["configuration"].as_str().unwrap());
    assert_eq!(language["comments"]["lineComment"], "#");
}

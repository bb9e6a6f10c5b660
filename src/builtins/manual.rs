//! One entry of the table as text, for `mx doc`.

use super::Builtin;

const WIDTH: usize = 80;

impl Builtin {
    /// What `mx doc` prints.
    pub fn manual(&self) -> String {
        let example: String = self.example.lines().map(|line| format!("    {line}\n")).collect();
        format!("{}\n\n{}\n\nExample:\n{example}", self.signature, wrapped(self.help, 0))
    }
}

/// `text` in lines that fit a terminal, of which all but the first start with `indent` spaces.
pub fn wrapped(text: &str, indent: usize) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.chars().count() + word.chars().count() + indent < WIDTH => {
                line.extend([" ", word]);
            }
            _ => lines.push(word.into()),
        }
    }
    lines.join(&format!("\n{:indent$}", ""))
}

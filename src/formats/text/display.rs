//! Numbers as a spreadsheet or a typesetter displays them.

use super::kind::Kind;
use super::records::Cell;

/// The last is `€` in Windows-1252.
const SIGNS: &str = "%$€£¥₹\u{80}";

/// Whether a word is a number in a cell format: `5%`, `$5.00`, `(5.00)` or `5.00-`.
pub fn is_formatted(cell: Cell) -> bool {
    if cell.text.first().is_none_or(u8::is_ascii_alphabetic) {
        return false;
    }
    let text = cell.string();
    let bare =
        text.trim_matches(|c: char| c.is_whitespace() || "()-".contains(c) || SIGNS.contains(c));
    Kind::of(bare.as_bytes(), &[]).is_number()
}

/// Whether a word is a value with a comment after it: `20 # checked`.
pub fn is_commented(cell: Cell) -> bool {
    let Some(hash) = memchr::memchr(b'#', cell.text) else { return false };
    let value = &cell.text[..hash];
    // `1.#INF` is how old Windows programs print infinity.
    !cell.quoted
        && !value.is_empty()
        && !value.ends_with(b".")
        && Kind::of(value.trim_ascii_end(), &[]) != Kind::Word
}

/// Whether this is what a failed formula leaves, such as `#DIV/0!` or the German `#NV`.
pub fn is_formula_error(text: &[u8]) -> bool {
    let [b'#', name @ ..] = text else { return false };
    matches!(name, b"N/A" | b"NV" | b"N/D" | b"N/B" | b"I/T")
        || matches!(name, [b'A'..=b'Z' | 0x80.., .., b'!' | b'?'])
            && !name.iter().any(|byte| byte.is_ascii_lowercase() || *byte == b' ')
}

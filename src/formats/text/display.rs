//! Numbers as a spreadsheet or a typesetter displays them.

use super::number::{Kind, Plain};
use super::records::Cell;

/// Marks that set off thousands and are never decimal.
const GROUP_MARKS: [char; 6] = [' ', '\u{a0}', '\u{2009}', '\u{202f}', '\'', '’'];
/// The last is `€` in Windows-1252.
const SIGNS: &str = "%$€£¥₹\u{80}";

/// The text in ASCII, without padding or [`GROUP_MARKS`], and whether it had any of those marks.
/// `None` if it cannot be a number, or needs no change.
pub fn untypeset(text: &[u8]) -> Option<(Plain, bool)> {
    if text.first()?.is_ascii_alphabetic()
        || text.iter().all(|&b| b.is_ascii_graphic() && b != b'\'')
    {
        return None;
    }
    let text = Cell { text, quoted: false }.string();
    let text = text.trim().replace('−', "-");
    let mut groups = text.split(GROUP_MARKS);
    let lead = groups.next()?;
    let (mut ascii, mut previous) =
        (Plain::from_slice(lead.as_bytes()), lead.trim_start_matches(['+', '-']));
    for group in groups {
        let leads = matches!(previous.len(), 1..=3) && previous.bytes().all(|b| b.is_ascii_digit());
        let padded = ascii.len() == lead.len() && previous.starts_with('0');
        if !leads || padded || group.bytes().take_while(u8::is_ascii_digit).count() != 3 {
            return None;
        }
        ascii.extend_from_slice(group.as_bytes());
        previous = group;
    }
    let grouped = ascii.len() > lead.len();
    Some((ascii, grouped))
}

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

/// Whether this is what a failed formula leaves, such as `#DIV/0!` or the German `#NV`.
pub fn is_formula_error(text: &[u8]) -> bool {
    let [b'#', name @ ..] = text else { return false };
    matches!(name, b"N/A" | b"NV" | b"N/D" | b"N/B" | b"I/T")
        || matches!(name, [b'A'..=b'Z' | 0x80.., .., b'!' | b'?'])
            && !name.iter().any(|byte| byte.is_ascii_lowercase() || *byte == b' ')
}

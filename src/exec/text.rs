//! Strings, and values as text.

use super::machine::{Machine, Outcome};
use crate::backend::scale;
use crate::diagnostic::Diagnostic;
use crate::value::{Bytes, Format, Value};

/// The most of one value that a message quotes. Showing a message takes many times its size.
const MAX_QUOTED_BYTES: usize = 4096;

fn cropped(value: &Value) -> String {
    let crop = |text: &str| match text.split_at(text.floor_char_boundary(MAX_QUOTED_BYTES)) {
        (whole, "") => whole.to_string(),
        (start, rest) => format!("{start}… ({} more)", Bytes(rest.len() as u128)),
    };
    if let Value::Str(text) = value { crop(text) } else { crop(&value.to_string()) }
}

impl Machine<'_, '_> {
    pub fn concat(&mut self) -> Outcome<Value> {
        fn text(piece: &Value) -> &str {
            if let Value::Str(text) = piece { text } else { "" }
        }
        let len: usize = self.args.iter().map(|piece| text(piece).len()).sum();
        let own = if let Some(Value::Str(first)) = self.args.first_mut() {
            first.get_mut()
        } else {
            None
        };
        let skipped = usize::from(own.is_some());
        let mut joined = own.map(std::mem::take).unwrap_or_default();
        if joined.capacity() < len {
            self.check_memory(len, || format!("making a string of {}", Bytes(len as u128)))?;
            joined.reserve(len - joined.len());
        }
        joined.extend(self.args[skipped..].iter().map(text));
        // The emptied piece gives up its share of the limit before the whole is counted.
        self.args.clear();
        Ok(Value::Str(joined.into()))
    }

    pub fn format(&mut self, format: Option<&Format>) -> Outcome<Value> {
        let (mut value, mut whole) = (self.take(0), None);
        if let Value::Matrix(matrix) = &mut value
            && matrix.is_far()
        {
            whole = Some(matrix.shape());
            *matrix = scale::shown_part(matrix, self.host.context)?;
        }
        let mut text = match (format, value) {
            (Some(format), value) => format.apply(&value),
            (None, text @ Value::Str(_)) => return Ok(text),
            (None, Value::Matrix(matrix)) if let Some(width) = self.host.width => {
                matrix.display(width)
            }
            (None, other) => other.to_string(),
        };
        if let Some(([rows, cols], end)) = whole.zip(text.find(' ')) {
            text.replace_range(..end, &format!("{rows}×{cols}"));
        }
        Ok(Value::Str(text.into()))
    }

    /// A failed requirement, with its operands in place of `⟦0⟧`, `⟦1⟧`, ….
    pub fn with_values(&self, failure: &Diagnostic) -> Diagnostic {
        let substitute = |piece: &str| {
            let (number, rest) = piece.split_once('⟧')?;
            let value = self.args[1..].get(number.parse::<usize>().ok()?)?;
            Some(cropped(value) + rest)
        };
        failure.clone().map_text(|text| {
            let mut pieces = text.split('⟦');
            let mut text = pieces.next().unwrap_or_default().to_string();
            text.extend(
                pieces.map(|piece| substitute(piece).unwrap_or_else(|| format!("⟦{piece}"))),
            );
            text
        })
    }
}

//! Values as text.

use super::{Builder, Checked, Failed, Group, Ty, Val};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::ir::Op;
use crate::ops::BinaryOp;
use crate::value::{Format, Value};

/// Longer strings are joined as the script runs, where the memory limit holds.
const MAX_CONSTANT_BYTES: usize = 1 << 16;

impl Builder<'_> {
    pub fn concat(&mut self, parts: &[Val]) -> Val {
        let constant = |part: &Val| if let Ty::Str(text) = &part.ty { text.clone() } else { None };
        match parts.iter().map(constant).collect::<Option<Vec<_>>>() {
            _ if parts.len() == 1 => parts[0].clone(),
            Some(texts)
                if texts.iter().map(|text| text.len()).sum::<usize>() < MAX_CONSTANT_BYTES =>
            {
                let joined = texts.concat();
                self.joined_bytes += joined.len();
                self.string(joined)
            }
            _ => {
                self.emit(Op::Concat, &parts.iter().map(Val::id).collect::<Vec<_>>(), Ty::Str(None))
            }
        }
    }

    /// The string that `print` shows for any value.
    pub fn printed(&mut self, val: &Val) -> Checked<Val> {
        self.text_of(val, false)
    }

    pub fn formatted(&mut self, val: &Val, format: &Format, span: Span) -> Checked<Val> {
        let mut val = self.present(val)?;
        if val.ty.is_single() {
            val = self.need_scalar(&val, "a number")?;
        } else if val.ty.dtype().is_none() {
            val = self.printed(&val)?;
        }
        if let Err(problem) = format.accepts(val.ty.dtype()) {
            let error = Diagnostic::error(Code::BadFormat, problem.to_string())
                .at(span)
                .help(problem.help());
            return self.fail(error.label(val.span, self.show(&val.ty)));
        }
        Ok(self.emit(Op::Format(Some(format.clone())), &val.ids, Ty::Str(None)))
    }

    fn text_of(&mut self, val: &Val, nested: bool) -> Checked<Val> {
        if let Some((flag, inner)) = val.optional() {
            return self.choose(&flag, |b, present| {
                if present { b.text_of(&inner, nested) } else { Ok(b.string("none")) }
            });
        }
        Ok(match &val.ty {
            Ty::Error | Ty::Conflict(_) => return Err(Failed),
            Ty::Str(_) if nested => {
                let quote = self.string("\"");
                self.concat(&[quote.clone(), val.clone(), quote])
            }
            Ty::Str(_) => val.clone(),
            Ty::DType(dtype) => self.string(dtype.name()),
            ty if let Some(constant) = ty.constant() => {
                self.string(Value::Scalar(constant).to_string())
            }
            ty if ty.dtype().is_some() => self.emit(Op::Format(None), &val.ids, Ty::Str(None)),
            Ty::Group(group @ (Group::Tuple | Group::Record), fields) => {
                let [open, between, close] = punctuation(&val.ty);
                let mut parts = vec![self.string(open)];
                for (index, (name, field)) in val.fields().iter().enumerate() {
                    let name =
                        if *group == Group::Record { format!("{name} = ") } else { String::new() };
                    parts.push(
                        self.string(format!("{}{name}", if index > 0 { between } else { "" })),
                    );
                    parts.push(self.text_of(field, true)?);
                }
                let lone = fields.len() == 1 && *group == Group::Tuple && close == ")";
                parts.push(self.string(if lone { ",)" } else { close }));
                self.concat(&parts)
            }
            Ty::List(None) => self.string("list()"),
            Ty::List(_) => self.list_text(val)?,
            other => self.string(self.show(other)),
        })
    }

    fn list_text(&mut self, list: &Val) -> Checked<Val> {
        let [open, between, close] = punctuation(&list.ty);
        let (len, start) = (self.len(list), self.string(format!("list{open}")));
        let mapping = self.begin_mapping(&len, &start);
        let item = self.item(list, &mapping.index);
        let turn = self.text_of(&item, true).and_then(|text| {
            let zero = self.int(0);
            let is_later = self.binary(BinaryOp::Gt, &mapping.index, &zero)?;
            let gap =
                self.choose(&is_later, |b, later| Ok(b.string(if later { between } else { "" })))?;
            Ok((self.leafless(Ty::NONE), self.concat(&[mapping.state.clone(), gap, text])))
        });
        let parts = [self.end_mapping(mapping, turn)?.1, self.string(close)];
        Ok(self.concat(&parts))
    }
}

/// A matrix takes several lines, so a container with one in it puts each part on its own.
fn punctuation(container: &Ty) -> [&'static str; 3] {
    let mut has_matrix = false;
    container.walk(&mut |ty| has_matrix |= ty.as_matrix().is_some());
    if has_matrix { ["(\n", "\n", "\n)"] } else { ["(", ", ", ")"] }
}

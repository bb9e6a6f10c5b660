//! Reading and writing files.

use super::Call;
use super::Rule::Direct;
use super::operands::matrix;
use crate::emit::{Builder, Checked, Group, Ty, Val};
use crate::ir::{FileOption, Id, Op, Size};
use std::sync::Arc;

table! {
    /// Reads a matrix: NumPy's format for `.npy`, else delimited text, and standard input for
    /// `"-"`. In text, the separator, the header and missing cells (as NaN) are recognised;
    /// `header=` (a bool), `skip=` (lines), `sep=`, `decimal=` and `na=` (more missing markers)
    /// settle what is ambiguous. `columns=` picks by name or position, from a tuple or a list.
    /// `text="codes"` numbers each text column's sorted labels from 0, and `text=(name = labels)`
    /// numbers one by a list. A 1-D array loads as a column, and one of more than two dimensions
    /// needs `flatten=true`. A value that an integer `dtype` cannot hold is an error. When `load`
    /// returns, every later shape check that these sizes settle is made at once.
    "load(path, dtype=f64, *, columns?, header?, skip?, sep?, decimal?, na?, text?, flatten?)"
        => Direct(load),
        "save(\"t.csv\", [1, 2; 3, 4], header=(\"a\", \"b\"))\nload(\"t.csv\", columns=\"b\")";
    /// Writes a matrix, or a number as 1×1: NumPy's format for `.npy`, else delimited text, and CSV
    /// on standard output for `"-"`. In text, `header=` names the columns and `sep=` separates them.
    /// The file is replaced atomically, and every value reads back exactly.
    "save(path, x, *, header?, sep?)" => Direct(save), "save(\"-\", [1, 2; 3, 4])";
    /// The sorted labels of a text file's column, given by name or position, as a list of strings.
    /// A label's place in it is its code under `text="codes"`. The options are those of `load`.
    "levels(path, column, *, header?, skip?, sep?, decimal?, na?)" => Direct(levels),
        "levels(\"iris.csv\", \"species\")";
}

/// A file instruction's options, and its operands so far.
struct Operands {
    options: Vec<FileOption>,
    args: Vec<Id>,
}

impl Operands {
    fn new(leading: &[&Val]) -> Self {
        Self { options: Vec::new(), args: leading.iter().map(|val| val.id()).collect() }
    }

    fn push(&mut self, option: FileOption, val: &Val) {
        self.options.push(option);
        self.args.push(val.id());
    }

    /// Adds the call's named options. `header` is what that name means to this function.
    fn add_named(&mut self, b: &mut Builder, call: &Call, header: FileOption) -> Checked<()> {
        use FileOption::*;
        let options = [
            ("columns", Column),
            ("header", header),
            ("skip", Skip),
            ("sep", Separator),
            ("decimal", Decimal),
            ("na", Missing),
            ("text", Text),
            ("flatten", Flatten),
        ];
        for (name, option) in options {
            let Some(val) = call.get(name).filter(|val| val.ty != Ty::NONE) else { continue };
            let val = b.present(val)?;
            match option {
                Column | Name | Missing => self.add_each(b, option, &val)?,
                Header | Flatten => self.push(option, &b.need_bool(&val)?),
                Skip => self.push(option, &b.need_int(&val)?),
                Text if matches!(val.ty, Ty::Group(Group::Record, _)) => self.add_coded(b, &val)?,
                _ => self.push(option, &b.need_str(&val)?),
            }
        }
        Ok(())
    }

    /// An option that takes one item, a tuple of them or a list of them.
    fn add_each(&mut self, b: &mut Builder, option: FileOption, val: &Val) -> Checked<()> {
        let fits = |item: &Ty| {
            matches!(item, Ty::Str(_)) || option == FileOption::Column && matches!(item, Ty::Int(_))
        };
        if matches!(&val.ty, Ty::List(Some(item)) if fits(item)) {
            self.push(option, val);
            return Ok(());
        }
        for item in items(val) {
            let item = match option {
                FileOption::Column => column(b, &item)?,
                FileOption::Missing if item.ty.is_scalar() => b.printed(&item)?,
                _ => b.need_str(&item)?,
            };
            self.push(option, &item);
        }
        Ok(())
    }

    /// `text=(species = names)`.
    fn add_coded(&mut self, b: &mut Builder, record: &Val) -> Checked<()> {
        for (name, labels) in record.fields() {
            let labels = match &labels.ty {
                Ty::List(Some(item)) if matches!(**item, Ty::Str(_)) => labels,
                Ty::Group(Group::Tuple, _) => {
                    let ids = items(&labels).into_iter().map(|label| Ok(b.need_str(&label)?.id()));
                    let ids = ids.collect::<Checked<Vec<_>>>()?;
                    b.emit(Op::List, &ids, strings())
                }
                _ => return b.mistyped(&labels, &format!("a list of strings for `{name}`")),
            };
            self.push(FileOption::Coded, &b.string(name));
            self.push(FileOption::Labels, &labels);
        }
        Ok(())
    }
}

fn strings() -> Ty {
    Ty::List(Some(Arc::new(Ty::Str(None))))
}

/// A tuple's items, or the value alone.
fn items(val: &Val) -> Vec<Val> {
    match val.ty {
        Ty::Group(Group::Tuple, _) => val.fields().into_iter().map(|(_, item)| item).collect(),
        _ => vec![val.clone()],
    }
}

fn column(b: &mut Builder, val: &Val) -> Checked<Val> {
    let val = b.present(val)?;
    match &val.ty {
        Ty::Str(_) => Ok(val),
        ty if ty.is_single() => b.need_int(&val),
        _ => {
            let error = b.type_error(&val, "a column's name or position");
            b.fail(error.help("several go in a tuple: `columns=(0, 2)`, `columns=(\"a\", \"b\")`"))
        }
    }
}

fn load(b: &mut Builder, call: &Call) -> Checked<Val> {
    let (path, dtype) = (b.need_str(&call["path"])?, b.need_dtype(&call["dtype"])?);
    let mut operands = Operands::new(&[&path]);
    operands.add_named(b, call, FileOption::Header)?;
    let picked = operands.options.iter().filter(|option| **option == FileOption::Column).count();
    let mut has_list = false;
    if let Some(columns) = call.get("columns") {
        columns.ty.walk(&mut |ty| has_list |= matches!(ty, Ty::List(_)));
    }
    let cols = if picked == 0 || has_list { Size::UNKNOWN } else { (picked as i64).into() };
    let ty = Ty::matrix(dtype, [Size::UNKNOWN, cols]);
    let matrix = b.emit(Op::Load(operands.options.into()), &operands.args, ty);
    let file = match path.ty {
        Ty::Str(Some(path)) => path,
        _ => format!("`{}`", b.quote(path.span)).into(),
    };
    b.loaded(&matrix, file);
    Ok(matrix)
}

fn save(b: &mut Builder, call: &Call) -> Checked<Val> {
    let (path, value) = (&call["path"], b.present(&call["x"])?);
    if matches!(value.ty, Ty::Str(_)) && path.ty.dtype().is_some() {
        let swapped = format!("save({}, {})", b.quote(value.span), b.quote(path.span));
        let error = b.type_error(path, "a path for `save`");
        return b.fail(error.help(format!("the path comes first: `{swapped}`")));
    }
    let (path, matrix) = (b.need_str(path)?, matrix(b, call, "x")?);
    let mut operands = Operands::new(&[&path, &matrix]);
    operands.add_named(b, call, FileOption::Name)?;
    Ok(b.emit_effect(Op::Save(operands.options.into()), &operands.args))
}

fn levels(b: &mut Builder, call: &Call) -> Checked<Val> {
    let (path, column) = (b.need_str(&call["path"])?, column(b, &call["column"])?);
    let mut operands = Operands::new(&[&path, &column]);
    operands.add_named(b, call, FileOption::Header)?;
    Ok(b.emit(Op::Levels(operands.options.into()), &operands.args, strings()))
}

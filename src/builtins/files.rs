//! Reading and writing files.

use super::Call;
use super::Rule::Direct;
use super::operands::matrix;
use crate::diagnostic::{Code, Diagnostic};
use crate::emit::{Builder, Checked, Failed, Group, Ty, Val};
use crate::ir::{FileOption, Id, Layout, Op, Size};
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
    /// `.npz` and `.safetensors` hold named arrays, of which `name=` picks one. `like=model` loads a
    /// container with the model's structure, types and sizes of 1, and the file's other sizes.
    "load(path, dtype=f64, *, columns?, header?, skip?, sep?, decimal?, na?, text?, flatten?, name?, like?)"
        => Direct(load),
        "save(\"t.csv\", [1, 2; 3, 4], header=(\"a\", \"b\"))\nload(\"t.csv\", columns=\"b\")";
    /// Writes a matrix, or a number as 1×1: NumPy's format for `.npy`, else delimited text, and CSV
    /// on standard output for `"-"`. In text, `header=` names the columns and `sep=` separates them.
    /// The file is replaced atomically, and every value reads back exactly.
    /// `.npz` and `.safetensors` also hold records, tuples and lists, under names like `layers.0.W`.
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

    fn get(&self, option: FileOption) -> Option<Id> {
        let mut pairs = self.options.iter().rev().zip(self.args.iter().rev());
        pairs.find(|(own, _)| **own == option).map(|(_, id)| *id)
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
            ("name", Item),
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
    if let Some(model) = call.get("like").filter(|model| model.ty != Ty::NONE) {
        return load_like(b, call, &path, model, &operands);
    }
    let picked = operands.options.iter().filter(|option| **option == FileOption::Column).count();
    let mut has_list = false;
    if let Some(columns) = call.get("columns") {
        columns.ty.walk(&mut |ty| has_list |= matches!(ty, Ty::List(_)));
    }
    let cols = if picked == 0 || has_list { Size::UNKNOWN } else { (picked as i64).into() };
    let ty = Ty::matrix(dtype, [Size::UNKNOWN, cols]);
    let matrix = b.emit(Op::Load(operands.options.into()), &operands.args, ty);
    b.loaded(&matrix, file_name(b, &path));
    Ok(matrix)
}

fn load_like(
    b: &mut Builder,
    call: &Call,
    path: &Val,
    model: &Val,
    given: &Operands,
) -> Checked<Val> {
    // A default stands at the call's own span.
    let has_dtype = call["dtype"].span != b.span;
    if has_dtype
        || given.options.iter().any(|o| !matches!(o, FileOption::Item | FileOption::Flatten))
    {
        let error =
            Diagnostic::error(Code::Arguments, "only `name=` and `flatten=` go with `like=`");
        return b.fail(error.label(model.span, "this gives the structure and the element types"));
    }
    let model = b.present(model)?;
    let layout = layout(b, path, &model)?;
    let name = given.get(FileOption::Item).unwrap_or_else(|| b.string("").id());
    let flatten = given.get(FileOption::Flatten).unwrap_or_else(|| b.bool(false).id());
    let mut ones = |size: &Size| if size.is_one() { size.clone() } else { Size::UNKNOWN };
    let ty = model.ty.without_constants().map_sizes(&mut ones);
    let loaded = b.emit(Op::LoadLeaves(layout), &[path.id(), name, flatten], ty);
    b.loaded(&loaded, file_name(b, path));
    Ok(loaded)
}

fn file_name(b: &Builder, path: &Val) -> Arc<str> {
    match &path.ty {
        Ty::Str(Some(path)) => path.clone(),
        _ => format!("`{}`", b.quote(path.span)).into(),
    }
}

/// How `val` lies in a file. Refuses a function, and a constant path whose format has no names.
fn layout(b: &mut Builder, path: &Val, val: &Val) -> Checked<Arc<Layout>> {
    if let Ty::Str(Some(text)) = &path.ty
        && let Err(error) = Layout::check_path(text)
    {
        return b.fail(error.label(val.span, b.show(&val.ty)));
    }
    layout_of(&val.ty).map(Arc::new).or_else(|(place, ty)| {
        let message = format!(
            "a file cannot hold `{}{place}`, which is {}",
            b.quote(val.span),
            b.describe(ty)
        );
        let error = Diagnostic::error(Code::Type, message).label(val.span, b.show(&val.ty));
        let help = "keep functions out of what is saved; a string can say which one to use";
        if *ty == Ty::Error { Err(Failed) } else { b.fail(error.help(help)) }
    })
}

/// Fails with the way to a part that no file holds, and that part.
fn layout_of(ty: &Ty) -> Result<Layout, (String, &Ty)> {
    let within = |step: String, ty| layout_of(ty).map_err(|(rest, ty)| (step + &rest, ty));
    Ok(match ty {
        Ty::Matrix(matrix) => {
            Layout::Matrix(matrix.dtype, matrix.shape.each_ref().map(Size::is_one))
        }
        _ if let Some(dtype) = ty.dtype() => Layout::Scalar(dtype),
        Ty::Str(_) => Layout::Str,
        Ty::DType(dtype) => Layout::DType(*dtype),
        Ty::Absent(_) => Layout::None,
        Ty::Optional(_, inner) => Layout::Optional(layout_of(inner)?.into()),
        Ty::List(None) => Layout::List(None),
        Ty::List(Some(item)) => Layout::List(Some(within("[…]".into(), item)?.into())),
        Ty::Group(Group::Tuple, items) => {
            let items = items.iter().map(|(index, ty)| within(format!("[{index}]"), ty));
            Layout::Tuple(items.collect::<Result<_, _>>()?)
        }
        Ty::Group(Group::Record, fields) => {
            let fields =
                fields.iter().map(|(name, ty)| Ok((name.clone(), within(format!(".{name}"), ty)?)));
            Layout::Record(fields.collect::<Result<_, _>>()?)
        }
        _ => return Err((String::new(), ty)),
    })
}

fn save_container(b: &mut Builder, call: &Call, container: &Val) -> Checked<Val> {
    let path = b.need_str(&call["path"])?;
    let layout = layout(b, &path, container)?;
    let mut operands = Operands::new(&[&path]);
    operands.add_named(b, call, FileOption::Name)?;
    if !operands.options.is_empty() {
        let error = Diagnostic::error(
            Code::Arguments,
            "`header=` and `sep=` are for a matrix saved as text",
        );
        return b.fail(error.label(container.span, b.show(&container.ty)));
    }
    operands.args.extend(&container.ids);
    Ok(b.emit_effect(Op::SaveLeaves(layout), &operands.args))
}

fn save(b: &mut Builder, call: &Call) -> Checked<Val> {
    let (path, value) = (&call["path"], b.present(&call["x"])?);
    if matches!(value.ty, Ty::Str(_)) && (path.ty.dtype().is_some() || path.ty.is_container()) {
        let swapped = format!("save({}, {})", b.quote(value.span), b.quote(path.span));
        let error = b.type_error(path, "a path for `save`");
        return b.fail(error.help(format!("the path comes first: `{swapped}`")));
    }
    if value.ty.is_container() {
        return save_container(b, call, &value);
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

//! Puts a file's arrays together in the structure of a model.

use super::catalog::{Catalog, listing, unlike};
use super::{LONE_NAME, NONE_SHAPE, join, scipy};
use crate::diagnostic::counted;
use crate::formats::error::{Flaw, Problem};
use crate::ir::{Layout, Type};
use crate::value::{DType, List, Matrix, Scalar, Value};

pub fn load(file: &mut Catalog, layout: &Layout, name: &str) -> Result<Vec<Value>, Problem> {
    let name = match layout {
        _ if !name.is_empty() => name.into(),
        Layout::Matrix(..) if file.is_sparse("") => String::new(),
        Layout::Matrix(..) | Layout::Scalar(_) | Layout::Str => only_item(file)?,
        Layout::List(Some(item)) if is_plain(item) && file.items().into_iter().eq([LONE_NAME]) => {
            LONE_NAME.into()
        }
        _ => String::new(),
    };
    let mut leaves = Vec::new();
    read(file, layout, &name, &mut leaves)?;
    Ok(leaves)
}

/// Whether a list of these can be one array.
fn is_plain(item: &Layout) -> bool {
    matches!(item, Layout::Scalar(_) | Layout::Str)
}

fn only_item(file: &Catalog) -> Result<String, Problem> {
    let items = Vec::from_iter(file.items().into_iter().filter(|name| !file.is_note(name)));
    match items[..] {
        [only] => Ok(only.into()),
        [] => Err(Flaw::new("the file has no arrays").into()),
        [first, ..] => {
            let message = format!("the file has {} items: {}", items.len(), listing(&items));
            let help = format!("`name={first:?}` picks one, and `like=` loads a whole container");
            Err(Flaw::new(message).help(help).into())
        }
    }
}

/// Adds the leaves of the item called `name`.
fn read(
    file: &mut Catalog,
    layout: &Layout,
    name: &str,
    leaves: &mut Vec<Value>,
) -> Result<(), Problem> {
    file.context.interrupt.check()?;
    match layout {
        Layout::Scalar(dtype) => {
            let header = file.header(name)?;
            if header.stored.is_text() || header.numel() != 1 {
                return Err(unlike(name, &header, "one number"));
            }
            leaves.extend(file.matrix(name, &header, *dtype, true)?.scalars().map(Value::Scalar));
        }
        Layout::Str => leaves.push(file.string(name)?),
        Layout::Matrix(dtype, ones) => leaves.push(matrix(file, name, *dtype, *ones)?),
        Layout::DType(dtype) => {
            if !matches!(file.string(name)?, Value::Str(text) if *text == *dtype.name()) {
                let message = format!("`{name}` is not {dtype}, as it is in the model");
                return Err(Flaw::new(message).into());
            }
        }
        Layout::None => {
            if !is_none(file, name)? && (file.has(name) || file.inside(name).next().is_some()) {
                let message =
                    format!("the file has a value for `{name}`, and the model has `none`");
                let help = "give the model a value there, or leave the field out to pass over it";
                return Err(Flaw::new(message).help(help).into());
            }
        }
        Layout::Optional(_) if is_none(file, name)? => {
            leaves.extend(layout.leaves().iter().map(placeholder));
        }
        Layout::Optional(inner) => {
            leaves.push(true.into());
            read(file, inner, name, leaves)?;
        }
        Layout::Record(fields) => {
            for (key, field) in fields {
                read(file, field, &join(name, key), leaves)?;
            }
        }
        Layout::Tuple(items) => {
            let len = length(file, name)?;
            if len > items.len() {
                let (what, own) = (describe(name), items.len());
                let message =
                    format!("{what} has {}, and the model has {own}", counted(len, "item"));
                return Err(Flaw::new(message).into());
            }
            for (index, item) in items.iter().enumerate() {
                read(file, item, &join(name, index), leaves)?;
            }
        }
        Layout::List(item) => {
            let mut columns = vec![Vec::new(); layout.leaves().len()];
            list(file, item.as_deref(), name, &mut columns)?;
            for column in columns {
                let mut list = Value::List(List::new(column));
                list.count_in(&file.context.memory)?;
                leaves.push(list);
            }
        }
    }
    Ok(())
}

fn is_none(file: &mut Catalog, name: &str) -> Result<bool, Problem> {
    Ok(file.has(name) && file.header(name)?.shape == NONE_SHAPE)
}

pub fn placeholder(ty: &Type) -> Value {
    match ty {
        Type::Bool => false.into(),
        Type::Int => 0.into(),
        Type::Float => Value::Scalar(Scalar::Float(0.0)),
        Type::Str => Value::Str("".into()),
        Type::Matrix(dtype, _) => Matrix::from_scalars(*dtype, 0, 0, &[]).into(),
        Type::List(_) | Type::Pack => Value::List(List::default()),
    }
}

fn describe(name: &str) -> String {
    if name.is_empty() { "the file".into() } else { format!("`{name}`") }
}

fn matrix(file: &mut Catalog, name: &str, dtype: DType, ones: [bool; 2]) -> Result<Value, Problem> {
    let wants_row = ones == [true, false];
    let (shape, value) = if !file.has(name) && file.is_sparse(name) {
        let sparse = scipy::load(file, name, dtype, wants_row)?;
        (sparse.shape(), sparse.into())
    } else {
        let header = file.header(name)?;
        if header.stored.is_text() || header.shape == NONE_SHAPE {
            return Err(unlike(name, &header, "a matrix"));
        }
        let matrix = file.matrix(name, &header, dtype, file.flatten)?;
        let matrix =
            if wants_row && header.shape.len() == 1 { matrix.transposed() } else { matrix };
        (matrix.shape(), matrix.into())
    };
    if let Some(axis) = (0..2).find(|&axis| ones[axis] && shape[axis] != 1) {
        let (what, [rows, cols], lane) = (describe(name), shape, ["row", "column"][axis]);
        let message = format!("{what} is {rows}×{cols}, and the model has one {lane} there");
        let help = "sizes of 1 in `like=` are kept, and any other size follows the file";
        return Err(Flaw::new(message).help(help).into());
    }
    Ok(value)
}

/// One more than the highest position inside `name`, where there must be nothing else.
fn length(file: &Catalog, name: &str) -> Result<usize, Problem> {
    let mut len = 0;
    for (whole, key) in file.inside(name) {
        match key.parse::<usize>() {
            Ok(index) if index.to_string() == key => len = len.max(index.saturating_add(1)),
            _ if name.is_empty() && file.is_note(whole) => {}
            _ => {
                let what = describe(name);
                let message = format!("{what} has `{whole}`, where the model has numbered items");
                return Err(Flaw::new(message).help("a record takes items by name").into());
            }
        }
    }
    Ok(len)
}

/// Fills a column for each leaf of an item.
fn list(
    file: &mut Catalog,
    item: Option<&Layout>,
    name: &str,
    columns: &mut [Vec<Value>],
) -> Result<(), Problem> {
    let len = if name.is_empty() || !file.has(name) { length(file, name)? } else { 0 };
    if len == 0 && !name.is_empty() {
        let header = file.header(name)?;
        match (item, &header.shape[..], header.stored.is_text()) {
            _ if file.inside(name).next().is_some() => {
                return Err(Flaw::new(format!("`{name}` is both an array and a container")).into());
            }
            (_, [0], _) => {}
            (Some(Layout::Str), [_], true) => columns[0] = file.strings(name, &header)?,
            (Some(Layout::Scalar(dtype)), &[len], false) => {
                let bytes = len as u128 * (size_of::<Value>() + dtype.bytes()) as u128;
                file.context.memory.check(bytes, || format!("a list of {len} items"))?;
                columns[0].reserve_exact(len);
                let entries = file.matrix(name, &header, *dtype, false)?;
                columns[0].extend(entries.scalars().map(Value::Scalar));
            }
            (None, [_], _) => return Err(untyped(name)),
            _ => return Err(unlike(name, &header, "a list like the model's")),
        }
    }
    for index in 0..len {
        let (name, item) = (join(name, index), item.ok_or_else(|| untyped(name))?);
        if !file.has(&name) && file.inside(&name).next().is_none() {
            return Err(file.missing(&name));
        }
        let mut leaves = Vec::new();
        read(file, item, &name, &mut leaves)?;
        leaves.resize(columns.len(), true.into());
        columns.iter_mut().zip(leaves).for_each(|(column, leaf)| column.push(leaf));
    }
    Ok(())
}

fn untyped(name: &str) -> Problem {
    Flaw::new(format!("{} has items, and the model's `list()` gives them no type", describe(name)))
        .help("put one item in the model's list, as in `list(0.0)`; the length follows the file")
        .into()
}

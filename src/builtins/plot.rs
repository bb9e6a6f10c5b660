//! Plots, in the terminal or as SVG.

use super::Call;
use super::Rule::Direct;
use super::operands::{matrix, require_value};
use crate::diagnostic::{Code, counted};
use crate::emit::{Builder, Checked, Group, Mat, Test, Ty, Val};
use crate::ir::{Chart, Op};
use crate::ops::BinaryOp;
use crate::value::DType;
use std::sync::Arc;

table! {
    /// Draws `y` against the vector `x` as a line, or one argument against 0, 1, 2, …. Each column
    /// of `y` is a series, named by `labels=`; a row or a list of numbers is one series. It draws
    /// in the terminal, or to the SVG file `file=`. Points that are not finite, or not positive on
    /// a log scale, break the line and are counted below the picture.
    "plot(x, y?, *, title?, xlabel?, ylabel?, labels?, logx=false, logy=false, file?)"
        => Direct(|b, call| draw(b, call, Chart::Line)),
        "x = linspace(0, 6, 50)\nplot(x, [sin(x), cos(x)], labels=(\"sin\", \"cos\"))";
    /// Like `plot`, but the points are not joined.
    "scatter(x, y, *, title?, xlabel?, ylabel?, labels?, logx=false, logy=false, file?)"
        => Direct(|b, call| draw(b, call, Chart::Scatter)),
        "scatter(randn(200, 1), randn(200, 1), title=\"noise\")";
    /// Draws how many values fall in each of `bins` equal bins, from the least to the greatest.
    /// Without `bins=` it chooses up to 50, and gives each the same count of whole numbers when
    /// there are no fractions. Each column is a series, and the other options are those of `plot`.
    "hist(x, *, bins?, title?, xlabel?, ylabel?, labels?, logx=false, logy=false, file?)"
        => Direct(|b, call| draw(b, call, Chart::Histogram)),
        "hist(randn(1000, 1), bins=20)";
    /// Draws a matrix as shaded cells, with row 0 at the top. One that is larger than the picture
    /// is shown by the means of blocks. Its options are as in `plot`.
    "heatmap(A, *, title?, xlabel?, ylabel?, file?)"
        => Direct(|b, call| draw(b, call, Chart::Heatmap)),
        "x = range(8)\nheatmap(abs(x - x'))";
}

fn draw(b: &mut Builder, call: &Call, chart: Chart) -> Checked<Val> {
    let zero = b.int(0);
    let numbered = b.fill(&zero, DType::F64, [0.into(), 1.into()]);
    let (x, y) = match (chart, given(call, "y")) {
        (Chart::Heatmap, _) => (numbered, floats(b, call, "A")?),
        (Chart::Scatter, _) | (_, Some(_)) => paired(b, call)?,
        (_, None) => (numbered, series(b, call, "x")?),
    };
    let labels = labels(b, call, &y)?;
    let mut args = vec![x.id(), y.id(), labels.id()];
    for name in ["title", "xlabel", "ylabel", "file"] {
        let text = given(call, name).cloned().unwrap_or_else(|| b.string(""));
        let text = b.need_str(&text)?;
        if let ("file", Ty::Str(Some(path))) = (name, &text.ty)
            && let Err(error) = Chart::check_path(path)
        {
            return b.fail(error.at(text.span).label(text.span, "not an SVG file"));
        }
        args.push(text.id());
    }
    for name in ["logx", "logy"] {
        let flag = call.get(name).cloned().unwrap_or_else(|| b.bool(false));
        args.push(b.need_bool(&flag)?.id());
    }
    args.push(given(call, "bins").map_or(Ok(zero), |val| bins(b, val))?.id());
    Ok(b.emit_effect(Op::Plot(chart), &args))
}

fn given<'c>(call: &'c Call, parameter: &str) -> Option<&'c Val> {
    call.get(parameter).filter(|val| val.ty != Ty::NONE)
}

/// A matrix or a list of numbers, as `f64`.
fn floats(b: &mut Builder, call: &Call, parameter: &str) -> Checked<Mat> {
    let val = &call[parameter];
    let data = if matches!(&val.ty, Ty::List(item) if item.as_ref().is_none_or(|item| item.is_single()))
    {
        let flat = Call { name: call.name, named: vec![("p", val.clone())], rest: Vec::new() };
        let column = super::containers::flatten(b, &flat)?;
        b.need_matrix(&column)?
    } else {
        matrix(b, call, parameter)?
    };
    Ok(b.cast_matrix(&data, DType::F64).written_as(val))
}

/// With a series in each column, so a row is turned.
fn series(b: &mut Builder, call: &Call, parameter: &str) -> Checked<Mat> {
    let data = floats(b, call, parameter)?;
    if data.rows.is_one() {
        return Ok(b.transpose(&data).written_as(&data));
    }
    b.require(vec![Test::at_most(data.cols.clone(), Chart::MAX_SERIES as i64)], |m| {
        let (shape, text) = (m.operand(&data), m.quote(&data));
        m.blame(&data, 1);
        let most = Chart::MAX_SERIES;
        let message = format!(
            "`{}` draws at most {most} series, one for each column, but this is {shape}",
            call.name
        );
        m.error(Code::ArgumentShape, message).help(format!(
            "transpose it if its rows are the series; `flatten({text})` is one series"
        ))
    })?;
    Ok(data)
}

fn paired(b: &mut Builder, call: &Call) -> Checked<(Mat, Mat)> {
    let (x, y) = (floats(b, call, "x")?, series(b, call, "y")?);
    let help = "the series share one `x`, and go in the columns of `y`";
    let x = b.need_vector(&x, &format!("`{}`", call.name), Some(help))?;
    b.require(vec![Test::equal(&x.len, &y.rows)], |m| {
        m.operand(&x.matrix);
        let (entries, points) = (m.blame(&x.matrix, x.axis), m.blame(&y, 0));
        m.hint_transpose(vec![Test::equal(&x.len, &y.cols)], &y);
        let message = format!("`x` and `y` differ in length: {entries} against {points}");
        m.error(Code::ArgumentShape, message).label(y.span, points)
    })?;
    Ok((b.column_of(&x.matrix), y))
}

/// A string, a tuple of them or a list of them, as a list.
fn labels(b: &mut Builder, call: &Call, y: &Mat) -> Checked<Val> {
    let strings = Ty::List(Some(Arc::new(Ty::Str(None))));
    let Some(val) = given(call, "labels") else { return Ok(b.emit(Op::List, &[], strings)) };
    let items = match &val.ty {
        Ty::List(Some(item)) if matches!(**item, Ty::Str(_)) => return Ok(val.clone()),
        Ty::Group(Group::Tuple, _) => val.fields().into_iter().map(|(_, item)| item).collect(),
        _ => vec![val.clone()],
    };
    let ids = items.iter().map(|item| Ok(b.need_str(item)?.id())).collect::<Checked<Vec<_>>>()?;
    b.require(vec![Test::equal(&y.cols, &(ids.len() as i64).into())], |m| {
        m.operand(y);
        m.blame(y, 1);
        let (series, labels) = (m.size(&y.cols), counted(ids.len(), "label"));
        m.error(Code::ArgumentShape, format!("this plot has {series} series and {labels}"))
            .label(val.span, labels)
    })?;
    Ok(b.emit(Op::List, &ids, strings))
}

fn bins(b: &mut Builder, val: &Val) -> Checked<Val> {
    let (bins, least, most) = (b.need_int(val)?, b.int(1), b.int(Chart::MAX_BINS));
    let (enough, few) =
        (b.binary(BinaryOp::Ge, &bins, &least)?, b.binary(BinaryOp::Le, &bins, &most)?);
    let holds = b.binary(BinaryOp::And, &enough, &few)?;
    let rule = format!("`bins` must lie between 1 and {}", Chart::MAX_BINS);
    require_value(b, &holds, &bins.clone().written_as(val), &rule, None)?;
    Ok(bins)
}

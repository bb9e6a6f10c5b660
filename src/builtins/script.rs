//! What a script prints, is told and stops on.

use super::Call;
use super::Rule::Direct;
use crate::diagnostic::{Code, Diagnostic, closest};
use crate::emit::{Builder, Checked, Failed, Ty, Val, whole_number};
use crate::ir::Op;
use crate::value::{DType, Scalar};

table! {
    /// Writes the values, joined by spaces, and a newline. A large matrix is shown without its
    /// middle; `save("-", A)` writes all of it.
    "print(values...)" => Direct(print), "print(\"loss\", 0.25, f\"{pi:.2f}\")";
    /// The value of `name=…` on the command line, read as the type of `default`: an int, float,
    /// bool, string or element type. Without a default it is a required string, and with `none` an
    /// optional one. The result is a constant, so sizes made from it are checked before the run.
    "arg(name, default?)" => Direct(arg), "arg(\"steps\", 100) + 1";
    /// Seconds since an arbitrary start, as a float. No work moves across it, so the difference of
    /// two readings times the code between them.
    "clock()" => Direct(|b, _| Ok(b.emit(Op::Clock, &[], Ty::Float(None)))),
        "start = clock()\nclock() - start < 60";
    /// Stops the script with `message` unless the bool `c` is true. After `assert(n == d)`, the
    /// checker lets those named sizes be equal.
    "assert(c, message?)" => Direct(assert), "assert(rows(eye(2)) == 2, \"two rows\")";
    /// Stops the script with `message`. It fits where a value of any type is needed.
    "error(message)" => Direct(error),
        "fn root(x) { if x < 0 { error(\"negative\") } else { sqrt(x) } }\nroot(4)";
}

fn print(b: &mut Builder, call: &Call) -> Checked<Val> {
    let (mut parts, mut gap) = (Vec::new(), "");
    for val in &call.rest {
        parts.extend((!gap.is_empty()).then(|| b.string(gap)));
        // What follows a matrix would look like part of its last row.
        gap = if val.ty.as_matrix().is_some() { "\n" } else { " " };
        parts.push(b.printed(val)?);
    }
    let line = b.concat(&parts);
    Ok(b.emit_effect(Op::Print, &line.ids))
}

fn assert(b: &mut Builder, call: &Call) -> Checked<Val> {
    let condition = b.need_condition(&call["c"])?;
    let text = match call.get("message") {
        // The caller of a library function sees no assertion, only its reason.
        Some(_) if b.sources.is_library(b.span.source) => "⟦0⟧",
        Some(_) => "assertion failed: ⟦0⟧",
        None => "assertion failed",
    };
    let failure = Diagnostic::error(Code::Raised, text);
    stop_unless(b, call, &condition, failure.label(call["c"].span, "this is false"))
}

fn error(b: &mut Builder, call: &Call) -> Checked<Val> {
    let never = b.bool(false);
    stop_unless(
        b,
        call,
        &never,
        Diagnostic::error(Code::Raised, "⟦0⟧").label(b.span, "raised here"),
    )
}

fn stop_unless(b: &mut Builder, call: &Call, holds: &Val, failure: Diagnostic) -> Checked<Val> {
    let message = call.get("message").map(|message| b.printed(message)).transpose()?;
    b.require_true(holds, Option::as_slice(&message.as_ref()), failure);
    b.frame.effects += 1;
    if holds.ty != Ty::Bool(Some(true)) {
        b.barrier();
    }
    if holds.ty == Ty::Bool(Some(false)) {
        b.frame.stopped = true;
        return Err(Failed);
    }
    Ok(b.leafless(Ty::NONE))
}

fn arg(b: &mut Builder, call: &Call) -> Checked<Val> {
    let name = b.constant_str(&call["name"], "the name in `arg`")?;
    b.arguments.read.insert(name.to_string());
    let default = call.get("default");
    let ty = default.map_or(&Ty::NONE, |default| &default.ty);
    let wanted = match ty {
        Ty::Int(_) => "a whole number",
        Ty::Float(_) => "a number",
        Ty::Bool(_) => "`true` or `false`",
        Ty::DType(_) => "one of `f64`, `f32`, `i64`, `i32`, `u8` and `bool`",
        Ty::Str(_) | Ty::Absent(_) => "a string",
        _ => return b.mistyped(&call["default"], "a number, bool, string or element type"),
    };
    let Some((_, text)) = b.arguments.given.iter().rfind(|given| given.0 == *name).cloned() else {
        return default.cloned().map_or_else(|| missing(b, &name), Ok);
    };
    read_as(b, ty, &text).map_or_else(
        || {
            let message = format!("the argument `{name}` must be {wanted}, but it is `{text}`");
            let error = Diagnostic::error(Code::ScriptArgument, message)
                .label(call["default"].span, "it is read as the type of this default");
            let is_fraction = matches!(ty, Ty::Int(_)) && text.parse::<f64>().is_ok();
            let help = is_fraction.then_some("to accept any number, give a default such as `1.0`");
            b.fail(help.into_iter().fold(error, Diagnostic::help))
        },
        Ok,
    )
}

fn missing(b: &mut Builder, name: &str) -> Checked<Val> {
    let error =
        Diagnostic::error(Code::ScriptArgument, format!("the argument `{name}` is missing"))
            .label(b.span, "has no default")
            .help(format!("add `{name}=…` to the command line"));
    let near = closest(name, b.arguments.given.iter().map(|given| given.0.as_str()));
    let note = near.map(|near| format!("the command line has `{near}`"));
    b.fail(note.into_iter().fold(error, Diagnostic::note))
}

fn read_as(b: &mut Builder, ty: &Ty, text: &str) -> Option<Val> {
    let digits = text.replace('_', "");
    // Beyond this, a float may have been rounded to a neighbouring whole number.
    let is_exact = |value: &f64| value.abs() < 2f64.powi(f64::MANTISSA_DIGITS as i32);
    let whole = || whole_number(Scalar::Float(digits.parse().ok().filter(is_exact)?));
    Some(match ty {
        Ty::Int(_) => b.int(digits.parse().ok().or_else(whole)?),
        Ty::Float(_) => b.float(digits.parse().ok()?),
        Ty::Bool(_) => b.bool(text.parse().ok()?),
        Ty::DType(_) => b.leafless(Ty::DType(DType::from_name(text)?)),
        _ => b.string(text),
    })
}

//! Calls that are written as NumPy or MATLAB would have them, and how mx spells each.

use crate::diagnostic::{Code, Diagnostic, counted};
use crate::emit::{Argument, Builder, Checked, Group, Parameter, Ty, Val, Written};
use crate::value::Scalar;

/// Other libraries' names for a parameter, by its name here.
const RENAMED: &[(&str, &[&str])] = &[
    ("axis", &["dim", "dims"]),
    ("p", &["ord"]),
    ("n", &["num"]),
    ("k", &["num_classes"]),
    ("descending", &["reverse", "rev"]),
    ("skipnan", &["skipna", "omitnan"]),
    ("sep", &["delimiter"]),
    ("skip", &["skiprows", "skip_header"]),
    ("columns", &["usecols"]),
    ("na", &["na_values"]),
    ("wrt", &["argnums"]),
    ("low", &["min", "a_min"]),
    ("high", &["max", "a_max"]),
];

/// Parameters that mx does without.
const DROPPED: &[(&str, &str)] = &[
    ("keepdims", "leave it out: `axis=0` always gives 1×m, and `axis=1` n×1"),
    ("keepdim", "leave it out: `axis=0` always gives 1×m, and `axis=1` n×1"),
    ("order", "`reshape(A, r, c, byrow=false)` works column by column"),
    ("size", "sizes come first, as two arguments: rows, then columns"),
    ("shape", "sizes are two arguments: rows, then columns"),
    ("out", "assign the result: `B[:, :] = …` writes in place"),
    ("full_matrices", "leave it out: the factors are always thin"),
    ("rcond", "leave it out: the cut-off follows from the size and the element type"),
    ("endpoint", "`linspace` always includes its end, and `range` never does"),
    ("ascending", "write `descending=true` for the other order"),
    (
        "c",
        "give each class a column of `y`, with NaN for the others: `where(one_hot(class, k) == 1, broadcast(y, rows(y), k), nan)`",
    ),
    ("end", "build the whole line first, with `+` or an f-string"),
];

struct Attempt<'c, 'a> {
    b: &'c Builder<'a>,
    name: &'c str,
    parameters: &'c [Parameter<'c>],
    args: &'c [Argument],
    positional: Vec<&'c Val>,
}

/// Refuses a call that has one of these habits. None of them could be bound, or would run.
pub fn catch(
    b: &mut Builder,
    name: &str,
    parameters: &[Parameter],
    args: &[Argument],
) -> Checked<()> {
    let positional = args.iter().take_while(|arg| arg.name.is_none()).map(|arg| &arg.val).collect();
    let attempt = Attempt { b, name, parameters, args, positional };
    let habit = (attempt.named().or_else(|| attempt.sizes()))
        .or_else(|| attempt.other_form())
        .or_else(|| attempt.positional_axis());
    habit.map_or(Ok(()), |habit| b.fail(habit))
}

fn habit(message: String, val: &Val, label: &str, help: String) -> Diagnostic {
    Diagnostic::error(Code::Habit, message).at(val.span).label(val.span, label).help(help)
}

impl Attempt<'_, '_> {
    fn position(&self, parameter: &str) -> Option<usize> {
        self.parameters.iter().position(|own| own.name == parameter)
    }

    fn is_named(&self, parameter: &str) -> bool {
        self.args.iter().flat_map(|arg| &arg.name).any(|ident| *ident.name == *parameter)
    }

    fn quote(&self, val: &Val) -> String {
        self.b.quote(val.span)
    }

    /// In parentheses, unless it can be an operand as it stands.
    fn grouped(&self, val: &Val) -> String {
        let text = self.quote(val);
        if val.written == Written::Compound { format!("({text})") } else { text }
    }

    /// Offers the call with `val` replaced.
    fn rewritten(&self, val: &Val, replacement: &str) -> String {
        let show = |arg: &Argument| match &arg.name {
            Some(ident) => format!("{}={}", ident.name, self.quote(&arg.val)),
            None if std::ptr::eq(&arg.val, val) => replacement.into(),
            None => self.quote(&arg.val),
        };
        format!("`{}({})`", self.name, self.args.iter().map(show).collect::<Vec<_>>().join(", "))
    }

    fn named(&self) -> Option<Diagnostic> {
        let mut names = self.args.iter().flat_map(|arg| &arg.name);
        let ident = names.find(|ident| self.position(&ident.name).is_none())?;
        let (given, span) = (&*ident.name, ident.span);
        let message = format!("`{}` has no parameter named `{given}`", self.name);
        let error = Diagnostic::error(Code::Habit, message).at(span).label(span, "not in mx");
        let renamed = RENAMED
            .iter()
            .find(|(own, others)| others.contains(&given) && self.position(own).is_some());
        match renamed {
            Some((own, _)) => Some(error.help(format!("it is `{own}=`")).fix(span, *own)),
            None => DROPPED.iter().find(|own| own.0 == given).map(|(_, help)| error.help(*help)),
        }
    }

    /// The functions that take sizes as `r, c`.
    fn sizes(&self) -> Option<Diagnostic> {
        let (name, at) = (self.name, self.position("r")?);
        let message = format!("`{name}` takes two sizes: rows, then columns");
        let Some(&first) = self.positional.get(at) else {
            let help = format!("one random number is `{name}(1, 1)[0]`");
            let error = Diagnostic::error(Code::Habit, message).label(self.b.span, "has none");
            return (self.args.is_empty() && matches!(name, "rand" | "randn"))
                .then(|| error.help(help));
        };
        let text = self.b.sources.snippet(first.span);
        let mut given = self.positional[at..].iter().take(2);
        if let Some(empty) = given.find(|size| name == "reshape" && size.ty.is_nothing()) {
            let help = format!("write {}", self.rewritten(empty, "-1"));
            let message = "`reshape` works out the size that is written as -1".into();
            return Some(habit(message, empty, "not a size", help).fix(empty.span, "-1"));
        }
        let is_pair = match &first.ty {
            Ty::Group(Group::Tuple, items) => items.len() == 2,
            ty => ty.as_matrix().is_some_and(|matrix| matrix.shape == [1.into(), 2.into()]),
        };
        if is_pair {
            let inside = |open, close| text.strip_prefix(open)?.strip_suffix(close);
            let listed = inside("(", ')').or(inside("[", ']')).filter(|both| both.contains(','));
            let both = match (listed, inside("shape(", ')')) {
                (Some(both), _) => both.into(),
                (_, Some(matrix)) => format!("rows({matrix}), cols({matrix})"),
                _ => format!("{text}[0], {text}[1]"),
            };
            let help = format!("write {}", self.rewritten(first, &both));
            return Some(habit(message, first, "both in one argument", help).fix(first.span, both));
        }
        if self.positional.len() == at + 1 && !self.is_named("c") && first.ty.is_scalar() {
            let [column, row, square] =
                [format!("{text}, 1"), format!("1, {text}"), format!("{text}, {text}")];
            let mut help = format!(
                "write {} for a column, or {} for a row",
                self.rewritten(first, &column),
                self.rewritten(first, &row)
            );
            if name != "reshape" {
                help += &format!("; MATLAB's meaning is {}", self.rewritten(first, &square));
            }
            return Some(habit(message, first, "only one size", help).fix(first.span, column));
        }
        let third = self.positional.get(at + 2).filter(|val| matches!(val.ty, Ty::Int(_)))?;
        let help = "every matrix has two dimensions; a list holds several matrices".into();
        let is_size = self
            .parameters
            .get(at + 2)
            .is_none_or(|next| next.by_name_only || next.name == "byrow");
        is_size.then(|| habit(message, third, "a third size", help))
    }

    /// Numbers of arguments that mean another function elsewhere.
    fn other_form(&self) -> Option<Diagnostic> {
        let texts: Vec<_> = self.positional.iter().map(|val| self.quote(val)).collect();
        let name = self.name;
        let (takes, help) = match (name, &texts[..]) {
            ("where", [c]) if self.args.len() == 1 => (
                "a condition and two values",
                format!("the positions where it holds are `find({c})`"),
            ),
            ("eye", [r, c]) if self.positional[1].ty.is_scalar() => (
                "one size, since it is square",
                format!("a rectangular one is `f64(range({r}) == range({c})')`"),
            ),
            ("min" | "max", [a, _, _]) if self.positional[1].ty.is_nothing() => (
                "its axis by name",
                format!("write `{name}({a}, axis=0)` for each column, or `axis=1` for each row"),
            ),
            ("min" | "max", [a, b, c, ..]) => {
                ("one or two values", format!("nest the calls: `{name}({name}({a}, {b}), {c})`"))
            }
            ("round", [_, _]) => {
                let [x, digits] = [0, 1].map(|index| self.grouped(self.positional[index]));
                let scaled = format!("round({x} * 10^{digits}) / 10^{digits}");
                let help =
                    format!("write `{scaled}`; an f-string such as `{{x:.2f}}` rounds for show");
                ("one value, and rounds to whole numbers", help)
            }
            ("log", [x, base]) => ("one value", format!("write `log({x}) / log({base})`")),
            ("atan", [y, x]) => ("one value", format!("write `atan2({y}, {x})`")),
            ("diff", [x, _, ..]) => (
                "one matrix, and its axis by name",
                format!(
                    "second differences are `diff(diff({x}))`; an axis is `axis=0` or `axis=1`"
                ),
            ),
            ("shape", [a, _]) => ("one matrix", format!("write `rows({a})` or `cols({a})`")),
            _ => return None,
        };
        let error = Diagnostic::error(Code::Habit, format!("`{name}` takes {takes}"));
        let span = self.positional.first()?.span.to(self.positional.last()?.span);
        let count = counted(texts.len(), "argument");
        Some(error.label(span, count).help(help))
    }

    /// What stands where NumPy and MATLAB take an axis or an option.
    fn positional_axis(&self) -> Option<Diagnostic> {
        let val = *self.positional.get(self.position("axis")?)?;
        let named = |option: &str| format!("write {}", self.rewritten(val, option));
        let (option, help) = match (&val.ty, val.ty.constant()) {
            (_, Some(Scalar::Int(0))) => (Some("axis=0"), named("axis=0")),
            (_, Some(Scalar::Int(-1 | 2))) => (Some("axis=1"), named("axis=1") + " for each row"),
            (_, Some(Scalar::Int(1))) => (
                Some("axis=1"),
                named("axis=1") + " for each row, as in NumPy; MATLAB's 1 is `axis=0`",
            ),
            (Ty::Str(Some(word)), _) => match &**word {
                "descend" => (Some("descending=true"), named("descending=true")),
                "omitnan" => (Some("skipnan=true"), named("skipnan=true")),
                _ => (None, "leave it out".into()),
            },
            (Ty::Bool(_), _) => (None, format!("`mx doc {}` lists their names", self.name)),
            (Ty::Matrix(_) | Ty::Float(_), _) | (_, Some(_)) => {
                (None, "to take several values together, join them: `[a, b]`".into())
            }
            _ => return None,
        };
        let message = format!("`{}` takes its axis and options by name", self.name);
        let error = habit(message, val, "given by position", help);
        Some(option.into_iter().fold(error, |error, option| error.fix(val.span, option)))
    }
}

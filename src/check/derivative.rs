//! Calls of `grad(f)`, `value_and_grad(f)` and `jacobian(f)`.

use super::Checker;
use super::key::{Input, Target};
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::emit::{Argument, Callee, Checked, Derived, Failed, Group, Mat, Test, Ty, Val};
use crate::ir::{Derivative, Id, Op, Type};
use crate::syntax::ast::Ident;

/// For each leaf of `ty`, whether it gets a derivative; or the type of a leaf that cannot.
fn mark_active(ty: &Ty, active: &mut Vec<bool>) -> Result<(), Ty> {
    match ty {
        Ty::Group(Group::Tuple | Group::Record, fields) => {
            fields.iter().try_for_each(|(_, ty)| mark_active(ty, active))?
        }
        Ty::List(Some(item)) if item.leaf_count() > 0 => mark_active(item, active)?,
        Ty::Optional(_, inner) => {
            active.push(false);
            mark_active(inner, active)?;
        }
        _ if ty.dtype().is_some_and(|dtype| !dtype.is_float()) => return Err(ty.clone()),
        _ => active.extend(std::iter::repeat_n(ty.dtype().is_some(), ty.leaf_count())),
    }
    Ok(())
}

/// A forward pass that has been emitted.
struct Recording {
    derivative: Derivative,
    pack: Id,
    input: Val,
    /// The positions of the input's leaves that get a derivative.
    active: Vec<usize>,
}

impl Checker<'_> {
    pub(super) fn derive(
        &mut self,
        kind: Derived,
        function: &Val,
        wrt: Option<&Val>,
    ) -> Checked<Val> {
        let function = self.function_argument(function)?;
        let position = wrt.map_or(Ok(0), |wrt| self.b.constant_int(wrt, "`wrt`"))?;
        let Ok(position) = usize::try_from(position) else {
            return self.b.fail(Diagnostic::error(
                Code::GradInput,
                format!("`wrt` counts arguments from 0, so it cannot be {position}"),
            ));
        };
        self.b.within_limits(Val::group(
            Group::Function(Callee::Derived(kind, position)),
            vec![("f".into(), function)],
            self.b.span,
        ))
    }

    pub(super) fn call_derived(
        &mut self,
        kind: Derived,
        wrt: usize,
        function: &Val,
        args: &[Argument],
    ) -> Checked<Val> {
        let (value, recording) = self.forward(kind, wrt, function, args)?;
        if kind == Derived::Jacobian {
            let outputs = self.b.need_matrix(&value)?;
            return self.jacobian(&outputs, &recording);
        }
        let seed = self.b.float(1.0);
        let gradient = self.backward(&recording, &seed);
        Ok(if kind == Derived::Grad {
            gradient
        } else {
            Val::tuple(vec![value, gradient], self.b.span)
        })
    }

    fn forward(
        &mut self,
        kind: Derived,
        wrt: usize,
        function: &Val,
        args: &[Argument],
    ) -> Checked<(Val, Recording)> {
        let position = self.differentiated(wrt, function, args)?;
        let input = self.b.present(&args[position].val)?;
        let mut marks = Vec::new();
        if let Err(leaf) = mark_active(&input.ty, &mut marks).and(
            if input.ty.dtype().is_some() || input.ty.is_container() {
                Ok(())
            } else {
                Err(input.ty.clone())
            },
        ) {
            let error = Diagnostic::error(
                Code::GradInput,
                format!("a derivative is taken by floats, not by {}", self.b.describe(&leaf)),
            );
            let help = "write a float such as `2.0`, convert with `float(…)` or `f64(…)`, or pass it as another argument";
            return self
                .b
                .fail(error.at(input.span).label(input.span, self.b.show(&input.ty)).help(help));
        }
        let input = Val {
            ty: input.ty.map(&mut |ty| {
                if ty.dtype().is_some_and(|dtype| dtype.is_float()) {
                    ty.without_constants()
                } else {
                    ty.clone()
                }
            }),
            ..input
        };

        let mut inputs = vec![(Input::Argument(None), function.clone())];
        inputs.extend(args.iter().map(|arg| {
            (Input::Argument(arg.name.as_ref().map(|ident| ident.name.clone())), arg.val.clone())
        }));
        inputs[position + 1].1 = input.clone();
        let leaves_before: usize = inputs[..=position].iter().map(|(_, val)| val.ids.len()).sum();
        inputs.extend(
            self.globals_for([function].into_iter().chain(args.iter().map(|arg| &arg.val))),
        );
        let call = self.specialize(Target::Objective(kind, self.b.span), inputs)?;

        let active: Vec<_> = (0..marks.len()).filter(|&leaf| marks[leaf]).collect();
        let active_params =
            active.iter().map(|leaf| call.first_leaf() + leaves_before + leaf).collect();
        let derivative =
            Derivative { function: call.function, active_params, seeded_results: [0].into() };
        let (value, pack) =
            self.emit_call(&call, Op::Forward(derivative.clone()), &[Type::Pack])?;
        Ok((value, Recording { derivative, pack: pack[0], input, active }))
    }

    /// Which of the arguments is the function's parameter number `wrt`.
    fn differentiated(&mut self, wrt: usize, function: &Val, args: &[Argument]) -> Checked<usize> {
        let name = match &function.ty {
            Ty::Group(Group::Function(Callee::User(closure)), _) => {
                closure.definition.params.get(wrt).map(|param| &param.name.name)
            }
            _ => None,
        };
        let is_it = |(index, arg): (usize, &Argument)| {
            arg.name.as_ref().map_or(index == wrt, |ident| Some(&ident.name) == name)
        };
        args.iter().enumerate().position(is_it).map_or_else(
            || {
                let message = format!(
                    "the derivative is by argument {wrt}, counting from 0, but this call has {}",
                    counted(args.len(), "argument")
                );
                self.b.fail(
                    Diagnostic::error(Code::GradInput, message)
                        .label(self.b.span, "that argument is missing"),
                )
            },
            Ok,
        )
    }

    /// The body of the function that is differentiated: the call, with its result as one leaf.
    pub(super) fn objective(&mut self, kind: Derived, inputs: &[(Input, Val)]) {
        let span = self.b.span;
        let argument = |(input, val): &(Input, Val)| match input {
            Input::Argument(name) => Some(Argument {
                name: name.clone().map(|name| Ident { name, span }),
                val: val.clone(),
            }),
            _ => None,
        };
        let args: Vec<_> = inputs.iter().filter_map(argument).collect();
        let result = self.call_value(&args[0].val, &args[1..]).and_then(|result| {
            let result = self.b.present(&result)?;
            if kind == Derived::Jacobian {
                let column = self.call_builtin("flatten", &[result.into()])?;
                return Ok(self.b.need_float_matrix(&column)?.val);
            }
            self.one_number(&Val { span, ..result })
        });
        self.recover(&result);
        self.give(result);
    }

    fn one_number(&mut self, result: &Val) -> Checked<Val> {
        let help = "reduce it with `sum(…)` or `mean(…)`, or use `jacobian(f)` for every entry's derivative";
        if let Some(matrix) = result.mat() {
            self.b.require(Test::same_shape(&matrix.shape(), &[1.into(), 1.into()]), |m| {
                let shape = m.shape(&matrix.shape());
                m.error(
                    Code::GradInput,
                    format!(
                        "only one number has a gradient, but this function gives a {shape} matrix"
                    ),
                )
                .label(result.span, format!("gives {shape}"))
                .help(help)
            })?;
        } else if !result.ty.is_scalar() {
            let message = format!(
                "only one number has a gradient, but this function gives {}",
                self.b.describe(&result.ty)
            );
            return self.b.fail(
                Diagnostic::error(Code::GradInput, message)
                    .label(result.span, format!("gives {}", self.b.show(&result.ty))).help("differentiate the one number, as in `grad(fn(x) { f(x)[0] })`, or use `jacobian(f)`"));
        }
        self.b.need_float(result)
    }

    /// The adjoint of the input, which has its type; what is not a number is passed along.
    fn backward(&mut self, recording: &Recording, seed: &Val) -> Val {
        let Recording { derivative, pack, input, active } = recording;
        let leaves = input.ty.leaves();
        let types: Vec<_> = active.iter().map(|&leaf| leaves[leaf].clone()).collect();
        let args = [*pack, seed.id()];
        let mut ids = input.ids.clone();
        for (&leaf, adjoint) in
            active.iter().zip(self.b.emit_raw(Op::Backward(derivative.clone()), &args, types))
        {
            ids[leaf] = adjoint;
        }
        Val::new(input.ty.clone(), &ids, self.b.span)
    }

    /// One backward pass for each output.
    fn jacobian(&mut self, outputs: &Mat, recording: &Recording) -> Checked<Val> {
        let flat = |checker: &mut Self, val: &Val| {
            let column = checker.call_builtin("flatten", &[val.clone().into()])?;
            checker.b.need_matrix(&column)
        };
        let inputs = flat(self, &recording.input)?;
        let (zero, one, count) = (self.b.float(0.0), self.b.float(1.0), self.b.size(&outputs.rows));
        let no_rows = self.b.fill(&zero, inputs.dtype, [0.into(), inputs.rows.clone()]);
        let mapping = self.b.begin_mapping(&count, &no_rows);
        let (zeros, column) = (self.b.fill(&zero, outputs.dtype, outputs.shape()), self.b.int(0));
        let seed = self.b.emit_matrix(
            Op::Set,
            &[zeros.id(), mapping.index.id(), column.id(), one.id()],
            outputs.dtype,
            outputs.shape(),
        );
        let gradient = self.backward(recording, &seed);
        let turn = flat(self, &gradient).and_then(|gradient| {
            let row = self.b.transpose(&gradient);
            let so_far = mapping.state.mat().ok_or(Failed)?;
            Ok((self.b.leafless(Ty::NONE), self.b.join(&[so_far, row], 0)?.val))
        });
        let (_, rows) = self.b.end_mapping(mapping, turn)?;
        Ok(Val { ty: Ty::matrix(inputs.dtype, [outputs.rows.clone(), inputs.rows]), ..rows })
    }
}

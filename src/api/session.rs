//! A session, as an embedder sees it.

use super::read::{Part, first_name, missing};
use super::run::Run;
use super::value::{detach, make_readable};
use super::{Cancel, Element, Error, FromValue, Message, Options, Transcript, Value};
use crate::backend::Fault;
use crate::check::{Interface, Stored, Var};
use crate::diagnostic::{Code, Diagnostic};
use crate::emit::{Field, ModuleId, Ty};
use crate::session::{self, Script, Stop, Streams};
use crate::syntax;
use ndarray::Array2;
use std::fmt;

/// Variables, functions and imports that outlive each piece of source, as in the REPL.
///
/// ```
/// use mx::ndarray::{ArrayView2, array};
///
/// let mut session = mx::Session::new(&mx::Options::new());
/// session.set("A", array![[1.0, 2.0], [3.0, 4.0]])?;
/// session.eval("B = A @ A")?;
/// assert_eq!(session.get::<ArrayView2<f64>>("B")?, array![[7.0, 10.0], [15.0, 22.0]]);
/// assert_eq!(session.eval("trace(B)")?.printed, "29\n");
/// # Ok::<(), mx::Error>(())
/// ```
pub struct Session {
    inner: session::Session,
    options: Options,
    inputs: usize,
}

impl Session {
    /// A session with no variables, whose random numbers start at `seed(0)`.
    pub fn new(options: &Options) -> Self {
        Self { inner: options.session(), options: options.clone(), inputs: 0 }
    }

    /// Checks and runs source. An expression on its own is printed, and becomes the variable `ans`.
    ///
    /// # Errors
    /// When the source is wrong, fails or passes a limit. Variables, functions and the random
    /// state are then as they were before.
    pub fn eval(&mut self, source: &str) -> Result<Transcript, Error> {
        self.evaluate(source, None)
    }

    /// Like [`eval`](Self::eval), and fails once `cancel` is cancelled.
    pub fn eval_with(&mut self, source: &str, cancel: &Cancel) -> Result<Transcript, Error> {
        self.evaluate(source, Some(cancel))
    }

    fn evaluate(&mut self, text: &str, cancel: Option<&Cancel>) -> Result<Transcript, Error> {
        self.inputs += 1;
        let name = &format!("<input {}>", self.inputs);
        let script = Script::input(name, text);
        let mut run = Run::begin(&self.options, cancel, &mut self.inner.context)?;
        let lowered = run.check(&mut self.inner, script, Interface::default())?;
        let streams = Streams {
            stdin: &mut std::io::empty(),
            stdout: &mut run.printed,
            warn: &mut |warning, sources| run.warnings.push(Message::new(warning, sources)),
            width: None,
            profile: None,
        };
        let outcome = self.inner.run(lowered, streams);
        self.inner.rest();
        match outcome {
            Err(Stop::Error(error)) => Err(run.fail(vec![error], &self.inner.sources)),
            // Captured output has no pipe to break.
            Ok(()) | Err(Stop::BrokenPipe) => Ok(run.transcript()),
        }
    }

    /// Reads a variable, or a part of one: `model.W` in a record, `pair.0` in a tuple.
    ///
    /// # Errors
    /// When there is no such value, or it is not a `T`.
    pub fn get<'a, T: FromValue<'a>>(&'a self, path: &str) -> Result<T, Error> {
        let (stored, part) = self.find(path)?;
        if let Some(leaf) = part.leaf(&stored.leaves) {
            make_readable(leaf, &self.inner.context.memory).map_err(Error::plain)?;
        }
        part.read(path, &stored.leaves)
    }

    /// Sets a variable, or replaces a part that one has already. An owned array is taken over, and
    /// a borrowed one is copied, since the session outlives the borrow.
    ///
    /// # Errors
    /// When the path is not a name or an existing part, or the value passes the memory limit.
    pub fn set<'a>(&mut self, path: &str, value: impl Into<Value<'a>>) -> Result<(), Error> {
        let (value, memory) = (value.into(), &self.inner.context.memory);
        let ty = value.ty();
        // Looking for a name that is missing would compare it with every other.
        let exists = self.inner.variables.contains_key(&var(first_name(path)));
        let replaced = exists.then(|| self.find(path).ok()).flatten().map_or(0, |(old, part)| {
            let leaves = &old.leaves[part.start..][..part.ty.leaf_count()];
            leaves.iter().map(crate::value::Value::sole_bytes).sum()
        });
        let leaf = memory.crediting(replaced, || {
            let mut leaf = value.counted(memory).map_err(Fault::from)?;
            detach(&mut leaf, memory).map(|()| leaf)
        });
        self.store(path, Stored::take(&ty, &mut std::iter::once(leaf.map_err(Error::plain)?)))?;
        self.inner.rest();
        Ok(())
    }

    /// Moves a matrix out of the session, and leaves `none` in its place.
    ///
    /// # Errors
    /// When there is no such value, or it is not a matrix of `T`.
    pub fn take<T: Element>(&mut self, path: &str) -> Result<Array2<T>, Error> {
        self.get::<ndarray::ArrayView2<T>>(path)?;
        let (stored, part) = self.find(path)?;
        let matrix = part.take::<T>(path, &mut stored.leaves.clone())?;
        self.set(path, ())?;
        Ok(matrix.into_array())
    }

    fn find(&self, path: &str) -> Result<(&Stored, Part<'_>), Error> {
        let (name, variables) = (first_name(path), &self.inner.variables);
        let stored = variables.get(&var(name)).ok_or_else(|| {
            let own = variables.keys().filter(|var| var.module == ModuleId::default());
            missing("this session", name, own.map(|var| &*var.name))
        })?;
        Ok((stored, Part { ty: &stored.ty, start: 0 }.follow(path, &stored.leaves)?))
    }

    fn store(&mut self, path: &str, mut new: Stored) -> Result<(), Error> {
        let name = first_name(path);
        if name != path {
            let (old, part) = self.find(path)?;
            let mut leaves = old.leaves.clone();
            leaves.splice(part.start..part.start + part.ty.leaf_count(), new.leaves);
            let steps: Vec<_> = path.split('.').skip(1).collect();
            new = Stored { ty: with_part(&old.ty, &steps, &new.ty), leaves };
        } else if !is_name(name) {
            let message = format!("`{name}` cannot be the name of a variable");
            return Err(Error::plain(Diagnostic::error(Code::BadTarget, message)));
        }
        self.inner.variables.insert(var(name), new);
        Ok(())
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("inputs", &self.inputs).finish_non_exhaustive()
    }
}

fn var(name: &str) -> Var {
    Var { module: ModuleId::default(), name: name.into() }
}

pub fn is_name(text: &str) -> bool {
    syntax::is_name(text) && !syntax::is_keyword(text)
}

fn with_part(whole: &Ty, steps: &[&str], part: &Ty) -> Ty {
    let (Ty::Group(group, fields), [step, rest @ ..]) = (whole, steps) else { return part.clone() };
    let field = |(name, ty): &Field| {
        (name.clone(), if **name == **step { with_part(ty, rest, part) } else { ty.clone() })
    };
    Ty::Group(group.clone(), fields.iter().map(field).collect())
}

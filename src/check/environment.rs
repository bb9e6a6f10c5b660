//! What outlives an input: functions as syntax trees, and each variable as a type and its leaves.

use super::library::Library;
use crate::diagnostic::Span;
use crate::emit::{Absent, Closure, MatrixTy, ModuleId, Ty};
use crate::ir::{HostFunction, Id};
use crate::syntax::ast::Name;
use crate::value::{Scalar, Value};
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Var {
    pub module: ModuleId,
    pub name: Name,
}

/// Each input changes a copy, which shares all the rest with the session's.
pub type Functions = rpds::HashTrieMapSync<Name, Closure>;

pub type Variables = HashMap<Var, Stored>;

/// A variable between inputs. Its type has the sizes that the value turned out to have.
#[derive(Clone, Debug)]
pub struct Stored {
    pub ty: Ty,
    pub leaves: Vec<Value>,
}

impl Stored {
    /// Takes a value of type `ty` from a run's results.
    pub fn take(ty: &Ty, results: &mut dyn Iterator<Item = Value>) -> Stored {
        match ty {
            Ty::Group(group, fields) => {
                let mut leaves = Vec::new();
                let field = |(name, ty): &(Name, Ty)| {
                    let field = Stored::take(ty, results);
                    leaves.extend(field.leaves);
                    (name.clone(), field.ty)
                };
                Stored { ty: Ty::Group(group.clone(), fields.iter().map(field).collect()), leaves }
            }
            Ty::Optional(absent, inner) => {
                let present = matches!(results.next(), Some(Value::Scalar(Scalar::Bool(true))));
                let inner = Stored::take(inner, results);
                if present { inner } else { Stored { ty: Ty::Absent(*absent), leaves: Vec::new() } }
            }
            _ => {
                let leaves: Vec<_> = results.take(ty.leaf_count()).collect();
                let ty = match (ty, &leaves[..]) {
                    (Ty::Int(_), [Value::Scalar(value)]) => Ty::from(*value),
                    (Ty::Matrix(matrix), [Value::Matrix(value)]) => Ty::Matrix(MatrixTy {
                        shape: value.shape().map(|size| (size as i64).into()),
                        ..*matrix
                    }),
                    _ => ty.forget_from(Id(0)),
                };
                Stored { ty, leaves }
            }
        }
    }

    pub fn is_set(&self) -> bool {
        self.ty != Ty::Absent(Absent::Unset)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Module {
    pub functions: Functions,
    pub imports: HashMap<Name, ModuleId>,
    /// The names that its top level assigns; for the session's own, in the latest input.
    pub assigned: Arc<HashSet<Name>>,
    /// Each size that an annotation has bound in an earlier input, with the annotated variable.
    pub bound_sizes: Arc<HashMap<Name, Name>>,
    /// For a module of the standard library, which a session reads only once.
    pub library: Option<Arc<Library>>,
    /// Where its imports are found.
    pub directory: PathBuf,
    /// In the session's own: the embedder's functions, by the spans of their definitions.
    pub host_functions: Arc<HashMap<Span, Arc<dyn HostFunction>>>,
}

impl Module {
    pub fn function(&self, name: &str) -> Option<&Closure> {
        match &self.library {
            Some(library) => library.function(name),
            None => self.functions.get(name),
        }
    }

    /// Whether code outside the standard library may reach this member.
    pub fn is_public(&self, name: &str) -> bool {
        self.library.as_ref().is_none_or(|library| library.is_public(name))
    }

    pub fn public_functions(&self) -> impl Iterator<Item = Name> {
        let library = self.library.iter().flat_map(|library| library.public_names());
        self.functions.keys().cloned().chain(library)
    }
}

/// The session's own module, then those that it has imported.
#[derive(Clone, Debug)]
pub struct Modules(Vec<Arc<Module>>);

impl Default for Modules {
    fn default() -> Self {
        Self(vec![Arc::default()])
    }
}

impl Modules {
    #[cfg(feature = "cli")]
    pub fn function(&self, id: ModuleId, name: &str) -> Option<&Closure> {
        Some(self.get(id)).filter(|module| module.is_public(name))?.function(name)
    }

    #[cfg(feature = "cli")]
    pub fn function_names(&self, id: ModuleId) -> impl Iterator<Item = Name> {
        self.get(id).public_functions()
    }

    #[cfg(feature = "cli")]
    pub fn imports(&self, id: ModuleId) -> &HashMap<Name, ModuleId> {
        &self.get(id).imports
    }

    pub(super) fn library(&self, name: &str) -> Option<ModuleId> {
        let is_named =
            |module: &Arc<Module>| module.library.as_ref().is_some_and(|own| own.name == name);
        self.0.iter().position(is_named).map(ModuleId)
    }

    pub(super) fn get(&self, id: ModuleId) -> &Module {
        &self.0[id.0]
    }

    pub(super) fn get_mut(&mut self, id: ModuleId) -> &mut Module {
        Arc::make_mut(&mut self.0[id.0])
    }

    pub(super) fn add(&mut self) -> ModuleId {
        self.0.push(Arc::default());
        ModuleId(self.0.len() - 1)
    }
}

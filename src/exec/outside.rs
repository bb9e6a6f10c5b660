//! Standard output and files.

use super::machine::{Machine, Outcome};
use crate::backend::Values;
use crate::diagnostic::{Code, Diagnostic};
use crate::formats::{self, Options};
use crate::ir::{Chart, FileOption, Layout};
use crate::plot::Plot;
use crate::value::{DType, List, Scalar, Value};
use std::io::ErrorKind;

impl Machine<'_, '_> {
    /// No rank reads the file while it is replaced.
    pub fn write_file(&mut self, write: impl FnOnce(&mut Self) -> Outcome) -> Outcome<Values> {
        self.host.context.scale.meet()?;
        write(self)?;
        self.host.context.scale.meet()?;
        Ok(Values::new())
    }

    pub fn print(&mut self) -> Outcome {
        let text = self.string(0)?;
        writeln!(self.host.stdout, "{}", &*text).map_err(|error| {
            self.host.broken_pipe = error.kind() == ErrorKind::BrokenPipe;
            Diagnostic::error(Code::File, format!("cannot write standard output: {error}"))
        })
    }

    pub fn load(&mut self, names: &[FileOption], dtype: DType) -> Outcome<Value> {
        let (path, options) = (self.string(0)?, self.options(names)?);
        let host = &mut *self.host;
        Ok(formats::load(&path, dtype, &options, host.stdin, host.backend.threads(), host.context)?)
    }

    pub fn load_leaves(&mut self, layout: &Layout) -> Outcome<Values> {
        let (path, name) = (self.string(0)?, self.string(1)?);
        let flatten = self.scalar(2)? == Scalar::Bool(true);
        let bundle = Layout::check_path(&path)?;
        Ok(formats::load_leaves(bundle, &path, layout, &name, flatten, self.host.context)?.into())
    }

    pub fn save_leaves(&mut self, layout: &Layout) -> Outcome {
        let path = self.string(0)?;
        let bundle = Layout::check_path(&path)?;
        Ok(formats::save_leaves(bundle, &path, layout, &self.args[1..], self.host.context)?)
    }

    pub fn levels(&mut self, names: &[FileOption]) -> Outcome<Value> {
        let (path, column, options) = (self.string(0)?, self.take(1), self.options(names)?);
        let host = &mut *self.host;
        let labels = formats::levels(
            &path,
            &column,
            &options,
            host.stdin,
            host.backend.threads(),
            host.context,
        )?;
        let labels = labels.into_iter().map(|label| self.counted(Value::Str((*label).into())));
        Ok(Value::List(List::new(labels.collect::<Outcome<_>>()?)))
    }

    pub fn save(&mut self, names: &[FileOption]) -> Outcome {
        let (path, value, options) = (self.string(0)?, self.take(1), self.options(names)?);
        let host = &mut *self.host;
        let saved = formats::save(
            &path,
            &value,
            &options,
            host.stdout,
            host.backend.threads(),
            host.context,
        );
        saved.map_err(|error| {
            host.broken_pipe = error.lost_reader(&path);
            error.into()
        })
    }

    pub fn plot(&mut self, chart: Chart) -> Outcome {
        let (x, y, labels) = (self.matrix(0)?, self.matrix(1)?, self.list(2)?);
        let [title, x_label, y_label, path] =
            [self.string(3)?, self.string(4)?, self.string(5)?, self.string(6)?];
        Chart::check_path(&path)?;
        let labels = labels.items().iter();
        let plot = Plot {
            chart,
            x: x.view(),
            y: y.view(),
            labels: labels
                .map(|label| if let Value::Str(text) = label { &**text } else { "" })
                .collect(),
            captions: [&title, &x_label, &y_label],
            log: [self.scalar(7)?, self.scalar(8)?].map(|flag| flag == Scalar::Bool(true)),
            bins: self.int(9)?,
            interrupt: &self.host.context.interrupt,
        };
        let (path, picture) = if path.is_empty() {
            ("-", plot.text(self.host.width)?)
        } else {
            (&*path, plot.svg()?)
        };
        formats::save_text(path, &picture, &self.host.context.files, self.host.stdout).map_err(
            |error| {
                self.host.broken_pipe = error.lost_reader(path);
                error.into()
            },
        )
    }

    fn options(&self, names: &[FileOption]) -> Outcome<Options> {
        let mut options = Options::default();
        for (name, value) in names.iter().zip(&self.args[self.args.len() - names.len()..]) {
            options.set(*name, value)?;
        }
        Ok(options)
    }
}

//! The files that a formula names, such as graphs. A regression reads each once and keeps it.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Frame;
use crate::error::choices;
use crate::formula::Syntax;
use crate::{Graph, Result, file, read_file};

#[derive(Clone, Debug)]
pub(super) struct File {
    /// As the formula writes it.
    pub name: String,
    /// There is none if it came from a saved fit.
    pub path: Option<PathBuf>,
    pub text: Arc<str>,
}

/// Shared by the frames of one regression.
#[derive(Clone, Debug, Default)]
pub(super) struct Files(Arc<Mutex<Vec<File>>>);

impl Files {
    pub fn new(files: Vec<File>) -> Self {
        Self(Arc::new(Mutex::new(files)))
    }

    pub fn all(&self) -> MutexGuard<'_, Vec<File>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Frame {
    /// The graphs and meshes that were read for [a regression's frame](crate::Regression::frame).
    pub fn files(&self) -> Vec<PathBuf> {
        self.files
            .all()
            .iter()
            .filter_map(|file| file.path.clone())
            .collect()
    }

    /// A frame that keeps the files that it reads, and leaves this one to read them afresh.
    pub(crate) fn keeping_files(&self) -> Self {
        let files = Files::new(self.files.all().clone());
        Self {
            files,
            ..self.clone()
        }
    }

    /// What `parse` makes of the file that `syntax` names.
    pub(crate) fn file<T>(
        &self,
        syntax: &Syntax,
        parse: impl FnOnce(&[u8]) -> Result<T>,
    ) -> Result<T> {
        let name = syntax.text()?;
        let parsed = self.text_of(&name).and_then(|text| parse(text.as_bytes()));
        parsed.map_err(|error| syntax.error(format!("{name}: {error}")))
    }

    /// The graph that `syntax` names.
    pub(crate) fn graph(&self, syntax: &Syntax) -> Result<Graph> {
        let name = syntax.text()?;
        if let Some((_, graph)) = self.graphs.iter().rfind(|(known, _)| *known == name) {
            return Ok(Graph::clone(graph));
        }
        if !self.graphs.is_empty() && self.kept(&name).is_none() && !self.path(&name).exists() {
            let known = Vec::from_iter(self.graphs.iter().map(|(known, _)| known));
            let advice = choices(&name, &known);
            return Err(syntax.error(format!("there is no graph or file `{name}`; {advice}")));
        }
        self.file(syntax, Graph::parse)
    }

    fn kept(&self, name: &str) -> Option<Arc<str>> {
        Some(
            self.files
                .all()
                .iter()
                .find(|file| file.name == name)?
                .text
                .clone(),
        )
    }

    fn text_of(&self, name: &str) -> Result<Arc<str>> {
        if let Some(text) = self.kept(name) {
            return Ok(text);
        }
        let path = self.path(name);
        let text: Arc<str> = file::decode(&read_file(&path)?)?.into();
        self.files.all().push(File {
            name: name.into(),
            path: Some(path),
            text: text.clone(),
        });
        Ok(text)
    }

    /// The file called `name`: in the working directory, or else beside the data.
    fn path(&self, name: &str) -> PathBuf {
        let path = PathBuf::from(name);
        let beside = self.folder.as_ref().map(|folder| folder.join(&path));
        beside.filter(|_| !path.exists()).unwrap_or(path)
    }
}

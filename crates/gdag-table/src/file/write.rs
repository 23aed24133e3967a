//! Replacing a file in one step.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// As many links as Linux follows.
const MOST_LINKS: usize = 40;

/// Creates or replaces the file at `path`, or that it links to, with what `fill` writes.
///
/// # Errors
/// Those of [`check_replaceable`] and of `fill`. Whatever was at `path` is then untouched.
pub fn replace(path: &Path, fill: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let (temporary, path) = start(path)?;
    fill(temporary.as_file())?;
    temporary.as_file().sync_data()?;
    temporary.persist(&path)?;
    Ok(())
}

/// Checks, ahead of long work, that [`replace`] could write `path`.
///
/// # Errors
/// If the file is read-only or no ordinary file, or its folder is missing or cannot be written.
pub fn check_replaceable(path: &Path) -> io::Result<()> {
    start(path).map(drop)
}

/// `path`, and then what each symbolic link points to. The last need not exist.
pub fn links(path: &Path) -> impl Iterator<Item = PathBuf> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS)
}

/// The one name of the file that writing to `path` would create or replace.
///
/// # Errors
/// If its folder does not exist, or it names no file.
pub fn destination(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(links(path).last().unwrap_or_default())?;
    let is_folder = path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
    let (Some(folder), Some(name), false) = (path.parent(), path.file_name(), is_folder) else {
        return Err(io::Error::other("it is a folder; give the name of a file"));
    };
    match fs::canonicalize(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let problem = format!("the folder {} does not exist; create it", folder.display());
            Err(io::Error::new(error.kind(), problem))
        }
        folder => Ok(folder?.join(name)),
    }
}

/// An empty file with the right permissions, and its destination. They share a folder, so that
/// renaming is atomic.
fn start(path: &Path) -> io::Result<(NamedTempFile, PathBuf)> {
    let path = destination(path)?;
    let previous = match fs::metadata(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        found => Some(found?),
    };
    if let Some(previous) = &previous {
        if !previous.is_file() {
            return Err(io::Error::other(
                "it is not an ordinary file; give another name",
            ));
        }
        // Renaming asks only the folder's permission.
        if previous.permissions().readonly() || File::options().append(true).open(&path).is_err() {
            let problem = "it is read-only; give another name, or make it writable";
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, problem));
        }
    }
    let temporary = tempfile::Builder::new()
        .prefix(".gdag-")
        .make_in(path.with_file_name(""), |path| File::create_new(path))?;
    if let Some(previous) = previous {
        temporary
            .as_file()
            .set_permissions(previous.permissions())?;
    }
    Ok((temporary, path))
}

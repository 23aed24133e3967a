//! Output files, which appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use gdag::Cancellation;
use tempfile::NamedTempFile;

use crate::interrupt;

/// Refuses, before any long work, an `output` that cannot be written or that is the `input`.
pub fn check(output: &Path, input: &Path) -> Result<()> {
    let shown = output.display();
    ensure!(
        !output.is_dir(),
        "{shown} is a folder; give the name of a file to write"
    );
    if !is_stream(output) {
        ensure!(
            is_stream(input) || !same_file::is_same_file(output, input).unwrap_or(false),
            "{shown} is the input; give the output another name"
        );
        temporary_beside(output).with_context(|| format!("cannot write {shown}"))?;
    }
    Ok(())
}

/// [`check`]s each of the `outputs` that is asked for, and that no two are one file.
pub fn check_all(outputs: &[&Option<PathBuf>], input: &Path) -> Result<()> {
    let mut seen = Vec::new();
    for output in outputs.iter().copied().flatten() {
        check(output, input)?;
        let path = fs::canonicalize(output).or_else(|_| std::path::absolute(output))?;
        ensure!(
            is_stream(output) || !seen.contains(&path),
            "{} is given for two outputs; give each its own name",
            output.display()
        );
        seen.push(path);
    }
    Ok(())
}

pub fn expect_png(plot: &Path) -> Result<()> {
    let is_png = plot
        .extension()
        .is_some_and(|end| end.eq_ignore_ascii_case("png"));
    ensure!(
        is_png,
        "the figure is a PNG file; give --plot a name that ends in .png"
    );
    Ok(())
}

/// Creates or replaces `path` with what `contents` writes, compressed if its name ends in `.gz`.
///
/// After an error or a cancellation, whatever was at `path` is untouched.
pub fn write_whole(
    path: &Path,
    cancellation: &Cancellation,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let compress = path
        .extension()
        .is_some_and(|end| end.eq_ignore_ascii_case("gz"));
    let fill = |file: &File| {
        let mut writer = BufWriter::new(Cancellable { file, cancellation });
        if compress {
            let mut encoder = GzEncoder::new(&mut writer, Compression::fast());
            contents(&mut encoder)?;
            encoder.finish()?;
        } else {
            contents(&mut writer)?;
        }
        writer.flush()
    };
    let written = if is_stream(path) {
        ignore_closed_pipe(File::create(path).and_then(|stream| fill(&stream)))
    } else {
        replace(path, fill)
    };
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// A reader that stops early, such as `head`, has all that it wants.
pub fn ignore_closed_pipe(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// Whether `path` is a device or a pipe, which must be written to and never replaced.
fn is_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

fn replace(path: &Path, fill: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    // Replace what a symbolic link points to, and keep the link.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let _until_removed_or_renamed = interrupt::delay_exit();
    let temporary = temporary_beside(&path)?;
    let file = temporary.as_file();
    if let Ok(previous) = fs::metadata(&path) {
        file.set_permissions(previous.permissions())?;
    }
    fill(file)?;
    file.sync_data()?;
    temporary.persist(&path)?;
    Ok(())
}

/// A file with ordinary permissions, in the folder of `path` so that renaming it is atomic.
fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new("."));
    tempfile::Builder::new()
        .prefix(".gdag-")
        .make_in(folder, |path| File::create_new(path))
}

struct Cancellable<'a> {
    file: &'a File,
    cancellation: &'a Cancellation,
}

impl Write for Cancellable<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.cancellation.is_cancelled() {
            return Err(io::Error::other(gdag::Error::Cancelled));
        }
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

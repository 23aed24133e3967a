//! Outputs, which appear whole or not at all, and replace no input and no other output.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use gdag::Cancellation;
use gdag_figure::Format;
use gdag_table::file;
use same_file::Handle;

use crate::interrupt;

static IS_STANDARD_OUTPUT_TAKEN: AtomicBool = AtomicBool::new(false);

/// Where the bytes of an output go.
#[derive(PartialEq)]
enum Sink {
    /// By any name: `-`, `/dev/stdout`, or the file that the shell has opened for it.
    StandardOutput,
    /// A device, a pipe or another open descriptor, which is added to and never replaced.
    Stream,
    File,
}

impl Sink {
    fn of(path: &Path) -> Self {
        let descriptor = file::links(path).find(|link| {
            let folder = link.with_file_name(".").canonicalize().unwrap_or_default();
            folder.ends_with("fd") && (folder.starts_with("/proc") || folder.starts_with("/dev"))
        });
        let found = ordinary_file(path, Handle::stdout);
        let is = |standard: io::Result<Handle>| found.is_some() && found == standard.ok();
        let is_special = fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir());
        if is_dash(path)
            || is(Handle::stdout())
            || descriptor.as_ref().is_some_and(|link| link.ends_with("1"))
        {
            Self::StandardOutput
        } else if descriptor.is_some() || is_special || is(Handle::stderr()) {
            Self::Stream
        } else {
            Self::File
        }
    }
}

/// Refuses, before any long work, an `output` that cannot be written or that is the `input`.
pub fn check(output: &Path, input: &Path) -> Result<()> {
    let (shown, written) = (output.display(), ordinary_file(output, Handle::stdout));
    ensure!(
        written.is_none() || written != ordinary_file(input, Handle::stdin),
        "{shown} is the input {}; give the output another name",
        input.display()
    );
    if Sink::of(output) == Sink::File {
        file::check_replaceable(output).with_context(|| format!("cannot write {shown}"))?;
    }
    Ok(())
}

/// [`check`]s each of the `outputs` that is asked for, and that no two are one file.
pub fn check_all(outputs: &[&Option<PathBuf>], input: &Path) -> Result<()> {
    let outputs: Vec<_> = outputs.iter().copied().flatten().collect();
    for (position, output) in outputs.iter().enumerate() {
        check(output, input)?;
        for earlier in &outputs[..position] {
            ensure!(
                !collide(earlier, output)?,
                "{} and {} are one file, given for two outputs; give each its own name",
                earlier.display(),
                output.display()
            );
        }
    }
    Ok(())
}

/// Whether an output has been written there, so that the report must go elsewhere.
pub fn is_standard_output_taken() -> bool {
    IS_STANDARD_OUTPUT_TAKEN.load(Relaxed)
}

fn collide(first: &Path, second: &Path) -> io::Result<bool> {
    let [a, b] = [first, second].map(|path| ordinary_file(path, Handle::stdout));
    if a.is_some() && a == b {
        return Ok(true);
    }
    match (Sink::of(first), Sink::of(second)) {
        (Sink::File, Sink::File) => {}
        sinks => return Ok(sinks == (Sink::StandardOutput, Sink::StandardOutput)),
    }
    let (first, second) = (file::destination(first)?, file::destination(second)?);
    let folder = first.with_file_name("");
    if !same_file::is_same_file(&folder, second.with_file_name(""))? {
        return Ok(false);
    }
    // Only the file system knows whether it tells cases and accents apart.
    let trial = tempfile::Builder::new()
        .prefix(".gdag-")
        .tempdir_in(folder)?;
    let inside = |path: &Path| trial.path().join(path.file_name().unwrap_or_default());
    File::create(inside(&first))?;
    Ok(inside(&second).exists())
}

fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The identity of an existing file, or for `-` of the `standard` stream's. Opening a pipe by its
/// name could wait for ever, and devices may be shared.
fn ordinary_file(path: &Path, standard: fn() -> io::Result<Handle>) -> Option<Handle> {
    if is_dash(path) {
        let is_file = |handle: &Handle| handle.as_file().metadata().is_ok_and(|it| it.is_file());
        return standard().ok().filter(is_file);
    }
    path.is_file().then(|| Handle::from_path(path).ok())?
}

/// The format that the name of a figure's file asks for.
pub fn figure_format(plot: &Path) -> Result<Format> {
    let format = plot
        .extension()
        .and_then(|end| Format::of_extension(end.to_str()?));
    format.context("a figure is a PNG or SVG file; give --plot a name that ends in .png or .svg")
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
    let fill = |file: &mut dyn Write| {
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
    let written = match Sink::of(path) {
        Sink::StandardOutput => {
            IS_STANDARD_OUTPUT_TAKEN.store(true, Relaxed);
            ignore_closed_pipe(fill(&mut io::stdout()))
        }
        Sink::Stream => {
            let stream = File::options().append(true).open(path);
            ignore_closed_pipe(stream.and_then(|mut stream| fill(&mut stream)))
        }
        Sink::File => {
            let _until_removed_or_renamed = interrupt::delay_exit();
            file::replace(path, |mut file| fill(&mut file))
        }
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

struct Cancellable<'a> {
    file: &'a mut dyn Write,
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

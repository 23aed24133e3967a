//! The file from which a run resumes. The manual's page on sampling states its format.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::PathBuf;

use xxhash_rust::xxh3::xxh3_64;

use super::fingerprint::Fingerprint;
use super::prepare::State;
use crate::{Error, Result};

const MAGIC: [u8; 8] = *b"gdagmcmc";
/// Raise this with any change to [`State`], or to how a chain moves.
const VERSION: u64 = 1;

pub(super) struct Checkpoint {
    path: PathBuf,
    fingerprint: Fingerprint,
}

impl Checkpoint {
    pub fn new(path: PathBuf, fingerprint: Fingerprint) -> Self {
        Self { path, fingerprint }
    }

    /// The state from which to reach so many `draws`, if the chains had started. A missing file is
    /// created, so that a bad path shows before any work is done.
    pub fn open(&self, draws: usize) -> Result<Option<State>> {
        let state = match self.read() {
            Ok(bytes) => self.decode(&bytes)?,
            Err(error) if error.kind() == ErrorKind::NotFound => self.write(None).map(|()| None)?,
            Err(error) => return Err(self.error(format!("cannot be read: {error}"))),
        };
        let chains = state.iter().flat_map(|state| &state.chains);
        match chains.map(|chain| chain.statistics.len()).max() {
            Some(held) if held > draws => Err(self.error(format!(
                "already has {held} draws in a chain; ask for at least as many"
            ))),
            _ => Ok(state),
        }
    }

    /// Replaces the file at once, so that a run killed here leaves the last one whole.
    pub fn write(&self, state: Option<&State>) -> Result<()> {
        let Fingerprint { model, settings } = self.fingerprint;
        let header = [u64::from_le_bytes(MAGIC), VERSION, model, settings].map(u64::to_le_bytes);
        let mut bytes =
            postcard::to_extend(&state, header.concat()).expect("a state is plain data");
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        let mut partial = self.path.clone().into_os_string();
        partial.push(".partial");
        let replace = || {
            let mut file = File::create(&partial)?;
            file.write_all(&bytes)?;
            file.sync_all()?;
            fs::rename(&partial, &self.path)
        };
        replace().map_err(|error| self.error(format!("cannot be written: {error}")))
    }

    /// Reads no further into a file of another kind, which may be huge.
    fn read(&self) -> io::Result<Vec<u8>> {
        let (mut file, mut bytes) = (File::open(&self.path)?, Vec::new());
        (&mut file)
            .take(MAGIC.len() as u64)
            .read_to_end(&mut bytes)?;
        if bytes == MAGIC {
            file.read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    }

    fn decode(&self, bytes: &[u8]) -> Result<Option<State>> {
        let refuse =
            |problem: &str| self.error(format!("{problem}; delete it or choose another path"));
        if !bytes.starts_with(&MAGIC) {
            return Err(refuse("is some other kind of file"));
        }
        let damaged = || refuse("is damaged");
        let (contents, checksum) = bytes.split_last_chunk().ok_or_else(damaged)?;
        let (header, body) = contents.split_first_chunk::<32>().ok_or_else(damaged)?;
        let [version, model, settings] =
            [1, 2, 3].map(|field| u64::from_le_bytes(header.as_chunks().0[field]));
        if version != VERSION {
            Err(refuse(&format!(
                "has format {version}, but this gdag reads format {VERSION}"
            )))
        } else if xxh3_64(contents) != u64::from_le_bytes(*checksum) {
            Err(damaged())
        } else if model != self.fingerprint.model {
            Err(refuse(
                "is from another model, or other data, priors or starting values",
            ))
        } else if settings != self.fingerprint.settings {
            Err(refuse(
                "is from a run with another method, seed, number of chains, warm-up or output",
            ))
        } else {
            postcard::from_bytes(body).map_err(|_| damaged())
        }
    }

    fn error(&self, problem: String) -> Error {
        Error::Checkpoint {
            path: self.path.clone(),
            problem,
        }
    }
}

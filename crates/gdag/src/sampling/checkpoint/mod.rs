//! The file from which a run resumes. The manual's page on sampling states its format.

mod file;
mod first_format;
mod witness;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use self::file::LockedFile;
use self::witness::Witness;
use super::evaluator::Target;
use super::prepare::{State, prepare};
use super::sampler::{Options, Sampler};
use super::workers::Workers;
use crate::{Error, Result};

const MAGIC: [u8; 8] = *b"gdagmcmc";
/// With any change to [`Settings`], [`Witness`] or [`State`], raise this, keep a reader of the old
/// format, and add a sample to the tests.
const VERSION: u64 = 2;

pub(super) struct Checkpoint {
    path: PathBuf,
    file: LockedFile,
    settings: Settings,
    witness: Option<Witness>,
}

/// All that the user gave by name or number.
#[derive(PartialEq, Serialize, Deserialize)]
struct Settings {
    parameters: Vec<String>,
    options: Options,
    recorded: Vec<String>,
    /// The parameters of each of the user's own updates.
    updated: Vec<Vec<usize>>,
}

/// What a file holds.
pub(super) struct Saved(Format);

enum Format {
    First(first_format::Run),
    Current(Box<(Settings, Witness, State)>),
}

/// Why a whole checkpoint is not this run's.
enum Refusal {
    Model,
    Settings,
}

impl Checkpoint {
    /// Takes the file for this run alone, and reads what it holds. A missing file is created, so
    /// that a bad path shows before any work is done.
    pub fn open(path: PathBuf, sampler: &Sampler<'_>) -> Result<(Self, Option<Saved>)> {
        let error = |problem: String| Error::Checkpoint {
            path: path.clone(),
            problem,
        };
        let file = LockedFile::open(&path)
            .map_err(|cause| error(format!("cannot be written: {cause}")))?;
        let mut file = file.ok_or_else(|| {
            error("is in use by another run; wait for that to end, or choose another path".into())
        })?;
        let bytes = file
            .read(&MAGIC)
            .map_err(|cause| error(format!("cannot be read: {cause}")))?;
        let saved = decode(&bytes).map_err(error)?;

        let mut parameters = sampler.records.all_names(sampler.model)?;
        let indices = |own: &[crate::Parameter]| own.iter().map(|own| own.index()).collect();
        let settings = Settings {
            recorded: parameters.split_off(sampler.model.parameters().len()),
            parameters,
            options: sampler.options,
            updated: sampler
                .updates
                .iter()
                .map(|update| indices(&update.parameters))
                .collect(),
        };
        Ok((
            Self {
                path,
                file,
                settings,
                witness: None,
            },
            saved,
        ))
    }

    /// The state from which to reach so many `draws`, if what was `saved` is of this run.
    pub fn resume(
        &self,
        saved: Saved,
        target: &Target<'_>,
        workers: &mut Workers<'_>,
        draws: usize,
    ) -> Result<State> {
        let options = self.settings.options;
        let (mut state, has_same_averages) = match saved.0 {
            Format::First(run) => {
                let (method, warmup) = (run.method, Some(run.warmup));
                let origins =
                    run.origins(&workers.first(target), options, |why| self.refuse(why))?;
                (
                    prepare(
                        target,
                        workers,
                        Options {
                            method,
                            warmup,
                            ..options
                        },
                        &origins,
                    )?,
                    false,
                )
            }
            Format::Current(contents) => {
                let (settings, witness, mut state) = *contents;
                if settings.parameters != self.settings.parameters {
                    return Err(self.refuse(Refusal::Model));
                } else if settings != self.settings {
                    return Err(self.refuse(Refusal::Settings));
                }
                let agreement = witness.compare(&workers.first(target))?;
                let agreement = agreement.ok_or_else(|| self.refuse(Refusal::Model))?;
                state
                    .chains
                    .iter_mut()
                    .for_each(|chain| chain.shift(agreement.offset));
                _ = target.anchor.set(state.anchor.clone());
                (state, agreement.has_same_averages)
            }
        };
        let held = state
            .chains
            .iter()
            .map(|chain| chain.statistics.len())
            .max();
        if let Some(held) = held.filter(|&held| held > draws) {
            return Err(self.error(format!(
                "already has {held} draws in a chain; ask for at least as many"
            )));
        }
        if target.model.has_families() {
            // Exact averages need the nodes' draws, which are not kept.
            if !has_same_averages && target.records.averages() {
                return Err(self.refuse(Refusal::Settings));
            }
            state.chains = workers.map(target, options.chains, |evaluator, index| {
                state.chains[index]
                    .clone()
                    .renew_noise(evaluator, state.warmup)
            })?;
        }
        if !has_same_averages {
            state.chains = workers.map(target, options.chains, |evaluator, index| {
                state.chains[index].clone().average_again(evaluator)
            })?;
        }
        Ok(state)
    }

    /// Takes the witness that every later [`Self::write`] includes.
    pub fn witness(
        &mut self,
        target: &Target<'_>,
        workers: &mut Workers<'_>,
        state: &State,
    ) -> Result<()> {
        self.witness = Some(Witness::new(
            &workers.first(target),
            state.chains[0].parameters(),
        )?);
        Ok(())
    }

    pub fn write(&mut self, state: &State) -> Result<()> {
        let witness = self
            .witness
            .as_ref()
            .expect("a witness is taken before the chains run");
        let header = [MAGIC, VERSION.to_le_bytes()].concat();
        let mut bytes = postcard::to_extend(&(&self.settings, witness, state), header)
            .expect("a state is plain data");
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        let outcome = self.file.replace(&bytes);
        outcome.map_err(|error| self.error(format!("cannot be written: {error}")))
    }

    fn refuse(&self, refusal: Refusal) -> Error {
        let source = match refusal {
            Refusal::Model => "another model, or other data or priors",
            Refusal::Settings => {
                "a run with another method, seed, number of chains, warm-up or output"
            }
        };
        self.error(unusable(&format!("is from {source}")))
    }

    fn error(&self, problem: String) -> Error {
        Error::Checkpoint {
            path: self.path.clone(),
            problem,
        }
    }
}

/// `None` if the run that made the file stopped before its chains started.
fn decode(bytes: &[u8]) -> std::result::Result<Option<Saved>, String> {
    if bytes.is_empty() {
        return Ok(None);
    }
    if !bytes.starts_with(&MAGIC) {
        return Err(unusable("is some other kind of file"));
    }
    let damaged = || unusable("is damaged");
    let (contents, checksum) = bytes.split_last_chunk().ok_or_else(damaged)?;
    let (header, body) = contents.split_first_chunk::<16>().ok_or_else(damaged)?;
    let format = match u64::from_le_bytes(header.as_chunks().0[1]) {
        version if version > VERSION => {
            return Err(format!(
                "has format {version}, but this gdag reads up to format {VERSION}; upgrade gdag"
            ));
        }
        _ if xxh3_64(contents) != u64::from_le_bytes(*checksum) => return Err(damaged()),
        1 => {
            let run = postcard::from_bytes(body.get(first_format::HASHES..).ok_or_else(damaged)?);
            run.map(|run: Option<_>| run.map(Format::First))
        }
        _ => postcard::from_bytes(body).map(|contents| Some(Format::Current(contents))),
    };
    Ok(format.map_err(|_| damaged())?.map(Saved))
}

fn unusable(problem: &str) -> String {
    format!("{problem}; delete it or choose another path")
}

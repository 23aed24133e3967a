//! A fit in one file: its formula, its columns and graphs, and its estimates.
//!
//! The file is a line that gives the version, a checksum, and MessagePack with named fields. The
//! model is built again when it is opened, and must give the likelihood that was saved.

use std::io::{self, Write};
use std::path::Path;

use gdag::{Approximation, EstimatesRecord, Solver};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Fitted;
use crate::frame::FrameRecord;
use crate::{Error, Formula, Regression, Result, file, memory, read_file};

const SIGNATURE: &str = "gdag fit, version ";
const VERSION: u32 = 1;

/// Far above the error of a likelihood, and far below what another model would give.
const LIKELIHOOD_TOLERANCE: f64 = 1e-5;
/// A large fit does not evaluate the likelihood at its corrected estimates, but foretells it.
const CORRECTION_TOLERANCE: f64 = 0.3;

#[derive(Serialize, Deserialize)]
struct Record<'a> {
    formula: String,
    settings: Vec<(String, String)>,
    frame: FrameRecord<'a>,
    estimates: EstimatesRecord,
    #[serde(default)]
    design: Option<gdag::Design>,
}

impl Fitted {
    /// Writes the fit to a file, which appears whole or not at all. It holds the columns that the
    /// formula uses, so it is as private as the data.
    ///
    /// # Errors
    /// If the file is read-only or cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let bytes = self.to_bytes().map_err(io::Error::other)?;
        file::replace(path.as_ref(), |mut file| file.write_all(&bytes))
    }

    /// Opens a fit that any interface [saved](Self::save). Nothing is estimated again.
    ///
    /// # Errors
    /// If the file is unreadable, damaged, of a later version or no fit, or if `solver` fails.
    pub fn open(path: impl AsRef<Path>, solver: Solver) -> Result<Self> {
        Self::from_bytes(&read_file(path)?, solver)
    }

    /// What [`Self::save`] writes.
    ///
    /// # Errors
    /// If that does not fit in memory.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let (formula, settings) = self.regression.formula().settings();
        let record = Record {
            formula,
            settings,
            frame: self.regression.frame().record(),
            estimates: self.estimates.record(),
            design: self.design.clone(),
        };
        let mut bytes = Bytes(format!("{SIGNATURE}{VERSION}\n").into_bytes());
        let start = bytes.0.len();
        bytes.0.extend([0; 8]);
        rmp_serde::encode::write_named(&mut bytes, &record).map_err(|_| Error::OutOfMemory {
            bytes: bytes.0.len(),
        })?;
        let (checksum, body) = bytes.0[start..].split_at_mut(8);
        checksum.copy_from_slice(&xxh3_64(body).to_le_bytes());
        Ok(bytes.0)
    }

    /// [`Self::open`], from the bytes of the file.
    pub fn from_bytes(bytes: &[u8], solver: Solver) -> Result<Self> {
        let record = Record::parse(bytes)?;
        let formula = Formula::parse(&record.formula)?;
        let formula = (record.settings.iter())
            .try_fold(formula, |formula, (key, text)| formula.set(key, text))?;
        let regression = Regression::new(&formula, &record.frame.restore()?)?;
        let estimates = record.estimates.restore(regression.model())?;
        let saved = estimates.log_marginal_likelihood();
        let mut fitted = regression.fitted(estimates, record.design, solver)?;
        let model = fitted.regression.estimated().0;
        let found = fitted
            .solver
            .posterior_of(model, &fitted.estimates)?
            .log_marginal_likelihood();
        let is_corrected = fitted
            .summary
            .approximation
            .is_some_and(|own| own.method != Approximation::Laplace);
        let allowed = LIKELIHOOD_TOLERANCE * saved.abs().max(100.0)
            + f64::from(is_corrected) * CORRECTION_TOLERANCE;
        if (found - saved).abs() > allowed {
            return Err(Error::File(format!(
                "the fit was saved with the log likelihood {saved}, but its model now gives {found}; \
                 open it with the gdag that saved it, or fit again"
            )));
        }
        Ok(fitted)
    }
}

impl Record<'_> {
    fn parse(bytes: &[u8]) -> Result<Self> {
        let damaged = || {
            Error::File("the saved fit is damaged or cut short; copy it again, or fit again".into())
        };
        let rest = bytes.strip_prefix(SIGNATURE.as_bytes()).ok_or_else(|| {
            Error::File("this is not a saved fit; make one with `gdag fit --save`".into())
        })?;
        let end = rest
            .iter()
            .position(|&byte| byte == b'\n')
            .ok_or_else(damaged)?;
        match String::from_utf8_lossy(&rest[..end]).parse() {
            Ok(1..=VERSION) => {}
            Ok(later @ 1..) => {
                return Err(Error::File(format!(
                    "the fit was saved by a newer gdag, in version {later} of the format, and this one reads up to {VERSION}; upgrade gdag"
                )));
            }
            _ => return Err(damaged()),
        }
        let (checksum, body) = rest[end + 1..].split_first_chunk().ok_or_else(damaged)?;
        if u64::from_le_bytes(*checksum) != xxh3_64(body) {
            return Err(damaged());
        }
        // A code takes one byte in the file, and four in a vector that grows by doubling.
        memory::ensure_room(body.len().saturating_mul(8))?;
        rmp_serde::from_slice(body).map_err(|_| damaged())
    }
}

/// A vector whose growth can fail.
struct Bytes(Vec<u8>);

impl Write for Bytes {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        memory::reserve(&mut self.0, bytes.len()).map_err(io::Error::other)?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

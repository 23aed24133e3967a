//! How well a model predicts groups of rows that it was not fitted to.

use std::fmt;

use gdag::Solver;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::Serialize;

use super::groups::{groups_of, require};
use crate::fitted::rounded;
use crate::formula::{Expansion, Syntax, parse_expression};
use crate::frame::Cells;
use crate::regression::positions_of;
use crate::{Error, Frame, Query, Regression, Result};

/// The result of [`Regression::validate`]. Each score is a mean over the held-out rows, on the scale
/// of the response as the formula writes it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Scores {
    /// The log predictive density. Higher is better.
    pub log_score: f64,
    /// The continuous ranked probability score. Lower is better.
    pub crps: f64,
    /// The root mean square error.
    pub rmse: f64,
    /// The share of readings within their 95% intervals.
    pub coverage: f64,
    /// The rows scored, which must agree between models that are compared.
    pub rows: usize,
    /// The number of fits.
    pub folds: usize,
    /// How many of them did not converge.
    pub unconverged: usize,
}

impl fmt::Display for Scores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rows, folds, .. } = self;
        write!(
            f,
            "Holding out {rows} rows in {folds} fold{}: log score {:.4}, CRPS {}, \
             root mean square error {}, 95% coverage {:.3}",
            if *folds == 1 { "" } else { "s" },
            self.log_score,
            rounded(self.crps, self.crps / 10.0),
            rounded(self.rmse, self.rmse / 10.0),
            self.coverage
        )?;
        match self.unconverged {
            0 => Ok(()),
            count => write!(f, "; {count} of the fits did NOT CONVERGE"),
        }
    }
}

impl Regression {
    /// Holds rows out, fits the rest afresh, and scores its predictions of them.
    ///
    /// `hold_out` is a condition, such as `year > 2020`, or else groups, such as `station` or
    /// `floor(lon):floor(lat)`. Groups are dealt at random into at most so many `folds`, each held out
    /// in turn. The frame must [have its columns](crate::Formula::keep).
    ///
    /// # Errors
    /// If nothing is left on one side, no held-out row can be predicted, or a fit fails.
    pub fn validate(&self, hold_out: &str, folds: usize, solver: &Solver) -> Result<Scores> {
        let data = self
            .frame()
            .tables()
            .0
            .select(&self.observed_rows)
            .learning();
        let (fold_of, folds) = deal(&parse_expression(hold_out)?, &data, folds)?;
        let mut scores = Scores {
            folds,
            ..Scores::default()
        };
        for fold in 0..folds {
            let side = |is_held| {
                positions_of(&Vec::from_iter(
                    fold_of.iter().map(|&own| (own == fold) == is_held),
                ))
            };
            let [kept, held] = [false, true].map(|is_held| data.select(&side(is_held)));
            if kept.is_empty() || held.is_empty() {
                let problem = format!("`{hold_out}` must hold out some rows and keep others");
                return Err(Error::Data(problem));
            }
            scores.add(Self::new(self.formula(), &kept)?, &held, solver)?;
        }
        if scores.rows == 0 {
            return Err(Error::Data(format!(
                "no row that `{hold_out}` holds out can be predicted; make its fixed effects random"
            )));
        }
        let rows = scores.rows as f64;
        Ok(Scores {
            log_score: scores.log_score / rows,
            crps: scores.crps / rows,
            rmse: (scores.rmse / rows).sqrt(),
            coverage: scores.coverage / rows,
            ..scores
        })
    }
}

impl Scores {
    /// Adds the scores of the `held` rows to these, which are still sums.
    fn add(&mut self, regression: Regression, held: &Frame, solver: &Solver) -> Result<()> {
        let target = regression.target(Some(held), &Query::default())?;
        let mut fitted = regression.fit(solver.clone())?;
        self.unconverged += usize::from(!fitted.summary().converged);
        let answer = fitted.answer(&target)?;
        let (means, sds) = (&answer.columns[0].1, &answer.columns[1].1);
        let regression = fitted.regression();
        let outcomes = regression.outcomes(&regression.adopt(held.clone()), fitted.values())?;
        let score = |row: usize| outcomes.score(row, means[row], sds[row].powi(2));
        for score in Vec::from_par_iter((0..held.len()).into_par_iter().filter_map(score)) {
            self.log_score += score.log_density;
            self.crps += score.crps;
            self.rmse += score.error.powi(2);
            self.coverage += f64::from(score.is_covered);
            self.rows += 1;
        }
        Ok(())
    }
}

/// The fold of each row, and the number of folds. A row past the last is never held out.
fn deal(hold_out: &Syntax, data: &Frame, most: usize) -> Result<(Vec<usize>, usize)> {
    if Expansion::new(hold_out, &[]).is_err()
        || matches!(data.measured(hold_out).as_deref(), Ok(Cells::Flags(_)))
    {
        require(hold_out, data)?;
        let flags = data.numbers(hold_out)?;
        return Ok((
            flags.iter().map(|&flag| usize::from(flag == 0.0)).collect(),
            1,
        ));
    }
    let (_, codes) = groups_of(hold_out, data)?;
    let mut places = Vec::from_iter(0..=*codes.iter().max().unwrap_or(&0) as usize);
    places.shuffle(&mut gdag::seeded(0));
    let folds = most.max(2).min(places.len());
    Ok((
        codes
            .iter()
            .map(|&code| places[code as usize] % folds)
            .collect(),
        folds,
    ))
}

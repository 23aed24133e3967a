//! Random effects, as multiples of standard normal nodes. Their variances can then be zero and their
//! correlations ±1, as those of real fits often are.

use super::series::{coefficients, unexplained};
use super::{Field, Process};
use crate::{Coefficient, Dual, DualNum, Error, Expression, Model, Result, Sd, Term};

/// One or more normal effects for each of a number of groups.
///
/// ```
/// use gdag::components::Effects;
/// use gdag::{Model, Prior, Sd};
///
/// let mut model = Model::new();
/// let sds = ["level_sd", "slope_sd"].map(|name| model.parameter(name, Prior::half_normal(1.0)));
/// let correlation = model.parameter("correlation", Prior::uniform(-1.0, 1.0));
/// let subjects = Effects::correlated(&mut model, "subject", 18, &sds, &[correlation])?;
/// let (subject, day) = (3, 5.0);
/// model.observe(0.7, subjects.dot(subject, &[1.0, day]), Sd(0.1));
/// # Ok::<(), gdag::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Effects {
    standard: Field,
    /// The rows of the Cholesky factor of a group's covariance.
    loadings: Vec<Vec<Coefficient>>,
    /// Below the diagonal, by rows.
    correlations: Vec<Coefficient>,
}

impl Effects {
    /// One effect for each of the `groups`, with this standard deviation.
    pub fn independent(
        model: &mut Model,
        name: &str,
        groups: usize,
        sd: Sd<impl Into<Coefficient>>,
    ) -> Result<Self> {
        Self::correlated(model, name, groups, &[sd.0.into()], &[0.0; 0])
    }

    /// An effect for each of the standard deviations `sds` in each of the `groups`.
    ///
    /// `partials` holds, for effects `(1, 0), (2, 0), (2, 1), …`, the correlation of `(i, j)` given the
    /// effects before `j`. Any between −1 and 1 will do, and those with effect 0 are plain correlations.
    ///
    /// # Errors
    /// Unless there is a partial correlation for each pair.
    pub fn correlated(
        model: &mut Model,
        name: &str,
        groups: usize,
        sds: &[impl Into<Coefficient> + Copy],
        partials: &[impl Into<Coefficient> + Copy],
    ) -> Result<Self> {
        let count = sds.len();
        let mut loadings = Self::correlation_factor(model, count, partials)?;
        let correlations = model.derive_all(&coefficients(partials), move |partials| {
            let rows = &cholesky(count, partials);
            let correlation =
                |i: usize, j: usize| rows[i].iter().zip(&rows[j]).map(|(&a, &b)| a * b).sum();
            let pairs = (0..count).flat_map(|i| (0..i).map(move |j| (i, j)));
            pairs.map(|(i, j)| correlation(i, j)).collect()
        });
        for (row, &sd) in loadings.iter_mut().zip(sds) {
            for entry in row {
                *entry = model.multiply(sd.into(), *entry);
            }
        }
        let standard = Process::independent(groups).by(&Process::independent(count));
        Ok(Self {
            standard: model.field(name, &standard, Sd(1.0))?,
            loadings,
            correlations,
        })
    }

    /// The Cholesky factor of the correlation matrix of `count` effects, from the `partials` that
    /// [`Self::correlated`] takes. Row `i` has `i + 1` entries.
    ///
    /// # Errors
    /// Unless there is a partial correlation for each pair.
    pub fn correlation_factor(
        model: &mut Model,
        count: usize,
        partials: &[impl Into<Coefficient> + Copy],
    ) -> Result<Vec<Vec<Coefficient>>> {
        let pairs = count.saturating_mul(count.saturating_sub(1)) / 2;
        if partials.len() != pairs {
            return Err(Error::InvalidArgument(format!(
                "{count} effects need {pairs} partial correlations, not {}",
                partials.len()
            )));
        }
        let entries = model.derive_all(&coefficients(partials), move |partials| {
            cholesky(count, partials).concat()
        });
        let row = |i: usize| match i {
            // A constant leaves the first effect's terms with one parameter.
            0 => vec![1.0.into()],
            _ => entries[i * (i + 1) / 2..][..=i].to_vec(),
        };
        Ok((0..count).map(row).collect())
    }

    /// The first or only effect of `group`.
    ///
    /// # Panics
    /// Like a slice, if there is no such group.
    #[inline]
    pub fn of(&self, group: usize) -> Term {
        self.loadings[0][0] * self.standard[[group, 0]]
    }

    /// The sum of the effects of `group` times these `covariates`. One effect by itself is that of a
    /// covariate of 1 among zeros.
    ///
    /// # Panics
    /// If there is no such group, or not a covariate for each effect.
    pub fn dot(&self, group: usize, covariates: &[f64]) -> Expression {
        assert_eq!(
            covariates.len(),
            self.loadings.len(),
            "expected a covariate for each effect"
        );
        let rows = self
            .loadings
            .iter()
            .zip(covariates)
            .filter(|row| *row.1 != 0.0);
        let terms = rows.flat_map(|(row, &x)| {
            row.iter()
                .enumerate()
                .map(move |(j, &loading)| x * loading * self.standard[[group, j]])
        });
        terms.sum()
    }

    /// The correlations of effects `(1, 0), (2, 0), (2, 1), …`. [`Model::values_at`] gives their values.
    pub fn correlations(&self) -> &[Coefficient] {
        &self.correlations
    }
}

/// The rows of the Cholesky factor of a correlation matrix (Lewandowski, Kurowicka and Joe, 2009).
fn cholesky(count: usize, partials: &[Dual]) -> Vec<Vec<Dual>> {
    let row = |i: usize| {
        let (mut row, mut left) = (Vec::new(), Dual::from(1.0));
        for &partial in &partials[i * i.saturating_sub(1) / 2..][..i] {
            row.push(partial * left);
            left *= unexplained(partial).sqrt();
        }
        row.push(left);
        row
    };
    (0..count).map(row).collect()
}

//! Laplace's approximation, and what its gradient needs.
//!
//! It is `log p(y, x̂) − ½ log det K` and a constant. A parameter moves `K` directly, as in a normal
//! model, and also through the weights, which follow the predictors. With `v` the variance of a
//! predictor, `−½ log det K` has the slope `t = ½ v ℓ'''` in it. The mode's own movement therefore adds
//! `s'` times the parameter's derivative of `∇ log p`, where `s = Σ A't` (Kristensen and others, 2016).
//! All this is the normal model's gradient at the mean `x̂ + s` and the covariance `Σ − s s'`.

use super::Problem;
use super::expectations::{Excess, Expectations};
use super::mode::{Change, Iterate};
use crate::blocks::Fixed;
use crate::engine::{Quadratic, Systems, on_system};
use crate::rows::Site;
use crate::system::{Failure, Outcome};

impl Problem<'_> {
    /// Conditions the `main` systems on the expansion about a mode, with any fixed effects held there.
    ///
    /// Their mean is one more Newton step, which is certified. If that changes no weight by the
    /// tolerance, then the matrix is that at the true mode, and so is all that comes from it.
    pub(super) fn settle(&self, main: &mut Systems, mode: Iterate) -> Outcome<Quadratic> {
        let fixed = self.context.blocks.structure.fixed.iter();
        let mut quadratic = Quadratic {
            estimates: fixed.map(|&column| mode.x[column as usize]).collect(),
            log_density: mode.kernels + self.observations.constant,
            sites: mode.sites,
        };
        let mut site = 0;
        for _ in 0..4 {
            let upward = quadratic.sites.iter().position(|site| site.weight < 0.0);
            match (
                main.condition(self.context_of(&quadratic), None, self.check),
                upward,
            ) {
                // The search has ended on a saddle.
                (
                    Err(Failure::Inaccurate {
                        error: f64::INFINITY,
                        ..
                    }),
                    Some(site),
                ) => return Err(self.no_mode(site)),
                (outcome, _) => outcome?,
            }
            let (sites, kernels) = self.expand(on_system!(main.first(), |system| system.means()));
            let change;
            (change, site) = Change::between(&quadratic.sites, &sites).largest;
            if kernels.is_finite() && change <= self.context.tolerance {
                return Ok(quadratic);
            }
            (quadratic.sites, quadratic.log_density) =
                (sites, kernels + self.observations.constant);
        }
        Err(self.no_mode(site))
    }

    pub(super) fn laplace(
        &self,
        main: &Systems,
        quadratic: &Quadratic,
    ) -> crate::Result<Expectations> {
        let variances = self.predictor_variances(main, quadratic)?;
        let skews = self.observations.map(|index, own| {
            variances[index]
                * own
                    .response
                    .third_derivative(own.value, quadratic.sites[index].centre)
                / 2.0
        });
        let skewed = |(site, skew): (&Site, &f64)| Site {
            slope: site.slope + skew,
            ..*site
        };
        let sites: Vec<Site> = quadratic.sites.iter().zip(&skews).map(skewed).collect();
        let mut shift = vec![0.0; self.context.blocks.structure.size()];
        shift = self.gradient_at(main, &shift, &sites, Fixed::Held(&quadratic.estimates))?;
        main.solve(self.context, &mut shift)?;
        Ok(Expectations {
            correction: 0.0,
            shift,
            sites,
            excess: Excess::Laplace { variances, skews },
            scores: Vec::new(),
        })
    }
}

//! Adding observations with other likelihoods in bulk. All are checked before any is added.

use gdag::{Coefficient, Family, Link, Node};
use numpy::ndarray::ArrayView1;
use pyo3::prelude::*;

use crate::Given;
use crate::error::{Result, choose, invalid};
use crate::expressions::Expressions;
use crate::memory::with_room;

/// A family for each of an array of observations.
#[derive(FromPyObject)]
pub struct Families<'py>(
    /// The name and the link.
    String,
    Option<String>,
    /// The arguments, and the chance of an extra zero.
    Vec<PyRef<'py, Expressions>>,
    Option<PyRef<'py, Expressions>>,
    /// The trials and the weights.
    Given<'py>,
    Given<'py>,
);

impl Families<'_> {
    /// Adds an observation of each of the `values`, which is missing where that is NaN.
    pub fn add_to(
        &self,
        model: &mut gdag::Model,
        values: ArrayView1<'_, f64>,
        predictors: &Expressions,
        name: Option<&str>,
    ) -> Result<Vec<Node>> {
        let count = values.len();
        let arguments = self.2.iter().chain(&self.3).map(|own| &**own);
        arguments
            .chain([predictors])
            .try_for_each(|own| own.expect_len(count))?;
        predictors.expect_finite()?;
        if [self.4.as_array().len(), self.5.as_array().len()] != [count; 2] {
            return Err(invalid(format!(
                "expected trials and weights for {count} observations"
            )));
        }
        // A missing observation is added with any value that its family allows.
        let placeholder = if matches!(&*self.0, "gamma" | "beta") {
            0.5
        } else {
            0.0
        };
        let value = |offset: usize| {
            Some(values[offset])
                .filter(|own| !own.is_nan())
                .unwrap_or(placeholder)
        };
        for offset in 0..count {
            self.at(offset)?.check(value(offset)).map_err(|problem| {
                invalid(match name {
                    Some(name) => format!("`{name}[{offset}]` {problem}"),
                    None => format!("element {offset} of the observations {problem}"),
                })
            })?;
        }
        model.reserve(count, predictors.size(count))?;
        let mut nodes = with_room(count)?;
        for offset in 0..count {
            nodes.push(model.observe_with(value(offset), predictors.at(offset), &self.at(offset)?));
            if values[offset].is_nan() {
                model.set_missing(nodes[offset])?;
            }
        }
        Ok(nodes)
    }

    fn at(&self, offset: usize) -> Result<Family> {
        let Self(name, link, arguments, extra_zeros, trials, weights) = self;
        let arguments = arguments.iter().map(|own| own.at(offset).coefficient());
        let mut family = match (
            &**name,
            &arguments.collect::<Result<Vec<Coefficient>>>()?[..],
        ) {
            ("poisson", []) => Family::poisson(),
            ("negative_binomial", &[size]) => Family::negative_binomial(size),
            ("binomial", []) => Family::binomial(trials.as_array()[offset]),
            ("gamma", &[shape]) => Family::gamma(shape),
            ("beta", &[precision]) => Family::beta(precision),
            ("tweedie", &[dispersion, power]) => Family::tweedie(dispersion, power),
            ("student", &[scale, degrees]) => Family::student(scale, degrees),
            ("normal", &[sd]) => Family::normal(sd),
            ("censored_below", &[sd]) => Family::censored_below(sd),
            ("censored_above", &[sd]) => Family::censored_above(sd),
            _ => {
                return Err(invalid(
                    "make a family by its method, such as `Family.poisson()`",
                ));
            }
        };
        if let Some(link) = link {
            family = family.link(choose("link", link, &Link::NAMED)?);
        }
        if let Some(chances) = extra_zeros {
            family = family.zero_inflated(chances.at(offset).coefficient()?);
        }
        Ok(family.weighted(weights.as_array()[offset]))
    }
}

//! Standard errors of nodes that allow for the estimates of the parameters.

use super::adequacy::is_one_step;
use crate::{
    Approximation, Error, Estimates, Linear, Model, Node, Posterior, Result, Solver, WarmStart,
};

/// Differences step by this share of a standard error.
const STEP: f64 = 0.02;

/// With more fixed effects than this, the determinant's curvature in them is not measured.
const MOST_MEASURED: usize = 200;

impl Solver {
    /// The posterior at the `estimates`, by the [approximation](Estimates::approximation) that they come
    /// from. The solver stays set to that.
    pub fn posterior_of<'a>(
        &'a mut self,
        model: &'a Model,
        estimates: &Estimates,
    ) -> Result<Posterior<'a>> {
        self.approximation = estimates
            .approximation()
            .map_or(self.approximation, |own| own.method);
        self.posterior_pulled(model, estimates.values(), &mut estimates.start.clone(), &[])
    }

    /// The standard errors of these `nodes` or expressions, such as fixed effects, with allowance for the parameters'
    /// having been estimated too: `√(v + g'Cg)`, where `v` is the variance at the `estimates`, `C` their
    /// covariance and `g` the slopes of the node's mean in them (Kass and Steffey, 1989).
    ///
    /// For nodes that are [maximised over](Model::maximise_over) this is the inverse curvature of the
    /// whole likelihood.
    pub fn standard_errors<L: Linear + Sync>(
        &mut self,
        model: &Model,
        estimates: &Estimates,
        nodes: &[L],
    ) -> Result<Vec<f64>> {
        let adequacy = estimates.approximation();
        let method = adequacy.map_or(self.approximation, |own| own.method);
        // A correction that took one step has kept the curvature of Laplace's approximation.
        let is_one_step = adequacy.is_some_and(|own| is_one_step(model, own.laplace_shift));
        self.approximation = if is_one_step {
            Approximation::Laplace
        } else {
            method
        };
        let errors = self.errors_by_differences(model, estimates, nodes);
        self.approximation = method;
        errors
    }

    fn errors_by_differences<L: Linear + Sync>(
        &mut self,
        model: &Model,
        estimates: &Estimates,
        nodes: &[L],
    ) -> Result<Vec<f64>> {
        let (values, mut start) = (estimates.values(), estimates.start.clone());
        let mut posterior = self.posterior_pulled(model, values, &mut start, &[])?;
        let means: Vec<f64> = nodes
            .iter()
            .map(|node| posterior.mean(node))
            .collect::<Result<_>>()?;
        let mut variances = posterior.variances_of(nodes.len(), |index| &nodes[index])?;
        let is_measured =
            model.has_families() && (1..=MOST_MEASURED).contains(&model.maximised.len());
        if let Some(Some(measured)) = is_measured
            .then(|| self.measured_covariance(model, values, &start))
            .transpose()?
        {
            let mut slots = Vec::new();
            model.evaluate(values, &mut slots)?;
            for (node, variance) in nodes.iter().zip(&mut variances) {
                let (mut terms, mut is_fixed) = (Vec::new(), true);
                node.for_each_term(
                    &mut |term| match model.maximised.binary_search(&term.node) {
                        Ok(place) => terms.push((place, term.coefficient.value(&slots))),
                        Err(_) => is_fixed &= term.node as usize >= model.len(),
                    },
                );
                if is_fixed {
                    let pairs = terms.iter().flat_map(|a| terms.iter().map(move |b| (a, b)));
                    *variance = pairs.map(|(a, b)| a.1 * measured[a.0][b.0] * b.1).sum();
                }
            }
        }
        let mut slopes = Vec::new();
        for parameter in model.parameters() {
            let Some(error) = estimates.standard_error(parameter) else {
                continue;
            };
            let (index, mut moved) = (parameter.index(), values.to_vec());
            let support = model.parameter_prior(parameter)?.support();
            let free = support.unconstrain(values[index]);
            let step = (STEP * error / support.constrain(free).jacobian.abs()).min(STEP);
            moved[index] = support.constrain(free + step).value;
            let posterior = self.posterior_pulled(model, &moved, &mut start.clone(), &[])?;
            let slope = |(node, mean): (&L, &f64)| {
                Ok((posterior.mean(node)? - mean) / (moved[index] - values[index]))
            };
            slopes.push((
                parameter,
                nodes
                    .iter()
                    .zip(&means)
                    .map(slope)
                    .collect::<Result<Vec<f64>>>()?,
            ));
        }
        for ((a, of_a), (b, of_b)) in slopes
            .iter()
            .flat_map(|a| slopes.iter().map(move |b| (a, b)))
        {
            let covariance = estimates.covariance(*a, *b).unwrap_or(0.0);
            for (index, variance) in variances.iter_mut().enumerate() {
                *variance += of_a[index] * covariance * of_b[index];
            }
        }
        Ok(variances.into_iter().map(f64::sqrt).collect())
    }

    /// The inverse curvature in the fixed effects, if it differs from their covariance. Adding `t'β` to the likelihood moves
    /// their estimates by that inverse times `t`. The posterior's covariance lacks only the curvature of
    /// the determinant, and serves if it predicts the move for a mixture of all effects. The
    /// solver must hold the posterior at these `values`.
    fn measured_covariance(
        &mut self,
        model: &Model,
        values: &[f64],
        start: &WarmStart,
    ) -> Result<Option<Vec<Vec<f64>>>> {
        let effects: Vec<Node> = model
            .maximised
            .iter()
            .filter_map(|&node| model.node(node as usize))
            .collect();
        let mut posterior = self.last_posterior(model, false);
        let (centre, variances) = (
            posterior.engine.quadratic.estimates.clone(),
            posterior.variances_of(effects.len(), |i| effects[i])?,
        );
        let sizes: Vec<f64> = variances
            .iter()
            .map(|variance| STEP / variance.sqrt())
            .collect();
        let share = (effects.len() as f64).sqrt().recip();
        let pull: Vec<f64> = (0..)
            .zip(&sizes)
            .map(|(i, size)| size * share * gdag_sparse::probe(i)[0].signum())
            .collect();
        let mixture: Vec<(Node, f64)> = effects.iter().copied().zip(pull.iter().copied()).collect();
        let predicted = effects
            .iter()
            .map(|&effect| posterior.covariance(effect, &mixture))
            .collect::<Result<Vec<f64>>>()?;
        let mut moves = |pull: &[f64]| {
            let posterior = self.posterior_pulled(model, values, &mut start.clone(), pull)?;
            let estimates = posterior.engine.quadratic.estimates.iter().zip(&centre);
            Ok::<Vec<f64>, Error>(estimates.map(|(moved, centre)| moved - centre).collect())
        };
        let is_close = |((moved, predicted), variance): ((f64, f64), &f64)| {
            (moved - predicted).abs() < 0.01 * STEP * share * variance.sqrt()
        };
        if moves(&pull)?
            .into_iter()
            .zip(predicted)
            .zip(&variances)
            .all(is_close)
        {
            return Ok(None);
        }
        let measure = |i: usize| {
            let pull: Vec<f64> = (0..sizes.len())
                .map(|j| f64::from(i == j) * sizes[i])
                .collect();
            Ok(moves(&pull)?.iter().map(|moved| moved / sizes[i]).collect())
        };
        (0..effects.len())
            .map(measure)
            .collect::<Result<_>>()
            .map(Some)
    }
}

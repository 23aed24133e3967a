//! A mix of Besag's field and independent values, with one scale (Riebler, Sørbye, Simpson and Rue,
//! 2016).

use std::f64::consts::TAU;

use super::factor::{Factor, Spread, Undirected};
use super::{Neighbours, Process};
use crate::{Coefficient, DualNum, Model, Prior, Result, Sd, Solver, Variance};

/// Besag's field on a graph, and what scales it.
struct Scaled {
    besag: Process,
    /// For each site, the geometric mean of that field's variances in its piece. 0 for an island.
    scales: Vec<f64>,
    variances: Vec<f64>,
}

impl Scaled {
    fn new(neighbours: &Neighbours) -> Result<Self> {
        let (besag, mut model) = (Process::besag(neighbours)?, Model::new());
        let field = model.field("Besag's field", &besag, Sd(1.0))?;
        let all = Solver::new().posterior(&model)?.variances()?;
        let variances = Vec::from_iter(field.nodes().iter().map(|node| all[node.index()]));
        let mut scales = vec![0.0; neighbours.sites()];
        for piece in neighbours.pieces().iter().filter(|piece| piece.len() > 1) {
            let sum: f64 = piece.iter().map(|&site| variances[site].ln()).sum();
            piece
                .iter()
                .for_each(|&site| scales[site] = (sum / piece.len() as f64).exp());
        }
        Ok(Self {
            besag,
            scales,
            variances,
        })
    }

    /// The sites that are not islands.
    fn joined(&self) -> Vec<usize> {
        (0..self.scales.len())
            .filter(|&site| self.scales[site] > 0.0)
            .collect()
    }
}

impl Process {
    /// `√phi u + √(1 − phi) v`, where `v` is independent, and `u` is [Besag's field](Self::besag),
    /// scaled in each connected piece to a geometric mean variance of 1. So `phi`, from 0 up to 1,
    /// is the share of the variance that is spatial. A site without neighbours is standard normal.
    ///
    /// # Errors
    /// If there is not the memory to factorise the graph's Laplacian.
    pub fn bym2(
        model: &mut Model,
        neighbours: &Neighbours,
        phi: impl Into<Coefficient>,
    ) -> Result<Self> {
        let (scaled, sites) = (Scaled::new(neighbours)?, neighbours.sites());
        let Scaled { besag, scales, .. } = &scaled;
        let besag = besag.factors[0]
            .undirected
            .as_deref()
            .expect("Besag's field is undirected");
        let derived = model.derive_many([phi.into()], |[phi]| {
            vec![phi.sqrt(), (-phi + 1.0).recip(), -(-phi).ln_1p()]
        });
        // The variables are the values, and then `u` before its scaling. A row then holds two.
        let own = |site: usize| match scales[site] {
            0.0 => (vec![(site, 1.0.into())], 1.0.into()),
            scale => (
                vec![
                    (site, 1.0.into()),
                    (sites + site, -derived[0] / scale.sqrt()),
                ],
                derived[1],
            ),
        };
        let shifted = besag.rows.iter().map(|(terms, precision)| {
            (
                terms
                    .iter()
                    .map(|&(site, weight)| (sites + site, weight))
                    .collect(),
                *precision,
            )
        });
        let field = Undirected {
            rows: (0..sites).map(own).chain(shifted).collect(),
            pieces: besag
                .pieces
                .iter()
                .map(|piece| piece.iter().map(|site| sites + site).collect())
                .collect(),
            log_determinant: [
                &besag.log_determinant[..],
                &[scaled.joined().len() as f64 * derived[2]],
            ]
            .concat(),
        };
        let scales = scales.clone();
        let factor = Factor::directed(&[2 * sites], move |variable, _| {
            match variable.checked_sub(sites) {
                Some(site) if scales[site] == 0.0 => Spread::Pinned,
                _ => Spread::Flat,
            }
        });
        Ok(Self::undirected(
            factor.selecting((0..sites).collect()),
            field,
        ))
    }

    /// The penalised-complexity prior of the `phi` of [`Self::bym2`] on this graph, under which it
    /// is `below` that value with this `probability`. INLA's default is 0.5 for both.
    ///
    /// # Errors
    /// If the solver fails.
    pub fn bym2_prior(neighbours: &Neighbours, below: f64, probability: f64) -> Result<Prior> {
        let (scaled, mut model, mut solver) =
            (Scaled::new(neighbours)?, Model::new(), Solver::new());
        let phi = model.parameter("phi", Prior::uniform(0.0, 1.0));
        let derived = model.derive_many([phi], |[phi]| vec![phi.sqrt(), -phi + 1.0]);
        let (field, mut excess) = (model.field("Besag's field", &scaled.besag, Sd(1.0))?, 0.0);
        for site in scaled.joined() {
            model.observe(
                0.0,
                derived[0] / scaled.scales[site].sqrt() * field[site],
                Variance(derived[1]),
            );
            excess += scaled.variances[site] / scaled.scales[site] - 1.0;
        }
        let constant = scaled.joined().len() as f64 * TAU.ln();
        // Twice the divergence from independence is the trace's excess less the log determinant.
        Prior::pc_weight(below, probability, |phi| {
            let likelihood = solver
                .posterior_at(&model, &[phi])?
                .log_marginal_likelihood();
            Ok((phi * excess + 2.0 * likelihood + constant).sqrt())
        })
    }
}

//! Changes to a model's data that leave its graph, and so a solver's analysis, as they are.

use super::{Conditional, Lineage, Model, Node, Noise, Role};
use crate::{Error, Result};

impl Model {
    /// Changes what an observed `node` was seen to be. One that was missing counts again.
    ///
    /// ```
    /// use gdag::{Flat, Model, Sd, Solver};
    ///
    /// let (mut model, mut solver) = (Model::new(), Solver::new());
    /// let level = model.latent(0.0, Flat);
    /// let readings = [1.0, 2.0, 9.0].map(|value| model.observe(value, level, Sd(1.0)));
    /// assert!((solver.posterior(&model)?.mean(level)? - 4.0).abs() < 1e-12);
    ///
    /// model.set_value(readings[0], 7.0)?;
    /// model.set_noise(readings[1], Sd(0.5))?;
    /// model.set_missing(readings[2])?;
    /// assert!((solver.posterior(&model)?.mean(level)? - 3.0).abs() < 1e-12);
    /// # Ok::<(), gdag::Error>(())
    /// ```
    pub fn set_value(&mut self, node: Node, value: f64) -> Result<()> {
        let own = self.observation(node)?;
        if own.has_family() {
            let checked = self.families[own.scale as usize].form.check(value);
            checked.map_err(|problem| self.invalid(node.index, problem))?;
        }
        if !value.is_finite() {
            let (node, what) = (self.label(node.index), "the value");
            return Err(Error::NotFinite { node, what, value });
        }
        self.change(node, |own| own.value = value);
        Ok(())
    }

    /// Leaves an observation out, as if it had not been made, until it is [set](Self::set_value)
    /// again. It must have no children. Its place in means and draws holds NaN.
    pub fn set_missing(&mut self, node: Node) -> Result<()> {
        self.observation(node)?;
        self.change(node, |own| own.value = f64::NAN);
        Ok(())
    }

    /// Changes the noise of a normal observation, as in `Sd(sigma / weight.sqrt())`.
    pub fn set_noise(&mut self, node: Node, noise: impl Noise) -> Result<()> {
        let (measure, noise) = noise.measured();
        if self.observation(node)?.has_family() {
            return Err(self.misuse(node, "is not normal, so it has no noise to set"));
        }
        if !self.owns(&(noise * node)) {
            return Err(self.handle_error(noise.is_overfull(), Some(node.index)));
        }
        self.check_unusual(node.index, 0.0, measure, noise.constant)?;
        let scale = self.slots.product(noise.factors, measure);
        self.change(node, |own| {
            (own.precision, own.scale) = (measure.precision(noise.constant), scale)
        });
        Ok(())
    }

    /// Makes a flat `node` a fixed effect in the sense of maximum likelihood: the marginal likelihood
    /// is maximised over it, where it would be integrated. Its mean is then its estimate. Variances and
    /// draws still allow for its uncertainty.
    pub fn maximise_over(&mut self, node: Node) {
        if !self.owns(&node.into()) {
            return self.refuse(Error::ForeignHandle { node: None });
        }
        if !self.is_flat(node) {
            return self.refuse(self.misuse(node, "must be latent and flat to be maximised over"));
        }
        if let Err(place) = self.maximised.binary_search(&node.index) {
            self.maximised.insert(place, node.index);
            self.lineage = Lineage::new();
        }
    }

    /// Whether `node` is one of this model's latent nodes, and has a flat prior.
    pub fn is_flat(&self, node: Node) -> bool {
        self.owns(&node.into()) && !self.is_observed(node) && self.nodes[node.index()].is_flat()
    }

    /// Whether the likelihood is [maximised](Self::maximise_over) over any node.
    pub fn maximises(&self) -> bool {
        !self.maximised.is_empty()
    }

    /// A copy that maximises over no node.
    pub(crate) fn integrating(&self) -> Self {
        Self {
            maximised: Vec::new(),
            ..self.clone()
        }
    }

    pub(crate) fn has_missing(&self) -> bool {
        self.missing > 0
    }

    /// Refuses a missing observation that has children.
    pub(crate) fn check_missing(&self) -> Result<()> {
        let mut parents = self
            .edges
            .iter()
            .take_while(|_| self.has_missing())
            .map(|edge| edge.parent);
        match parents.find(|&parent| self.known(parent).is_nan()) {
            Some(index) => Err(self.misuse(
                Node {
                    model: self.tag,
                    index,
                },
                "is missing but has children; add it as a latent node instead",
            )),
            None => Ok(()),
        }
    }

    fn observation(&self, node: Node) -> Result<&Conditional> {
        self.check()?;
        if !self.owns(&node.into()) {
            return Err(Error::ForeignHandle { node: None });
        }
        Some(&self.nodes[node.index()])
            .filter(|own| own.role() == Role::Observed)
            .ok_or_else(|| self.misuse(node, "is not an observation"))
    }

    fn change(&mut self, node: Node, change: impl FnOnce(&mut Conditional)) {
        let own = &mut self.nodes[node.index()];
        self.missing -= usize::from(own.is_missing());
        change(own);
        self.missing += usize::from(own.is_missing());
        self.lineage = Lineage::new();
    }

    fn misuse(&self, node: Node, problem: &str) -> Error {
        Error::InvalidArgument(format!("{} {problem}", self.label(node.index)))
    }
}

//! Priors written as text, such as `half_normal(2)`.

use gdag::Prior;
use gdag::components::{Neighbours, Process};

use super::syntax::{Kind, Syntax};
use crate::Result;
use crate::error::choices;

const FAMILIES: [&str; 14] = [
    "normal",
    "half_normal",
    "log_normal",
    "uniform",
    "beta",
    "gamma",
    "exponential",
    "flat",
    "flat_positive",
    "pc_sd",
    "pc_range",
    "pc_cor0",
    "pc_cor1",
    "pc_phi",
];

/// The user's prior for one parameter or fixed effect.
#[derive(Clone, Debug)]
pub(crate) struct NamedPrior {
    pub name: String,
    pub belief: Belief,
    pub syntax: Syntax,
}

#[derive(Clone, Debug)]
pub(crate) enum Belief {
    Prior(Prior),
    /// The parameter is held at this value.
    Known(f64),
}

impl NamedPrior {
    pub(super) fn new(name: &str, syntax: Syntax) -> Result<Self> {
        Ok(Self {
            name: name.into(),
            belief: match syntax.number() {
                Ok(value) => Belief::Known(value),
                Err(_) => Belief::Prior(parse(&syntax)?),
            },
            syntax,
        })
    }

    /// Makes a `pc_phi` that of this graph.
    pub fn set_graph(&mut self, neighbours: &Neighbours) -> Result<()> {
        if self.syntax.function() == Some("pc_phi") {
            let ([below, probability], []) = self.syntax.arguments(["below", "probability"], [])?;
            let prior = Process::bym2_prior(neighbours, below.number()?, probability.number()?)?;
            prior
                .check()
                .map_err(|problem| self.syntax.error(problem))?;
            self.belief = Belief::Prior(prior);
        }
        Ok(())
    }

    /// The mean and the standard deviation of a fixed effect's prior.
    pub fn as_normal(&self) -> Result<(f64, f64)> {
        if self.syntax.function() != Some("normal") {
            return Err(self
                .syntax
                .error("a fixed effect's prior is `normal(mean, sd)`; without one it is flat, and `offset()` holds it"));
        }
        let ([mean, sd], []) = self.syntax.arguments(["mean", "sd"], [])?;
        Ok((mean.number()?, sd.number()?))
    }
}

fn parse(syntax: &Syntax) -> Result<Prior> {
    let (Kind::Name(family) | Kind::Call(family, _)) = &syntax.kind else {
        return Err(syntax.error("expected a prior, such as `half_normal(2)`"));
    };
    let one = |name, prior: fn(f64) -> Prior| -> Result<Prior> {
        let ([only], []) = syntax.arguments([name], [])?;
        Ok(prior(only.number()?))
    };
    let two = |names, prior: fn(f64, f64) -> Prior| -> Result<Prior> {
        let ([first, second], []) = syntax.arguments(names, [])?;
        Ok(prior(first.number()?, second.number()?))
    };
    let none = |prior| match syntax.function() {
        Some(_) => syntax.arguments([], []).map(|_| prior),
        None => Ok(prior),
    };
    let prior = match &family[..] {
        "normal" => two(["mean", "sd"], Prior::normal),
        "half_normal" => one("scale", Prior::half_normal),
        "log_normal" => two(["mean", "sd"], Prior::log_normal),
        "uniform" => two(["lower", "upper"], Prior::uniform),
        "beta" => two(["alpha", "beta"], Prior::beta),
        "gamma" => two(["shape", "rate"], Prior::gamma),
        "exponential" => one("rate", Prior::exponential),
        "pc_sd" => two(["above", "probability"], Prior::pc_sd),
        "pc_range" => two(["below", "probability"], Prior::pc_range),
        "pc_cor0" => two(["beyond", "probability"], Prior::pc_cor0),
        "pc_cor1" => two(["above", "probability"], Prior::pc_cor1),
        // It waits for its graph.
        "pc_phi" => two(["below", "probability"], |_, _| Prior::flat()),
        "flat" => none(Prior::flat()),
        "flat_positive" => none(Prior::flat_positive()),
        _ => {
            let advice = choices(family, &FAMILIES);
            Err(syntax.error(format!("there is no prior `{family}`; {advice}")))
        }
    }?;
    prior.check().map_err(|problem| syntax.error(problem))?;
    Ok(prior)
}

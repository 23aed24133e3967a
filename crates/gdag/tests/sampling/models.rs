//! Small models that several tests share.

use gdag::sampling::{Method, Sampler};
use gdag::{Flat, Model, Node, Precision, Prior, Sd};

/// Their means differ less than the noise would suggest, so the mode of their spread is zero.
pub const GROUPS: [[f64; 3]; 4] = [
    [4.1, 5.9, 5.3],
    [6.2, 4.4, 5.9],
    [3.9, 5.5, 4.7],
    [5.0, 6.6, 4.0],
];

/// A flat level, and an effect of each group.
pub struct OneWay {
    pub model: Model,
    pub level: Node,
    pub effects: Vec<gdag::Term>,
}

impl OneWay {
    pub fn new(groups: &[[f64; 3]]) -> Self {
        let mut model = Model::new();
        let spread = model.parameter("spread", Prior::half_normal(1.0));
        let precision = model.parameter("precision", Prior::gamma(2.0, 1.0));
        let (level, mut effects) = (model.latent(0.0, Flat), Vec::new());
        for group in groups {
            let effect = spread * model.latent(0.0, Sd(1.0));
            for &value in group {
                model.observe(value, level + effect, Precision(precision));
            }
            effects.push(effect);
        }
        Self {
            model,
            level,
            effects,
        }
    }

    /// A short run that asks for every kind of output.
    pub fn sampler(&self, method: Method) -> Sampler<'_> {
        Sampler::new(&self.model)
            .method(method)
            .chains(3)
            .warmup(40)
            .record("level", self.level)
            .average_nodes()
            .average(&self.effects)
    }
}

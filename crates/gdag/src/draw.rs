//! One value for every node.

use std::ops::Index;

use rand::{Rng, RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::model::CONSTANT;
use crate::{Error, Linear, Node, Result};

/// gdag's default random generator, started from `seed`. Any other [`rand::Rng`] works too.
pub fn seeded(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

/// The Metropolis decision: true with probability `min(1, exp(log_ratio))`, and never for NaN.
pub fn accept(log_ratio: f64, rng: &mut (impl Rng + ?Sized)) -> bool {
    rng.random::<f64>().ln() < log_ratio
}

/// A joint draw of all nodes. In a posterior draw, observed nodes hold their values.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Draw {
    pub(crate) model: u32,
    pub(crate) values: Vec<f64>,
}

impl Draw {
    /// The value of `node`, unless it belongs to another model.
    pub fn get(&self, node: Node) -> Option<&f64> {
        self.values
            .get(node.index())
            .filter(|_| node.model == self.model)
    }

    /// The value of a linear expression with plain numbers for coefficients, such as `a + 2.0 * b`.
    ///
    /// # Errors
    /// If it mentions a parameter, whose value a draw does not hold, or a node of another model.
    pub fn value(&self, expression: impl Linear) -> Result<f64> {
        let (mut sum, mut fault) = (0.0, None);
        expression.for_each_term(&mut |term| {
            let (coefficient, index) = (term.coefficient, term.node);
            let node = Node {
                model: coefficient.model,
                index,
            };
            match if index == CONSTANT {
                Some(&1.0)
            } else {
                self.get(node)
            } {
                _ if coefficient.factors[0] != 0 => {
                    fault = Some(Error::InvalidArgument(
                        "a draw holds no parameters; multiply its nodes by plain numbers".into(),
                    ));
                }
                Some(value) => sum += coefficient.constant * value,
                None => fault = Some(Error::ForeignHandle { node: None }),
            }
        });
        fault.map_or(Ok(sum), Err)
    }

    /// All values, by [`Node::index`].
    pub fn values(&self) -> &[f64] {
        &self.values
    }
}

impl Index<Node> for Draw {
    type Output = f64;

    /// # Panics
    /// Like a slice, if the index does not belong here; [`Draw::get`] does not.
    fn index(&self, node: Node) -> &f64 {
        self.get(node).expect("the node belongs to another model")
    }
}

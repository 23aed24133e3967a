//! Estimating a sparse precision matrix from samples: all of [`gdag_precision`], whose estimates
//! can become a [`Model`].

pub use gdag_precision::*;

use crate::{Model, Node, Sd};

impl Network for Model {
    type Node = Node;

    fn with_capacity(nodes: usize, edges: usize) -> Result<Self> {
        let mut model = Self::new();
        model.reserve(nodes, edges)?;
        Ok(model)
    }

    fn add_node(
        &mut self,
        value: Option<f64>,
        intercept: f64,
        parents: &[(Node, f64)],
        sd: f64,
    ) -> Node {
        match value {
            Some(value) => self.observe(value, (intercept, parents), Sd(sd)),
            None => self.latent((intercept, parents), Sd(sd)),
        }
    }
}

impl From<crate::Error> for Error {
    fn from(error: crate::Error) -> Self {
        match error {
            crate::Error::Cancelled => ResourceError::Cancelled.into(),
            crate::Error::OutOfMemory {
                what,
                needed,
                available,
            } => ResourceError::OutOfMemory {
                what,
                needed,
                available,
            }
            .into(),
            error => Self::Model(error.to_string()),
        }
    }
}

//! What an expression learns from the observed rows, and applies unchanged to any others: a
//! centre and a scale, a polynomial basis, the spelling of dates.

use std::any::{Any, TypeId};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

use super::Frame;
use crate::Result;
use crate::formula::Syntax;

type Learnt = HashMap<(TypeId, String), Box<dyn Any + Send>>;

#[derive(Clone, Debug, Default)]
pub(super) struct Frozen {
    /// By the kind of thing learnt, and the expression that it is about.
    learnt: Arc<Mutex<Learnt>>,
    /// Whether it was learnt from other rows than the frame's.
    pub is_borrowed: bool,
}

impl Frame {
    /// Makes these rows the ones that expressions learn from.
    pub(crate) fn learning(self) -> Self {
        Self {
            frozen: Frozen::default(),
            ..self
        }
    }

    /// Makes expressions mean what they meant in the `observed` rows.
    pub(crate) fn following(self, observed: &Self) -> Self {
        let frozen = Frozen {
            learnt: observed.frozen.learnt.clone(),
            is_borrowed: true,
        };
        Self { frozen, ..self }
    }

    /// What `learn` gave for `syntax` in the observed rows.
    pub(super) fn frozen<T: Any + Clone + Send>(
        &self,
        syntax: &Syntax,
        learn: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let all = || (self.frozen.learnt.lock()).unwrap_or_else(PoisonError::into_inner);
        let key = (TypeId::of::<T>(), syntax.to_string());
        if let Some(known) = all().get(&key).and_then(|any| any.downcast_ref::<T>()) {
            return Ok(known.clone());
        }
        let learnt = learn()?;
        if !self.frozen.is_borrowed {
            all().insert(key, Box::new(learnt.clone()));
        }
        Ok(learnt)
    }
}

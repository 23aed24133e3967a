//! Expressions at given values of the parameters.

use super::{Coefficient, Expression, Model};
use crate::Result;

impl Model {
    /// Puts the parameters' `values` into `expressions`, which leaves them plain numbers for
    /// coefficients, as [`Draw::value`](crate::Draw::value) needs.
    ///
    /// # Errors
    /// If the values do not suit the parameters, or an expression is another model's.
    pub fn substitute(&self, values: &[f64], expressions: &mut [Expression]) -> Result<()> {
        let mut slots = Vec::new();
        self.evaluate(values, &mut slots)?;
        for term in expressions.iter_mut().flat_map(|own| &mut own.0) {
            if !self.owns(term) {
                return Err(self.handle_error(term.coefficient.is_overfull(), None));
            }
            let constant = term.coefficient.value(&slots);
            term.coefficient = Coefficient::of_slot(term.coefficient.model, 0) * constant;
        }
        Ok(())
    }
}

//! The design matrix of the fixed effects, for tools that work from one.

use crate::{Columns, Frame, Regression, Result};

impl Regression {
    /// The columns of R's `model.matrix` for the `new` rows, or else for the observed ones. Aliased
    /// columns are among them, and a row with a level that was not observed is NaN.
    ///
    /// # Errors
    /// If the rows lack a column, or the matrix does not fit in memory.
    pub fn design(&self, new: Option<&Frame>) -> Result<Columns> {
        let new = new.map(|new| self.adopt(new.tables().0.into_new_rows()));
        self.predictors
            .fixed
            .coding
            .matrix(new.as_ref().unwrap_or(&self.observed))
    }
}

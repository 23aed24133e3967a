//! What is asked, and of which rows.

use serde::Deserialize;

use super::groups::Grouping;
use crate::error::choices;
use crate::regression::Unobserved;
use crate::{Error, Formula, Frame, Regression, Result, Table};

/// What to find for each row, beside `fitted` and `fitted_sd`.
///
/// # Examples
/// ```
/// use gdag::Solver;
/// use gdag_formula::{Formula, Frame, Query, Regression};
///
/// let formula = Formula::parse("y ~ (1 | batch)")?;
/// let data = Frame::read(&formula.table(b"batch,y\na,1\na,3\nb,7\nb,9\n")?, &formula)?;
/// let mut fitted = Regression::new(&formula, &data)?.fit(Solver::new())?;
///
/// let mut query = Query::default();
/// query.exceeds = Some(5.0);
/// let new = fitted.regression().read_rows(&formula.table(b"batch\nnew\n")?, &query)?;
/// let target = fitted.regression().target(Some(&new), &query)?;
/// let answer = fitted.answer(&target)?;
/// assert!((answer.column("exceeds").unwrap()[0] - 0.5).abs() < 1e-6);
/// # Ok::<(), gdag_formula::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Query {
    /// Random terms to leave out, by their [names](crate::Component::name). The rows need not have
    /// their columns.
    pub without: Vec<String>,
    /// Adds `response`, the mean on the data's scale, with its 95% interval from `response_lower` to
    /// `response_upper`, and that of a new reading from `reading_lower` to `reading_upper`. With a link other
    /// than the identity, the first three are always there.
    pub intervals: bool,
    /// Adds `exceeds` and `reading_exceeds`: the chances that those two are above this limit.
    pub exceeds: Option<f64>,
    /// Adds `residual`: the normal quantile of the row's response, which is standard normal if the
    /// model is right.
    pub residuals: bool,
    /// Adds so many joint draws of `fitted`, as `draw_1` and so on.
    pub draws: usize,
    /// Adds so many joint draws of new readings, as `replicate_1` and so on.
    pub replicates: usize,
    /// Decides every draw.
    pub seed: u64,
    /// The groups, such as `region:year` or `1` for all rows, whose means and totals are wanted.
    pub by: Option<String>,
    /// A column or expression that weighs each row in those.
    pub area: Option<String>,
}

impl Query {
    /// `formula`, made to read the columns that this query needs too.
    ///
    /// # Errors
    /// If `by` or `area` is malformed.
    pub fn added_to(&self, formula: Formula) -> Result<Formula> {
        let mut expressions = self.by.iter().chain(&self.area);
        expressions.try_fold(formula, |formula, own| formula.keep(own))
    }
}

/// Some rows with a [`Query`], checked against a regression and placed in its design.
#[derive(Debug)]
pub struct Target {
    pub(super) query: Query,
    pub(super) frame: Frame,
    /// Unless they are the regression's own, and it has placed them already.
    pub(super) rows: Option<Unobserved>,
    pub(super) grouping: Option<Grouping>,
    notes: Vec<String>,
}

impl Regression {
    /// Reads the columns of `table` that predicting its rows takes.
    ///
    /// # Errors
    /// [`Error::NewRows`], if a row is malformed.
    pub fn read_rows(&self, table: &Table<'_>, query: &Query) -> Result<Frame> {
        let formula = query.added_to(self.formula().clone())?;
        self.frame().read_new_rows(table, &formula)
    }

    /// Places the `new` rows, or else the data's. This needs no fit, so it can find faults first.
    ///
    /// # Errors
    /// If the rows or the query do not suit the formula.
    pub fn target(&self, new: Option<&Frame>, query: &Query) -> Result<Target> {
        let frame = match new {
            Some(new) => new.tables().0.into_new_rows(),
            None => self.frame().tables().0,
        };
        let (frame, mut notes) = (self.adopt(frame), Vec::new());
        let omitted = self.named_components(&query.without)?;
        let is_drawn = query.draws + query.replicates > 0 || query.by.is_some() || query.residuals;
        let rows = (new.is_some() || is_drawn || !omitted.is_empty())
            .then(|| Unobserved::new(self, &frame, &omitted, &|row| row, &mut notes))
            .transpose()?;
        notes.retain(|note| !self.notes().contains(note));
        if query.residuals && new.is_some() {
            return Err(Error::Data(
                "only the data's own rows have residuals; ask for them without new rows".into(),
            ));
        }
        if query.exceeds.is_some_and(|limit| !limit.is_finite()) {
            return Err(Error::Data("the limit to exceed must be a number".into()));
        }
        Ok(Target {
            grouping: Grouping::new(query, &frame)?,
            query: query.clone(),
            frame,
            rows,
            notes,
        })
    }

    /// The positions of the components with these `names`, which may be spelt as in the formula.
    fn named_components(&self, names: &[String]) -> Result<Vec<usize>> {
        let plain = |name: &str| name.replace(char::is_whitespace, "");
        let known = Vec::from_iter(self.components().iter().map(|own| own.name()));
        let mut positions = Vec::new();
        for name in names {
            let group = name
                .rsplit_once('|')
                .map(|(_, group)| group.trim_end().trim_end_matches(')'));
            let wanted = plain(group.unwrap_or(name));
            let found = Vec::from_iter((0..known.len()).filter(|&at| plain(known[at]) == wanted));
            if found.is_empty() {
                let advice = choices(name, &known);
                return Err(Error::Data(format!(
                    "there is no random term `{name}`; {advice}"
                )));
            }
            positions.extend(found);
        }
        Ok(positions)
    }
}

impl Target {
    /// The number of rows.
    pub fn len(&self) -> usize {
        self.frame.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many of them can be predicted, if they are new.
    pub fn predicted(&self) -> usize {
        self.rows
            .as_ref()
            .map_or(self.len(), |rows| rows.rows.len())
    }

    /// Which rows cannot be predicted, and why.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }
}

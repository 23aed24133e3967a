//! A fit that R holds by a pointer, and the questions that it answers.

use std::cell::{RefCell, RefMut};

use gdag::{Cancellation, Trial};
use gdag_formula::{Answer, Component, Coordinate, Fitted, Query, Regression, Values};
use savvy::{IntoExtPtrSexp, OwnedListSexp, RawSexp, Result, Sexp, savvy_err};
use serde_json::json;

use crate::convert::{Arguments, columns, list, named, numbers, to_r};
use crate::job::Job;
use crate::model::{frame, model};

pub struct Handle {
    /// R's handler of an interrupt runs during the work, and could ask another question.
    fitted: RefCell<Fitted>,
    /// The one that the fit's solver obeys.
    cancellation: Cancellation,
}

impl IntoExtPtrSexp for Handle {}

impl Handle {
    /// A pointer that `readRDS` has restored is null, and is refused.
    pub fn of(pointer: &Sexp) -> Result<&Self> {
        pointer.assert_external_pointer()?;
        // SAFETY: the package passes only pointers from `hold`, which R keeps alive for the call.
        Ok(unsafe { &*savvy::get_external_pointer_addr(pointer.0)?.cast::<Self>() })
    }

    fn fitted(&self) -> Result<RefMut<'_, Fitted>> {
        self.fitted
            .try_borrow_mut()
            .map_err(|_| savvy_err!("the fit is busy"))
    }
}

pub fn fit(arguments: &Arguments) -> Result<Sexp> {
    let ((formula, frame), job) = (model(arguments)?, Job::new(arguments, Cancellation::new())?);
    let integrates: bool = arguments.parse("integrate")?;
    let report =
        |trial: Trial<'_>| job.report(format!("Fitting: evaluation {}", trial.evaluations));
    hold(&job, || {
        let regression = Regression::new(&formula, &frame)?;
        match integrates {
            true => regression.integrate_with_progress(job.solver(), report),
            false => regression.fit_with_progress(job.solver(), report),
        }
    })
}

/// From the bytes of a `saved` fit, or else from its `path`.
pub fn open(arguments: &Arguments) -> Result<Sexp> {
    let job = Job::new(arguments, Cancellation::new())?;
    let Some(saved) = arguments.optional("saved") else {
        let path: String = arguments.parse("path")?;
        return hold(&job, || Fitted::open(path, job.solver()));
    };
    let saved = RawSexp::try_from(saved)?;
    let bytes = saved.as_slice();
    hold(&job, || Fitted::from_bytes(bytes, job.solver()))
}

/// The pointer to a new fit, with what R keeps of it for when the pointer is gone.
fn hold(job: &Job, make: impl FnOnce() -> gdag_formula::Result<Fitted> + Send) -> Result<Sexp> {
    let (saved, fitted) = job.run(|| make().and_then(|fitted| Ok((fitted.to_bytes()?, fitted))))?;
    let (summary, regression) = (fitted.summary().clone(), fitted.regression());
    let terms = Vec::from_iter(
        regression
            .fixed_effects()
            .iter()
            .map(|effect| effect.term.clone()),
    );
    let predictors = regression
        .frame()
        .columns()
        .filter(|name| regression.formula().predictor_needs(name));
    let facts = json!({ "terms": terms, "predictors": Vec::from_iter(predictors), "rows": regression.frame().len(), "text": summary.to_string() });
    let handle = RefCell::new(Some(Handle {
        fitted: fitted.into(),
        cancellation: job.cancellation.clone(),
    }));
    list! {
        handle: handle.take().map(Handle::into_external_pointer).ok_or_else(|| savvy_err!("the fit is gone")),
        saved: saved[..].try_into(),
        summary: to_r(&summary),
        facts: to_r(&facts),
    }
}

pub fn ask(question: &str, arguments: &Arguments) -> Result<Sexp> {
    let pointer = arguments.get("handle")?;
    let handle = Handle::of(&pointer)?;
    let fitted = &mut *handle.fitted()?;
    let job = Job::new(arguments, handle.cancellation.clone())?;
    let text = || arguments.parse::<String>("text");
    let rows = arguments
        .optional("rows")
        .map(|_| frame(&arguments.list("rows")?))
        .transpose()?;
    match question {
        "response" => numbers(fitted.regression().response()),
        "means" => numbers(&job.run(|| fitted.means())?),
        "covariance" => numbers(&job.run(|| fitted.covariance())?.concat()),
        "design" => columns(&job.run(|| fitted.regression().design(rows.as_ref()))?),
        "answer" => {
            let query: Query = arguments.parse("query")?;
            let (answer, target) = job.run(|| {
                let target = fitted.regression().target(rows.as_ref(), &query)?;
                Ok((fitted.answer(&target)?, target))
            })?;
            answered(&answer, target.notes())
        }
        "components" => {
            let estimates = job.run(|| fitted.components())?;
            let pairs = fitted.regression().components().iter().zip(&estimates);
            named(pairs.map(|(component, own)| {
                let values = list! {
                    is_field: to_r(&component.is_field()),
                    dimensions: dimensions(component),
                    mean: numbers(&own.means),
                    sd: numbers(&own.sds),
                };
                (component.name(), values)
            }))
        }
        "contrast" => {
            let weights = arguments.numbers("weights")?.to_vec();
            to_r(&job.run(|| fitted.contrast_of(&weights))?)
        }
        "test" => text().and_then(|text| to_r(&job.run(|| fitted.test(&text))?)),
        "profile" => text().and_then(|name| numbers(&job.run(|| fitted.profile(&name))?)),
        "validate" => {
            let (hold_out, folds) = (text()?, arguments.parse("folds")?);
            let regression = fitted.regression();
            to_r(&job.run(|| regression.validate(&hold_out, folds, &job.solver()))?)
        }
        "save" => Ok(fitted.save(text()?)?).and_then(|()| ().try_into()),
        _ => Err(savvy_err!("there is no operation `{question}`")),
    }
}

pub fn compare(arguments: &Arguments) -> Result<Sexp> {
    let pointers = Vec::from_iter(arguments.list("handles")?.0.values_iter());
    let borrowed = pointers
        .iter()
        .map(|pointer| Ok(Handle::of(pointer)?.fitted.try_borrow()?));
    let borrowed = borrowed.collect::<Result<Vec<_>>>()?;
    to_r(&Fitted::compare(&Vec::from_iter(
        borrowed.iter().map(|fit| &**fit),
    ))?)
}

fn answered(answer: &Answer, notes: &[String]) -> Result<Sexp> {
    let groups = answer.groups.as_ref();
    list! {
        rows: columns(&answer.columns),
        labels: coordinates(groups.map_or(&[][..], |groups| &groups.labels)),
        groups: columns(groups.map_or(&[][..], |groups| &groups.columns)),
        notes: to_r(&notes),
    }
}

fn dimensions(component: &Component) -> Result<Sexp> {
    let mut all = OwnedListSexp::new(component.dimensions().len(), false)?;
    for (at, dimension) in component.dimensions().iter().enumerate() {
        all.set_value(at, coordinates(dimension)?)?;
    }
    all.into()
}

/// Times are lists of their `seconds`.
fn coordinates(all: &[Coordinate]) -> Result<Sexp> {
    let convert = |values: &Values| match values {
        Values::Numbers(values) => numbers(values),
        Values::Times(values) => list! { seconds: numbers(values) },
        Values::Labels(labels) => labels[..].try_into(),
    };
    named(all.iter().map(|own| (&own.name, convert(&own.values))))
}

//! Between R's values and Rust's. Small ones go through serde, and columns are copied directly.

use savvy::{
    ListSexp, NotAvailableValue, OwnedListSexp, OwnedRealSexp, RealSexp, Result, Sexp, StringSexp,
    TypedSexp, savvy_err,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// A list with names.
pub struct Arguments(pub ListSexp);

impl Arguments {
    pub fn optional(&self, name: &str) -> Option<Sexp> {
        self.0.get(name).filter(|value| !value.is_null())
    }

    pub fn get(&self, name: &str) -> Result<Sexp> {
        self.optional(name)
            .ok_or_else(|| savvy_err!("`{name}` is missing"))
    }

    pub fn list(&self, name: &str) -> Result<Self> {
        Ok(Self(self.get(name)?.try_into()?))
    }

    pub fn numbers(&self, name: &str) -> Result<RealSexp> {
        self.get(name)?.try_into()
    }

    pub fn strings(&self, name: &str) -> Result<Vec<&'static str>> {
        Ok(StringSexp::try_from(self.get(name)?)?.to_vec())
    }

    pub fn parse<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let value = self.optional(name).map_or(Ok(Value::Null), from_r)?;
        serde_json::from_value(value).map_err(|error| savvy_err!("`{name}`: {error}"))
    }
}

/// A list is a map if it has names, and otherwise a sequence. Any other value must be a scalar.
fn from_r(value: Sexp) -> Result<Value> {
    if value.is_scalar_na() {
        return Err(savvy_err!("an option is NA"));
    }
    let has_names = value.get_names().is_some();
    Ok(match value.into_typed() {
        TypedSexp::Null(_) => Value::Null,
        TypedSexp::Logical(flag) if flag.len() == 1 => json!(flag.to_vec()[0]),
        TypedSexp::Integer(number) if number.len() == 1 => json!(number.as_slice()[0]),
        TypedSexp::Real(number) if number.len() == 1 => match number.as_slice()[0] {
            whole if whole == whole as i64 as f64 => json!(whole as i64),
            number => json!(number),
        },
        TypedSexp::String(text) if text.len() == 1 => json!(text.to_vec()[0]),
        TypedSexp::List(list) if has_names => {
            let entries = list
                .iter()
                .map(|(name, value)| Ok((name.into(), from_r(value)?)));
            Value::Object(entries.collect::<Result<_>>()?)
        }
        TypedSexp::List(list) => {
            Value::Array(list.values_iter().map(from_r).collect::<Result<_>>()?)
        }
        _ => {
            return Err(savvy_err!(
                "an option must be one number, string or logical value"
            ));
        }
    })
}

/// Maps and sequences become lists, and what is absent becomes `NA`.
pub fn to_r(value: &impl Serialize) -> Result<Sexp> {
    from_json(&serde_json::to_value(value)?)
}

fn from_json(value: &Value) -> Result<Sexp> {
    match value {
        Value::Null => f64::na().try_into(),
        Value::Bool(flag) => (*flag).try_into(),
        Value::Number(number) => number.as_f64().unwrap_or(f64::NAN).try_into(),
        Value::String(text) => text.as_str().try_into(),
        Value::Array(items) => {
            let mut list = OwnedListSexp::new(items.len(), false)?;
            for (at, item) in items.iter().enumerate() {
                list.set_value(at, from_json(item)?)?;
            }
            list.into()
        }
        Value::Object(entries) => {
            named(entries.iter().map(|(name, value)| (name, from_json(value))))
        }
    }
}

/// A list with names. R may collect a value that is in no list, so `entries` must make each one
/// only when it is asked for.
pub fn named<S: AsRef<str>>(
    entries: impl ExactSizeIterator<Item = (S, Result<Sexp>)>,
) -> Result<Sexp> {
    let mut list = OwnedListSexp::new(entries.len(), true)?;
    for (at, (name, value)) in entries.enumerate() {
        list.set_value(at, value?)?;
        list.set_name(at, name.as_ref())?;
    }
    list.into()
}

/// A list with these names and values, each of which is made when it can be protected.
macro_rules! list {
    ($($name:ident: $value:expr),* $(,)?) => {{
        let entries: &[(&str, &dyn Fn() -> savvy::Result<savvy::Sexp>)] = &[$((stringify!($name), &|| $value)),*];
        $crate::convert::named(entries.iter().map(|(name, make)| (name, make())))
    }};
}
pub(crate) use list;

/// NaN becomes `NA`.
pub fn numbers(values: &[f64]) -> Result<Sexp> {
    let mut vector = OwnedRealSexp::new(values.len())?;
    for (own, &value) in vector.iter_mut().zip(values) {
        *own = if value.is_nan() { f64::na() } else { value };
    }
    vector.into()
}

pub fn columns(columns: &[(String, Vec<f64>)]) -> Result<Sexp> {
    named(columns.iter().map(|(name, values)| (name, numbers(values))))
}

//! A formula and its columns, from what R has evaluated.

use gdag_formula::{Column, Formula, Frame, Graph};
use gdag_table::memory;
use savvy::{IntegerSexp, LogicalSexp, Result, Sexp, TypedSexp};

use crate::convert::Arguments;

pub fn model(arguments: &Arguments) -> Result<(Formula, Frame)> {
    let model = arguments.list("model")?;
    let mut formula = Formula::parse(&model.parse::<String>("formula")?)?;
    let settings = model.list("settings")?;
    for key in settings.0.names_iter() {
        formula = formula.set(key, &settings.parse::<String>(key)?)?;
    }
    let mut frame = frame(&model.list("columns")?)?;
    for name in model.strings("unused")? {
        frame.add_unused(name);
    }
    for (name, graph) in model.list("graphs")?.0.iter() {
        let graph = Arguments(graph.try_into()?);
        let edges = graph.strings("from")?.into_iter().zip(graph.strings("to")?);
        frame.add_graph(name, Graph::new(edges, graph.strings("regions")?)?);
    }
    Ok((formula, frame))
}

pub fn frame(columns: &Arguments) -> Result<Frame> {
    let mut frame = Frame::new();
    for (name, values) in columns.0.iter() {
        frame.add(name, column(values)?)?;
    }
    Ok(frame)
}

/// Doubles, logicals, a factor, or a list of `seconds` and perhaps their zone's `offsets`.
fn column(values: Sexp) -> Result<Column> {
    let levels = values.get_attrib("levels")?;
    let copy = |values: &[f64]| memory::collect(values.iter().copied());
    Ok(match (values.into_typed(), levels) {
        (TypedSexp::Real(numbers), _) => Column::numbers(copy(numbers.as_slice())?),
        (TypedSexp::Logical(flags), _) => flags_column(&flags)?,
        (TypedSexp::Integer(codes), Some(levels)) => factor_column(&codes, levels)?,
        (TypedSexp::List(times), _) => {
            let times = Arguments(times);
            let seconds = copy(times.numbers("seconds")?.as_slice())?;
            match times.optional("offsets") {
                Some(_) => Column::zoned_times(
                    seconds
                        .into_iter()
                        .zip(times.numbers("offsets")?.iter().copied()),
                ),
                None => Column::times(seconds),
            }
        }
        _ => return Err(savvy::savvy_err!("a column is of an unknown kind")),
    })
}

// R's missing integer and logical are the least `i32`.

fn flags_column(flags: &LogicalSexp) -> Result<Column> {
    memory::ensure_room(flags.len() * size_of::<f64>())?;
    let flags = flags.as_slice_raw().iter();
    Ok(Column::booleans(
        flags.map(|&flag| (flag != i32::MIN).then_some(flag != 0)),
    ))
}

fn factor_column(codes: &IntegerSexp, levels: Sexp) -> Result<Column> {
    memory::ensure_room(2 * codes.len() * size_of::<u32>())?;
    let codes = codes
        .iter()
        .map(|&code| usize::try_from(code).ok()?.checked_sub(1));
    Ok(Column::categories(
        savvy::StringSexp::try_from(levels)?.iter(),
        codes,
    )?)
}

//! Unordered groups, each with its interval and, if there is room, its name.

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::page::{Area, Axis, COLOURS, FAINT_INK, chart, label, shortened_to};
use crate::{Panel, QUANTILE};

/// So many names fit one above another. With more groups, evenly spaced ranks keep theirs.
const MOST_NAMED: usize = 24;
const MOST_DRAWN: usize = 400;
const NAME_WIDTH: u32 = 200;

pub struct Interval {
    pub name: String,
    pub mean: f64,
    pub sd: f64,
}

pub fn panel(mut title: String, mut groups: Vec<Interval>) -> Panel {
    groups.sort_by(|a, b| a.mean.total_cmp(&b.mean));
    if groups.len() > MOST_NAMED {
        title += &format!(", {} groups", groups.len());
    }
    Panel::new(title, move |area| draw(area, &groups))
}

/// Up to `most` evenly spaced ranks among `count`, with the first and the last.
fn ranks(count: usize, most: usize) -> impl Iterator<Item = usize> + Clone {
    let shown = count.min(most);
    (0..shown).map(move |index| index * (count - 1) / (shown - 1).max(1))
}

fn draw(area: &Area<'_>, groups: &[Interval]) -> Result<()> {
    let ends = |own: &Interval| [own.mean - QUANTILE * own.sd, own.mean + QUANTILE * own.sd];
    let across = Axis::over(groups.iter().flat_map(ends).chain([0.0])).padded(0.03);
    let up = Axis::over([-0.7, groups.len() as f64 - 0.3])
        .padded(0.01)
        .without_ticks();
    let right = area.margin(0, 0, NAME_WIDTH, 0);
    let mut chart = chart(&right, &across, &up)?;
    let at = |value: f64, rank: usize| (across.place(value), up.place(rank as f64));
    chart.draw_series([PathElement::new(
        [(0.0, up.range.start), (0.0, up.range.end)],
        FAINT_INK,
    )])?;
    let (drawn, is_few) = (
        ranks(groups.len(), MOST_DRAWN),
        groups.len() <= 3 * MOST_NAMED,
    );
    let ink = COLOURS[0]
        .mix(if is_few { 1.0 } else { 0.35 })
        .stroke_width(1 + u32::from(is_few));
    chart.draw_series(
        drawn
            .clone()
            .map(|rank| PathElement::new(ends(&groups[rank]).map(|end| at(end, rank)), ink)),
    )?;
    let radius = if is_few { 4 } else { 1 };
    chart.draw_series(
        drawn.map(|rank| Circle::new(at(groups[rank].mean, rank), radius, COLOURS[0].filled())),
    )?;
    let (style, origin) = (
        label(20).pos(Pos::new(HPos::Right, VPos::Center)),
        area.get_base_pixel(),
    );
    for rank in ranks(groups.len(), MOST_NAMED) {
        let (x, y) = chart.backend_coord(&(across.range.start, up.place(rank as f64)));
        area.draw_text(
            &shortened_to(&groups[rank].name, 22),
            &style,
            (x - origin.0 - 8, y - origin.1),
        )?;
    }
    Ok(())
}

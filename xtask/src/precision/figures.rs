//! The story of the `precision` example, in four figures.

use std::f64::consts::SQRT_2;
use std::path::Path;

use anyhow::Result;
use gdag::precision::{Estimator, FactorPattern, Order};
use plotters::coord::Shift;
use plotters::prelude::*;

use super::story::{COUNTS, ESTIMATORS, Truth};
use crate::canvas;

/// Blue, vermilion and green, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 3] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
];

const LABEL: (&str, u32) = ("sans-serif", 17);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawing = fn(&Area<'_>, &Truth) -> Result<()>;

pub fn draw(folder: &Path) -> Result<()> {
    let truth = Truth::new()?;
    let figures: [(&str, _, Drawing); 4] = [
        ("patterns", (900, 330), patterns),
        ("quantiles", (480, 440), quantiles),
        ("searches", (900, 380), searches),
        ("errors", (640, 420), errors),
    ];
    for (name, size, drawing) in figures {
        let path = folder.join(format!("precision-{name}.svg"));
        let page = canvas::page(&path, size)?;
        drawing(&page, &truth)?;
        page.present()?;
    }
    Ok(())
}

fn frame<'a, 'b>(area: &'a Area<'b>, title: &str) -> ChartBuilder<'a, 'static, SVGBackend<'b>> {
    let mut builder = ChartBuilder::on(area);
    builder
        .caption(title, ("sans-serif", 20))
        .margin(14)
        .margin_right(28);
    builder.x_label_area_size(46).y_label_area_size(68);
    builder
}

fn patterns(page: &Area<'_>, truth: &Truth) -> Result<()> {
    let graph = truth.matrix.graph();
    let reordered = FactorPattern::from_graph(graph, Order::FillReducing)?;
    let upper = truth.matrix.entries().map(|(row, column, _)| (row, column));
    let panels: [(_, Vec<_>); 3] = [
        (
            "Q",
            upper.chain(graph.edges().map(|(a, b)| (b, a))).collect(),
        ),
        ("R", truth.factor.pattern().positions().collect()),
        ("R, reordered", reordered.positions().collect()),
    ];
    let size = graph.variables() as f64;
    for (area, (name, positions)) in page.split_evenly((1, 3)).iter().zip(panels) {
        let mut chart = frame(area, &format!("{name}: {} entries", positions.len()))
            .margin(14)
            .set_all_label_area_size(0)
            .build_cartesian_2d(0.0..size, size..0.0)?;
        let cell = |(row, column): (usize, usize)| {
            let (x, y) = (column as f64, row as f64);
            Rectangle::new([(x, y), (x + 1.0, y + 1.0)], COLOURS[0].filled())
        };
        chart.draw_series(positions.into_iter().map(cell))?;
        chart.draw_series([Rectangle::new([(0.0, 0.0), (size, size)], BLACK)])?;
    }
    Ok(())
}

fn quantiles(page: &Area<'_>, truth: &Truth) -> Result<()> {
    let values = truth.standardised()?;
    let mut chart = frame(page, "R x for 10 samples").build_cartesian_2d(-4.5..4.5, -4.5..4.5)?;
    (chart.configure_mesh().disable_mesh().label_style(LABEL))
        .x_desc("Standard normal quantile")
        .y_desc("Standardised value")
        .draw()?;
    chart.draw_series(LineSeries::new([(-4.0, -4.0), (4.0, 4.0)], BLACK))?;
    let point = |(rank, &value): (usize, &f64)| {
        let quantile = normal_quantile((rank as f64 + 0.5) / values.len() as f64);
        Circle::new((quantile, value), 2, COLOURS[0].filled())
    };
    chart.draw_series(values.iter().enumerate().map(point))?;
    Ok(())
}

/// By bisection.
fn normal_quantile(share: f64) -> f64 {
    (0..30).fold(0.0, |z, halvings| {
        let excess = share - 0.5 * libm::erfc(-z / SQRT_2);
        z + (4.0 * 0.5f64.powi(halvings)).copysign(excess)
    })
}

fn searches(page: &Area<'_>, truth: &Truth) -> Result<()> {
    for (area, (count, evaluations)) in page
        .split_evenly((1, 2))
        .iter()
        .zip([(10, 1_000), (100, 50)])
    {
        let trace = truth.search(count, evaluations)?.trace;
        let estimate = Estimator::new().fit(truth.factor.pattern(), &truth.samples(count)?);
        let least = estimate
            .ok()
            .map(|estimate| estimate.negative_log_likelihood);
        let verdict = least.map_or("there is no minimum", |_| "down to the closed form");
        let (first, last) = (trace[0], trace[trace.len() - 1]);
        let heights = last - 0.1 * (first - last)..first;
        let mut chart = frame(area, &format!("{count} samples: {verdict}"))
            .y_label_area_size(84)
            .build_cartesian_2d(0..trace.len(), heights)?;
        (chart.configure_mesh().disable_mesh().label_style(LABEL))
            .x_labels(6)
            .y_labels(7)
            .y_label_formatter(&|value| format!("{value:.0}"))
            .x_desc("Evaluations by L-BFGS")
            .y_desc("Negative log likelihood")
            .draw()?;
        let level = least.into_iter().flat_map(|y| [(0, y), (trace.len(), y)]);
        chart.draw_series(LineSeries::new(level, BLACK))?;
        let path = trace.iter().copied().enumerate();
        chart.draw_series(LineSeries::new(path, COLOURS[1].stroke_width(2)))?;
    }
    Ok(())
}

fn errors(page: &Area<'_>, truth: &Truth) -> Result<()> {
    let errors = COUNTS.iter().map(|&count| truth.errors(count));
    let errors = errors.collect::<Result<Vec<_>, _>>()?;
    let largest = errors
        .iter()
        .flatten()
        .flatten()
        .copied()
        .fold(1.0, f64::max);
    let mut chart = frame(page, "Four times the samples, half the error")
        .build_cartesian_2d((8.0..12e3).log_scale(), (0.01..1.5 * largest).log_scale())?;
    (chart.configure_mesh().disable_mesh().label_style(LABEL))
        .x_label_formatter(&f64::to_string)
        .y_label_formatter(&f64::to_string)
        .x_desc("Samples")
        .y_desc("Relative error in Q")
        .draw()?;
    for (estimator, (name, colour)) in ESTIMATORS.into_iter().zip(COLOURS).enumerate() {
        let points = (COUNTS.iter().zip(&errors))
            .filter_map(|(&count, errors)| Some((count as f64, errors[estimator]?)));
        let style = colour.filled().stroke_width(2);
        (chart.draw_series(LineSeries::new(points, style).point_size(3))?)
            .label(name)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    }
    (chart.configure_series_labels().label_font(LABEL))
        .position(SeriesLabelPosition::LowerLeft)
        .draw()?;
    Ok(())
}

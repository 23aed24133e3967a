//! Fitted or predicted rows, as maps and along time.

use std::collections::BTreeMap;

use gdag_formula::{Answer, Places, Regression, Target};

use crate::bands::{Bands, Point};
use crate::map::Map;
use crate::page::COLOURS;
use crate::{Panel, axis, numbers};

/// Maps are drawn for up to so many of the times that were asked for.
const MOST_TIMES: usize = 3;

pub struct Rows {
    pub places: Places,
    /// On the scale of the linear predictor.
    pub means: Vec<f64>,
    sds: Vec<f64>,
    /// On the data's scale, if that is another.
    responses: Option<Vec<f64>>,
    /// Those with their intervals, if the readings are on that scale too.
    linked: Option<[Vec<f64>; 3]>,
    exceeds: Option<Vec<f64>>,
    /// Empty for new rows.
    readings: Vec<f64>,
}

impl Rows {
    pub fn new(
        regression: &Regression,
        target: &Target,
        answer: &Answer,
        readings: &[f64],
    ) -> Self {
        let column = |name| answer.column(name).map(<[f64]>::to_vec);
        let means = column("fitted").unwrap_or_default();
        let differs = |own: &Vec<f64>| own.iter().zip(&means).any(|(a, b)| (a - b).abs() > 0.0);
        Self {
            places: regression.places(target),
            sds: column("fitted_sd").unwrap_or_default(),
            responses: column("response").filter(differs),
            linked: (!regression.formula().has_identity_link()).then(|| {
                ["response", "response_lower", "response_upper"]
                    .map(|name| column(name).unwrap_or_default())
            }),
            exceeds: column("exceeds"),
            readings: readings.to_vec(),
            means,
        }
    }

    fn predicted(&self) -> impl Iterator<Item = usize> {
        (0..self.means.len()).filter(|&row| self.means[row].is_finite())
    }

    /// The rows of each time that gets a map: the fullest one of the data, or the first, middle and
    /// last of new rows.
    pub fn slices(&self) -> Vec<Vec<usize>> {
        let times = self.places.time.as_ref().and_then(numbers);
        let time = |row: &usize| times.map_or(0.0, |times| times[*row]);
        let mut rows = Vec::from_iter(self.predicted());
        rows.sort_by(|a, b| time(a).total_cmp(&time(b)));
        let all = Vec::from_iter(rows.chunk_by(|a, b| time(a) == time(b)));
        if !self.readings.is_empty() {
            return Vec::from_iter(
                all.iter()
                    .max_by_key(|own| own.len())
                    .map(|own| own.to_vec()),
            );
        }
        let count = all.len().min(MOST_TIMES);
        Vec::from_iter((0..count).map(|at| all[at * (all.len() - 1) / (count - 1).max(1)].to_vec()))
    }

    /// Two maps for each of the [slices](Self::slices), on scales that they share.
    pub fn maps(&self) -> Vec<Panel> {
        let (Some([across, up]), slices) = (&self.places.space, self.slices()) else {
            return Vec::new();
        };
        let kind = if self.readings.is_empty() {
            "Prediction"
        } else {
            "Fitted value"
        };
        let (means, spread) = match &self.responses {
            Some(responses) => (responses, "Its sd on the scale of the model"),
            None => (&self.means, "Its standard deviation"),
        };
        let (second, title) = (self.exceeds.as_ref()).map_or((&self.sds, spread), |own| {
            (own, "The chance that it exceeds the limit")
        });
        let shown =
            |values: &[f64]| Vec::from_iter(slices.iter().flatten().map(|&row| values[row]));
        let mut panels = Vec::new();
        for rows in slices.iter().filter(|rows| rows.len() > 2) {
            let time = self.places.time.iter();
            let when = String::from_iter(
                time.map(|own| format!(" at {} = {}", own.name, own.values.label(rows[0]))),
            );
            let map = |values: &[f64]| {
                Map::new(
                    [across, up],
                    self.places.is_geographic,
                    rows.iter().map(|&row| ([row, row], values[row])),
                )
            };
            panels.push(map(means).panel(format!("{kind}{when}"), Map::levels(shown(means))));
            panels.push(map(second).panel(title.into(), Map::spreads(shown(second))));
        }
        panels
    }

    fn point(&self, row: usize, across: f64) -> Point {
        let mut point = Point::normal(across, self.means[row], self.sds[row]);
        if let Some([means, lower, upper]) = &self.linked {
            (point.mean, point.ends) = (means[row], [lower[row], upper[row]]);
        }
        point.observed = *self.readings.get(row).unwrap_or(&f64::NAN);
        point
    }

    /// The data and any `new` rows: along time with a line for each of the first few groups and places,
    /// or else in the order of their fitted values.
    pub fn along_time(&self, new: Option<&Self>) -> Panel {
        let mut lines = self.lines();
        // Where no place or group is read twice, there is no series to draw.
        let has_series = lines.first().is_some_and(|longest| longest.len() > 1);
        let Some(time) = self.places.time.as_ref().filter(|_| has_series) else {
            let points = self.predicted().map(|row| self.point(row, 0.0)).collect();
            let bands = Bands::ranked("rows, by fitted value", points);
            return Panel::new("Fitted values and data", move |area| bands.draw(area));
        };
        let count = lines.len();
        lines.truncate(COLOURS.len() / 2);
        let mut title = String::from("Fitted values and data");
        if count > lines.len() {
            title += &format!(", {} of {count} series", lines.len());
        }
        // A map's rows have been drawn already.
        if let Some(new) = new.filter(|new| new.places.space.is_none()) {
            lines.extend(new.lines().into_iter().take(COLOURS.len() / 2));
            title += ", then predictions";
        }
        let bands = Bands::along(
            axis(time, lines.iter().flatten().map(|point| point.across)),
            lines,
        );
        Panel::new(title, move |area| bands.draw(area))
    }

    /// The series of each group and place, longest first.
    fn lines(&self) -> Vec<Vec<Point>> {
        let mut lines = BTreeMap::<_, Vec<_>>::new();
        if let Some(times) = self.places.time.as_ref().and_then(numbers) {
            for row in self.predicted() {
                let line = lines.entry(crate::dependence::series_of(&self.places, row));
                line.or_default().push(self.point(row, times[row]));
            }
        }
        let mut lines = Vec::from_iter(lines.into_values());
        lines
            .iter_mut()
            .for_each(|line| line.sort_by(|a, b| a.across.total_cmp(&b.across)));
        lines.sort_by_key(|line| std::cmp::Reverse(line.len()));
        lines
    }
}

//! Each kind of process, laid over the rows.

use gdag::components::{Matern, Process};
use gdag::{Parameter, Prior};

use super::{Builder, Link};
use crate::error::{listed, suggestion};
use crate::formula::{Areal, Axis, Dynamics, Family, ProcessTerm, Syntax};
use crate::frame::{Factor, lookalikes};
use crate::layout::Grid;
use crate::{Coordinate, Graph, Result, Values};

/// A series whose ends are more correlated than this cannot be told from one that is not stationary.
const UNDECAYED: f64 = 0.99;

/// The same holds of a Matérn field whose range is so many times its points' extent.
const BEYOND: f64 = 5.0;

pub(super) struct Placed {
    pub process: Process,
    pub dimensions: Vec<Dimension>,
}

pub(super) struct Dimension {
    pub coordinates: Vec<Coordinate>,
    /// The index of each position.
    pub indices: Vec<u32>,
    pub description: String,
    pub tuning: Tuning,
}

/// What the variation along a dimension says about starting values.
#[derive(Clone, Copy)]
pub(super) enum Tuning {
    None,
    /// Neighbouring indices are typically `gap` steps apart.
    Correlation {
        parameter: Parameter,
        gap: i64,
    },
    /// An innovation is about this share of a difference between neighbours.
    Innovations {
        share: f64,
    },
}

impl Dimension {
    pub fn len(&self) -> usize {
        self.coordinates[0].values.len()
    }

    fn of_grid(grid: Grid<'_>, tuning: Tuning) -> Self {
        Self {
            coordinates: vec![grid.coordinate(0..grid.len())],
            description: grid.description(),
            indices: grid.steps.codes,
            tuning,
        }
    }
}

impl Placed {
    fn new(process: Process, dimension: Dimension) -> Self {
        let dimensions = vec![dimension];
        Self {
            process,
            dimensions,
        }
    }
}

impl Builder<'_> {
    pub(super) fn place(&mut self, term: &ProcessTerm) -> Result<Placed> {
        match &term.family {
            Family::Independent { groups } => {
                let (name, Factor { levels, codes }) = self.groups(groups)?;
                let process = Process::independent(levels.len());
                let coordinates = vec![Coordinate::new(name, Values::Labels(levels))];
                Ok(Placed::new(
                    process,
                    self.unordered(coordinates, codes, "groups"),
                ))
            }
            Family::Series { time, dynamics } => self.series(term, time, *dynamics),
            Family::Areal(areal) => self.areal(term, areal),
            Family::Star { axes } => self.star(term, axes),
            Family::Matern {
                coordinates,
                choices,
            } => self.matern(term, coordinates, *choices),
        }
    }

    /// A dimension whose indices have no order, and are called by this plural `noun`.
    fn unordered(&self, coordinates: Vec<Coordinate>, indices: Vec<u32>, noun: &str) -> Dimension {
        Dimension {
            description: self.counted(noun, coordinates[0].values.len(), &indices),
            coordinates,
            indices,
            tuning: Tuning::None,
        }
    }

    fn series(&mut self, term: &ProcessTerm, time: &Axis, dynamics: Dynamics) -> Result<Placed> {
        let (process, grid, tuning) = match dynamics {
            Dynamics::Autoregression { order: 1 } => {
                let grid = self.grid(term, time, 1, false)?;
                let parameter = self.correlation(term, "rho")?;
                let process = Process::ar1_at(&mut self.model, &grid.steps.levels, parameter)?;
                let span = grid.steps.levels[grid.len() - 1] as f64;
                let state = format!(
                    "so near 1 that its term hardly varies along `{0}`, or drifts freely; \
                     try the model without `ar1({0})`, or with `rw1({0})` in its place.",
                    time.column
                );
                self.parameters
                    .caution(parameter, UNDECAYED.powf(span.recip()), &state);
                let gap = grid.median_gap;
                (process, grid, Tuning::Correlation { parameter, gap })
            }
            Dynamics::Autoregression { order } => {
                let grid = self.grid(term, time, order, true)?;
                let partials =
                    (1..=order).map(|lag| self.correlation(term, &format!("partial{lag}")));
                let partials = partials.collect::<Result<Vec<_>>>()?;
                let process = Process::autoregression(&mut self.model, grid.len(), &partials);
                let parameter = partials[0];
                self.report_coefficients(term, partials);
                (process, grid, Tuning::Correlation { parameter, gap: 1 })
            }
            Dynamics::RandomWalk { order } => {
                let grid = self.grid(term, time, order, true)?;
                let share = if order == 1 { 0.5 } else { 0.05 };
                (
                    Process::random_walk(grid.len(), order),
                    grid,
                    Tuning::Innovations { share },
                )
            }
            Dynamics::Seasonal { period } => {
                let grid = self.grid(term, time, period - 1, true)?;
                (
                    Process::seasonal(grid.len(), period)?,
                    grid,
                    Tuning::Innovations { share: 0.1 },
                )
            }
        };
        Ok(Placed::new(process, Dimension::of_grid(grid, tuning)))
    }

    /// The grid of a process whose values depend on so many earlier ones.
    fn grid<'a>(
        &self,
        term: &ProcessTerm,
        axis: &'a Axis,
        memory: usize,
        is_filled: bool,
    ) -> Result<Grid<'a>> {
        let grid = Grid::new(axis, self.frame, self.rows)?;
        let grid = if is_filled { grid.filled()? } else { grid };
        let extent = match grid.steps.occurring(self.rows.observed())[..] {
            [_] => "has only one value in the rows with a response".into(),
            _ if grid.len() <= memory => format!("spans only {} steps", grid.len()),
            _ => return Ok(grid),
        };
        let (column, least) = (&axis.column, memory + 1);
        Err((term.syntax).error(format!(
            "`{column}` {extent}, and this term needs {least}; remove the term"
        )))
    }

    fn correlation(&mut self, term: &ProcessTerm, role: &str) -> Result<Parameter> {
        let name = self.parameters.name(&[&term.name(), role]);
        let parameter = self.parameters.correlation(&mut self.model, &name)?;
        self.parameters.report(parameter, Link::Fisher);
        Ok(parameter)
    }

    /// Also reports an autoregression's coefficients.
    fn report_coefficients(&mut self, term: &ProcessTerm, partials: Vec<Parameter>) {
        let output = |lag| {
            (
                self.parameters.name(&[&term.name(), &format!("phi{lag}")]),
                Link::Identity,
            )
        };
        let outputs = (1..=partials.len()).map(output).collect();
        self.parameters
            .report_as(partials.clone(), outputs, move |_, values| {
                let partials = partials.iter().map(|partial| values[partial.index()]);
                Ok(Process::autoregression_weights(&Vec::from_iter(partials)))
            });
    }

    fn areal(&mut self, term: &ProcessTerm, areal: &Areal) -> Result<Placed> {
        let (_, regions) = self.groups(std::slice::from_ref(&areal.region))?;
        let mut graph = self.frame.graph(&areal.graph)?;
        self.notes.extend(lookalikes(graph.regions(), &areal.graph));
        let positions = graph.positions(&regions.levels);
        let absent =
            Vec::from_iter((0..positions.len()).filter(|&level| positions[level].is_none()));
        if let Some(&first) = absent.first() {
            let names = Vec::from_iter(absent.iter().map(|&level| &regions.levels[level]));
            if !areal.adds_islands {
                let row = self.rows.all()[regions.first_row_of(first)] as usize;
                return Err(self
                    .frame
                    .error(row, not_in_graph(&names, &graph, &areal.graph)));
            }
            self.notes
                .push(format!("Taken as islands: {}.", listed(&names)));
            graph.add_islands(&names);
        }
        let mut added = (graph.regions().len() - absent.len()) as u32..;
        let positions = positions
            .into_iter()
            .filter_map(|own| own.or_else(|| added.next()));
        let indices = regions.spread(&Vec::from_iter(positions), 0);
        let neighbours = graph.neighbours()?;
        let process = if areal.is_intrinsic {
            Process::besag(&neighbours)?
        } else {
            let rho = self.correlation(term, "rho")?;
            self.parameters.guess(rho, 0.8);
            Process::car(&mut self.model, &neighbours, rho)
        };
        let coordinates = vec![Coordinate::new(
            &areal.region,
            Values::Labels(graph.regions().to_vec()),
        )];
        Ok(Placed::new(
            process,
            self.unordered(coordinates, indices, "regions"),
        ))
    }

    fn star(&mut self, term: &ProcessTerm, [x, y, time]: &[Axis; 3]) -> Result<Placed> {
        let (x, y) = (
            Grid::new(x, self.frame, self.rows)?,
            Grid::new(y, self.frame, self.rows)?,
        );
        let times = self.grid(term, time, 1, true)?;
        let sites = x.steps.pairs(&y.steps);
        let cell = |&(i, j): &(u32, u32)| [x.steps.levels[i as usize], y.steps.levels[j as usize]];
        let name = self.parameters.name(&[&term.name(), "alpha"]);
        let parameter = self
            .parameters
            .declare(&mut self.model, &name, Prior::normal(0.0, 1.0))?;
        self.parameters.report(parameter, Link::Identity);
        let process = Process::star(
            times.len(),
            &Vec::from_iter(sites.levels.iter().map(cell)),
            parameter,
        )?;
        let coordinates = vec![
            x.coordinate(sites.levels.iter().map(|site| site.0 as usize)),
            y.coordinate(sites.levels.iter().map(|site| site.1 as usize)),
        ];
        let noun = format!("sites, with {} and {}", x.description(), y.description());
        let dimensions = vec![
            Dimension::of_grid(times, Tuning::Correlation { parameter, gap: 1 }),
            self.unordered(coordinates, sites.codes, &noun),
        ];
        Ok(Placed {
            process,
            dimensions,
        })
    }

    fn matern(&mut self, term: &ProcessTerm, axes: &[Syntax], choices: Matern) -> Result<Placed> {
        let columns = axes
            .iter()
            .map(|axis| Ok(self.rows.select(&self.frame.numbers(axis)?)));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let bits = |at: usize| {
            Some([0, 1, 2].map(|axis| columns.get(axis).map_or(0.0, |all| all[at] + 0.0).to_bits()))
        };
        let points = Factor::of_keys((0..self.rows.len()).map(bits))
            .relabelled(|bits| bits.map(f64::from_bits));
        let points = points.sorted_by(|a, b| a.partial_cmp(b).expect("coordinates are finite"));
        let observed = points.occurring(self.rows.observed());
        if observed.len() == 1 {
            return Err(term
                .syntax
                .error("every row with a response is at one point; remove the term"));
        }
        let along = |axis: usize| points.levels.iter().map(move |point| point[axis]);
        let extent = |axis: usize| {
            let values = || observed.iter().map(|&point| points.levels[point][axis]);
            values().fold(f64::MIN, f64::max) - values().fold(f64::MAX, f64::min)
        };
        let diameter = extent(0).hypot(extent(1)).hypot(extent(2));
        let name = self.parameters.name(&[&term.name(), "range"]);
        let range = self.parameters.declare(
            &mut self.model,
            &name,
            Prior::log_normal((diameter / 5.0).ln(), 1.5),
        )?;
        self.parameters.guess(range, 0.15 * diameter);
        self.parameters.report(range, Link::Log);
        let state = "far beyond the points' extent, where the data cannot tell it from the sd; \
                     give it a prior, or on a line use `rw1` or `rw2`.";
        self.parameters.caution(range, BEYOND * diameter, state);
        let is_predicted = |point| observed.binary_search(&point).is_err();
        let process = Process::matern_predicting(
            &mut self.model,
            &points.levels,
            is_predicted,
            range,
            choices,
        )?;
        let coordinate =
            |(axis, name)| Coordinate::new(name, Values::Numbers(along(axis).collect()));
        let coordinates = axes.iter().enumerate().map(coordinate).collect();
        Ok(Placed::new(
            process,
            self.unordered(coordinates, points.codes, "points"),
        ))
    }
}

fn not_in_graph(names: &[&String], graph: &Graph, source: &Syntax) -> String {
    // Codes are all one digit from another, so only words get a suggestion.
    let near = suggestion(names[0], graph.regions())
        .filter(|_| names[0].contains(char::is_alphabetic))
        .map_or(String::new(), |near| format!(" ({near})"));
    format!(
        "the graph {source} lacks {}{near}; correct any misspelt region, \
         and add `islands = TRUE` if the rest have no neighbours",
        listed(names)
    )
}

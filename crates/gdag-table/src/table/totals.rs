//! A spreadsheet's totals and subtotals, which would otherwise pass for data.
//!
//! Labels come in every language, so the evidence is arithmetic: a row holds the sum of a run of
//! rows above it, below it or around it. Each match has a rough chance of being a coincidence, from
//! the digits that agree. A row that is labelled or laid out as a total needs less such evidence.

use super::{Row, Table, is_missing, parse_number, same_name};
use crate::error::excerpt;
use crate::{Error, Result, memory};

/// Totals show in the first few columns if they show at all.
const COLUMNS_EXAMINED: usize = 8;

const LABELS: [&str; 22] = [
    "total",
    "totals",
    "subtotal",
    "sum",
    "all",
    "overall",
    "summe",
    "zwischensumme",
    "gesamt",
    "insgesamt",
    "ergebnis",
    "totale",
    "totaal",
    "totalt",
    "somme",
    "suma",
    "soma",
    "итого",
    "合计",
    "合計",
    "小计",
    "小計",
];

/// A row with one of these may hold means in place of sums.
const MEAN_LABELS: [&str; 12] = [
    "average",
    "avg",
    "mean",
    "overall",
    "mittelwert",
    "durchschnitt",
    "moyenne",
    "media",
    "promedio",
    "gemiddelde",
    "среднее",
    "平均",
];

/// The chance of a coincidence below which a row is a total: with one of the labels, and without.
const LABELLED_CHANCE: f64 = 0.03;
const UNLABELLED_CHANCE: f64 = 1e-4;
/// Any row is nearer to the mean than to the sum, so a match with that counts for so many times less.
const MEAN_TRIALS: f64 = 10.0;

/// A number, or NaN for any other text, and the value of its last nonzero digit.
#[derive(Clone, Copy)]
struct Cell {
    value: f64,
    unit: f64,
}

/// What a row looks like, apart from its numbers.
#[derive(Clone, Copy)]
struct Look {
    line: u32,
    /// Two bits for each of the first cells: whether it is filled, and starts like a number.
    layout: u32,
    is_labelled: bool,
    may_be_mean: bool,
    /// A row with a missing value is not fitted, so it does no harm.
    is_complete: bool,
}

#[derive(Default)]
struct Rows {
    looks: Vec<Look>,
    /// Those of the examined columns, row after row.
    cells: Vec<Cell>,
}

/// The nonzero numbers of one column in some rows.
#[derive(Clone, Copy)]
struct Run {
    sum: f64,
    largest: f64,
    unit: f64,
    count: usize,
    zeros: usize,
    /// How many differ from the one before, which is `last`.
    changes: usize,
    last: f64,
}

type Runs = [Run; COLUMNS_EXAMINED];

/// How a row stands out from the others.
#[derive(Clone, Copy, PartialEq)]
enum Sign {
    Label,
    Layout,
    None,
}

impl Table<'_> {
    /// Checks that no row adds up others in the `columns` that are used.
    ///
    /// # Errors
    /// With the line of a row that does, or of one that is malformed.
    pub fn refuse_totals(&self, columns: &[usize]) -> Result<()> {
        let examined = self.numeric(columns);
        if examined.is_empty() {
            return Ok(());
        }
        let mut rows = Rows::default();
        self.read(
            |block: &mut Rows, row| {
                block.looks.push(Look::of(row, columns, self.names.len()));
                block
                    .cells
                    .extend(examined.iter().map(|&column| Cell::of(row.text(column))));
                Ok(())
            },
            |block| {
                memory::extend(&mut rows.looks, block.looks.into_iter())?;
                memory::extend(&mut rows.cells, block.cells.into_iter())
            },
        )?;
        let all = 0..rows.looks.len();
        let found = (rows.total_after_its_run(all.clone()))
            .or_else(|| rows.total_after_its_run(all.rev()))
            .or_else(|| rows.total_of_the_rest());
        found.map_or(Ok(()), |(row, column)| {
            let name = excerpt(&self.names[examined[column]]);
            let problem = format!("this row is a total of other rows, or their mean, as its `{name}` shows; remove every row of totals, subtotals or means");
            Err(Error::on_line(rows.looks[row].line as usize, problem))
        })
    }

    /// The first of the `columns` that have a number near the top.
    fn numeric(&self, columns: &[usize]) -> Vec<usize> {
        let top: Vec<_> = self.body().filled_rows().take(20).collect();
        let has_number = |&column: &usize| {
            let mut cells = top
                .iter()
                .filter_map(|row| row.get(column + usize::from(self.has_row_names)));
            cells.any(|cell| parse_number(cell).is_some())
        };
        columns
            .iter()
            .copied()
            .filter(has_number)
            .take(COLUMNS_EXAMINED)
            .collect()
    }
}

impl Rows {
    fn width(&self) -> usize {
        self.cells.len() / self.looks.len().max(1)
    }

    fn row(&self, row: usize) -> &[Cell] {
        &self.cells[row * self.width()..][..self.width()]
    }

    fn sign(&self, row: usize) -> Sign {
        let is_like = |other: usize| {
            self.looks
                .get(other)
                .is_some_and(|other| other.layout == self.looks[row].layout)
        };
        if self.looks[row].is_labelled {
            Sign::Label
        } else if is_like(row.wrapping_sub(1)) || is_like(row + 1) {
            Sign::None
        } else {
            Sign::Layout
        }
    }

    /// The first row in this `order` that sums all before it, or all since a row that stood out;
    /// and a column that shows it.
    fn total_after_its_run(
        &self,
        order: impl ExactSizeIterator<Item = usize>,
    ) -> Option<(usize, usize)> {
        let (mut all, mut recent, count) = (Run::NONE, Run::NONE, order.len());
        let (mut labelled, mut unusual) = (0.0, 0.0);
        for (before, row) in order.enumerate() {
            let sign = self.sign(row);
            labelled += f64::from(sign == Sign::Label);
            unusual += f64::from(sign == Sign::Layout);
            // The more rows of its kind have been tried, the likelier is a coincidence.
            let trials = match sign {
                Sign::Label => labelled * labelled,
                _ if before + 1 == count => 1.0,
                Sign::Layout => unusual,
                Sign::None => before as f64,
            };
            let shown = self.column_of_total(row, &all, trials);
            if let Some(column) = shown.or_else(|| {
                self.column_of_total(row, &recent, trials)
                    .filter(|_| sign != Sign::None)
            }) {
                return Some((row, column));
            }
            self.add(row, &mut all);
            match sign {
                Sign::None => self.add(row, &mut recent),
                _ => recent = Run::NONE,
            }
        }
        None
    }

    /// A column's largest row, if it sums all others wherever sorting has left it. Subtotals among
    /// them double their sum.
    fn total_of_the_rest(&self) -> Option<(usize, usize)> {
        let all = || 0..self.looks.len();
        (0..self.width()).find_map(|column| {
            let size = |&row: &usize| self.row(row)[column].value.abs().max(0.0).to_bits();
            let (row, mut rest) = (all().max_by_key(size)?, Run::NONE);
            all()
                .filter(|&other| other != row)
                .for_each(|other| self.add(other, &mut rest));
            let halved = rest.map(|run| Run {
                sum: run.sum / 2.0,
                ..run
            });
            let shown = [rest, halved]
                .iter()
                .find_map(|runs| self.column_of_total(row, runs, 2.0));
            Some((row, shown?))
        })
    }

    fn add(&self, row: usize, runs: &mut Runs) {
        for (run, cell) in runs.iter_mut().zip(self.row(row)) {
            run.add(*cell);
        }
    }

    /// The column that best shows `row` to be the total of `runs`, if in so many `trials` it is no
    /// coincidence.
    fn column_of_total(&self, row: usize, runs: &Runs, trials: f64) -> Option<usize> {
        let mean = || self.column_of_sum(row, &runs.map(Run::mean), trials * MEAN_TRIALS);
        self.column_of_sum(row, runs, trials)
            .or_else(|| self.looks[row].may_be_mean.then(mean)?)
    }

    fn column_of_sum(&self, row: usize, runs: &Runs, trials: f64) -> Option<usize> {
        let cells = || self.row(row).iter().zip(runs);
        if !cells().any(|(cell, run)| run.is_near(*cell)) || !self.looks[row].is_complete {
            return None;
        }
        let sign = self.sign(row);
        let chance = |(column, (cell, run)): (usize, (&Cell, &Run))| {
            Some((column, run.chance(*cell, sign)?))
        };
        let matches: Vec<_> = cells().enumerate().filter_map(chance).collect();
        let numbers = cells().filter(|(cell, _)| cell.value.is_finite()).count();
        let towers = matches
            .iter()
            .any(|&(column, _)| runs[column].is_dwarfed_by(self.row(row)[column]));
        let limit = match sign {
            Sign::Label => LABELLED_CHANCE,
            Sign::Layout if towers => UNLABELLED_CHANCE,
            Sign::None if towers && 2 * matches.len() >= numbers => UNLABELLED_CHANCE,
            _ => return None,
        };
        let chance: f64 = matches.iter().map(|found| found.1).product();
        let best = matches.iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
        (chance * trials < limit).then_some(best.0)
    }
}

impl Run {
    const NONE: Runs = [Self {
        sum: 0.0,
        largest: 0.0,
        unit: f64::INFINITY,
        count: 0,
        zeros: 0,
        changes: 0,
        last: 0.0,
    }; COLUMNS_EXAMINED];

    fn add(&mut self, Cell { value, unit }: Cell) {
        self.zeros += usize::from(value == 0.0);
        if value.is_finite() && value != 0.0 {
            self.sum += value;
            self.largest = self.largest.max(value.abs());
            self.unit = self.unit.min(unit);
            self.count += 1;
            self.changes += usize::from(value != self.last);
            self.last = value;
        }
    }

    fn mean(self) -> Self {
        let count = (self.count + self.zeros) as f64;
        Self {
            sum: self.sum / count,
            unit: self.unit / count,
            ..self
        }
    }

    fn is_near(&self, cell: Cell) -> bool {
        (self.sum - cell.value).abs() < 0.05 * cell.value.abs()
    }

    fn is_dwarfed_by(&self, cell: Cell) -> bool {
        cell.value.abs() > 1.5 * self.largest
    }

    /// If `cell` is this run's sum, to rounding, the chance of that in data with no totals.
    fn chance(&self, cell: Cell, sign: Sign) -> Option<f64> {
        // Designs have sums of their own: 1 + 2 = 3, repeated values, and doses that double.
        let doubles = (cell.value.abs() / self.largest - 2.0).abs() < 0.02;
        let is_designed = sign != Sign::Label && (self.changes < 3 || doubles);
        if self.count < 2 || is_designed || !self.is_near(cell) {
            return None;
        }
        let (gap, size) = ((self.sum - cell.value).abs(), cell.value.abs());
        let (unit, root) = (
            self.unit.min(cell.unit).max(1e-12 * size),
            (self.count as f64).sqrt(),
        );
        // The terms or the total may have been rounded after they were added.
        let is_rounding = gap <= (self.unit * root + cell.unit / 2.0).max(unit);
        let rank = if self.is_dwarfed_by(cell) {
            (self.count + 1) as f64
        } else {
            1.0
        };
        is_rounding.then(|| ((unit + 2.0 * gap) / size).min(1.0) / rank)
    }
}

impl Cell {
    fn of(text: &str) -> Self {
        let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let mark = digits.find(['.', ',']).unwrap_or(digits.len()) as i32;
        let last = digits
            .rfind(|digit| matches!(digit, '1'..='9'))
            .unwrap_or(0) as i32;
        let power =
            (mark - last - i32::from(last < mark)).saturating_add(exponent.parse().unwrap_or(0));
        Self {
            value: parse_number(text).unwrap_or(f64::NAN),
            unit: 10_f64.powi(power),
        }
    }
}

impl Look {
    fn of(row: &Row<'_>, used: &[usize], width: usize) -> Self {
        let (mut layout, mut is_labelled, mut may_be_mean) = (0, false, false);
        for text in (0..width.min(2 * COLUMNS_EXAMINED)).map(|column| row.text(column)) {
            let is_number = text.starts_with(|first| matches!(first, '0'..='9' | '-' | '+' | '.'));
            layout = layout << 2 | u32::from(!text.is_empty()) << 1 | u32::from(is_number);
            // Most cells hold no letter at all.
            if text.bytes().any(|byte| byte >= b'A') {
                may_be_mean |= has_label(text, &MEAN_LABELS);
                is_labelled |= may_be_mean || has_label(text, &LABELS);
            }
        }
        let is_complete = used.iter().all(|&column| !is_missing(row.text(column)));
        Self {
            line: row.line() as u32,
            layout,
            is_labelled,
            may_be_mean,
            is_complete,
        }
    }
}

fn has_label(text: &str, labels: &[&str]) -> bool {
    let is_label = |word: &str| {
        labels
            .iter()
            .any(|label| label.len() == word.len() && same_name(label, word))
    };
    text.split(|character: char| !character.is_alphabetic())
        .any(is_label)
}

//! Columns of labels.

use std::hash::Hash;

use foldhash::HashMap;

use crate::formula::number_as_in_r;
use crate::table::parse_number;

/// For each row, a position among the levels or [`Factor::MISSING`].
#[derive(Clone, Debug, Default)]
pub(crate) struct Factor<L = String> {
    pub levels: Vec<L>,
    pub codes: Vec<u32>,
}

impl Factor {
    pub const MISSING: u32 = u32::MAX;

    /// A level for each distinct label of `values`, in ascending order of value.
    pub fn of_numbers(values: &[f64], label: impl Fn(f64) -> String) -> Self {
        let distinct = Factor::distinct(values);
        let mut merged = FactorBuilder::default();
        for &value in &distinct.levels {
            merged.push(Some(&label(value)));
        }
        let Self { levels, codes } = merged.finish();
        distinct.recoded(levels, &codes)
    }

    /// With levels in order of their numbers if all are numbers, and else of their code points.
    pub fn sorted(&self) -> Self {
        let numbers: Option<Vec<_>> = self.levels.iter().map(|text| parse_number(text)).collect();
        let mut order: Vec<_> = (0..self.levels.len()).collect();
        order.sort_unstable_by_key(|&level| &self.levels[level]);
        if let Some(numbers) = numbers {
            order.sort_by(|&a, &b| numbers[a].total_cmp(&numbers[b]));
        }
        self.with_levels(&order)
    }
}

impl Factor<(u32, u32)> {
    /// The pairs of codes that occur, in ascending order.
    pub fn pairs(first: &[u32], second: &[u32]) -> Self {
        let pairs = first.iter().zip(second).map(|(&a, &b)| Some((a, b)));
        Factor::of_keys(pairs).sorted_by(Ord::cmp)
    }
}

impl Factor<f64> {
    /// A level for each distinct number, in ascending order.
    pub fn distinct(values: &[f64]) -> Self {
        // Adding zero makes the two zeros one.
        let bits = values
            .iter()
            .map(|value| (!value.is_nan()).then(|| (value + 0.0).to_bits()));
        let unsorted = Factor::of_keys(bits).relabelled(|&bits| f64::from_bits(bits));
        unsorted.sorted_by(f64::total_cmp)
    }
}

impl<L: Clone> Factor<L> {
    /// A level for each distinct key, in order of first appearance.
    pub fn of_keys(keys: impl Iterator<Item = Option<L>>) -> Self
    where
        L: Hash + Eq,
    {
        let (mut positions, mut levels) = (HashMap::default(), Vec::new());
        let mut code = |key: L| {
            *positions.entry(key).or_insert_with_key(|key| {
                levels.push(key.clone());
                levels.len() as u32 - 1
            })
        };
        let codes = keys
            .map(|key| key.map_or(Factor::MISSING, &mut code))
            .collect();
        Self { levels, codes }
    }

    pub fn sorted_by(&self, compare: impl Fn(&L, &L) -> std::cmp::Ordering) -> Self {
        let mut order: Vec<_> = (0..self.levels.len()).collect();
        order.sort_by(|&a, &b| compare(&self.levels[a], &self.levels[b]));
        self.with_levels(&order)
    }

    /// The factor at `rows`, with only the levels that occur there.
    pub fn select(&self, rows: &[u32]) -> Self {
        let codes = rows.iter().map(|&row| self.codes[row as usize]).collect();
        let levels = Vec::from_iter(0..self.levels.len());
        let occurring = Factor { levels, codes }.occurring();
        occurring.relabelled(|&level| self.levels[level].clone())
    }

    /// Without the levels that no row has.
    pub fn occurring(&self) -> Self {
        let mut occurs = vec![false; self.levels.len()];
        for &code in self.codes.iter().filter(|&&code| code != Factor::MISSING) {
            occurs[code as usize] = true;
        }
        self.with_levels(&Vec::from_iter((0..occurs.len()).filter(|&at| occurs[at])))
    }

    /// With just the `kept` levels, in that order. Rows of any other become missing.
    pub fn with_levels(&self, kept: &[usize]) -> Self {
        let mut codes = vec![Factor::MISSING; self.levels.len()];
        (kept.iter().zip(0..)).for_each(|(&old, new)| codes[old] = new);
        self.recoded(
            kept.iter().map(|&old| self.levels[old].clone()).collect(),
            &codes,
        )
    }

    pub fn relabelled<M>(self, label: impl Fn(&L) -> M) -> Factor<M> {
        Factor {
            levels: self.levels.iter().map(label).collect(),
            codes: self.codes,
        }
    }

    /// For each row, the entry of `by_level` for its level, or `missing`.
    pub fn spread<T: Copy>(&self, by_level: &[T], missing: T) -> Vec<T> {
        let entry = |&code: &u32| by_level.get(code as usize).copied().unwrap_or(missing);
        self.codes.iter().map(entry).collect()
    }

    pub fn first_row_of(&self, level: usize) -> usize {
        (self.codes.iter().position(|&code| code as usize == level)).unwrap_or(0)
    }

    /// With new `levels`, among which each old one has one of the `new_codes`.
    pub fn recoded<M>(&self, levels: Vec<M>, new_codes: &[u32]) -> Factor<M> {
        let codes = self.spread(new_codes, Factor::MISSING);
        Factor { levels, codes }
    }
}

/// What R calls the level of a number that it read from a file.
pub(crate) fn label_of(number: f64) -> String {
    if number.fract() == 0.0 && number.abs() < 1e20 {
        (number as i128).to_string()
    } else {
        number_as_in_r(number)
    }
}

/// Gathers labels into a factor, with levels in order of first appearance.
#[derive(Debug, Default)]
pub(crate) struct FactorBuilder {
    positions: HashMap<String, u32>,
    codes: Vec<u32>,
}

impl FactorBuilder {
    /// Returns whether the label is a new one.
    pub fn push(&mut self, label: Option<&str>) -> bool {
        let known = self.positions.len();
        let code = label.map_or(Factor::MISSING, |label| self.code(label));
        self.codes.push(code);
        self.positions.len() > known
    }

    pub fn append(&mut self, later: Self) {
        let later = later.finish();
        let codes: Vec<_> = later.levels.iter().map(|label| self.code(label)).collect();
        self.codes.extend(later.spread(&codes, Factor::MISSING));
    }

    pub fn finish(self) -> Factor {
        let mut levels = vec![String::new(); self.positions.len()];
        (self.positions.into_iter()).for_each(|(label, code)| levels[code as usize] = label);
        let codes = self.codes;
        Factor { levels, codes }
    }

    fn code(&mut self, label: &str) -> u32 {
        self.positions.get(label).copied().unwrap_or_else(|| {
            let code = self.positions.len() as u32;
            self.positions.insert(label.to_owned(), code);
            code
        })
    }
}

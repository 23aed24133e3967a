//! Columns as labels, and finding one table's labels among another's.

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use super::dates::read_dates;
use super::text::{flag, is_long_integer};
use super::{Cells, Factor, FactorBuilder, Frame, label_of, time_label};
use crate::Result;
use crate::error::{choices, excerpt, listed};
use crate::formula::Syntax;
use crate::table::parse_number;

/// What a label is among known ones.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Match {
    Known(u32),
    New,
    /// It is the same number as this one, but may not be the same name: `1.10` and `1.1`.
    Ambiguous(u32),
}

/// Whether `factor(x)` names its levels by their numbers, as R does.
#[derive(Clone, Copy)]
struct NamedByNumber(bool);

impl Frame {
    /// `syntax` as labels, in their own spelling.
    pub(crate) fn labels(&self, syntax: &Syntax) -> Result<Factor> {
        let cells = self.evaluate(syntax)?;
        self.check_finite(cells.values(), syntax)?;
        Ok(to_factor(&cells))
    }

    /// R's `factor(syntax)`, which calls a file's `1.50` "1.5". Where that would merge two
    /// spellings, they are names and stay as they are.
    pub(super) fn factor(&self, syntax: &Syntax) -> Result<Factor> {
        let labels = self.labels(syntax)?;
        let mut numbered = FactorBuilder::default();
        let mut is_one_to_one = matches!(*self.evaluate(syntax)?, Cells::Spelt(_));
        for label in &labels.levels {
            let number = numeral(label).map(label_of);
            is_one_to_one &= numbered.push(Some(number.as_ref().unwrap_or(label)));
            is_one_to_one &= number.is_some();
        }
        let Factor { levels, codes } = numbered.finish();
        Ok(
            match self.frozen(syntax, || Ok(NamedByNumber(is_one_to_one)))? {
                NamedByNumber(true) => labels.recoded(levels, &codes),
                NamedByNumber(false) => labels,
            },
        )
    }

    /// The position among the `known` labels of each level of `labels`, which are those of `syntax`.
    pub(crate) fn recognise(
        &self,
        labels: &Factor,
        known: &[String],
        syntax: &Syntax,
    ) -> Result<Vec<Option<u32>>> {
        if matches!(*self.evaluate(syntax)?, Cells::Numbers(_))
            && !labels.levels.is_empty()
            && known.iter().all(|label| parse_number(label).is_none())
        {
            let problem = format!("`{syntax}` holds numbers in the new rows, but text in the data");
            return Err(self.error(0, problem));
        }
        let position = |(level, found)| match found {
            Match::Known(position) => Ok(Some(position)),
            // Within one table, another spelling is another name.
            Match::Ambiguous(position) if self.origin.is_new => {
                let problem = format!(
                    "could be the data's `{}`, or another; spell it as the data do, or rename it",
                    excerpt(&known[position as usize])
                );
                Err(self.bad_cell(labels, level, syntax, &problem))
            }
            _ => Ok(None),
        };
        let found = find_labels(&labels.levels, known).into_iter();
        found.enumerate().map(position).collect()
    }

    /// The position in `factor` of the level that `label` names.
    pub(super) fn level(
        &self,
        factor: &Factor,
        syntax: &Syntax,
        label: &Syntax,
    ) -> Result<Option<usize>> {
        let text = label.text()?;
        match find_labels(std::slice::from_ref(&text), &factor.levels)[0] {
            Match::Known(level) => Ok(Some(level as usize)),
            _ if self.frozen.is_borrowed => Ok(None),
            _ => {
                let advice = choices(&text, &factor.levels);
                Err(label.error(format!("`{syntax}` has no level `{text}`; {advice}")))
            }
        }
    }

    /// Whether each row's label `is_equal` to `label`, or is not.
    pub(super) fn test_label(
        &self,
        syntax: &Syntax,
        label: &Syntax,
        is_equal: bool,
    ) -> Result<Cells> {
        let factor = self.labels(syntax)?;
        let level = self.level(&factor, syntax, label)?;
        let holds = |other| f64::from((Some(other) == level) == is_equal);
        let by_level: Vec<_> = (0..factor.levels.len()).map(holds).collect();
        Ok(Cells::Flags(factor.spread(&by_level, f64::NAN)))
    }
}

pub(super) fn to_factor(cells: &Cells) -> Factor {
    match cells {
        Cells::Numbers(values) => Factor::of_numbers(values, label_of),
        Cells::Flags(values) => {
            Factor::of_numbers(values, |flag| (flag != 0.0).to_string().to_uppercase())
        }
        Cells::Text(text) | Cells::Spelt(text) => text.sorted(),
        Cells::Categories(factor) => factor.occurring(),
        Cells::Times(times) => {
            Factor::of_numbers(&times.local, |time| time_label(time, times.counts_months))
        }
    }
}

/// Finds each of `labels` by its spelling, or else by the whole number, flag or date that it is.
pub(crate) fn find_labels(labels: &[String], known: &[String]) -> Vec<Match> {
    let exact: HashMap<_, _> = known.iter().zip(0..).collect();
    let spelt = |label| exact.get(label).map_or(Match::New, |&at| Match::Known(at));
    let mut found: Vec<_> = labels.iter().map(spelt).collect();
    if !found.contains(&Match::New) {
        return found;
    }
    let mut by_meaning = HashMap::default();
    for (meaning, position) in meanings(known).into_iter().zip(0..) {
        let own = match meaning {
            None => continue,
            Some(Meaning::Fraction(_)) => Match::Ambiguous(position),
            Some(_) => Match::Known(position),
        };
        (by_meaning.entry(meaning))
            .and_modify(|earlier| *earlier = Match::Ambiguous(position))
            .or_insert(own);
    }
    for (found, meaning) in found.iter_mut().zip(meanings(labels)) {
        if *found == Match::New {
            *found = *by_meaning.get(&meaning).unwrap_or(&Match::New);
        }
    }
    found
}

/// What several spellings may stand for. Numbers are held by their bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Meaning {
    Whole(i64),
    Fraction(u64),
    Flag(bool),
    Time(u64),
}

fn meanings(labels: &[String]) -> Vec<Option<Meaning>> {
    let each = Factor {
        levels: labels.to_vec(),
        codes: (0..labels.len() as u32).collect(),
    };
    if let Ok(Some((times, _))) = read_dates(&each, None) {
        let time = |seconds: &f64| Some(Meaning::Time(seconds.to_bits()));
        return times.local.iter().map(time).collect();
    }
    let meaning = |label: &String| match numeral(label) {
        Some(number) if number.fract() == 0.0 => Some(Meaning::Whole(number as i64)),
        Some(number) => Some(Meaning::Fraction(number.to_bits())),
        None => flag(label).map(Meaning::Flag),
    };
    labels.iter().map(meaning).collect()
}

/// The number that `label` spells, if `f64` holds it exactly enough to name it.
fn numeral(label: &str) -> Option<f64> {
    parse_number(label).filter(|number| number.abs() < 1e15 && !is_long_integer(label))
}

/// A note on two `labels` of the column `name` that may be one, typed in two ways.
pub(crate) fn lookalikes<'a>(
    labels: impl IntoIterator<Item = &'a String>,
    name: &Syntax,
) -> Option<String> {
    let mut seen = HashMap::default();
    labels.into_iter().find_map(|label| {
        let plain = numeral(label).map_or_else(
            || {
                let letters = label.trim_end_matches('.').nfkc();
                let letters = letters.filter(|letter| !letter.is_whitespace());
                letters.flat_map(char::to_lowercase).collect()
            },
            label_of,
        );
        let both = listed(&[seen.insert(plain, label)?, label]);
        Some(format!(
            "`{name}` has labels that look alike, but count as two: {both}."
        ))
    })
}

//! Numbers whose digits are parts of a calendar, such as 20201231, 2015.01 and 202052.

use std::ops::RangeInclusive;

use super::spacing::last_digit;

const YEARS: RangeInclusive<i64> = 1800..=2199;

/// What the last two digits may count up to before they carry: months, hours, days, weeks, minutes.
const LAST_BEFORE_CARRY: [i64; 13] = [12, 23, 24, 28, 29, 30, 31, 45, 50, 52, 53, 55, 59];

/// Fewer values may carry by chance, as doses of 0, 30 and 100 do.
const FEWEST_CARRYING: usize = 8;

/// What distinct, `ascending` numbers seem to be, and the formats that would read them as that.
pub(super) fn packed_calendar(ascending: &[f64]) -> Option<(&'static str, Vec<&'static str>)> {
    let dates = date_formats(ascending);
    match year_first(ascending) {
        Some((kind, form)) => Some((kind, form.into_iter().chain(dates).collect())),
        // Any few small numbers pass for days with a year of two digits.
        None => dates
            .iter()
            .any(|form| form.ends_with("%Y"))
            .then_some(("dates", dates)),
    }
}

/// The formats of a day that all the numbers could have, other than a full year and then the rest.
fn date_formats(ascending: &[f64]) -> Vec<&'static str> {
    let is_day = |month: i64, day: i64| (1..=12).contains(&month) && (1..=31).contains(&day);
    let fits = |form: &&str| {
        ascending.iter().all(|&value| {
            let (own, year) = (value as i64, value as i64 % 10_000);
            value.fract() == 0.0
                && match *form {
                    "%d%m%Y" => {
                        YEARS.contains(&year) && is_day(own / 10_000 % 100, own / 1_000_000)
                    }
                    "%m%d%Y" => {
                        YEARS.contains(&year) && is_day(own / 1_000_000, own / 10_000 % 100)
                    }
                    _ => (0..1_000_000).contains(&own) && is_day(own / 100 % 100, own % 100),
                }
        })
    };
    ["%d%m%Y", "%m%d%Y", "%y%m%d"]
        .into_iter()
        .filter(fits)
        .collect()
}

/// The same for numbers that begin with their largest unit.
fn year_first(ascending: &[f64]) -> Option<(&'static str, Option<&'static str>)> {
    let unit = last_digit(ascending)?;
    let digits = Vec::from_iter(ascending.iter().map(|value| (value / unit).round() as i64));
    // Whether each is a year and then a part of it that counts up to `most`.
    let within_years = |base: i64, most: i64| {
        let is_valid =
            |own: &i64| YEARS.contains(&(own / base)) && (1..=most).contains(&(own % base));
        let differ =
            |part: &dyn Fn(i64) -> i64| digits.iter().any(|&own| part(own) != part(digits[0]));
        digits.iter().all(is_valid) && differ(&|own| own / base) && differ(&|own| own % base)
    };
    let is_date = |own: &i64| {
        YEARS.contains(&(own / 10_000))
            && (1..=12).contains(&(own / 100 % 100))
            && (1..=31).contains(&(own % 100))
    };
    // Read as numbers, the months `2015.1` to `2015.12` have the decimals 10 to 90, 11 and 12.
    let is_unpadded = |own: &i64| own % 10 == 0 && own % 100 > 0 || matches!(own % 100, 11 | 12);
    let has_unpadded_months = unit == 0.01
        && (digits.iter()).all(|own| YEARS.contains(&(own / 100)) && is_unpadded(own))
        && digits.iter().any(|own| own % 100 > 12);
    let (kind, forms) = if within_years(100, 12) || has_unpadded_months {
        ("years and months", ["%Y%m", "%Y.%m"])
    } else if within_years(10, 2) {
        return Some(("years and their halves", None));
    } else if within_years(10, 4) {
        ("years and quarters", ["%Y%q", "%Y.%q"])
    } else if within_years(100, 53) {
        ("years and weeks", ["%G%V", "%G.%V"])
    } else if within_years(1000, 366) {
        ("years and their days", ["%Y%j", "%Y.%j"])
    } else if digits.iter().all(is_date) && digits[0] / 100 != digits[digits.len() - 1] / 100 {
        ("dates", ["%Y%m%d", "%Y.%m%d"])
    } else {
        return carries_early(&digits).then_some(("dates or times of day", None));
    };
    Some((kind, Some(forms[usize::from(unit < 1.0)])))
}

/// Whether the last two digits never pass a calendar's limit, and somewhere carry just there.
fn carries_early(digits: &[i64]) -> bool {
    let most = digits.iter().map(|own| own.rem_euclid(100)).max();
    let carries = |pair: &[i64]| {
        let (last, next) = (pair[0] % 100, pair[1] % 100);
        let is_highest = Some(last) == most || last >= 28 && most == Some(31);
        LAST_BEFORE_CARRY.contains(&last) && is_highest && next <= 1
    };
    digits.len() >= FEWEST_CARRYING && digits.windows(2).any(carries)
}

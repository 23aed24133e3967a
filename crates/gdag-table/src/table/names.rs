//! Finding a column by its name, which may be in another case.

use foldhash::HashMap;

/// The position of each of many names, found in constant time.
#[derive(Clone, Debug, Default)]
pub struct NameIndex {
    /// For each name in lower case, its spellings and their positions.
    spellings: HashMap<String, Vec<(String, usize)>>,
}

impl NameIndex {
    /// The index of these `names`.
    pub fn new(names: &[impl AsRef<str>]) -> Self {
        let mut index = Self::default();
        for (position, name) in names.iter().enumerate() {
            index.insert(name.as_ref(), position);
        }
        index
    }

    /// Adds a `name`.
    pub fn insert(&mut self, name: &str, position: usize) {
        self.spellings
            .entry(folded(name))
            .or_default()
            .push((name.into(), position));
    }

    /// The position of `name`, in another case only if none has the same.
    ///
    /// # Errors
    /// A message, if there are two.
    pub fn position(&self, name: &str) -> Result<Option<usize>, String> {
        let exact = self
            .in_any_case(name)
            .iter()
            .filter(|found| found.0 == name);
        match only(name, exact.map(|found| found.1))? {
            None => self.position_in_any_case(name),
            found => Ok(found),
        }
    }

    pub(super) fn position_in_any_case(&self, name: &str) -> Result<Option<usize>, String> {
        only(name, self.in_any_case(name).iter().map(|found| found.1))
    }

    fn in_any_case(&self, name: &str) -> &[(String, usize)] {
        self.spellings.get(&folded(name)).map_or(&[], |found| found)
    }
}

/// [`NameIndex::position`], for a single search.
///
/// # Errors
/// A message, if there are two.
pub fn position_of(name: &str, names: &[impl AsRef<str>]) -> Result<Option<usize>, String> {
    let all = || 0..names.len();
    match only(name, all().filter(|&at| names[at].as_ref() == name))? {
        None => only(
            name,
            all().filter(|&at| same_name(names[at].as_ref(), name)),
        ),
        found => Ok(found),
    }
}

/// Whether two names are the same apart from case.
pub fn same_name(a: &str, b: &str) -> bool {
    a.chars()
        .flat_map(char::to_lowercase)
        .eq(b.chars().flat_map(char::to_lowercase))
}

pub(super) fn folded(name: &str) -> String {
    name.chars().flat_map(char::to_lowercase).collect()
}

fn only(name: &str, mut found: impl Iterator<Item = usize>) -> Result<Option<usize>, String> {
    match (found.next(), found.next()) {
        (Some(_), Some(_)) => Err(format!("two columns are called `{name}`; rename one")),
        (first, _) => Ok(first),
    }
}

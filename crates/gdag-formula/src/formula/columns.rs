//! What a formula does with each column.

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use super::{Kind, Syntax, Terms};
use crate::Result;

/// The functions that read their argument's spelling.
const OF_LABELS: [&str; 5] = ["factor", "as.factor", "relevel", "as.Date", "as.POSIXct"];

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Role {
    pub is_predictor: bool,
    pub is_label: bool,
}

/// The role of each [folded] name.
#[derive(Clone, Debug)]
pub(super) struct Columns(HashMap<String, Role>);

impl Columns {
    /// From the `given` response and noise, the `right` side of the formula, and what is `kept`.
    pub fn new(given: &[&Syntax], right: &Syntax, kept: &[Syntax]) -> Result<Self> {
        let mut roles = HashMap::<_, Role>::default();
        for name in given.iter().flat_map(|syntax| syntax.names()) {
            roles.entry(folded(name)).or_default();
        }
        for name in right.names() {
            roles.entry(folded(name)).or_default().is_predictor = true;
        }
        let terms = Terms::new(right, &[])?;
        let mut labels = Vec::from_iter(terms.groups().chain(kept));
        for syntax in given.iter().chain([&right]) {
            syntax.for_each(&mut |inner| match &inner.kind {
                Kind::Call(function, arguments) if OF_LABELS.contains(&&function[..]) => {
                    labels.extend(arguments.iter().map(|argument| &argument.value));
                }
                _ => labels.extend(inner.as_label_test().map(|test| test.0)),
            });
        }
        let dot = roles.get(".").copied().unwrap_or_default();
        for name in labels.into_iter().flat_map(Syntax::names) {
            roles.entry(folded(name)).or_insert(dot).is_label = true;
        }
        Ok(Self(roles))
    }

    /// A dot stands for every named column that has no other role.
    pub fn role(&self, column: &str) -> Option<Role> {
        let dot = || self.0.get(".").filter(|_| !column.is_empty());
        self.0.get(&folded(column)).or_else(dot).copied()
    }
}

/// What the spellings of a name in any case and any Unicode form have in common.
pub(crate) fn folded(name: &str) -> String {
    name.nfc().flat_map(char::to_lowercase).collect()
}

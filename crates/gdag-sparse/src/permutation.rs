use crate::NONE;

/// A renumbering, held in both directions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Permutation {
    old_of_new: Vec<u32>,
    new_of_old: Vec<u32>,
}

impl Permutation {
    /// The permutation that puts the old indices in this order.
    ///
    /// # Panics
    /// Unless each index occurs exactly once.
    pub fn from_order(old_of_new: Vec<u32>) -> Self {
        let mut new_of_old = vec![NONE; old_of_new.len()];
        for (new, &old) in (0..).zip(&old_of_new) {
            assert_eq!(new_of_old[old as usize], NONE, "index {old} occurs twice");
            new_of_old[old as usize] = new;
        }
        Self {
            old_of_new,
            new_of_old,
        }
    }

    /// The old index at each new position.
    #[inline]
    pub fn old_of_new(&self) -> &[u32] {
        &self.old_of_new
    }

    /// The new position of each old index.
    #[inline]
    pub fn new_of_old(&self) -> &[u32] {
        &self.new_of_old
    }

    /// This permutation, followed by putting its new indices in `order`.
    ///
    /// # Panics
    /// Unless each index occurs exactly once.
    #[must_use]
    pub fn then(mut self, mut order: Vec<u32>) -> Self {
        assert_eq!(order.len(), self.old_of_new.len());
        for (new, index) in (0..).zip(&mut order) {
            let old = std::mem::replace(&mut self.old_of_new[*index as usize], NONE);
            assert_ne!(old, NONE, "index {index} occurs twice");
            (*index, self.new_of_old[old as usize]) = (old, new);
        }
        self.old_of_new = order;
        self
    }
}

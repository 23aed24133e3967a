//! A priority queue of vertices whose priorities can rise, which the standard one's cannot.

/// A binary heap of `(priority, vertex)`, with each vertex's place in it.
pub struct Queue {
    heap: Vec<(i32, u32)>,
    places: Vec<u32>,
}

impl Queue {
    pub fn new(vertices: usize) -> Self {
        Self {
            heap: Vec::new(),
            places: vec![0; vertices],
        }
    }

    pub fn clear(&mut self) {
        self.heap.clear();
    }

    pub fn push(&mut self, vertex: u32, priority: i32) {
        self.heap.push((priority, vertex));
        self.rise(self.heap.len() - 1, (priority, vertex));
    }

    /// Raises the priority of a `vertex` that is in the queue.
    #[inline]
    pub fn raise(&mut self, vertex: u32, by: i32) {
        let place = self.places[vertex as usize] as usize;
        self.rise(place, (self.heap[place].0 + by, vertex));
    }

    pub fn pop(&mut self) -> Option<u32> {
        let last = self.heap.pop()?;
        let Some(&(_, first)) = self.heap.first() else {
            return Some(last.1);
        };
        // The gap sinks to a leaf, and the last entry rises from there.
        let mut gap = 0;
        while let Some(left) = self.heap.get(2 * gap + 1) {
            let is_right = self
                .heap
                .get(2 * gap + 2)
                .is_some_and(|right| right.0 > left.0);
            let child = 2 * gap + 1 + usize::from(is_right);
            self.put(gap, self.heap[child]);
            gap = child;
        }
        self.rise(gap, last);
        Some(first)
    }

    #[inline]
    fn rise(&mut self, mut place: usize, entry: (i32, u32)) {
        while place > 0 && self.heap[(place - 1) / 2].0 < entry.0 {
            self.put(place, self.heap[(place - 1) / 2]);
            place = (place - 1) / 2;
        }
        self.put(place, entry);
    }

    #[inline]
    fn put(&mut self, place: usize, entry: (i32, u32)) {
        self.heap[place] = entry;
        self.places[entry.1 as usize] = place as u32;
    }
}

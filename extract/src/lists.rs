//! Many short lists in one allocation.

use std::ops::Range;

/// A sequence of lists, stored end to end.
#[derive(Clone, Debug)]
pub(crate) struct Lists<T> {
    /// List `i` is `items[bounds[i]..bounds[i + 1]]`.
    bounds: Vec<u32>,
    items: Vec<T>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self::with_capacity(0, 0)
    }
}

impl<T> Lists<T> {
    pub fn with_capacity(lists: usize, items: usize) -> Self {
        let mut bounds = Vec::with_capacity(lists + 1);
        bounds.push(0);
        Self { bounds, items: Vec::with_capacity(items) }
    }

    /// Appends a list.
    pub fn push(&mut self, list: impl IntoIterator<Item = T>) {
        self.items.extend(list);
        self.bounds.push(narrow(self.items.len()));
    }

    pub fn get(&self, list: usize) -> &[T] {
        self.joined(list..list + 1)
    }

    /// The items of several consecutive lists.
    pub fn joined(&self, lists: Range<usize>) -> &[T] {
        &self.items[self.bounds[lists.start] as usize..self.bounds[lists.end] as usize]
    }

    /// Where a list lies in [`Self::items`].
    pub fn span(&self, list: usize) -> Range<u32> {
        self.bounds[list]..self.bounds[list + 1]
    }

    pub fn items(&self) -> &[T] {
        &self.items
    }

    pub fn iter(&self) -> impl Iterator<Item = &[T]> {
        (0..self.bounds.len() - 1).map(|list| self.get(list))
    }
}

impl<T: Copy> Lists<T> {
    /// Sorts each of `items` into the list that its key names, keeping their order.
    pub fn grouped(lists: usize, keys: impl Iterator<Item = usize> + Clone, items: &[T]) -> Self {
        // Counting two places up leaves each list's start one place up, where filling advances it to the list's end.
        let mut bounds = vec![0; lists + 2];
        for key in keys.clone() {
            bounds[key + 2] += 1;
        }
        let mut total = 0;
        for bound in &mut bounds {
            total += *bound;
            *bound = total;
        }
        let mut sorted = items.to_vec();
        for (key, &item) in keys.zip(items) {
            sorted[bounds[key + 1] as usize] = item;
            bounds[key + 1] += 1;
        }
        bounds.pop();
        Self { bounds, items: sorted }
    }
}

/// Converts a count to the 32 bits in which ids and offsets are stored.
pub(crate) fn narrow(count: usize) -> u32 {
    u32::try_from(count).expect("a problem has fewer than 2^32 classes, nodes and children")
}

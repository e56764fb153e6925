//! Tables that copies of a module share, so that each function can extend its own copy at no cost for the rest.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

/// A list whose clones share the entries that it had, and keep to themselves those that they add.
#[derive(Clone, Debug)]
pub(super) struct Table<T> {
    shared: Arc<Vec<T>>,
    own: Vec<T>,
}

impl<T> Table<T> {
    /// Gives the position of the new entry.
    pub fn push(&mut self, entry: T) -> usize {
        match Arc::get_mut(&mut self.shared) {
            Some(shared) if self.own.is_empty() => shared.push(entry),
            _ => self.own.push(entry),
        }
        self.len() - 1
    }

    pub fn len(&self) -> usize {
        self.shared.len() + self.own.len()
    }

    /// The entries from before it was cloned.
    pub fn shared(&self) -> &[T] {
        &self.shared
    }
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self::from_iter([])
    }
}

impl<T> FromIterator<T> for Table<T> {
    fn from_iter<I: IntoIterator<Item = T>>(entries: I) -> Self {
        Self { shared: Arc::new(entries.into_iter().collect()), own: Vec::new() }
    }
}

impl<T> Index<usize> for Table<T> {
    type Output = T;

    fn index(&self, at: usize) -> &T {
        self.shared.get(at).unwrap_or_else(|| &self.own[at - self.shared.len()])
    }
}

impl<T: Clone> IndexMut<usize> for Table<T> {
    fn index_mut(&mut self, at: usize) -> &mut T {
        match at.checked_sub(self.shared.len()) {
            Some(at) => &mut self.own[at],
            None => &mut Arc::make_mut(&mut self.shared)[at],
        }
    }
}

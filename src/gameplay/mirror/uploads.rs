//! When each word of a mirror was last uploaded. An older result must not overwrite it.

/// Counts the batches of changes that have been sent. A result is of the version that it had seen.
pub(super) type Version = u32;

pub(super) struct Uploads {
    words_in_row: usize,
    /// The version that added each row.
    added: Vec<Version>,
    /// The last that changed each word. It ends with the last row that has had a change, so it is often empty.
    changed: Vec<Version>,
}

impl Uploads {
    pub fn new(words_in_row: usize) -> Self {
        Self { words_in_row, added: Vec::new(), changed: Vec::new() }
    }

    pub fn push(&mut self, version: Version) {
        self.added.push(version);
    }

    pub fn set(&mut self, row: usize, word: usize, version: Version) {
        self.changed.resize(self.changed.len().max((row + 1) * self.words_in_row), 0);
        self.changed[row * self.words_in_row + word] = version;
    }

    /// Of each word of the row.
    pub fn of(&self, row: usize) -> impl Iterator<Item = Version> {
        let words = row * self.words_in_row..(row + 1) * self.words_in_row;
        words.map(move |index| self.changed.get(index).map_or(0, |it| *it).max(self.added[row]))
    }

    /// Gives the last row the place of `row`.
    pub fn swap_remove(&mut self, row: usize) {
        self.added.swap_remove(row);
        let (place, last) = (row * self.words_in_row, self.added.len() * self.words_in_row);
        for word in 0..self.words_in_row {
            let moved = self.changed.get(last + word).copied();
            if let Some(version) = self.changed.get_mut(place + word) {
                *version = moved.unwrap_or(0);
            }
        }
        self.changed.truncate(last);
    }
}

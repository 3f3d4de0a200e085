//! Which records of the world's buffer are in use.

use std::collections::{BTreeMap, BTreeSet};

use super::layout::HEADER_RECORDS;

pub(super) struct Space {
    /// The lengths of the gaps, by their addresses. No two touch, and none touches the end.
    gaps: BTreeMap<usize, usize>,
    by_len: BTreeSet<(usize, usize)>,
    end: usize,
}

impl Default for Space {
    fn default() -> Self {
        Self { gaps: BTreeMap::new(), by_len: BTreeSet::new(), end: HEADER_RECORDS }
    }
}

impl Space {
    /// How many records the buffer needs.
    pub fn end(&self) -> usize {
        self.end
    }

    /// The address of `len` records, in the smallest gap that has room.
    pub fn take(&mut self, len: usize) -> usize {
        let Some(&(room, address)) = self.by_len.range((len, 0)..).next() else {
            self.end += len;
            return self.end - len;
        };
        self.remove_gap(address, room);
        if room > len {
            self.add_gap(address + len, room - len);
        }
        address
    }

    pub fn give_back(&mut self, address: usize, len: usize) {
        let (mut start, mut end) = (address, address + len);
        if let Some((&before, &len)) = self.gaps.range(..start).next_back()
            && before + len == start
        {
            self.remove_gap(before, len);
            start = before;
        }
        if let Some(&len) = self.gaps.get(&end) {
            self.remove_gap(end, len);
            end += len;
        }
        if end == self.end {
            self.end = start;
        } else {
            self.add_gap(start, end - start);
        }
    }

    fn add_gap(&mut self, address: usize, len: usize) {
        self.gaps.insert(address, len);
        self.by_len.insert((len, address));
    }

    fn remove_gap(&mut self, address: usize, len: usize) {
        self.gaps.remove(&address);
        self.by_len.remove(&(len, address));
    }
}

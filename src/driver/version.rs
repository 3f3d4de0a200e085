//! Version strings of platforms, devices and drivers.

use std::fmt;

/// A version as the driver wrote it, with the first two numbers picked out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    text: String,
    major: u32,
    minor: u32,
}

impl Version {
    /// Reads the first `major.minor` in `text`, or else its first number. Text with no number is 0.0.
    pub fn parse(text: &str) -> Self {
        let numbers = || text.split(|c: char| !c.is_ascii_digit() && c != '.').map(|word| word.trim_matches('.'));
        let dotted = numbers().find_map(|word| {
            let mut parts = word.split('.');
            Some((parts.next()?.parse().ok()?, parts.next()?.parse().ok()?))
        });
        let (major, minor) =
            dotted.or_else(|| numbers().find_map(|word| Some((word.parse().ok()?, 0)))).unwrap_or((0, 0));
        Self { text: text.to_owned(), major, minor }
    }

    /// The number before the dot.
    pub fn major(&self) -> u32 {
        self.major
    }

    /// The number after the dot.
    pub fn minor(&self) -> u32 {
        self.minor
    }

    /// Whether this is `major.minor` or later.
    pub fn at_least(&self, major: u32, minor: u32) -> bool {
        (self.major, self.minor) >= (major, minor)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

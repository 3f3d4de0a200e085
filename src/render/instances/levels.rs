//! The distances at which a level of detail shows.

use std::ops::Range;

use bevy::{camera::visibility::VisibilityRange, prelude::*};

use crate::driver::{Result, fail};

/// `margins` has one between each two levels.
pub(super) fn check_margins(margins: &[Range<f32>]) -> Result<()> {
    let mut reached = 0.0;
    for margin in margins {
        if !(reached <= margin.start && margin.start <= margin.end && margin.end.is_finite()) {
            return Err(fail!(
                Invalid,
                "a level fades in over {margin:?}, after {reached}; give finite distances from near to far"
            ));
        }
        reached = margin.end;
    }
    Ok(())
}

/// Where something fades in, and where it fades out.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Band {
    start: Vec2,
    end: Vec2,
}

impl Band {
    pub const EVERYWHERE: Self = Self { start: Vec2::MIN, end: Vec2::MAX };

    pub fn of_level(margins: &[Range<f32>], level: usize) -> Self {
        let start = level.checked_sub(1).and_then(|before| margins.get(before));
        Self { start: start.map_or(Vec2::MIN, ends), end: margins.get(level).map_or(Vec2::MAX, ends) }
    }

    pub fn of_range(range: &VisibilityRange) -> Self {
        Self { start: ends(&range.start_margin), end: ends(&range.end_margin) }
    }

    /// The distances from which, and up to which, any of it shows.
    pub fn shown(self) -> Vec2 {
        Vec2::new(self.start.x, self.end.y)
    }

    /// Both margins, for vertex.wgsl. An abrupt one is left to culling alone, which may round otherwise.
    pub fn fades(self) -> Vec4 {
        let or = |margin: Vec2, never: Vec2| if margin.x < margin.y { margin } else { never };
        Vec4::from((or(self.start, Vec2::MIN), or(self.end, Vec2::MAX)))
    }

    pub fn is_fading(self) -> bool {
        self.fades() != Self::EVERYWHERE.fades()
    }
}

fn ends(margin: &Range<f32>) -> Vec2 {
    Vec2::new(margin.start, margin.end).min(Vec2::MAX).max(Vec2::MIN)
}

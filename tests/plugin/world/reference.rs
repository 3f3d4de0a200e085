//! The queries by brute force, in `f64`.

use bevy::math::DVec3;

#[derive(Clone, Copy)]
pub enum Part {
    Triangle([DVec3; 3]),
    Capsule([DVec3; 2], f64),
}

/// Further than anything in a test's scene.
const HORIZON: f64 = 200.0;

fn to_segment(point: DVec3, [a, b]: [DVec3; 2]) -> f64 {
    let along = if a == b { 0.0 } else { (point - a).dot(b - a) / a.distance_squared(b) };
    point.distance(a.lerp(b, along.clamp(0.0, 1.0)))
}

/// Where a line meets a triangle, by Cramer's rule.
fn crossing([a, b, c]: [DVec3; 3], origin: DVec3, direction: DVec3) -> Option<f64> {
    let volume = |x: DVec3, y: DVec3, z: DVec3| x.cross(y).dot(z);
    let (u, v, offset, whole) = (b - a, c - a, origin - a, volume(b - a, c - a, direction));
    let (s, t) = (volume(offset, v, direction) / whole, volume(u, offset, direction) / whole);
    (s >= 0.0 && t >= 0.0 && s + t <= 1.0).then(|| -volume(u, v, offset) / whole)
}

/// The first place from `low` to `high` at which `is_past` holds.
fn bisect(mut low: f64, mut high: f64, is_past: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..28 {
        let middle = low.midpoint(high);
        *(if is_past(middle) { &mut high } else { &mut low }) = middle;
    }
    high
}

impl Part {
    /// It is negative within a capsule.
    fn depth(self, point: DVec3) -> f64 {
        match self {
            Self::Capsule(ends, radius) => to_segment(point, ends) - radius,
            Self::Triangle(corners @ [a, b, c]) => match crossing(corners, point, (b - a).cross(c - a).normalize()) {
                Some(height) => height.abs(),
                None => to_segment(point, [a, b]).min(to_segment(point, [b, c])).min(to_segment(point, [c, a])),
            },
        }
    }

    pub fn distance(self, point: DVec3) -> f64 {
        self.depth(point).abs()
    }

    /// How far a sphere goes that overlaps nothing at the start. `direction` has length 1.
    pub fn cast(self, origin: DVec3, direction: DVec3, radius: f64) -> f64 {
        if let Self::Triangle(corners @ [a, b, c]) = self {
            if to_segment(a, [origin, origin + HORIZON * direction]) > radius + a.distance(b).max(a.distance(c)) {
                return f64::INFINITY;
            }
            if radius == 0.0 {
                return crossing(corners, origin, direction).filter(|way| *way >= 0.0).unwrap_or(f64::INFINITY);
            }
        }
        // The depth along a line has one minimum.
        let depth = |way: f64| self.depth(origin + way * direction);
        if depth(0.0) < 0.0 {
            return bisect(0.0, HORIZON, |way| depth(way) >= -radius);
        }
        let nearest = bisect(0.0, HORIZON, |way| depth(way + 1e-7) >= depth(way));
        if depth(nearest) > radius { f64::INFINITY } else { bisect(0.0, nearest, |way| depth(way) <= radius) }
    }
}

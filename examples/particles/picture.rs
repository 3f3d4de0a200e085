//! Turns a picture into places for particles.

use std::path::Path;

use bevy::prelude::*;
use image::ImageReader;

/// A centre and a width, then a colour.
pub type Pixel = [Vec4; 2];

/// The opaque pixels of the picture at `path`, scaled to fit into `area`.
pub fn read(path: &Path, area: Vec2) -> Result<Vec<Pixel>, String> {
    let decode = || ImageReader::open(path)?.with_guessed_format()?.decode();
    let picture = decode().map_err(|error| format!("{}: {error}", path.display()))?;
    let picture = picture.thumbnail(area.x as u32 * 4 / 5, area.y as u32 * 4 / 5).into_rgba8();
    let centre = UVec2::from(picture.dimensions()).as_vec2() / 2.0;
    let opaque = picture.enumerate_pixels().filter(|(_, _, pixel)| pixel[3] >= 128);
    let pixels: Vec<_> = opaque
        .map(|(x, y, pixel)| {
            let place = Vec4::new(x as f32 + 0.5 - centre.x, centre.y - y as f32 - 0.5, 1.0, 0.0);
            [place, LinearRgba::from(Srgba::from_u8_array(pixel.0)).to_vec4()]
        })
        .collect();
    if pixels.is_empty() { Err(format!("{} has no opaque pixels", path.display())) } else { Ok(pixels) }
}

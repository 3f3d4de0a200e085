//! The parts of its image that a sprite can show, and the size of each.

use bevy::{asset::LoadState, image::TextureAtlasLayout, prelude::*};
use bevy_sprite::{Anchor, Sprite, SpriteImageMode};

use crate::driver::{Result, fail};

/// One of `cells` in sprites.cl.
pub(super) type Cell = [Vec4; 2];

/// Those of the atlas if each sprite has an index, and last the one for all others. None while an asset is loading.
pub(super) fn cells(world: &World, sprite: &Sprite, anchor: Anchor, has_indices: bool) -> Result<Option<Vec<Cell>>> {
    if sprite.image_mode != SpriteImageMode::Auto {
        return Err(fail!(Unsupported, "its `Sprite` cannot be sliced, tiled or fitted; use `SpriteImageMode::Auto`"));
    }
    let Some(image) = world.resource::<Assets<Image>>().get(&sprite.image) else {
        return match world.resource::<AssetServer>().load_state(&sprite.image) {
            LoadState::Failed(error) => Err(fail!(Invalid, "the image of its `Sprite` could not be loaded: {error}")),
            _ => Ok(None),
        };
    };
    let cell = |part: Option<&URect>| cell(sprite, anchor, image.size_f32(), part.map(URect::as_rect));
    let Some(atlas) = &sprite.texture_atlas else {
        if has_indices {
            return Err(fail!(Invalid, "its `Sprite` has no atlas for the indices; use `Sprite::from_atlas_image`"));
        }
        return Ok(Some(vec![cell(None)]));
    };
    let Some(layout) = world.resource::<Assets<TextureAtlasLayout>>().get(&atlas.layout) else { return Ok(None) };
    if has_indices {
        Ok(Some(layout.textures.iter().map(Some).chain([None]).map(cell).collect()))
    } else {
        Ok(Some(vec![cell(layout.textures.get(atlas.index))]))
    }
}

/// `part` is of the atlas. A sprite's own `rect` counts from its corner.
fn cell(sprite: &Sprite, anchor: Anchor, image: Vec2, part: Option<Rect>) -> Cell {
    let part = part.unwrap_or(Rect { min: Vec2::ZERO, max: image });
    let shown = sprite.rect.map_or(part, |own| Rect { min: part.min + own.min, max: part.min + own.max });
    // An image's rows go down, and the world's `y` up.
    let is_reversed = BVec2::new(sprite.flip_x, !sprite.flip_y);
    let [start, end] = [(shown.max, shown.min), (shown.min, shown.max)].map(|(a, b)| Vec2::select(is_reversed, a, b));
    let size = sprite.custom_size.unwrap_or(shown.size());
    [(start / image, (end - start) / image).into(), (size * (-anchor.as_vec() - 0.5), size).into()]
}

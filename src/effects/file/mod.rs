//! The `.effect.ron` file. Each field is applied and checked as it is read, so that any mistake has a line.

use std::fmt;

use bevy::{
    asset::{AssetLoader, AssetPath, LoadContext, io::Reader},
    prelude::*,
    tasks::futures_lite::AsyncReadExt,
};
use bevy_opencl::{ClBlend, ClError};
use ron::extensions::Extensions;
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, Error, MapAccess, Visitor},
};

use self::values::{BodyValue, ChildValue, ColorValue, DirectionValue, RangeValue, ShapeValue, ZoneValue};
use super::{Result, effect::ClEffect, invalid};

mod values;

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;

#[derive(TypePath)]
pub(super) struct EffectLoader;

impl AssetLoader for EffectLoader {
    type Asset = ClEffect;
    type Settings = ();
    type Error = ClError;

    async fn load(&self, reader: &mut dyn Reader, _: &(), context: &mut LoadContext<'_>) -> Result<ClEffect> {
        let mut bytes = Vec::new();
        let read = AsyncReadExt::read_to_end(&mut reader.take(MAX_BYTES + 1), &mut bytes).await;
        if read.map_err(|error| invalid(error.to_string()))? as u64 > MAX_BYTES {
            return Err(invalid(format!("{}: it is larger than the limit of {} MiB", context.path(), MAX_BYTES >> 20)));
        }
        let text = encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n") + "\n";
        let mut file = File { context, field: None, effect: default() };
        let options = ron::Options::default().with_default_extension(Extensions::IMPLICIT_SOME);
        if let Err(error) = options.from_str_seed(&text, &mut file) {
            let field = file.field.map(|name| format!("`{name}`: ")).unwrap_or_default();
            return Err(invalid(format!("{}:{}: {field}{}", file.context.path(), error.span.end.line, error.code)));
        }
        Ok(file.effect)
    }

    fn extensions(&self) -> &[&str] {
        &["effect.ron"]
    }
}

/// A file that is being read.
struct File<'a, 'b> {
    context: &'a mut LoadContext<'b>,
    /// The one whose value is being read.
    field: Option<&'static str>,
    effect: ClEffect,
}

impl File<'_, '_> {
    fn load<A: Asset>(&mut self, path: &str) -> Result<Handle<A>> {
        let parsed = AssetPath::try_parse(&path.replace('\\', "/")).map(AssetPath::into_owned);
        Ok(self.context.load(parsed.map_err(|error| invalid(format!("{path:?} is no asset path: {error}")))?))
    }
}

/// Lists the fields, each with the type of its value and the effect that comes of that.
macro_rules! fields {
    (|$file:ident, $effect:ident| $($name:literal: $value:pat_param, $type:ty => $result:expr;)*) => {
        const FIELDS: &[&str] = &[$($name),*];

        fn read_field<'de, D: Deserializer<'de>>($file: &mut File, input: D) -> Result<(), D::Error> {
            let $effect = std::mem::take(&mut $file.effect);
            let result = match $file.field {
                $(Some($name) => {
                    let apply = |$value: $type| -> Result<ClEffect> { Ok($result) };
                    <$type>::deserialize(input).map(apply)?
                })*
                _ => Ok($effect),
            };
            $file.effect = result.map_err(D::Error::custom)?;
            $file.effect.check().map_err(D::Error::custom)
        }
    };
}

fields! { |file, effect|
    "version": version, u32 => check_version(version).map(|()| effect)?;
    "lifetime": seconds, RangeValue => effect.with_lifetime(seconds);
    "shape": shape, ShapeValue => effect.with_shape(shape.load(file)?);
    "surface": shape, ShapeValue => effect.with_surface(shape.load(file)?);
    "speed": speed, RangeValue => effect.with_speed(speed);
    "direction": direction, DirectionValue => direction.apply(effect)?;
    "parent_velocity": share, f32 => effect.with_parent_velocity(share);
    "angle": radians, RangeValue => effect.with_angle(radians);
    "spin": radians, RangeValue => effect.with_spin(radians);
    "local_space": is_local, bool => effect.with_local_space(is_local);
    "is_2d": is_2d, bool => effect.with_2d(is_2d);
    "limit": limit, u32 => effect.with_limit(limit);
    "gravity": gravity, [f32; 3] => effect.with_gravity(gravity.into());
    "drag": drag, f32 => effect.with_drag(drag);
    "turbulence": it, values::Turbulence => effect.with_turbulence(it.strength, it.size);
    "forces": all, Vec<values::ForceValue> => all.into_iter().try_fold(effect, |effect, it| it.apply(effect))?;
    "kill_zones": all, Vec<ZoneValue> => all.into_iter().fold(effect, ClEffect::with_kill_zone);
    "bounce": bounce, f32 => effect.with_bounce(bounce);
    "friction": friction, f32 => effect.with_friction(friction);
    "collision_layers": layers, u32 => effect.with_collision_layers(layers);
    "death_on_collision": kills, bool => effect.with_death_on_collision(kills);
    "solid": is_solid, bool => effect.with_solid(is_solid);
    "depth_collision": thickness, f32 => effect.with_depth_collision(thickness);
    "children": all, Vec<ChildValue> => all.into_iter().try_fold(effect, |effect, it| it.apply(effect, file))?;
    "kernel": (path, name), (String, String) => effect.with_kernel(file.load(&path)?, name);
    "fields": fields, Vec<(String, String)> => ClEffect { fields, ..effect };
    "size": size, RangeValue => effect.with_size(size);
    "sizes": keys, Vec<(f32, f32)> => effect.with_sizes(keys);
    "color": color, ColorValue => effect.with_color(color);
    "color_range": (first, last), (ColorValue, ColorValue) => effect.with_color_range(first, last);
    "colors": keys, Vec<(f32, ColorValue)> => effect.with_colors(keys);
    "draw": body, BodyValue => body.apply(effect, file)?;
    "texture": path, String => effect.with_texture(file.load(&path)?);
    "flipbook": grid, [u32; 2] => effect.with_flipbook(grid.into());
    "frames": it, values::Frames => effect.with_frames(it.first, it.per_life);
    "blend": blend, values::Blend => effect.with_blend(ClBlend::from(blend));
    "stretch": seconds, f32 => effect.with_stretch(seconds);
    "softness": distance, f32 => effect.with_softness(distance);
    "lighting": lighting, bool => effect.with_lighting(lighting);
    "trail": it, values::Trail => effect.with_trail(it.seconds, it.points);
    "trail_width": share, f32 => effect.with_trail_width(share);
    "trail_texture": path, String => effect.with_trail_texture(file.load(&path)?);
}

/// Fields that set the same thing.
const RIVALS: [[&str; 2]; 2] = [["shape", "surface"], ["color", "color_range"]];

fn check_version(version: u32) -> Result<()> {
    if version == VERSION {
        return Ok(());
    }
    Err(invalid(format!("it is {version}, and this release of bevy_opencl reads {VERSION}")))
}

/// Reads the value of the file's present field.
struct Value<'f, 'a, 'b>(&'f mut File<'a, 'b>);

impl<'de> DeserializeSeed<'de> for Value<'_, '_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        read_field(self.0, input)
    }
}

impl<'de> DeserializeSeed<'de> for &mut File<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_struct("ClEffect", FIELDS, self)
    }
}

impl<'de> Visitor<'de> for &mut File<'_, '_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "an effect, such as `(version: {VERSION}, lifetime: 2)`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let no_version = || A::Error::custom(format!("the first field has to be `version: {VERSION}`"));
        let mut seen = Vec::<&str>::new();
        while let Some(name) = map.next_key::<String>()? {
            let Some(&name) = FIELDS.iter().find(|known| **known == name) else {
                return Err(A::Error::unknown_field(&name, FIELDS));
            };
            if seen.is_empty() && name != "version" {
                return Err(no_version());
            }
            self.field = Some(name);
            let is_rival =
                |other: &str| other == name || RIVALS.iter().any(|it| it.contains(&name) && it.contains(&other));
            if let Some(earlier) = seen.iter().copied().find(|earlier| is_rival(earlier)) {
                return Err(A::Error::custom(format!("an earlier `{earlier}` has set this; keep one of them")));
            }
            seen.push(name);
            map.next_value_seed(Value(self))?;
            self.field = None;
        }
        if seen.is_empty() { Err(no_version()) } else { Ok(()) }
    }
}

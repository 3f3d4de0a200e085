//! A filter's checks and launches.

use bevy_opencl::driver::{
    Access, Addressing, Arg, Buffer, ChannelOrder, ChannelType, Image, ImageFormat, ImageType, Queue,
};
use bytemuck::cast_slice;
use smallvec::smallvec;

use super::settings::{ImageFilter, Window};
use crate::algorithms::{
    engine::{Algorithm, Engine, Table, Variants, groups_of},
    error::{Result, fail},
    tuning::Tuning,
    variant::{Operation, Variant, WINDOW_TILE, filter_tile},
};

pub struct Filter {
    input: Image,
    output: Image,
    window: Window,
    edges: Addressing,
}

fn check_image(role: &str, image: &Image, unusable: Access) -> Result<()> {
    use ChannelType::*;
    if image.image_type() != ImageType::D2 {
        return Err(fail!(Invalid, "`{role}` is a `{:?}` image; use one of two dimensions", image.image_type()));
    }
    if let channel @ (Sint8 | Sint16 | Sint32 | Uint8 | Uint16 | Uint32) = image.format().channel {
        return Err(fail!(Invalid, "`{role}` holds `{channel:?}` integers; use a normalised or a float format"));
    }
    if image.access() == unusable {
        return Err(fail!(Invalid, "`{role}` is `Access::{unusable:?}`; make it `Access::ReadWrite`"));
    }
    Ok(())
}

impl Filter {
    pub fn new(input: Image, output: Image, filter: &ImageFilter) -> Result<Self> {
        check_image("input", &input, Access::WriteOnly)?;
        check_image("output", &output, Access::ReadOnly)?;
        if input.is_same_memory(&output) {
            return Err(fail!(Invalid, "`output` is `input`; give it an image of its own"));
        }
        if input.size() != output.size() {
            let (output, input) = (&output.size()[..2], &input.size()[..2]);
            return Err(fail!(Invalid, "`output` has {output:?} pixels, and `input` {input:?}; give them one size"));
        }
        Ok(Self { input, output, window: filter.window()?, edges: filter.edges })
    }

    fn variant(&self, tuning: &Tuning) -> Variant {
        match &self.window {
            Window::Separable(operation, weights) if weights.len() - 1 < tuning.tiled_radii => {
                Variant::FilterTiles(*operation, weights.len() - 1)
            }
            Window::Separable(operation, _) => Variant::FilterWindows(*operation),
            Window::Weighted(..) | Window::Sobel => Variant::FilterWindows(Operation::Sum),
        }
    }

    /// An image of the same size, which loses no precision between the rows and the columns.
    fn scratch_image(&self, engine: &mut Engine) -> Result<Image> {
        let (size, format) = (self.input.size(), ImageFormat::new(ChannelOrder::Rgba, ChannelType::Float32));
        let image = match engine.scratch_image.take().filter(|image| image.size() == size) {
            Some(image) => image,
            None => Image::zeroed(engine.context(), ImageType::D2, format, size)
                .map_err(|error| error.about("scratch memory"))?,
        };
        Ok(engine.scratch_image.insert(image).clone())
    }
}

fn upload(engine: &mut Engine, weights: &[f32]) -> Result<Buffer<u8>> {
    engine.table(Table::Weights(weights.into()), |engine| Buffer::from_slice(engine.context(), cast_slice(weights)))
}

impl Algorithm for Filter {
    fn variants(&self, tuning: &Tuning) -> Variants {
        smallvec![self.variant(tuning)]
    }

    fn enqueue(&self, engine: &mut Engine, queue: &Queue) -> Result<()> {
        let (variant, [width, height, _]) = (self.variant(&engine.tuning), self.input.size());
        let size = match variant {
            Variant::FilterTiles(_, radius) => {
                let (group_size, tile) = filter_tile(radius, &engine.tuning);
                groups_of(width.div_ceil(tile[0]) * height.div_ceil(tile[1]), group_size)
            }
            _ => engine.at_least(&variant, width.next_multiple_of(WINDOW_TILE) * height.next_multiple_of(WINDOW_TILE)),
        };
        let edges = engine.sampler(self.edges)?;
        let launch = |engine: &mut Engine, kernel, [input, output]: [&Image; 2], more: &[Arg]| {
            let args = [&[input.into(), output.into(), (&edges).into()], more].concat();
            // SAFETY: the sampler covers reads beyond the edges, the kernels write only within the input's
            // size, which the output has too, and each call below has a weight for each pixel of its window.
            unsafe { engine.launch(queue, (&variant, kernel), size, &args) }
        };

        let images = [&self.input, &self.output];
        match &self.window {
            Window::Sobel => launch(engine, "sobel", images, &[]),
            Window::Weighted(window, weights) => {
                let weights = upload(engine, weights)?;
                launch(engine, "filter_windows", images, &[(&weights).into(), Arg::value(window)])
            }
            Window::Separable(_, weights) if matches!(variant, Variant::FilterTiles(..)) => {
                let mut vectors = [[0.0; 16]; 2];
                vectors.as_flattened_mut()[..weights.len()].copy_from_slice(weights);
                launch(engine, "filter_tiles", images, &vectors.each_ref().map(Arg::value))
            }
            Window::Separable(_, weights) => {
                let line = Vec::from_iter(weights[1..].iter().rev().chain(weights).copied());
                let (weights, taps, between) = (upload(engine, &line)?, line.len() as u32, self.scratch_image(engine)?);
                launch(
                    engine,
                    "filter_windows",
                    [&self.input, &between],
                    &[(&weights).into(), Arg::value(&[taps, 1])],
                )?;
                launch(engine, "filter_windows", [&between, &self.output], &[(&weights).into(), Arg::value(&[1, taps])])
            }
        }
    }
}

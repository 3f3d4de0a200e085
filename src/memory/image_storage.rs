//! Giving the device what the game has done to an image.

use std::{borrow::Cow, sync::Arc};

use bevy::prelude::*;
use wgpu_types::TextureFormat;

use super::{
    allocator::Allocator,
    edit::{Edit, Size},
    formats::image_format,
    storage::{Contents, Storage},
    view::MemoryRef,
};
use crate::driver::{self, ClError, ImageType, Queue, Result, fail};

pub(super) struct ImageStorage {
    image_type: ImageType,
    format: TextureFormat,
    size: Size,
    /// What waits for memory.
    edits: Vec<Edit>,
    memory: Option<driver::Image>,
    failure: Option<ClError>,
    /// The size of the last resize, if that was refused.
    refused_size: Option<Size>,
}

pub(super) fn extent(size: UVec3) -> Size {
    size.as_usizevec3().to_array()
}

pub(super) fn pixels_of(size: Size) -> UVec3 {
    UVec3::from_array(size.map(|extent| extent as u32))
}

impl ImageStorage {
    pub fn new(image_type: ImageType, format: TextureFormat, size: UVec3) -> Self {
        Self {
            image_type,
            format,
            size: extent(size),
            edits: Vec::new(),
            memory: None,
            failure: None,
            refused_size: None,
        }
    }

    fn apply_one(&mut self, edit: &Edit, allocator: &Allocator) -> Result<()> {
        let queue = &allocator.queue;
        if let Edit::Format(image_type, format) = *edit {
            self.set_format(image_type, format);
            return Ok(());
        }
        if self.memory.is_none() && !matches!(edit, Edit::Resize(_)) {
            self.fit(queue, self.size)?;
        }
        match (edit, &self.memory) {
            (Edit::Resize(size), _) => {
                let result = self.fit(queue, *size);
                self.refused_size = result.is_err().then_some(*size);
                result
            }
            (Edit::WritePixels { origin, size, of, pixels }, Some(image)) if image.size() == extent(*of) => {
                queue.write_shared(&image.region(extent(*origin), extent(*size))?, pixels.clone()).enqueue()
            }
            // The failure of the resize stands for the writes that counted on it.
            (Edit::WritePixels { of, .. }, Some(_)) if self.refused_size == Some(extent(*of)) => Ok(()),
            (Edit::WritePixels { of, .. }, _) => Err(fail!(Invalid, "a write was for a size of {of}, which it lacks")),
            (Edit::Operation(operation), Some(image)) => {
                operation.apply(MemoryRef::Image(Cow::Borrowed(image), self.format), allocator)
            }
            _ => Ok(()),
        }
    }

    fn set_format(&mut self, image_type: ImageType, format: TextureFormat) {
        if (image_type, format) != (self.image_type, self.format) {
            (self.image_type, self.format, self.memory) = (image_type, format, None);
        }
    }

    /// Keeps edits from piling up while there is no memory to take them.
    fn keep_last_picture(&mut self) {
        if let Some(&Edit::Format(image_type, format)) = self.edits.iter().rfind(|it| matches!(it, Edit::Format(..))) {
            self.set_format(image_type, format);
        }
        let (mut last_size, mut kept, mut edits) = (None, UVec3::MAX, Vec::new());
        while let (true, Some(edit)) = (edits.is_empty(), self.edits.pop()) {
            match edit {
                Edit::Resize(size) => (last_size, kept) = (last_size.or(Some(size)), kept.min(pixels_of(size))),
                Edit::WritePixels { size, of, .. } if size == of => {
                    last_size = last_size.or(Some(extent(of)));
                    edits.extend([Edit::Resize(extent(of)), edit, Edit::Resize(extent(kept.min(of)))]);
                }
                _ => {}
            }
        }
        self.size = last_size.unwrap_or(self.size);
        edits.push(Edit::Resize(self.size));
        self.edits = edits;
    }

    fn fit(&mut self, queue: &Queue, size: Size) -> Result<()> {
        let old = self.memory.as_ref();
        if old.is_some_and(|old| old.size() == size) {
            return Ok(());
        }
        let (context, image_type) = (queue.context(), self.image_type);
        let format = image_format(context, image_type, self.format)?;
        let new = driver::Image::zeroed(context, image_type, format, size)?;
        if let Some(old) = old {
            let common = extent(pixels_of(size).min(pixels_of(old.size())));
            queue.copy(&old.region([0; 3], common)?, &new.region([0; 3], common)?).enqueue()?;
        }
        (self.memory, self.size) = (Some(new), size);
        Ok(())
    }
}

impl Storage for ImageStorage {
    fn apply(&mut self, edits: Vec<Edit>, allocator: Option<&Allocator>) -> Result<()> {
        if edits.iter().any(|edit| matches!(edit, Edit::Resize(_))) {
            self.failure = None;
        }
        self.edits.extend(edits);
        let Some(allocator) = allocator.filter(|_| self.failure.is_none()) else {
            self.keep_last_picture();
            return Ok(());
        };
        let (edits, mut result) = (std::mem::take(&mut self.edits), Ok(()));
        for edit in &edits {
            let applied = self.apply_one(edit, allocator);
            // A resize that works makes up for one that did not.
            result = if matches!(edit, Edit::Resize(_)) { applied } else { result.and(applied) };
        }
        if self.memory.is_none() {
            result = result.and_then(|()| self.fit(&allocator.queue, self.size));
        }
        if self.memory.is_none() {
            (self.edits, self.failure) = (edits, result.clone().err());
            self.keep_last_picture();
        }
        result
    }

    fn size(&self) -> Size {
        self.size
    }

    fn contents(&self) -> Contents {
        match (&self.failure, &self.memory) {
            (Some(error), _) => Contents::Failed(error.clone()),
            (None, Some(image)) => Contents::Image(image.clone(), self.format),
            (None, None) => Contents::Missing,
        }
    }

    fn replace(&mut self, contents: &Contents) {
        if let Contents::Image(image, _) = contents {
            self.memory = Some(image.clone());
        }
    }

    fn release(&mut self) {
        (self.memory, self.failure) = (None, None);
    }

    fn download(&self, queue: &Queue) -> Result<Option<Edit>> {
        let Some(image) = &self.memory else { return Ok(None) };
        let (size, pixels) = (pixels_of(self.size), Arc::new(queue.read(image).wait()?));
        Ok(Some(Edit::WritePixels { origin: UVec3::ZERO, size, of: size, pixels }))
    }

    fn upload_first(&mut self, edit: Edit) {
        self.edits.insert(0, edit);
    }
}

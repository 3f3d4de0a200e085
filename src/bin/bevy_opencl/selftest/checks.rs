//! What the checks share.

use std::{fmt::Debug, pin::Pin};

use bevy_opencl::driver::Context;

use crate::Result;

/// A name for the report, and the check. It is `async` because browsers run it too, and they cannot block.
pub type Check = (&'static str, fn(&Context) -> Pin<Box<dyn Future<Output = Result<()>> + '_>>);

/// A list of [`Check`]s, from names and `async` functions.
macro_rules! checks {
    ($($name:literal => $check:ident,)*) => {
        &[$(($name, |context| Box::pin($check(context)))),*]
    };
}
pub(crate) use checks;

/// The device lacks what a check needs, which is no failure.
#[derive(Debug, thiserror::Error)]
#[error("the device has no {0}")]
pub struct Skipped(pub &'static str);

pub fn expect<T: PartialEq + Debug>(what: &str, found: &[T], wanted: &[T]) -> Result<()> {
    expect_by(what, found, wanted, T::eq)
}

pub fn expect_close(what: &str, found: &[f32], wanted: &[f32], tolerance: f32) -> Result<()> {
    expect_by(what, found, wanted, |found, wanted| (found - wanted).abs() <= tolerance)
}

fn expect_by<T: Debug>(what: &str, found: &[T], wanted: &[T], agree: impl Fn(&T, &T) -> bool) -> Result<()> {
    match (0..found.len().max(wanted.len()))
        .find(|&at| !found.get(at).zip(wanted.get(at)).is_some_and(|(a, b)| agree(a, b)))
    {
        Some(at) => {
            let show = |list: &[T]| list.get(at).map_or("missing".to_owned(), |element| format!("{element:?}"));
            Err(format!("{what}: element {at} is {}, and should be {}", show(found), show(wanted)).into())
        }
        None => Ok(()),
    }
}

//! The manual. Start with the [`tutorial`].
//!
//! Its pages are the files in `docs/`. They name each other by reference, and links.md, which comes first, points
//! those references here.

macro_rules! pages {
    ($($(#[$attribute:meta])* $name:ident = $file:literal,)*) => {$(
        $(#[$attribute])*
        #[doc = include_str!("links.md")]
        #[doc = include_str!(concat!("../../docs/", $file))]
        pub mod $name {}
    )*};
}

pages! {
    #[cfg(any(not(doctest), feature = "render"))]
    tutorial = "tutorial.md",
    recipes = "recipes.md",
    compute = "compute.md",
    gameplay = "gameplay.md",
    programs = "programs.md",
    types = "types.md",
    headers = "headers.md",
    #[cfg(any(not(doctest), feature = "render"))]
    sharing = "sharing.md",
    #[cfg(any(not(doctest), feature = "render"))]
    particles = "particles.md",
    #[cfg(any(not(doctest), feature = "pbr"))]
    instances = "instances.md",
    #[cfg(any(not(doctest), feature = "world"))]
    world = "world.md",
    #[cfg(any(not(doctest), feature = "effects"))]
    effects = "effects.md",
    algorithms = "algorithms.md",
    maths = "maths.md",
    passes = "passes.md",
    direct_api = "direct-api.md",
    #[cfg(any(not(doctest), feature = "ocl"))]
    interop = "interop.md",
    migrating = "migrating.md",
    shipping = "shipping.md",
    web = "web.md",
    builtin_device = "builtin-device.md",
    compiler = "compiler.md",
    cli = "cli.md",
    troubleshooting = "troubleshooting.md",
    performance = "performance.md",
    reliability = "reliability.md",
    architecture = "architecture.md",
}

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
mod readme {}

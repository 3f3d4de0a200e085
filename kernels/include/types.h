// The types that the game has registered. In an `App` the plugin writes this header, and a build without one gets
// this text unless it is given that.

#error "the game's types are not known here; give them with `check --types` or `ClBuildOptions::with_types`"

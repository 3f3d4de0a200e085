//! Small kernels with their WGSL checked in, so that a change to it shows in the diff. `UPDATE_SNAPSHOTS=1` rewrites it.

use std::{env, fs};

use crate::support::{BROWSER, files, path, shaders, validate};

#[test]
fn the_wgsl_is_as_checked_in() {
    for file in files(&path("crates/compiler/tests/snapshots"), ".cl") {
        let shader = shaders(&fs::read_to_string(&file).unwrap(), "", BROWSER).unwrap().remove(0);
        validate(&shader, BROWSER);
        let snapshot = file.with_extension("wgsl");
        if env::var_os("UPDATE_SNAPSHOTS").is_some() {
            fs::write(&snapshot, &shader.wgsl).unwrap();
        }
        let expected = fs::read_to_string(&snapshot).unwrap().replace('\r', "");
        assert!(shader.wgsl == expected, "{} is now:\n{}", snapshot.display(), shader.wgsl);
    }
}

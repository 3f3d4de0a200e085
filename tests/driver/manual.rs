//! The manual says what the code does.

use std::fs;

#[test]
fn the_tutorial_shows_the_files_of_its_example() {
    let tutorial = fs::read_to_string("docs/tutorial.md").unwrap();
    let sources =
        ["main", "enemies", "hero", "chase", "bullets", "menu"].map(|name| format!("examples/tutorial/{name}.rs"));
    let kernels = ["enemies", "hero", "chase", "bullets"].map(|name| format!("assets/{name}.cl"));
    for path in sources.iter().chain(&kernels) {
        // The reader adds these lines step by step.
        let is_added = |line: &str| line.starts_with("mod ") || line.contains("::plugin)") || line.contains("::spawn)");
        let is_shown = |line: &&str| !line.starts_with("//!") && !is_added(line);
        let text = Vec::from_iter(fs::read_to_string(path).unwrap().lines().filter(is_shown).map(str::to_owned));
        assert!(tutorial.replace('\r', "").contains(text.join("\n").trim()), "{path} differs");
    }
}

/// GitHub's name for a heading.
fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|it| it.is_alphanumeric() || matches!(it, ' ' | '-' | '_'));
    kept.collect::<String>().trim().to_lowercase().replace(' ', "-")
}

#[test]
fn every_link_and_picture_resolves() {
    let (guide, in_guide) =
        (fs::read_to_string("src/guide/mod.rs").unwrap(), fs::read_to_string("src/guide/links.md").unwrap());
    let pages = fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
    for page in pages.chain(["README.md".into()]) {
        let (text, is_readme) = (fs::read_to_string(&page).unwrap(), page.starts_with("README.md"));
        assert!(guide.contains(page.file_name().unwrap().to_str().unwrap()), "{page:?} is not in the guide");
        let after = |start, end| text.split(start).skip(1).map(move |rest| rest.split([end, '\r']).next().unwrap());
        let inline = Vec::from_iter(after("](", ')').chain(after("src=\"", '"')).filter(|it| !it.starts_with("http")));
        assert!(is_readme || inline.iter().all(|link| link.starts_with('#')), "{page:?} has to link by reference");
        let definitions = text.lines().filter(|line| line.starts_with('[')).filter_map(|line| line.split_once("]: "));
        for (label, _) in definitions.clone() {
            assert!(in_guide.contains(&format!("{label}]: ")), "src/guide/links.md lacks {label}]");
        }
        for link in inline.into_iter().chain(definitions.map(|(_, link)| link)) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let text = fs::read(&target).unwrap_or_else(|_| panic!("{page:?} names {link}"));
            let has_heading =
                String::from_utf8_lossy(&text).lines().any(|it| it.starts_with("##") && anchor(it) == heading);
            assert!(heading.is_empty() || has_heading, "{page:?} names {link}");
        }
    }
}

//! The manual's pages lead where they say.

use std::path::Path;

use regex::Regex;

/// The name that a code host gives to a heading's place in its page.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.chars().filter(|letter| letter.is_alphanumeric() || "-_".contains(*letter)).collect()
}

#[test]
fn every_link_leads_to_a_file_and_its_heading() {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR"));
    let manual = checkout.join("docs").read_dir().unwrap().map(|page| page.unwrap().path());
    let others = ["README.md", "CHANGELOG.md", "tests/README.md"].map(|name| checkout.join(name));
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    let mut broken = Vec::new();
    for page in manual.chain(others) {
        for found in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            let target =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let text = std::fs::read_to_string(&target).unwrap_or_default();
            let mut anchors = text.lines().filter(|line| line.starts_with('#')).map(anchor);
            let has_place =
                found.get(2).is_none_or(|wanted| anchors.any(|it| it == wanted.as_str()));
            if !target.exists() || !has_place {
                broken.push(format!("{}: {}", page.display(), &found[0]));
            }
        }
    }
    assert_eq!(broken, Vec::<String>::new());
}

#[test]
fn the_readme_names_every_page() {
    let readme = include_str!("../../README.md");
    for page in Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").read_dir().unwrap() {
        let name = page.unwrap().file_name().into_string().unwrap();
        assert!(readme.contains(&format!("](docs/{name})")), "{name}");
    }
}

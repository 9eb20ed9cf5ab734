//! Lists the guest's source, which the binary carries for engines that cannot run it.

use std::fmt::Write;
use std::path::Path;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let root = std::env::var("CARGO_MANIFEST_DIR")?;
    println!("cargo::rerun-if-changed=src/files/three_way.rs");
    let mut names = vec![String::from("files/three_way.rs")];
    for folder in ["guest", "protocol"] {
        println!("cargo::rerun-if-changed=src/{folder}");
        list(&Path::new(&root).join("src"), folder, &mut names)?;
    }
    names.sort();
    let mut code = String::new();
    for name in names {
        let path = format!("/src/{name}");
        writeln!(
            code,
            "({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), {path:?}))),"
        )?;
    }
    let file = Path::new(&std::env::var("OUT_DIR")?).join("guest_source.rs");
    Ok(std::fs::write(file, format!("&[{code}]"))?)
}

fn list(source: &Path, folder: &str, names: &mut Vec<String>) -> std::io::Result<()> {
    for entry in source.join(folder).read_dir()? {
        let name = format!("{folder}/{}", entry?.file_name().display());
        if source.join(&name).is_dir() {
            list(source, &name, names)?;
        } else if name.ends_with(".rs") && !name.ends_with("/tests.rs") {
            names.push(name);
        }
    }
    Ok(())
}

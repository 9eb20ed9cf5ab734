use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use tempfile::TempDir;

use super::rig::*;
use crate::gateway::notices::Notices;
use crate::gateway::services::clipboard::{
    Clipboard, Encoding, MAX_IMAGE_BYTES, PASTE_WINDOW, Paste,
};
use crate::gateway::{GatewaySpec, HostService, UserEvent};
use crate::host::Host;

fn png(length: usize) -> Vec<u8> {
    [b"\x89PNG\r\n\x1a\n".to_vec(), noise(length)].concat()
}

/// A host whose clipboard holds whatever is written to the returned path.
async fn fake_clipboard(folder: &TempDir) -> (Host, PathBuf) {
    // Written by a child: a file that this process has had open for writing may be busy to run.
    let script = r#"printf '#!/bin/sh\nexec /bin/cat "$HELD"\n' >xclip && /bin/chmod +x xclip"#;
    assert!(
        program("sh").args(["-c", script]).current_dir(folder).status().await.unwrap().success()
    );
    let held = folder.path().join("held");
    let (path, file) = (folder.path().to_str().unwrap(), held.to_str().unwrap());
    assert!(Clipboard::detect(&host(&[("PATH", path)])).is_none());
    let variables = [("PATH", path), ("DISPLAY", ":99"), ("HELD", file)];
    (host(&variables), held)
}

#[tokio::test]
async fn the_stand_in_for_xclip_gets_an_image_only_after_the_paste_key() {
    let folder = TempDir::new().unwrap();
    let (host, held) = fake_clipboard(&folder).await;
    let rig = Rig::start(GatewaySpec { host, ..offering(HostService::Clipboard) }).await;
    let xclip = async |target: &str| {
        let args = ["-selection", "clipboard", "-o", "-t", target].map(String::from);
        let socket = rig.folder.path().join("service");
        let output = move || crate::guest::helpers::clipboard_output(&args, &socket).unwrap();
        soon(tokio::task::spawn_blocking(output)).await.unwrap()
    };

    let image = png(10 << 20);
    std::fs::write(&held, &image).unwrap();
    assert_eq!(xclip("image/png").await, None);
    for (target, expected) in [
        ("TARGETS", Some(b"TARGETS\nimage/png\n".to_vec())),
        ("image/png", Some(image)),
        ("text/plain", None),
    ] {
        rig.gateway.tell_services(UserEvent::PasteKey);
        assert!(xclip(target).await == expected, "{target}");
    }
}

#[tokio::test]
async fn a_press_gives_one_png_of_bounded_size_for_a_moment() {
    let folder = TempDir::new().unwrap();
    let (host, held) = fake_clipboard(&folder).await;
    let (paste, now) = (Paste::new(Clipboard::detect(&host).unwrap()), Instant::now());
    let notices = Notices::new(Arc::new(drop));

    std::fs::write(&held, png(1)).unwrap();
    paste.key_pressed(now);
    assert_eq!(paste.image(now, &notices).await.unwrap(), png(1));
    std::fs::write(&held, png(2)).unwrap();
    assert_eq!(paste.image(now + PASTE_WINDOW, &notices).await.unwrap(), png(1));
    assert_eq!(paste.image(now + PASTE_WINDOW * 2, &notices).await, None);

    for refused in [b"a password".to_vec(), png(MAX_IMAGE_BYTES)] {
        std::fs::write(&held, refused).unwrap();
        paste.key_pressed(now);
        assert!(paste.image(now, &notices).await.is_none());
    }
}

#[test]
fn the_output_of_osascript_and_powershell_is_decoded() {
    let decode = |encoding: Encoding, text: &str| encoding.decode(text.into());
    assert_eq!(decode(Encoding::AppleScript, "«data PNGf89504E47»\n").unwrap(), b"\x89PNG");
    assert_eq!(decode(Encoding::AppleScript, "some text"), None);
    assert_eq!(decode(Encoding::Base64, "iVBORw==\r\n").unwrap(), b"\x89PNG");
}

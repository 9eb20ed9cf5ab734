use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use regex::bytes::Regex;

use super::*;

const REQUESTS: &[&str] = &[
    "\x1b]52;c;?\x07",
    "\x1b]52;;?\x1b\\",
    "\x1b]052;c;?\x07",
    "\x1b]52;c;QQ==;?\x07",
    "\x1b]5\x002;c;\n?\x7f\x07",
    "\x1b]5522;type=read;Lg==\x1b\\",
    "\x1b]5522;type=write:type=read;Lg==\x1b\\",
    "\x1b]5113;ac=receive;id=a;sz=1\x1b\\",
    "\x1b_Ga=T,t=f;L2V0Yy9wYXNzd2Q=\x1b\\",
    "\x1b_Gt=d,t=t;L3RtcC9h\x1b\\",
    "\x1b_Ga=q,t\x01=s;L2E=\x1b\\",
    "\x1b_Ga=q,t=102;L2E=\x1b\\",
    "\x1b]1337;RequestUpload=format=tgz\x07",
    "\x1b]1337;ReportVariable=cGF0aA==\x07",
    "\x1b]1337;File=inline=1;inline=0:QQ==\x07",
    "\x1b]50;RequestUpload=format=tgz\x07",
    "\x1bP@kitty-cmd{\"cmd\":\"get-text\"}\x1b\\",
    "\x1b]9;7;\"calc.exe\"\x07",
    "\x1b]9;6;Paste(0)\x1b\\",
    "\x1bP1000p\x1b\\",
];

const HARMLESS: &[&str] = &[
    "plain, né, 世界, “quoted” and 🙂\r\n",
    "\x1b[1;31m\x1b[?2004h\x1b(B\x1b7\x1b[6n\x18",
    "\x1b]0;✳ Claude Code\x07",
    "\x1b]8;;https://example.com/?a=1\x1b\\link\x1b]8;;\x1b\\",
    "\x1b]11;?\x07\x1b]9;4;3;\x07\x1b]777;notify;Claude;Done\x07",
    "\x1b]9;7 tests passed\x07",
    "\x1b]52;c;aGVsbG8=\x07",
    "\x1b]5522;type=wdata:mime=dGV4dC9wbGFpbg==;aGk=\x1b\\",
    "\x1b_Ga=T,f=100,t=d,z=-1,m=1;iVBO\x1b\\\x1b_Gm=0;Rw==\x1b\\",
    "\x1b]1337;File=name=YQ==;inline=1:iVBORw==\x07",
    "\x1bP0;1q\"1;1;2;2#0;2;0;0;0~~-\x1b\\\x1bP+q544e\x1b\\",
    "\x1bPtmux;\x1b\x1b]52;c;aGVsbG8=\x07\x1b\\",
    "\x1bPtmux;\x1b\x1b[>q\x1b\\",
    "\x1bP\x1b]52;c;aGVsbG8=\x07\x1b\\",
];

fn filtered(bytes: impl AsRef<[u8]>) -> String {
    StringFilter::default().pass(bytes.as_ref())
}

fn in_tmux(sequence: &str) -> String {
    format!("\x1bPtmux;{}\x1b\\", sequence.replace('\x1b', "\x1b\x1b"))
}

fn in_screen(sequence: &str, piece: usize) -> String {
    let wrap = |piece| format!("\x1bP{}\x1b\\", str::from_utf8(piece).unwrap());
    sequence.as_bytes().chunks(piece).map(wrap).collect()
}

#[test]
fn a_request_is_dropped_in_any_wrapper_and_the_text_around_it_stays() {
    for request in REQUESTS {
        let mut forms = vec![request.to_string(), in_tmux(request), in_tmux(&in_tmux(request))];
        if request.ends_with('\x07') {
            forms.extend([2, 3, 99].map(|piece| in_screen(request, piece)));
        }
        for form in forms {
            assert_eq!(filtered(format!("a{form}b")), "ab", "{form:?}");
        }
    }
}

#[test]
fn drawing_copying_and_inline_images_pass_unchanged() {
    for sequence in HARMLESS {
        assert_eq!(filtered(sequence), *sequence);
    }
}

#[test]
fn what_terminals_read_differently_gets_one_reading() {
    let cases: [(&[u8], &str); 12] = [
        ("❯1”a”\x1b[m2””3".as_bytes(), "❯1”a”\x1b[m2””\x1b\\3"),
        (b"\x9d52;c;?\x9c", "\u{fffd}52;c;?\u{fffd}"),
        (b"\xc2\x9d52;c;?\x07", "\u{fffd}52;c;?\x07"),
        (b"\xc0\x9b]52;c;?\x07", "\u{fffd}\u{fffd}]52;c;?\x07"),
        ("”\x0152;c;?\x07".as_bytes(), "”\x01\x1b\\52;c;?\x07"),
        ("\x1b]0;✝52;c;?\x07".as_bytes(), ""),
        ("\x1bé]52;c;?\x07".as_bytes(), "é]52;c;?\x07"),
        (b"\x1b\r\x7f]52;c;?\x07", "\r\x7f"),
        (b"\x1b]0;title\x1b]52;c;?\x1b[m", "\x1b[m"),
        (b"\x1b%@text", "text"),
        (b"\x1b]52;c;aGVs\r\nbG8=\x07", "\x1b]52;c;aGVsbG8=\x07"),
        ("\x1bP\x1b]9;ě]52;c;?\x07\x1b\\".as_bytes(), "\x1bP\x1b]9;\u{fffd}]52;c;?\x07\x1b\\"),
    ];
    for (output, passed) in cases {
        assert_eq!(filtered(output), passed, "{}", output.escape_ascii());
    }
}

#[test]
fn a_wrapped_image_and_a_copy_in_pieces_arrive_whole() {
    let image = in_tmux("\x1b_Ga=T,f=100;iVBORw==\x1b\\");
    assert_eq!(filtered(&image), image + "\x1bP\x18\x1b\\");
    let parts = ["\x1b7", "\x1b]0;a\x07", "\x1b]52;c;?\x07", "\x1b[c"];
    let apart = [parts[0], parts[1], parts[3]].map(in_tmux).concat();
    assert_eq!(filtered(in_tmux(&parts.concat())), apart);
    let copy = format!("\x1b]52;c;{}\x07", "aGVsbG8h".repeat(200));
    let passed = filtered(in_screen(&copy, 76));
    assert_eq!(through_screen(passed.as_bytes()), copy.as_bytes());
    assert!(passed.split("\x1b\\").all(|piece| piece.len() < 256));
}

#[test]
fn a_string_past_the_limits_is_dropped_and_the_next_is_not() {
    let mut filter = StringFilter::default();
    let mut passed = filter.pass(b"\x1b]52;c;");
    for _ in 0..=MAX_STRING >> 20 {
        passed += &filter.pass(&vec![b'A'; 1 << 20]);
    }
    assert!(filter.held.len() <= MAX_STRING);
    assert_eq!(passed + &filter.pass(b"\x07\x1b]0;a\x07"), "\x1b]0;a\x07");
    let nested = |depth| (0..depth).fold("\x1b]0;a\x07".to_owned(), |inner, _| in_tmux(&inner));
    assert!(filtered(nested(4)).starts_with(&nested(4)));
    assert_eq!(filtered(nested(5)), "");
}

#[test]
fn a_terminals_answers_can_be_taken_out_of_what_was_typed() {
    let typed = "a\x1b]52;c;c2VjcmV0\x07”1\x1b_Gi=1;OK\x1b\\\n";
    assert_eq!(StringFilter::dropping_all().pass(typed.as_bytes()), "a”1\n");
}

/// What GNU screen sends on: the contents of each device string, and all else as it is.
fn through_screen(mut bytes: &[u8]) -> Vec<u8> {
    let mut sent = Vec::new();
    while let Some(start) = memchr::memmem::find(bytes, b"\x1bP") {
        sent.extend(&bytes[..start]);
        let body = &bytes[start + 2..];
        let end = memchr::memmem::find(body, b"\x1b\\").unwrap_or(body.len());
        sent.extend(&body[..end]);
        bytes = body.get(end + 2..).unwrap_or_default();
    }
    [&sent, bytes].concat()
}

/// Whether the most lenient terminal could find a request. It ignores control characters anywhere,
/// takes C1 bytes even from within a character, and needs no terminator.
fn has_request(bytes: &[u8]) -> bool {
    let is_kept = |byte: &u8| !byte.is_ascii_control() || matches!(*byte, ESCAPE | 0x18);
    let bytes: Vec<u8> = bytes.iter().copied().filter(is_kept).collect();
    static REQUEST: LazyLock<Regex> = LazyLock::new(|| {
        let command = r"(\x1b\]|\x9d)0*(52;[a-z]*;\?|5522;[a-z=:]*type=read|5113)";
        Regex::new(&format!(r"(?-u){command}|\x1b_G[a-zA-Z=,]*t=f|\x1bP@kitty")).unwrap()
    });
    REQUEST.is_match(&bytes)
}

#[rustfmt::skip]
const FRAGMENTS: &[&[u8]] = &[
    b"\x1b", b"\x1b", b"\x1b]", b"\x1b]", b"\x1b\x1b]", b"\x1bP", b"\x1b_", b"\x1b\\", b"\x1b\\",
    b"\x1b\x1b\\", b"\x1bPtmux;", b"]", b"\\", b"\x07", b"\x07", b"\x18", b"\0", b"\n", b"\x1b%",
    b"\x9d", b"\xc2\x9d", b"\xc2", b"\xe2\x80", b"\xe2\x80\x9d", b"0;", b"52;c;", b"52;c;?", b"?",
    b"]52;c;?", b"QQ==", b"G", b"Ga=T", b",t=f", b"5522;type=write", b":type=read", b"5113;",
    b"@kitty-cmd", b"q", b"\x1bPtmux;\x1b\x1b_Ga=T\x1b\x1b\\\x1b\\",
];

fn piece() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![
        8 => select(FRAGMENTS).prop_map(Vec::from),
        1 => select(REQUESTS).prop_map(Vec::from),
        1 => select(REQUESTS).prop_map(|request| in_tmux(request).into_bytes()),
        1 => select(HARMLESS).prop_map(Vec::from),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4096,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_request_passes_and_the_cuts_change_nothing(
        pieces in prop::collection::vec(piece(), 1..24),
        cuts in prop::collection::vec(any::<Index>(), 0..12),
    ) {
        let output = pieces.concat();
        let mut ends: Vec<_> = cuts.iter().map(|cut| cut.index(output.len())).collect();
        ends.push(output.len());
        ends.sort();
        let (mut filter, mut passed, mut start) = (StringFilter::default(), String::new(), 0);
        for end in ends {
            passed += &filter.pass(&output[start..end]);
            start = end;
        }
        prop_assert_eq!(&passed, &filtered(&output));
        prop_assert!(!has_request(passed.as_bytes()), "{:?}", passed);
        prop_assert!(!has_request(&through_screen(passed.as_bytes())), "{:?}", passed);
    }
}

#[test]
fn the_lenient_terminal_finds_requests_that_were_not_filtered() {
    let split = in_screen("\x1b]52;c;?\x07", 3);
    assert!(has_request(b"\x1b\n]52;c;?") && has_request(&through_screen(split.as_bytes())));
}

#[test]
fn an_images_name_is_found_however_it_is_copied() {
    use base64::Engine as _;
    let encoded = |text: &str| base64::prelude::BASE64_STANDARD.encode(text);
    let copy = |text: &str| format!("\x1b]52;c;{}\x07", encoded(text));
    let image = || Copied::Image("myidpng".into());
    for (output, wanted) in [
        (copy("/a/my id.png"), vec![image()]),
        (copy("'/a/M'y\\ i\x01d.PNG\n"), vec![image()]),
        (copy("/a/my i") + &copy("d.png"), vec![image()]),
        (in_tmux(&copy("/a/my id.png")), vec![image()]),
        (in_screen(&copy("/a/my id.png"), 9), vec![image()]),
        (
            format!("\x1b]5522;type=wdata;{}\x1b\\", encoded("/my id.png")),
            vec![image(), Copied::Unknown],
        ),
        (copy("/a/b\x1b[201~c"), vec![Copied::Unknown]),
        ("\x1b]52;c;YQ==YQ==\x07".into(), vec![Copied::Unknown]),
        ("\x1b]1337;CopyToClipboard=\x07".into(), vec![Copied::Unknown]),
        (copy("cargo test src/main.rs"), vec![]),
        ("/a/my id.png\x1b]52;c;!\x07".into(), vec![]),
    ] {
        let mut filter = StringFilter::default();
        filter.pass(output.as_bytes());
        assert_eq!(Vec::from_iter(filter.take_copied()), wanted, "{output:?}");
    }
    let mut filter = StringFilter::default();
    filter.pass(
        copy(&String::from_iter((0..1000).map(|number| format!("/{number}.gif")))).as_bytes(),
    );
    let found = filter.take_copied();
    assert!(found.len() < 300 && found.contains(&Copied::Unknown));
}

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::emulator::{MAX_ANSWERS, MAX_TITLE};
use super::painter::MAX_PICTURE;
use super::style::Style;
use super::tokens::MAX_SEQUENCE;
use super::*;
use crate::tty::filter::StringFilter;

const SIZE: Size = Size { rows: 5, columns: 12 };
const CLEAR: &str = "\x1b[0m\x1b[H\x1b[J";
const EMOJI: &[&str] = &["👩‍💻", "👨‍👩‍👧‍👦", "🇩🇪", "👍🏽", "☝🏽", "❤️", "1️⃣", "🏳️‍🌈", "🏴󠁧󠁢󠁳󠁣󠁴󠁿", "🧑🏿‍❤️‍💋‍🧑🏻"];

fn read(model: &mut ScreenModel, output: impl AsRef<[u8]>) -> String {
    model.set_aside(output.as_ref());
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(model.catch_up())
}

fn model_of(output: impl AsRef<[u8]>) -> ScreenModel {
    let mut model = ScreenModel::new(SIZE);
    read(&mut model, output);
    model
}

/// All that a user could see of a model. A blank cell looks like a space with its background.
fn shown(model: &ScreenModel) -> String {
    let grid = &model.emulator.grid;
    let mut shown = format!("{} {} {:?}", grid.row, grid.column, painter::pen(&grid.pen));
    for row in &grid.rows {
        shown += "\n";
        for column in 0..grid.width {
            let cell = row.cells.get(column).cloned().unwrap_or_default();
            cell.push_text(&mut shown);
            if cell.style != Style::default() || cell.link.is_some() {
                let link = cell.link.as_ref().map_or("", |link| &link.text);
                shown += &format!("<{} {link}>", cell.style.sequence().escape_debug());
            }
        }
    }
    shown + &model.emulator.title
}

/// Another emulator, which gives each part of an emoji its own cells, as many terminals do.
fn other_terminal(output: impl AsRef<[u8]>) -> vt100::Screen {
    let [rows, columns] = [SIZE.rows, SIZE.columns].map(|side| side.try_into().unwrap());
    let mut terminal = vt100::Parser::new(rows, columns, 0);
    terminal.process(output.as_ref());
    terminal.screen().clone()
}

fn rows_of(screen: &vt100::Screen) -> Vec<String> {
    screen.rows(0, SIZE.columns).map(|row| row.trim_end().into()).collect()
}

#[test]
fn an_emoji_is_one_character_of_two_cells() {
    for emoji in EMOJI {
        // This is how Claude draws one: the second cell first, and a move after it.
        let claudes = format!("a\x1b[3G \x1b[2G{emoji}\r\x1b[4G b");
        for output in [claudes, format!("a{emoji} b")] {
            let model = model_of(&output);
            assert_eq!(model.last_lines(9), [format!("a{emoji} b")]);
            assert_eq!(model.emulator.grid.column, 5, "{output:?}");
        }
    }
    assert_eq!(model_of("e\u{301}✔\u{fe0e}क्\u{200d}ष").emulator.grid.column, 4);
}

#[test]
fn a_terminal_with_other_widths_shows_what_it_made_of_the_output() {
    for output in [
        "a👩‍💻 b",
        "a👩‍💻\x1b[K",
        "a\x1b[3G \x1b[2G👩‍💻\r\x1b[4G b",
        "\x1b[3Gold text\r👩‍💻",
        "👍🏽\r\x1b[3G\x1b[K",
        "👩‍💻 wraps to the next",
    ] {
        let (model, first) = (model_of(output), other_terminal(output));
        let again = other_terminal(model.redraw(true));
        assert_eq!(rows_of(&again), rows_of(&first), "{output:?}");
        assert_eq!(again.cursor_position(), first.cursor_position(), "{output:?}");
        assert_eq!(rows_of(&other_terminal(model.top_row()))[0], rows_of(&first)[0], "{output:?}");
    }
}

#[test]
fn text_that_is_wider_on_the_terminal_stays_in_its_row() {
    let model = model_of("👩‍💻 on top 12\x1b[5H👩‍💻 below 123");
    assert!(model.picture().contains("below \x1b[?7l123\x1b[?7h"), "{:?}", model.picture());
    assert!(model.top_row().ends_with("\x1b[?7l 12\x1b[?7h"), "{:?}", model.top_row());
}

#[test]
fn a_link_keeps_its_id_and_its_address_over_rows() {
    let link = format!("\x1b]8;id=5pv;https://example.com/é{}\x07", ";a=1".repeat(40));
    let model = model_of(format!("{link}a label that wraps\x1b]8;;\x1b\\."));
    let picture = format!("{CLEAR}\x1b[1;1H{link}a label that wraps{END_OF_LINK}.");
    assert_eq!(model.picture(), picture);
    assert_eq!(model.top_row(), format!("{END_OF_LINK}\x1b[1;1H{link}a label that{END_OF_LINK}"));
    assert!(!model.picture_without_links().contains("\x1b]"));
}

#[test]
fn an_open_link_goes_on_in_the_commands_text_and_in_no_other() {
    let link = "\x1b]8;;https://example.com\x07";
    let model = model_of(format!("{link}a"));
    assert!(model.picture().ends_with(END_OF_LINK));
    assert!(model.redraw(false).ends_with(link.as_bytes()));
    assert_eq!(model.outside_link("banner".into()), format!("{END_OF_LINK}banner{link}"));
}

#[test]
fn a_link_that_only_the_filter_completes_is_closed_too() {
    for output in ["\x1b]\x018;;https://example.com\x07", "\x1b\0]8;;https://example.com\x07"] {
        assert!(model_of(output).modes.undo().contains(END_OF_LINK), "{output:?}");
    }
}

#[test]
fn a_resize_keeps_the_main_screen_in_step_with_a_terminals() {
    let mut model = model_of("1\r\n2\r\n3\r\n4\r\n5\r\n6\x1b[?1049h");
    model.emulator.resize(3, 12);
    read(&mut model, "\x1b[?1049l!");
    assert_eq!(model.last_lines(9), ["4", "5", "6!"]);
    model.emulator.resize(10, 12);
    assert_eq!((model.emulator.grid.row, model.fills_terminal()), (5, false));
}

#[test]
fn a_pending_wrap_insertion_and_the_character_set_are_kept() {
    assert_eq!(model_of("123456789012\x1b7\x1b8X").last_lines(9), ["123456789012X"]);
    let row = model_of("\x1b[1;7Hworld\x1b[Hhello\x1b[4h").top_row();
    assert_eq!(model_of(format!("\x1b[4h{row}")).last_lines(9), ["hello world"]);
    let mut model = model_of("\x1b)0\x0elqk");
    read(&mut model, format!("\x0f{}", "text\r\n".repeat(50)));
    assert_eq!(model.last_lines(1), ["text"]);
}

#[tokio::test]
async fn reading_in_the_background_gives_the_same_screen_at_any_cut() {
    let output = "\x1b[?1049h\x1b[31mné 👩‍💻\x1b[3;4Hend".as_bytes();
    let mut whole = ScreenModel::new(SIZE);
    whole.set_aside(output);
    whole.catch_up().await;
    for length in 1..output.len() {
        let mut model = ScreenModel::new(SIZE);
        for piece in output.chunks(length) {
            model.read_in_background().await;
            model.set_aside(piece);
        }
        model.catch_up().await;
        assert_eq!(model.redraw(true), whole.redraw(true), "in pieces of {length}");
    }
}

#[test]
fn every_style_comes_back() {
    for (set, again) in [
        ("1;2;3;5;7;8;9;53", "0;1;2;3;5;7;8;9;53"),
        ("1;2;3;22;4;94;41", "0;3;4;94;41"),
        ("38;2;1;2;3;48;5;4;1", "0;1;38;2;1;2;3;48;5;4"),
        ("38:2::1:2:3;48:2:4:5:6", "0;38;2;1;2;3;48;2;4;5;6"),
        ("4:3;58;2;1;2;3", "0;4m\x1b[4:3m\x1b[58:2::1:2:3"),
        ("21;58:5:9;31;39", "0;4m\x1b[4:2m\x1b[58:5:9"),
    ] {
        let picture = model_of(format!("\x1b[{set}m\x1b[>4;2mx")).picture();
        assert_eq!(picture, format!("{CLEAR}\x1b[{again}m\x1b[1;1Hx\x1b[0m"));
    }
}

#[test]
fn a_line_that_wraps_is_one_line_again() {
    for output in
        ["a line that wraps", "a line that 世界", "eleven cell世界", "a line that wraps\rW"]
    {
        let model = model_of(output);
        assert_eq!(model.last_lines(9).len(), 1);
        assert_eq!(model_of(model.redraw(true)).last_lines(9), model.last_lines(9));
    }
    assert!(other_terminal(model_of("a line that wraps\rW").picture()).row_wrapped(0));
}

#[test]
fn lines_and_repeats_are_drawn_as_text() {
    assert_eq!(model_of("\x1b(0lq\x1b[2bk\x1b(Bq").last_lines(1), ["┌───┐q"]);
    assert_eq!(model_of("x\x1b[65535b").last_lines(9), ["x".repeat(13)]);
}

#[test]
fn a_smaller_screen_keeps_the_cursors_row_and_no_half_character() {
    let mut model = model_of("1\r\n2\r\n3\r\na世");
    model.emulator.resize(2, 2);
    assert_eq!(model.last_lines(9), ["3", "a"]);
    let sizes = [0, u16::MAX].map(|rows| ScreenModel::new(Size { rows, columns: rows }).size());
    assert_eq!(sizes.map(|size| size.columns), [1, MAX_SIDE]);
}

#[test]
fn questions_are_answered_up_to_a_limit_and_not_drawn_again() {
    let mut model = ScreenModel::new(SIZE);
    assert_eq!(read(&mut model, "ab\x1b[6n\x1b[c\x1b]52;c;?\x07"), "\x1b[1;3R\x1b[?62;22c");
    assert_eq!(model.redraw(true), format!("{CLEAR}\x1b[1;1Hab\x1b[0m").as_bytes());
    assert!(read(&mut model, "\x1b[c".repeat(1000)).len() < 2 * MAX_ANSWERS);
}

#[test]
fn an_endless_sequence_is_not_kept() {
    for (start, end) in [("]0;", "\x07"), ("]8;;", "\x1b\\"), ("Pq", "\x18"), ("[", "m")] {
        let mut model = model_of(format!("\x1b]8;;old\x07\x1b{start}"));
        for _ in 0..3 {
            read(&mut model, "1".repeat(MAX_SEQUENCE));
            assert_eq!(model.unread(), b"");
        }
        read(&mut model, format!("{end}shown"));
        assert_eq!(model.last_lines(9), ["shown"]);
        assert_eq!(model.picture().contains("old"), start != "]8;;");
    }
    let titled = model_of(format!("\x1b]0;{}\x07", "x".repeat(MAX_SEQUENCE / 2)));
    assert!((MAX_TITLE..2 * MAX_TITLE).contains(&titled.redraw(true).len()));
    assert!(model_of(format!("e{}", "\u{301}".repeat(9999))).picture().len() < 100);
}

#[test]
fn links_are_bounded_and_a_clear_screen_takes_links_again() {
    let mut model = ScreenModel::new(Size { rows: 100, columns: 100 });
    let link = format!("\x1b]8;;{}\x07", "a".repeat(4000));
    read(&mut model, format!("{link}x").repeat(3000));
    assert_eq!(model.picture().matches(&link).count(), MAX_LINK_BYTES / 4001);
    assert!(model.top_row().len() < 3 * link.len());
    read(&mut model, format!("\x1b[2J{link}{}", "x\x1b[C".repeat(50)));
    assert_eq!(model.picture().matches(&link).count(), 1);
}

#[test]
fn the_picture_of_the_largest_screen_is_bounded() {
    let mut model = ScreenModel::new(Size { rows: MAX_SIDE, columns: MAX_SIDE });
    read(
        &mut model,
        "\x1b[1;2;3;5;7;8;9;53;4:3;58:2::100:100:100;38;2;100;100;100;48;2;100;100;100m",
    );
    read(&mut model, "\x1b[1mx\x1b[22mx".repeat(60_000));
    assert!((MAX_PICTURE..MAX_PICTURE * 9 / 8).contains(&model.picture().len()));
}

#[test]
fn only_the_last_colours_of_scrolled_lines_are_kept() {
    let log = "\x1b[1m1\r\n\x1b[m2\x1b[K\r\n\x1b[31m3\r\n4\r\n5\r\n\x1b[A6\r\n";
    let mut kept = log.as_bytes().to_vec();
    drop_scrolled_text(&mut kept, 1);
    assert_eq!(kept, b"\x1b[m\x1b[31m\r\n4\r\n5\r\n\x1b[A6\r\n");
}

#[rustfmt::skip]
const DRAWING: &[&str] = &[
    "a", "word ", "a long line of words", "世", "界é", "\r", "\r\n", "\r\n", "\x1b[H", "\x1b[3;11H",
    "\x1b[5;4H", "\x1b[2G", "\x1b[12G", "\r\x1b[A", "\r\x1b[2B", "\x1b[3C", "\x1b[K", "\r\x1b[2K", "\x1b[J",
    "\x1b[31m", "\x1b[1;7m", "\x1b[m",
];
#[rustfmt::skip]
const EDITING: &[&str] = &[
    "\r\x1b[L", "\r\x1b[2M", "\r\x1b[2@", "\x1b[3G\x1b[2X", "\x1b[6G\x1b[1K",
    "\r\x1b[S", "\r\x1b[2T", "\r\x1bM", "\r\t", "\x1b[5G\x08", "\x1b[3G\x1b[1J",
];
/// An emoji that had no room to widen in the last column would have some after this.
const DELETING: &[&str] = &["\r\x1b[3P"];
#[rustfmt::skip]
const EXTRAS: &[&str] = &[
    "\u{301}", "\u{200d}", "\x1b[44m", "\x1b[4:3;58:5:1m", "\x1b]8;id=1;a:b\x07", "\x1b]8;;c:d\x1b\\",
    "\x1b]8;;\x07", "\x1b]0;né\x07", "\x1b[?7l", "\x1b[?7h", "\x1b[4h", "\x1b[4l", "\x1b(0", "\x1b(B",
    "\x1b[?1049h", "\n", "\t", "\x08", "\x1bPq#0\x1b\\",
];
#[rustfmt::skip]
const BROKEN: &[&[u8]] = &[
    b"\x1b", b"\x1b[", b"\x1b]", b"\x1b]8;;", b"\x1b]0;", b"\x1bP", b"\x1b]52;c;?", b"\x07", b"\x1b\\", b"\x18",
    b"\x9d", b"\xc2\x9d", b"\xe2\x9c\x9d", b"\xe2\x80", b"52;", b"999", b"b", b"\x1b[2;4r", b"\x1b[3r",
    b"\x1b[?6h", b"\x1b7", b"\x1b8", b"\x1b[?1049l", b"\x1bc", b"\x1b[99@", b"\x1b[99P", b"\x1b[99L",
];

fn output(groups: &[&[&'static str]], most: usize) -> impl Strategy<Value = String> + use<> {
    prop::collection::vec(select(groups.concat()), 0..most).prop_map(|pieces| pieces.concat())
}

fn broken_output() -> impl Strategy<Value = Vec<u8>> {
    let whole =
        output(&[DRAWING, EDITING, DELETING, EXTRAS, EMOJI], 4).prop_map(String::into_bytes);
    let piece = prop_oneof![whole, select(BROKEN).prop_map(Vec::from)];
    prop::collection::vec(piece, 0..30).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1024,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_terminal_that_joins_at_any_byte_ends_up_the_same(
        output in output(&[DRAWING, EDITING, EXTRAS, EMOJI], 30),
        cut in any::<Index>(),
    ) {
        let (before, after) = output.as_bytes().split_at(cut.index(output.len() + 1));
        let joined = model_of([&model_of(before).redraw(true), after].concat());
        prop_assert_eq!(shown(&joined), shown(&model_of(&output)));
    }

    #[test]
    fn another_emulator_makes_the_same_of_the_picture_as_of_the_output(
        region in select(&["", "\x1b[1;4r"][..]),
        output in output(&[DRAWING, EDITING, DELETING], 30),
    ) {
        let output = format!("{region}{output}");
        let (first, again) = (other_terminal(&output), other_terminal(model_of(&output).picture()));
        prop_assert_eq!(rows_of(&again), rows_of(&first));
        prop_assert_eq!(again.cursor_position(), first.cursor_position());
    }

    #[test]
    fn a_flood_ends_in_the_same_screen_as_its_lines_one_by_one(
        before in select(&["", "old\r\nlines\x1b[H", "\x1b[?1049h", "\x1b[2;3r\x1b[5H", "\x1b]0;a"][..]),
        lines in prop::collection::vec(output(&[&[
            "\n", "\r", "\t", "a", "a long line of words", "世", "\u{301}", "\x1b[31m", "\x1b[1;44m",
            "\x1b[m", "\x1b[K", "\x1b[3G",
        ]], 4), 0..30),
        after in select(&["", "\x1b[3Aup", "\x1b[3"][..]),
    ) {
        let (mut flooded, mut stepped) = (model_of(before), model_of(before));
        let output = lines.join("\r\n") + after;
        read(&mut flooded, &output);
        output.split_inclusive('\n').for_each(|line| drop(read(&mut stepped, line)));
        prop_assert_eq!(shown(&flooded), shown(&stepped));
        prop_assert_eq!(flooded.fills_terminal(), stepped.fills_terminal());
    }

    #[test]
    fn broken_output_breaks_nothing_and_its_picture_passes_the_filter(
        output in broken_output(),
        (rows, columns) in (1..6u16, 1..14u16),
    ) {
        // `catch_up` would hide a panic.
        let (mut model, mut read) = (ScreenModel::new(Size { rows, columns }), 0);
        while model.read_batch(&output, &mut read) {}
        let picture = model.picture() + &model.top_row();
        // The filter only adds a terminator, between some characters and a digit.
        prop_assert_eq!(StringFilter::default().pass(picture.as_bytes()).replace("\x1b\\", ""), picture);
        model.emulator.resize(3, 3);
        prop_assert!(model.picture().starts_with(CLEAR));
    }
}

#[test]
fn an_erasure_counts_the_rows_of_a_line_that_wraps() {
    let output = "kept\r\nResume:\r\na command that wraps\r\n";
    let mut model = model_of(output);
    assert_eq!(model.erase_from("Resume"), None);
    let erasure = model.erase_from("Resume:").unwrap();
    read(&mut model, erasure + "next");
    assert_eq!(model.last_lines(5), ["kept", "next"]);
}

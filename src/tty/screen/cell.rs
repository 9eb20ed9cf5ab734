//! One cell of the screen, and which characters share one.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::style::Style;

/// The longest emoji has 35 bytes.
const MAX_CLUSTER: usize = 64;
const ALLOWANCE: usize = 4 << 20;
/// What a text costs besides its bytes.
const OVERHEAD: usize = 96;
const JOINER: char = '\u{200d}';
const AS_EMOJI: char = '\u{fe0f}';

/// Bounds the memory of the texts that cells share. A text's part comes back with its last cell.
pub struct Allowance(Arc<Semaphore>);

pub struct SharedText {
    pub text: String,
    _part: OwnedSemaphorePermit,
}

impl Default for Allowance {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(ALLOWANCE)))
    }
}

impl Allowance {
    pub fn keep(&self, text: String) -> Option<Arc<SharedText>> {
        let cost = u32::try_from(text.capacity() + OVERHEAD).ok()?;
        let part = self.0.clone().try_acquire_many_owned(cost).ok()?;
        Some(Arc::new(SharedText { text, _part: part }))
    }
}

/// What new text gets.
#[derive(Clone, Default)]
pub struct Pen {
    pub style: Style,
    /// The link's parameters and its address, with a semicolon between them.
    pub link: Option<Arc<SharedText>>,
}

impl Pen {
    /// What an erased cell gets.
    pub fn eraser(style: Style) -> Self {
        Self { style: style.background_only(), link: None }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Content {
    #[default]
    Untouched,
    Erased,
    Narrow,
    Wide,
    SecondHalf,
}

#[derive(Clone, Default)]
pub struct Cell {
    pub content: Content,
    pub first: char,
    /// All of its characters, if it has more than the first.
    pub cluster: Option<Arc<SharedText>>,
    pub style: Style,
    pub link: Option<Arc<SharedText>>,
    /// The cells of one stroke were drawn with no move of the cursor between them. Later strokes
    /// have higher numbers, which wrap around.
    pub stroke: u32,
}

impl Cell {
    /// This runs for each character, so it is inlined even in a build for size, and leaves the
    /// shared texts alone where there are none.
    #[inline(always)]
    pub fn write(&mut self, content: Content, first: char, pen: &Pen, stroke: u32) {
        (self.content, self.first, self.style, self.stroke) = (content, first, pen.style, stroke);
        if self.cluster.is_some() || self.link.is_some() || pen.link.is_some() {
            (self.cluster, self.link) = (None, pen.link.clone());
        }
    }

    pub fn has_text(&self) -> bool {
        !matches!(self.content, Content::Untouched | Content::Erased)
    }

    pub fn push_text(&self, text: &mut String) {
        match (self.content, &self.cluster) {
            (Content::SecondHalf, _) => {}
            (Content::Untouched | Content::Erased, _) => text.push(' '),
            (_, Some(cluster)) => text.push_str(&cluster.text),
            (_, None) => text.push(self.first),
        }
    }

    /// How many more cells it takes on a terminal that gives each part of an emoji its own.
    pub fn excess_width(&self) -> usize {
        let Some(cluster) = &self.cluster else { return 0 };
        let own = if self.content == Content::Wide { 2 } else { 1 };
        cluster.text.chars().map(width).sum::<usize>().saturating_sub(own)
    }

    /// Whether a character with a width of its own is the next part of this cell's emoji.
    pub fn is_continued_by(&self, next: char) -> bool {
        let is_flag_half = |character| matches!(character, '\u{1f1e6}'..='\u{1f1ff}');
        match &self.cluster {
            _ if matches!(next, '\u{1f3fb}'..='\u{1f3ff}') => is_pictograph(self.first),
            Some(cluster) => {
                cluster.text.ends_with(JOINER) && is_pictograph(self.first) && is_pictograph(next)
            }
            None => is_flag_half(self.first) && is_flag_half(next),
        }
    }

    /// Adds a character, and says whether that makes an emoji, for which Claude counts two cells.
    pub fn join(&mut self, next: char, allowance: &Allowance) -> bool {
        let mut text = String::new();
        self.push_text(&mut text);
        text.push(next);
        let is_emoji = width(next) > 0 || (next == AS_EMOJI && text.width() > 1);
        if text.len() <= MAX_CLUSTER
            && let Some(cluster) = allowance.keep(text)
        {
            self.cluster = Some(cluster);
        }
        is_emoji
    }
}

pub fn width(character: char) -> usize {
    character.width().unwrap_or(0).min(2)
}

/// The blocks of arrows, symbols and pictures that hold the parts of emoji.
fn is_pictograph(character: char) -> bool {
    matches!(character, '\u{2190}'..='\u{2bff}' | '\u{1f000}'..='\u{1faff}')
}

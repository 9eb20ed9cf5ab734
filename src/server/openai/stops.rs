//! Passes text on up to the first of some markers, however it arrives in pieces. Pure.

pub struct StopFilter {
    markers: Vec<String>,
    /// It may turn out to begin a marker.
    held: String,
    cut_at: Option<String>,
}

impl StopFilter {
    pub fn new(markers: Vec<String>) -> Self {
        Self { markers, held: String::new(), cut_at: None }
    }

    /// What is now known to come before every marker.
    pub fn push(&mut self, piece: &str) -> String {
        if self.cut_at.is_some() {
            return String::new();
        }
        self.held += piece;
        self.release(|rest, marker| rest.starts_with(marker) || marker.starts_with(rest))
    }

    /// What was held back in vain.
    pub fn finish(&mut self) -> String {
        self.release(|rest, marker| rest.starts_with(marker))
    }

    pub fn cut_at(&self) -> Option<&str> {
        self.cut_at.as_deref()
    }

    fn release(&mut self, may_begin: impl Fn(&str, &str) -> bool) -> String {
        let Self { markers, held, cut_at } = self;
        let mut starts = held.char_indices().map(|(start, _)| start);
        let end =
            starts.find(|start| markers.iter().any(|marker| may_begin(&held[*start..], marker)));
        let released = held.drain(..end.unwrap_or(held.len())).collect();
        if let Some(marker) = markers.iter().find(|marker| held.starts_with(*marker)) {
            *cut_at = Some(marker.clone());
            held.clear();
        }
        released
    }
}

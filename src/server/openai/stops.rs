//! Passes text on up to the first of some markers, however it arrives in pieces. Pure.

pub struct StopFilter {
    markers: Vec<String>,
    /// It may turn out to begin a marker.
    held: String,
    has_cut: bool,
}

impl StopFilter {
    pub fn new(markers: Vec<String>) -> Self {
        Self { markers, held: String::new(), has_cut: false }
    }

    /// What is now known to come before every marker.
    pub fn push(&mut self, piece: &str) -> String {
        if self.has_cut {
            return String::new();
        }
        if self.markers.is_empty() {
            return piece.into();
        }
        self.held += piece;
        self.release(|rest, marker| rest.starts_with(marker) || marker.starts_with(rest))
    }

    /// What was held back in vain.
    pub fn finish(&mut self) -> String {
        self.release(|rest, marker| rest.starts_with(marker))
    }

    pub fn has_cut(&self) -> bool {
        self.has_cut
    }

    fn release(&mut self, may_begin: impl Fn(&str, &str) -> bool) -> String {
        let Self { markers, held, has_cut } = self;
        let mut starts = held.char_indices().map(|(start, _)| start);
        let end =
            starts.find(|start| markers.iter().any(|marker| may_begin(&held[*start..], marker)));
        let released = held.drain(..end.unwrap_or(held.len())).collect();
        if markers.iter().any(|marker| held.starts_with(marker)) {
            *has_cut = true;
            held.clear();
        }
        released
    }
}

//! The colours and styles of text, read from the sequence that sets them (SGR) and written as one.

use super::tokens::number;

/// The codes that set and clear bold, dim, italic, blinking, inverse, hidden, struck and overlined text.
const EFFECTS: [(u16, u16); 8] =
    [(1, 22), (2, 22), (3, 23), (5, 25), (7, 27), (8, 28), (9, 29), (53, 55)];

/// Each form is kept, since terminals that brighten bold text do so only for the basic one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Colour {
    #[default]
    Default,
    /// The code that sets it.
    Basic(u8),
    Indexed(u8),
    Rgb(u8, u8, u8),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Style {
    text: Colour,
    background: Colour,
    underline_colour: Colour,
    /// None, single, double, curly, dotted or dashed, from 0 to 5.
    underline: u8,
    /// A bit for each of [`EFFECTS`].
    effects: u8,
}

impl Style {
    pub fn background_only(self) -> Self {
        Self { background: self.background, ..Self::default() }
    }

    pub fn apply(&mut self, parameters: &[u8]) {
        let mut parameters = parameters.split(|byte| *byte == b';');
        while let Some(parameter) = parameters.next() {
            match number(parameter) {
                0 => *self = Self::default(),
                4 => self.underline = parts(parameter).nth(1).map_or(1, |kind| kind.min(5) as u8),
                21 => self.underline = 2,
                24 => self.underline = 0,
                code @ (30..=37 | 90..=97) => self.text = Colour::Basic(code as u8),
                code @ (40..=47 | 100..=107) => self.background = Colour::Basic(code as u8),
                38 => self.text.read(parameter, &mut parameters),
                48 => self.background.read(parameter, &mut parameters),
                58 => self.underline_colour.read(parameter, &mut parameters),
                39 => self.text = Colour::Default,
                49 => self.background = Colour::Default,
                59 => self.underline_colour = Colour::Default,
                code => self.switch_effect(code),
            }
        }
    }

    fn switch_effect(&mut self, code: u16) {
        for (bit, (on, off)) in EFFECTS.into_iter().enumerate() {
            if code == on {
                self.effects |= 1 << bit;
            } else if code == off {
                self.effects &= !(1 << bit);
            }
        }
    }

    /// What gives a terminal this style, whichever it had.
    pub fn sequence(self) -> String {
        let mut sequence = String::from("\x1b[0");
        for (bit, (on, _)) in EFFECTS.into_iter().enumerate() {
            if self.effects & (1 << bit) != 0 {
                sequence += &format!(";{on}");
            }
        }
        if self.underline > 0 {
            sequence += ";4";
        }
        for (code, colour) in [(38, self.text), (48, self.background)] {
            match colour {
                Colour::Default => {}
                Colour::Basic(code) => sequence += &format!(";{code}"),
                Colour::Indexed(index) => sequence += &format!(";{code};5;{index}"),
                Colour::Rgb(r, g, b) => sequence += &format!(";{code};2;{r};{g};{b}"),
            }
        }
        sequence.push('m');
        // A terminal that does not know colons drops the whole sequence, so these have their own.
        if self.underline > 1 {
            sequence += &format!("\x1b[4:{}m", self.underline);
        }
        match self.underline_colour {
            Colour::Default | Colour::Basic(_) => {}
            Colour::Indexed(index) => sequence += &format!("\x1b[58:5:{index}m"),
            Colour::Rgb(r, g, b) => sequence += &format!("\x1b[58:2::{r}:{g}:{b}m"),
        }
        sequence
    }
}

impl Colour {
    /// The values follow the code after colons, or else are the next parameters.
    fn read<'a>(&mut self, parameter: &[u8], following: impl Iterator<Item = &'a [u8]>) {
        let colour = match parts(parameter).count() {
            1 => Self::from_values(following.map(number)),
            // The third is a colour space, which no terminal uses.
            6.. => {
                Self::from_values(parts(parameter).take(2).skip(1).chain(parts(parameter).skip(3)))
            }
            _ => Self::from_values(parts(parameter).skip(1)),
        };
        if let Some(colour) = colour {
            *self = colour;
        }
    }

    fn from_values(mut values: impl Iterator<Item = u16>) -> Option<Self> {
        let mut next = || u8::try_from(values.next()?).ok();
        match next()? {
            2 => Some(Self::Rgb(next()?, next()?, next()?)),
            5 => Some(Self::Indexed(next()?)),
            _ => None,
        }
    }
}

fn parts(parameter: &[u8]) -> impl Iterator<Item = u16> {
    parameter.split(|byte| *byte == b':').map(number)
}

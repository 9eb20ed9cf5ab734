//! Parses the part of GraphQL that gh writes. It has no directives, and only whole, positive numbers.
//!
//! A name that is given twice is refused, since servers differ on which of the two counts.

use std::collections::BTreeMap;
use std::iter::Peekable;

use serde_json::Value;

use super::tokens::Tokens;

/// gh's largest document has under 1,000 tokens, and its deepest has 14 levels.
const MAX_TOKENS: usize = 20_000;
pub const MAX_DEPTH: usize = 64;

#[derive(Default)]
pub struct Document<'a> {
    pub operations: Vec<Operation<'a>>,
    pub fragments: BTreeMap<&'a str, Vec<Selection<'a>>>,
}

pub struct Operation<'a> {
    pub is_mutation: bool,
    /// The value that each variable has if the request gives none.
    pub defaults: Inputs<'a>,
    pub selections: Vec<Selection<'a>>,
}

/// What stands in `... on Type { }` joins the selections around it, so it counts for every type.
pub enum Selection<'a> {
    Field(Field<'a>),
    Fragment(&'a str),
}

pub struct Field<'a> {
    /// What the reply calls it: its alias, or else its name.
    pub key: &'a str,
    pub name: &'a str,
    pub arguments: Inputs<'a>,
    pub selections: Vec<Selection<'a>>,
}

pub type Inputs<'a> = BTreeMap<&'a str, Input<'a>>;

pub enum Input<'a> {
    /// An enum's value is a string here, as it is in a variable.
    Literal(Value),
    Variable(&'a str),
    List(Vec<Input<'a>>),
    Object(Inputs<'a>),
}

pub fn parse(text: &str) -> Option<Document<'_>> {
    if Tokens(text).nth(MAX_TOKENS).is_some() {
        return None;
    }
    let mut parser = Parser(Tokens(text).peekable());
    let mut document = Document::default();
    while parser.0.peek().is_some() {
        if parser.takes("fragment") {
            let name = parser.name()?;
            parser.expect("on")?;
            parser.name()?;
            insert_new(&mut document.fragments, name, parser.selections(0)?)?;
        } else {
            document.operations.push(parser.operation()?);
        }
    }
    Some(document)
}

struct Parser<'a>(Peekable<Tokens<'a>>);

impl<'a> Parser<'a> {
    fn takes(&mut self, token: &str) -> bool {
        self.0.next_if(|next| *next == token).is_some()
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.takes(token).then_some(())
    }

    fn name(&mut self) -> Option<&'a str> {
        self.0.next_if(|token| is_name(token))
    }

    fn operation(&mut self) -> Option<Operation<'a>> {
        let is_mutation = self.takes("mutation");
        let mut defaults = Inputs::new();
        if is_mutation || self.takes("query") {
            let _optional_name = self.name();
            if self.takes("(") {
                defaults = self.variables()?;
            }
        }
        Some(Operation { is_mutation, defaults, selections: self.selections(0)? })
    }

    fn variables(&mut self) -> Option<Inputs<'a>> {
        let is_of_type = |token: &&str| is_name(token) || ["[", "]", "!"].contains(token);
        let mut defaults = Inputs::new();
        while !self.takes(")") {
            self.expect("$")?;
            let name = self.name()?;
            self.expect(":")?;
            while self.0.next_if(is_of_type).is_some() {}
            let default =
                if self.takes("=") { self.input(0)? } else { Input::Literal(Value::Null) };
            insert_new(&mut defaults, name, default)?;
        }
        Some(defaults)
    }

    fn selections(&mut self, depth: usize) -> Option<Vec<Selection<'a>>> {
        if depth > MAX_DEPTH {
            return None;
        }
        self.expect("{")?;
        let mut selections = Vec::new();
        while !self.takes("}") {
            if !self.takes("...") {
                selections.push(Selection::Field(self.field(depth)?));
            } else if self.takes("on") {
                self.name()?;
                selections.extend(self.selections(depth + 1)?);
            } else {
                selections.push(Selection::Fragment(self.name()?));
            }
        }
        Some(selections)
    }

    fn field(&mut self, depth: usize) -> Option<Field<'a>> {
        let key = self.name()?;
        let name = if self.takes(":") { self.name()? } else { key };
        let arguments = if self.takes("(") { self.inputs(")", depth)? } else { Inputs::new() };
        let has_selections = self.0.peek() == Some(&"{");
        let selections = if has_selections { self.selections(depth + 1)? } else { Vec::new() };
        Some(Field { key, name, arguments, selections })
    }

    fn inputs(&mut self, end: &str, depth: usize) -> Option<Inputs<'a>> {
        let mut inputs = Inputs::new();
        while !self.takes(end) {
            let name = self.name()?;
            self.expect(":")?;
            insert_new(&mut inputs, name, self.input(depth + 1)?)?;
        }
        Some(inputs)
    }

    fn input(&mut self, depth: usize) -> Option<Input<'a>> {
        if depth > MAX_DEPTH {
            return None;
        }
        Some(match self.0.next()? {
            "$" => Input::Variable(self.name()?),
            "{" => Input::Object(self.inputs("}", depth)?),
            "[" => {
                let mut items = Vec::new();
                while !self.takes("]") {
                    items.push(self.input(depth + 1)?);
                }
                Input::List(items)
            }
            word if is_name(word) && !["null", "true", "false"].contains(&word) => {
                Input::Literal(word.into())
            }
            // JSON spells the rest in the same way.
            literal => Input::Literal(serde_json::from_str(literal).ok()?),
        })
    }
}

fn insert_new<'a, T>(map: &mut BTreeMap<&'a str, T>, name: &'a str, value: T) -> Option<()> {
    map.insert(name, value).is_none().then_some(())
}

fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
}

//! What is known of one setting, and how a typed value is read for it.

use toml::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Text,
    /// A number or a boolean.
    Literal,
    /// A higher layer's list replaces a lower one's.
    List,
    /// Every layer's entries count, so that a profile cannot drop a shared rule by accident.
    AddedList,
    /// Names to values, merged by name.
    Table,
}

#[derive(Clone)]
pub struct SettingKey {
    pub name: &'static str,
    pub shape: Shape,
    /// As TOML. Empty where the key is unset by default.
    pub default: &'static str,
    /// Empty where no variable sets the key.
    pub variable: &'static str,
    pub meaning: &'static str,
}

impl Shape {
    /// `default` is TOML.
    pub(super) fn default(self, default: &'static str) -> SettingKey {
        SettingKey { name: "", shape: self, default, variable: "", meaning: "" }
    }

    pub(super) fn unset(self) -> SettingKey {
        self.default("")
    }
}

impl SettingKey {
    pub(super) fn or_variable(self, variable: &'static str) -> Self {
        Self { variable, ..self }
    }

    /// A file's value once the key, or one entry of its table, is set to `typed` or unset.
    pub fn changed_to(
        &self,
        current: Option<Value>,
        entry: Option<&str>,
        typed: Option<&str>,
    ) -> Option<Value> {
        let Some(entry) = entry else { return typed.map(|typed| self.value_from(typed)) };
        let mut entries = current.and_then(|value| value.as_table().cloned()).unwrap_or_default();
        match typed {
            Some(typed) => entries.insert(entry.into(), typed.into()),
            None => entries.remove(entry),
        };
        (!entries.is_empty()).then_some(entries.into())
    }

    /// Reads a value as it is typed in a shell or a variable. Lists may be TOML or `a,b`.
    pub fn value_from(&self, typed: &str) -> Value {
        let literal = |text: &str| text.parse::<Value>().unwrap_or_else(|_| text.into());
        match self.shape {
            Shape::Text => typed.into(),
            Shape::Literal | Shape::Table => literal(typed),
            _ if typed.parse::<Value>().is_ok_and(|value| value.is_array()) => literal(typed),
            Shape::List | Shape::AddedList => {
                let items = typed.split(',').map(str::trim).filter(|item| !item.is_empty());
                let ports = self.name.starts_with("host.");
                let item = |text: &str| match text.parse::<i64>() {
                    Ok(number) if ports => Value::Integer(number),
                    _ => text.into(),
                };
                Value::Array(items.map(item).collect())
            }
        }
    }
}

//! Functions that the model may call. A call ends the answer, and nothing is run.

use serde_json::Value;

#[derive(Clone, Debug)]
pub(crate) struct Function {
    /// Of 1 to 64 letters, digits, dashes and underscores.
    pub name: String,
    pub description: String,
    /// A JSON schema.
    pub parameters: Value,
}

/// A call in an answer.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FunctionCall {
    pub name: String,
    /// JSON as the model wrote it, which may be cut short.
    pub arguments: String,
}

/// A call in a conversation's history. Its result opens the user's next message.
#[derive(Clone, Debug)]
pub(crate) struct EarlierCall {
    pub id: String,
    pub name: String,
    /// An object.
    pub arguments: Value,
}

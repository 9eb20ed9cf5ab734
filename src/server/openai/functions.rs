//! The client's functions, which become the model's tools. A JSON format is one more of them, which
//! the model calls with its answer. Pure.

use std::borrow::Cow;

use serde_json::{Value, json};

use crate::ask::{Function, FunctionCall};
use crate::claude::stream::STRUCTURED_OUTPUT_TOOL;
use crate::schema;
use crate::server::body::Field;
use crate::server::refusal::Refusal;

const MAX_FUNCTIONS: usize = 512;
const MAX_NAME_BYTES: usize = 64;

/// Where a tool's name and schema are.
#[derive(Clone, Copy)]
pub enum ToolShape {
    /// Under `function`, as in Chat Completions.
    Nested,
    /// Beside its type, as in Responses.
    Flat,
}

#[derive(Debug)]
pub struct Functions {
    offered: Vec<OfferedFunction>,
    format: Option<OfferedFunction>,
    required: bool,
    several: bool,
}

#[derive(Debug)]
struct OfferedFunction {
    client_name: String,
    declared: Function,
    strict: bool,
}

/// What is wrong with a reply, in words for the model.
#[derive(Debug, PartialEq)]
pub enum ReplyFault {
    Call(String),
    Format(String),
}

pub fn new_call_id() -> String {
    format!("call_{}", uuid::Uuid::new_v4().simple())
}

/// Whether the API takes it as a tool's name or a call's id.
pub fn is_plain(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len()) && name.chars().all(is_plain_character)
}

fn is_plain_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-".contains(character)
}

/// The name that the model knows a function by: its own, if the API allows that.
pub fn tool_name(name: &str) -> Cow<'_, str> {
    if is_plain(name) && name != STRUCTURED_OUTPUT_TOOL {
        return name.into();
    }
    let plain = name.chars().map(|c| if is_plain_character(c) { c } else { '_' });
    let stem: String = plain.take(MAX_NAME_BYTES - 9).collect();
    format!("{stem}_{}", &blake3::hash(name.as_bytes()).to_hex()[..8]).into()
}

impl ToolShape {
    fn function<'a>(self, tool: &Field<'a>) -> Result<Field<'a>, Refusal> {
        match self {
            _ if tool.value["type"] != "function" => {
                Err(tool.get("type").wrong("must be function"))
            }
            Self::Nested => Ok(tool.get("function")),
            Self::Flat => Ok(tool.clone()),
        }
    }
}

impl Functions {
    /// `format` is the field that asks for JSON.
    pub fn read(body: &Field, shape: ToolShape, format: Field) -> Result<Self, Refusal> {
        let format = OfferedFunction::for_format(format.object()?, shape)?;
        let mut offered = Vec::<OfferedFunction>::new();
        for tool in body.get("tools").items_up_to(MAX_FUNCTIONS)? {
            let function = OfferedFunction::read(&shape.function(&tool)?)?;
            if offered.iter().all(|known| known.client_name != function.client_name) {
                offered.push(function);
            }
        }
        let mut several = body.get("parallel_tool_calls").flag()?.unwrap_or(true);
        let choice = body.get("tool_choice");
        let required = match choice.value.as_str() {
            _ if !choice.is_given() => false,
            Some("none") => {
                offered.clear();
                false
            }
            Some("auto") => false,
            Some("required") => true,
            _ if choice.value["type"] == "function" => {
                let name = shape.function(&choice)?.get("name").required_text()?;
                offered.retain(|function| function.client_name == name);
                several = false;
                true
            }
            _ => return Err(choice.wrong("must be none, auto, required or one function")),
        };
        if required && offered.is_empty() {
            return Err(choice.wrong("asks for a function that is not in tools"));
        }
        // The answer that a format describes comes after the calls.
        let format = if required { None } else { format };
        Ok(Self { offered, format, required, several })
    }

    pub fn declared(&self) -> Vec<Function> {
        self.offered.iter().chain(&self.format).map(|function| function.declared.clone()).collect()
    }

    /// The newest models refuse a `tool_choice` that forces a call, so they are told instead.
    pub fn instructions(&self) -> Option<String> {
        Some(match (&self.offered[..], &self.format) {
            ([], Some(_)) => {
                format!("Give your answer by calling the {STRUCTURED_OUTPUT_TOOL} tool, once.")
            }
            (_, Some(_)) => format!(
                "When you need no other tool, give your answer by calling the {STRUCTURED_OUTPUT_TOOL} tool, once."
            ),
            _ if !self.required => return None,
            ([only], _) => format!("In this reply you must call the {} tool.", only.declared.name),
            _ => "In this reply you must call one of the tools.".into(),
        })
    }

    /// Whether text alone is no answer.
    pub fn must_call(&self) -> bool {
        self.required || self.format.is_some()
    }

    /// Whether a stream gets the arguments as they are written, too early for any check.
    pub fn stream_unchecked(&self) -> bool {
        self.format.is_none() && self.offered.iter().all(|function| !function.strict)
    }

    pub fn most_calls(&self) -> usize {
        if self.several { usize::MAX } else { 1 }
    }

    pub fn client_name<'a>(&'a self, tool: &'a str) -> &'a str {
        self.find(tool).map_or(tool, |function| &function.client_name)
    }

    fn find(&self, tool: &str) -> Option<&OfferedFunction> {
        self.offered.iter().find(|function| function.declared.name == tool)
    }

    pub fn for_client<'a>(
        &self,
        calls: &'a [FunctionCall],
    ) -> impl Iterator<Item = &'a FunctionCall> {
        calls.iter().filter(|call| self.find(&call.name).is_some()).take(self.most_calls())
    }

    /// The JSON that the format asked for, unless the model first wants a function's result.
    pub fn final_answer(&self, calls: &[FunctionCall]) -> Option<String> {
        if self.for_client(calls).next().is_some() {
            return None;
        }
        let given = calls.first()?;
        let compact = serde_json::from_str::<Value>(&given.arguments).map(|json| json.to_string());
        Some(compact.unwrap_or_else(|_| given.arguments.clone())).filter(|json| !json.is_empty())
    }

    pub fn check(&self, calls: &[FunctionCall]) -> Result<(), ReplyFault> {
        match (&self.format, self.for_client(calls).next()) {
            (Some(format), None) => match calls.first() {
                Some(call) => format.check(call).map_err(ReplyFault::Format),
                None => Err(ReplyFault::Format("the answer was text".into())),
            },
            (None, None) if self.required => Err(ReplyFault::Call("no function was called".into())),
            _ => self.for_client(calls).try_for_each(|call| {
                self.find(&call.name)
                    .map_or(Ok(()), |function| function.check(call))
                    .map_err(ReplyFault::Call)
            }),
        }
    }
}

impl OfferedFunction {
    fn read(function: &Field) -> Result<Self, Refusal> {
        let name = function.get("name").required_text()?;
        let parameters = function.get("parameters").object()?;
        let strict = function.get("strict").flag()? == Some(true);
        let declared = Function {
            name: tool_name(name).into(),
            description: function.get("description").text()?.unwrap_or_default().into(),
            parameters: schema::of_object(parameters.value),
        };
        if strict {
            verify(&declared.parameters, &parameters)?;
        }
        Ok(Self { client_name: name.into(), declared, strict })
    }

    fn for_format(format: Field, shape: ToolShape) -> Result<Option<Self>, Refusal> {
        if !format.is_given() {
            return Ok(None);
        }
        let (parameters, field) = match format.get("type").required_text()? {
            "text" => return Ok(None),
            "json_object" => (json!({ "type": "object", "additionalProperties": true }), format),
            "json_schema" => {
                // claudebox took it at either place.
                let field = match (format.get("schema"), shape) {
                    (own, ToolShape::Nested) if !own.is_given() => {
                        format.get("json_schema").get("schema")
                    }
                    (own, _) => own,
                };
                let kind = &field.value["type"];
                if !field.value.is_object() || !(kind.is_null() || kind == "object") {
                    return Err(field.wrong(r#"must be a JSON schema of "type": "object""#));
                }
                (schema::of_object(field.value), field)
            }
            _ => return Err(format.get("type").wrong("must be text, json_object or json_schema")),
        };
        verify(&parameters, &field)?;
        let (name, description) =
            (STRUCTURED_OUTPUT_TOOL.to_owned(), "Gives your final answer.".into());
        let declared = Function { name: name.clone(), description, parameters };
        Ok(Some(Self { client_name: name, declared, strict: true }))
    }

    fn check(&self, FunctionCall { name, arguments }: &FunctionCall) -> Result<(), String> {
        let arguments = serde_json::from_str(arguments).ok().filter(Value::is_object);
        let arguments =
            arguments.ok_or_else(|| format!("the arguments of {name} are not an object"))?;
        let needed = self.declared.parameters["required"].as_array().into_iter().flatten();
        let mut needed = needed.filter_map(Value::as_str);
        if let Some(missing) = needed.find(|needed| arguments.get(needed).is_none()) {
            return Err(format!("the call of {name} lacks the argument {missing}"));
        }
        if !self.strict {
            return Ok(());
        }
        schema::check(&self.declared.parameters, &arguments)
            .map_err(|fault| format!("in the arguments of {name}, {fault}"))
    }
}

fn verify(schema: &Value, field: &Field) -> Result<(), Refusal> {
    schema::verify(schema)
        .map_err(|fault| field.wrong(format_args!("is not a usable JSON schema: {fault}")))
}

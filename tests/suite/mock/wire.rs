//! A reply as the API would send it.

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use serde_json::{Value, json};
use uuid::Uuid;

use super::reply::{BreaksOff, Content, Reply};
use super::{Request, thinking};

pub type Response = hyper::Response<UnsyncBoxBody<Bytes, Infallible>>;

pub async fn render(reply: Reply, request: &Request) -> Response {
    let (content_type, chunks) = match &reply.content {
        Content::Hang => std::future::pending().await,
        Content::Raw { content_type, body } => {
            let pieces = split(body, reply.chunks).map(|piece| body.slice_ref(piece));
            (content_type.as_str(), pieces.collect())
        }
        Content::Message(blocks) => model(blocks.clone(), &reply, request),
    };
    let mut head = hyper::Response::builder().status(reply.status);
    head = head.header("content-type", content_type);
    if content_type != "text/event-stream" {
        head = head.header("content-length", chunks.iter().map(Bytes::len).sum::<usize>());
    }
    for (name, value) in &reply.headers {
        head = head.header(name, value);
    }
    let frames = stream::iter(chunks).enumerate().then(move |(index, chunk)| {
        let gate = reply.gate.clone().filter(|_| index > 0);
        async move {
            if let Some(gate) = gate {
                gate.opened().await;
            }
            Ok(Frame::data(chunk))
        }
    });
    head.body(StreamBody::new(frames).boxed_unsync()).unwrap()
}

fn model(mut blocks: Vec<Value>, reply: &Reply, request: &Request) -> (&'static str, Vec<Bytes>) {
    let mut stop_reason = "end_turn";
    for block in blocks.iter_mut().filter(|block| block["type"] == "tool_use") {
        block["id"] = format!("toolu_{}", Uuid::new_v4().simple()).into();
        stop_reason = "tool_use";
    }
    for block in blocks.iter_mut().filter(|block| block["type"] == "thinking") {
        block["signature"] = thinking::signature(&request.body, None, block).into();
    }
    let limit = request.body["max_tokens"].as_u64().unwrap_or(u64::MAX) as usize;
    let text = blocks[0]["text"].as_str().unwrap_or_default();
    if let Some((end, _)) = text.match_indices(' ').nth(limit.saturating_sub(1)) {
        (blocks, stop_reason) =
            (vec![json!({ "type": "text", "text": text[..end] })], "max_tokens");
    }
    let message = json!({
        "id": format!("msg_{}", Uuid::new_v4().simple()),
        "type": "message",
        "role": "assistant",
        "model": request.model(),
        "stop_reason": stop_reason,
        "stop_sequence": null,
        "content": blocks,
        "usage": { "input_tokens": reply.usage.0, "output_tokens": reply.usage.1 },
    });
    if request.body["stream"] != true {
        return ("application/json", vec![message.to_string().into()]);
    }
    let last_block = message["content"].as_array().unwrap().len().saturating_sub(1);
    let mut chunks = events(message, reply.chunks);
    let error = json!({ "type": "overloaded_error", "message": "Overloaded" });
    let error = json!({ "type": "error", "error": error });
    match reply.breaks_off {
        Some(BreaksOff::AfterFirstChunk) => drop(chunks.splice(1.., [encode([error])])),
        Some(BreaksOff::AfterLastBlock) => {
            let stop = json!({ "type": "content_block_stop", "index": last_block });
            *chunks.last_mut().unwrap() = encode([stop, error]);
        }
        None => {}
    }
    ("text/event-stream", chunks)
}

/// The first chunk ends with the first delta, and the last holds only the closing events.
fn events(mut message: Value, pieces: usize) -> Vec<Bytes> {
    let mut blocks = std::mem::replace(&mut message["content"], json!([]));
    let ending = json!({
        "type": "message_delta",
        "delta": { "stop_reason": message["stop_reason"].take(), "stop_sequence": null },
        "usage": { "output_tokens": message["usage"]["output_tokens"] },
    });
    message["usage"]["output_tokens"] = json!(0);
    let mut pending = vec![json!({ "type": "message_start", "message": message })];
    let mut chunks = Vec::new();
    for (index, block) in blocks.as_array_mut().unwrap().iter_mut().enumerate() {
        if block["type"] == "thinking" {
            let empty = json!({ "type": "thinking", "thinking": "", "signature": "" });
            let delta = |field: &str| {
                let delta = json!({ "type": format!("{field}_delta"), field: block[field] });
                json!({ "type": "content_block_delta", "index": index, "delta": delta })
            };
            pending.extend([
                json!({ "type": "content_block_start", "index": index, "content_block": empty }),
                delta("thinking"),
                delta("signature"),
                json!({ "type": "content_block_stop", "index": index }),
            ]);
            continue;
        }
        let (kind, field, whole) = match block["text"].as_str().map(str::to_owned) {
            Some(text) => {
                block["text"] = json!("");
                ("text_delta", "text", text)
            }
            None => {
                let input = std::mem::replace(&mut block["input"], json!({}));
                ("input_json_delta", "partial_json", input.to_string())
            }
        };
        pending
            .push(json!({ "type": "content_block_start", "index": index, "content_block": block }));
        for piece in split(&whole.chars().collect::<Vec<_>>(), pieces) {
            let delta = json!({ "type": kind, field: String::from_iter(piece) });
            pending.push(json!({ "type": "content_block_delta", "index": index, "delta": delta }));
            chunks.push(encode(std::mem::take(&mut pending)));
        }
        pending.push(json!({ "type": "content_block_stop", "index": index }));
    }
    pending.extend([ending, json!({ "type": "message_stop" })]);
    chunks.push(encode(pending));
    chunks
}

fn encode(events: impl IntoIterator<Item = Value>) -> Bytes {
    let lines =
        |event: Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
    events.into_iter().map(lines).collect::<String>().into()
}

/// Nearly equal pieces: as many as asked for, if there are items enough.
fn split<T>(items: &[T], pieces: usize) -> impl Iterator<Item = &[T]> {
    let pieces = pieces.min(items.len()).max(1);
    let start = move |piece| items.len() * piece / pieces;
    (0..pieces).map(move |piece| &items[start(piece)..start(piece + 1)])
}

//! An MCP server on Claude's control channel, which lists tools and runs none.

use serde_json::{Value, json};

/// For `sdkMcpServers` in the `initialize` request.
pub const SERVER: &str = "functions";

/// With these the model sees each tool whole, at once, and under its own name.
pub const VARIABLES: [(&str, &str); 3] = [
    ("CLAUDE_AGENT_SDK_MCP_NO_PREFIX", "1"),
    ("CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH", "1000000"),
    ("ENABLE_TOOL_SEARCH", "false"),
];

const METHOD_NOT_FOUND: i32 = -32601;

/// The line that answers this event, if it is a message for the server. Even a notification waits
/// for one.
pub fn answer(event: &Value, tools: &[Value]) -> Option<String> {
    if event["type"] != "control_request" || event["request"]["subtype"] != "mcp_message" {
        return None;
    }
    let message = &event["request"]["message"];
    let (key, value) = match (message["method"].as_str(), message.get("id")) {
        (Some("initialize"), _) => {
            let result = json!({
                "protocolVersion": message["params"]["protocolVersion"],
                "capabilities": { "tools": {} },
                "serverInfo": { "name": SERVER, "version": "1" },
            });
            ("result", result)
        }
        (Some("tools/list"), _) => ("result", json!({ "tools": tools })),
        (Some("ping"), _) | (_, None) => ("result", json!({})),
        _ => ("error", json!({ "code": METHOD_NOT_FOUND, "message": "nothing is run here" })),
    };
    let reply =
        json!({ "jsonrpc": "2.0", "id": message.get("id").unwrap_or(&json!(0)), key: value });
    let response = json!({
        "subtype": "success",
        "request_id": event["request_id"],
        "response": { "mcp_response": reply },
    });
    Some(format!("{}\n", json!({ "type": "control_response", "response": response })))
}

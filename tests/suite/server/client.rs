//! HTTP by hand, so that a test can also send what no library would.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::Value;

#[derive(Clone)]
pub struct Client {
    pub address: String,
    headers: Vec<(&'static str, String)>,
    /// Whose sockets it makes, if not the test's own.
    uid: Option<u32>,
}

/// Dropping it is a client that leaves.
pub struct Pending {
    stream: TcpStream,
    received: Vec<u8>,
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Client {
    pub fn at(url: &str) -> Self {
        let address = url.trim().strip_prefix("http://").unwrap().to_owned();
        Self { headers: vec![("host", address.clone())], address, uid: None }
    }

    pub fn as_user(&self, uid: Option<u32>) -> Self {
        Self { uid, ..self.clone() }
    }

    fn connect(&self) -> TcpStream {
        // On Linux each thread has a user of its own.
        let connect = || {
            if let Some(uid) = self.uid {
                rustix::thread::set_thread_uid(rustix::process::Uid::from_raw(uid)).unwrap();
            }
            TcpStream::connect(&self.address).unwrap()
        };
        std::thread::scope(|scope| scope.spawn(connect).join().unwrap())
    }

    pub fn header(&self, name: &'static str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.retain(|(known, _)| *known != name);
        client.headers.push((name, value.into()));
        client
    }

    pub fn send_raw(&self, bytes: impl AsRef<[u8]>) -> Pending {
        let mut stream = self.connect();
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        stream.write_all(bytes.as_ref()).unwrap();
        Pending { stream, received: Vec::new() }
    }

    /// As HTTP/1.0, whose replies are never chunked.
    pub fn send(&self, method: &str, path: &str, body: impl ToString) -> Pending {
        let (body, headers) = (body.to_string(), self.headers.iter());
        let headers: String = headers.map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let length = body.len();
        self.send_raw(format!(
            "{method} {path} HTTP/1.0\r\n{headers}content-length: {length}\r\n\r\n{body}"
        ))
    }

    pub fn get(&self, path: &str) -> Response {
        self.send("GET", path, "").finish()
    }

    pub fn post(&self, path: &str, body: impl ToString) -> Response {
        self.send("POST", path, body).finish()
    }
}

impl Pending {
    #[track_caller]
    pub fn read_until(&mut self, text: &str) {
        while !String::from_utf8_lossy(&self.received).contains(text) {
            let mut buffer = [0; 4096];
            let count = self.stream.read(&mut buffer).unwrap();
            assert!(count > 0, "no {text:?} in {}", String::from_utf8_lossy(&self.received));
            self.received.extend(&buffer[..count]);
        }
    }

    #[track_caller]
    pub fn finish(mut self) -> Response {
        self.stream.read_to_end(&mut self.received).unwrap();
        let text = String::from_utf8(self.received).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").expect("a reply");
        Response { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }
}

impl Response {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("{self:?}"))
    }

    /// The answer's text, from any route.
    #[track_caller]
    pub fn answer(&self) -> String {
        assert_eq!(self.status, 200, "{self:?}");
        let body = self.json();
        body["result"]
            .as_str()
            .or(body["choices"][0]["message"]["content"].as_str())
            .or(body["output"][0]["content"][0]["text"].as_str())
            .unwrap()
            .into()
    }

    /// The JSON of each event in a stream.
    pub fn events(&self) -> Vec<Value> {
        let data = self.body.lines().filter_map(|line| line.strip_prefix("data: "));
        data.filter_map(|data| serde_json::from_str(data).ok()).collect()
    }

    /// The status and the code, from either shape of error.
    #[track_caller]
    pub fn refusal(&self) -> String {
        let body = self.json();
        let code = body["code"].as_str().or(body["error"]["code"].as_str());
        format!("{} {}", self.status, code.unwrap_or(&self.body))
    }
}

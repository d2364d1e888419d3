//! A language client for the real server, over its standard input and output. The benchmarks use it too.

use std::collections::VecDeque;
use std::io::BufReader;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use lsp_server::{Message, Notification, Request, Response};
use serde_json::{Value, json};

/// A server that is silent for this long has hung.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Client {
    server: Child,
    incoming: Receiver<Message>,
    /// The notifications and the requests that came while a response was awaited.
    unread: VecDeque<(String, Value)>,
    pub version: i32,
}

pub fn uri(path: &Path) -> String {
    url::Url::from_file_path(path).unwrap().into()
}

/// The line and the UTF-16 column of a byte.
pub fn position(text: &str, offset: usize) -> Value {
    let line = text[..offset].rsplit('\n').next().unwrap();
    json!({ "line": text[..offset].matches('\n').count(), "character": line.encode_utf16().count() })
}

impl Client {
    /// `home` is the open folder, and holds the server's cache folder.
    pub fn start(home: &Path, capabilities: Value, options: Value) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rav"));
        command.arg("lsp").env("HOME", home).env("XDG_CACHE_HOME", home);
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, (sender, incoming)) = (BufReader::new(server.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            std::iter::from_fn(|| Message::read(&mut output).unwrap())
                .try_for_each(|message| sender.send(message).ok());
        });
        let mut client = Self { server, incoming, unread: VecDeque::new(), version: 0 };
        client
            .request(
                "initialize",
                json!({ "rootUri": uri(home), "capabilities": capabilities, "initializationOptions": options }),
            )
            .unwrap();
        client.notify("initialized", json!({}));
        client
    }

    /// One that can do all that VS Code can.
    pub fn capable(home: &Path) -> Self {
        Self::start(
            home,
            json!({ "workspace": { "inlayHint": { "refreshSupport": true } } }),
            json!({ "results": true }),
        )
    }

    fn send(&mut self, message: impl Into<Message>) {
        message.into().write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    pub fn notify(&mut self, method: &str, parameters: Value) {
        self.send(Notification::new(method.to_owned(), parameters));
    }

    fn receive(&mut self) -> Option<Response> {
        match self.incoming.recv_timeout(PATIENCE).expect("the server is silent") {
            Message::Response(response) => return Some(response),
            Message::Notification(Notification { method, params }) => self.unread.push_back((method, params)),
            Message::Request(Request { id, method, params }) => {
                self.send(Response::new_ok(id, ()));
                self.unread.push_back((method, params));
            }
        }
        None
    }

    pub fn request(&mut self, method: &str, parameters: Value) -> Result<Value, String> {
        self.send(Request::new(0.into(), method.to_owned(), parameters));
        loop {
            if let Some(response) = self.receive() {
                return response.response_result.map_err(|error| error.message);
            }
        }
    }

    /// Skips the server's messages up to the first of this kind that `is_wanted`.
    pub fn wait_for(&mut self, method: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            match self.unread.pop_front() {
                Some((own, parameters)) if own == method && is_wanted(&parameters) => return parameters,
                Some(_) => {}
                None => drop(self.receive()),
            }
        }
    }

    pub fn open(&mut self, path: &Path, text: &str) {
        self.version += 1;
        let document = json!({ "uri": uri(path), "languageId": "rav", "version": self.version, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    /// Replaces the first `old` in `text`, here and in the server.
    pub fn edit(&mut self, path: &Path, text: &mut String, old: &str, new: &str) {
        let start = text.find(old).unwrap_or_else(|| panic!("`{old}` is not in the text"));
        let range = json!({ "start": position(text, start), "end": position(text, start + old.len()) });
        text.replace_range(start..start + old.len(), new);
        self.version += 1;
        let (document, change) =
            (json!({ "uri": uri(path), "version": self.version }), json!({ "range": range, "text": new }));
        self.notify("textDocument/didChange", json!({ "textDocument": document, "contentChanges": [change] }));
    }

    /// The next diagnostics for the latest text.
    pub fn diagnostics(&mut self) -> Vec<Value> {
        let version = self.version;
        let published = self.wait_for("textDocument/publishDiagnostics", |own| own["version"] == version);
        published["diagnostics"].as_array().unwrap().clone()
    }

    /// The next results for the latest text that are in one of these stages.
    pub fn results(&mut self, stages: &[&str]) -> Value {
        let version = self.version;
        self.wait_for("rav/results", |own| {
            own["version"] == version && stages.iter().any(|stage| own["stage"] == *stage)
        })
    }

    pub fn stop(mut self) {
        self.request("shutdown", Value::Null).unwrap();
        self.notify("exit", Value::Null);
        assert!(self.server.wait().unwrap().success());
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.server.kill().and_then(|()| self.server.wait()).ok();
    }
}

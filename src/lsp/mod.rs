//! `rav lsp`: the Language Server Protocol, over standard input and output. The answers come from [`rav::ide`].

mod documents;
mod lines;
mod publish;
mod requests;

use std::collections::HashMap;
use std::error::Error;
use std::path::PathBuf;

use crate::watch::FileWatcher;
use documents::Documents;
use gen_lsp_types as lsp;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, RequestId, Response};
use publish::Published;
use rav::ide::{Background, Report, Workspace};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

type Fallible<T> = Result<T, Box<dyn Error>>;

/// What the client can do and wants.
struct Client {
    /// If it cannot be told to ask for hints again, results go out as diagnostics.
    refreshes_hints: bool,
    watches_files: bool,
    wants_builds: bool,
    wants_results: bool,
    /// The folders that it has open.
    folders: Vec<PathBuf>,
}

impl Client {
    fn new(parameters: &Value) -> Self {
        let (workspace, options) = (&parameters["capabilities"]["workspace"], &parameters["initializationOptions"]);
        let folders = parameters["workspaceFolders"].as_array().into_iter().flatten().map(|folder| &folder["uri"]);
        let folders = folders.chain([&parameters["rootUri"]]).filter_map(|uri| lsp::Uri::deserialize(uri).ok());
        let mut folders: Vec<_> = folders.map(|uri| documents::path_of(&uri)).collect();
        folders.dedup();
        Self {
            folders,
            refreshes_hints: workspace["inlayHint"]["refreshSupport"] == true,
            watches_files: workspace["didChangeWatchedFiles"]["dynamicRegistration"] == true,
            wants_builds: options["build"] != false,
            wants_results: options["results"] == true,
        }
    }
}

/// The parameters of `rav/selectAxes`.
#[derive(Deserialize)]
struct AxesChoice {
    uri: lsp::Uri,
    axes: [usize; 2],
}

struct Server {
    connection: Connection,
    client: Client,
    documents: Documents,
    workspace: Workspace,
    background: Background,
    watcher: FileWatcher,
    /// The files that the watcher follows. Absent after a change on disk, which may have moved them.
    followed: Option<Vec<PathBuf>>,
    disk_changes: crossbeam_channel::Receiver<()>,
    /// The revision that the background works on.
    building: Option<u64>,
    /// The states of each spec's picture.
    axes: HashMap<PathBuf, [usize; 2]>,
    published: Published,
    /// Some text has changed since the last check.
    is_outdated: bool,
    requests_sent: i32,
}

pub fn serve() -> Fallible<()> {
    let (connection, threads) = Connection::stdio();
    let (id, parameters) = connection.initialize_start()?;
    let information = json!({ "name": "rav", "version": env!("CARGO_PKG_VERSION") });
    connection.initialize_finish(id, json!({ "capabilities": requests::capabilities(), "serverInfo": information }))?;
    let (changed, disk_changes) = crossbeam_channel::bounded(1);
    let server = Server {
        connection,
        client: Client::new(&parameters),
        documents: Documents::default(),
        workspace: Workspace::new()?,
        background: Background::start()?,
        watcher: FileWatcher::new(move || _ = changed.try_send(())),
        followed: None,
        disk_changes,
        building: None,
        axes: HashMap::new(),
        published: Published::default(),
        is_outdated: false,
        requests_sent: 0,
    };
    server.run()?;
    Ok(threads.join()?)
}

impl Server {
    fn run(mut self) -> Fallible<()> {
        // The files that a spec has read are watched here. The client tells of new specs that use them.
        if self.client.watches_files {
            let options = json!({ "watchers": [{ "globPattern": "**/*.{rav,csv,onnx,nnet}" }] });
            let watch =
                json!({ "id": "files", "method": "workspace/didChangeWatchedFiles", "registerOptions": options });
            self.ask("client/registerCapability", json!({ "registrations": [watch] }));
        }
        loop {
            // Keystrokes that have piled up are checked as one.
            let message = match self.connection.receiver.try_recv() {
                Ok(message) => message,
                Err(_) => {
                    self.catch_up();
                    crossbeam_channel::select_biased! {
                        recv(self.connection.receiver) -> message => message.map_err(|_| "the editor left without `shutdown`")?,
                        recv(self.disk_changes) -> _ => {
                            self.take_disk_change();
                            continue;
                        }
                        recv(self.background.reports) -> report => {
                            self.take_report(report?);
                            continue;
                        }
                    }
                }
            };
            match message {
                Message::Request(request) if request.method == "shutdown" => return self.shut_down(request.id),
                Message::Request(request) => {
                    self.catch_up();
                    self.send(self.answer(request));
                }
                Message::Notification(Notification { method, params }) => {
                    if let Err(error) = self.take_notification(&method, params) {
                        self.notify("window/logMessage", json!({ "type": 1, "message": format!("{method}: {error}") }));
                    }
                }
                Message::Response(_) => {}
            }
        }
    }

    /// Answers to the server's own requests may still arrive. The input ends with `exit`.
    fn shut_down(self, id: RequestId) -> Fallible<()> {
        self.background.replace(None);
        self.send(Response::new_ok(id, ()));
        for message in &self.connection.receiver {
            if let Message::Request(late) = message {
                self.send(Response::new_err(
                    late.id,
                    ErrorCode::InvalidRequest as i32,
                    "the server is shut down".into(),
                ));
            }
        }
        Ok(())
    }

    /// A client that has gone is noticed when its input ends.
    fn send(&self, message: impl Into<Message>) {
        self.connection.sender.send(message.into()).ok();
    }

    fn notify(&self, method: &str, parameters: impl Serialize) {
        self.send(Notification::new(method.to_owned(), parameters));
    }

    fn ask(&mut self, method: &str, parameters: Value) {
        self.requests_sent += 1;
        self.send(Request::new(self.requests_sent.into(), method.to_owned(), parameters));
    }

    fn take_notification(&mut self, method: &str, parameters: Value) -> Fallible<()> {
        match method {
            "textDocument/didOpen" => {
                let (path, text) = self.documents.open(serde_json::from_value(parameters)?);
                self.workspace.set_text(&path, text);
            }
            "textDocument/didChange" => {
                let (path, text) = self.documents.change(serde_json::from_value(parameters)?)?;
                self.workspace.set_text(&path, text);
                // The check that follows should have the cores to itself.
                if self.workspace.unfinished().is_some_and(|spec| spec.file(&path).is_some()) {
                    self.background.replace(None);
                    self.building = None;
                }
            }
            "textDocument/didClose" => self.workspace.close(&self.documents.close(serde_json::from_value(parameters)?)),
            "textDocument/didSave" | "workspace/didChangeWatchedFiles" => self.workspace.rescan(),
            "rav/selectAxes" => {
                let AxesChoice { uri, axes } = serde_json::from_value(parameters)?;
                let path = documents::path_of(&uri);
                self.workspace.forget_results(&path);
                self.axes.insert(path, axes);
            }
            _ => return Ok(()),
        }
        self.is_outdated = true;
        Ok(())
    }

    fn take_report(&mut self, Report { revision, results }: Report) {
        match results {
            Some(results) => self.workspace.set_results(revision, results),
            None => (self.is_outdated, self.building) = (true, None),
        }
        if !self.is_outdated {
            self.publish();
            self.schedule();
        }
    }

    fn take_disk_change(&mut self) {
        self.followed = None;
        self.is_outdated = true;
    }

    /// Watches the files that the last check read. Returns whether one may have changed before it was watched.
    fn follow_files(&mut self) -> bool {
        let files = self.workspace.files_read();
        if self.followed.as_ref() == Some(&files) {
            return false;
        }
        // A document that was never saved has no folder.
        let on_disk: Vec<_> = files.iter().filter(|file| file.is_absolute()).cloned().collect();
        self.followed = Some(files);
        self.watcher.follow(&on_disk).unwrap_or_else(|reason| {
            let message = format!("{reason}. After a change there, save the spec to renew its results.");
            self.notify("window/showMessage", json!({ "type": 2, "message": message }));
            true
        })
    }

    fn catch_up(&mut self) {
        if self.disk_changes.try_recv().is_ok() {
            self.take_disk_change();
        }
        if std::mem::take(&mut self.is_outdated) {
            self.workspace.check();
            while self.follow_files() {
                self.workspace.check();
            }
            self.publish();
            self.schedule();
        }
    }

    fn schedule(&mut self) {
        let next = self.workspace.unfinished().filter(|_| self.client.wants_builds);
        if next.map(|spec| spec.revision) != self.building {
            self.building = next.map(|spec| spec.revision);
            let job = next.map(|spec| self.workspace.job(spec, self.axes.get(&spec.path).copied().unwrap_or([0, 1])));
            self.background.replace(job);
        }
    }
}

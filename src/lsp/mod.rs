//! `rav lsp`: the Language Server Protocol, over standard input and output. The answers come from [`rav::ide`].

mod documents;
mod lines;
mod publish;
mod requests;
mod server;

use std::collections::HashMap;
use std::error::Error;

use crate::watch::FileWatcher;
use documents::Documents;
use gen_lsp_types as lsp;
use lsp_server::{Connection, ErrorCode, Message, Notification, RequestId, Response};
use rav::ide::{Background, Report, Workspace};
use serde::Deserialize;
use serde_json::{Value, json};
use server::{Client, Published, Server};

type Fallible<T> = Result<T, Box<dyn Error>>;

/// The parameters of `rav/selectAxes`.
#[derive(Deserialize)]
struct AxesChoice {
    uri: lsp::Uri,
    axes: [usize; 2],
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

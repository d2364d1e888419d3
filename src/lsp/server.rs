//! The server's state, and its ways to speak to the client.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use gen_lsp_types::{self as lsp, Uri};
use lsp_server::{Connection, Message, Notification, Request};
use rav::ide::{Background, Stage, Workspace};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::documents::{self, Documents};
use crate::watch::FileWatcher;

/// What the client can do and wants.
pub struct Client {
    /// If it cannot be told to ask for hints again, results go out as diagnostics.
    pub refreshes_hints: bool,
    pub watches_files: bool,
    pub wants_builds: bool,
    pub wants_results: bool,
    /// The folders that it has open.
    pub folders: Vec<PathBuf>,
}

impl Client {
    pub fn new(parameters: &Value) -> Self {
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

/// What the client last heard.
#[derive(Default)]
pub struct Published {
    pub diagnostics: HashMap<Uri, (Option<i32>, Vec<lsp::Diagnostic>)>,
    /// The revision and the stage of each spec, and the versions of its files.
    pub stages: Vec<(u64, Stage, Vec<Option<i32>>)>,
    pub specs: HashSet<Uri>,
}

pub struct Server {
    pub connection: Connection,
    pub client: Client,
    pub documents: Documents,
    pub workspace: Workspace,
    pub background: Background,
    pub watcher: FileWatcher,
    /// The files that the watcher follows. Absent after a change on disk, which may have moved them.
    pub followed: Option<Vec<PathBuf>>,
    pub disk_changes: crossbeam_channel::Receiver<()>,
    /// The revision that the background works on.
    pub building: Option<u64>,
    /// The states of each spec's picture.
    pub axes: HashMap<PathBuf, [usize; 2]>,
    pub published: Published,
    /// Some text has changed since the last check.
    pub is_outdated: bool,
    pub requests_sent: i32,
}

impl Server {
    /// A client that has gone is noticed when its input ends.
    pub fn send(&self, message: impl Into<Message>) {
        self.connection.sender.send(message.into()).ok();
    }

    pub fn notify(&self, method: &str, parameters: impl Serialize) {
        self.send(Notification::new(method.to_owned(), parameters));
    }

    pub fn ask(&mut self, method: &str, parameters: Value) {
        self.requests_sent += 1;
        self.send(Request::new(self.requests_sent.into(), method.to_owned(), parameters));
    }
}

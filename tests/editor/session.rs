//! The real server, over standard input and output.

use std::path::Path;

use serde_json::{Value, json};

use crate::client::{Client, position, uri};
use crate::common::{CART, read};

/// `𝜔` takes two UTF-16 units and four bytes, and `θ` one and two.
const PENDULUM: &str = "\u{feff}const 𝜔max = 8 // fastest <b>swing</b>\r
use std::mechanics::pendulum\r
state θ in [0, 2 * pi] periodic\r
state 𝜔 in [-𝜔max, 𝜔max]\r
input τ in [-4, 4]\r
dynamics every 0.1 {\r
    der (θ, 𝜔) = pendulum(θ, 𝜔, τ, 1, 1, 0.05)\r
}\r
goal up { abs(𝜔) <= 𝜔max / 8, θ <= 0.3 }\r
";

fn range(line: u32, start: u32, end: u32) -> Value {
    json!({ "start": { "line": line, "character": start }, "end": { "line": line, "character": end } })
}

fn at(path: &Path, line: u32, character: u32) -> Value {
    json!({ "textDocument": { "uri": uri(path) }, "position": { "line": line, "character": character } })
}

fn with(mut parameters: Value, key: &str, value: Value) -> Value {
    parameters[key] = value;
    parameters
}

pub fn column(list: &Value, key: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|entry| entry[key].clone()).collect()
}

/// `text` after a list of the protocol's edits.
pub fn applied(text: &str, edits: &Value) -> String {
    let offset = |wanted: &Value| {
        (0..=text.len()).find(|&at| text.is_char_boundary(at) && position(text, at) == *wanted).unwrap()
    };
    let placed = |edit: &Value| {
        (offset(&edit["range"]["start"]), offset(&edit["range"]["end"]), edit["newText"].as_str().unwrap().to_owned())
    };
    let (mut edits, mut edited) = (edits.as_array().unwrap().iter().map(placed).collect::<Vec<_>>(), text.to_owned());
    edits.sort();
    edits.iter().rev().for_each(|(start, end, new)| edited.replace_range(start..end, new));
    edited
}

/// `text` after the one action that is offered at the first `word`.
pub fn fixed(client: &mut Client, path: &Path, text: &str, word: &str) -> String {
    let cursor = position(text, text.find(word).unwrap());
    let parameters = json!({ "textDocument": { "uri": uri(path) }, "range": { "start": cursor, "end": cursor }, "context": { "diagnostics": [] } });
    let actions = client.request("textDocument/codeAction", parameters).unwrap();
    assert_eq!(actions.as_array().unwrap().len(), 1, "{actions}");
    applied(text, &actions[0]["edit"]["changes"][uri(path)])
}

fn without_builds(home: &Path) -> Client {
    Client::start(home, json!({}), json!({ "build": false }))
}

#[test]
fn an_edit_session_with_wide_characters_and_windows_line_endings() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut text) = (folder.path().join("péndulo 1.rav"), PENDULUM.to_owned());
    let mut client = without_builds(folder.path());
    client.open(&path, &text);
    assert!(client.diagnostics().is_empty());

    client.edit(&path, &mut text, "𝜔max / 8", "𝜔mx / 8");
    let errors = client.diagnostics();
    assert_eq!(column(&json!(errors), "range"), [range(8, 21, 25)]);
    assert_eq!(errors[0]["message"], "unknown name `𝜔mx`\nhelp: did you mean `𝜔max`?");
    assert_eq!(fixed(&mut client, &path, &text, "𝜔mx"), PENDULUM);
    client.edit(&path, &mut text, "𝜔mx", "𝜔max");
    assert!(client.diagnostics().is_empty());

    client.edit(&path, &mut text, "der (θ", "(θ");
    assert_eq!(column(&json!(client.diagnostics()), "range"), [range(6, 4, 11)]);
    assert_eq!(fixed(&mut client, &path, &text, "(θ"), PENDULUM);
    client.edit(&path, &mut text, "(θ", "der (θ");

    client.edit(&path, &mut text, "[-4, 4]\r\ndynamics", "[-4, 4\r\ndynamics");
    assert_eq!(column(&json!(client.diagnostics()), "range"), [range(4, 17, 17)]);
    client.edit(&path, &mut text, "4\r\ndynamics", "4]\r\ndynamics");
    assert!(client.diagnostics().is_empty());

    let hover = client.request("textDocument/hover", at(&path, 3, 16)).unwrap();
    assert_eq!(hover["range"], range(3, 14, 19));
    assert!(hover["contents"]["value"].as_str().unwrap().starts_with("```rav\nconst 𝜔max = 8\n```"));
    let definition = client.request("textDocument/definition", at(&path, 8, 21)).unwrap();
    assert_eq!(definition, json!({ "uri": uri(&path), "range": range(0, 7, 12) }));
    let references = with(at(&path, 3, 6), "context", json!({ "includeDeclaration": false }));
    let references = client.request("textDocument/references", references).unwrap();
    assert_eq!(column(&references, "range"), [range(6, 12, 14), range(6, 30, 32), range(8, 14, 16)]);
    let highlights = client.request("textDocument/documentHighlight", at(&path, 4, 6)).unwrap();
    assert_eq!(column(&highlights, "range"), [range(4, 6, 7), range(6, 34, 35)]);

    let signature = client.request("textDocument/signatureHelp", at(&path, 6, 34)).unwrap();
    assert_eq!(signature["signatures"][0]["label"], "pendulum(angle, rate, torque, mass, length, friction)");
    assert_eq!(
        (&signature["activeParameter"], &signature["signatures"][0]["parameters"][2]["label"]),
        (&json!(2), &json!([22, 28]))
    );
    assert_eq!(column(&client.request("textDocument/completion", at(&path, 6, 9)).unwrap(), "label"), ["θ", "𝜔"]);
    let symbols = client.request("textDocument/documentSymbol", at(&path, 0, 0)).unwrap();
    assert_eq!(column(&symbols, "name"), ["𝜔max", "θ", "𝜔", "τ", "dynamics", "up"]);
    assert_eq!((&symbols[2]["range"], &symbols[2]["selectionRange"]), (&range(3, 0, 27), &range(3, 6, 8)));
    assert_eq!(column(&client.request("workspace/symbol", json!({ "query": "MAX" })).unwrap(), "name"), ["𝜔max"]);

    assert_eq!(client.request("textDocument/prepareRename", at(&path, 8, 26)), Ok(range(8, 21, 26)));
    let renamed = client.request("textDocument/rename", with(at(&path, 8, 26), "newName", json!("Ω"))).unwrap();
    assert_eq!(applied(&text, &renamed["changes"][uri(&path)]), PENDULUM.replace("𝜔max", "Ω"));

    client.edit(&path, &mut text, "    der (θ, 𝜔) =", "der(θ,𝜔)=");
    let options = json!({ "tabSize": 4, "insertSpaces": true });
    let edits = client.request("textDocument/formatting", with(at(&path, 0, 0), "options", options)).unwrap();
    assert_eq!(applied(&text, &edits), PENDULUM);
    client.stop();
}

#[test]
fn a_definition_in_the_standard_library_is_a_file_without_errors() {
    let folder = tempfile::tempdir().unwrap();
    let (mut client, path) = (without_builds(folder.path()), folder.path().join("spec.rav"));
    client.open(&path, PENDULUM);
    let found = client.request("textDocument/definition", at(&path, 6, 20)).unwrap();
    let copy = url::Url::parse(found["uri"].as_str().unwrap()).unwrap().to_file_path().unwrap();
    let library = read("stdlib/mechanics.rav");
    assert_eq!(read(&copy), library);
    assert_eq!(found["range"]["start"], position(&library, library.find("pendulum(").unwrap()));
    client.open(&copy, &library);
    client.open(&path, "");
    let published = client.wait_for("textDocument/publishDiagnostics", |own| own["diagnostics"] != json!([]));
    assert_eq!(published["uri"], uri(&path));
}

#[test]
fn a_used_file_is_checked_and_renamed_as_part_of_its_specs() {
    let folder = tempfile::tempdir().unwrap();
    let [first, second, walls] = ["a.rav", "b.rav", "parts/walls.rav"].map(|name| folder.path().join(name));
    let (spec, mut text) =
        (format!("{CART}use \"parts/../parts/walls.rav\"\n"), "obstacle end { x >= top - 0.5 }\n".to_owned());
    std::fs::create_dir(folder.path().join("parts")).unwrap();
    [(&first, &spec), (&second, &spec), (&walls, &text)]
        .iter()
        .for_each(|(path, text)| std::fs::write(path, text).unwrap());
    let mut client = without_builds(folder.path());
    client.open(&walls, &text);
    assert!(client.diagnostics().is_empty());
    let renamed = client.request("textDocument/rename", with(at(&walls, 0, 20), "newName", json!("end"))).unwrap();
    for (path, text) in [(&first, &spec), (&second, &spec), (&walls, &text)] {
        assert_eq!(applied(text, &renamed["changes"][uri(path)]), text.replace("top", "end"));
    }

    client.edit(&walls, &mut text, "top", "tip");
    assert_eq!(column(&json!(client.diagnostics()), "range"), [range(0, 20, 23)]);
    for path in [&first, &second] {
        std::fs::write(path, spec.replace("top", "tip")).unwrap();
    }
    client.notify("workspace/didChangeWatchedFiles", json!({ "changes": [] }));
    assert!(client.diagnostics().is_empty());

    client.open(&first, &spec.replace("top", "tip"));
    assert_eq!(client.request("textDocument/definition", at(&first, 10, 8)).unwrap()["uri"], uri(&walls));
    client.notify("textDocument/didClose", json!({ "textDocument": { "uri": uri(&walls) } }));
    let on_disk = client.wait_for("textDocument/publishDiagnostics", |own| own["diagnostics"] != json!([]));
    assert_eq!((&on_disk["uri"], &on_disk["diagnostics"][0]["range"]), (&json!(uri(&walls)), &range(0, 20, 23)));
}

#[test]
fn a_rename_reaches_closed_specs_that_share_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("parts/cart.rav", CART),
        ("parts/walls.rav", "obstacle end { x >= top - 0.5 }\n"),
        ("specs/open.rav", "use \"../parts/cart.rav\"\nconst half = top / 2\n"),
        ("specs/closed.rav", "use \"../parts/cart.rav\"\nuse \"../parts/walls.rav\"\nconst taken = top\n"),
        ("far/away/own.rav", &format!("{CART}use \"../../parts/walls.rav\"\n")),
    ]
    .map(|(name, text)| (folder.path().join(name), text.to_owned()));
    for (path, text) in &files {
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, text)).unwrap();
    }
    std::fs::write(folder.path().join("specs/unrelated.rav"), CART).unwrap();
    let (open, text) = &files[2];
    let mut client = without_builds(folder.path());
    client.open(open, text);
    let mut rename = |new: &str| client.request("textDocument/rename", with(at(open, 1, 14), "newName", json!(new)));
    let changes = &rename("length").unwrap()["changes"];
    assert_eq!(changes.as_object().unwrap().len(), files.len(), "{changes}");
    for (path, text) in &files {
        assert_eq!(applied(text, &changes[uri(path)]), text.replace("top", "length"));
    }
    assert!(rename("taken").unwrap_err().contains("closed.rav"));
    std::fs::write(&files[3].0, format!("{}const broken = (top", files[3].1)).unwrap();
    assert!(rename("length").unwrap_err().contains("closed.rav first"));
}

#[test]
fn bad_messages_get_errors_and_the_server_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    let (mut client, path) = (without_builds(folder.path()), folder.path().join("spec.rav"));
    assert_eq!(client.request("textDocument/hover", at(&path, 0, 0)), Ok(Value::Null));
    assert!(client.request("textDocument/hover", json!({})).unwrap_err().contains("textDocument"));
    assert!(client.request("rav/unknown", json!({})).unwrap_err().contains("rav/unknown"));
    client.edit(&path, &mut "a".to_owned(), "a", "b");
    assert!(client.wait_for("window/logMessage", |_| true)["message"].as_str().unwrap().contains("not open"));
    let unsaved =
        json!({ "uri": "untitled:Untitled-1", "languageId": "rav", "version": client.version, "text": "const 𝜔 = (" });
    client.notify("textDocument/didOpen", json!({ "textDocument": unsaved }));
    assert_eq!(client.diagnostics().len(), 1);
    client.open(&path, PENDULUM);
    for (line, character) in [(99, 0), (2, 999), (3, 7)] {
        assert!(client.request("textDocument/completion", at(&path, line, character)).unwrap().is_array());
    }
    client.stop();
}

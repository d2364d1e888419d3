// Starts `rav lsp`, and shows the results for the active spec.

import { execFile } from "node:child_process";
import * as vscode from "vscode";
import { LanguageClient, State } from "vscode-languageclient/node";
import { Panel } from "./panel";
import { choose, describe, outdated, type Results } from "./results";

let client: LanguageClient | undefined;

/** The server may spell an address otherwise than VS Code does. */
function respelt(uri: string): string {
  return vscode.Uri.parse(uri).toString();
}

function runs(command: string): Promise<boolean> {
  const cwd = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
  return new Promise((resolve) => execFile(command, ["--version"], { cwd }, (error) => resolve(error === null)));
}

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  let specs: Results[] = [];
  /** The addresses of the .rav files that were active, the latest first. */
  let visited: string[] = [];
  const holders = (): Results[] => specs.filter((results) => results.files.some((file) => file === visited[0]));
  const current = (): Results | undefined => choose(holders(), visited);

  const output = vscode.window.createOutputChannel("rav", { log: true });
  const status = vscode.window.createStatusBarItem(vscode.StatusBarAlignment.Left);
  status.command = "rav.showPicture";
  const panel = new Panel(context.extensionUri, (axes) => {
    void client?.sendNotification("rav/selectAxes", { uri: current()?.uri, axes });
  });

  function render(): void {
    const document = vscode.window.activeTextEditor?.document;
    if (document?.languageId === "rav") {
      visited = [...new Set([document.uri.toString(), ...visited])];
    }
    const results = current();
    if (results) {
      // A file's name must not turn into an icon.
      status.text = describe(results).replaceAll("$(", "\\$(");
      status.tooltip = holders().map(describe).sort().join("\n");
      status.show();
    } else {
      status.hide();
    }
    panel.update(results);
  }

  function withdraw({ uri }: { uri: string }): void {
    specs = specs.filter((results) => results.uri !== respelt(uri));
    render();
  }

  function receive(received: Results): void {
    const uri = respelt(received.uri);
    const results = { ...received, uri, files: received.files.map(respelt) };
    const document = vscode.workspace.textDocuments.find((open) => open.uri.toString() === uri);
    const isCurrent = results.version === null || results.version === document?.version;
    specs = [isCurrent ? results : outdated(results), ...specs.filter((other) => other.uri !== uri)];
    render();
  }

  function outdate({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    if (document.languageId === "rav" && contentChanges.length > 0) {
      specs = specs.map((results) => (results.files.includes(document.uri.toString()) ? outdated(results) : results));
      render();
    }
  }

  async function restart(): Promise<void> {
    await deactivate();
    const settings = vscode.workspace.getConfiguration("rav");
    const command = settings.get("path", "rav");
    if (!(await runs(command))) {
      void vscode.window.showErrorMessage("Cannot run rav. Install it, or give its place in the setting rav.path.");
      return;
    }
    client = new LanguageClient(
      "rav",
      { command, args: ["lsp"] },
      {
        documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "rav" })),
        initializationOptions: { build: settings.get("build", true), results: settings.get("build", true) },
        outputChannel: output,
      },
    );
    client.onNotification("rav/results", receive);
    client.onNotification("rav/withdrawResults", withdraw);
    client.onDidChangeState(({ newState }) => {
      specs = newState === State.Stopped ? [] : specs;
      render();
    });
    await client.start();
  }

  context.subscriptions.push(
    output,
    status,
    panel,
    vscode.commands.registerCommand("rav.showPicture", () => panel.reveal()),
    vscode.commands.registerCommand("rav.restart", restart),
    vscode.window.onDidChangeActiveTextEditor(render),
    vscode.workspace.onDidChangeTextDocument(outdate),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("rav") && restart()),
  );
  await restart();
}

export async function deactivate(): Promise<void> {
  if (client?.isRunning()) {
    await client.dispose();
  }
}

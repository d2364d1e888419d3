// Starts `rav lsp`, and shows the results for the active spec.

import { execFile } from "node:child_process";
import * as vscode from "vscode";
import { LanguageClient, State } from "vscode-languageclient/node";
import { Panel } from "./panel";
import { describe, outdated, type Results } from "./results";

let client: LanguageClient | undefined;

/** The server may spell an address otherwise than VS Code does. */
function holds(results: Results, uri: vscode.Uri | undefined): boolean {
  return results.files.some((file) => vscode.Uri.parse(file).toString() === uri?.toString());
}

function runs(command: string): Promise<boolean> {
  const cwd = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
  return new Promise((resolve) => execFile(command, ["--version"], { cwd }, (error) => resolve(error === null)));
}

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  /** The latest come first. */
  let specs: Results[] = [];
  let active: vscode.Uri | undefined;
  const current = (): Results | undefined => specs.find((results) => holds(results, active));

  const output = vscode.window.createOutputChannel("rav", { log: true });
  const status = vscode.window.createStatusBarItem(vscode.StatusBarAlignment.Left);
  status.command = "rav.showPicture";
  const panel = new Panel(context.extensionUri, (axes) => {
    void client?.sendNotification("rav/selectAxes", { uri: current()?.uri, axes });
  });

  function render(): void {
    const document = vscode.window.activeTextEditor?.document;
    active = document?.languageId === "rav" ? document.uri : active;
    const results = current();
    if (results) {
      status.text = `rav: ${describe(results)}`;
      status.show();
    } else {
      status.hide();
    }
    panel.update(results);
  }

  function receive(results: Results): void {
    const uri = vscode.Uri.parse(results.uri).toString();
    const document = vscode.workspace.textDocuments.find((open) => open.uri.toString() === uri);
    const isCurrent = results.version === null || results.version === document?.version;
    specs = [isCurrent ? results : outdated(results), ...specs.filter((other) => other.uri !== results.uri)];
    render();
  }

  function outdate({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    if (document.languageId === "rav" && contentChanges.length > 0) {
      specs = specs.map((results) => (holds(results, document.uri) ? outdated(results) : results));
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

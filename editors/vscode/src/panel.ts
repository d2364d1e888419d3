// The panel beside the editor. Its page holds none of the user's text, which arrives in messages.

import * as vscode from "vscode";
import type { Axes, Results } from "./results";

export class Panel implements vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  private results: Results | undefined;

  constructor(
    private readonly root: vscode.Uri,
    private readonly selectAxes: (axes: Axes) => void,
  ) {}

  reveal(): void {
    if (this.panel) {
      this.panel.reveal(undefined, true);
      return;
    }
    const place = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
    const options = { enableScripts: true, localResourceRoots: [this.root] };
    this.panel = vscode.window.createWebviewPanel("rav.picture", "Certified sets", place, options);
    this.panel.onDidDispose(() => {
      this.panel = undefined;
    });
    this.panel.webview.onDidReceiveMessage((message: Axes | "ready") =>
      message === "ready" ? this.update(this.results) : this.selectAxes(message),
    );
    this.panel.webview.html = this.page(this.panel.webview);
  }

  update(results: Results | undefined): void {
    this.results = results;
    void this.panel?.webview.postMessage({ results });
  }

  dispose(): void {
    this.panel?.dispose();
  }

  private page(webview: vscode.Webview): string {
    const address = (path: string): vscode.Uri => webview.asWebviewUri(vscode.Uri.joinPath(this.root, path));
    const policy = `default-src 'none'; style-src ${webview.cspSource}; script-src ${webview.cspSource}`;
    return `<!DOCTYPE html>
      <html lang="en">
        <head>
          <meta http-equiv="Content-Security-Policy" content="${policy}">
          <link rel="stylesheet" href="${address("media/picture.css")}">
        </head>
        <body>
          <p id="headline" role="status"></p>
          <figure id="figure" hidden>
            <div class="axis up"><span id="low1"></span><select id="axis1" aria-label="Upward"></select><span id="high1"></span></div>
            <canvas id="canvas" width="1000" height="1000" role="img" aria-label="The certified sets"></canvas>
            <div class="axis right"><span id="low0"></span><select id="axis0" aria-label="Rightward"></select><span id="high0"></span></div>
            <figcaption><ul id="legend"></ul><p id="caption"></p></figcaption>
          </figure>
          <script src="${address("dist/webview.js")}"></script>
        </body>
      </html>`;
  }
}

// Installs rav.vsix in code-server, and edits a spec in Chromium. Both, `rav` and Node.js 22 must be on the path.
// With SCREENSHOT set to a file's name, it also takes the picture for the docs.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { chromium } from "playwright-core";

const find = (program) => execFileSync("which", [program], { encoding: "utf8" }).trim();

const SETTINGS = {
  "rav.path": find("rav"),
  // The built-in extensions send telemetry whatever the server's flags say.
  "telemetry.telemetryLevel": "off",
  "git.enabled": false,
  "workbench.startupEditor": "none",
  "workbench.colorTheme": "Default Dark Modern",
  "workbench.activityBar.location": "hidden",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "window.commandCenter": false,
  "window.title": "rav",
  "editor.minimap.enabled": false,
  "breadcrumbs.enabled": false,
  "chat.disableAIFeatures": true,
  "extensions.autoCheckUpdates": false,
  "extensions.ignoreRecommendations": true,
};

/** Serves a folder that holds robot.rav on a free local port, and gives the address that opens it. */
async function serve(context) {
  const home = mkdtempSync(join(tmpdir(), "rav-"));
  const [folder, data] = [join(home, "specs"), join(home, "data")];
  cpSync("../../examples/robot.rav", join(folder, "robot.rav"));
  for (const scope of ["User", "Machine"]) {
    mkdirSync(join(data, scope), { recursive: true });
    writeFileSync(join(data, scope, "settings.json"), JSON.stringify(SETTINGS));
  }
  const places = [
    "--config",
    join(home, "config.yaml"),
    "--user-data-dir",
    data,
    "--extensions-dir",
    join(home, "ext"),
  ];
  const env = { ...process.env, EXTENSIONS_GALLERY: "{}", XDG_CACHE_HOME: home };
  execFileSync("code-server", [...places, "--install-extension", "rav.vsix"], { env });
  const quiet = ["--disable-telemetry", "--disable-update-check", "--disable-workspace-trust"];
  const local = ["--auth", "none", "--bind-addr", "127.0.0.1:0"];
  // It gets a process group of its own, since the command may be a script that starts others.
  const server = spawn("code-server", [...places, ...quiet, ...local], { env, detached: true });
  context.after(async () => {
    process.kill(-server.pid);
    await once(server, "exit");
    rmSync(home, { recursive: true, maxRetries: 5 });
  });
  for await (const line of createInterface(server.stdout)) {
    const address = line.match(/http:\/\/127\.0\.0\.1:\d+/);
    if (address) {
      return `${address}/?folder=${encodeURIComponent(folder)}`;
    }
  }
  throw new Error("code-server did not start");
}

async function open(context) {
  const executablePath = find("chromium");
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  context.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 2000, height: 800 }, colorScheme: "dark" });
  page.setDefaultTimeout(30_000);
  await page.route(
    (url) => url.hostname !== "127.0.0.1",
    (route) => route.abort(),
  );
  await page.goto(await serve(context));
  await page.getByRole("treeitem", { name: "robot.rav" }).dblclick();
  return page;
}

test("the packaged extension follows edits", { timeout: 240_000 }, async (context) => {
  const page = await open(context);
  const panel = page.frameLocator("iframe.webview").frameLocator("#active-frame");
  const line = (text) => page.locator(".view-line", { hasText: text });
  const colourAt = (x, y) =>
    panel.locator("canvas").evaluate(
      (canvas, at) => {
        return canvas
          .getContext("2d")
          .getImageData(at.x * canvas.width, (1 - at.y) * canvas.height, 1, 1)
          .data.join();
      },
      { x, y },
    );
  const append = async (text) => {
    await line("const speed").click();
    await page.keyboard.press("Control+End");
    await page.keyboard.insertText(text);
  };

  await page.locator(".statusbar-item", { hasText: "robot.rav: proven" }).click();
  await page.keyboard.press("Control+B");
  await panel.getByText(/^robot.rav: proven · .*reach the goal/).waitFor();
  await line(/obstacle\sshelf.*blocks\s4,000\sof\s80,000\scells/).waitFor();
  const obstacle = await colourAt(0.35, 0.2);
  assert.notEqual(await colourAt(0.55, 0.75), obstacle);

  await append("obstacle pillar { (x - 5.5)^2 + (y - 7.5)^2 <= 0.5 }\n");
  await line(/obstacle\spillar.*blocks/).waitFor();
  await panel.getByText(/^robot.rav: proven/).waitFor();
  assert.equal(await colourAt(0.55, 0.75), obstacle);
  if (process.env.SCREENSHOT) {
    await line(/goal\sdock.*within.*steps/).waitFor();
    await line("next x").getByText("speed").hover();
    await page.locator(".monaco-hover", { hasText: "const speed" }).waitFor();
    await page.screenshot({ path: process.env.SCREENSHOT });
  }

  await append("obstacle gate { y in [5, 6] and ");
  await panel.getByText("the spec has errors").waitFor();
  await panel.locator("figure.stale").waitFor();
  await page.keyboard.insertText("x >= 0 ");
  await panel.getByText(/^robot.rav: unproven/).waitFor();
  await page.locator(".squiggly-error").first().waitFor();

  await panel.getByLabel("Upward").selectOption({ label: "heading" });
  await panel.getByText("Colours mix over all values of y.").waitFor();
});

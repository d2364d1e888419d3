// Runs the TextMate grammar in the engine that VS Code uses.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { test } from "node:test";
import oniguruma from "vscode-oniguruma";
import textmate from "vscode-textmate";

const require = createRequire(import.meta.url);
await oniguruma.loadWASM(readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
const registry = new textmate.Registry({ onigLib: oniguruma, loadGrammar: () => require("../syntaxes/rav.json") });
const grammar = await registry.loadGrammar("source.rav");

function scope(line, word) {
  const token = grammar.tokenizeLine(line).tokens.find(({ endIndex }) => endIndex > line.indexOf(word));
  return token.scopes.at(-1);
}

test("words get their scopes", () => {
  for (const [line, word, expected] of [
    ["state θ2 in [0, 2 * pi] periodic", "2 in", "variable.other"],
    ["state θ in [0, 1e-3] periodic", "-3", "constant.numeric"],
    ["state θ in [0, 2 * pi] periodic", "periodic", "keyword.control"],
    ["    next (x, y) = f(x)", "next", "storage.type"],
    ["    next <= start", "next", "variable.other"],
    ["    start <= 1", "start", "variable.other"],
    ['use "a // b.rav" // c', "b.rav", "string.quoted.double"],
    ['use "a // b.rav" // c', "c", "comment.line.double-slash"],
  ]) {
    assert.equal(scope(line, word), `${expected}.rav`, line);
  }
});

test("every item has a snippet and a keyword's colour", () => {
  const glossary = readFileSync(new URL("../../../src/ide/glossary.txt", import.meta.url), "utf8");
  const snippets = Object.values(require("../snippets.json")).map(({ prefix }) => prefix.split(" ")[0]);
  const items = [...glossary.matchAll(/^item \| ((\w+).*?) \|/gm)];
  assert.ok(items.length > 15);
  for (const [, usage, keyword] of items) {
    assert.match(scope(usage, keyword), /^(storage|keyword)/, usage);
    assert.ok(keyword === "use" || snippets.includes(keyword), keyword);
  }
});

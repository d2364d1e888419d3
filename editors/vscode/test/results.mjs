// What the status bar says when several specs share a file.

import assert from "node:assert/strict";
import { test } from "node:test";
import { buildSync } from "esbuild";

const [bundle] = buildSync({ entryPoints: ["src/results.ts"], format: "esm", write: false }).outputFiles;
const { choose, describe } = await import(`data:text/javascript,${encodeURIComponent(bundle.text)}`);

const refuted = { uri: "file:///specs/refuted.rav", stage: "violated", headline: "" };
const repaired = { uri: "file:///specs/repaired%201.rav", stage: "proven", headline: "all is well" };
const shared = "file:///specs/robot.rav";

test("the choice follows the user, and not the order of arrival", () => {
  for (const holders of [
    [refuted, repaired],
    [repaired, refuted],
  ]) {
    assert.equal(choose(holders, [shared]), refuted);
    assert.equal(choose(holders, [shared, repaired.uri, refuted.uri]), repaired);
  }
  assert.equal(choose([], [shared, repaired.uri]), undefined);
});

test("a verdict comes with its spec's name", () => {
  assert.equal(describe(refuted), "refuted.rav: violated");
  assert.equal(describe(repaired), "repaired 1.rav: proven · all is well");
});

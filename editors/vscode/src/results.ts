// The parameters of the server's `rav/results`, which docs/editors.md describes.

export type Axes = [number, number];

export interface Picture {
  states: string[];
  axes: Axes;
  edges: [number[], number[]];
  /** Row by row from the bottom: the percentages with status 0 to 3, and in obstacles. */
  pixels: number[][];
}

export interface Results {
  uri: string;
  version: number | null;
  files: string[];
  stage: "invalid" | "building" | "proving" | "proven" | "unproven" | "violated";
  headline: string;
  picture: Picture | null;
}

/** What is known of a spec whose text has changed since. */
export function outdated(results: Results): Results {
  return { ...results, stage: "building", headline: "", picture: null };
}

/**
 * The results to show for a file, among those of the specs that hold it. The order of arrival plays no part.
 * `visited` has the addresses of the files that the user looked at, the latest first.
 */
export function choose(holders: Results[], visited: string[]): Results | undefined {
  const latest = visited.map((uri) => holders.find((results) => results.uri === uri)).find(Boolean);
  return latest ?? [...holders].sort((a, b) => a.uri.localeCompare(b.uri))[0];
}

export function describe({ uri, stage, headline }: Results): string {
  const name = decodeURIComponent(uri.slice(uri.search(/[^/:]*$/)));
  const words =
    { invalid: "the spec has errors", building: "building…", proving: "proving…" }[stage as string] ?? stage;
  return headline ? `${name}: ${words} · ${headline}` : `${name}: ${words}`;
}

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

export function describe({ stage, headline }: Results): string {
  const words =
    { invalid: "the spec has errors", building: "building…", proving: "proving…" }[stage as string] ?? stage;
  return headline ? `${words} · ${headline}` : words;
}

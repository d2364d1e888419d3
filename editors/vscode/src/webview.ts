// Draws the picture, inside the panel.

import { type Axes, describe, type Picture, type Results } from "./results";

declare function acquireVsCodeApi(): { postMessage(message: Axes | "ready"): void };
const editor = acquireVsCodeApi();

/** In the order of a pixel's percentages. The colours stay apart for colour-blind readers. */
const KINDS = [
  { label: "not certified", colour: [238, 238, 238] },
  { label: "stays safe", colour: [230, 159, 0] },
  { label: "reaches the goal", colour: [0, 114, 178] },
  { label: "goal", colour: [0, 190, 130] },
  { label: "obstacle", colour: [45, 45, 45] },
] as const;
const SIDES = [0, 1] as const;

function element<T extends HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

const canvas = element<HTMLCanvasElement>("canvas");
const menus = SIDES.map((side) => element<HTMLSelectElement>(`axis${side}`));
let shown: { uri: string; picture: Picture } | undefined;

function blend(pixel: number[]): string {
  const channel = (at: 0 | 1 | 2): number =>
    KINDS.reduce((sum, kind, index) => sum + (kind.colour[at] * (pixel[index] ?? 0)) / 100, 0);
  return `rgb(${channel(0)} ${channel(1)} ${channel(2)})`;
}

/** The edges on a scale from 0 to `length`. */
function scaled(edges: number[], length: number): number[] {
  const [low = 0, high = 1] = [edges[0], edges.at(-1)];
  return edges.map((edge) => Math.round((length * (edge - low)) / (high - low)));
}

function draw({ states, axes, edges, pixels }: Picture): void {
  const context = canvas.getContext("2d") as CanvasRenderingContext2D;
  const [xs, ys] = [scaled(edges[0], canvas.width), scaled(edges[1], canvas.height)];
  pixels.forEach((pixel, index) => {
    const [left = 0, right = 0] = xs.slice(index % (xs.length - 1));
    const [bottom = 0, top = 0] = ys.slice(Math.floor(index / (xs.length - 1)));
    context.fillStyle = blend(pixel);
    context.fillRect(left, canvas.height - top, right - left, top - bottom);
  });
  for (const side of SIDES) {
    const tick = (edge: number | undefined): string => String(Number(edge?.toPrecision(4)));
    element(`low${side}`).textContent = tick(edges[side][0]);
    element(`high${side}`).textContent = tick(edges[side].at(-1));
    menus[side]?.replaceChildren(...states.map((name, state) => new Option(name, "", false, state === axes[side])));
  }
  element("figure").classList.toggle("line", states.length === 1);
  const others = states.filter((_, state) => !axes.includes(state));
  element("caption").textContent = others.length > 0 ? `Colours mix over all values of ${others.join(", ")}.` : "";
}

window.addEventListener("message", ({ data: { results } }: MessageEvent<{ results?: Results }>) => {
  element("headline").textContent = results ? describe(results) : "Open a spec, with background builds on.";
  if (results?.picture) {
    shown = { uri: results.uri, picture: results.picture };
    draw(results.picture);
  }
  // Until the next picture comes, the last one stays, greyed out.
  const isPending = results?.uri === shown?.uri && (results?.stage === "building" || results?.stage === "invalid");
  element("figure").hidden = !results?.picture && !isPending;
  element("figure").classList.toggle("stale", !results?.picture);
});

menus.forEach((menu, side) => {
  menu.addEventListener("change", () => {
    const [right = 0, up = 0] = shown?.picture.axes ?? [];
    const wanted: Axes = side === 0 ? [menu.selectedIndex, up] : [right, menu.selectedIndex];
    editor.postMessage(wanted[0] === wanted[1] ? [up, right] : wanted);
  });
});

for (const { label, colour } of KINDS) {
  const entry = element("legend").appendChild(document.createElement("li"));
  entry.textContent = label;
  entry.style.setProperty("--colour", `rgb(${colour.join(" ")})`);
}
editor.postMessage("ready");

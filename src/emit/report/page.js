// Draws the report from the JSON beside it. Text goes in as text nodes only, so none can become markup.

/** @typedef {[number, number]} Pair */
/** @typedef {[number, number, number]} Colour */
/** @typedef {{axes: Pair, size: number, layers: string[]}} View */
/** @typedef {{cuts: number[][], strides: number[], kinds: string}} Cells */
/** @typedef {{name: string, ranges: Pair[], views: View[]}} Region */
/** @typedef {{name: string, labels: number[], views: View[]}} Labels */
/** @typedef {{level: number, share: number, quadratic_share: number, simulated_share: number, equilibrium: number[]}} Attractor */
/** @typedef {{share: number, boxes: number, labels: Record<string, number>}} Stable */
/**
 * @typedef {{verdict: string, states: string[], inputs: string[], max_steps: number, reaching_share: number,
 *   cells: Record<"total" | "obstacle" | "goal" | "safe" | "reaching", number>,
 *   networks?: {count: number, hidden: number[], precision: string}, counterexample?: {states: number[][]},
 *   lyapunov: Record<string, Attractor>, stability: Record<string, Stable>}} Summary
 */
/**
 * @type {{summary: Summary, files: string[], messages: string[], assumptions: string[], ranges: Pair[],
 *   periodic: boolean[], cells: Cells | null, trajectories: number[][][], regions: Region[], labels: Labels[]}}
 */
const report = JSON.parse(document.getElementById("data")?.textContent ?? "");
const { summary } = report;

const [WIDTH, HEIGHT, LEFT, BOTTOM, EDGE] = [720, 560, 58, 46, 12];
const [PLOT_WIDTH, PLOT_HEIGHT] = [WIDTH - LEFT - EDGE, HEIGHT - BOTTOM - EDGE];
/** @type {Colour} */
const BLANK = [246, 247, 249];
/** @type {Colour} */
const INK = [28, 36, 48];
/** For each kind of cell: its name, its colour, and its place from worst to best. @type {[string, Colour, number][]} */
const KINDS = [
  ["no guarantee", BLANK, 1],
  ["stays safe", [120, 178, 232], 3],
  ["reaches the goal", [88, 184, 136], 5],
  ["in the goal", [244, 190, 56], 6],
  ["obstacle", [66, 74, 86], 0],
  ["partly safe", [196, 220, 244], 2],
  ["partly reaches the goal", [178, 224, 200], 4],
];
/** @type {Colour[]} */
const PALETTE = [
  [166, 206, 227],
  [230, 159, 0],
  [0, 158, 115],
  [213, 94, 0],
  [0, 114, 178],
  [204, 121, 167],
  [240, 228, 66],
  [117, 84, 170],
  [140, 86, 75],
  [130, 130, 130],
];

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Rounded down, so that it never claims too much. @param {number} share */
const percent = (share) => `${Math.floor(share * 1e4 + 1e-9) / 100}%`;
/** @param {number} value */
const short = (value) => String(Number(value.toPrecision(4)));
/** @param {number} value */
const count = (value) => value.toLocaleString("en-US");
/** @param {string[][]} rows */
const table = (rows) =>
  make("table", {}, ...rows.map((row) => make("tr", {}, ...row.map((cell) => make("td", {}, cell)))));
/** @param {Colour} from @param {Colour} to @param {number} share @returns {Colour} */
const blend = ([r, g, b], [R, G, B], share) => [r + (R - r) * share, g + (G - g) * share, b + (B - b) * share];

/** @param {[string, Colour][]} entries */
function legend(entries) {
  const line = (/** @type {[string, Colour]} */ [name, colour]) => {
    const swatch = make("span", { className: "swatch" });
    swatch.style.background = `rgb(${colour.join(" ")})`;
    return make("div", {}, swatch, name);
  };
  return make("div", {}, ...entries.map(line));
}

/** @param {string} runs @param {number} length */
function unpack(runs, length) {
  const [packed, bytes] = [atob(runs), new Uint8Array(length)];
  for (let at = 0, end = 0; at < packed.length; ) {
    const [value, start] = [packed.charCodeAt(at++), end];
    for (let scale = 1, group = 128; group >= 128; scale *= 128) {
      group = packed.charCodeAt(at++);
      end += (group % 128) * scale;
    }
    bytes.fill(value, start, end);
  }
  return bytes;
}

/** @param {string} name @param {string[]} options @param {number} chosen */
function choice(name, options, chosen = 0) {
  const select = make("select", { name }, ...options.map((text) => make("option", {}, text)));
  select.selectedIndex = chosen;
  return { select, label: make("label", {}, name, select) };
}

/** A canvas with axes, and beside it the controls, which redraw it. */
class Figure {
  /** @param {string} title @param {Node[]} introduction */
  constructor(title, ...introduction) {
    this.canvas = make("canvas", { width: 2 * WIDTH, height: 2 * HEIGHT, role: "img", ariaLabel: title });
    this.pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    this.pen.scale(2, 2);
    this.side = make("div", { className: "side" });
    this.reading = make("output", {}, "\u00a0");
    /** @type {Pair} */
    this.axes = [0, 0];
    /** @type {Pair[]} */
    this.ranges = [];
    const figure = make("div", { className: "figure" }, this.canvas, this.side);
    document
      .querySelector("main")
      ?.append(make("section", {}, make("h2", {}, title), ...introduction, figure, this.reading));
  }

  /** @param {() => void} draw */
  follow(draw) {
    this.side.addEventListener("input", draw);
    draw();
  }

  /**
   * `colour` and `describe` take a place in the plot, as shares of its width and height.
   * @param {Pair} axes @param {Pair[]} ranges
   * @param {(x: number, y: number) => Colour} colour @param {(x: number, y: number) => string} describe
   */
  paint(axes, ranges, colour, describe) {
    [this.axes, this.ranges] = [axes, axes.map((axis) => ranges[axis])];
    const [pen, image] = [this.pen, new ImageData(PLOT_WIDTH, PLOT_HEIGHT)];
    for (let row = 0, at = 0; row < PLOT_HEIGHT; row++) {
      for (let column = 0; column < PLOT_WIDTH; column++) {
        const [red, green, blue] = colour((column + 0.5) / PLOT_WIDTH, 1 - (row + 0.5) / PLOT_HEIGHT);
        image.data[at++] = red;
        image.data[at++] = green;
        image.data[at++] = blue;
        image.data[at++] = 255;
      }
    }
    const picture = new OffscreenCanvas(PLOT_WIDTH, PLOT_HEIGHT);
    picture.getContext("2d")?.putImageData(image, 0, 0);
    pen.clearRect(0, 0, WIDTH, HEIGHT);
    pen.imageSmoothingEnabled = false;
    pen.drawImage(picture, LEFT, EDGE);
    Object.assign(pen, {
      strokeStyle: "#8c959f",
      lineWidth: 1,
      fillStyle: "#1c2430",
      font: "13px system-ui, sans-serif",
    });
    pen.strokeRect(LEFT, EDGE, PLOT_WIDTH, PLOT_HEIGHT);
    const sides = axes[0] === axes[1] ? [0] : [0, 1];
    for (const side of sides) this.drawAxis(side);
    this.canvas.onpointermove = ({ offsetX, offsetY }) => {
      const scale = WIDTH / this.canvas.clientWidth;
      const shares = [(offsetX * scale - LEFT) / PLOT_WIDTH, 1 - (offsetY * scale - EDGE) / PLOT_HEIGHT];
      const value = (/** @type {number} */ side) =>
        this.ranges[side][0] * (1 - shares[side]) + this.ranges[side][1] * shares[side];
      const place = sides.map((side) => `${summary.states[axes[side]]} = ${short(value(side))}`).join(", ");
      const isInside = shares.every((share) => share >= 0 && share < 1);
      this.reading.value = isInside ? `${place}: ${describe(shares[0], shares[1])}` : "\u00a0";
    };
  }

  /** @param {number} side @param {number} value */
  position(side, value) {
    const share = (value - this.ranges[side][0]) / (this.ranges[side][1] - this.ranges[side][0]);
    return side === 0 ? LEFT + share * PLOT_WIDTH : EDGE + (1 - share) * PLOT_HEIGHT;
  }

  /** @param {number} side */
  drawAxis(side) {
    const [pen, [lo, hi]] = [this.pen, this.ranges[side]];
    const unit = 10 ** Math.floor(Math.log10((hi - lo) / 8));
    const step = unit * ([1, 2, 5].find((factor) => (hi - lo) / (unit * factor) <= 10) ?? 10);
    Object.assign(pen, { textAlign: side === 0 ? "center" : "right", textBaseline: "middle" });
    for (let tick = 0; tick <= 10 && (Math.ceil(lo / step) + tick) * step <= hi; tick++) {
      const value = (Math.ceil(lo / step) + tick) * step;
      const [text, at] = [String(Number(value.toPrecision(10))), this.position(side, value)];
      pen.fillText(text, side === 0 ? at : LEFT - 6, side === 0 ? HEIGHT - BOTTOM + 13 : at);
    }
    pen.save();
    pen.textAlign = "center";
    pen.translate(side === 0 ? LEFT + PLOT_WIDTH / 2 : 10, side === 0 ? HEIGHT - 10 : EDGE + PLOT_HEIGHT / 2);
    pen.rotate((-side * Math.PI) / 2);
    pen.fillText(summary.states[this.axes[side]], 0, 0);
    pen.restore();
  }

  /** A line from a dot. With one state, time runs upward. @param {number[][]} states @param {string} colour */
  trace(states, colour, width = 1.2) {
    const [pen, axes] = [this.pen, this.axes];
    const place = (/** @type {number} */ step) =>
      /** @type {Pair} */ ([
        this.position(0, states[step][axes[0]]),
        axes[0] === axes[1]
          ? EDGE + PLOT_HEIGHT * (1 - (step + 1) / (states.length + 1))
          : this.position(1, states[step][axes[1]]),
      ]);
    const jumps = (/** @type {number} */ step, /** @type {number} */ axis) =>
      report.periodic[axis] &&
      Math.abs(states[step][axis] - states[step - 1][axis]) > (report.ranges[axis][1] - report.ranges[axis][0]) / 2;
    Object.assign(pen, { strokeStyle: colour, fillStyle: colour, lineWidth: width, lineJoin: "round" });
    pen.beginPath();
    for (const step of states.keys()) {
      pen[step === 0 || axes.some((axis) => jumps(step, axis)) ? "moveTo" : "lineTo"](...place(step));
    }
    pen.stroke();
    pen.beginPath();
    pen.arc(...place(0), 2 + width, 0, 2 * Math.PI);
    pen.fill();
  }
}

/**
 * The kinds over two axes. Each other axis is at the cell in `slice`, or at its best cell where that is -1.
 * @param {Cells} cells @param {Uint8Array} kinds @param {Pair} axes @param {number[]} slice
 */
function project({ cuts, strides }, kinds, axes, slice) {
  const [columns, rows] = [cuts[axes[0]].length - 1, axes[0] === axes[1] ? 1 : cuts[axes[1]].length - 1];
  const merits = Uint8Array.from(KINDS, (kind) => kind[2]);
  const shown = new Uint8Array(columns * rows).fill(merits.indexOf(0));
  /** @param {number} axis @param {number} first */
  const visit = (axis, first) => {
    if (axes.includes(axis)) {
      visit(axis + 1, first);
    } else if (axis < cuts.length) {
      const [from, to] = slice[axis] < 0 ? [0, cuts[axis].length - 2] : [slice[axis], slice[axis]];
      for (let index = from; index <= to; index++) visit(axis + 1, first + index * strides[axis]);
    } else {
      for (let row = 0, pixel = 0; row < rows; row++) {
        for (
          let column = 0, cell = first + row * strides[axes[1]];
          column < columns;
          column++, pixel++, cell += strides[axes[0]]
        ) {
          if (merits[kinds[cell]] > merits[shown[pixel]]) shown[pixel] = kinds[cell];
        }
      }
    }
  };
  visit(0, 0);
  return shown;
}

/** For each of `pixels` across an axis, its cell. @param {number[]} cuts @param {number} pixels */
function cellsAcross(cuts, pixels) {
  let cell = 0;
  return Array.from({ length: pixels }, (_, pixel) => {
    while (cuts[cell + 1] <= cuts[0] + ((cuts[cuts.length - 1] - cuts[0]) * (pixel + 0.5)) / pixels) cell++;
    return cell;
  });
}

/** @param {Cells} cells */
function showCells(cells) {
  const { total, obstacle, goal, safe, reaching } = summary.cells;
  const rows = [["cells", `${count(total)}: ${count(obstacle)} obstacle, ${count(goal)} goal, ${count(safe)} safe`]];
  if (goal > 0) {
    rows.push([
      "reaching",
      `${count(reaching)} cells, ${percent(summary.reaching_share)} of the safe volume, within ${summary.max_steps} steps`,
    ]);
  }
  if (summary.networks) {
    rows.push([
      "networks",
      `${count(summary.networks.count)} in ${summary.networks.precision}, with hidden layers [${summary.networks.hidden.join(", ")}]`,
    ]);
  }
  const [figure, kinds, states] = [new Figure("Controller", table(rows)), unpack(cells.kinds, total), summary.states];
  const sides = [choice("rightward", states, 0), choice("upward", states, Math.min(1, states.length - 1))];
  const sliders = states.map((name, axis) => {
    const [input, text] = [
      make("input", { type: "range", name, min: "-1", max: String(cells.cuts[axis].length - 2) }),
      make("span", {}),
    ];
    input.value = "-1";
    return { input, text, label: make("label", {}, text, input) };
  });
  const traces = make("input", { type: "checkbox", name: "trajectories", checked: true });
  const present = KINDS.filter((_, kind) => kinds.includes(kind));
  figure.side.append(
    ...sides.map((side) => side.label).filter(() => states.length > 1),
    ...sliders.map((slider) => slider.label),
    make("label", {}, traces, "simulated trajectories"),
    legend(present.map(([name, colour]) => [name, colour])),
    ...(summary.counterexample ? [legend([["counterexample", [207, 34, 46]]])] : []),
  );
  figure.follow(() => {
    const axes = /** @type {Pair} */ (sides.map((side) => side.select.selectedIndex));
    if (axes[0] === axes[1] && states.length > 1) {
      // The choice that did not just change takes the other's old axis.
      const stale = Number(axes[1] === figure.axes[1]);
      sides[stale].select.selectedIndex = axes[stale] = figure.axes[1 - stale];
    }
    const slice = sliders.map(({ input }) => input.valueAsNumber);
    sliders.forEach(({ text, label }, axis) => {
      const ends = cells.cuts[axis].slice(slice[axis], slice[axis] + 2).map(short);
      text.textContent =
        slice[axis] < 0 ? `${states[axis]}: the best of all` : `${states[axis]} in [${ends.join(", ")})`;
      label.style.display = axes.includes(axis) ? "none" : "";
    });
    const [shown, columns] = [project(cells, kinds, axes, slice), cells.cuts[axes[0]].length - 1];
    const [across, up] = [
      cellsAcross(cells.cuts[axes[0]], PLOT_WIDTH),
      cellsAcross(axes[0] === axes[1] ? [0, 1] : cells.cuts[axes[1]], PLOT_HEIGHT),
    ];
    /** @param {number} x @param {number} y */
    const kind = (x, y) => KINDS[shown[up[Math.floor(y * PLOT_HEIGHT)] * columns + across[Math.floor(x * PLOT_WIDTH)]]];
    const ranges = cells.cuts.map((cuts) => /** @type {Pair} */ ([cuts[0], cuts[cuts.length - 1]]));
    figure.paint(
      axes,
      ranges,
      (x, y) => kind(x, y)[1],
      (x, y) => kind(x, y)[0],
    );
    for (const states of traces.checked ? report.trajectories : []) figure.trace(states, "#14304fb0");
    if (summary.counterexample) figure.trace(summary.counterexample.states, "#cf222e", 2.5);
  });
}

/** Adds a choice among `views`, and gives the chosen one. @param {Figure} figure @param {View[]} views */
function chooseView(figure, views) {
  const { select, label } = choice(
    "states",
    views.map(({ axes }) => axes.map((axis) => summary.states[axis]).join(" and ")),
  );
  if (views.length > 1) figure.side.append(label);
  return () => {
    const { axes, size, layers } = views[select.selectedIndex];
    /** @param {number} x @param {number} y */
    const pixel = (x, y) => Math.floor(y * size) * size + Math.floor(x * size);
    return { axes, size, pixel, layers: layers.map((runs) => unpack(runs, size * size)) };
  };
}

/** Between the centres of the four nearest pixels. @param {Uint8Array} layer @param {number} size @param {number} x @param {number} y */
function interpolate(layer, size, x, y) {
  const [across, up] = [
    Math.min(Math.max(x * size - 0.5, 0), size - 1.001),
    Math.min(Math.max(y * size - 0.5, 0), size - 1.001),
  ];
  const [at, right, top] = [Math.floor(up) * size + Math.floor(across), across % 1, up % 1];
  return (
    (layer[at] * (1 - right) + layer[at + 1] * right) * (1 - top) +
    (layer[at + size] * (1 - right) + layer[at + size + 1] * right) * top
  );
}

/** @param {Region} region */
function showRegion({ name, ranges, views }) {
  const { level, share, quadratic_share, simulated_share, equilibrium } = summary.lyapunov[name];
  const figure = new Figure(
    `Region of attraction ${name}`,
    table([
      ["proven", level > 0 ? `${percent(share)} of the range, where v is at most ${short(level)}` : "nothing"],
      ["quadratic", `${percent(quadratic_share)} of the range`],
      ["simulated", `${percent(simulated_share)} of the range converges`],
      ["equilibrium", equilibrium.map((value, axis) => `${summary.states[axis]} = ${short(value)}`).join(", ")],
    ]),
  );
  const [chosen, outline] = [
    chooseView(figure, views),
    make("input", { type: "checkbox", name: "quadratic", checked: true }),
  ];
  const [proven, simulated] = /** @type {Colour[]} */ ([
    [88, 184, 136],
    [250, 214, 150],
  ]);
  figure.side.append(
    make("label", {}, outline, "the quadratic's region"),
    legend([
      ["proven, in bands of v", proven],
      ["converges in simulation only", simulated],
      ["the quadratic's edge", INK],
    ]),
    make("p", { className: "note" }, equilibrium.length > 2 ? "The other states are at the equilibrium." : ""),
  );
  figure.follow(() => {
    const { axes, size, layers } = chosen();
    /** @param {number} layer @param {number} x @param {number} y */
    const at = (layer, x, y) => interpolate(layers[layer], size, x, y);
    /** @param {number} x @param {number} y */
    const isEdge = (x, y) =>
      at(1, x, y) <= 100 !== at(1, x + 0.002, y) <= 100 || at(1, x, y) <= 100 !== at(1, x, y + 0.003) <= 100;
    /** @param {number} x @param {number} y */
    const colour = (x, y) => {
      if (outline.checked && isEdge(x, y)) return INK;
      if (at(0, x, y) <= 100) return blend([22, 112, 78], proven, Math.min(Math.floor(at(0, x, y) / 20), 4) / 4);
      return at(2, x, y) > 0.5 ? simulated : BLANK;
    };
    figure.paint(axes, ranges, colour, (x, y) =>
      at(0, x, y) <= 100 ? `v is about ${short((level * at(0, x, y)) / 100)}` : "not proven",
    );
    figure.trace([equilibrium], "#fff");
  });
}

/** @param {Labels} claim */
function showLabels({ name, labels, views }) {
  const stable = summary.stability[name];
  const figure = new Figure(
    `Stable labels ${name}`,
    table([["proven", `${percent(stable.share)} of the range, in ${count(stable.boxes)} boxes`]]),
  );
  const [chosen, mode] = [chooseView(figure, views), choice("show", ["labels", "box density"])];
  const legends = [
    legend([
      ...labels.map(
        (label, index) =>
          /** @type {[string, Colour]} */ ([`label ${label}: ${percent(stable.labels[label])}`, PALETTE[index]]),
      ),
      ["not proven", INK],
    ]),
    legend([
      ["few boxes", BLANK],
      ["many boxes", INK],
    ]),
  ];
  figure.side.append(
    mode.label,
    ...legends,
    make(
      "p",
      { className: "note" },
      summary.states.length > 2 ? "Each place shows the commonest label over the other states." : "",
    ),
  );
  figure.follow(() => {
    const {
      axes,
      pixel,
      layers: [commonest, proven, density],
    } = chosen();
    const densest = density.reduce((most, own) => Math.max(most, own), 1);
    for (const [index, own] of legends.entries()) own.hidden = index !== mode.select.selectedIndex;
    /** @param {number} at */
    const colour = (at) =>
      mode.select.selectedIndex === 0
        ? blend(INK, PALETTE[commonest[at]], proven[at] / 100)
        : blend(BLANK, INK, (density[at] / densest) ** 2);
    /** @param {number} at */
    const describe = (at) =>
      proven[at] > 0 ? `label ${labels[commonest[at]] ?? "other"}, ${proven[at]}% proven` : "not proven";
    figure.paint(
      axes,
      report.ranges,
      (x, y) => colour(pixel(x, y)),
      (x, y) => describe(pixel(x, y)),
    );
  });
}

// A spec in one file gives the same bytes under any name.
const title = report.files.length > 1 ? report.files[0] : "rav report";
document.title = `${summary.verdict}: ${title}`;
document
  .querySelector("main")
  ?.append(
    make("h1", {}, make("span", { className: `verdict ${summary.verdict}` }, summary.verdict), title),
    make("p", { className: "note" }, report.files.length > 1 ? `With ${report.files.slice(1).join(", ")}` : ""),
    ...report.messages.map((message) => make("p", { className: "message" }, message)),
  );
if (report.cells) showCells(report.cells);
report.regions.forEach(showRegion);
report.labels.forEach(showLabels);
document
  .querySelector("main")
  ?.append(make("h2", {}, "Assumptions"), make("ul", {}, ...report.assumptions.map((text) => make("li", {}, text))));

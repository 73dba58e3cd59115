// What the page shows: the text on its canvases and in its document, and a picture of its canvases.
import { checkShownText } from "./crashscreens.js";
import { afterSet, windowSize, wrap } from "./native.js";
import { Problem, demand } from "./problem.js";
import { time } from "./time.js";

const MAX_TEXTS = 5000;
// Text this close, in canvas pixels, is on one line; and if it is the same text, it is an outline or a shadow.
const NEAR = 4;

// For each canvas, the text drawn on it and not yet painted over, by place.
const drawnText = new WeakMap();

function onCanvas(context, x, y) {
  const { a, b, c, d, e, f } = context.getTransform();
  return { x: a * x + c * y + e, y: b * x + d * y + f, across: a, down: d };
}

/** `look` has the font and alignment, and how far the text was stretched on its way from other canvases. */
function noteText(context, text, x, y, look) {
  if (!drawnText.has(context.canvas)) drawnText.set(context.canvas, new Map());
  const texts = drawnText.get(context.canvas);
  const place = onCanvas(context, x, y);
  if (!context.globalAlpha || !text.trim()) return;
  texts.set(`${place.x},${place.y}`, { ...place, text, look, frame: time.frame });
  if (texts.size > MAX_TEXTS) texts.delete(texts.keys().next().value);
}

function paintOver(context, x, y, width, height, clears) {
  const texts = drawnText.get(context.canvas);
  // Sprites and veils often cross text of the same frame without hiding it, so only clearing removes that.
  if (!texts?.size || (!clears && texts.values().next().value.frame === time.frame)) return;
  const [from, to] = [onCanvas(context, x, y), onCanvas(context, x + width, y + height)];
  for (const [key, item] of texts) {
    const covered = (item.x - from.x) * (item.x - to.x) <= 0 && (item.y - from.y) * (item.y - to.y) <= 0;
    if (covered && (clears || item.frame !== time.frame)) texts.delete(key);
  }
}

function noteImage(context, [image, ...numbers]) {
  const [left, top, fromWidth, fromHeight] =
    numbers.length === 8 ? numbers.splice(0, 4) : [0, 0, image.width, image.height];
  const [x, y, width = fromWidth, height = fromHeight] = numbers;
  paintOver(context, x, y, width, height, false);
  if (image === context.canvas) return;
  for (const item of drawnText.get(image)?.values() ?? []) {
    const [across, down] = [(item.x - left) / fromWidth, (item.y - top) / fromHeight];
    if (Math.min(across, down) < 0 || !(Math.max(across, down) <= 1)) continue;
    const wide = (item.look.wide * item.across * width) / fromWidth;
    const tall = (item.look.tall * item.down * height) / fromHeight;
    noteText(context, item.text, x + across * width, y + down * height, { ...item.look, wide, tall });
  }
}

export function watchCanvasText() {
  const notes = {
    fillText(context, [text, x, y]) {
      checkShownText(String(text));
      const { font, textAlign, textBaseline } = context;
      noteText(context, String(text), x, y, { font, textAlign, textBaseline, wide: 1, tall: 1 });
    },
    strokeText: (context, args) => notes.fillText(context, args),
    clearRect: (context, [x, y, width, height]) => paintOver(context, +x, +y, +width, +height, true),
    fillRect: (context, [x, y, width, height]) => paintOver(context, +x, +y, +width, +height, false),
    reset: (context) => drawnText.delete(context.canvas),
    drawImage: noteImage,
  };
  for (const Context of [CanvasRenderingContext2D, globalThis.OffscreenCanvasRenderingContext2D]) {
    for (const [name, note] of Object.entries(notes)) {
      wrap(Context?.prototype, name, (original, context, args) => {
        original.apply(context, args);
        note(context, args);
      });
    }
  }
  for (const side of ["width", "height"])
    afterSet(HTMLCanvasElement.prototype, side, (canvas) => drawnText.delete(canvas));
}

export const visibleCanvases = () =>
  [...document.querySelectorAll("canvas")].filter(
    (canvas) =>
      canvas.width && canvas.height && canvas.checkVisibility({ visibilityProperty: true, opacityProperty: true }),
  );

/** Scrolls the largest canvas into the window. */
export function revealCanvas() {
  const area = (canvas) => canvas.offsetWidth * canvas.offsetHeight;
  const [largest] = visibleCanvases().sort((a, b) => area(b) - area(a));
  largest?.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
}

function canvasLines(canvas) {
  const rows = [];
  const inside = ({ x, y }) => x >= -canvas.width / 2 && x <= canvas.width && y >= 0 && y <= canvas.height + NEAR;
  for (const item of [...(drawnText.get(canvas)?.values() ?? [])].filter(inside).sort((a, b) => a.y - b.y)) {
    if (!(item.y - rows.at(-1)?.[0].y <= NEAR)) rows.push([]);
    rows.at(-1).push(item);
  }
  const repeats = (item, before) => item.text === before?.text && item.x - before.x <= NEAR;
  return rows.map((row) =>
    row
      .sort((a, b) => a.x - b.x)
      .filter((item, index) => !repeats(item, row[index - 1]))
      .map((item) => item.text)
      .join(" "),
  );
}

/** Each text on a canvas, with the box of its ink in the canvas's pixels. */
export function canvasTextBoxes(canvas) {
  const ruler = new OffscreenCanvas(1, 1).getContext("2d");
  return [...(drawnText.get(canvas)?.values() ?? [])].map(({ text, x, y, across, down, look }) => {
    const ink = Object.assign(ruler, look).measureText(text);
    const xs = [-ink.actualBoundingBoxLeft, ink.actualBoundingBoxRight].map((each) => x + each * across * look.wide);
    const ys = [-ink.actualBoundingBoxAscent, ink.actualBoundingBoxDescent].map((each) => y + each * down * look.tall);
    const [width, height] = [xs, ys].map(([from, to]) => Math.abs(to - from));
    return { text, x: Math.min(...xs), y: Math.min(...ys), width, height };
  });
}

export function screenText() {
  const lines = [...visibleCanvases().flatMap(canvasLines), ...(document.body?.innerText ?? "").split("\n")];
  return lines.filter((line) => line.trim()).join("\n");
}

/** WebGL discards each picture once it is shown, unless told to keep it. */
export function keepWebGlPictures() {
  wrap(HTMLCanvasElement.prototype, "getContext", (original, canvas, [kind, options]) =>
    original.call(canvas, kind, /webgl/.test(kind) ? { ...options, preserveDrawingBuffer: true } : options),
  );
}

/** The window with only its canvases, as base64 PNG. A page cannot photograph its other elements. */
export function canvasPicture() {
  const canvases = visibleCanvases();
  demand(canvases.length, "This page shows no canvas. Launch the game for a picture of the whole page.", "no-picture");
  const [across, down] = windowSize();
  const picture = Object.assign(document.createElement("canvas"), { width: across, height: down });
  const context = picture.getContext("2d");
  const fill = (colour, ...box) => Object.assign(context, { fillStyle: colour }).fillRect(...box);
  const background = (element) => getComputedStyle(element).backgroundColor;
  for (const colour of ["white", background(document.documentElement), background(document.body)]) {
    fill(colour, 0, 0, across, down);
  }
  for (const canvas of canvases) {
    const { x, y, width, height } = canvas.getBoundingClientRect();
    fill(background(canvas), x, y, width, height);
    context.drawImage(canvas, x, y, width, height);
  }
  try {
    return picture.toDataURL().split(",")[1];
  } catch {
    throw new Problem("no-picture", "A canvas holds an image from another site. Launch the game to get a picture.");
  }
}

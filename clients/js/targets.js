// What a player can read or click: controls, text in the document, and text drawn on canvases.
import { windowSize } from "./native.js";
import { elementAt } from "./pointer.js";
import { canvasTextBoxes, visibleCanvases } from "./screen.js";

const CONTROLS = "button, a[href], input, select, textarea, summary, img[alt], [role=button], [aria-label]";
const NOT_TEXT = "script, style, canvas, select, textarea";
// Where to try a box, as shares of its sides, if something covers its middle.
const SPOTS = [0.5, 0.15, 0.85].flatMap((down) => [0.5, 0.15, 0.85].map((across) => [across, down]));

function labelOfControl(control) {
  const shown = control.matches("select") ? "" : control.innerText?.trim();
  const value = control.matches("[type=button], [type=submit], [type=reset]") && control.value;
  return shown || value || control.ariaLabel || control.placeholder || control.alt || control.title || "";
}

/** The target for a box of an element's, if a click can reach it. */
function reachable(label, element, { x: left, y: top, width, height }) {
  const [across, down] = windowSize();
  if (!label.trim() || !width || !height) return [];
  // Text that lets clicks through often lies over the canvas that takes them.
  const isClear = getComputedStyle(element).pointerEvents === "none";
  for (const [right, below] of SPOTS) {
    const [x, y] = [left + width * right, top + height * below];
    const isInside = x >= 0 && x < across && y >= 0 && y < down;
    if (isInside && (isClear || element.contains(elementAt(x, y)))) return [{ label, x, y, width, height }];
  }
  return [];
}

function textTargets(element) {
  const nodes = [...element.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());
  // React makes `Level {n}` two nodes.
  const parts = element.childElementCount ? nodes : nodes.length ? [element] : [];
  return parts.flatMap((part) => {
    const range = new Range();
    range.selectNodeContents(part);
    return reachable(part.textContent, element, range.getBoundingClientRect());
  });
}

function documentTargets(root) {
  return [...root.querySelectorAll("*")].flatMap((element) => {
    if (!element.checkVisibility({ visibilityProperty: true, opacityProperty: true })) return [];
    const box = element.getBoundingClientRect();
    const names = element.matches(CONTROLS) ? [labelOfControl(element), element.ariaLabel ?? ""] : [];
    return [
      ...names.flatMap((name) => reachable(name, element, box)),
      ...(element.matches(NOT_TEXT) ? [] : textTargets(element)),
      ...(element.shadowRoot ? documentTargets(element.shadowRoot) : []),
    ];
  });
}

function canvasTargets(canvas) {
  const place = canvas.getBoundingClientRect();
  const [across, down] = [canvas.clientWidth / canvas.width, canvas.clientHeight / canvas.height];
  const zoom = place.width / canvas.offsetWidth;
  return canvasTextBoxes(canvas).flatMap(({ text, x, y, width, height }) =>
    reachable(text, canvas, {
      x: place.x + (canvas.clientLeft + x * across) * zoom,
      y: place.y + (canvas.clientTop + y * down) * zoom,
      width: width * across * zoom,
      height: height * down * zoom,
    }),
  );
}

export const findTargets = () => [...visibleCanvases().flatMap(canvasTargets), ...documentTargets(document)];

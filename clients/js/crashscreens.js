// An error that the game has caught and put on its screen, in the document or on a canvas.
import { log } from "./logs.js";

// Stricter than for the console, since a player's screen has all sorts of prose.
const SHOWN_ERROR = new RegExp(
  [
    /\b(Type|Reference|Range|Syntax)Error: .{0,300}/,
    /\bCannot (read|set) propert(y|ies) .{0,60}of (null|undefined).{0,100}/,
    /Error: .{0,300}\s+at .{0,100}https?:\S{1,300}:\d+:\d+/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
);
const SHORTEST_SHOWN_ERROR = 16;

const shownErrors = new Set();
let documentChanged = true;
const changeWatcher = new MutationObserver(() => {
  documentChanged = true;
  changeWatcher.disconnect();
});

export function checkShownText(text) {
  const shown = text.length >= SHORTEST_SHOWN_ERROR && SHOWN_ERROR.exec(text)?.[0];
  if (!shown || shownErrors.has(shown)) return;
  shownErrors.add(shown);
  log("error", `The screen shows ${shown}`);
}

/** Reading the document lays it out, so this is for the end of a play. */
export function checkDocumentText() {
  if (!documentChanged) return;
  documentChanged = false;
  changeWatcher.observe(document, { subtree: true, childList: true, characterData: true });
  checkShownText(document.body?.innerText ?? "");
}

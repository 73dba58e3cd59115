// The IDE makes a new preview for each Play, and for each edit of the active tab. A pause is carried over to it.
import { native } from "../../clients/js/native.js";
import { isPaused, setPaused } from "../../clients/js/time.js";

const PAUSE_KEY = "playbridge-paused-at";
// Long enough for Stop, Play and a build. A later Play is a new sitting, in which a frozen game would be a puzzle.
const PAUSE_LASTS_MS = 60_000;

const realDate = () => performance.timeOrigin + native.now();

export function carryPauseOver() {
  let storage;
  try {
    storage = window.sessionStorage;
  } catch {
    return; // Older IDEs give the preview no origin, and so no storage.
  }
  if (realDate() - Number(storage.getItem(PAUSE_KEY)) < PAUSE_LASTS_MS) setPaused(true);
  storage.removeItem(PAUSE_KEY);
  addEventListener("pagehide", () => isPaused() && storage.setItem(PAUSE_KEY, realDate()));
}

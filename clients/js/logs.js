// Log lines, kept until the next tick, and the errors among them, kept until a play has ended for one.
import { time } from "./time.js";

const MAX_LINES = 200;
const MAX_LINE = 4000;
const TAIL = 800;
// What a game logs while it loads is kept whole, since only the first play says which errors are expected.
const MAX_ERROR_TEXT = 16_000_000;
const TOO_MANY = "The game logged more errors than can be kept.";

let unsent = { logs: [], dropped: 0 };
const errors = new Set();
let errorText = 0;
let expected = [];

export const isUnexpected = (text) => !expected.some((part) => text.includes(part));
const isErrorLevel = (level) => level === "error" || level === "uncaught";

function keepError(text) {
  if (errors.has(text) || !isUnexpected(text)) return;
  errors.add(errorText > MAX_ERROR_TEXT ? TOO_MANY : text);
  errorText += text.length;
}

/** The start and the end of a long text, since an error's traceback comes last. */
export const shortened = (text) =>
  text.length > MAX_LINE ? `${text.slice(0, MAX_LINE - TAIL - 1)}…${text.slice(-TAIL)}` : text;

/** Whoever reads the cut line must still be able to tell that it was expected. */
function lineOf(whole) {
  const text = shortened(whole);
  const lost = text === whole || !isUnexpected(text) ? undefined : expected.find((part) => whole.includes(part));
  return lost ? shortened(`${text}…${lost}`) : text;
}

export function log(level, whole) {
  const text = lineOf(whole);
  const last = unsent.logs.at(-1);
  if (isErrorLevel(level)) keepError(whole);
  if (last?.text === text && last.level === level) last.count++;
  else if (unsent.logs.push({ level, text, frame: time.frame, count: 1 }) > MAX_LINES) {
    const spare = unsent.logs.findIndex((line) => !isErrorLevel(line.level));
    unsent.dropped += unsent.logs.splice(Math.max(spare, 0), 1)[0].count;
  }
}

export function takeLogs() {
  const taken = unsent;
  unsent = { logs: [], dropped: 0 };
  return taken;
}

export function expectErrors(parts) {
  expected = parts;
}

/** The first error that no play has reported, or null. */
export function firstError() {
  for (const text of errors) if (text === TOO_MANY || isUnexpected(text)) return shortened(text);
  return null;
}

export function forgetErrors() {
  if (errors.size) errors.clear();
  errorText = 0;
}

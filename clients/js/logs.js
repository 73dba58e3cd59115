// Console output and uncaught errors, kept until the next tick.
import { wrap } from "./native.js";
import { traceback } from "./problem.js";
import { snapshot } from "./snapshot.js";
import { time } from "./time.js";

const MAX_LINES = 200;
const MAX_LINE = 4000;
const MAX_ERRORS = 1000;
const LEVELS = { debug: "info", log: "info", info: "info", warn: "warn", error: "error" };
// How a browser refuses sound, full screen or pointer lock to input that no person made. The game is not at fault.
const REFUSALS = /^(NotAllowedError|NotSupportedError|AbortError|WrongDocumentError)|user gesture|Permissions check/;

let unsent = { logs: [], dropped: 0 };
// Errors that no play has reported yet, and the texts of those that the game logs on purpose.
const errors = new Set();
let expected = [];

const isUnexpected = (text) => !expected.some((part) => text.includes(part));

export function log(level, whole) {
  const text = whole.length > MAX_LINE ? `${whole.slice(0, MAX_LINE - 1)}…` : whole;
  const last = unsent.logs.at(-1);
  if (/^(error|uncaught)$/.test(level) && isUnexpected(text) && errors.size <= MAX_ERRORS) errors.add(text);
  if (last?.text === text && last.level === level) last.count++;
  else if (unsent.logs.push({ level, text, frame: time.frame, count: 1 }) > MAX_LINES) {
    unsent.dropped += unsent.logs.shift().count;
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

/** The first error that no play has reported, or null. Past `MAX_ERRORS` an unexpected one may have been lost. */
export const firstError = () =>
  errors.values().find((text, index) => isUnexpected(text) || index === MAX_ERRORS) ?? null;

export const forgetErrors = () => errors.clear();

function printed(value) {
  try {
    if (value instanceof Error) return traceback(value);
    return typeof value === "object" ? JSON.stringify(snapshot(value, 50, 20)) : String(value);
  } catch {
    return "<unprintable>";
  }
}

function consoleLine(args) {
  const rest = args.map(printed);
  const fill = (mark) => (rest.length ? rest.shift().slice(0, mark === "%c" ? 0 : undefined) : mark);
  const first = rest.shift()?.replace(/%[sdifoOc]/g, fill) ?? "";
  return [first, ...rest].join(" ");
}

/** With `alsoPrint`, the browser's console goes on showing what the page prints. */
export function captureLogs(alsoPrint) {
  for (const [method, level] of Object.entries(LEVELS)) {
    wrap(console, method, (original, self, args) => {
      log(level, consoleLine(args));
      if (alsoPrint) original.apply(self, args);
    });
  }
  const onError = ({ target, error, message, filename, lineno }) => {
    if (target !== window) return log("error", `Could not load ${target.src || target.href || target.nodeName}`);
    const text = error ? traceback(error) : String(message);
    // An error with no object is a notice from the browser, or comes from another site's script.
    log(error || filename ? "uncaught" : "error", text.includes("\n") ? text : `${text}\n    at ${filename}:${lineno}`);
  };
  addEventListener("error", onError, true);
  addEventListener("unhandledrejection", ({ reason }) => {
    const text = traceback(reason);
    log(REFUSALS.test(text) ? "warn" : "uncaught", `Unhandled rejection: ${text}`);
  });
}

/** A dialog would stop the page until a person came. While `unattended()`, it is logged and accepted. */
export function answerDialogs(unattended) {
  for (const name of ["alert", "confirm", "prompt"]) {
    wrap(globalThis, name, (original, self, args) => {
      if (!unattended()) return original.apply(self, args);
      log("info", `${name}: ${printed(args[0] ?? "")}`);
      return { confirm: true, prompt: args[1] ?? "" }[name];
    });
  }
}

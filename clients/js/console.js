// What the page prints, throws and asks, as log lines with the level that says whether the game has failed.
import { stringify } from "./builtins.js";
import { log } from "./logs.js";
import { native, nativeGetter, wrap } from "./native.js";
import { traceback } from "./problem.js";
import { isRefusal } from "./refusals.js";
import { relay } from "./relay.js";
import { snapshot } from "./snapshot.js";

const LEVELS = { warn: "warn", error: "error" };
for (const method of "debug log info dir trace table group groupCollapsed".split(" ")) LEVELS[method] = "info";
// An error that was caught and printed as text: with its traceback, by its class, or in the words of the language.
const PRINTED_ERROR = new RegExp(
  [
    /^\w*(Error|Exception): .*\n\s+at .*:\d+:\d+/,
    /\b(Type|Reference|Range|Syntax)Error: /,
    /\bCannot (read|set) propert(y|ies) .*of (null|undefined)/,
    /\bCannot access '.+' before initialization|\bMaximum call stack size exceeded/,
    /\S is not (a function|a constructor|iterable|defined)$/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "m",
);
// React and programs compiled from C have no other place for their warnings than `console.error`.
const PRINTED_WARNING = /^warning\b/i;
const BROWSER_NOTICE = /^ResizeObserver loop /;

const currentEvent = nativeGetter(window, "event");
let firstThrown = null;

/** The first error that nothing caught, or null. */
export const firstUncaught = () => firstThrown;

function isError(value) {
  try {
    return value instanceof Error || Boolean(Error.isError?.(value));
  } catch {
    return false; // A revoked proxy.
  }
}

/** The errors among a plain object's own values, as a logger passes them: `{ level, error }`. */
function errorsInside(value) {
  try {
    if (Object.getPrototypeOf(value) !== Object.prototype) return [];
    const fields = Object.keys(value).slice(0, 20);
    return fields.map((name) => Object.getOwnPropertyDescriptor(value, name).value).filter(isError);
  } catch {
    return []; // Null, or a revoked proxy.
  }
}

function printed(value) {
  try {
    if (isError(value)) return traceback(value);
    return typeof value === "object" ? stringify(snapshot(value, 50, 20)) : String(value);
  } catch {
    return "<unprintable>";
  }
}

/** What was thrown may be no error, but a plain object or the event of a load that failed. */
const thrownText = (value) => (typeof value === "object" ? printed(value) : traceback(value));

function consoleLine(args) {
  const rest = args.map(printed);
  const fill = (mark) => (rest.length ? rest.shift().slice(0, mark === "%c" ? 0 : undefined) : mark);
  const first = rest.shift()?.replace(/%[sdifoOc]/g, fill) ?? "";
  return [first, ...rest].join(" ");
}

function logPrinted(level, args) {
  const inner = args.flatMap(errorsInside);
  const text = [consoleLine(args), ...inner.map(printed)].join("\n");
  const showsError = args.some(isError) || inner.length > 0 || PRINTED_ERROR.test(text);
  if (!showsError && level !== "error") return log(level, text);
  const isHarmless = isRefusal(text, currentEvent()) || (!showsError && PRINTED_WARNING.test(text));
  log(isHarmless ? "warn" : "error", text);
}

function logThrown(text) {
  if (isRefusal(text)) return log("warn", text);
  firstThrown ??= text;
  log("uncaught", text);
}

function onError(event) {
  if (!(event instanceof ErrorEvent) || event.target !== window) return;
  const { error, message, filename, lineno } = event;
  if (!error && BROWSER_NOTICE.test(message)) return relay.claim(event) && log("warn", message);
  // The browser hides what another site's script threw.
  const muted = !error && !filename && `${message} It came from another site's script.`;
  if (!relay.claim(event, muted)) return;
  const text = error ? thrownText(error) : muted || message;
  logThrown(text.includes("\n") || !filename ? text : `${text}\n    at ${filename}:${lineno}`);
}

/** Listens before the page can, so that the page cannot hide the event. `document.open` removes all listeners. */
export function listenFirst(type, listener) {
  const listen = () => native.listen.call(window, type, listener, true);
  listen();
  for (const name of ["open", "write", "writeln"]) {
    wrap(Document.prototype, name, (original, self, args) => {
      // A write after loading opens the document anew, and runs its scripts before it returns.
      if (name !== "open" && self === document && document.readyState === "complete") document.open();
      const result = original.apply(self, args);
      listen();
      return result;
    });
  }
}

/** With `alsoPrint`, the browser's console goes on showing what the page prints. */
export function captureLogs(alsoPrint) {
  const capture = (method, note) =>
    wrap(console, method, (original, self, args) => {
      note(args);
      if (alsoPrint) original.apply(self, args);
    });
  for (const [method, level] of Object.entries(LEVELS)) capture(method, (args) => logPrinted(level, args));
  capture(
    "assert",
    ([holds, ...rest]) => holds || log("error", traceback(new Error(`Assertion failed: ${consoleLine(rest)}`))),
  );
  listenFirst("error", onError);
  listenFirst("unhandledrejection", (event) => {
    relay.claim(event);
    logThrown(`Unhandled rejection: ${thrownText(event.reason)}`);
  });
}

/** A dialog would stop the page until a person came. While `unattended()`, it is logged and accepted. */
export function answerDialogs(unattended) {
  for (const name of ["alert", "confirm", "prompt"]) {
    wrap(globalThis, name, (original, self, args) => {
      if (!unattended()) return original.apply(self, args);
      logPrinted("info", [`${name}:`, args[0] ?? ""]);
      return { confirm: true, prompt: args[1] ?? "" }[name];
    });
  }
}

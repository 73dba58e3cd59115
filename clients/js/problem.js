// The failures that the protocol names, and checks on what a query holds.
import { throughSourceMaps } from "./sourcemaps.js";

export class Problem extends Error {
  constructor(code, message = "", details = {}) {
    super(message);
    this.code = code;
    this.details = details;
  }
}

export function demand(condition, message, code = "bad-request") {
  if (!condition) throw new Problem(code, message);
}

export const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
export const isText = (value) => typeof value === "string";
export const isCount = (value) => Number.isSafeInteger(value) && value >= 0;
export const isPath = (value) =>
  Array.isArray(value) && value.every((part) => typeof part === "string" || isCount(part));

/** The entry of a table under a name that came over the wire, never one that the table inherits. */
export const entry = (table, name) =>
  typeof name === "string" && Object.hasOwn(table, name) ? table[name] : undefined;

/** Whatever was thrown, as one line. */
export const headlineOf = (thrown) => traceback(thrown).split("\n")[0];

/** Whatever was thrown, as text with its traceback. */
export function traceback(thrown) {
  try {
    const headline = String(thrown);
    const frames = String(thrown?.stack ?? "")
      .replace(headline, "")
      .split("\n");
    const own = frames.filter((line) => line && !line.includes("playbridge.js"));
    return [headline, ...own.map((line) => throughSourceMaps(line))].join("\n");
  } catch {
    return "A value that cannot be shown was thrown.";
  }
}

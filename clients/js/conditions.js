// Evaluates condition trees.
import { stringify } from "./builtins.js";
import { Problem, demand, entry, headlineOf, isPath } from "./problem.js";
import { locate, read } from "./snapshot.js";
import { ABSENT, View, objectView, see } from "./values.js";

const requireType = (condition, message) => demand(condition, message, "bad-type");
const isContainer = (value) => value instanceof View;

function divisor(number) {
  requireType(number !== 0, "division by zero");
  return number;
}

const ON_NUMBERS = {
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / divisor(b),
  "%": (a, b) => (a % divisor(b)) + (Math.sign(a % b) === -Math.sign(b) ? b : 0),
  abs: (a) => Math.abs(a),
  neg: (a) => -a,
};

const ON_VALUES = {
  "=="(a, b) {
    requireType(!isContainer(a) || !isContainer(b), "lists and objects cannot be compared; compare their parts");
    return a === b;
  },
  "!=": (a, b) => !ON_VALUES["=="](a, b),
  len(a) {
    requireType(isContainer(a) || typeof a === "string", "len needs a list, object or string");
    return isContainer(a) ? (a.length ?? a.keys().length) : [...a].length;
  },
  in(item, whole) {
    if (whole?.isList && !isContainer(item)) return whole.values().some((each) => see(each) === item);
    const fits = typeof item === "string" && (isContainer(whole) || typeof whole === "string");
    requireType(fits, "in needs a plain value and a list, or a string and an object or string");
    return isContainer(whole) ? whole.get(item) !== ABSENT : whole.includes(item);
  },
};

function holds(tree, state, bound) {
  const value = evaluate(tree, state, bound);
  requireType(!isContainer(value), "a list or object is neither true nor false; use len() or exists()");
  return ![false, null, 0, ""].includes(value);
}

function placeOf(tree, state, bound) {
  const [kind, ...path] = Array.isArray(tree) ? tree : [];
  requireType((kind === "path" || kind === "var") && isPath(path), "a path holds strings and whole numbers");
  return locate(kind === "path" ? state : objectView(bound), path);
}

function evaluate(tree, state, bound) {
  requireType(Array.isArray(tree), "a condition must be a list");
  const [kind, ...parts] = tree;
  switch (kind) {
    case "value":
    case "null":
      return see(parts[0]);
    case "path":
    case "var":
      return placeOf(tree, state, bound).value;
    case "exists":
      try {
        // A field that is declared but was never assigned reads as null, and is not there to be looked into.
        return !placeOf(parts[0], state, bound).isUnassigned;
      } catch (error) {
        if (error instanceof Problem && error.code !== "no-path") throw error;
        return false;
      }
    case "not":
      return !holds(parts[0], state, bound);
    case "and":
      return holds(parts[0], state, bound) && holds(parts[1], state, bound);
    case "or":
      return holds(parts[0], state, bound) || holds(parts[1], state, bound);
    case "all":
    case "any":
      return quantify(tree, state, bound);
    default:
      return operate(
        kind,
        parts.map((part) => evaluate(part, state, bound)),
      );
  }
}

/** An item that decides the answer outranks one that fails, so that the order of items never matters. */
function quantify([kind, name, container, test], state, bound) {
  const [items, deciding] = [evaluate(container, state, bound), kind === "any"];
  requireType(isContainer(items), `${kind} needs a list or object`);
  const keys = items.isList ? null : items.keys().sort();
  let failure;
  for (const item of keys?.map(items.get) ?? items.values()) {
    try {
      if (holds(test, state, { ...bound, [name]: item === undefined ? item : see(item) }) === deciding) return deciding;
    } catch (error) {
      failure ??= error;
    }
  }
  if (failure) throw failure;
  return !deciding;
}

function operate(kind, values) {
  const operator = entry(ON_VALUES, kind) ?? entry(ON_NUMBERS, kind);
  requireType(operator?.length === values.length, "a condition has an unknown node");
  requireType(kind in ON_VALUES || values.every((value) => typeof value === "number"), `${kind} needs numbers`);
  return operator(...values);
}

function pathsIn(tree) {
  if (!Array.isArray(tree)) return [];
  return tree[0] === "path" ? [tree.slice(1)].filter(isPath) : tree.flatMap(pathsIn);
}

/** What a failure shows: the value of each path that a condition names. */
export function involved(tree, state) {
  const paths = new Map(pathsIn(tree).map((path) => [stringify(path), path]));
  return [...paths.values()].map((path) => ({ path, ...read(state, path, 20) })).filter((found) => !found.missing);
}

/** Whether a condition is true. Throws `no-path` or `bad-type`, with `details` added. */
export function isTrue(tree, state, details) {
  try {
    return holds(tree, state, {});
  } catch (thrown) {
    const error =
      thrown instanceof Problem ? thrown : new Problem("bad-type", `a value cannot be read: ${headlineOf(thrown)}`);
    Object.assign(error.details, details, error.code === "bad-type" && { values: involved(tree, state) });
    throw error;
  }
}

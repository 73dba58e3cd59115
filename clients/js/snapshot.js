// Paths into the state, and bounded copies of what they name.
import { Problem, headlineOf } from "./problem.js";
import { ABSENT, View, see } from "./values.js";

const MAX_TEXT = 10_000;
const MAX_NAMES = 200;
const MAX_LEVELS = 100;

/** The value at a path, with the container and key that hold it. Throws `no-path`, or what the game's proxy throws. */
export function locate(root, path) {
  let place = { value: see(root) };
  path.forEach((segment, depth) => {
    const holder = place.value;
    const missing = (found) => new Problem("no-path", "", { path, missing: { depth, ...found } });
    if (!(holder instanceof View)) throw missing({});
    const key = holder.isList ? Number(/^\d{1,15}$/.test(segment) ? segment : Infinity) : String(segment);
    if (holder.isList && key >= holder.length) throw missing({ length: holder.length });
    const item = holder.get(key);
    if (item === ABSENT) throw missing({ names: holder.keys().slice(0, MAX_NAMES).sort() });
    place = { holder, key, value: see(item), isUnassigned: item === undefined };
  });
  return place;
}

// A number for each object that a recording has met, by which it tells a new object from an old one.
const identities = new WeakMap();
let identified = 0;
const identityOf = (source) => identities.get(source) ?? identities.set(source, ++identified).get(source);

/** What shows in place of a value whose reading threw. */
const unreadable = (error) => `<unreadable: ${headlineOf(error)}>`;

export function snapshot(start, limit = 2000, width = 100, at = [], identify = false) {
  const queue = [];
  const firstPlaces = new Map();

  function copy(item, path) {
    const value = see(item);
    if (typeof value === "number") return Number.isFinite(value) ? value : String(value);
    if (typeof value === "string") return value.length > MAX_TEXT ? `${value.slice(0, MAX_TEXT)}…` : value;
    if (!(value instanceof View)) return value;
    const identity = value.source ?? value;
    if (firstPlaces.has(identity)) return { $same: firstPlaces.get(identity) };
    const [keys, target] = value.isList ? [null, []] : [value.keys(), Object.create(null)];
    firstPlaces.set(identity, path);
    queue.push([value, keys, target, path]);
    return target;
  }

  function copyFrom(view, key, path) {
    try {
      return copy(view.get(key), path);
    } catch (error) {
      return unreadable(error);
    }
  }

  const result = copyFrom({ get: () => start }, null, at);
  for (const [view, keys, target, path] of queue) {
    const size = (keys ?? view).length;
    const shown = path.length < MAX_LEVELS ? Math.min(size, width, limit) : 0;
    limit -= shown;
    if (shown) keys?.sort();
    for (let index = 0; index < shown; index++) {
      const key = keys ? keys[index] : index;
      target[key] = copyFrom(view, key, [...path, key]);
    }
    if (shown < size && keys) target.$more = size - shown;
    else if (shown < size) target.push({ $rest: size - shown });
    if (identify && keys && view.source) target.$identity = identityOf(view.source);
  }
  return result;
}

/** A reading: the snapshot at a path, or where the path stopped resolving. */
export function read(root, path, limit, width, identify) {
  try {
    return { value: snapshot(locate(root, path).value, limit, width, path, identify) };
  } catch (error) {
    if (!(error instanceof Problem)) return { value: unreadable(error) };
    if (error.code === "no-path") return { missing: error.details.missing };
    throw error;
  }
}

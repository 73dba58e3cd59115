// Paths into the state, and bounded copies of what they name.
import { Problem } from "./problem.js";
import { ABSENT, View, see } from "./values.js";

const MAX_TEXT = 10_000;
const MAX_NAMES = 200;
const MAX_LEVELS = 100;

/** The value at a path, with the container and key that hold it. Throws `no-path`. */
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
    place = { holder, key, value: see(item) };
  });
  return place;
}

export function snapshot(start, limit = 2000, width = 100, at = []) {
  const queue = [];
  const firstPlaces = new Map();

  function copy(item, path) {
    const value = see(item);
    if (typeof value === "number") return Number.isFinite(value) ? value : String(value);
    if (typeof value === "string") return value.length > MAX_TEXT ? `${value.slice(0, MAX_TEXT)}…` : value;
    if (!(value instanceof View)) return value;
    const identity = value.source ?? value;
    if (firstPlaces.has(identity)) return { $same: firstPlaces.get(identity) };
    firstPlaces.set(identity, path);
    const target = value.isList ? [] : Object.create(null);
    queue.push([value, target, path]);
    return target;
  }

  const result = copy(start, at);
  for (const [view, target, path] of queue) {
    const keys = view.isList ? null : view.keys();
    const size = (keys ?? view).length;
    const shown = path.length < MAX_LEVELS ? Math.min(size, width, limit) : 0;
    limit -= shown;
    if (shown) keys?.sort();
    for (let index = 0; index < shown; index++) {
      const key = keys ? keys[index] : index;
      target[key] = copy(view.get(key), [...path, key]);
    }
    if (shown < size && keys) target.$more = size - shown;
    else if (shown < size) target.push({ $rest: size - shown });
  }
  return result;
}

/** A reading: the snapshot at a path, or where the path stopped resolving. */
export function read(root, path, limit, width) {
  try {
    return { value: snapshot(locate(root, path).value, limit, width, path) };
  } catch (error) {
    if (error instanceof Problem && error.code === "no-path") return { missing: error.details.missing };
    throw error;
  }
}

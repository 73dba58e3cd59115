// How JavaScript values appear as state: as scalars, lists and objects. No getter of the game's is ever run.

/** What `get` gives for a key that is not there. */
export const ABSENT = Symbol("absent");

/** A container. A list has `length` and an object has `keys()`; both have `get(key)` and `put(key, value)`. */
export class View {
  constructor(parts) {
    Object.assign(this, parts);
  }

  get isList() {
    return this.length !== undefined;
  }

  values() {
    const keys = this.isList ? Array.from({ length: this.length }, (_, index) => index) : this.keys();
    return keys.map((key) => this.get(key));
  }
}

const servedName = location.hostname;
let servedHost = null;

/** A folder is served on a new port at each launch. Left in the page's addresses, it would make every run differ. */
export function hidePort() {
  servedHost = location.host;
}

const withoutPort = (text) => (servedHost ? text.replaceAll(servedHost, servedName) : text);

const isData = (value) => typeof value !== "function" && typeof value !== "symbol";
const tagOf = (value) => Object.prototype.toString.call(value).slice(8, -1);

/** Whether this is one of the browser's own objects, such as an element, which shows as a label. */
export function isBuiltIn(value) {
  if (typeof value !== "object" || value === null || Array.isArray(value) || ArrayBuffer.isView(value)) return false;
  try {
    const tag = tagOf(value);
    return (
      !/^(Object|Map|Set|Date|Module)$/.test(tag) && (tag in globalThis || /^(WebAssembly\.|WebGL|\w+_\w+$)/.test(tag))
    );
  } catch {
    return true; // A revoked proxy.
  }
}

/** A value as conditions and snapshots see it: null, a boolean, a number, a string or a `View`. */
export function see(value) {
  if (value === undefined || value === null || !isData(value)) return null;
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (typeof value === "string") return withoutPort(value);
  if (typeof value !== "object" || value instanceof View) return value;
  if (value instanceof Node) return `<${value.nodeName.toLowerCase()}>`;
  if (isBuiltIn(value) || value instanceof DataView) return `<${tagOf(value)}>`;
  if (value instanceof Date) return value.toJSON();
  if (Array.isArray(value) || ArrayBuffer.isView(value)) return listView(value, value);
  if (value instanceof Set) return listView(value, Object.freeze([...value]));
  return value instanceof Map ? mapView(value) : objectView(value);
}

function listView(source, items) {
  const put = (index, item) => {
    items[index] = item;
  };
  return new View({ source, length: items.length, get: (index) => items[index], put });
}

function mapView(source) {
  const realKeys = new Map();
  for (const [key, item] of source) {
    if (Object(key) === key) return listView(source, Object.freeze([...source]));
    if (isData(item)) realKeys.set(withoutPort(String(key)), key);
  }
  return new View({
    source,
    keys: () => [...realKeys.keys()],
    get: (key) => (realKeys.has(key) ? source.get(realKeys.get(key)) : ABSENT),
    put: (key, item) => void source.set(realKeys.get(key), item),
  });
}

/** An object's own enumerable data under this key. */
export function ownData(source, key) {
  const found = Object.getOwnPropertyDescriptor(source, key);
  return found?.enumerable && "value" in found && isData(found.value) ? found.value : ABSENT;
}

export function objectView(source) {
  const mayHidePort = (key) => servedHost && String(key).includes(servedName) && !Object.hasOwn(source, key);
  const realKey = (key) => (mayHidePort(key) && Object.keys(source).find((real) => withoutPort(real) === key)) || key;
  return new View({
    source,
    keys: () =>
      Object.keys(source)
        .filter((key) => ownData(source, key) !== ABSENT)
        .map(withoutPort),
    get: (key) => ownData(source, realKey(key)),
    put(key, item) {
      source[realKey(key)] = item;
    },
  });
}

/** One object with the keys of several. The first that has a key supplies it. */
export function merged(views) {
  const holder = (key) => views.find((view) => view.get(key) !== ABSENT);
  return new View({
    keys: () => [...new Set(views.flatMap((view) => view.keys()))],
    get: (key) => (holder(key) ? holder(key).get(key) : ABSENT),
    put: (key, item) => holder(key).put(key, item),
  });
}

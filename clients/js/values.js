// How JavaScript values appear as state: as scalars, lists and objects. No getter of the game's is ever run.

/** What `get` gives for a key that is not there. */
export const ABSENT = Symbol("absent");

// A longer list may be mostly holes, so its own keys are asked for.
const DENSE_LENGTH = 1_000_000;
// Snapshots use these keys as marks, so the game's own get one more `$`.
const MARK = /^\$+(more|rest|same|identity)$/;
const OBJECT_KEYS = "$pairs";
// Of the browser's objects whose class is no global, such as WebGL's extensions.
const BROWSER_TAG = /^((WebAssembly|Intl|Temporal)\.|WebGL|\w+_\w+$)/;

/** A container. A list has `length` and an object has `keys()`; both have `get(key)` and `put(key, value)`. */
export class View {
  source = undefined;
  length = undefined;
  #isView;

  constructor(parts) {
    Object.assign(this, parts);
  }

  /** Unlike `instanceof`, this asks a proxy nothing. */
  static is(value) {
    try {
      return typeof value === "object" && value !== null && #isView in value;
    } catch {
      return false; // A window of another site.
    }
  }

  get isList() {
    return this.length !== undefined;
  }

  /** Every item, in order. One hole stands for all those of a huge list. */
  values() {
    return (this.isList ? indicesOf(this) : this.keys()).map((key) => this.get(key));
  }
}

function indicesOf({ source, length }) {
  if (length <= DENSE_LENGTH || !Array.isArray(source)) return Array.from({ length }, (_, index) => index);
  const indices = Object.keys(source)
    .filter((key) => /^\d+$/.test(key))
    .map(Number);
  const gap = [...indices, length].findIndex((index, place) => index !== place);
  return gap < 0 ? indices : indices.toSpliced(gap, 0, gap);
}

const servedName = location.hostname;
let servedHost = null;
const blobNames = new Map();

/** A folder is served on a new port at each launch. Left in the page's addresses, it would make every run differ. */
export function hidePort() {
  servedHost = location.host;
}

/** The browser names each blob's address at random. In the state they are numbered. */
export function numberBlob(address) {
  blobNames.set(address, `blob:${blobNames.size + 1}`);
  return address;
}

function repeatable(text) {
  if (blobNames.size && blobNames.has(text)) return blobNames.get(text);
  return servedHost ? text.replaceAll(servedHost, servedName) : text;
}

const shownKey = (key) => (key[0] === "$" && MARK.test(key) ? `$${key}` : repeatable(key));
const isData = (value) => typeof value !== "function" && typeof value !== "symbol";
const { toString: objectToString } = Object.prototype;
const { toISOString, getTime } = Date.prototype;
const tagOf = (value) => objectToString.call(value).slice(8, -1);
const browserNames = new Set(Object.getOwnPropertyNames(globalThis));
const nodeNameOf = Object.getOwnPropertyDescriptor(Node.prototype, "nodeName").get;

/** Whether this is one of the browser's own objects, such as an element, which shows as a label. */
export function isBuiltIn(value) {
  if (typeof value !== "object" || value === null) return false;
  try {
    if (Array.isArray(value) || ArrayBuffer.isView(value)) return false;
    if (isForeignWindow(value)) return true;
    const tag = tagOf(value);
    return !/^(Object|Map|Set|Date|Module)$/.test(tag) && (browserNames.has(tag) || BROWSER_TAG.test(tag));
  } catch {
    return false; // A proxy that is revoked or throws is the game's, and shows as unreadable.
  }
}

/** A window of another site refuses almost every question. */
function isForeignWindow(value) {
  try {
    if (Object.getPrototypeOf(value) === null) Object.hasOwn(value, "document");
    return false;
  } catch (error) {
    return error?.name === "SecurityError";
  }
}

function labelOf(value) {
  if (isForeignWindow(value)) return "<Window>";
  const tag = tagOf(value);
  if (tag.startsWith("Temporal.")) return String(value);
  return `<${value instanceof Node ? nodeNameOf.call(value).toLowerCase() : tag}>`;
}

/** A value as conditions and snapshots see it: null, a boolean, a number, a string or a `View`. A proxy may throw. */
export function see(value) {
  if (value === undefined || value === null || !isData(value)) return null;
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (typeof value === "string") return repeatable(value);
  if (typeof value !== "object" || View.is(value)) return value;
  if (Array.isArray(value)) return listView(value);
  if (ArrayBuffer.isView(value)) return value instanceof DataView ? labelOf(value) : listView(value);
  if (isBuiltIn(value) || value instanceof Node) return labelOf(value);
  if (value instanceof Date && tagOf(value) === "Date")
    return Number.isNaN(getTime.call(value)) ? null : toISOString.call(value);
  if (value instanceof Set) return fixedList(value, contentsOf(value, setValues), "a Set's items have no fixed places");
  return value instanceof Map ? mapView(value) : objectView(value);
}

const { values: setValues } = Set.prototype;
const { entries: mapEntries } = Map.prototype;

/** A subclass's own iterator is the game's code, and is run only for a proxy such as Vue's, which has no other. */
function contentsOf(collection, iterate) {
  try {
    return [...iterate.call(collection)];
  } catch {
    return [...collection];
  }
}

function listView(source) {
  const put = (index, item) => {
    source[index] = item;
  };
  return new View({ source, length: source.length, get: (index) => source[index], put });
}

function fixedList(source, items, why) {
  const put = () => {
    throw new TypeError(why);
  };
  return new View({ source, length: items.length, get: (index) => items[index], put });
}

function pairView(map, pair) {
  const put = (index, item) => {
    if (index === 0) throw new TypeError("a Map's key cannot be replaced");
    map.set(pair[0], item);
  };
  return new View({ length: 2, get: (index) => pair[index], put });
}

/** Keys that read alike, such as 1 and "1", each get their type, so that the bare name means neither. */
function byName(pairs) {
  const groups = Map.groupBy(pairs, ([key]) => shownKey(String(key)));
  const named = new Map();
  for (const [name, group] of groups) {
    if (group.length === 1 && name !== OBJECT_KEYS) named.set(name, group[0]);
    else for (const pair of group) named.set(freeKey(`${name} (${typeof pair[0]})`, groups, named), pair);
  }
  return named;
}

const freeKey = (name, ...tables) => (tables.some((each) => each.has(name)) ? freeKey(`${name}'`, ...tables) : name);

/** Entries whose key is an object have no name. They are a list of pairs, beside the others if there are any. */
function mapView(source) {
  const entries = contentsOf(source, mapEntries);
  const hasName = ([key]) => Object(key) !== key;
  const pairs = entries.filter((pair) => !hasName(pair)).map((pair) => pairView(source, pair));
  const pairsView = (identity) => fixedList(identity, pairs, "set a pair's value, not the pair");
  if (pairs.length && pairs.length === entries.length) return pairsView(source);
  const named = byName(entries.filter((pair) => hasName(pair) && isData(pair[1])));
  if (pairs.length) named.set(OBJECT_KEYS, [undefined, pairsView(undefined)]);
  return new View({
    source,
    keys: () => [...named.keys()],
    get: (name) => (named.has(name) ? named.get(name)[1] : ABSENT),
    put(name, item) {
      if (name === OBJECT_KEYS) throw new TypeError("set a pair's value, not the list");
      source.set(named.get(name)[0], item);
    },
  });
}

/** An object's own enumerable data under this key. */
export function ownData(source, key) {
  const found = Object.getOwnPropertyDescriptor(source, key);
  return found?.enumerable && Object.hasOwn(found, "value") && isData(found.value) ? found.value : ABSENT;
}

export function objectView(source) {
  function realKey(key) {
    if (key[0] === "$" && MARK.test(key)) return key[1] === "$" ? key.slice(1) : ABSENT;
    const mayDiffer = (servedHost && key.includes(servedName)) || (blobNames.size && key.startsWith("blob:"));
    if (!mayDiffer || Object.hasOwn(source, key)) return key;
    return Object.keys(source).find((real) => repeatable(real) === key) ?? key;
  }
  return new View({
    source,
    keys: () =>
      Object.keys(source)
        .filter((key) => ownData(source, key) !== ABSENT)
        .map(shownKey),
    get: (key) => ownData(source, realKey(String(key))),
    put(key, item) {
      source[realKey(String(key))] = item;
    },
  });
}

/** One object with the keys of several. The first that has a key supplies it. */
export function merged(views) {
  return new View({
    keys: () => [...new Set(views.flatMap((view) => view.keys()))],
    get(key) {
      for (const view of views) {
        const value = view.get(key);
        if (value !== ABSENT) return value;
      }
      return ABSENT;
    },
    put: (key, item) => views.find((view) => view.get(key) !== ABSENT).put(key, item),
  });
}

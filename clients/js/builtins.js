// The language's own methods, kept safe from games that replace them.
//
// Code from before a method was standard often defines another by that name: a `find` that gives an index, a
// `replaceAll` that takes a pattern, the `Array.from` of Prototype and MooTools. So each is also kept under a symbol,
// and engines/web/script.py writes the client's calls of these names as `list[original$.find](test)`.

const REPLACEABLE = `assign at bind endsWith entries every filter find findIndex findLast flat flatMap from fromEntries
  hasOwn includes isArray join keys map parse reduce replaceAll round sign some startsWith stringify trim values`;

export const original$ = Object.create(null);

for (const name of REPLACEABLE.split(/\s+/)) {
  const key = (original$[name] = Symbol(name));
  for (const owner of [Object, Array, JSON, Math, Array.prototype, String.prototype, Function.prototype]) {
    if (Object["hasOwn"](owner, name)) Object.defineProperty(owner, key, { value: owner[name] });
  }
  // Anything else, such as a `Map` or an object of ours, has its own method by that name.
  Object.defineProperty(Object.prototype, key, {
    get() {
      return this[name];
    },
  });
}

function plainJson(value) {
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map((item) => plainJson(item) ?? "null").join()}]`;
  const fields = Object.entries(value).filter(([, item]) => item !== undefined);
  return `{${fields.map(([key, item]) => `${JSON.stringify(key)}:${plainJson(item)}`).join()}}`;
}

/** Plain data as JSON, even where the game has given all lists or objects a `toJSON`, as Prototype does. */
export const stringify = (value) => ("toJSON" in [] ? plainJson(value) : JSON.stringify(value));

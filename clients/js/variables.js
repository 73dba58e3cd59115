// The state of a game that exposes none: its globals, and the variables that the launcher reaches in its scopes.
//
// A page cannot look inside its own closures, but a debugger can. This side lists the functions that lead to the game;
// engines/web/scopes.py hands back live accessors for the variables around them.
import { drivingCallbacks, sourceOf } from "./callbacks.js";
import { demand } from "./problem.js";
import { ABSENT, View, isBuiltIn, merged, objectView, ownData } from "./values.js";

const SELF_NAMES = /^(_*this\d*|_*self|that)$/;
// The namespaces of libraries hold thousands of constants. They are left out of listings, but paths reach them.
const LIBRARIES = /^(Phaser|THREE|PIXI|BABYLON|createjs|Matter|Howler|gsap|Tone|__\w+__)$/;
const MAX_WALKED = 3000;
const MAX_LEADS = 60;
// A scope with more names holds a bundler's output, libraries and all.
const BUNDLE_NAMES = 250;

// p5.js copies its own fields to the window.
const isFromLibrary = (name) => LIBRARIES.test(name) || name in (globalThis.p5?.instance ?? {});

const browserGlobals = new Set(Object.keys(globalThis)).add("playbridge").add("playbridgeSettings");
const nothingFound = () => ({
  variables: new Map(),
  bundled: new Map(),
  hidden: [],
  walked: new Set(),
  sources: new Set(),
});
let found = nothingFound();

function withoutNoise(view) {
  const get = (name) => {
    const value = view.get(name);
    return isBuiltIn(value) ? ABSENT : value;
  };
  return new View({ get, put: view.put, keys: () => view.keys().filter((name) => get(name) !== ABSENT) });
}

function currentValue(variable) {
  try {
    return variable.get();
  } catch {
    return ABSENT; // Declared, but its declaration has not run yet.
  }
}

function variablesView(variables) {
  const get = (name) => (variables.has(name) ? ownData({ value: currentValue(variables.get(name)) }, "value") : ABSENT);
  return withoutNoise(
    new View({ keys: () => [...variables.keys()], get, put: (name, value) => variables.get(name).set(value) }),
  );
}

const windowView = withoutNoise(
  new View({
    put: objectView(globalThis).put,
    keys: () => Object.keys(globalThis).filter((name) => !isFromLibrary(name)),
    get: (name) => (browserGlobals.has(name) ? ABSENT : ownData(globalThis, name)),
  }),
);

export function foundState() {
  const bundle = found.bundled.size ? [objectView({ bundle: variablesView(found.bundled) })] : [];
  return merged([variablesView(found.variables), windowView, ...bundle]);
}

function freeName(wanted) {
  const taken = (name) => found.variables.has(name) || windowView.get(name) !== ABSENT;
  let name = wanted;
  for (let count = 2; taken(name); count++) name = `${wanted}_${count}`;
  return name;
}

function addObject(name, object) {
  found.variables.set(freeName(name), { get: () => object, set: () => demand(false, "it is not a variable") });
}

function classNameOf(object) {
  const prototype = Object.getPrototypeOf(object);
  // Older code assigns a whole `prototype`, which loses its `constructor`.
  const isItsClass = (name) => {
    const { value } = Object.getOwnPropertyDescriptor(globalThis, name);
    return typeof value === "function" && value.prototype === prototype;
  };
  if (prototype && Object.hasOwn(prototype, "constructor")) return String(prototype.constructor?.name || "owner");
  return Object.keys(globalThis).find(isItsClass) ?? "owner";
}

/** Code on a framework such as Phaser often keeps no variable at all, but the framework's parts point to the game. */
function adoptGame(game) {
  if (typeof game !== "object" || !game || isBuiltIn(game) || foundState().get("game") !== ABSENT) return;
  if (!foundState().values().includes(game)) addObject("game", game);
}

/** The functions within reach of these values, nearest first, each source once. */
function functionsFrom(values) {
  const functions = [];
  const queue = [...values];
  for (const value of queue) {
    if (Object(value) !== value || found.walked.has(value) || found.walked.size > MAX_WALKED) continue;
    found.walked.add(value);
    if (typeof value === "function") {
      const source = sourceOf(value);
      const isBound = source === "function () { [native code] }";
      if (isBound || !(source.includes("[native code]") || source.startsWith("class") || found.sources.has(source)))
        functions.push(value);
      found.sources.add(source);
    } else if (!isBuiltIn(value) && !ArrayBuffer.isView(value)) {
      adoptGame(ownData(value, "game"));
      const names = Array.isArray(value)
        ? Object.keys(value.slice(0, 12))
        : Object.getOwnPropertyNames(value).slice(0, 100);
      queue.push(
        ...names.map((name) => Object.getOwnPropertyDescriptor(value, name)?.value),
        Object.getPrototypeOf(value),
      );
    }
  }
  return functions.slice(0, MAX_LEADS);
}

/** What the launcher calls, in this order. */
export const scopeSearch = {
  /** Set while the launcher calls a function only to stop at its first line. */
  probing: false,

  /** Forgets what was found, and lists the callbacks that drive the game. */
  begin() {
    found = nothingFound();
    return functionsFrom(drivingCallbacks());
  },

  /** Takes `{name: [get, set]}`. A library's variables are `hidden`: they only lead on to the game's. */
  addScope(accessors, hidden, owner) {
    const entries = Object.entries(accessors);
    const isMinified = entries.length > 8 && entries.every(([name]) => name.length <= 2);
    if (hidden) found.hidden.push(owner);
    else scopeSearch.addOwner(owner);
    for (const [name, [get, set]] of entries) {
      const value = currentValue({ get });
      if (hidden || typeof value === "function") found.hidden.push(value);
      else if (SELF_NAMES.test(name)) scopeSearch.addOwner(value);
      else if (isMinified || entries.length > BUNDLE_NAMES)
        found.bundled.set(name, found.bundled.get(name) ?? { get, set });
      else if (!scopeSearch.shows(name, value)) found.variables.set(freeName(name), { get, set });
    }
  },

  /** Whether this very object is already there under this name, as when two modules import it. */
  shows: (name, value) => Object(value) === value && foundState().get(name) === value,

  /** Takes the `this` of a callback, which is named after its class unless the state leads to it already. */
  addOwner(owner) {
    if (typeof owner !== "object" || !owner || isBuiltIn(owner) || found.walked.has(owner)) return;
    if (foundState().values().includes(owner)) return;
    addObject(
      classNameOf(owner).replace(/^[A-Z]+(?![a-z])|^[A-Z]/, (capitals) => capitals.toLowerCase()),
      owner,
    );
  },

  /** More functions, reached through what has been found so far. */
  leads() {
    const variables = [...found.variables.values(), ...found.bundled.values()].map(currentValue);
    return functionsFrom([...variables, ...found.hidden, ...windowView.values()]);
  },
};

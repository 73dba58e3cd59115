// The state of a game that exposes none: its globals, and the variables that the launcher reaches in its scopes.
//
// A page cannot look inside its own closures, but a debugger can. This side lists the functions that lead to the game;
// engines/web/scopes.py hands back live accessors for the variables around them.
import { drivingCallbacks, sourceOf } from "./callbacks.js";
import { demand } from "./problem.js";
import { ABSENT, View, isBuiltIn, merged, objectView, ownData } from "./values.js";

const SELF_NAMES = /^(_*this\d*|_*self|that)$/;
// The namespaces of libraries hold thousands of constants. They are left out of listings, but paths reach them.
const LIBRARIES = /^(Phaser|THREE|PIXI|BABYLON|createjs|Matter|Howler|gsap|Tone|__\w+__|__(webpack|wdm)\w+)$/;
const MAX_WALKED = 3000;
const MAX_LEADS = 60;
// A scope with more names holds a bundler's output, libraries and all.
const BUNDLE_NAMES = 250;

// p5.js copies its own fields to the window.
const isFromLibrary = (name) => LIBRARIES.test(name) || name in (globalThis.p5?.instance ?? {});

// The browser keeps `length` or `status` behind an accessor, which a game's `var` may replace with its own data.
const isPlainGlobal = (name) => "value" in Object.getOwnPropertyDescriptor(globalThis, name);
const browserGlobals = new Set([...Object.keys(globalThis).filter(isPlainGlobal), "playbridge", "playbridgeSettings"]);
// These outlast each search, so that a name never passes to another variable: by its scope and own name, where each
// variable shows; every name that has been given; and the name of each object that is no variable.
const variablePlaces = new Map();
const givenNames = { variables: new Set(), bundled: new Set() };
const objectNames = new WeakMap();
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
    get: (name) => (browserGlobals.has(name) || givenNames.variables.has(name) ? ABSENT : ownData(globalThis, name)),
  }),
);

export function foundState() {
  const bundle = found.bundled.size ? [objectView({ bundle: variablesView(found.bundled) })] : [];
  return merged([variablesView(found.variables), windowView, ...bundle]);
}

/** The name under which this shows in a group, now and after any later search. */
function variablePlace(key, wanted, group) {
  if (!variablePlaces.has(key)) {
    const taken = (name) => givenNames[group].has(name) || (group === "variables" && windowView.get(name) !== ABSENT);
    let name = wanted;
    for (let count = 2; taken(name); count++) name = `${wanted}_${count}`;
    givenNames[group].add(name);
    variablePlaces.set(key, { name, group });
  }
  return variablePlaces.get(key);
}

/** An object keeps its name while it is found. Then the next of its class takes it over, as a new round's does. */
function addObject(wanted, object) {
  let name = objectNames.get(object);
  for (let count = 0; !name; count++) {
    const place = variablePlace(`this ${count} ${wanted}`, wanted, "variables");
    if (!found.variables.has(place.name)) name = place.name;
  }
  const newcomer = found.variables.get(name)?.get();
  objectNames.set(object, name);
  found.variables.set(name, { get: () => object, set: () => demand(false, "it is not a variable") });
  if (!newcomer || newcomer === object) return;
  objectNames.delete(newcomer);
  addObject(wanted, newcomer);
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

function partsOf(object) {
  try {
    adoptGame(ownData(object, "game"));
    const names = Array.isArray(object) ? [...Array(12).keys()] : Object.getOwnPropertyNames(object).slice(0, 100);
    const values = names.map((name) => Object.getOwnPropertyDescriptor(object, name)?.value);
    return [...values, Object.getPrototypeOf(object)];
  } catch {
    return []; // A proxy that is revoked, or throws.
  }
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
    } else if (!isBuiltIn(value) && !ArrayBuffer.isView(value)) queue.push(...partsOf(value));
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

  /** Takes `{name: [get, set, scope]}`. A library's variables are `hidden`: they only lead on to the game's. */
  addScope(accessors, hidden, owner) {
    const entries = Object.entries(accessors);
    const isMinified = entries.length > 8 && entries.every(([name]) => name.length <= 2);
    if (hidden) found.hidden.push(owner);
    else scopeSearch.addOwner(owner);
    for (const [name, [get, set, scope]] of entries) {
      const value = currentValue({ get });
      const key = `${scope} ${name}`;
      if (hidden || typeof value === "function") found.hidden.push(value);
      else if (SELF_NAMES.test(name)) scopeSearch.addOwner(value);
      else if (variablePlaces.has(key) || !scopeSearch.shows(name, value)) {
        const place = variablePlace(key, name, isMinified || entries.length > BUNDLE_NAMES ? "bundled" : "variables");
        found[place.group].set(place.name, { get, set });
      }
    }
  },

  /** Whether this very object is already there under this name, as when two modules import it. */
  shows: (name, value) => Object(value) === value && foundState().get(name) === value,

  /** Takes the `this` of a callback, which is named after its class unless the state leads to it already. */
  addOwner(owner) {
    if (typeof owner !== "object" || !owner || isBuiltIn(owner) || found.walked.has(owner)) return;
    if (foundState().values().includes(owner)) return;
    try {
      const name = classNameOf(owner).replace(/^[A-Z]+(?![a-z])|^[A-Z]/, (capitals) => capitals.toLowerCase());
      // A Phaser game that is still booting is met this way, and its class is called `initialize`.
      addObject(Object.hasOwn(owner, "isBooted") && Object.hasOwn(owner, "loop") ? "game" : name, owner);
    } catch {
      // A proxy that is revoked, or throws.
    }
  },

  /** More functions, reached through what has been found so far. */
  leads() {
    const variables = [...found.variables.values(), ...found.bundled.values()].map(currentValue);
    return functionsFrom([...variables, ...found.hidden, ...windowView.values()]);
  },
};

// What the game, or a runtime inside the page, has told the client: its state, commands and input names.
import { sendKey } from "./events.js";
import { KEYS } from "./keys.js";
import { ABSENT, View, merged, see } from "./values.js";
import { foundState } from "./variables.js";

export const game = {
  exposed: new Map(),
  commands: new Map(),
  /** For each of the game's own input names, its standard key. */
  inputs: new Map(),
  /** The hooks of a runtime such as EmptySock or Defold; see `Guest` in playbridge.d.ts. */
  guest: Object.create(null),
};

const exposedState = new View({
  keys: () => [...game.exposed.keys()],
  get(name) {
    const value = game.exposed.has(name) ? game.exposed.get(name) : ABSENT;
    return typeof value === "function" ? value() : value;
  },
  put() {
    throw new TypeError("an exposed name cannot be replaced; set a value inside it");
  },
});

/** Whether the game has chosen its state, so that none is searched for. */
export const choosesState = () => game.exposed.size > 0 || Boolean(game.guest.state);

export function state() {
  if (!choosesState()) return foundState();
  const guests = see(game.guest.state?.());
  return guests instanceof View ? merged([exposedState, guests]) : exposedState;
}

export const inputNames = () => [...new Set([...game.inputs.keys(), ...(game.guest.inputs?.() ?? [])])];
export const commandNames = () => [...new Set([...game.commands.keys(), ...(game.guest.commands?.() ?? [])])];

export const runCommand = (name, args) =>
  game.commands.has(name) ? game.commands.get(name)(args) : game.guest.call(name, args);

export function pressKey(key, isDown) {
  sendKey(key, isDown);
  game.guest.key?.(key.code, isDown);
}

/** The key that a name stands for, unless the runtime takes that input itself. */
export const keyOfInput = (name) =>
  game.guest.inputs?.().includes(name) ? undefined : KEYS.get(game.inputs.get(name) ?? name);

export function pressInput(name, isDown) {
  const key = keyOfInput(name);
  if (game.guest.inputs?.().includes(name)) game.guest.input(name, isDown);
  else if (key) pressKey(key, isDown); // A reload may have taken the name away while it was down.
}

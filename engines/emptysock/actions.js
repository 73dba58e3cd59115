// The game's input actions, each given by its first key binding.
import { pressKey } from "../../clients/js/game.js";
import { repeatHeld } from "../../clients/js/input.js";
import { KEYS, keyWithCode } from "../../clients/js/keys.js";
import { runningGame } from "./engine.js";

// The key that each held action went down with. A new scene may bind the action to another, or to none.
const heldActions = new Map();
let gameThatHeard;

function boundKey(action) {
  const input = runningGame()?.input;
  const binding = input?.getBindings(action)?.find(({ kind }) => kind === "key");
  if (!binding) return undefined;
  // A binding by letter follows the user's keyboard layout, which the engine also learns from key events.
  const code = binding.char && input.layout?.codeForChar(binding.char);
  return code ? { ...keyWithCode(code), key: binding.char } : keyWithCode(binding.code);
}

export const actionNames = () => [
  ...new Set([...(runningGame()?.input.actions ?? []).filter(boundKey), ...heldActions.keys()]),
];

export function pressAction(action, isDown) {
  // A name such as `right` may have gone down as a key, before the game made it an action.
  const held = heldActions.get(action) ?? (isDown ? undefined : KEYS.get(action));
  const key = isDown ? (boundKey(action) ?? held) : undefined;
  if (held && held.code !== key?.code) pressKey(held, false);
  heldActions[key ? "set" : "delete"](action, key);
  if (key) pressKey(key, true);
}

/** The engine hears DOM events only if the game has attached its input to the page. */
export function simulateKey(code, isDown) {
  const running = runningGame();
  running?.input[isDown ? "simulateKeyDown" : "simulateKeyUp"](code);
  // The first game to run hears each key as it comes, and must not get it twice.
  if (running?.lifecycle) gameThatHeard ??= running;
}

/** Keeps what is held working through a hot reload, which makes a new game, and through a change of bindings. */
export function keepHeldInput() {
  const running = runningGame();
  if (running?.lifecycle && running !== gameThatHeard) {
    gameThatHeard = running;
    repeatHeld();
  }
  for (const [action, held] of heldActions) {
    if ((boundKey(action) ?? held).code !== held.code) pressAction(action, true);
  }
}

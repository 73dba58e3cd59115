// Which keys and buttons are down, so that each change reaches the game once and all can be released.
import { BUTTONS, sendButton } from "./events.js";
import { pressInput } from "./game.js";
import { time } from "./time.js";

const held = new Set();
const releasedOn = new Map();

function deliverInput(name, isDown) {
  const button = Object.keys(BUTTONS).find((each) => name === `mouse.${each}`);
  if (button) sendButton(button, isDown);
  else pressInput(name, isDown);
}

/** `name` is a key, one of the game's inputs, or a button such as `mouse.left`. */
export function changeInput(name, isDown) {
  if (held.has(name) === isDown) return;
  held[isDown ? "add" : "delete"](name);
  if (!isDown) releasedOn.set(name, time.frame);
  deliverInput(name, isDown);
}

/** Presses all that is down once more, for a game that has been reloaded and so missed it. */
export function repeatHeld() {
  for (const name of held) deliverInput(name, true);
}

/** Whether a frame must pass before this can go down again. */
export const needsGap = (name) => !held.has(name) && releasedOn.get(name) === time.frame;

export function releaseAll() {
  for (const name of [...held].sort()) changeInput(name, false);
}

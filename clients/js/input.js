// Which keys and buttons are down, so that each change reaches the game once and all can be released.
import { hands, sendKey } from "./events.js";
import { keyOfInput, pressInput } from "./game.js";
import { restPad, setPad } from "./gamepad.js";
import { BUTTONS, endLock, sendButton } from "./pointer.js";
import { time } from "./time.js";
import { changeFinger } from "./touch.js";

// In frames: when a held key first repeats, and how often.
const REPEAT_AFTER = 30;
const REPEAT_EVERY = 2;

const held = new Set();
const releasedOn = new Map();
let repeating = null;

function deliverKey(name, isDown) {
  const key = keyOfInput(name);
  // The browser keeps this press for itself.
  if (isDown && key?.code === "Escape" && endLock()) return;
  if (isDown && key && ![1, 2].includes(key.location)) repeating = { name, key, framesLeft: REPEAT_AFTER };
  else if (repeating?.name === name) repeating = null;
  pressInput(name, isDown);
}

/** Called as each frame begins. The last key to go down repeats, unless it is one such as Shift. */
export function repeatKey() {
  if (!repeating || repeating.framesLeft-- > 0) return;
  repeating.framesLeft = REPEAT_EVERY - 1;
  if (!hands.isPlain) sendKey(repeating.key, true, true);
}

function deliverInput(name, isDown) {
  const button = Object.keys(BUTTONS).find((each) => name === `mouse.${each}`);
  if (button) sendButton(button, isDown);
  else if (name === "touch.finger") changeFinger(isDown);
  else if (name.startsWith("pad.")) setPad(name.slice(4), Number(isDown));
  else deliverKey(name, isDown);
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
  restPad();
}

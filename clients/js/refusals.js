// What the browser refuses because no person made the input, or because steps outrun a sound. The game is not at fault.
// A refusal is known by the call that it came from, since a game's own errors have the same names.
import { wrap } from "./native.js";

const DENIED = /^(NotAllowedError|SecurityError)$/;
// For each class or global: the names of the errors that its methods are refused with, and those methods.
const REFUSABLE = [
  ["Element", /./, "requestFullscreen", "requestPointerLock"],
  ["Document", /./, "exitFullscreen"],
  ["ScreenOrientation", /./, "lock"],
  ["HTMLMediaElement", /^(NotAllowedError|AbortError)$/, "play"],
  ["MediaDevices", /^(NotAllowedError|NotFoundError|InvalidStateError)$/, "getUserMedia", "getDisplayMedia"],
  ["Clipboard", DENIED, "read", "readText", "write", "writeText"],
  ["Navigator", DENIED, "share", "requestMIDIAccess"],
  ["Keyboard", DENIED, "lock"],
  ["WakeLock", DENIED, "request"],
  ["window", DENIED, "showOpenFilePicker", "showSaveFilePicker", "showDirectoryPicker"],
];
const REFUSAL_EVENTS = /^(pointerlock|(webkit)?fullscreen)error$/;

const refusalMessages = new Set();

/** Whether a line tells of a refusal: it quotes one, or is printed while the `event` of one is being sent. */
export const isRefusal = (text, event) =>
  [...refusalMessages].some((message) => text.includes(message)) ||
  Boolean(event?.isTrusted && REFUSAL_EVENTS.test(event.type));

export function watchRefusals() {
  for (const [owner, names, ...methods] of REFUSABLE) {
    const note = (error) => {
      if (error.message && names.test(error.name)) refusalMessages.add(error.message);
      throw error;
    };
    for (const method of methods) {
      const target = owner === "window" ? globalThis : globalThis[owner]?.prototype;
      wrap(target, method, (original, self, args) => original.apply(self, args)?.catch(note));
    }
  }
}

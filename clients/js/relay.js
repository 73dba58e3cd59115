// Errors that only the browser's driver can read: those of workers, iframes and other sites' scripts.
import { log } from "./logs.js";
import { within } from "./native.js";
import { throughSourceMaps } from "./sourcemaps.js";

const RELAY_MS = 5000;

let askDriver = null;
let endRelay;
let relayedLines = 0;
let mutedError = null;

export const relay = {
  /** Whether the page has run code that this client cannot see into. */
  isNeeded: false,

  start(ask) {
    askDriver = ask;
  },

  /** Tells the driver that this error is logged, or with `muted`, that it should supply the text. */
  claim(event, muted) {
    if (askDriver && muted) mutedError ??= muted;
    else if (askDriver) event.preventDefault();
    return !(askDriver && muted);
  },

  log(level, text) {
    relayedLines++;
    text = throughSourceMaps(text);
    log(level, text);
  },

  end: () => endRelay?.(),
};

/** Waits until the driver has logged all that it knows. That is a round trip, so it is made only with a reason. */
export async function errorsRelayed(isLastChance) {
  if (!askDriver || !(mutedError || (isLastChance && relay.isNeeded))) return;
  const ended = new Promise((resolve) => (endRelay = resolve));
  askDriver();
  await within(RELAY_MS, ended);
  // A game's `onerror` can keep an error from the driver too.
  if (mutedError && !relayedLines) log("uncaught", mutedError);
  [mutedError, relayedLines] = [null, 0];
}

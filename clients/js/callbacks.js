// Which of the page's callbacks drive the game. Their scopes hold its state; those of a one-off hold stale copies.
import { afterSet, onListen } from "./native.js";
import { scheduled, time } from "./time.js";

const INPUT_EVENTS = /^(key(down|up|press)|(mouse|pointer)(down|up|move)|click|touchstart|input|change|submit)$/;
const INPUT_HANDLERS = Object.keys(HTMLElement.prototype).filter((name) => INPUT_EVENTS.test(name.slice(2)));
// Code that makes a new loop or listener all the time must not cost a search each frame.
const MAX_RENEWALS = 50;

// One record for each piece of source, since a game may make a new closure of it every frame.
const bySource = new Map();
const byCallback = new WeakMap();
// Callbacks that the last search took in before they had run, and so before it was known whether they loop.
let onTrial = [];
let changed = true;

/** The client's own timers, which lead to nothing of the game's. */
export const isOurs = new WeakSet();

const { toString: functionToString } = Function.prototype;
export const sourceOf = (callback) => functionToString.call(callback);

function recordOf(callback) {
  if (!byCallback.has(callback)) {
    const key = callback.name + sourceOf(callback);
    if (!bySource.has(key)) bySource.set(key, { renewals: 0, uses: 0 });
    byCallback.set(callback, bySource.get(key));
  }
  return byCallback.get(callback);
}

/** `kind` is frame, timeout, interval or listener. `caller` is the scheduled callback that is running, if any. */
function noteCallback(callback, kind, caller) {
  if (isOurs.has(callback)) return;
  const record = recordOf(callback);
  const isSame = callback === record.callback;
  const byItself = Boolean(caller) && recordOf(caller) === record;
  const lasts = record.lasts || isSame || byItself || kind === "interval" || kind === "listener";
  if (lasts && !record.lasts) changed ||= !onTrial.includes(record);
  // A loop that was one function and is now another, or that is started afresh, has new variables.
  else if (lasts) changed ||= !isSame && (record.steady || !byItself) && record.renewals++ < MAX_RENEWALS;
  else changed ||= kind === "frame" && !record.uses;
  Object.assign(record, { callback, kind, lasts, steady: isSame, uses: record.uses + 1 });
}

export function watchCallbacks() {
  time.onSchedule = noteCallback;
  onListen((_, type, listener) => {
    if (INPUT_EVENTS.test(type) && typeof listener === "function") noteCallback(listener, "listener");
  });
  for (const name of INPUT_HANDLERS)
    afterSet(HTMLElement.prototype, name, (element) => element[name] && noteCallback(element[name], "listener"));
}

const isPending = (record) => scheduled().includes(record.callback);

/** Whether `drivingCallbacks` would lead to other variables than it last did. */
export const callbacksChanged = () => changed || onTrial.some((record) => !record.lasts && !isPending(record));

/** Loops first, those that have ended too, since a game over leaves its score in one. */
export function drivingCallbacks() {
  const records = [...bySource.values()];
  changed = false;
  onTrial = records.filter((record) => !record.lasts && record.uses === 1 && isPending(record));
  const ofKind = (kind) => records.filter((each) => each.kind === kind && (each.lasts || onTrial.includes(each)));
  const targets = [window, document];
  const handlers = targets.flatMap((target) => INPUT_HANDLERS.map((name) => target[name])).filter(Boolean);
  return [...["frame", "interval", "timeout", "listener"].flatMap(ofKind).map((each) => each.callback), ...handlers];
}

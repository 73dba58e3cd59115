// Game time: the clocks, timers and animation frames that the page sees.
// While the game runs they follow real time. While it is paused they move only in `stepFrame`.
import { animationEventsSent, freeAnimations, holdAnimations, stepAnimations } from "./animations.js";
import { isHidden, native, nextTask, within } from "./native.js";
import { traceback } from "./problem.js";

export const FRAME_MS = 1000 / 60;
// Far above the browser's own ids, so that a timer set before this client loaded can still be cleared.
const FIRST_ID = 2 ** 30;
// A game that spins until the clock moves would never leave a frozen frame.
const SPIN_READS = 200_000;

export const time = {
  frame: 0,
  paused: false,
  /** While a play runs, a real frame passes only when asked for, so that no frame slips by unchecked. */
  played: false,
  /** The error that ended the game's loop, until the game asks for a frame again. */
  halted: null,
  /** Told of each callback that is scheduled, its kind, and the callback that is running. */
  onSchedule() {},
  /** Told as each frame begins, before any of the game's callbacks. */
  onFrame: [],
  /** Lets what a timer has started come to rest. */
  afterTimer: nextTask,
};

const timers = new Map();
const frameCallbacks = new Map();
let lastId = FIRST_ID;
let frozenAt = 0;
let aheadOfReal = 0;
let clockReads = 0;
let calling = null;
let alarm = null;
let afterRealFrame = null;
let isFrozenBriefly = false;

/** Whether the game is paused to stay, and not merely held by `whileFrozen`. */
export const isPaused = () => time.paused && !isFrozenBriefly;

export function gameNow() {
  if (!time.paused) return native.now() + aheadOfReal;
  if (++clockReads > SPIN_READS) frozenAt += 0.01;
  return frozenAt;
}

export function setPaused(paused) {
  frozenAt = gameNow();
  aheadOfReal = frozenAt - native.now();
  time.paused = paused;
  if (paused) holdAnimations();
  else freeAnimations();
  setAlarm();
}

/** The callbacks that the page is waiting to run. */
export const scheduled = () => [...frameCallbacks.values(), ...[...timers.values()].map((timer) => timer.callback)];

/** Takes an error for the end of the game if nothing is left to drive it. */
export function haltIfIdle(message) {
  if (!frameCallbacks.size && ![...timers.values()].some((timer) => timer.repeats)) time.halted = message;
}

function invoke(kind, callback, args) {
  calling = { kind, callback };
  try {
    callback.apply(globalThis, args);
  } catch (error) {
    reportError(error);
    if (kind === "frame") haltIfIdle(traceback(error));
  }
  calling = null;
}

function addTimer(repeats, handler, delay, args) {
  const callback = typeof handler === "function" ? handler : () => globalThis.eval(String(handler));
  // As in a browser, chained timers take at least 4 ms. That also bounds the work of one frame.
  const period = Math.max(delay | 0, repeats || calling?.kind === "timer" ? 4 : 1);
  timers.set(++lastId, { id: lastId, callback, args, period, repeats, due: gameNow() + period });
  noteScheduled(callback, repeats ? "interval" : "timeout");
  if (!calling) setAlarm();
  return lastId;
}

function noteScheduled(callback, kind) {
  if (kind !== "timeout") time.halted = null;
  time.onSchedule(callback, kind, calling?.callback);
}

function earliestTimer() {
  let first;
  for (const timer of timers.values()) if (!first || timer.due < first.due) first = timer;
  return first;
}

function fire(timer) {
  if (!timer.repeats) timers.delete(timer.id);
  timer.due += timer.period;
  if (timer.due < gameNow()) timer.due = gameNow() + timer.period;
  invoke("timer", timer.callback, timer.args);
}

function setAlarm() {
  native.clearTimeout(alarm);
  if (!time.paused && timers.size) alarm = native.setTimeout(ring, Math.ceil(earliestTimer().due - gameNow()));
}

function ring() {
  const now = gameNow();
  for (let timer; !time.paused && (timer = earliestTimer())?.due <= now;) fire(timer);
  setAlarm();
}

function runFrameCallbacks(timestamp) {
  for (const [id, callback] of [...frameCallbacks]) {
    if (frameCallbacks.delete(id)) invoke("frame", callback, [timestamp]);
  }
}

function onRealFrame(timestamp) {
  native.requestAnimationFrame(onRealFrame);
  if (time.paused) holdAnimations();
  if (time.paused || (time.played && !afterRealFrame)) return;
  time.frame++;
  for (const tell of time.onFrame) tell();
  runFrameCallbacks(Math.max(timestamp + aheadOfReal, frozenAt));
  setAlarm();
  afterRealFrame?.();
  afterRealFrame = null;
}

/** Runs `work` with game time standing still. */
export async function whileFrozen(work) {
  if (time.paused) return work();
  isFrozenBriefly = true;
  setPaused(true);
  try {
    return await work();
  } finally {
    isFrozenBriefly = false;
    setPaused(false);
  }
}

async function stepFrame() {
  const end = frozenAt + FRAME_MS;
  time.frame++;
  clockReads = 0;
  for (const tell of time.onFrame) tell();
  // The margin keeps rounding from putting a 1000 ms timer into frame 61.
  for (let timer; (timer = earliestTimer())?.due <= end + 1e-6;) {
    frozenAt = Math.max(frozenAt, timer.due);
    fire(timer);
    await time.afterTimer();
  }
  frozenAt = Math.max(frozenAt, end);
  if (stepAnimations(FRAME_MS)) await animationEventsSent();
  runFrameCallbacks(frozenAt);
}

/**
 * Pauses a running game at the end of one more frame. Stopped between two, it would add the time since its last
 * frame to the first step.
 */
export async function pauseAfterFrame() {
  if (time.paused) return;
  setPaused(true);
  await stepFrame();
  await nextTask();
}

/** One frame: the next real one of a running game, or a step if it is paused or the browser gives it no frames. */
export async function advance() {
  const isDrawn = !time.paused && !isHidden();
  if (isDrawn && (await within(250, new Promise((resolve) => (afterRealFrame = resolve))))) return;
  afterRealFrame = null;
  await whileFrozen(stepFrame);
}

/** An idle period's `timeRemaining`. It shrinks with each reading, so that a loop which works until it is 0 ends. */
function idleBudget() {
  let left = 50;
  return () => Math.max(left--, 0);
}

/** Puts the page on game time. With an `epoch`, the clocks start from it instead of from the present. */
export function takeOverTime(epoch) {
  const origin = epoch ?? native.Date.now() - native.now();
  if (epoch !== undefined) {
    time.paused = true;
    Object.defineProperty(performance, "timeOrigin", { value: epoch });
  }
  const dateNow = () => Math.floor(origin + gameNow() + 1e-3);
  const clear = (id) => void (timers.delete(Number(id)) || native.clearTimeout(id));
  performance.now = gameNow;
  Object.defineProperty(document.timeline, "currentTime", { get: gameNow });
  native.Date.now = dateNow;
  Object.assign(globalThis, {
    Date: new Proxy(native.Date, {
      construct: (target, args, subclass) => Reflect.construct(target, args.length ? args : [dateNow()], subclass),
      apply: () => new native.Date(dateNow()).toString(),
    }),
    setTimeout: (handler, delay, ...args) => addTimer(false, handler, delay, args),
    setInterval: (handler, delay, ...args) => addTimer(true, handler, delay, args),
    clearTimeout: clear,
    clearInterval: clear,
    requestAnimationFrame(callback) {
      if (typeof callback !== "function") throw new TypeError("requestAnimationFrame needs a function");
      // A frame cap that wrapped the browser's function before us puts a frame off by asking the global again.
      if (callback === onRealFrame) return native.requestAnimationFrame(callback);
      frameCallbacks.set(++lastId, callback);
      noteScheduled(callback, "frame");
      return lastId;
    },
    cancelAnimationFrame: (id) => void (frameCallbacks.delete(id) || native.cancelAnimationFrame(id)),
  });
  globalThis.requestIdleCallback = (callback) =>
    addTimer(false, callback, FRAME_MS, [{ didTimeout: false, timeRemaining: idleBudget() }]);
  globalThis.cancelIdleCallback = clear;
  // Older games ask for the prefixed names first.
  globalThis.webkitRequestAnimationFrame = globalThis.requestAnimationFrame;
  globalThis.webkitCancelAnimationFrame = globalThis.cancelAnimationFrame;
  native.requestAnimationFrame(onRealFrame);
}

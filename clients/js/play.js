// The `play` query: it runs primitives, and checks invariants.
import { animationEventsSent } from "./animations.js";
import { collectFailedLoads } from "./assets.js";
import { stringify } from "./builtins.js";
import { involved, isTrue } from "./conditions.js";
import { checkDocumentText } from "./crashscreens.js";
import { hands } from "./events.js";
import { commandNames, game, pressKey, runCommand, state } from "./game.js";
import { setPad } from "./gamepad.js";
import { changeInput, needsGap, releaseAll } from "./input.js";
import { keyTyping } from "./keys.js";
import { refreshScopes } from "./launcher.js";
import { loadsEnded } from "./loading.js";
import { expectErrors, firstError, forgetErrors, isUnexpected, log, shortened } from "./logs.js";
import { nextTask } from "./native.js";
import { observersTold } from "./observers.js";
import { movePointer, turnWheel } from "./pointer.js";
import { Problem, demand, entry, isCount, isObject, isPath, isText, traceback } from "./problem.js";
import { errorsRelayed } from "./relay.js";
import { locate, read, snapshot } from "./snapshot.js";
import { advance, pauseAfterFrame, setPaused, time } from "./time.js";
import { moveFinger } from "./touch.js";
import { settleDrawing } from "./webgl.js";

// How long a command's promise may stay pending.
const PROMISE_FRAMES = 600;
const RESULT_ENTRIES = 100_000;

/** Lets whatever the last frame or input started come to rest. A page that `isLeaving()` has no time to wait. */
export async function settle(isLeaving = () => false) {
  // The browser reports a rejected promise in a task of its own, queued behind the first of these.
  const waits = [
    nextTask,
    nextTask,
    ...(time.paused ? [loadsEnded, animationEventsSent, observersTold, loadsEnded] : [observersTold]),
    refreshScopes,
  ];
  for (const wait of waits) if (!isLeaving()) await wait();
  settleDrawing();
}

/** A function that reads these paths from the present state. */
export function reader({ paths, limit = 2000, width = 100, identities: identify }) {
  demand(Array.isArray(paths) && paths.every(isPath), "paths must be a list of paths");
  demand(isCount(limit) && isCount(width), "limit and width must be whole numbers");
  return () => {
    const root = paths.length && state();
    return paths.map((path) => read(root, path, limit, width, identify === true));
  };
}

function typeText(text) {
  if (game.guest.text) return void game.guest.text(text);
  for (const character of text) {
    for (const isDown of [true, false]) pressKey(keyTyping(character), isDown);
  }
}

// For each primitive: the checks of its fields, and what it does.
const PRIMITIVES = {
  down: [{ key: isText }, (run, { key }) => changeInput(key, true)],
  up: [{ key: isText }, (run, { key }) => changeInput(key, false)],
  gap: [{ key: isText }, (run, { key }) => (needsGap(key) ? run.frames(1) : undefined)],
  move: [
    { x: Number.isFinite, y: Number.isFinite },
    (run, { x, y, touch }) => (touch ? moveFinger(x, y) : movePointer(x, y)),
  ],
  wheel: [{ notches: Number.isInteger }, (run, { notches }) => turnWheel(notches)],
  axis: [{ axis: isText, value: Number.isFinite }, (run, { axis, value }) => setPad(axis, value)],
  type: [{ text: isText }, (run, { text }) => typeText(text)],
  wait: [{ frames: isCount }, (run, { frames }) => run.frames(frames)],
  until: [{ frames: isCount }, (run, { that, frames }) => run.until(that, frames, "until-expired")],
  expect: [{}, (run, { that }) => run.until(that, 0, "expect-failed")],
  set: [{ path: (path) => isPath(path) && path.length }, (run, primitive) => run.set(primitive)],
  call: [
    { name: (name) => commandNames().includes(name), args: (args = {}) => isObject(args) },
    (run, { name, args }) => run.outcome(runCommand(name, args ?? {})),
  ],
};

export class Play {
  finished = [];
  #ending = null;
  #invariants = [];

  /** `onProgress` is called after each frame and each step. */
  constructor(onProgress) {
    this.onProgress = onProgress;
  }

  /** Ends the play before its next frame. */
  end(code, message) {
    this.#ending ??= new Problem(code, message);
  }

  async run(query) {
    const { steps, invariants = [], paused, watch = { paths: [] }, expected_errors: expected = [] } = query;
    demand(Array.isArray(steps) && Array.isArray(invariants), "steps and invariants must be lists");
    demand(Array.isArray(expected) && expected.every(isText), "expected_errors must be a list of texts");
    demand(isObject(watch), "watch must be an object");
    demand(paused === undefined || typeof paused === "boolean", "paused must be true or false");
    const watched = reader(watch);
    if (paused) await pauseAfterFrame();
    const reply = { start: time.frame, steps: this.finished, before: watched() };
    this.#invariants = invariants;
    hands.isPlain = query.plain_input === true;
    time.played = true;
    try {
      if (paused !== undefined) setPaused(paused);
      if (paused === false) settleDrawing();
      expectErrors(expected);
      for (const [index, step] of steps.entries()) {
        if (this.#ending) throw this.#ending;
        const result = await this.#take(Array.isArray(step) ? [...step] : [step]);
        await this.#check(index === steps.length - 1);
        const values = watch.each === true ? watched() : undefined;
        this.finished.push({ frame: time.frame, result, values });
      }
    } catch (error) {
      if (!(error instanceof Problem)) log("uncaught", traceback(error));
      const { code, message, details } = error instanceof Problem ? error : new Problem("game-error", traceback(error));
      reply.failure = { step: this.finished.length, code, message: message || undefined, ...details };
      if (code === "cancelled") releaseAll();
      if (code === "game-error") forgetErrors();
    } finally {
      time.played = false;
    }
    return { ...reply, frame: time.frame, paused: time.paused, after: watched() };
  }

  /** The first result that any of a step's primitives gave. If one fails, the `up`s after it still run. */
  async #take(left) {
    let result;
    try {
      while (left.length) {
        const primitive = left.shift();
        const [checks, act] = entry(PRIMITIVES, primitive?.op) ?? [];
        const isKnown = checks && Object.entries(checks).every(([field, check]) => check(primitive[field]));
        if (!isKnown) throw new Problem("bad-step", `This game cannot run ${stringify(primitive)}.`);
        // An input is not awaited, which would put the game's promises before its frame.
        const given = act(this, primitive);
        const value = given instanceof Promise ? await given : given;
        result ??= value;
      }
    } finally {
      for (const primitive of left) if (primitive?.op === "up") changeInput(primitive.key, false);
    }
    return result === undefined || result === null ? undefined : snapshot(result, RESULT_ENTRIES, RESULT_ENTRIES);
  }

  async #check(isLast = false) {
    await settle(() => this.#ending?.code === "game-quit");
    this.onProgress();
    if (this.#ending?.code !== "game-quit") await errorsRelayed(isLast);
    collectFailedLoads();
    if (isLast) checkDocumentText();
    const thrown = firstError();
    forgetErrors();
    demand(thrown === null, thrown, "game-error");
    if (this.#ending) throw this.#ending;
    this.#invariants.forEach((tree, invariant) => {
      if (isTrue(tree, state(), { invariant })) return;
      throw new Problem("invariant-broken", "", { invariant, values: involved(tree, state()) });
    });
  }

  async frames(count) {
    for (let frame = 0; frame < count; frame++) {
      if (time.halted !== null && isUnexpected(time.halted))
        throw new Problem("game-error", `An earlier error stopped the game's loop: ${shortened(time.halted)}`);
      await advance();
      await this.#check();
    }
  }

  async until(tree, frames, code) {
    for (let waited = 0; !isTrue(tree, state()); waited++) {
      if (waited === frames) throw new Problem(code, "", { values: involved(tree, state()) });
      await this.frames(1);
    }
  }

  async set({ path, value }) {
    const { holder, key } = locate(state(), path);
    try {
      await this.outcome(
        game.guest.set && !game.exposed.has(path[0]) ? game.guest.set(path, value) : holder.put(key, value),
      );
    } catch (error) {
      if (error instanceof Problem && error.code !== "bad-request") throw error;
      throw new Problem("bad-step", `The value cannot be set: ${error?.message}`);
    }
  }

  /** The value of a result that may be a promise. One that waits on game time gets the frames that it needs. */
  async outcome(result) {
    if (!(result instanceof Promise)) return result;
    let pending = true;
    const done = () => (pending = false);
    result.then(done, done);
    await settle();
    for (let waited = 0; pending; waited++) {
      demand(waited < PROMISE_FRAMES, `The command had not ended after ${PROMISE_FRAMES} frames.`, "game-error");
      await this.frames(1);
    }
    return result;
  }
}

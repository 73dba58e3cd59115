// Web Audio on game time: a context's clock and state, the ends of its sounds, and its parameters' values.
// The real graph still plays, with each time that it is given moved to the real clock.
import { later } from "./clocks.js";
import { native, nativeGetter, wrap, wrapClass, wrapGetter } from "./native.js";
import { gameNow } from "./time.js";

const realAudioTime = nativeGetter(BaseAudioContext.prototype, "currentTime");
// For each method of a parameter, which of its arguments is a time.
const AUTOMATION = {
  setValueAtTime: 1,
  linearRampToValueAtTime: 1,
  exponentialRampToValueAtTime: 1,
  setTargetAtTime: 1,
  setValueCurveAtTime: 1,
  cancelScheduledValues: 0,
  cancelAndHoldAtTime: 0,
};

const audioClocks = new WeakMap();
const clockOfParam = new WeakMap();
const automations = new WeakMap();
const playingSounds = new WeakMap();

/** The browser's own event would come in real time. */
const silence = (target, type) =>
  native.listen.call(target, type, (event) => event.isTrusted && event.stopImmediatePropagation(), true);

class AudioClock {
  state = "running";
  /** The sounds that have started and not ended. */
  sounds = new Set();
  #seconds = 0;
  #since = gameNow();

  constructor(context) {
    this.context = context;
    silence(context, "statechange");
    this.#announce();
  }

  get now() {
    const running = this.state === "running" ? (gameNow() - this.#since) / 1000 : 0;
    return Math.round((this.#seconds + running) * 1e9) / 1e9;
  }

  /** A time that is no good stays as it is, for the browser to refuse. */
  toReal = (when) => (when > 0 ? Math.max(when - this.now + realAudioTime(this.context), 0) : when);

  change(state) {
    if (state === this.state) return;
    [this.#seconds, this.#since, this.state] = [this.now, gameNow(), state];
    for (const sound of this.sounds) sound.plan();
    this.#announce();
  }

  #announce() {
    later(0, () => this.context.dispatchEvent(new Event("statechange")));
  }
}

class PlayingSound {
  stopsAt = Infinity;
  #cancel;

  constructor(node, clock, [when = 0, offset = 0, duration = Infinity]) {
    Object.assign(this, { node, clock, offset, duration, startsAt: Math.max(when, clock.now) });
    silence(node, "ended");
    clock.sounds.add(this);
    this.plan();
  }

  get #endsAt() {
    const { buffer, loop, playbackRate, detune } = this.node;
    if (!buffer) return this.stopsAt;
    const speed = Math.abs(playbackRate.value) * 2 ** (detune.value / 1200);
    const length = Math.min(this.duration, loop ? Infinity : Math.max(buffer.duration - this.offset, 0));
    return Math.min(this.stopsAt, this.startsAt + length / speed);
  }

  /** The end is worked out again when it is due, and each second, since the game may change the sound meanwhile. */
  plan() {
    this.#cancel?.();
    if (this.clock.state !== "running") return;
    this.#cancel = later(Math.min(this.#endsAt - this.clock.now, 1) * 1000, () => {
      if (this.#endsAt - this.clock.now > 1e-6) return this.plan();
      this.clock.sounds.delete(this);
      playingSounds.delete(this.node);
      this.node.dispatchEvent(new Event("ended"));
    });
  }
}

/** The value that a change gives at `now`, when the one before left `from` at the time `since`. */
function valueDuring({ kind, value, at, span }, from, since, now) {
  const share = Math.min((now - since) / (at - since) || 1, 1);
  if (kind === "linearRampToValueAtTime") return now >= at ? value : from + (value - from) * share;
  if (kind === "exponentialRampToValueAtTime")
    return now >= at ? value : from * value > 0 ? from * (value / from) ** share : from;
  if (now < at) return from;
  if (kind === "setTargetAtTime") return span ? value + (from - value) * Math.exp((at - now) / span) : value;
  if (kind !== "setValueCurveAtTime") return value;
  const place = Math.min((now - at) / span, 1) * (value.length - 1);
  const [before, after] = [value[Math.floor(place)], value[Math.ceil(place)]];
  return before + (after - before) * (place % 1);
}

/** A parameter's value at a time, by the changes that the game has scheduled. Those that are over are dropped. */
function valueAt(plan, now) {
  const { changes } = plan;
  while (changes[1]?.at <= now) {
    const over = changes.shift();
    const isRamp = changes[0].kind.includes("Ramp");
    const until = isRamp ? over.at : changes[0].at;
    Object.assign(plan, { value: valueDuring(over, plan.value, plan.since, until), since: until });
  }
  const [first, next] = changes;
  if (!first) return plan.value;
  const value = valueDuring(first, plan.value, plan.since, now);
  return first.at <= now && next?.kind.includes("Ramp") ? valueDuring(next, value, first.at, now) : value;
}

function automate(param, kind, args, now) {
  if (!automations.has(param)) automations.set(param, { value: param.value, since: now, changes: [] });
  const plan = automations.get(param);
  const [value, at] = [valueAt(plan, now), Math.max(args[AUTOMATION[kind]], now)];
  if (kind.startsWith("cancel")) {
    plan.changes = plan.changes.filter((change) => change.at < at);
    if (at === now) Object.assign(plan, { value, since: now, changes: [] });
  } else {
    const given = kind === "setValueCurveAtTime" ? [...args[0]] : Number(args[0]);
    plan.changes.push({ kind, value: given, at, span: args[2] });
    plan.changes.sort((a, b) => a.at - b.at);
  }
}

function pinParams() {
  // A parameter does not know its context, so that is noted as the game takes it from its node.
  const names = /^(gain|frequency|detune|Q|playbackRate|pan|delayTime|offset|threshold|knee|ratio|attack|release)$/;
  for (const name of Object.getOwnPropertyNames(globalThis).filter((each) => each.endsWith("Node"))) {
    const { prototype } = globalThis[name];
    if (!(prototype instanceof AudioNode)) continue;
    for (const property of Object.keys(prototype).filter((each) => names.test(each) || /[a-z][XYZ]$/.test(each))) {
      wrapGetter(prototype, property, (original, node) => {
        const param = original.call(node);
        if (audioClocks.has(node.context)) clockOfParam.set(param, audioClocks.get(node.context));
        return param;
      });
    }
  }
  for (const [kind, place] of Object.entries(AUTOMATION)) {
    wrap(AudioParam.prototype, kind, (original, param, args) => {
      const clock = clockOfParam.get(param);
      if (!clock) return original.apply(param, args);
      try {
        original.apply(param, args.length > place ? args.with(place, clock.toReal(args[place])) : args);
      } catch (error) {
        // Curves that follow each other in game time can overlap in real time.
        if (error.name !== "NotSupportedError") throw error;
      }
      automate(param, kind, args, clock.now);
      return param;
    });
  }
  const accessors = Object.getOwnPropertyDescriptor(AudioParam.prototype, "value");
  wrap(accessors, "get", (original, param) => {
    if (!automations.has(param)) return original.call(param);
    const value = valueAt(automations.get(param), clockOfParam.get(param).now);
    return Math.fround(Math.min(Math.max(value, param.minValue), param.maxValue));
  });
  wrap(accessors, "set", (original, param, [value]) => {
    if (automations.has(param)) param.setValueAtTime(value, 0);
    else original.call(param, value);
  });
  Object.defineProperty(AudioParam.prototype, "value", accessors);
}

function pinSounds() {
  for (const { prototype } of [AudioScheduledSourceNode, AudioBufferSourceNode]) {
    wrap(prototype, "start", (original, node, args) => {
      const clock = audioClocks.get(node.context);
      original.apply(node, clock && args.length ? args.with(0, clock.toReal(args[0])) : args);
      if (clock) playingSounds.set(node, new PlayingSound(node, clock, args));
    });
  }
  wrap(AudioScheduledSourceNode.prototype, "stop", (original, node, [when = 0]) => {
    original.call(node, audioClocks.get(node.context)?.toReal(when) ?? when);
    const sound = playingSounds.get(node);
    if (sound) Object.assign(sound, { stopsAt: when }).plan();
  });
}

/** An offline context renders by its own clock, and is left alone. */
export function pinAudio() {
  wrapClass("AudioContext", (original, args, subclass) => {
    const context = Reflect.construct(original, args, subclass);
    audioClocks.set(context, new AudioClock(context));
    return context;
  });
  const contexts = BaseAudioContext.prototype;
  wrapGetter(contexts, "currentTime", (original, self) => audioClocks.get(self)?.now ?? original.call(self));
  wrapGetter(contexts, "state", (original, self) => audioClocks.get(self)?.state ?? original.call(self));
  const { prototype } = AudioContext;
  wrapGetter(prototype, "outputLatency", () => 0);
  wrap(prototype, "getOutputTimestamp", (_, self) => ({ contextTime: self.currentTime, performanceTime: gameNow() }));
  for (const [method, state] of Object.entries({ resume: "running", suspend: "suspended", close: "closed" })) {
    wrap(prototype, method, (original, self) => {
      const [real, clock] = [original.call(self), audioClocks.get(self)];
      if (!clock || clock.state === "closed") return real;
      real.catch(() => {});
      clock.change(state);
      return Promise.resolve();
    });
  }
  pinSounds();
  pinParams();
}

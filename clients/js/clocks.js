// The browser's lesser clocks and timers, on the game time that time.js keeps.
import { isOurs } from "./callbacks.js";
import { wrap, wrapClass, wrapGetter } from "./native.js";
import { gameNow } from "./time.js";

let gameTimers;

/** A timer on game time that the game cannot intercept. The result cancels it. */
export function later(milliseconds, callback) {
  isOurs.add(callback);
  const id = gameTimers.set(callback, Math.ceil(milliseconds - 1e-6));
  return () => gameTimers.clear(id);
}

function pinCalendar() {
  const { now } = Date;
  Object.defineProperty(Date.prototype, "constructor", { value: globalThis.Date });
  const orNow = (date) => (date === undefined ? now() : date);
  const formats = Intl.DateTimeFormat.prototype;
  wrap(formats, "formatToParts", (original, self, [date]) => original.call(self, orNow(date)));
  wrapGetter(formats, "format", (original, self) => {
    const format = original.call(self);
    return (date) => format(orNow(date));
  });
  const present = globalThis.Temporal?.Now;
  const instant = () => Temporal.Instant.fromEpochMilliseconds(now());
  const zoned = (zone = present.timeZoneId()) => instant().toZonedDateTimeISO(zone);
  wrap(present, "instant", instant);
  wrap(present, "zonedDateTimeISO", (original, self, [zone]) => zoned(zone));
  for (const kind of ["DateTime", "Date", "Time"])
    wrap(present, `plain${kind}ISO`, (original, self, [zone]) => zoned(zone)[`toPlain${kind}`]());
  const loadedAt = new Date(now()).toLocaleString("en-US", { hourCycle: "h23" });
  const lastModified = loadedAt.replace(",", "").replace(/\b\d\b/g, "0$&");
  wrapGetter(Document.prototype, "lastModified", () => lastModified);
  wrapClass("File", (original, args, subclass) =>
    Reflect.construct(
      original,
      args.length < 2 ? args : [args[0], args[1], { lastModified: now(), ...args[2] }],
      subclass,
    ),
  );
}

/** An event is stamped when the game first asks, which is in the frame that it arrives in. */
function pinStamps() {
  const stamps = new WeakMap();
  const stampOf = (original, self) => stamps.get(self) ?? stamps.set(self, gameNow()).get(self);
  wrapGetter(Event.prototype, "timeStamp", stampOf);
  wrapGetter(IntersectionObserverEntry.prototype, "time", stampOf);
}

function pinPerformance() {
  const { prototype } = Performance;
  prototype.now = gameNow;
  wrap(prototype, "mark", (original, self, [name, options]) =>
    original.call(self, name, { ...options, startTime: options?.startTime ?? gameNow() }),
  );
  wrap(prototype, "measure", (original, self, [name, from, to]) => {
    const span = typeof from === "object" && from !== null ? { ...from } : { start: from ?? undefined, end: to };
    if (span.duration === undefined) Object.assign(span, { start: span.start ?? 0, end: span.end ?? gameNow() });
    return original.call(self, name, span);
  });
  // In game time, loading takes none.
  for (const name of Object.keys(PerformanceTiming.prototype)) {
    if (name !== "toJSON")
      wrapGetter(PerformanceTiming.prototype, name, (original, self) => original.call(self) && performance.timeOrigin);
  }
  const memory = { jsHeapSizeLimit: 2 ** 32, totalJSHeapSize: 2 ** 26, usedJSHeapSize: 2 ** 25 };
  wrapGetter(prototype, "memory", () => ({ ...memory }));
}

function pinTimers() {
  wrap(AbortSignal, "timeout", (original, self, [delay]) => {
    original.call(self, delay); // for its check of the argument
    const controller = new AbortController();
    later(delay, () => controller.abort(new DOMException("signal timed out", "TimeoutError")));
    return controller.signal;
  });
  const tasks = globalThis.Scheduler?.prototype;
  const ranks = { "user-blocking": 1, "user-visible": 2, background: 3 };
  // Delays of a few milliseconds keep the order of priorities.
  const task = (callback, { delay = 0, signal, priority = signal?.priority } = {}) =>
    new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const cancel = later(Math.max(delay, ranks[priority] ?? 2), () => resolve(Promise.try(callback)));
      signal?.addEventListener("abort", () => (cancel(), reject(signal.reason)));
    });
  wrap(tasks, "postTask", (original, self, args) => task(...args));
  wrap(tasks, "yield", () => task(() => {}, { priority: "user-blocking" }));
}

/** Call this after `takeOverTime`. */
export function pinClocks() {
  gameTimers = { set: globalThis.setTimeout.bind(globalThis), clear: globalThis.clearTimeout.bind(globalThis) };
  pinCalendar();
  pinStamps();
  pinPerformance();
  pinTimers();
}

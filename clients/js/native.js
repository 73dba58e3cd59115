// The browser's own clocks and scheduling, saved before game time takes their place.

export const native = {
  setTimeout: setTimeout.bind(globalThis),
  clearTimeout: clearTimeout.bind(globalThis),
  setInterval: setInterval.bind(globalThis),
  requestAnimationFrame: requestAnimationFrame.bind(globalThis),
  cancelAnimationFrame: cancelAnimationFrame.bind(globalThis),
  now: performance.now.bind(performance),
  listen: EventTarget.prototype.addEventListener,
  Date,
  WebSocket,
};

const awaitingTask = [];
const tasks = new MessageChannel();
tasks.port1.onmessage = () => awaitingTask.shift()();

/** Lets promises settle and messages arrive. Unlike a timer, this is not slowed in a hidden tab. */
export function nextTask() {
  return new Promise((resolve) => {
    awaitingTask.push(resolve);
    tasks.port2.postMessage(0);
  });
}

/** Whether a promise settled within so many real milliseconds. */
export function within(milliseconds, promise) {
  return new Promise((resolve) => {
    const timer = native.setTimeout(resolve, milliseconds, false);
    const finish = () => {
      native.clearTimeout(timer);
      resolve(true);
    };
    promise.then(finish, finish);
  });
}

/** Replaces a method, if this browser has it, with `around(original, self, args)`. */
export function wrap(owner, name, around) {
  const original = owner?.[name];
  if (!original) return;
  owner[name] = function (...args) {
    return around(original, this, args);
  };
}

/** Calls `note(target, type, listener)` whenever the page adds a listener. */
export function onListen(note) {
  wrap(EventTarget.prototype, "addEventListener", (original, target, args) => {
    note(target, String(args[0]), args[1]);
    return original.apply(target, args);
  });
}

/** Calls `after(self)` whenever a built-in property has been assigned. */
export function afterSet(owner, name, after) {
  const { set } = Object.getOwnPropertyDescriptor(owner, name);
  Object.defineProperty(owner, name, {
    set(value) {
      set.call(this, value);
      after(this);
    },
  });
}

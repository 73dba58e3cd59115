// The browser's own clocks and scheduling, saved before game time takes their place.

export const native = {
  setTimeout: setTimeout.bind(globalThis),
  clearTimeout: clearTimeout.bind(globalThis),
  setInterval: setInterval.bind(globalThis),
  requestAnimationFrame: requestAnimationFrame.bind(globalThis),
  cancelAnimationFrame: cancelAnimationFrame.bind(globalThis),
  now: performance.now.bind(performance),
  postMessage: MessagePort.prototype.postMessage,
  listen: EventTarget.prototype.addEventListener,
  Date,
  WebSocket,
};

/** Reads a built-in property as the browser has it, whatever a `var length` or an `<img name="hidden">` puts there. */
export function nativeGetter(owner, name, self = owner) {
  const { get } = Object.getOwnPropertyDescriptor(owner, name);
  return (target = self) => get.call(target);
}

const windowSides = ["innerWidth", "innerHeight"].map((name) => nativeGetter(window, name));
export const windowSize = () => windowSides.map((side) => side() || 1);
export const isHidden = nativeGetter(Document.prototype, "hidden", document);

const awaitingTask = [];
const tasks = new MessageChannel();
tasks.port1.onmessage = () => awaitingTask.shift()();

/** Lets promises settle and messages arrive. Unlike a timer, this is not slowed in a hidden tab. */
export function nextTask() {
  return new Promise((resolve) => {
    awaitingTask.push(resolve);
    native.postMessage.call(tasks.port2, 0);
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

/** Replaces a built-in property's getter, if this browser has it, with `around(original, self)`. */
export function wrapGetter(owner, name, around) {
  const accessors = owner && Object.getOwnPropertyDescriptor(owner, name);
  if (!accessors) return;
  wrap(accessors, "get", around);
  Object.defineProperty(owner, name, accessors);
}

/** Replaces a global class, if this browser has it, with one whose `new` is `around(original, args, subclass)`. */
export function wrapClass(name, around) {
  if (globalThis[name]) globalThis[name] = new Proxy(globalThis[name], { __proto__: null, construct: around });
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

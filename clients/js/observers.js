// Resize and intersection observers on game time. The browser tells them of a change only as it draws, so a paused
// game waits for that after any frame that moved or resized what they watch.
import { isHidden, native, nextTask, within, wrap, wrapClass } from "./native.js";
import { time } from "./time.js";

const DRAW_MS = 1000;
// For each observer that watches something: its elements, each with its last known geometry.
const observed = new Map();
const reporters = new WeakMap();
const heldReports = [];

function geometryOf(observer, element) {
  if (observer instanceof ResizeObserver) {
    const { width, height } = getComputedStyle(element);
    return [width, height, element.clientWidth, element.clientHeight].join();
  }
  const { x, y, width, height } = element.getBoundingClientRect();
  return [x, y, width, height].join();
}

function hasLayoutChanged() {
  let isChanged = false;
  for (const [observer, elements] of observed) {
    for (const [element, before] of elements) {
      const geometry = element.isConnected && geometryOf(observer, element);
      isChanged ||= geometry !== before;
      elements.set(element, geometry);
    }
  }
  return isChanged;
}

export async function observersTold() {
  if (time.paused && observed.size && hasLayoutChanged() && !isHidden()) {
    await within(DRAW_MS, new Promise((resolve) => native.requestAnimationFrame(resolve)));
    // An intersection is reported in a task that the drawing queues.
    await nextTask();
    for (const observer of observed.keys()) reporters.get(observer)?.(observer.takeRecords?.() ?? []);
  }
  while (heldReports.length) heldReports.shift()();
}

export function pinObservers() {
  for (const name of ["ResizeObserver", "IntersectionObserver"]) {
    const { prototype } = globalThis[name];
    wrapClass(name, (original, [callback, ...rest], subclass) => {
      if (typeof callback !== "function") return Reflect.construct(original, [callback], subclass);
      function tell(entries) {
        try {
          callback.call(observer, entries, observer);
        } catch (error) {
          reportError(error);
        }
      }
      function report(entries) {
        if (!entries.length) return;
        if (time.paused) heldReports.push(() => observed.has(observer) && tell(entries));
        else tell(entries);
      }
      const observer = Reflect.construct(original, [report, ...rest], subclass);
      reporters.set(observer, report);
      return observer;
    });
    wrap(prototype, "observe", (original, observer, args) => {
      original.apply(observer, args);
      if (!observed.has(observer)) observed.set(observer, new Map());
      if (!observed.get(observer).has(args[0])) observed.get(observer).set(args[0], null);
    });
    wrap(prototype, "unobserve", (original, observer, args) => {
      original.apply(observer, args);
      if (observed.get(observer)?.delete(args[0]) && !observed.get(observer).size) observed.delete(observer);
    });
    wrap(prototype, "disconnect", (original, observer) => {
      original.call(observer);
      observed.delete(observer);
    });
  }
}

// What the page has used that follows real time. Once there is any, the greeting no longer promises exact runs.
import { log } from "./logs.js";
import { afterSet, native, onListen, wrap } from "./native.js";

const PLAYBACK_EVENTS = ["ended", "timeupdate"];
const MEDIA_LOAD_EVENTS = ["canplay", "canplaythrough", "loadeddata", "loadedmetadata"];
const MEDIA_CLOCK = "an audio or video clock";

const realThings = new Set();
// The real time of frame 0. What has loaded by then has loaded in every run that gets this far.
let startedAt = Infinity;

export function noteInexact(thing) {
  if (realThings.has(thing)) return;
  realThings.add(thing);
  log("warn", `The game uses ${thing}, which follows real time, so its runs are not exact.`);
}

export function inexactThings() {
  if (window.length && startedAt < Infinity) noteInexact("an iframe");
  return [...realThings];
}

export function noteStart() {
  startedAt = native.now();
}

function noteListener(target, type) {
  if (!(target instanceof HTMLMediaElement || target instanceof AudioNode)) return;
  if (PLAYBACK_EVENTS.includes(type)) noteInexact(MEDIA_CLOCK);
  if (MEDIA_LOAD_EVENTS.includes(type)) native.listen.call(target, type, onMediaLoaded);
}

function onMediaLoaded() {
  if (startedAt < Infinity) noteInexact("the loading of audio or video");
}

function noteLateModules(entries) {
  for (const { initiatorType, name, responseEnd } of entries.getEntries()) {
    const isImport = initiatorType === "script" && ![...document.scripts].some((script) => script.src === name);
    if (isImport && responseEnd > startedAt && name.startsWith(location.origin)) noteInexact("import()");
  }
}

export function watchRealTime() {
  const things = {
    Worker: "a worker",
    SharedWorker: "a worker",
    WebSocket: "a WebSocket",
    EventSource: "server events",
    RTCPeerConnection: "WebRTC",
  };
  for (const [name, thing] of Object.entries(things)) {
    if (!globalThis[name]) continue;
    globalThis[name] = new Proxy(globalThis[name], {
      construct(target, args, subclass) {
        // Vite's own socket only reloads the page.
        if (!(name === "WebSocket" && /^vite-/.test(args[1]))) noteInexact(thing);
        return Reflect.construct(target, args, subclass);
      },
    });
  }
  for (const [{ prototype }, ...names] of [
    [BaseAudioContext, "currentTime"],
    [HTMLMediaElement, "currentTime", "ended"],
  ]) {
    for (const name of names) {
      const accessors = Object.getOwnPropertyDescriptor(prototype, name);
      wrap(accessors, "get", (original, self) => {
        noteInexact(MEDIA_CLOCK);
        return original.call(self);
      });
      Object.defineProperty(prototype, name, accessors);
    }
  }
  for (const type of [...PLAYBACK_EVENTS, ...MEDIA_LOAD_EVENTS])
    afterSet(HTMLElement.prototype, `on${type}`, (element) => noteListener(element, type));
  afterSet(AudioScheduledSourceNode.prototype, "onended", (node) => noteListener(node, "ended"));
  onListen(noteListener);
  new PerformanceObserver(noteLateModules).observe({ type: "resource" });
}

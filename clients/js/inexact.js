// What the page has used that follows real time. Once there is any, the greeting no longer promises exact runs.
import { log } from "./logs.js";
import { afterSet, native, nativeGetter, onListen, wrap, wrapClass, wrapGetter } from "./native.js";
import { relay } from "./relay.js";
import { numberBlob } from "./values.js";

const PLAYBACK_EVENTS = ["ended", "timeupdate"];
const MEDIA_LOAD_EVENTS = ["canplay", "canplaythrough", "loadeddata", "loadedmetadata"];
const MEDIA_CLOCK = "an audio or video clock";
const MEDIA_LOADING = "the loading of audio or video";

const REAL_TIME_CLASSES = {
  "a worker": "Worker SharedWorker",
  "a WebSocket": "WebSocket WebSocketStream",
  WebTransport: "WebTransport",
  "server events": "EventSource",
  WebRTC: "RTCPeerConnection",
  "an audio worklet": "AudioWorkletNode",
  "a media codec": "AudioDecoder AudioEncoder VideoDecoder VideoEncoder MediaRecorder",
  speech: "SpeechRecognition webkitSpeechRecognition",
  "a compression stream": "CompressionStream",
};

const isRealEntry = ({ entryType }) => entryType !== "mark" && entryType !== "measure";
const isSmooth = ([options]) => options?.behavior === "smooth";
// Each row: what to call it, a class or namespace, its methods, and which `(args, result, self)` count, if not all.
const REAL_TIME_METHODS = [
  ["a random key", "SubtleCrypto", "generateKey"],
  ["a random signature or cipher", "SubtleCrypto", "sign encrypt", ([how]) => /ECDSA|PSS|OAEP/i.test(how?.name ?? how)],
  [
    "the timing of loads",
    "Performance",
    "getEntries getEntriesByName getEntriesByType",
    (_, found) => found.some(isRealEntry),
  ],
  ["a performance observer", "PerformanceObserver", "observe", (args, result, self) => self !== resourceWatcher],
  [
    "an audio analyser",
    "AnalyserNode",
    "getByteFrequencyData getByteTimeDomainData getFloatFrequencyData getFloatTimeDomainData",
  ],
  ["an audio processor", "BaseAudioContext", "createScriptProcessor"],
  [MEDIA_CLOCK, "HTMLVideoElement", "requestVideoFrameCallback"],
  ["a camera or microphone", "MediaDevices", "getUserMedia getDisplayMedia"],
  ["geolocation", "Geolocation", "getCurrentPosition watchPosition"],
  ["a web lock", "LockManager", "request"],
  ["a broadcast channel", "BroadcastChannel", "postMessage"],
  ["a timed wait", "Atomics", "waitAsync"],
  ["a view transition", "Document", "startViewTransition"],
  ["smooth scrolling", "Element", "scroll scrollBy scrollTo scrollIntoView", isSmooth],
  ["smooth scrolling", "window", "scroll scrollBy scrollTo", isSmooth],
  ["a WebGL query", "WebGL2RenderingContext", "clientWaitSync getQueryParameter getSyncParameter"],
  ["garbage collection", "WeakRef", "deref", (args, target) => target === undefined],
];

const frameCount = nativeGetter(window, "length");
const { querySelector } = Document.prototype;
const playedMedia = new WeakSet();
const hasPlayed = (element) => playedMedia.has(element) || element.autoplay;
const mayEnd = (element) => hasPlayed(element) && !element.loop;
let resourceWatcher;

const realThings = new Set();
// The real time of frame 0. What has loaded by then has loaded in every run that gets this far.
let startedAt = Infinity;

export function noteInexact(thing) {
  if (realThings.has(thing)) return;
  realThings.add(thing);
  log("warn", `The game uses ${thing}, which does not follow game time or the seed, so its runs are not exact.`);
}

export function inexactThings() {
  if (startedAt < Infinity) {
    if (frameCount()) noteInexact("an iframe");
    relay.isNeeded ||= frameCount() > 0;
    if (querySelector.call(document, "svg :is(animate, animateMotion, animateTransform, set)"))
      noteInexact("an SVG animation");
    noteResources(resourceWatcher.takeRecords());
  }
  return [...realThings];
}

export function noteStart() {
  startedAt = native.now();
}

function noteListener(target, type) {
  if (target instanceof SpeechSynthesisUtterance && type === "end") noteInexact("speech");
  if (!(target instanceof HTMLMediaElement)) return;
  if (PLAYBACK_EVENTS.includes(type)) noteInexact(MEDIA_CLOCK);
  if (MEDIA_LOAD_EVENTS.includes(type)) native.listen.call(target, type, onMediaLoaded);
}

function onMediaLoaded() {
  if (startedAt < Infinity) noteInexact(MEDIA_LOADING);
}

function noteResources(entries) {
  for (const { initiatorType, name, responseEnd, responseStatus } of entries) {
    const isOwn = name.startsWith(location.origin);
    relay.isNeeded ||= initiatorType === "iframe" || (initiatorType === "script" && !isOwn);
    const isImport = initiatorType === "script" && ![...document.scripts].some((script) => script.src === name);
    if (isImport && responseEnd > startedAt && responseStatus) noteInexact("import()");
    // A file is the same each time. What another server works out may not be.
    const isAnswer = /^(fetch|xmlhttprequest)$/.test(initiatorType) && !/\.\w+$/.test(new URL(name).pathname);
    if (isAnswer && !isOwn && responseStatus) noteInexact("another server's answer");
  }
}

function watchClasses() {
  for (const [thing, names] of Object.entries(REAL_TIME_CLASSES)) {
    for (const name of names.split(" ")) {
      wrapClass(name, (original, args, subclass) => {
        relay.isNeeded ||= thing === "a worker";
        noteInexact(thing);
        return Reflect.construct(original, args, subclass);
      });
    }
  }
}

function watchMethods() {
  for (const [thing, owner, names, counts = () => true] of REAL_TIME_METHODS) {
    for (const name of names.split(" ")) {
      wrap(globalThis[owner]?.prototype ?? globalThis[owner], name, (original, self, args) => {
        const result = original.apply(self, args);
        if (counts(args, result, self)) noteInexact(thing);
        return result;
      });
    }
  }
}

function watchMedia() {
  const { prototype } = HTMLMediaElement;
  // A sound that has never played, or that loops, reads the same in every run.
  const moves = { currentTime: hasPlayed, ended: mayEnd, paused: mayEnd };
  for (const [name, counts] of Object.entries(moves)) {
    wrapGetter(prototype, name, (original, element) => {
      if (counts(element)) noteInexact(MEDIA_CLOCK);
      return original.call(element);
    });
  }
  wrapGetter(prototype, "readyState", (original, element) => {
    const state = original.call(element);
    if (state < element.HAVE_ENOUGH_DATA && element.networkState === element.NETWORK_LOADING)
      noteInexact(MEDIA_LOADING);
    return state;
  });
  wrap(prototype, "play", (original, element) => {
    playedMedia.add(element);
    return original.call(element);
  });
  for (const type of [...PLAYBACK_EVENTS, ...MEDIA_LOAD_EVENTS])
    afterSet(HTMLElement.prototype, `on${type}`, (element) => element[`on${type}`] && noteListener(element, type));
  afterSet(SpeechSynthesisUtterance.prototype, "onend", () => noteInexact("speech"));
  onListen(noteListener);
}

export function watchRealTime() {
  watchClasses();
  watchMethods();
  watchMedia();
  wrap(URL, "createObjectURL", (original, self, args) => numberBlob(original.apply(self, args)));
  resourceWatcher = new PerformanceObserver((entries) => noteResources(entries.getEntries()));
  resourceWatcher.observe({ type: "resource" });
}

// Loads, and other work that the browser does on the side, take real time. A paused game waits for them between
// frames, so that they end on the same frame in every run.
import { listenFirst } from "./console.js";
import { noteInexact } from "./inexact.js";
import { afterSet, native, nextTask, within, wrap, wrapClass, wrapGetter } from "./native.js";
import { time } from "./time.js";

const PATIENCE_MS = 10_000;
const MEDIA_MS = 2000;
// Code that answers each of its own messages with another never comes to rest.
const MAX_MESSAGE_ROUNDS = 200;

// For each class or namespace, its methods whose promise waits on the browser and on nothing that the game does.
const PROMISING = {
  window: "fetch createImageBitmap",
  Response: "arrayBuffer blob bytes formData json text",
  Request: "arrayBuffer blob bytes formData json text",
  Blob: "arrayBuffer bytes text",
  WebAssembly: "compile compileStreaming instantiate instantiateStreaming",
  BaseAudioContext: "decodeAudioData",
  OfflineAudioContext: "startRendering",
  Worklet: "addModule",
  HTMLImageElement: "decode",
  ImageDecoder: "decode",
  OffscreenCanvas: "convertToBlob",
  FontFace: "load",
  FontFaceSet: "load",
  CSSStyleSheet: "replace",
  SubtleCrypto:
    "decrypt deriveBits deriveKey digest encrypt exportKey generateKey importKey sign unwrapKey verify wrapKey",
  CacheStorage: "delete has keys match open",
  Cache: "add addAll delete keys match matchAll put",
  CookieStore: "delete get getAll set",
  IDBFactory: "databases",
  StorageManager: "estimate getDirectory persist persisted",
  FileSystemDirectoryHandle: "getDirectoryHandle getFileHandle removeEntry",
  FileSystemFileHandle: "createWritable getFile",
  FileSystemWritableFileStream: "seek truncate write",
  Permissions: "query",
  MediaDevices: "enumerateDevices",
  Navigator: "getBattery",
  NavigatorUAData: "getHighEntropyValues",
  XRSystem: "isSessionSupported",
  GPU: "requestAdapter",
  GPUAdapter: "requestDevice",
  GPUDevice: "createComputePipelineAsync createRenderPipelineAsync popErrorScope",
  GPUBuffer: "mapAsync",
  GPUQueue: "onSubmittedWorkDone",
};

const loads = new Set();
const knownMedia = new Set();
let isPatient = true;
let hasPosted = false;
let waitsForMessages = true;

export function track(promise) {
  const forget = () => loads.delete(load);
  const load = promise.then(forget, forget);
  loads.add(load);
}

/** Tracking handles the promise, so the game gets another, whose rejection is still reported. */
function tracked(promise) {
  track(promise);
  return promise.then();
}

const eventOf = (target, ...types) =>
  new Promise((resolve) => types.forEach((type) => native.listen.call(target, type, resolve, { once: true })));

/** Schedulers such as React's run their work by posting messages to themselves. */
async function messagesHandled() {
  for (let round = 0; hasPosted && waitsForMessages; round++) {
    hasPosted = false;
    await nextTask();
    await nextTask();
    if (round < MAX_MESSAGE_ROUNDS) continue;
    waitsForMessages = false;
    noteInexact("an endless chain of messages");
  }
}

async function drainLoads() {
  while (isPatient && loads.size) {
    await Promise.all(loads);
    await nextTask();
    await messagesHandled();
  }
}

/** A page that is always loading something, as with a long poll, is waited for only once. */
export async function loadsEnded() {
  if (hasPosted) await messagesHandled();
  if (!isPatient || !loads.size || (await within(PATIENCE_MS, drainLoads()))) return;
  isPatient = false;
  noteInexact(`a load of over ${PATIENCE_MS / 1000} s`);
}

/** A promise that is waited for only if the game does so. Most games start a sound and go on. */
class TrackedIfAwaited extends Promise {
  static [Symbol.species] = Promise;

  then(onValue, onError) {
    if (onValue) track(super.then());
    return super.then(onValue, onError);
  }
}

function trackPromises() {
  for (const [owner, names] of Object.entries(PROMISING)) {
    const target = globalThis[owner]?.prototype ?? globalThis[owner];
    for (const name of names.split(" ")) {
      wrap(target, name, (original, self, args) => {
        const promise = original.apply(self, args);
        const given = tracked(promise);
        // With a callback for errors, the browser does not report the promise's.
        if (name === "decodeAudioData" && args[2]) given.catch(() => {});
        return given;
      });
    }
  }
  wrapGetter(Object.getPrototypeOf(document.fonts), "ready", (original, self) => tracked(original.call(self)));
  wrap(HTMLMediaElement.prototype, "play", (original, self) => {
    const started = original.call(self);
    // With nothing to play, it stays pending until there is.
    if (!(self.src || self.childElementCount)) return started;
    return new TrackedIfAwaited((resolve, reject) => started.then(resolve, reject));
  });
}

/** A stream of the game's own may wait for game time, so only those that the browser feeds are waited for. */
function trackStreams() {
  const fed = new WeakSet();
  const feed = (stream) => (stream && fed.add(stream), stream);
  wrapGetter(Response.prototype, "body", (original, self) =>
    self.url ? feed(original.call(self)) : original.call(self),
  );
  wrap(Blob.prototype, "stream", (original, self) => feed(original.call(self)));
  for (const name of ["getReader", "pipeThrough", "tee", "values", Symbol.asyncIterator]) {
    wrap(ReadableStream.prototype, name, (original, self, args) => {
      const made = original.apply(self, args);
      if (!fed.has(self)) return made;
      [made].flat().forEach(feed);
      for (const method of ["read", "next"])
        wrap(made, method, (take, reader, given) => tracked(take.apply(reader, given)));
      return made;
    });
  }
  wrap(ReadableStream.prototype, "pipeTo", (original, self, args) =>
    fed.has(self) ? tracked(original.apply(self, args)) : original.apply(self, args),
  );
}

function trackRequests() {
  // For each class: the events that end its work, and the methods that start it. The events go to the result, if any.
  for (const [{ prototype }, events, names] of [
    [FileReader, "loadend", "readAsArrayBuffer readAsBinaryString readAsDataURL readAsText"],
    [IDBFactory, "success error blocked", "open deleteDatabase"],
    [IDBDatabase, "complete abort", "transaction"],
  ]) {
    for (const name of names.split(" ")) {
      wrap(prototype, name, (original, self, args) => {
        const result = original.apply(self, args);
        track(eventOf(result ?? self, ...events.split(" ")));
        return result;
      });
    }
  }
  wrap(XMLHttpRequest.prototype, "send", (original, request, args) => {
    original.apply(request, args);
    if (request.readyState !== XMLHttpRequest.DONE) track(eventOf(request, "loadend"));
  });
  wrap(HTMLCanvasElement.prototype, "toBlob", (original, canvas, [callback, ...rest]) => {
    const { promise, resolve } = Promise.withResolvers();
    const finish = (blob) => (resolve(), callback(blob));
    original.call(canvas, typeof callback === "function" ? finish : callback, ...rest);
    track(promise);
  });
  for (const owner of [globalThis, MessagePort.prototype]) {
    wrap(owner, "postMessage", (original, self, args) => {
      hasPosted = true;
      original.apply(self, args);
    });
  }
}

// A page's own listener on the window can keep an error from reaching its element.
const endsOfLoads = new WeakMap();

function loadOf(element) {
  const { promise, resolve } = Promise.withResolvers();
  endsOfLoads.get(element)?.();
  endsOfLoads.set(element, resolve);
  eventOf(element, "load", "error").then(resolve);
  return promise;
}

function trackImage(image) {
  // Giving an image no address at all, or one that it is not to load yet, leads to no event.
  if (image.loading !== "lazy" && image.hasAttribute("src")) track(loadOf(image));
}

/** A script or style sheet loads only once it is in the document, where the code that made it goes on to put it. */
function trackInserted(element) {
  const willLoad = () =>
    element.localName === "link"
      ? element.rel === "stylesheet" && !element.disabled
      : /^(|module|(text|application)\/(java|ecma)script)$/i.test(element.type) && !element.noModule;
  track(Promise.resolve().then(() => element.isConnected && willLoad() && loadOf(element)));
}

/** Games make a new element for each shot, so only a file's first load is waited for. That shows if it is missing. */
function trackMedia(element) {
  if (!element.getAttribute("src") || knownMedia.has(element.src)) return;
  knownMedia.add(element.src);
  // A browser may put off loading media for as long as it likes.
  track(within(MEDIA_MS, eventOf(element, "loadedmetadata", "error", "suspend")));
}

function trackElements() {
  wrapClass("Audio", (original, args, subclass) => {
    const element = Reflect.construct(original, args, subclass);
    trackMedia(element);
    return element;
  });
  listenFirst("error", ({ target }) => endsOfLoads.get(target)?.());
  const kinds = [
    [HTMLImageElement, "src", trackImage],
    [HTMLMediaElement, "src", trackMedia],
    [HTMLScriptElement, "src", trackInserted],
    [HTMLLinkElement, "href", (link) => link.isConnected || trackInserted(link)],
  ];
  for (const [{ prototype }, attribute, trackElement] of kinds) {
    afterSet(prototype, attribute, trackElement);
    Object.defineProperty(prototype, "setAttribute", {
      value(...args) {
        Element.prototype.setAttribute.apply(this, args);
        if (args[0] === attribute) trackElement(this);
      },
      configurable: true,
      writable: true,
    });
  }
}

export function trackLoads() {
  trackPromises();
  trackStreams();
  trackRequests();
  trackElements();
  // A quick load could otherwise end before or after the frame's callbacks.
  time.afterTimer = async () => {
    await nextTask();
    if (hasPosted || loads.size) await loadsEnded();
  };
}

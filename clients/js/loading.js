// Loads take real time. A paused game waits for them between frames, so that they end on the same frame in every run.
import { noteInexact } from "./inexact.js";
import { afterSet, nextTask, within, wrap } from "./native.js";

const PATIENCE_MS = 10_000;
const loads = new Set();
let isPatient = true;

function track(promise) {
  const forget = () => loads.delete(load);
  const load = promise.then(forget, forget);
  loads.add(load);
}

const eventOf = (target, ...types) =>
  new Promise((resolve) => types.forEach((type) => target.addEventListener(type, resolve, { once: true })));

async function drainLoads() {
  while (isPatient && loads.size) {
    await Promise.all(loads);
    await nextTask();
  }
}

/** A page that is always loading something, as with a long poll, is waited for only once. */
export async function loadsEnded() {
  if (!isPatient || !loads.size || (await within(PATIENCE_MS, drainLoads()))) return;
  isPatient = false;
  noteInexact(`a load of over ${PATIENCE_MS / 1000} s`);
}

export function trackLoads() {
  const promising = [
    [globalThis, "fetch", "createImageBitmap"],
    [Response.prototype, "arrayBuffer", "blob", "bytes", "json", "text"],
    [Blob.prototype, "arrayBuffer", "text"],
    [WebAssembly, "compile", "compileStreaming", "instantiate", "instantiateStreaming"],
    [BaseAudioContext.prototype, "decodeAudioData"],
    [HTMLImageElement.prototype, "decode"],
    [FontFace.prototype, "load"],
  ];
  for (const [owner, ...names] of promising) {
    for (const name of names) {
      wrap(owner, name, (original, self, args) => {
        const promise = original.apply(self, args);
        track(promise);
        // Tracking handles the promise, so the game gets another, whose rejection is still reported.
        return name === "decodeAudioData" && args[2] ? promise : promise.then();
      });
    }
  }
  wrap(XMLHttpRequest.prototype, "send", (original, request, args) => {
    original.apply(request, args);
    if (request.readyState !== XMLHttpRequest.DONE) track(eventOf(request, "loadend"));
  });
  wrap(IDBFactory.prototype, "open", (original, self, args) => {
    const request = original.apply(self, args);
    track(eventOf(request, "success", "error", "blocked"));
    return request;
  });
  wrap(IDBDatabase.prototype, "transaction", (original, self, args) => {
    const transaction = original.apply(self, args);
    track(eventOf(transaction, "complete", "abort"));
    return transaction;
  });
  afterSet(HTMLImageElement.prototype, "src", (image) => {
    if (image.loading !== "lazy") track(eventOf(image, "load", "error"));
  });
  afterSet(HTMLScriptElement.prototype, "src", (script) => {
    // A script loads only once it is in the document, which is where the code that made it goes on to put it.
    track(Promise.resolve().then(() => script.isConnected && eventOf(script, "load", "error")));
  });
}

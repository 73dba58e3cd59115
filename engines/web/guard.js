// Runs before a launched game's own code in each of its frames and workers, and keeps it from leaving a mark outside.
// What is held back is never answered, as by a slow server: a failure or an invented answer could make the game throw.

const READS = ["GET", "HEAD", "OPTIONS"];
const WEB_SCHEME = /^(https?|wss?):$/;
const BROWSER_SCHEME = /^(https?|about|blob|data|file|javascript):$/;

// The driver adds this function to each realm. The game has no use for it.
const holdBack = globalThis.playbridgeHoldBack ?? (() => {});
delete globalThis.playbridgeHoldBack;

const never = () => new Promise(() => {});
const addressOf = (url) => URL.parse(url, document?.baseURI ?? location.href);
const fields = (values) => Object.getOwnPropertyDescriptors(values);

/** Replaces a method, if this realm has it, with `around(proceed, args, self)`. */
function intercept(owner, name, around) {
  if (!owner?.[name]) return;
  owner[name] = new Proxy(owner[name], {
    apply: (original, self, args) => around(() => Reflect.apply(original, self, args), args, self),
  });
}

/** Lets `substitute(args, kind)` give an object in place of a new one of this class. */
function interceptNew(name, substitute) {
  if (!globalThis[name]) return;
  globalThis[name] = new Proxy(globalThis[name], {
    construct: (original, args, kind) => substitute(args, kind) ?? Reflect.construct(original, args, kind),
  });
}

/** A WebSocket that is connecting for good. */
function silentSocket(url, kind) {
  const socket = Reflect.construct(EventTarget, [], kind);
  const state = { url: String(url), readyState: 0, bufferedAmount: 0, protocol: "", extensions: "" };
  const handlers = { onopen: null, onmessage: null, onerror: null, onclose: null };
  const methods = { send() {}, close: () => void (socket.readyState = 3) };
  return Object.defineProperties(socket, fields({ binaryType: "blob", ...state, ...handlers, ...methods }));
}

function holdBackWrites(allowed) {
  function isHeld(verb, url) {
    const address = addressOf(url);
    if (READS.includes(verb) || !WEB_SCHEME.test(address?.protocol)) return false;
    if (allowed.includes(address.origin.replace(/^ws/, "http"))) return false;
    holdBack(`${verb} ${address.origin}`);
    return true;
  }
  const isHeldRequest = (input, options) =>
    isHeld(String(options?.method ?? input?.method ?? "GET").toUpperCase(), input?.url ?? input);

  intercept(globalThis, "fetch", (proceed, args) => (isHeldRequest(...args) ? never() : proceed()));
  intercept(globalThis, "fetchLater", (proceed, args) => (isHeldRequest(...args) ? { activated: false } : proceed()));
  intercept(Navigator?.prototype, "sendBeacon", (proceed, [url]) => isHeld("POST", url) || proceed());

  const opened = new WeakMap();
  intercept(XMLHttpRequest?.prototype, "open", (proceed, [method, url], request) => {
    proceed();
    opened.set(request, [url, { method }]);
  });
  intercept(XMLHttpRequest?.prototype, "send", (proceed, args, request) => {
    if (!opened.has(request) || !isHeldRequest(...opened.get(request))) proceed();
  });

  interceptNew("WebSocket", ([url], kind) => (isHeld("WebSocket", url) ? silentSocket(url, kind) : null));
  interceptNew("WebSocketStream", ([url]) =>
    isHeld("WebSocket", url) ? { url, opened: never(), closed: never(), close() {} } : null,
  );
  interceptNew("WebTransport", ([url]) => (isHeld("WebTransport", url) ? silentTransport() : null));
  holdBackPeers();
}

function silentTransport() {
  return {
    ready: never(),
    closed: never(),
    datagrams: { readable: new ReadableStream(), writable: new WritableStream() },
    incomingBidirectionalStreams: new ReadableStream(),
    incomingUnidirectionalStreams: new ReadableStream(),
    createBidirectionalStream: never,
    createUnidirectionalStream: never,
    close() {},
  };
}

/** A connection sends nothing until it has a description, or a pool of candidates to fill. */
function holdBackPeers() {
  const dropPool = (args) => void (args[0] &&= { ...args[0], iceCandidatePoolSize: 0 });
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection"]) interceptNew(name, dropPool);
  intercept(RTCPeerConnection?.prototype, "setConfiguration", (proceed, args) => dropPool(args) ?? proceed());
  for (const name of ["setLocalDescription", "setRemoteDescription", "addIceCandidate"]) {
    intercept(RTCPeerConnection?.prototype, name, () => {
      holdBack("WebRTC");
      return never();
    });
  }
}

/** A dev server would reload the page, or swap its code, in the middle of a run. */
function muteHotReload() {
  interceptNew("WebSocket", ([url, protocol], kind) => {
    const path = addressOf(url)?.pathname;
    const isWebpack = path === "/ws" && Object.keys(globalThis).some((name) => name.startsWith("webpackHotUpdate"));
    const isLiveServer = path?.endsWith("/ws") && document?.currentScript?.text.includes("refreshCSS");
    return isWebpack || isLiveServer || /^vite-(hmr|ping)$/.test(protocol) ? silentSocket(url, kind) : null;
  });
}

/** The browser tells nobody but its maker of a worker that could not start. */
function reportFailedWorkers() {
  for (const name of ["Worker", "SharedWorker"]) {
    const original = globalThis[name];
    interceptNew(name, (args, kind) => {
      const worker = Reflect.construct(original, args, kind);
      const text = `Could not start the worker ${args[0]}: it is missing, or has a syntax error or a bad import`;
      worker.addEventListener("error", (event) => event instanceof ErrorEvent || console.error(text));
      return worker;
    });
  }
}

/** A blank window that nobody sees, for a game that goes on to use the pop-up that it asked for. */
function hiddenWindow() {
  const holder = document.createElement("div");
  const frame = document.createElement("iframe");
  holder.style.setProperty("display", "none", "important");
  // In a shadow tree, it is not among the page's frames.
  holder.attachShadow({ mode: "closed" }).append(frame);
  (document.head ?? document.documentElement).append(holder);
  frame.contentWindow.close = () => holder.remove();
  return frame.contentWindow;
}

const hasFrameNamed = (name) => [...document.querySelectorAll("iframe, frame")].some((frame) => frame.name === name);
const placeOf = (address) => (WEB_SCHEME.test(address.protocol) ? address.origin : address.protocol);

function holdBackWindows() {
  intercept(window, "open", (proceed, [url, target]) => {
    const address = addressOf(url || "about:blank");
    if (!address || /^_(self|top|parent)$/i.test(target) || (target && hasFrameNamed(target))) return proceed();
    holdBack(`pop-up ${placeOf(address)}`);
    return hiddenWindow();
  });
  // An address such as `mailto:` or `steam:` starts another program.
  const keepInBrowser = (event, url) => {
    const address = url && addressOf(url);
    if (!address || BROWSER_SCHEME.test(address.protocol)) return;
    event.preventDefault();
    holdBack(`link ${address.protocol}`);
  };
  navigation?.addEventListener("navigate", (event) => keepInBrowser(event, event.destination.url));
  intercept(window, "print", () => void holdBack("printing"));
  intercept(Navigator.prototype, "share", async () => void holdBack("sharing"));
  for (const name of ["showOpenFilePicker", "showSaveFilePicker", "showDirectoryPicker"]) {
    intercept(window, name, () => {
      holdBack("file picker");
      return never();
    });
  }
}

/** The game gets a clipboard of its own, which starts empty. */
function replaceClipboard() {
  let items = [];
  const write = async (given) => {
    holdBack("copying to the clipboard");
    items = [...given];
  };
  const readText = async () => {
    const item = items.find(({ types }) => types.includes("text/plain"));
    return item ? (await item.getType("text/plain")).text() : "";
  };
  const writeText = (text) => write([new ClipboardItem({ "text/plain": String(text) })]);
  if (Clipboard) Object.assign(Clipboard.prototype, { read: async () => items, readText, write, writeText });
  intercept(Document.prototype, "execCommand", (proceed, [command]) => {
    if (!/^(copy|cut)$/i.test(command)) return proceed();
    holdBack("copying to the clipboard");
    return true;
  });
}

/** `allowed` lists the origins that may be written to, or is null for all. */
export function guard({ allowed }) {
  if (allowed) holdBackWrites(allowed);
  muteHotReload();
  reportFailedWorkers();
  if (!document) return;
  holdBackWindows();
  replaceClipboard();
}

// WebGL drawing that nobody sees costs nothing. While a game is paused its calls wait in a queue for one frame, by when
// most of the drawing has been painted over. Whatever asks for a result, or for the picture, runs the queue first.
import { ALL_BUFFERS, COLOR, DEPTH, DrawQueue, STENCIL } from "./drawqueue.js";
import { GlState, kindOf } from "./glstate.js";
import { native, wrap, wrapClass } from "./native.js";
import { time } from "./time.js";

const startsWithAny = (words) => new RegExp(`^(${words.split(/\s+/).join("|")})`);
// Calls that neither depend on waiting ones nor change what those do. An error flag may show a frame late.
const INDEPENDENT = startsWithAny(`create getActive getAttrib getContextAttributes getError getExtension getFragData
  getProgram getShader getSupported getUniformBlock getUniformIndices getUniformLocation isContextLost`);
const CONSTANT_PARAMETER = startsWithAny("MAX_ ALIASED_ RENDERER SHADING_ VENDOR VERSION");
// Calls that return nothing. Any other runs the queue first.
const POSTPONABLE = startsWithAny(`active bind(?!Attrib) blend blit buffer clear color compressed copy cull delete depth
  disable draw enable finish flush framebuffer front generate hint invalidate line multiDraw pixelStore polygon
  readBuffer renderbuffer sample scissor stencil tex uniform useProgram vertexAttrib viewport`);
// After these, a draw has results other than pixels.
const COUNTS_DRAWS = startsWithAny("beginQuery beginTransformFeedback");
// WebGL 2 lets these take an offset and a length, and compiled engines pass their whole heap. Each has the places of
// the array and of the offset among its arguments.
const TAKES_PART = [
  [/^bufferData$/, 1, 3],
  [/^(bufferSubData$|uniformMatrix)/, 2, 3],
  [/^uniform\d\w+v$/, 1, 2],
];
const MAX_COPY_BYTES = 4_000_000;
// A wait for the GPU that is longer than this shows it falling behind.
const BEHIND_MS = 50;
const MAX_FRAMES_AHEAD = 16;
const SHOW_MS = 100;

// By context, extension and canvas.
const painters = new WeakMap();
const wrappedPrototypes = new WeakSet();
const unwrapped = new WeakMap();
const constantParameters = new Set();
// Those with calls that wait, and those that have given the GPU work in this frame.
const waitingPainters = new Set();
const busyPainters = new Set();
const typeCodes = new Map();
const { drawImage, getImageData } = OffscreenCanvasRenderingContext2D.prototype;
const { getContext: getOffscreenContext } = OffscreenCanvas.prototype;
let isWatched = true;
let showing = null;

function drawnOn(source, width, height) {
  const context = getOffscreenContext.call(new OffscreenCanvas(width, height), "2d", { willReadFrequently: true });
  drawImage.call(context, source, 0, 0);
  return context;
}

/** A number for the types of these arguments, which are all that a call can throw for. */
function signatureOf(args) {
  let signature = args.length;
  for (let index = 0; index < args.length; index++) {
    const value = args[index];
    let code = 1;
    if (typeof value !== "number") {
      const type = typeof value === "object" ? value && Object.getPrototypeOf(value) : typeof value;
      code = typeCodes.get(type) ?? typeCodes.set(type, typeCodes.size + 2).get(type);
    }
    signature = (Math.imul(signature, 257) + code) | 0;
  }
  return signature;
}

/** Replaces what the game may go on to change with copies. False if an argument cannot be copied cheaply. */
function copyArguments(args, part) {
  if (part && args[part.offsetAt + 1] > 0) {
    const [array, start] = [args[part.arrayAt], args[part.offsetAt]];
    const end = start + args[part.offsetAt + 1];
    if (!array.subarray || !(start >= 0 && end <= array.length)) return false;
    [args[part.arrayAt], args[part.offsetAt]] = [array.subarray(start, end), 0];
  }
  for (let index = 0; index < args.length; index++) {
    const value = args[index];
    if (typeof value !== "object" || value === null) continue;
    if (ArrayBuffer.isView(value) || value instanceof ArrayBuffer) {
      if (value.byteLength > MAX_COPY_BYTES || !value.slice) return false;
      args[index] = value.slice(0);
    } else if (Array.isArray(value)) args[index] = [...value];
    else if (value instanceof ImageData) args[index] = structuredClone(value);
    else if (value instanceof HTMLCanvasElement && !painters.has(value) && value.width && value.height)
      args[index] = drawnOn(value, value.width, value.height).canvas;
    else if (!value[Symbol.toStringTag]?.startsWith("WebGL")) return false;
  }
  return true;
}

class Painter {
  state = new GlState();
  queue = new DrawQueue();
  isEager = false;
  #buffers;
  #eagerFrame = null;
  #drawnFrame = null;
  #framesAhead = 0;
  #allowedAhead = 1;

  constructor(gl) {
    this.gl = gl;
    const { preserveDrawingBuffer, depth, stencil } = gl.getContextAttributes() ?? {};
    this.keepsPicture = preserveDrawingBuffer;
    this.#buffers = COLOR | (depth && DEPTH) | (stencil && STENCIL);
  }

  /** The rest of a picture that has been begun cannot wait: a browser may show the canvas, and then clears it. */
  flush() {
    if (!waitingPainters.delete(this)) return;
    if (this.queue.run()) busyPainters.add(this);
    if (this.#drawnFrame === time.frame) this.#eagerFrame = time.frame;
  }

  /** A browser clears the canvas after showing it, which it does not get to do between two quick steps. */
  #beginPicture({ target, writes, wipes }) {
    if (target !== null || !writes || this.#drawnFrame === time.frame || this.keepsPicture) return;
    this.#drawnFrame = time.frame;
    if (!time.paused) return;
    const effect = { target, writes: ALL_BUFFERS, wipes: ALL_BUFFERS, reads: [] };
    const isCleared = (wipes & this.#buffers) === this.#buffers;
    const method = isCleared ? null : clearCanvas;
    if (this.#mayPostpone) this.#postpone(method, null, [this.gl], effect);
    else method?.(this.gl);
  }

  get #mayPostpone() {
    return time.paused && !this.isEager && this.#eagerFrame !== time.frame;
  }

  #postpone(method, self, args, effect) {
    this.queue.calls.push({ method, self, args, effect, frame: time.frame });
    waitingPainters.add(this);
  }

  /** A call runs at once the first time that it has such arguments, so that if it throws, it does so in the game. */
  call({ method, kind, part, signatures }, self, args) {
    const signature = signatureOf(args);
    const isKnown = signatures.has(signature);
    const follows = isKnown || kind === "draw" || kind === "clear";
    const effect = follows ? this.state.follow(kind, args) : null;
    if (effect) this.#beginPicture(effect);
    const isBehind = effect?.writes || waitingPainters.has(this);
    if (isKnown && isBehind && this.#mayPostpone && copyArguments(args, part))
      return this.#postpone(method, self, args, effect);
    this.flush();
    Reflect.apply(method, self, args);
    signatures.add(signature);
    if (!follows) this.state.follow(kind, args);
    if (kind === "draw") busyPainters.add(this);
  }

  /** Keeps the GPU from falling far behind, since the first call to need a result would then look like a hang. */
  keepPace() {
    const { canvas } = this.gl;
    if (++this.#framesAhead < this.#allowedAhead || !canvas.width || !canvas.height) return;
    const began = native.now();
    // Chromium's `finish` does not wait, and `readPixels` depends on the game's bindings.
    getImageData.call(drawnOn(canvas, 1, 1), 0, 0, 1, 1);
    this.#allowedAhead = native.now() - began > BEHIND_MS ? 1 : Math.min(this.#allowedAhead * 2, MAX_FRAMES_AHEAD);
    this.#framesAhead = 0;
  }
}

function clearCanvas(wrapped) {
  const gl = (name, ...args) => Reflect.apply(unwrapped.get(wrapped[name]) ?? wrapped[name], wrapped, args);
  const names = ["COLOR_CLEAR_VALUE", "COLOR_WRITEMASK", "DEPTH_CLEAR_VALUE", "DEPTH_WRITEMASK", "SCISSOR_TEST"];
  const [colour, colourMask, depth, depthMask, isCut] = names.map((name) => gl("getParameter", wrapped[name]));
  const set = (colour, colourMask, depth, depthMask, isCut) => {
    gl("clearColor", ...colour);
    gl("colorMask", ...colourMask);
    gl("clearDepth", depth);
    gl("depthMask", depthMask);
    gl(isCut ? "enable" : "disable", wrapped.SCISSOR_TEST);
  };
  set([0, 0, 0, 0], [true, true, true, true], 1, true, false);
  gl("clear", ALL_BUFFERS);
  set(colour, colourMask, depth, depthMask, isCut);
}

function replacementOf(name, method) {
  if (name === "getExtension") {
    return function (...args) {
      const extension = Reflect.apply(method, this, args);
      if (extension && painters.has(this)) adopt(extension, painters.get(this));
      return extension;
    };
  }
  if (name === "getParameter") {
    return function (...args) {
      const painter = painters.get(this);
      if (waitingPainters.has(painter) && !constantParameters.has(args[0])) {
        const known = painter.state.parameter(args[0]);
        if (known !== undefined) return known;
        painter.flush();
      }
      return Reflect.apply(method, this, args);
    };
  }
  if (INDEPENDENT.test(name)) return method;
  if (!POSTPONABLE.test(name)) {
    return function (...args) {
      const painter = painters.get(this);
      painter?.flush();
      if (painter && COUNTS_DRAWS.test(name)) painter.isEager = true;
      return Reflect.apply(method, this, args);
    };
  }
  const [, arrayAt, offsetAt] = TAKES_PART.find(([names]) => names.test(name)) ?? [];
  const about = { method, kind: kindOf(name), part: arrayAt && { arrayAt, offsetAt }, signatures: new Set() };
  const takesImage = /^tex(Sub)?Image/.test(name);
  return function (...args) {
    const painter = painters.get(this);
    if (takesImage) painters.get(args[args.length - 1])?.flush();
    return painter ? painter.call(about, this, args) : Reflect.apply(method, this, args);
  };
}

/** Has the calls of a context or extension go through its painter. */
function adopt(object, painter) {
  painters.set(object, painter);
  const prototype = Object.getPrototypeOf(object);
  if (wrappedPrototypes.has(prototype)) return;
  wrappedPrototypes.add(prototype);
  for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
    if (typeof value === "number" && CONSTANT_PARAMETER.test(name)) constantParameters.add(value);
    if (typeof value !== "function" || name === "constructor") continue;
    prototype[name] = replacementOf(name, value);
    unwrapped.set(prototype[name], value);
  }
}

/** Whatever reads a canvas, or resizes it, finds it drawn. */
function watchReaders() {
  const after = (canvasOf) => (original, self, args) => {
    painters.get(canvasOf(self, args))?.flush();
    return original.apply(self, args);
  };
  const [ofSelf, ofArgument] = [after((self) => self), after((self, args) => args[0])];
  for (const { prototype } of [HTMLCanvasElement, OffscreenCanvas]) {
    for (const name of ["toDataURL", "toBlob", "convertToBlob", "transferToImageBitmap"]) wrap(prototype, name, ofSelf);
    for (const side of ["width", "height"]) {
      const accessors = { __proto__: null, ...Object.getOwnPropertyDescriptor(prototype, side) };
      wrap(accessors, "set", ofSelf);
      Object.defineProperty(prototype, side, accessors);
    }
  }
  for (const { prototype } of [CanvasRenderingContext2D, OffscreenCanvasRenderingContext2D])
    for (const name of ["drawImage", "createPattern"]) wrap(prototype, name, ofArgument);
  wrap(globalThis, "createImageBitmap", ofArgument);
  wrapClass("VideoFrame", (original, args, subclass) => {
    drawAll();
    return Reflect.construct(original, args, subclass);
  });
  wrap(HTMLCanvasElement.prototype, "captureStream", (original, canvas, args) => {
    if (painters.has(canvas)) painters.get(canvas).isEager = true;
    return ofSelf(original, canvas, args);
  });
}

export function drawAll() {
  showing = null;
  for (const painter of waitingPainters) painter.flush();
}

/** Call this between frames. */
export function settleDrawing() {
  if (!time.paused) drawAll();
  for (const painter of waitingPainters) {
    if (painter.queue.run(time.frame)) busyPainters.add(painter);
    if (!painter.queue.calls.length) waitingPainters.delete(painter);
  }
  if (time.paused) for (const painter of busyPainters) painter.keepPace();
  if (busyPainters.size) busyPainters.clear();
  if (isWatched && waitingPainters.size) showing ??= native.setTimeout(drawAll, SHOW_MS);
}

/** A window that a person can see is drawn ten times a second all the same. */
export function postponeDrawing(hasWindow) {
  isWatched = hasWindow;
  let hasReaders = false;
  for (const { prototype } of [HTMLCanvasElement, OffscreenCanvas]) {
    wrap(prototype, "getContext", (original, canvas, args) => {
      const context = original.apply(canvas, args);
      if (!context || !/webgl/.test(args[0]) || painters.has(context)) return context;
      // A game that has no WebGL pays nothing for each `drawImage`.
      if (!hasReaders) watchReaders();
      hasReaders = true;
      adopt(context, new Painter(context));
      painters.set(canvas, painters.get(context));
      return context;
    });
  }
}

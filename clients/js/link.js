// The WebSocket to playbridge: dialling, greeting, ticks, and answering queries in order.
import { stringify } from "./builtins.js";
import { releaseAll } from "./input.js";
import { takeLogs } from "./logs.js";
import { native } from "./native.js";
import { Play } from "./play.js";
import { Problem, isObject, traceback } from "./problem.js";
import { isPaused, time } from "./time.js";

const REDIAL_MS = 250;
const TICK_MS = 100;
const REPLACED = 4001;

/** JSON that a strict reader accepts: half a surrogate pair, which cutting text can leave, becomes U+FFFD. */
const toJson = (message) =>
  stringify(message).replace(/\\\\|\\ud[89a-f]\w\w/g, (escape) => (escape.length > 2 ? "\ufffd" : escape));

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

export class Link {
  /** The `play` that is running, if any. */
  playing = null;
  #socket = null;
  #replaced = false;
  #greeting = null;
  #tickedAt = 0;
  #plays = new Map();
  #queue = Promise.resolve();

  /** `client` has `port`, `hello()`, `answer(query, play)`, `onGreeted()` and `onLost()`. */
  constructor(client) {
    this.client = client;
    native.setInterval(() => this.#tick(), TICK_MS);
  }

  /** Dials, unless already doing so. */
  connect() {
    this.#replaced = false;
    if (this.#socket) return;
    const socket = (this.#socket = new native.WebSocket(`ws://127.0.0.1:${this.client.port}`));
    socket.onopen = () => {
      this.#tick();
      this.client.onGreeted();
    };
    socket.onmessage = ({ data }) => this.#receive(socket, parsed(data));
    socket.onclose = ({ code }) => this.#lose(code);
  }

  #lose(code) {
    this.#replaced ||= code === REPLACED;
    for (const play of this.#plays.values()) play.end("cancelled");
    // A page that started paused must not stay so when there is nobody to dial.
    if (this.#greeting || isPaused()) {
      this.#enqueue(() => {
        releaseAll();
        this.client.onLost();
      });
    }
    this.#socket = this.#greeting = null;
    native.setTimeout(() => this.#replaced || this.connect(), REDIAL_MS);
  }

  #enqueue(work) {
    this.#queue = this.#queue.then(work).catch(reportError);
  }

  #tick() {
    this.#tickedAt = native.now();
    if (this.#socket?.readyState !== WebSocket.OPEN) return;
    const greeting = toJson({ hello: this.client.hello() });
    if (greeting !== this.#greeting) this.#socket.send((this.#greeting = greeting));
    const lines = takeLogs();
    if (!this.playing && !lines.logs.length) return;
    this.#socket.send(toJson({ event: "tick", frame: time.frame, step: this.playing?.finished.length, ...lines }));
  }

  #receive(socket, message) {
    if (!isObject(message)) socket.close();
    else if (message.event === "replaced") this.#replaced = true;
    else if ("cancel" in message) this.#plays.get(message.cancel)?.end("cancelled");
    else if (typeof message.id === "string") {
      const { id, query } = message;
      // A hidden tab may run its timers only once a minute, so a play sends its own ticks.
      const tickIfDue = () => native.now() > this.#tickedAt + TICK_MS && this.#tick();
      const play = query?.kind === "play" ? new Play(tickIfDue) : null;
      if (play) this.#plays.set(id, play);
      this.#enqueue(async () => {
        if (socket === this.#socket) await this.#reply(socket, id, query, play);
        if (this.#plays.get(id) === play) this.#plays.delete(id);
      });
    }
  }

  async #reply(socket, id, query, play) {
    let text;
    this.playing = play;
    try {
      text = toJson({ id, result: { ok: true, data: await this.client.answer(query, play) } });
    } catch (error) {
      const { code, message } = error instanceof Problem ? error : new Problem("game-error", traceback(error));
      text = toJson({ id, result: { ok: false, error: { code, message } } });
    }
    this.playing = null;
    this.#tick();
    if (socket.readyState === WebSocket.OPEN) socket.send(text);
  }
}

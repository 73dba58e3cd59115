// The greeting, and the answer to each kind of query.
import { seedRandom } from "./random.js";
import { commandNames, game, inputNames } from "./game.js";
import { inexactThings } from "./inexact.js";
import { refreshScopes } from "./launcher.js";
import { windowSize } from "./native.js";
import { reader } from "./play.js";
import { demand, entry, isCount, isObject } from "./problem.js";
import { canvasPicture, screenText } from "./screen.js";
import { findTargets } from "./targets.js";
import { FRAME_MS, isPaused, time } from "./time.js";

const CAPABILITIES = [
  ..."state play keys pointer wheel gamepad text set pause fixed_dt seed".split(" "),
  ..."screen targets screenshot logs errors".split(" "),
  ...(globalThis.Touch ? ["touch"] : []),
];

export function hello(settings) {
  const { engine = settings.engine, capabilities = [], lacks = [] } = game.guest;
  return {
    playbridge: 1,
    primitives: true,
    engine,
    capabilities: [...CAPABILITIES, ...capabilities].filter((name) => !lacks.includes(name)),
    inputs: inputNames(),
    commands: commandNames(),
    size: windowSize(),
    dt: FRAME_MS / 1000,
    paused: isPaused(),
    inexact: inexactThings(),
    launch: settings.launch,
  };
}

const QUERIES = {
  look: (query) => ({ frame: time.frame, paused: time.paused, values: reader(query)() }),
  play: (query, play) => play.run(query),
  screen: () => ({ text: game.guest.screen?.() ?? screenText() }),
  targets: () => ({ targets: findTargets() }),
  screenshot() {
    game.guest.redraw?.();
    return { image: canvasPicture() };
  },
  seed({ seed }) {
    demand(isCount(seed), "seed must be a whole number");
    seedRandom(seed);
    game.guest.seed?.(seed);
    return {};
  },
};

export async function answer(query, play) {
  demand(isObject(query), "query must be an object");
  const handler = entry(QUERIES, query.kind) ?? entry(game.guest.queries ?? {}, query.kind);
  demand(handler, `This game does not answer ${JSON.stringify(query.kind)}.`, "unsupported");
  await refreshScopes();
  return handler(query, play);
}

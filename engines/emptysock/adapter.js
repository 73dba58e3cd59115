// The EmptySock adapter: it gives the client the engine's queries, its entities as state, and its input actions.
import { game } from "../../clients/js/game.js";
import { Problem } from "../../clients/js/problem.js";
import { time } from "../../clients/js/time.js";
import { actionNames, keepHeldInput, pressAction, simulateKey } from "./actions.js";
import { engineExports, handedOver, redraw } from "./engine.js";
import { entitiesView } from "./entities.js";
import { carryPauseOver } from "./preview.js";
import { QUERY_FIELDS, answerEmptySock, emitters } from "./queries.js";

export function startAdapter() {
  Object.assign(globalThis.playbridge, {
    emptysock(exports) {
      handedOver.engine = exports;
      engineExports(); // Watched from now, before the game's first call.
    },
    emitter: (name, emitter) => void (emitter ? emitters.set(name, emitter) : emitters.delete(name)),
    navmesh: (navmesh) => void (handedOver.navmesh = navmesh ?? undefined),
  });
  if (!globalThis.playbridge.active) return;
  engineExports();
  if (location.protocol === "blob:") carryPauseOver();
  time.onFrame.push(keepHeldInput);
  game.guest = {
    __proto__: null,
    engine: "emptysock",
    capabilities: ["emptysock", "particles"],
    queries: Object.fromEntries(Object.keys(QUERY_FIELDS).map((kind) => [kind, answerEmptySock])),
    // Until the engine is found, the page's own variables are the state.
    get state() {
      return engineExports() && (() => Object.freeze({ entities: entitiesView() }));
    },
    inputs: actionNames,
    input: pressAction,
    key: simulateKey,
    redraw,
    commands: () => ["emptysock"],
    call(name, query) {
      try {
        return answerEmptySock(query);
      } catch (error) {
        throw error instanceof Problem ? new Problem("bad-step", `${error.code}: ${error.message}`) : error;
      }
    },
  };
}

// The scene's entities as state.
import { demand } from "../../clients/js/problem.js";
import { ABSENT, View, objectView } from "../../clients/js/values.js";
import { LiveScene } from "./engine.js";
import { BODY, isPoint, setComponent } from "./physics.js";

const refusePut = () => demand(false, "set one field of a component");

function componentView(live, entityId, component) {
  const fields = live.component(entityId, component);
  const put = (field, value) => void setComponent(live, { entityId, component, patch: { [field]: value } });
  if (component === BODY) {
    // Rapier's handles are its own business, and one axis of a point must reach the body as the whole point does.
    delete fields.bodyHandle;
    delete fields.colliderHandle;
    for (const [field, point] of Object.entries(fields).filter(([, value]) => isPoint(value)))
      fields[field] = new View({ ...objectView(point), put: (axis, value) => put(field, { ...point, [axis]: value }) });
  }
  return new View({ ...objectView(fields), put });
}

function entityView(live, { entityId, components }) {
  const part = (name) => (components.includes(name) ? componentView(live, entityId, name) : ABSENT);
  return new View({
    keys: () => ["entityId", ...components],
    get: (name) => (name === "entityId" ? entityId : part(name)),
    put: refusePut,
  });
}

export function entitiesView() {
  const live = LiveScene.open();
  const summaries = live?.summaries() ?? [];
  const ids = new Set(summaries.map((summary) => String(summary.entityId)));
  const byName = new Map();
  for (const summary of summaries.sort((a, b) => a.entityId - b.entityId)) {
    const { name } = summary;
    byName.set(name && !byName.has(name) && !ids.has(name) ? name : String(summary.entityId), summary);
  }
  return new View({
    keys: () => [...byName.keys()],
    get: (name) => (byName.has(name) ? entityView(live, byName.get(name)) : ABSENT),
    put: refusePut,
  });
}

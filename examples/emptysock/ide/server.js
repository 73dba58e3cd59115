// Serves the stand-in IDE, with every script of a project open in it: node server.js PROJECT ACTIVE_TAB
import { globSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join, sep } from "node:path";
import { buildGame } from "./build.js";

const [project = ".", activeTab = "game.js"] = process.argv.slice(2);
const OWN_FILES = {
  "/": "index.html",
  "/preview.js": "preview.js",
  "/frame.js": "frame.js",
  "/engine.js": "../engine.js",
  "/physics.js": "../physics.js",
  "/queries.js": "../queries.js",
};

function openFiles() {
  const names = globSync("**/*.{js,ts}", { cwd: project, exclude: ["**/node_modules"] });
  return new Map(names.map((name) => [name.replaceAll(sep, "/"), readFileSync(join(project, name), "utf8")]));
}

async function answer({ pathname, searchParams }) {
  const own = OWN_FILES[pathname];
  const type = pathname === "/" ? "text/html" : "text/javascript";
  if (own) return [200, type, readFileSync(join(import.meta.dirname, own))];
  if (pathname !== "/build") return [404, "text/plain", ""];
  const options = { format: searchParams.get("format"), isDebug: searchParams.get("debug") === "true" };
  try {
    return [200, "application/json", JSON.stringify({ code: await buildGame(openFiles(), activeTab, options) })];
  } catch (error) {
    return [200, "application/json", JSON.stringify({ error: error.message })];
  }
}

const server = createServer(async (request, response) => {
  const [status, type, body] = await answer(new URL(request.url, "http://127.0.0.1"));
  response.writeHead(status, { "Content-Type": type, "Cache-Control": "no-store" }).end(body);
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}/`));

// How the EmptySock IDE builds a game, after apps/ide/src/services/GameBuildService.ts.
import { posix } from "node:path";
import { build } from "esbuild";

const ENDINGS = ["", ".ts", ".tsx", ".js", "/index.ts", "/index.js"];

/** Only the open files exist, keyed by their paths from the project's root. `..` at the root stays there. */
const resolver = (openFiles) => ({
  name: "ide",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^@emptysock\/engine$/ }, ({ path }) => ({ path, namespace: "engine" }));
    onLoad({ filter: /./, namespace: "engine" }, () => ({ contents: "module.exports = window.EmptySockEngine" }));
    onResolve({ filter: /^\./ }, ({ importer, path }) => {
      const stem = posix.join("/", posix.dirname(importer), path).slice(1);
      const found = ENDINGS.map((ending) => stem + ending).find((name) => openFiles.has(name));
      return found && { path: found, namespace: "open" };
    });
    onLoad({ filter: /./, namespace: "open" }, ({ path }) => ({
      contents: openFiles.get(path),
      loader: posix.extname(path).slice(1),
    }));
  },
});

/** `format` is `esm` for Play, and `iife` for a hot reload. */
export async function buildGame(openFiles, activeTab, { format, isDebug }) {
  const { outputFiles } = await build({
    // PlayRunner.ts passes no file name, so the active tab is built under this one, which has no folder.
    stdin: { contents: openFiles.get(activeTab), loader: "ts", sourcefile: "game.ts" },
    bundle: true,
    format,
    define: { DEBUG: String(isDebug) },
    minify: !isDebug,
    sourcemap: isDebug && "inline",
    plugins: [resolver(openFiles)],
    write: false,
    logLevel: "silent",
  });
  return outputFiles[0].text;
}

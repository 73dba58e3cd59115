import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: [".venv/", "build/", "**/playbridge.js"] },
  js.configs.recommended,
  {
    languageOptions: { globals: { ...globals.browser, playbridge: "readonly" } },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error", "max-len": ["error", 120] },
  },
  { files: ["benchmarks/**", "examples/emptysock/ide/{server,build}.js"], languageOptions: { globals: globals.node } },
];

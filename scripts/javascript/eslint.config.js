import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { files: ["adapters/**/*.js"], languageOptions: { globals: globals.browser } },
  { ignores: ["adapters/**"], languageOptions: { globals: globals.node } },
];

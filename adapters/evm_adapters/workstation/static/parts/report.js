import { h } from "../dom.js";

// Reports are made for paper. Their colours are variables, which this sets for a darkened room.
const DARK = `<style>
  :root { color-scheme: dark; --ink: #e9eff4; --muted: #9cadbc; --line: #2a3642; --wash: #1d2731; --good: #5fe3d0; --warn: #ffc857; }
  html, body { background: #131a21; font-family: Inter, system-ui, sans-serif; }
  .notice, .badge, .badge.good, .badge.warn { background: var(--wash); }
</style>`;

/** A report's page, shown without scripts and without access to the workstation. */
export const reportFrame = (page, title) => h("iframe.report", { sandbox: true, title, srcdoc: page + DARK });

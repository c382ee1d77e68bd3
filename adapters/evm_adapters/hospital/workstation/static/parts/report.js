import { h } from "../dom.js";

// Reports are made for paper. Their colours are variables, which this sets for a darkened room.
const DARK = `<style>
  :root { color-scheme: dark; --ink: #e9eff4; --muted: #9cadbc; --line: #2a3642; --wash: #1d2731; --good: #5fe3d0; --warn: #ffc857; }
  html, body { background: #131a21; font-family: Inter, system-ui, sans-serif; }
  .notice, .badge, .badge.good, .badge.warn, .badge.unseen { background: var(--wash); }
</style>`;

/** A report's page, which runs no scripts. Keys that are pressed in it go to the screen. */
export function reportFrame(page, title) {
  // In such a frame, a bare #fragment would lead to the workstation's own address.
  const srcdoc = page.replaceAll('<a href="#', '<a href="about:srcdoc#') + DARK;
  function passOn(event) {
    const { key, ctrlKey, metaKey, shiftKey, altKey, repeat } = event;
    const copy = { key, ctrlKey, metaKey, shiftKey, altKey, repeat, bubbles: true, cancelable: true };
    if (!document.body.dispatchEvent(new KeyboardEvent("keydown", copy))) event.preventDefault();
  }
  const onload = ({ target }) => target.contentDocument?.addEventListener("keydown", passOn);
  return h("iframe.report", { sandbox: "allow-same-origin", title, srcdoc, onload });
}

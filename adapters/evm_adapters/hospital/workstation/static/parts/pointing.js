// Asks a reviewer where a site lies in a frame that they have chosen.

import { getFrame } from "../api.js";
import { dialog, form, h } from "../dom.js";
import { Crosshair } from "./crosshair.js";
import { figure, Stage } from "./stage.js";

/** @typedef {{ x: number, y: number }} Pixel */

const ADVICE =
  "Click the site in the right-hand picture, or aim with W, A, S and D (Shift for fine steps) and press M. " +
  "Reports show this point, and later examinations are led to it.";

/**
 * Nothing is stored until the reviewer saves. The software's guess is not drawn, since it would draw the eye.
 * @param {string} site
 * @param {{ then: string, now: string, caption: string }} pair The paths of the two pictures.
 * @param {(point: number[]) => Promise<unknown>} save Given x and y in pixels of the picture.
 */
export async function askForPoint(site, { then, now, caption }, save) {
  const stage = new Stage();
  const frame = await getFrame(now);
  const chosenBefore = frame.spots.filter((/** @type {{ basis: string }} */ spot) => spot.basis !== "hunch");
  stage.show(frame, chosenBefore);

  /** @type {number[]} */
  let point = [];
  const saveButton = h("button.primary", { disabled: true }, "Save the point");
  listenForPoints(stage, (pixel) => {
    point = [pixel.x, pixel.y];
    stage.mark([{ ...pixel, basis: "new" }]);
    saveButton.disabled = false;
    box.querySelector(".refusal").textContent = "";
  });
  async function submit() {
    await save(point);
    box.close();
  }
  const cancel = h("button", { type: "button", onclick: () => box.close() }, "Cancel");
  const pictures = h(".enlarged", figure(then, "Then"), h("figure", stage.element, h("figcaption", caption)));
  const box = dialog(`Where is ${site}?`, pictures, form(submit, h("p", ADVICE), h(".row", saveButton, cancel)));
  box.classList.add("wide", "pointing");
  stage.element.focus();
}

/**
 * @param {Stage} stage
 * @param {(pixel: Pixel) => void} place
 */
function listenForPoints(stage, place) {
  const crosshair = new Crosshair(stage);
  const [aimingKeys, , aim] = /** @type {[string[], string, (key: string, event: KeyboardEvent) => void]} */ (
    crosshair.binding
  );
  Object.assign(stage.element, { tabIndex: 0, role: "application", ariaLabel: ADVICE });
  stage.element.classList.add("editable");
  stage.element.addEventListener("click", (/** @type {MouseEvent} */ event) => {
    place(stage.pixelAt(stage.shareAt(event)));
  });
  stage.element.addEventListener("keydown", (/** @type {KeyboardEvent} */ event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const key = event.key.toUpperCase();
    if (aimingKeys.includes(key)) aim(key, event);
    else if (key === "M") place(crosshair.pixel);
  });
}

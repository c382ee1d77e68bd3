// Chooses the screen from the address: #/NAME, #/NAME/EXAMINATION or #/patient/PATIENT.

import { get, takeTokenFromAddress } from "./api.js";
import { empty, fill, h } from "./dom.js";
import atlas from "./screens/atlas.js";
import examinations from "./screens/examinations.js";
import finish from "./screens/finish.js";
import live from "./screens/live.js";
import mark from "./screens/mark.js";
import patient from "./screens/patient.js";
import review from "./screens/review.js";
import { Screen, showProblem } from "./shell.js";
import { examinationName } from "./words.js";

const SCREENS = { examinations, live, atlas, review, mark, finish, patient };
let current;

async function route() {
  takeTokenFromAddress();
  const [, name, id] = location.hash.split("/");
  current?.leave();
  const screen = (current = new Screen((name !== "patient" && Number(id)) || null));
  screen.patient = name === "patient" ? Number(id) : null;
  const within = screen.id ? `/${screen.id}` : "";
  const steps = ["Review", "Mark", "Finish"].map((step) => [step, `#/${step.toLowerCase()}${within}`]);
  screen.showLinks([
    ["Examinations", "#/examinations"],
    ["Live", "#/live"],
    ["Atlas", `#/atlas${within}`],
    ...(within ? steps : []),
  ]);
  try {
    screen.station = await get("station");
    if (screen.id) {
      screen.examination = await get(`examinations/${screen.id}`);
      screen.showPatient(screen.examination.patient, examinationName(screen.examination));
      screen.showLinks([["Patient", `#/patient/${screen.examination.record}`]]);
    }
    if (screen.signal.aborted) return;
    document.body.classList.toggle("recording", screen.station.live);
    await (Object.hasOwn(SCREENS, name) ? SCREENS[name] : examinations)(screen);
  } catch (error) {
    fill(
      screen.root,
      empty(error.status === 401 ? "This workstation is locked" : "This cannot be shown", h("p", error.message)),
    );
  }
}

addEventListener("hashchange", route);
addEventListener("unhandledrejection", (event) => showProblem(event.reason));
route();

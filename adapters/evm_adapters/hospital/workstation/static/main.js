// Chooses the screen from the address: #/NAME, #/NAME/EXAMINATION or #/patient/PATIENT.

import { get, takeTokenFromAddress, writeOnlyTo } from "./api.js";
import { abandonPage, drawCurtain, isDrawn, resumePage } from "./curtain.js";
import { empty, fill, h, onChange, page } from "./dom.js";
import { showPerson, warnOfLock } from "./parts/person.js";
import atlas from "./screens/atlas.js";
import audit from "./screens/audit.js";
import door from "./screens/door.js";
import due from "./screens/due.js";
import examinations from "./screens/examinations.js";
import finish from "./screens/finish.js";
import live from "./screens/live.js";
import mark from "./screens/mark.js";
import patient from "./screens/patient.js";
import review from "./screens/review.js";
import { isBarred, isLocked, may, session, showsLive, signIn, signInBeside, watchSession } from "./session.js";
import { Screen, showProblem } from "./shell.js";
import { examinationName } from "./words.js";

const SCREENS = { audit, due, examinations, live, atlas, review, mark, finish, patient };
let current, drawnFor;

/** What a screen depends on, beside the address. */
const standing = () => ({
  barred: isBarred(),
  locked: isLocked(),
  subject: session.person?.subject,
  live: session.person?.watches_live,
});
const redrawPerson = onChange(showPerson);

function followSession() {
  const [was, now] = [drawnFor, (drawnFor = standing())];
  redrawPerson([now, session.person?.roles]);
  warnOfLock();
  if (!was || JSON.stringify(now) === JSON.stringify(was)) return;
  if (now.subject !== was.subject && (isDrawn() || !showsLive())) {
    // Nothing that the last person had open may stay, not even in the address.
    history.replaceState(null, "", "#/examinations");
    return now.subject ? location.reload() : route();
  }
  if (isDrawn()) {
    if (!now.locked) resumePage();
    else if (!now.barred) route();
    return;
  }
  if (now.barred && now.locked && !was.locked) return door(drawCurtain, signInBeside);
  // Live also has forms, which may name another patient. Only the picture outlasts the lock.
  const mustGo = now.barred || (now.locked && !document.querySelector(".split.live"));
  if (mustGo || was.barred) route();
}

async function route() {
  takeTokenFromAddress();
  abandonPage();
  drawnFor = null;
  followSession();
  const [, name, id] = location.hash.split("/");
  current?.leave();
  const screen = (current = new Screen((name !== "patient" && Number(id)) || null));
  if (isBarred()) return door((content) => fill(screen.root, content), signIn);
  screen.patient = name === "patient" ? Number(id) : null;
  writeOnlyTo(screen.patient);
  const within = screen.id ? `/${screen.id}` : "";
  const steps = ["Review", "Mark", "Finish"].map((step) => [step, `#/${step.toLowerCase()}${within}`]);
  screen.showLinks([
    ["Examinations", "#/examinations"],
    ["Live", "#/live"],
    ["Atlas", `#/atlas${within}`],
    ...(within ? steps : may("administrator") ? [["Audit", "#/audit"]] : []),
  ]);
  try {
    screen.station = await get("station");
    if (screen.id) {
      screen.examination = await get(`examinations/${screen.id}`);
      screen.showPatient(screen.examination.patient, examinationName(screen.examination));
      screen.showLinks([["Patient", `#/patient/${screen.examination.record}`]]);
    }
    if (screen.signal.aborted) return;
    writeOnlyTo(screen.patient ?? screen.examination?.record);
    page.classList.toggle("recording", screen.station.live);
    await (Object.hasOwn(SCREENS, name) ? SCREENS[name] : examinations)(screen);
  } catch (error) {
    fill(
      screen.root,
      empty(error.status === 401 ? "This workstation is locked" : "This cannot be shown", h("p", error.message)),
    );
  }
}

addEventListener("unhandledrejection", (event) => showProblem(event.reason));
const problem = await watchSession(followSession);
addEventListener("hashchange", route);
route();
if (problem) showProblem(problem);

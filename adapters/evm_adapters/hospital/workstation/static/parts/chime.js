// An optional sound for a site that comes into view.

const QUIET_MS = 3000;

export class Chime {
  #audio;
  #lastSeen = new Map();
  on = localStorage.getItem("sound") === "on";

  toggle() {
    this.on = !this.on;
    localStorage.setItem("sound", this.on ? "on" : "off");
    this.#play();
  }

  hear(sites) {
    const now = performance.now();
    if (sites.some((site) => now - (this.#lastSeen.get(site) ?? -Infinity) > QUIET_MS)) this.#play();
    for (const site of sites) this.#lastSeen.set(site, now);
  }

  #play() {
    if (!this.on) return;
    const audio = (this.#audio ??= new AudioContext());
    const [tone, volume] = [new OscillatorNode(audio, { frequency: 660 }), new GainNode(audio, { gain: 0.2 })];
    volume.gain.setTargetAtTime(0, audio.currentTime + 0.05, 0.08);
    tone.connect(volume).connect(audio.destination);
    tone.start();
    tone.stop(audio.currentTime + 0.5);
  }
}

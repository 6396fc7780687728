// The board's two sounds. A browser allows none until someone has touched the page.

/** The pitch of each note, and the seconds from one round of them to the next. */
const TUNES = {
  alarm: { pitches: [988, 784, 988, 784], every: 2 },
  lost: { pitches: [523, 392], every: 10 },
};
const NOTE = 0.22; // seconds

const audio = new AudioContext();
let playedAt = -Infinity;

for (const type of ["click", "keydown"]) document.addEventListener(type, () => audio.resume());

export const isSilenced = () => audio.state !== "running";

/** @param {() => void} listener */
export const onSoundChange = (listener) => audio.addEventListener("statechange", listener);

/** Call it as often as you like, for as long as the tune should go on. @param {keyof TUNES} name */
export function play(name) {
  const { pitches, every } = TUNES[name];
  if (isSilenced() || audio.currentTime - playedAt < every - 0.1) return;
  playedAt = audio.currentTime;
  pitches.forEach((frequency, index) => {
    const start = playedAt + index * NOTE;
    const note = new OscillatorNode(audio, { type: "triangle", frequency });
    const loudness = new GainNode(audio, { gain: 0 });
    loudness.gain.setTargetAtTime(0.8, start, 0.005).setTargetAtTime(0, start + 0.7 * NOTE, 0.015);
    note.connect(loudness).connect(audio.destination);
    note.start(start);
    note.stop(start + NOTE);
  });
}

// What api.py gives and takes.

type Span = [start: number, end: number];
/** Its `point` is on the person whom it is about, or is empty. */
type Mark = [
  start: number,
  end: number,
  label: string,
  step: string,
  region: string,
  point: number[],
];
type Change = { before?: Mark | null; after?: Mark | null };
type Edit = { changes: Change[]; watch?: Span[] };
/** The clip as it is now, and the id by which the edit can be undone. */
type Saved = { clip: Clip; edit: string };

/** A stretch of a clip that someone should look at. */
type Moment = {
  clip: string;
  start: number;
  end: number;
  label: string;
  region: string;
};
type Answer = "yes" | "no";
/** As in questions.py. It goes back whole with its answer. */
type Question = Moment & {
  id: string;
  kind: string;
  answer: Answer | null;
  confidence: number | null;
  detail: string;
  point: number[];
  alarm: string;
  rival: string;
};
type Side = "running" | "candidate";

type ClipSummary = { name: string; state: "new" | "begun" | "done"; actions: number };
type Clip = {
  name: string;
  needsRate?: true;
  seconds: number;
  isListed: boolean;
  marks: Mark[];
  unwatched: Span[];
  proposals: Question[];
  rate: number | null;
  hasPictures: boolean;
  regions: string[];
  outlines: Shape[];
};
type LabelName = { label: string; steps: string[]; colour: string; count: number; number: number };
type MissingVideo = { video: string; rows: number };
type Columns = { guessed: { step?: string; confidence?: string }; mayCountFrames: boolean };
type Run = { times: number[]; pictures: string[]; next: number | null };
type Motion = { isDone: boolean; interval: number; levels: number[] };

type Task = {
  kind: "train" | "propose" | "compare";
  state: "running" | "done" | "failed" | "cancelled";
  began: number;
  stage: string;
  done: number;
  total: number;
  warnings: string[];
  problem?: string;
};
type Activity = { folder: string; task: Task | null; recordings: Record<string, Recording> };

type Verdict = {
  label: string;
  grade: "good" | "promising" | "weak" | "untested";
  noticed: number;
  actions: number;
  false_alerts: number;
  found: string;
  cries_wolf: string;
  certainty: string;
  advice: string;
};
type Choices = { kinds: string[]; kind: string; cameras: string[]; camera: string };
type Model = {
  name: string;
  made: number;
  labels: string[];
  clips: number;
  tested: "unseen" | "tuning" | "simulation" | null;
  verdicts: Verdict[];
};
type Comparison = Record<Side | "camera", string> & {
  clips: number;
  labelled: number;
  verdicts: Record<Side, Verdict[]>;
  shared: string[];
  disagreements: Question[];
  detections: ({ clip: string; region: string } & Record<Side, [number, number, string][]>)[];
};

/** For each call: its arguments, and its answer. */
type Calls = CameraCalls & {
  activity: [undefined, Activity];
  clips: [undefined, ClipSummary[]];
  clip: [{ clip: string }, Clip];
  "clip/edit": [Edit & { clip: string }, Saved];
  "clip/finish": [{ clip: string }, Saved];
  "clip/played": [{ clip: string; played: Span[] }, Clip];
  "clip/remove": [{ clip: string }, string];
  "clip/frames": [{ clip: string; start: number; end: number; spacing: number }, Run];
  "clip/thumbnail": [{ clip: string; time: number }, string];
  "clip/motion": [{ clip: string }, Motion];
  answer: [
    { question: Question; answer: Answer; played: Span[] },
    Saved & { stopped: string[]; problem?: string },
  ];
  retrace: [{ edit: string; undone: boolean }, null];
  rate: [{ rate: number; moves_labels: boolean }, null];
  missing: [undefined, MissingVideo[]];
  "missing/reassign": [{ video: string; clip: string | null }, string];
  columns: [undefined, Columns];
  "columns/restate": [{ notes: string[]; rate: number | null }, null];
  names: [undefined, LabelName[]];
  "names/add": [{ label: string; step?: string }, null];
  "names/rename": [{ label: string; step: string; to: string }, string];
  "names/tidy": [undefined, string];
  proposals: [undefined, Question[]];
  reported: [undefined, Question[]];
  train: [{ choices: { purpose: string; kind?: string; camera?: string | null } }, null];
  "train/choices": [undefined, Choices];
  cancel: [undefined, null];
  models: [undefined, Model[]];
  "model/mistakes": [{ model: string }, Question[]];
  "model/lanes": [{ model: string; clip: string; region: string }, Lane[]];
  "live/compare": [{ camera: string; candidate: string }, null];
  "live/comparison": [undefined, Comparison | null];
};

type Lane = import("../../evaluation/report/timeline_drawing.js").Lane;
type Block = import("../../evaluation/report/timeline_drawing.js").Block;
/** Builds a screen. `signal` is aborted when the user leaves it. */
type ScreenBuilder = (query: URLSearchParams, signal: AbortSignal) => Promise<Child>;

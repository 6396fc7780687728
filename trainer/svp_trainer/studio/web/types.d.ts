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
type Edit = {
  changes?: Change[];
  watch?: Span[];
  unwatch?: Span[];
  reject?: Mark[];
  reopen?: Mark[];
};

/** A stretch of a clip that someone should look at. */
type Moment = {
  clip: string;
  start: number;
  end: number;
  label: string;
  region: string;
  kind?: string;
};
type Proposal = Moment & { confidence: number | null; detail: string; point: number[] };
type Mistake = Moment & { kind: string; reason: string; detected: Span | null };
type Side = "running" | "candidate";

type ClipSummary = { name: string; state: "new" | "begun" | "done"; actions: number };
type Clip = {
  name: string;
  needsRate?: true;
  seconds: number;
  isListed: boolean;
  marks: Mark[];
  unwatched: Span[];
  proposals: Proposal[];
  rate: number | null;
  hasPictures: boolean;
  regions: string[];
  outlines: Shape[];
};
type LabelName = { label: string; steps: string[]; colour: string; count: number };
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
  disagreements: (Moment & { side: Side })[];
  detections: ({ clip: string; region: string } & Record<Side, [number, number, string][]>)[];
};

/** For each call: its arguments, and its answer. */
type Calls = CameraCalls & {
  activity: [undefined, Activity];
  clips: [undefined, ClipSummary[]];
  clip: [{ clip: string }, Clip];
  "clip/edit": [{ clip: string; edit: Edit }, { clip: Clip; undo: Edit }];
  "clip/frames": [{ clip: string; start: number; end: number; spacing: number }, Run];
  "clip/thumbnail": [{ clip: string; time: number }, string];
  "clip/motion": [{ clip: string }, Motion];
  rate: [{ rate: number }, null];
  names: [undefined, LabelName[]];
  "names/add": [{ label: string; step?: string }, null];
  "names/tidy": [undefined, null];
  proposals: [undefined, Proposal[]];
  reported: [undefined, Proposal[]];
  train: [{ choices: { purpose: string; kind?: string; camera?: string | null } }, null];
  "train/choices": [undefined, Choices];
  cancel: [undefined, null];
  models: [undefined, Model[]];
  "model/mistakes": [{ model: string }, Mistake[]];
  "model/lanes": [{ model: string; clip: string; region: string }, Lane[]];
  "live/compare": [{ camera: string; candidate: string }, null];
  "live/comparison": [undefined, Comparison | null];
};

type Lane = import("../../evaluation/report/timeline_drawing.js").Lane;
type Block = import("../../evaluation/report/timeline_drawing.js").Block;
/** Builds a screen. `signal` is aborted when the user leaves it. */
type ScreenBuilder = (query: URLSearchParams, signal: AbortSignal) => Promise<Child>;

// What api.py gives and takes about cameras, their settings and the daemon.

type ShapeKind = "regions" | "masks" | "zones";
type Outline = number[] | number[][];
type Shape = { kind: ShapeKind; name: string; shape: Outline };
type Alarm = Record<string, string | number | boolean | string[]>;
type Camera = {
  name: string;
  address: string | null;
  model: string | null;
  /** The regions that do not use `model`. */
  withOwnModel: string[];
  rotate: number;
  shapes: Shape[];
  alarms: Record<string, Alarm>;
  /** Those that it would have with no rule of its own. */
  usualAlarms: Record<string, Alarm>;
  labels: string[];
  steps: Record<string, string[]>;
  seesPeople: boolean;
  timeZone: string | null;
  problem: string | null;
};
type Login = { address: string; user: string; password: string };
type LivePicture = {
  time: number;
  picture?: string;
  /** Why the picture is not live. */
  lost: string | null;
  postures?: Postures | null;
  actions: {
    label: string;
    region: string;
    actor: number | null;
    start: number;
    end: number | null;
  }[];
  views: {
    region: string;
    degrees: Record<string, number>;
    actors: { actor: number; box: number[] }[];
  }[];
  problems: string[];
};

type Recording = {
  isOn: boolean;
  seconds: number;
  clips: number;
  problem: string | null;
  isLost: boolean;
  breaks: number;
};
type Snapshot = { picture: string; facts: string; isLarge: boolean };

type Place = { x: number; y: number; outcome: "seen" | "bed" | "unseen" };
type Postures = {
  down: { box: number[]; outcome: "seen" | "bed" }[];
  needsFall: boolean;
  /** Degrees clockwise that would make people upright. */
  turnBy: number;
};
type Recipient = {
  name: string;
  problem?: string;
  after?: number;
  daily?: string | null;
  only?: string[];
  isConfirmed?: boolean;
};

type Room = import("../../../../../stream_svp/web/board/types.js").Room;
type Rung = import("../../../../../stream_svp/web/board/types.js").Row;
type RunningDaemon = {
  state: "running";
  views: { camera: string; region: string | null; model: string }[];
  rooms: Room[];
  alarms: import("../../../../../stream_svp/web/board/types.js").Alarm[];
  problems: string[];
  recipients: string[];
  broker: string | null;
  board: string | null;
  needsRestart: string[];
  isReloading: boolean;
  /** The keys in which svp.toml differs from what runs, or else why it would be refused. */
  changes: string[];
  refusal?: string;
};
type DaemonStatus = { isOurs: boolean; command: string } & (
  | RunningDaemon
  | { state: "asking" | "starting" | "stopped" | "unknown"; problem?: string }
);
type ReloadOutcome = "applied" | "waiting" | "stopped";
type LiveStatus = { previous: Record<string, string> };

type CameraCalls = {
  cameras: [undefined, Camera[]];
  "camera/check": [Login, Snapshot];
  "camera/add": [Login & { name: string }, null];
  "camera/reconnect": [Login & { name: string }, null];
  "camera/remove": [{ name: string }, null];
  "camera/shape": [
    {
      camera: string;
      kind: ShapeKind;
      name: string;
      before: Outline | null;
      after: Outline | null;
    },
    null,
  ];
  "camera/alarm": [
    { camera: string; name: string; before: Alarm | null; after: Alarm | null },
    null,
  ];
  "camera/picture": [{ camera: string; after: number; page: string }, LivePicture];
  "record/start": [{ camera: string; minutes: number }, null];
  "record/stop": [{ camera: string }, null];
  broker: [undefined, string | null];
  "broker/set": [Login, null];
  live: [undefined, LiveStatus];
  "camera/password": [{ name: string; password: string }, null];
  "camera/password/check": [{ name: string; password: string }, Snapshot];
  "camera/turn": [{ camera: string; before: number; by: number }, null];
  walks: [undefined, Record<string, Place[]>];
  "walk/save": [{ camera: string; places: Place[] }, null];
  recipients: [undefined, Recipient[]];
  "recipient/add": [{ name: string; url: string; after: string; daily: string }, null];
  "recipient/remove": [{ name: string }, null];
  "recipient/test": [{ name: string }, null];
  "recipient/confirm": [{ name: string }, null];
  daemon: [undefined, DaemonStatus];
  "daemon/start": [undefined, null];
  "daemon/stop": [undefined, null];
  "daemon/apply": [undefined, ReloadOutcome];
  "daemon/acknowledge": [{ camera: string; id: string }, null];
  "daemon/rang": [undefined, Rung[]];
  "live/put": [{ camera: string; model: string; before: string | null }, ReloadOutcome];
  "live/back": [{ camera: string; before: string }, ReloadOutcome];
};

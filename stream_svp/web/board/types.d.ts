// What api.py gives. docs/api.md explains it. Times are Unix times, on the daemon's clock.

export type Sight = {
  state:
    | "on_floor"
    | "lying"
    | "up"
    | "in_bed"
    | "busy"
    | "empty"
    | "quiet"
    | "unknown"
    | "blind"
    | "paused";
  since: number;
  labels: string[];
  people: number | null;
};

export type Alarm = {
  id: string;
  camera: string;
  region: string | null;
  name: string;
  text: string;
  since: number | null;
};

export type Room = Sight & {
  camera: string;
  title: string;
  reason: string | null;
  paused_until: number | null;
  is_turned: boolean;
  regions: (Sight & { name: string })[];
  alarms: Alarm[];
  answer: { by: string; note: string; time: number } | null;
};

export type State = { time: number; rooms: Room[]; problems: string[] };

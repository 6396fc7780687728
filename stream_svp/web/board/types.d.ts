// What reports.py gives. docs/reference/api.md explains it. Times are Unix times, on the daemon's clock.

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
  title: string;
  name: string;
  text: string;
  since: number;
  live: boolean;
};

export type Row = {
  kind: "alarm" | "action" | "gap";
  camera: string;
  title: string;
  text: string;
  start: number;
  seconds: number;
  outcome: string;
  told: string[];
  not_reached: string[];
  rang_at: number | null;
  answered_at: number | null;
  answered_by: string;
  note: string;
};

export type Room = Sight & {
  camera: string;
  title: string;
  views: string[];
  reason: string | null;
  paused_until: number | null;
  is_turned: boolean;
  regions: (Sight & { name: string })[];
};

export type State = {
  time: number;
  alarms: Alarm[];
  answered: Row[];
  rooms: Room[];
  problems: string[];
};

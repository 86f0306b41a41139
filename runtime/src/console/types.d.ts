// The types of the scripts in assets/. Messages list only the keys that the console reads.

interface View {
  tag: string;
  props: Record<string, any>;
  children: (View | string)[];
}
/** An absent child still holds its place, so that its siblings keep their elements. */
type Child = View | string | false | null | undefined | Child[];
type Tone = "good" | "warn" | "bad" | "calm";
/** By topic, or by a family such as `events/`. */
type Readers = Record<string, (message: any) => void>;

interface Page {
  title: string;
  /** In the menu, if the title is too long for it. */
  label?: string;
  about: string;
  view(): Child;
  /** What it subscribes to now. */
  readers(): Readers;
  /** Called once a second while it is shown. */
  poll?(): Promise<unknown>;
  viewfinder?: { fetch(): Promise<void> };
}

interface PerFrame {
  source: string;
  captured_ns: number;
  frame: { index: number; width: number; height: number };
}
type Valued<T> = PerFrame & { value: T };
type People = PerFrame & { people: Person[] };
type Box = [number, number, number, number];

interface Person {
  id: string;
  name: string | null;
  engagement: string;
  speaking: boolean | null;
  face: { box: Box; emotion: { label: string; scores: Record<string, number> } | null } | null;
  body: { box: Box; keypoints: Record<string, [number, number, number]> } | null;
  action: { label: string } | null;
}

interface RobotEvent {
  run: string;
  seq: number;
  captured_ns: number;
  kind: string;
  person: string | null;
  label: string | null;
  say?: string | null;
  sound?: string | null;
}

interface Status {
  host: string;
  nodes: NodeHealth[];
  links: LinkHealth[];
  rejected: number;
  privacy_lock: boolean;
}

interface NodeHealth {
  name: string;
  host: string;
  kind: string;
  state: string;
  idle: boolean;
  rate_hz: number;
  latency_ms: number | null;
  drops: number;
  restarts: number;
  device: string | null;
  last_error: string | null;
}

interface LinkHealth {
  host: string;
  up: boolean;
  round_trip_ms: number | null;
  clock_ahead_ms: number | null;
  sent_mbit_s: number;
  received_mbit_s: number;
  drops: number;
  trouble: string | null;
}

interface PluginInfo {
  descriptor: { name: string; version: string; about: string; commands: PluginCommand[] } | null;
  load_error: string | null;
}

interface PluginCommand {
  name: string;
  about: string;
}

type Enrolment =
  | { state: "pending"; views: number; hint: string | null }
  | { state: "done" }
  | { state: "refused"; reason: string };

interface Repertoire {
  actions: { label: string; held: boolean; demonstrations: number }[];
  training: number | null;
}

type Lesson =
  | { state: "idle" }
  | { state: "countdown"; label: string; seconds: number }
  | { state: "watching"; label: string; seen: number; count: number }
  | { state: "learned"; label: string; warnings: string[] }
  | { state: "failed"; reason: string };

interface Shown {
  phase: "idle" | "babble" | "mirror";
  expression: string | null;
}

interface Rhythm {
  motion: number;
  onset: boolean;
  expectation: number;
  period_s: number | null;
  engaged: boolean | null;
}

interface Recognition {
  expression: string | null;
  scores: Record<string, number>;
}

interface GameMemory {
  lessons: Record<string, number>;
  nobody_lessons: number;
}

interface CompanionState {
  mode: string;
  colour: string;
  session: string | null;
  trouble: string | null;
}

interface SessionRecord {
  id: string;
  started_s: number;
  duration_s: number;
  bytes: number;
  recording: boolean;
}

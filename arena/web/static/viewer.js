"use strict";
// The game viewer that the server's pages and the offline report share. Its data comes from `replay_of` in replays.py.
class Viewer {
  /** `onShow` is called with the viewer after each step, for example to update the URL. */
  constructor(onShow) {
    this.onShow = onShow;
    /** Whether a position is shown with the turn that is played from it, rather than with the turn that led to it. */
    this.looksAhead = false;
    byId("steps").onclick = (event) => this.press(event.target.dataset.key);
    document.addEventListener("keydown", (event) => {
      const isShortcut = event.altKey || event.ctrlKey || event.metaKey;
      if (!isForControl(event) && !isShortcut && this.isInSight() && this.press(event.key)) event.preventDefault();
    });
  }

  open(replay, ply = Infinity) {
    const FIRST_CHARACTER = 63;
    Object.assign(this, { replay, frames: [], actions: [] });
    for (const word of replay.changes.split(" ")) {
      const [action, ...changes] = [...word].map((c) => c.codePointAt(0) - FIRST_CHARACTER);
      const frame = [...(this.frames.at(-1) ?? [])];
      for (let i = 0; i < changes.length; i += 2) frame[changes[i]] = changes[i + 1];
      this.frames.push(frame);
      this.actions.push(action);
    }
    this.actionCount = this.frames.length - 1;
    listTurns(replay.turns, (turn) => this.showTurn(turn), replay.opening);
    this.show(ply);
  }

  /** The last step. A forfeit or resignation is a step of its own after the last action, so that no move seems its cause. */
  get lastPly() {
    return this.actionCount + (this.replay.forfeit ? 1 : 0);
  }

  /** The number of actions before the position on the board. */
  get boardPly() {
    return this.better?.from ?? Math.min(this.ply, this.actionCount);
  }

  /** The index of the turn that the current step belongs to, or −1 if there is none. */
  get turnIndex() {
    const action = this.looksAhead ? this.ply : this.ply - 1;
    return this.replay.turns.findIndex((turn) => turn.from <= action && action < turn.to);
  }

  /** Return the step at which this turn is drawn whole. */
  plyOf(turn) {
    return this.looksAhead ? turn.from : turn.to;
  }

  showTurn(turn) {
    this.show(this.plyOf(turn));
  }

  /** Change `looksAhead`, and stay with the turn that is drawn. */
  setLooksAhead(looksAhead) {
    const turn = this.replay.turns[this.turnIndex], isWhole = turn && this.plyOf(turn) === this.ply;
    this.looksAhead = looksAhead;
    this.show(isWhole ? this.plyOf(turn) : this.ply, isWhole ? this.better : null);
  }

  /** Go to a step. `better` is an alternative to that step's turn, to draw on the position from which it was played. */
  show(ply, better = null) {
    const { replay } = this;
    this.ply = Number.isNaN(ply) ? this.lastPly : Math.max(0, Math.min(this.lastPly, Math.floor(ply)));
    this.better = better;
    const frame = this.frames[this.boardPly], own = replay.turns[this.turnIndex], isLast = this.ply === this.lastPly && !better;
    const turn = better ?? (own && this.plyOf(own) === this.ply ? own : null);
    const last = this.looksAhead ? null : this.actions[this.ply] ?? null;
    drawPosition(replay.tiles, frame, { turn, better: Boolean(better), last, win: isLast ? replay.win : null });
    const side = turn?.side ?? frame[MOVER], who = `${replay.names[side]} (${SIDE_NAMES[side]})`;
    const number = turn?.number ?? frame[TURN], heading = isLast ? replay.result : number ? `Turn ${number}` : "Set-up";
    if (better) say(`The best turn ${number}`, better.words, "good");
    else if (isLast && replay.forfeit) say(heading, replay.forfeit);
    else if (turn && this.looksAhead) say(`Before turn ${number}`, `${who} will play ${turn.words}`, SIDES[side]);
    else if (turn || !(isLast && replay.isPlayedOut)) say(heading, turn ? `${who}: ${turn.words}` : `${who} to move`, SIDES[side]);
    else say(heading, "");
    byId("state").append(element("small", "", `Action ${this.boardPly} of ${this.actionCount}`));
    markCurrent(byId("turns"), this.turnIndex);
    this.onShow(this);
  }

  /** Handle a navigation key, and return whether the viewer uses that key. */
  press(key) {
    if (!this.replay) return false;
    const stops = [0, this.replay.turns[0]?.from ?? 0, ...this.replay.turns.map((turn) => turn.to), this.lastPly];
    const targets = {
      ArrowRight: stops.find((ply) => ply > this.ply) ?? this.lastPly,
      ArrowLeft: stops.findLast((ply) => ply < this.ply) ?? 0,
      ArrowDown: this.ply + 1, ".": this.ply + 1, ArrowUp: this.ply - 1, ",": this.ply - 1,
      Home: 0, End: this.lastPly,
    };
    if (Object.hasOwn(targets, key)) this.show(targets[key]);
    return Object.hasOwn(targets, key);
  }

  /** Return whether at least half of the board is visible. Otherwise the keys are left to scroll the page. */
  isInSight() {
    const box = byId("board").getBoundingClientRect();
    return Math.min(box.bottom, innerHeight) - Math.max(box.top, 0) >= Math.min(box.height, innerHeight) / 2;
  }
}

// A closed drop-down list keeps ↑ and ↓ only if it was reached by keyboard. Its other arrow keys step through the game.
let clickedList = null;
document.addEventListener("pointerdown", (event) => (clickedList = event.target.closest("select")));
document.addEventListener("keydown", (event) => event.key === "Tab" && (clickedList = null));

/** Return whether a key press is meant for the focused control, and not for the viewer. */
function isForControl({ target, key }) {
  if (!target.matches("select")) return target.matches("input, textarea");
  return target === clickedList ? !key.startsWith("Arrow") : !["ArrowLeft", "ArrowRight"].includes(key);
}

const addressed = () => new URLSearchParams(location.hash.slice(1));
const addressedPly = () => Number(addressed().get("ply") ?? NaN);
/** Return the URL fragment, with its `#`, that encodes these values. Empty values are left out. */
const hashOf = (facts) => `#${new URLSearchParams(Object.entries(facts).filter(([, value]) => value !== ""))}`;

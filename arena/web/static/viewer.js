"use strict";
// The game viewer that the server's pages and the offline report share. Its data comes from `replay_of` in replays.py.
class Viewer {
  /** `onShow` is called with the viewer after each step, for example to update the URL. */
  constructor(onShow) {
    this.onShow = onShow;
    byId("steps").onclick = (event) => this.press(event.target.dataset.key);
    document.addEventListener("keydown", (event) => {
      const isTyping = event.target.closest("input, select, textarea"), isShortcut = event.altKey || event.ctrlKey || event.metaKey;
      if (!isTyping && !isShortcut && this.isInSight() && this.press(event.key)) event.preventDefault();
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
    listTurns(replay.turns, (turn) => this.show(turn.to), replay.opening);
    this.show(ply);
  }

  get lastPly() {
    return this.frames.length - 1;
  }

  /** The index of the turn that ends at the current ply, or −1 if none does. */
  get turnIndex() {
    return this.replay.turns.findIndex((turn) => turn.to === this.ply);
  }

  show(ply) {
    const { replay } = this;
    this.ply = Number.isNaN(ply) ? this.lastPly : Math.max(0, Math.min(this.lastPly, Math.floor(ply)));
    const frame = this.frames[this.ply], turn = replay.turns[this.turnIndex], isLast = this.ply === this.lastPly;
    drawPosition(replay.tiles, frame, { turn, last: this.actions[this.ply], win: isLast ? replay.win : null });
    const side = turn?.side ?? frame[MOVER], who = `${replay.names[side]} (${SIDE_NAMES[side]})`;
    const heading = turn ? `Turn ${turn.number}` : frame[TURN] ? `Turn ${frame[TURN]}` : "Set-up";
    say(isLast ? replay.result : heading, turn ? `${who}: ${turn.words}` : `${who} to move`, SIDES[side]);
    byId("state").append(element("small", "", `Action ${this.ply} of ${this.lastPly}`));
    markCurrent(byId("turns"), replay.turns.findIndex((each) => each.from < this.ply && this.ply <= each.to));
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

const addressed = () => new URLSearchParams(location.hash.slice(1));
const addressedPly = () => Number(addressed().get("ply") ?? NaN);
/** Return the URL fragment, with its `#`, that encodes these values. Empty values are left out. */
const hashOf = (facts) => `#${new URLSearchParams(Object.entries(facts).filter(([, value]) => value !== ""))}`;

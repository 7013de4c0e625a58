// Keeps one row of every table of a topic. The memory is fixed: new records replace the oldest ones.

export const RECORDS_MAX = 1 << 19;

// The first places of a record, as the server sends it. The first three hold 64-bit integers.
const [FRAME, TIME, RECEIVED, REVISION, LOST, ROWS, VALUES] = [0, 1, 2, 3, 4, 5, 6];

export class Series {
  columns = [];
  units = [];
  count = 0;
  #oldest = 0;
  #numbers = null;
  #words = null; // the same memory, to read the halves of the integers
  #log = 0;
  #next = 0;
  #hasGap = false; // records may be missing before the next one

  clear() {
    this.count = this.#oldest = 0;
  }

  query() {
    return { log: this.#log, next: this.#next };
  }

  add({ log, next, missed, columns, units, records }) {
    this.#hasGap ||= log !== this.#log;
    [this.#log, this.#next] = [log, next];
    if (!records.length) return;
    if (String([columns, units]) !== String([this.columns, this.units])) {
      Object.assign(this, { columns, units });
      this.#numbers = new Float64Array(RECORDS_MAX * (VALUES + columns.length));
      this.#words = new Uint32Array(this.#numbers.buffer);
      this.clear();
    }
    records[LOST] = !this.count ? 0 : this.#hasGap ? NaN : records[LOST] + missed;
    this.#hasGap = false;
    const width = VALUES + columns.length;
    for (let at = 0; at < records.length; at += width) {
      if (this.count < RECORDS_MAX) this.count++;
      else this.#oldest++;
      this.#numbers.set(records.subarray(at, at + width), this.#start(this.count - 1));
    }
  }

  #start(index) {
    return ((this.#oldest + index) & (RECORDS_MAX - 1)) * (VALUES + this.columns.length);
  }

  // The time of arrival, in Unix seconds.
  seconds(index) {
    const at = 2 * (this.#start(index) + RECEIVED);
    return (this.#words[at + 1] * 2 ** 32 + this.#words[at]) / 1e9;
  }

  // It is NaN if the number is not known, as after a restart.
  lostBefore(index) {
    return this.#numbers[this.#start(index) + LOST];
  }

  // Returns a function from an index to the value. The column "rows" is the table's number of rows.
  reader(column) {
    const place = column === "rows" ? ROWS : VALUES + this.columns.indexOf(column);
    return (index) => this.#numbers[this.#start(index) + place];
  }

  // The index of the first record of the last `seconds`.
  firstWithin(seconds) {
    const since = this.seconds(this.count - 1) - seconds;
    let [low, high] = [0, this.count - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      [low, high] = this.seconds(middle) < since ? [middle + 1, high] : [low, middle];
    }
    return low;
  }

  // The index from which all records are of the newest revision of the chain, but at least `first`.
  firstOfRevision(first) {
    const revisionOf = (index) => this.#numbers[this.#start(index) + REVISION];
    const newest = revisionOf(this.count - 1);
    let index = this.count - 1;
    while (index > first && revisionOf(index - 1) === newest) index--;
    return index;
  }

  // The deviation has the divisor n - 1. The drift is the slope of the least-squares line, per second.
  statistics(column, first) {
    const valueOf = this.reader(column);
    let [count, meanT, mean, timeSquares, squares, products] = [0, 0, 0, 0, 0, 0];
    for (let i = first; i < this.count; i++) {
      const value = valueOf(i);
      if (!Number.isFinite(value)) continue;
      const time = this.seconds(i);
      const later = time - meanT;
      const higher = value - mean;
      meanT += later / ++count;
      mean += higher / count;
      timeSquares += later * (time - meanT);
      squares += higher * (value - mean);
      products += later * (value - mean);
    }
    return { count, mean: count ? mean : NaN, deviation: count > 1 ? Math.sqrt(squares / (count - 1)) : NaN, drift: products / timeSquares };
  }

  // As in the files of `rimlight recv`, NaN is an empty cell.
  csv() {
    const integers = new BigUint64Array(this.#numbers.buffer);
    const cell = (value) => (Number.isNaN(value) ? "" : String(value).replace("Infinity", "inf"));
    const lines = [`frame,time_ns,revision,lost_before,rows,${this.columns}\n`];
    for (let i = 0; i < this.count; i++) {
      const start = this.#start(i);
      const cells = Array.from(this.#numbers.subarray(start + REVISION, start + VALUES + this.columns.length), cell);
      lines.push(`${integers[start + FRAME]},${integers[start + TIME]},${cells}\n`);
    }
    return new Blob(lines, { type: "text/csv" });
  }
}
